"""Outgoing messages. Each commits with the change that it tells of; its times go by the real clock."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Index, Integer, LargeBinary, Text, exists, func, select

from monitor.config.settings import Settings
from monitor.results.alerts import Delivery, Message
from monitor.results.base import Record
from monitor.results.findings import Severity
from monitor.store.schema import Instant, decode, encode, table

outbox = table(
    "outbox",
    Column("sequence", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("channel", Text, nullable=False),
    Column("subject", Text, nullable=False),  # a channel gets the messages of one subject in order
    Column("type", Text, nullable=False),
    Column("message", LargeBinary, nullable=False),
    Column("state", Text, nullable=False),  # as Delivery.state
    Column("queued_at", Instant, nullable=False),
    Column("due_at", Instant, index=True),  # of the next attempt or repetition; null if there is none
    Column("repeat_until", Instant),
    Column("sent_at", Instant),
    # These four describe the failures since it was last sent.
    Column("attempts", Integer, nullable=False),
    Column("error", Text),
    Column("first_failed_at", Instant),
    Column("last_failed_at", Instant),
    Index(None, "channel", "subject", "sequence"),
    Index(None, "state"),
)

_NO_FAILURES = {"attempts": 0, "error": None, "first_failed_at": None, "last_failed_at": None}
_ALERT_STATE_CHANGES = ("alert.firing", "alert.reminder", "alert.resolved")


@dataclass(frozen=True)
class Due:
    id: str
    message: Message
    attempts: int


@dataclass(frozen=True)
class Failure:
    given_up: bool
    error: str
    first_at: datetime
    last_at: datetime


def publish(
    tx: Connection,
    settings: Settings,
    type: str,
    data: Record,
    now: datetime,
    *,
    model: str | None,
    subject: str,
    title: str,
    text: str,
    link: str,
    severity: Severity | None = None,
) -> None:
    """Queues the event for every channel that wants it."""
    payload = data.model_dump(mode="json")
    message = Message(type=type, timestamp=now, data=payload, severity=severity, title=title, text=text, link=link)
    for name, channel in settings.channels.items():
        if channel.wants(type, model, severity):
            queue(tx, name, subject, message)


def new_id() -> str:
    return f"msg_{uuid.uuid4().hex}"


def queue(tx: Connection, channel: str, subject: str, message: Message, repeat_for: timedelta | None = None) -> None:
    """With `repeat_for`, it is sent again and again for that long, in place of the subject's earlier messages."""
    clock = datetime.now(UTC)
    if repeat_for:
        earlier = outbox.update().filter_by(channel=channel, subject=subject)
        tx.execute(earlier.where(outbox.c.repeat_until.is_not(None)).values(repeat_until=None))
        tx.execute(earlier.filter_by(state="sent").where(outbox.c.due_at.is_not(None)).values(due_at=None))
    repeat_until = repeat_for and clock + repeat_for
    _insert(tx, new_id(), channel, subject, message, state="waiting", due_at=clock, repeat_until=repeat_until)


def note_sent(tx: Connection, message_id: str, channel: str, message: Message) -> None:
    """For a message that was sent without being queued."""
    _insert(tx, message_id, channel, message_id, message, state="sent", sent_at=datetime.now(UTC))


def _insert(tx: Connection, message_id: str, channel: str, subject: str, message: Message, **values: Any) -> None:
    values |= {"type": message.type, "message": encode(message), "queued_at": datetime.now(UTC), "attempts": 0}
    tx.execute(outbox.insert().values(id=message_id, channel=channel, subject=subject, **values))


def _is_due() -> ColumnElement[bool]:
    own, earlier = outbox.c, outbox.alias().c
    held_up = exists().where(
        earlier.channel == own.channel,
        earlier.subject == own.subject,
        earlier.sequence < own.sequence,
        earlier.state == "waiting",
    )
    return (own.due_at <= datetime.now(UTC)) & ~held_up


def channels_due(connection: Connection) -> set[str]:
    return set(connection.scalars(select(outbox.c.channel).where(_is_due()).distinct()))


def next_due(connection: Connection, channel: str) -> Due | None:
    query = select(outbox.c.id, outbox.c.message, outbox.c.attempts).filter_by(channel=channel).where(_is_due())
    row = connection.execute(query.order_by(outbox.c.due_at, outbox.c.sequence).limit(1)).first()
    return Due(row.id, decode(Message, row.message), row.attempts) if row else None


def is_waiting(connection: Connection, channel: str, subject: str) -> bool:
    query = select(outbox.c.id).filter_by(channel=channel, subject=subject, state="waiting")
    return connection.scalar(query.limit(1)) is not None


def mark_sent(tx: Connection, message_id: str, repeat_after: timedelta) -> None:
    clock = datetime.now(UTC)
    repeat_until = tx.scalar(select(outbox.c.repeat_until).filter_by(id=message_id))
    due_at = clock + repeat_after if repeat_until and repeat_until > clock else None
    update = outbox.update().filter_by(id=message_id)
    tx.execute(update.values(state="sent", sent_at=clock, due_at=due_at, **_NO_FAILURES))


def mark_failed(tx: Connection, message_id: str, error: str, retry_after: timedelta | None) -> None:
    """Without `retry_after` it is given up, and kept."""
    clock = datetime.now(UTC)
    row = tx.execute(outbox.select().filter_by(id=message_id)).one()
    if row.due_at is None:  # a repetition that was replaced while it was being sent
        return
    outcome = {"due_at": clock + retry_after} if retry_after else {"due_at": None, "state": "failed"}
    tx.execute(
        outbox.update()
        .filter_by(id=message_id)
        .values(attempts=row.attempts + 1, error=error, first_failed_at=row.first_failed_at or clock)
        .values(last_failed_at=clock, **outcome)
    )


def requeue(tx: Connection, ids: Collection[str]) -> None:
    """Queues failed messages again, but not one that would undo later news of its alert."""
    own, later = outbox.c, outbox.alias().c
    failed = outbox.update().where(own.id.in_(ids), own.state == "failed")
    overtaken = exists().where(
        later.channel == own.channel,
        later.subject == own.subject,
        later.sequence > own.sequence,
        later.state == "sent",
        later.type.in_(_ALERT_STATE_CHANGES),
    )
    tx.execute(failed.where(overtaken).values(state="superseded"))
    tx.execute(failed.values(state="waiting", due_at=datetime.now(UTC), **_NO_FAILURES))


def deliveries(connection: Connection, state: str) -> list[Delivery]:
    return _deliveries(connection, outbox.c.state == state)


def deliveries_by_id(connection: Connection, ids: Collection[str]) -> list[Delivery]:
    return _deliveries(connection, outbox.c.id.in_(ids))


def _deliveries(connection: Connection, where: ColumnElement[bool]) -> list[Delivery]:
    rows = connection.execute(outbox.select().where(where).order_by(outbox.c.sequence)).mappings()
    return [Delivery.model_validate({**row, "title": decode(Message, row["message"]).title}) for row in rows]


def count(connection: Connection, channel: str, state: str) -> int:
    query = select(func.count()).select_from(outbox).filter_by(channel=channel, state=state)
    return connection.execute(query).scalar_one()


def last_success(connection: Connection, channel: str) -> datetime | None:
    newest: datetime | None = connection.scalar(select(func.max(outbox.c.sent_at)).filter_by(channel=channel))
    return newest


def failures(connection: Connection, channel: str) -> list[Failure]:
    """Of the messages that are being retried or were given up, the latest failure first."""
    own = outbox.c
    query = select(own.state == "failed", own.error, own.first_failed_at, own.last_failed_at).where(
        own.channel == channel, own.attempts > 0, own.due_at.is_not(None) | (own.state == "failed")
    )
    return [Failure(*row) for row in connection.execute(query.order_by(own.last_failed_at.desc()))]


def prune(tx: Connection, before: datetime) -> None:
    """Keeps every message that is still to be sent, however old."""
    last_tried = func.coalesce(outbox.c.last_failed_at, outbox.c.sent_at)
    tx.execute(outbox.delete().where(outbox.c.due_at.is_(None), last_tried < before))
