"""Run results written out by hand, for tests of what is made from them."""

from datetime import UTC, datetime, timedelta

from monitor.checks.diagnosis import diagnose
from monitor.reporting.standing import Standing
from monitor.results.alerts import Alert
from monitor.results.base import Estimate
from monitor.results.drift import ColumnDrift
from monitor.results.findings import Finding
from monitor.results.holdout import HoldoutResult
from monitor.results.performance import Actuals, Performance
from monitor.results.run import RunResult
from tests.support.projects import make_model

START = datetime(2026, 1, 5, 6, tzinfo=UTC)
WITH_OUTCOMES = {
    "actuals": {"file": "events.parquet", "event_time": "at"},
    "holdout": {"column": "in_holdout"},
}


def about(value, margin):
    return Estimate(value=value, low=value - margin, high=value + margin)


def finding(kind, severity="warning", **more):
    return Finding(kind=kind, severity=severity, summary=f"Summary of {kind}.", **more)


def column(drift="none", **more):
    return ColumnDrift(kind="numeric", psi={"none": 0.01, "unknown": None}.get(drift, 0.3), drift=drift, **more)


def scored(week, *findings, **changes):
    """A healthy run whose actuals are not in yet."""
    at = START + timedelta(weeks=week)
    values = {
        "model": "churn",
        "run": at.date().isoformat(),
        "version": "v1",
        "scored_at": at,
        "rows": 20_000,
        "gate": "pass",
        "features": {"age": column(), "plan": column()},
        "score": column(),
        "actuals": Actuals(state="pending", due_at=at + timedelta(days=30)),
        "findings": diagnose(findings)[0],
    }
    return RunResult(**values | changes)


def matured(week, *findings, **changes):
    values = {
        "actuals": scored(week).actuals.model_copy(update={"state": "provisional"}),
        "performance": Performance(population="holdout", rows=2000, metrics={"auc": about(0.8, 0.03)}),
        "holdout": HoldoutResult(holdout_rows=2000, treatment_rows=18_000, gap=about(0.02, 0.01)),
        "cleared": ["performance-drop"],
    }
    return scored(week, *findings, **values | changes)


def standing(*history, model=WITH_OUTCOMES, **more):
    return Standing(
        make_model(**model),
        "UTC",
        {run.run: run.model_dump_json().encode() for run in history},
        **{"champion": "v1"} | more,
    )


def alert(kind, severity="warning", **changes):
    values = {
        "id": 7,
        "model": "churn",
        "state": "firing",
        "run": None,
        "opened_at": START,
        "summary": f"Alert of {kind}.",
        "next_step": "Look.",
        "runbook_url": "",
        "report_url": "",
    }
    return Alert(kind=kind, severity=severity, **values | changes)
