"""Runs that should be there and are not."""

from sqlalchemy import Connection

from monitor.alerts import lifecycle
from monitor.checks.cadence import judge_cadence
from monitor.checks.diagnosis import with_remedy
from monitor.pipeline.job import Job
from monitor.results.findings import Finding
from monitor.store import runs

_RUNS_TO_LEARN_FROM = 60


def check_cadence(job: Job, tx: Connection, *, may_raise: bool = True) -> None:
    times = [run.scored_at for run in runs.listed(tx, job.model.name, last=_RUNS_TO_LEARN_FROM)]
    findings = judge_cadence(job.model, times, job.now, job.source.timezone).findings
    if may_raise or not findings:
        overdue = with_remedy(findings[0]) if findings else None
        lifecycle.set_condition(tx, job.model.name, "run-missing", "overdue", overdue, job.now)


def empty_run(key: str) -> Finding:
    summary = f"Run {key} has no rows."
    return with_remedy(Finding(kind="run-missing", severity="critical", summary=summary, signature="empty"))


def set_empty(job: Job, tx: Connection, finding: Finding | None) -> None:
    """A run that was declared finished has no rows. That stands until a newest run is judged."""
    lifecycle.set_condition(tx, job.model.name, "run-missing", "empty", finding, job.now)
