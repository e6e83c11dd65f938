"""Alerts and their delivery, as users see them."""

from datetime import datetime
from typing import Any, Literal

from monitor.results.base import Record
from monitor.results.findings import Kind, Severity

AlertState = Literal["firing", "acknowledged", "silenced", "resolved"]


class Alert(Record):
    id: int
    model: str | None  # null for trouble of the monitor itself
    kind: Kind
    severity: Severity
    state: AlertState
    run: str | None  # the newest run that shows it
    first_run: str | None = None
    columns: list[str] = []
    opened_at: datetime
    resolved_at: datetime | None = None
    resolution: str | None = None  # why it was resolved
    summary: str
    evidence: list[str] = []
    symptoms: list[str] = []
    next_step: str
    runbook_url: str
    report_url: str
    acknowledged_by: str | None = None
    silenced_by: str | None = None
    silenced_until: datetime | None = None
    silence_reason: str | None = None


class Message(Record):
    """One event on its way out: data for programs, and words for people."""

    type: str  # such as "alert.firing"
    timestamp: datetime
    data: dict[str, Any]
    severity: Severity | None
    title: str
    text: str
    link: str


class Delivery(Record):
    """One message to one channel."""

    id: str  # the same on every attempt
    channel: str
    type: str
    title: str
    state: Literal["waiting", "sent", "failed", "superseded"]
    queued_at: datetime
    attempts: int
    error: str | None


class ChannelHealth(Record):
    name: str
    type: str
    state: Literal["unused", "working", "retrying", "failing"]
    waiting: int
    failed: int
    last_success: datetime | None
    last_error: str | None


class ChannelTest(Record):
    channel: str
    delivered: bool
    error: str | None
