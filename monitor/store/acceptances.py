"""Changes that a person has declared real. The audit log keeps the revoked ones."""

from sqlalchemy import Column, Connection, Integer, Text, select

from monitor.results.gate import Acceptance
from monitor.store.schema import Instant, table

acceptances = table(
    "acceptances",
    Column("id", Integer, primary_key=True),
    Column("model", Text, nullable=False, index=True),
    Column("run", Text, nullable=False),
    Column("scored_at", Instant, nullable=False),
    Column("column", Text),
    Column("reason", Text, nullable=False),
    Column("actor", Text, nullable=False),
)


def add(tx: Connection, model: str, acceptance: Acceptance) -> None:
    tx.execute(acceptances.insert().values(model=model, **acceptance.model_dump()))


def revoke(tx: Connection, model: str, run: str, column: str | None) -> int:
    """One column's, or with none named all that were made on the run. Returns how many."""
    key = {"model": model, "run": run} | ({"column": column} if column else {})
    return tx.execute(acceptances.delete().filter_by(**key)).rowcount


def in_force(connection: Connection, model: str) -> list[Acceptance]:
    query = select(acceptances).filter_by(model=model).order_by(acceptances.c.scored_at, acceptances.c.id)
    return [Acceptance(**row) for row in connection.execute(query).mappings()]
