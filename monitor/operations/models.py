"""Where each model stands, and what has been decided about it."""

import csv
import io
import json

from monitor.operations.session import Session
from monitor.results.audit import AuditEntry
from monitor.results.findings import SEVERITIES
from monitor.results.status import ModelStatus
from monitor.store import alerts, audit, runs, state


def overview(session: Session) -> list[ModelStatus]:
    with session.store.read() as connection:
        open_alerts = alerts.listed(connection, session.settings)
        standings = runs.standings(connection, list(session.settings.models))
        good_cycles = state.by_scope(connection, state.LAST_GOOD_CYCLE)
    statuses = []
    for name, model in session.settings.models.items():
        severities = [alert.severity for alert in open_alerts if alert.model == name]
        statuses.append(
            ModelStatus(
                model=name,
                task=model.task,
                **standings.get(name, {}),
                open_alerts=len(severities),
                worst_alert=max(severities, key=SEVERITIES.index, default=None),
                last_good_cycle=good_cycles.get(name),
            )
        )
    return statuses


def audit_log(session: Session, model: str | None = None) -> list[AuditEntry]:
    with session.store.read() as connection:
        return audit.entries(connection, model and session.settings.model(model).name)


def audit_csv(session: Session, model: str | None = None) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(AuditEntry.model_fields)
    for entry in audit_log(session, model):
        cells = entry.model_dump(mode="json") | {"detail": json.dumps(entry.detail)}
        writer.writerow(_as_text(cell) for cell in cells.values())
    return text.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
