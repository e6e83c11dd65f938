"""Every change to a run's findings, in order, for jobs that apply their own policy."""

from datetime import UTC, datetime

from sqlalchemy import JSON, Column, Connection, Index, Integer, Text, select

from monitor.results.run import RunResult
from monitor.results.status import FeedEntry
from monitor.store.schema import Instant, table

# Writers are serialised, so cursors appear in the order of their commits and a reader skips none.
feed = table(
    "feed",
    Column("cursor", Integer, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("model", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("findings", JSON, nullable=False),
    Index(None, "model", "run"),
)


def note(tx: Connection, result: RunResult) -> None:
    key = {"model": result.model, "run": result.run}
    findings = [finding.model_dump(mode="json") for finding in result.findings]
    before = tx.scalar(select(feed.c.findings).filter_by(**key).order_by(feed.c.cursor.desc()).limit(1))
    if findings != (before or []):
        tx.execute(feed.insert().values(**key, at=datetime.now(UTC), findings=findings))


def after(connection: Connection, cursor: int, limit: int, model: str | None) -> list[FeedEntry]:
    query = select(feed).where(feed.c.cursor > cursor).order_by(feed.c.cursor).limit(limit)
    return [FeedEntry(**row) for row in connection.execute(query.filter_by(model=model) if model else query).mappings()]
