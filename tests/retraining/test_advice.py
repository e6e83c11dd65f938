import pytest

from monitor.results.retraining import Criteria, Reason, Request
from monitor.retraining.advice import advice_for
from tests.support.matured import START
from tests.support.projects import make_settings


@pytest.mark.parametrize(
    ("kind", "phrases"),
    [
        ("holdout-gap-shrinking", ["uplift modelling"]),
        ("feedback-loop", ["past offers as a feature", "a cap"]),
        ("feature-drift", ["hours", "since the change, in run 7"]),
    ],
)
def test_advice_fits_the_reason_and_warns_of_treated_rows(kind, phrases):
    settings = make_settings(model={"holdout": {"column": "in_holdout"}})
    request = Request(
        id=1,
        model="churn",
        champion=None,
        state="open",
        opened_at=START,
        reasons=[Reason(kind=kind, summary="", columns=["hours"], since="7")],
        criteria=Criteria(metric="auc", min_gain=0),
    )
    first, second, *_ = advice_for(settings, settings.model("churn"), request)
    assert all(phrase in first for phrase in phrases)
    assert "treated rows" in second
