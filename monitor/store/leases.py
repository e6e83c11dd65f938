"""Time-limited claims on slow work, so that replicas share it and a dead one's work returns."""

import os
import socket
import uuid
from datetime import UTC, datetime, timedelta

from sqlalchemy import Column, Connection, Text, select

from monitor.store.schema import Instant, put, table

leases = table(
    "leases",
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Instant, nullable=False),
)


def new_holder() -> str:
    return f"{socket.gethostname()} {os.getpid()} {uuid.uuid4().hex}"


def holder_of(connection: Connection, name: str) -> str | None:
    """Leases go by the real clock, whatever `--as-of` says."""
    query = select(leases.c.holder).where(leases.c.name == name, leases.c.expires_at > datetime.now(UTC))
    holder = connection.scalar(query)
    return None if holder is None or _has_died(holder) else str(holder)


def _has_died(holder: str) -> bool:
    """Saves waiting out the lease after a crash. A wrong guess costs only work done twice."""
    if not holder.startswith(f"{socket.gethostname()} ") or os.name != "posix":
        return False
    try:
        os.kill(int(holder.split()[-2]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def take(tx: Connection, name: str, holder: str, length: timedelta) -> bool:
    if holder_of(tx, name) not in (None, holder):
        return False
    put(tx, leases, {"name": name}, holder=holder, expires_at=datetime.now(UTC) + length)
    return True


def renew(tx: Connection, name: str, holder: str, length: timedelta) -> bool:
    """False once another holder has taken the lease, even if that one has since let it go."""
    update = leases.update().filter_by(name=name, holder=holder).values(expires_at=datetime.now(UTC) + length)
    return bool(tx.execute(update).rowcount)


def release(tx: Connection, name: str, holder: str) -> None:
    tx.execute(leases.delete().filter_by(name=name, holder=holder))
