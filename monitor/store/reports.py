"""Weekly reports, kept as they were sent, and the runs that a report is made from."""

import zlib
from datetime import date, datetime

from sqlalchemy import Column, Connection, Date, LargeBinary, Text, func, select, union

from monitor.results.reports import WeeklyReport
from monitor.store.runs import runs
from monitor.store.schema import FORMAT, Instant, json_of, table

reports = table(
    "reports",
    Column("model", Text, primary_key=True),
    Column("week", Date, primary_key=True),  # the local day on which it was due
    Column("made_at", Instant, nullable=False),
    Column("status", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("html", LargeBinary, nullable=False),
)
_JUDGED = runs.c.gate.is_not(None) & runs.c.still_since.is_(None)


def keep(tx: Connection, report: WeeklyReport, html: str) -> None:
    facts = report.model_dump(include=set(WeeklyReport.model_fields))
    tx.execute(reports.insert().values(**facts, html=bytes([FORMAT]) + zlib.compress(html.encode())))


def newest_week(connection: Connection, model: str) -> date | None:
    week: date | None = connection.scalar(select(func.max(reports.c.week)).filter_by(model=model))
    return week


def kept(connection: Connection, model: str, week: date) -> str | None:
    payload = connection.scalar(select(reports.c.html).filter_by(model=model, week=week))
    return json_of(payload).decode() if payload else None


def listed(connection: Connection, model: str, last: int | None = None) -> list[WeeklyReport]:
    """Newest first."""
    query = select(*(reports.c[name] for name in WeeklyReport.model_fields)).filter_by(model=model)
    rows = connection.execute(query.order_by(reports.c.week.desc()).limit(last))
    return [WeeklyReport(**row) for row in rows.mappings()]


def first_scored_at(connection: Connection, model: str) -> datetime | None:
    query = select(runs.c.scored_at).where(runs.c.model == model, _JUDGED)
    first: datetime | None = connection.scalar(query.order_by(runs.c.scored_at).limit(1))
    return first


def pending_keys(connection: Connection, model: str) -> list[str]:
    query = select(runs.c.key).where(runs.c.model == model, ~_JUDGED)
    return list(connection.scalars(query.order_by(runs.c.scored_at)))


def recent_results(
    connection: Connection, model: str, last: int, scored_until: datetime | None, matured_until: datetime | None
) -> dict[str, bytes]:
    """The last judged runs and the last matured ones, as JSON by key, oldest first."""
    newest = select(runs.c.key).where(runs.c.model == model, _JUDGED)
    newest = newest.order_by(runs.c.scored_at.desc(), runs.c.key.desc()).limit(last)
    matured = newest.where(runs.c.actuals.in_(["withheld", "provisional", "final"]))
    scored = newest.where(runs.c.scored_at <= scored_until) if scored_until else newest
    matured = matured.where(runs.c.scored_at <= matured_until) if matured_until else matured
    keys = union(select(scored.subquery()), select(matured.subquery()))
    wanted = select(runs.c.key, runs.c.result).where(runs.c.model == model, runs.c.key.in_(keys))
    return {key: json_of(result) for key, result in connection.execute(wanted.order_by(runs.c.scored_at, runs.c.key))}
