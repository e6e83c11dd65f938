"""An entry of the audit log."""

from datetime import datetime
from typing import Any

from monitor.results.base import Record


class AuditEntry(Record):
    id: int
    at: datetime
    model: str | None
    actor: str
    action: str  # such as "run.accepted", "decision.changed" or "champion.promoted"
    summary: str
    detail: dict[str, Any]
