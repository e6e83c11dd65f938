import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import InputError
from monitor.sources.labels import Labels
from tests.support.projects import make_model


def outcomes(*batches, **model):
    labels = Labels(make_model(**model), "table labels")
    return np.concatenate([labels.outcomes(pa.array(batch)) for batch in batches])


@pytest.mark.parametrize(
    ("yes", "no", "positive"),
    [
        ("true", "false", None),
        ("1", "0", None),
        ("Yes", "No", "Yes"),
        ("1", "0", "Yes"),
        ("Poor", "Good", "Poor"),
        ("0", "1", 0),
    ],
)
def test_every_spelling_gives_the_same_outcomes(yes, no, positive):
    np.testing.assert_equal(outcomes([yes, no, None], positive=positive), [1, 0, np.nan])


def test_a_third_value_is_an_error_even_in_a_later_batch():
    with pytest.raises(InputError, match=r"table labels hold both 'Maybe' and 'No'.*`positive`"):
        outcomes(["Yes", "No", "no"], ["Maybe"], positive="Yes")


def test_classes_are_found_by_name_in_any_order():
    for score in ({"b": "x", "a": "y", "3": "z"}, {"3": "z", "a": "y", "b": "x"}):
        assert outcomes(["a", "3", "b"], task="multiclass", score=score).tolist() == [1, 0, 2]
    with pytest.raises(InputError, match="'gold', which is not a class"):
        outcomes(["gold"], task="multiclass", score=score)


def test_an_infinite_amount_is_unknown():
    np.testing.assert_equal(outcomes([2.5, None, np.inf], task="regression"), [2.5, np.nan, np.nan])
