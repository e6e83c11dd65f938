"""Incidents, and what each channel has been told of them."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Connection, Index, Integer, LargeBinary, Text, select, text

from monitor.config.settings import Settings
from monitor.errors import NotFoundError
from monitor.results.alerts import Alert, AlertState
from monitor.results.findings import Finding, Kind
from monitor.store import runs, signals
from monitor.store.schema import Instant, decode, encode, put, table

_NO_MODEL = ""  # not null, since a unique index lets nulls repeat
_LARGEST_ID = 2**31 - 1
_MOST_EVIDENCE = 10  # sentences; the report has them all
_LIVE = text("resolved_at IS NULL")

alerts = table(
    "alerts",
    Column("id", Integer, primary_key=True),
    Column("model", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("finding", LargeBinary, nullable=False),
    Column("opened_at", Instant, nullable=False),
    Column("first_run", Text),
    Column("run", Text),
    Column("scored_at", Instant),
    Column("conditions", JSON, nullable=False),
    Column("acknowledged_by", Text),
    Column("silenced_by", Text),
    Column("silenced_until", Instant),
    Column("silence_reason", Text),
    Column("resolved_at", Instant),
    Column("resolution", Text),
    Index("uq_scorewatch_alerts_live", "model", "kind", unique=True, sqlite_where=_LIVE, postgresql_where=_LIVE),
)

# A row stands from a channel's first message about an alert until its last.
notices = table(
    "notices",
    Column("alert_id", Integer, primary_key=True, autoincrement=False),
    Column("channel", Text, primary_key=True),
    Column("alert", LargeBinary, nullable=False),
    Column("paged_at", Instant, nullable=False),
)


@dataclass
class Incident:
    """An alert as it is stored."""

    model: str | None
    finding: Finding
    opened_at: datetime
    id: int = 0  # until it is saved
    first_run: str | None = None
    run: str | None = None
    scored_at: datetime | None = None
    conditions: dict[str, Any] = field(default_factory=dict)  # findings that belong to no run, by key
    acknowledged_by: str | None = None
    silenced_by: str | None = None
    silenced_until: datetime | None = None
    silence_reason: str | None = None
    resolved_at: datetime | None = None
    resolution: str | None = None

    @property
    def position(self) -> signals.Position:
        """Of the newest run that shows it. A condition has none."""
        assert self.scored_at is not None and self.run is not None
        return self.scored_at, self.run

    @property
    def silenced(self) -> bool:
        """People set silences, so they go by the real clock whatever `--as-of` says."""
        return self.silenced_until is not None and self.silenced_until > datetime.now(UTC)

    @property
    def state(self) -> AlertState:
        if self.resolved_at:
            return "resolved"
        return "silenced" if self.silenced else "acknowledged" if self.acknowledged_by else "firing"


@dataclass(frozen=True)
class Notice:
    alert: Alert  # as last told, at the highest severity told
    paged_at: datetime


def save(tx: Connection, incident: Incident) -> None:
    values = vars(incident) | {
        "model": incident.model or _NO_MODEL,
        "kind": incident.finding.kind,
        "finding": encode(incident.finding),
    }
    if values.pop("id"):
        tx.execute(alerts.update().filter_by(id=incident.id).values(**values))
    else:
        incident.id = tx.execute(alerts.insert().values(**values).returning(alerts.c.id)).scalar_one()


def resolve(tx: Connection, incident: Incident, reason: str, now: datetime) -> None:
    incident.resolved_at, incident.resolution = max(now, incident.opened_at), reason
    save(tx, incident)


def resolve_kinds(tx: Connection, model: str | None, kinds: Collection[Kind], reason: str, now: datetime) -> None:
    """For alerts that an action has answered: only runs not yet seen can raise them again."""
    answered = [incident for kind, incident in live(tx, model).items() if kind in kinds]
    for incident in answered:
        resolve(tx, incident, reason, now)
    if answered and model and (newest := runs.listed(tx, model, last=1, judged=True)):
        signals.mark_answered(tx, model, kinds, newest[0].position)


def live(connection: Connection, model: str | None) -> dict[Kind, Incident]:
    found = _select(connection, alerts.c.model == (model or _NO_MODEL), alerts.c.resolved_at.is_(None))
    return {incident.finding.kind: incident for incident in found}


def unfinished(connection: Connection, model: str | None) -> list[Incident]:
    """Those that some channel may still need to hear of, oldest first."""
    owed = alerts.c.resolved_at.is_(None) | alerts.c.id.in_(select(notices.c.alert_id))
    return _select(connection, alerts.c.model == (model or _NO_MODEL), owed)


def find(connection: Connection, alert_id: int) -> Incident:
    if 0 < alert_id <= _LARGEST_ID and (found := _select(connection, alerts.c.id == alert_id)):
        return found[0]
    raise NotFoundError(f"There is no alert {alert_id}. `scorewatch alerts list --all` lists them.")


def listed(connection: Connection, settings: Settings, model: str | None = None, resolved: bool = False) -> list[Alert]:
    """Oldest first. `resolved` adds the resolved ones to the others."""
    where = [alerts.c.model == model] if model else []
    if not resolved:
        where.append(alerts.c.resolved_at.is_(None))
    return [shown(settings, incident) for incident in _select(connection, *where)]


def shown(settings: Settings, incident: Incident) -> Alert:
    finding, silenced = incident.finding, incident.silenced
    if incident.run is None:
        report_url = settings.link("alerts", incident.id)
    else:
        report_url = f"{settings.link('models', incident.model, 'runs', incident.run)}#{finding.kind}"
    return Alert(
        id=incident.id,
        model=incident.model,
        kind=finding.kind,
        severity=finding.severity,
        state=incident.state,
        run=incident.run,
        first_run=incident.first_run,
        columns=finding.columns,
        opened_at=incident.opened_at,
        resolved_at=incident.resolved_at,
        resolution=incident.resolution,
        summary=finding.summary,
        evidence=finding.evidence[:_MOST_EVIDENCE],
        symptoms=[symptom.summary for symptom in finding.symptoms],
        next_step=finding.next_step or f"Follow the runbook: scorewatch runbook {finding.kind}",
        runbook_url=settings.runbook_url(finding.kind),
        report_url=report_url,
        acknowledged_by=incident.acknowledged_by,
        silenced_by=incident.silenced_by if silenced else None,
        silenced_until=incident.silenced_until if silenced else None,
        silence_reason=incident.silence_reason if silenced else None,
    )


def told(connection: Connection, alert_id: int) -> dict[str, Notice]:
    """By channel."""
    rows = connection.execute(notices.select().filter_by(alert_id=alert_id))
    return {row.channel: Notice(decode(Alert, row.alert), row.paged_at) for row in rows}


def keep_told(tx: Connection, channel: str, notice: Notice) -> None:
    key = {"alert_id": notice.alert.id, "channel": channel}
    if notice.alert.state == "resolved":
        tx.execute(notices.delete().filter_by(**key))
    else:
        put(tx, notices, key, alert=encode(notice.alert), paged_at=notice.paged_at)


def _select(connection: Connection, *where: ColumnElement[bool]) -> list[Incident]:
    query = select(*(alerts.c[each.name] for each in fields(Incident))).where(*where).order_by(alerts.c.id)
    return [
        Incident(**{**row, "model": row["model"] or None, "finding": decode(Finding, row["finding"])})
        for row in connection.execute(query).mappings()
    ]
