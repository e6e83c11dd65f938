"""Retraining requests."""

from datetime import UTC, datetime

from sqlalchemy import Column, Connection, Integer, LargeBinary, Text, func, select

from monitor.errors import NotFoundError
from monitor.results.retraining import LIVE, Request
from monitor.store.schema import decode, encode, put, table

requests = table(
    "requests",
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("model", Text, nullable=False, index=True),
    Column("version", Text),  # the submitted challenger
    Column("payload", LargeBinary, nullable=False),
)

_NEWEST_FIRST = select(requests.c.payload).order_by(requests.c.id.desc())


def next_id(connection: Connection) -> int:
    return (connection.scalar(select(func.max(requests.c.id))) or 0) + 1


def save(tx: Connection, request: Request) -> None:
    put(tx, requests, {"id": request.id}, model=request.model, version=request.version, payload=encode(request))


def get(connection: Connection, request_id: int) -> Request:
    # The range is checked first, since a database refuses to compare its integers with larger ones.
    if not 0 < request_id < next_id(connection):
        raise NotFoundError(f"There is no retraining request {request_id}. `scorewatch retrain list` lists them.")
    return _read(connection.execute(_NEWEST_FIRST.filter_by(id=request_id)).scalar_one())


def listed(connection: Connection, model: str | None = None) -> list[Request]:
    """Oldest first."""
    query = _NEWEST_FIRST.filter_by(model=model) if model else _NEWEST_FIRST
    return [_read(payload) for payload in reversed(connection.scalars(query).all())]


def newest(connection: Connection, model: str, version: str | None = None) -> Request | None:
    """With `version`, the newest to which that challenger was submitted."""
    query = _NEWEST_FIRST if version is None else _NEWEST_FIRST.filter_by(version=version)
    payload = connection.scalar(query.filter_by(model=model).limit(1))
    return _read(payload) if payload else None


def live(connection: Connection, model: str) -> Request | None:
    request = newest(connection, model)
    return request if request and request.state in LIVE else None


def _read(payload: bytes) -> Request:
    """A claim lapses by the real clock, as it is read, so that it needs no process to be running."""
    request = decode(Request, payload)
    if request.lease_expires_at and request.lease_expires_at <= datetime.now(UTC):
        request.state, request.lease_expires_at = "open", None
    return request
