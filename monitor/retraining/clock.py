"""The time as a model's requests reckon it.

`process --as-of` may be far from the real time, while people and jobs act by the real clock. Their acts are
placed on the processing clock, so that a cooldown lasts as long in a replay as it does in service.
"""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from monitor.store import state

_OFFSET = "retraining.clock-offset"
_SAME_CLOCK = timedelta(hours=1)  # a cycle's `now` is its start, so it always lags a little


def follow(tx: Connection, model: str, now: datetime) -> None:
    offset = now - datetime.now(UTC)
    seconds = offset.total_seconds() if abs(offset) > _SAME_CLOCK else None
    if seconds != state.get(tx, model, _OFFSET):
        state.keep(tx, model, _OFFSET, seconds)


def read(connection: Connection, model: str) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=state.get(connection, model, _OFFSET) or 0)
