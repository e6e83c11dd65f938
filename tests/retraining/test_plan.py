from datetime import UTC, datetime, timedelta

import pytest

from monitor.results.retraining import Reason
from monitor.retraining.plan import changed_by
from monitor.store.runs import Run
from tests.support.projects import make_model

EVENTS, LABELS = {"event_time": "at"}, {"label": "churned"}


@pytest.mark.parametrize(
    ("kind", "actuals", "days_apart", "first_run"),
    [
        ("performance-drop", EVENTS, 7, 5),
        ("performance-drop", EVENTS, 30, 2),
        ("performance-drop", LABELS, 7, 2),
        ("feature-drift", EVENTS, 7, 2),
    ],
)
def test_a_change_shows_early_only_in_overlapping_event_windows(kind, actuals, days_apart, first_run):
    start = datetime(2026, 1, 5, tzinfo=UTC)
    runs = [Run("churn", str(number), start + timedelta(days=days_apart * number)) for number in range(8)]
    model = make_model(actuals={"file": "actuals.parquet", **actuals})
    assert changed_by(model, Reason(kind=kind, summary="", since="2"), runs) == runs[first_run].scored_at
