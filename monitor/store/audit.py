"""Who changed what, and why. Append-only."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Column, Connection, Integer, Text

from monitor.results.audit import AuditEntry
from monitor.store.schema import Instant, table

audit = table(
    "audit",
    Column("id", Integer, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("model", Text, index=True),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("detail", JSON, nullable=False),
)

MONITOR = "scorewatch"  # the actor of what nobody asked for


def record(
    tx: Connection, at: datetime, model: str | None, actor: str, action: str, summary: str, **detail: Any
) -> AuditEntry:
    values = {"at": at, "model": model, "actor": actor, "action": action, "summary": summary, "detail": detail}
    return AuditEntry(**tx.execute(audit.insert().values(values).returning(audit)).mappings().one())


def entries(connection: Connection, model: str | None = None) -> list[AuditEntry]:
    """Oldest first."""
    query = audit.select().order_by(audit.c.id)
    rows = connection.execute(query.filter_by(model=model) if model else query)
    return [AuditEntry(**row) for row in rows.mappings()]
