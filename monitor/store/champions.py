"""Each model's succession of champions."""

from sqlalchemy import Column, Connection, Integer, LargeBinary, Text, select

from monitor.results.retraining import Champion
from monitor.store.schema import decode, encode, put, table

champions = table(
    "champions",
    Column("model", Text, primary_key=True),
    Column("term", Integer, primary_key=True, autoincrement=False),  # counted from 0
    Column("payload", LargeBinary, nullable=False),
)


def save(tx: Connection, model: str, term: int, champion: Champion) -> None:
    put(tx, champions, {"model": model, "term": term}, payload=encode(champion))


def history(connection: Connection, model: str) -> list[Champion]:
    """Oldest first."""
    query = select(champions.c.payload).filter_by(model=model).order_by(champions.c.term)
    return [decode(Champion, payload) for payload in connection.scalars(query)]
