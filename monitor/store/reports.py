"""Weekly reports, kept as they were sent."""

import zlib
from datetime import date

from sqlalchemy import Column, Connection, Date, LargeBinary, Text, func, select

from monitor.results.reports import WeeklyReport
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
