import numpy as np
import pyarrow as pa
import pytest

from monitor.stats.ties import ties_of, weakened


def ties(seed, leaked, rate=0.2, task="binary"):
    rng = np.random.default_rng(seed)
    outcome = (rng.random(6000) < rate) * 1.0
    features = {
        "honest": outcome + rng.normal(size=6000),
        "postcode": rng.integers(2000, size=6000).astype(str),
        "reason": np.where((outcome == 1) & leaked, "cancelled", None),
    }
    return ties_of(
        task, pa.table(features).cast(pa.schema({"honest": "f8", "postcode": "str", "reason": "str"})), outcome
    )


@pytest.mark.parametrize("task", ["binary", "regression", "multiclass"])
def test_the_feature_that_lost_its_tie_is_named(task):
    assert weakened(ties(0, True, task=task), ties(1, False, task=task)) == "reason"


def test_neither_many_levels_nor_another_base_rate_look_like_a_leak():
    reference = ties(0, False, rate=0.5)
    assert abs(reference["postcode"].strength) < 0.1
    assert weakened(reference, ties(1, False, rate=0.03)) is None
