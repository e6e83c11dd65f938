"""How the monitor's own work went, and where each model stands."""

from datetime import datetime

from monitor.results.alerts import Alert
from monitor.results.base import Record
from monitor.results.findings import Finding, Severity
from monitor.results.gate import Gate


class Failure(Record):
    message: str
    exit_code: int


class Cycle(Record):
    """What one pass did for one model. The lists hold run keys."""

    judged: list[str] = []
    matured: list[str] = []
    pending: list[str] = []
    failures: list[Failure] = []


class Processed(Record):
    models: dict[str, Cycle]
    alerts: list[Alert]  # those not resolved afterwards


class ModelStatus(Record):
    model: str
    task: str
    last_run: str | None = None  # the newest judged run, which the next four describe
    version: str | None = None
    scored_at: datetime | None = None
    rows: int | None = None
    gate: Gate | None = None
    last_usable_run: str | None = None
    last_matured_run: str | None = None
    pending_run: str | None = None  # the newest run, if it is not judged yet
    open_alerts: int
    worst_alert: Severity | None
    last_good_cycle: datetime | None


class FeedEntry(Record):
    """A run's findings as they stood from `at`. A later entry for the same run replaces this one."""

    cursor: int
    at: datetime
    model: str
    run: str
    findings: list[Finding]


class Feed(Record):
    entries: list[FeedEntry]
    next_cursor: int
