"""What is kept of each version's training reference, so that its table may be dropped."""

from collections.abc import Mapping
from typing import Literal

from sqlalchemy import Column, Connection, LargeBinary, Text, select

from monitor.store.schema import R, decode, put, table

Part = Literal[
    "profile",  # Profile
    "grid",  # the knots and levels that a scan counts against
    "baseline",  # the reference's own metrics
    "estimator",  # what outcomes to expect of a row
    "sample",  # Parquet: a bounded sample of features, score and label, without ids
]

references = table(
    "references",
    Column("model", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("settings", Text, nullable=False),  # a digest of the settings that shaped it
    Column("digest", Text, nullable=False),  # of its content
    Column("payload", LargeBinary),
)


def save(
    tx: Connection, model: str, version: str, settings: str, digest: str, parts: Mapping[Part, bytes | None]
) -> None:
    for part, payload in parts.items():
        key = {"model": model, "version": version, "part": part}
        put(tx, references, key, settings=settings, digest=digest, payload=payload)


def stored(connection: Connection, model: str) -> dict[str, tuple[str, str]]:
    """Each profiled version's digests, of settings and of content."""
    query = select(references.c.version, references.c.settings, references.c.digest)
    rows = connection.execute(query.filter_by(model=model, part="profile"))
    return {version: (settings, digest) for version, settings, digest in rows}


def payload(connection: Connection, model: str, version: str, part: Part) -> bytes | None:
    query = select(references.c.payload).filter_by(model=model, version=version, part=part)
    found: bytes | None = connection.scalar(query)
    return found


def load(connection: Connection, record_type: type[R], model: str, version: str, part: Part) -> R | None:
    found = payload(connection, model, version, part)
    return decode(record_type, found) if found else None
