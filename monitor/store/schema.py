"""What all tables share. Each module of this package defines its own tables beside their queries."""

import zlib
from datetime import UTC, datetime
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, DateTime, Dialect, MetaData, Table, TypeDecorator
from sqlalchemy.schema import SchemaItem

from monitor.errors import ScorewatchError
from monitor.results.base import Record

FORMAT = 1  # the first byte of every stored payload

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

R = TypeVar("R", bound=Record)


def table(name: str, *parts: Column[Any] | SchemaItem) -> Table:
    """Prefixed, since the store may share a schema with the user's own `runs` or `alerts`."""
    return Table(f"scorewatch_{name}", metadata, *parts)


class Instant(TypeDecorator[datetime]):
    """A time in UTC. SQLite would otherwise drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def encode(record: Record) -> bytes:
    return bytes([FORMAT]) + zlib.compress(record.model_dump_json().encode(), level=3)


def json_of(payload: bytes) -> bytes:
    if payload[0] > FORMAT:
        raise ScorewatchError("The store holds results from a newer Scorewatch. Upgrade this installation.")
    return zlib.decompress(payload[1:])


def decode(record_type: type[R], payload: bytes) -> R:
    return record_type.model_validate_json(json_of(payload))


def put(tx: Connection, target: Table, key: dict[str, Any], **values: Any) -> None:
    """Update the row with this key, or insert it. Writers are serialised, so nothing can race."""
    if not tx.execute(target.update().filter_by(**key).values(**values)).rowcount:
        tx.execute(target.insert().values(**key, **values))
