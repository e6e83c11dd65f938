"""Holds a model's lease while its slow work runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection

from monitor.errors import ScorewatchError
from monitor.store import leases
from monitor.store.database import Store

LENGTH = timedelta(seconds=30)


class SupersededError(Exception):
    """Another process did this work first, or took it over. What was computed here is dropped."""


@dataclass(frozen=True)
class Lease:
    name: str
    holder: str

    def confirm(self, tx: Connection) -> None:
        if not leases.renew(tx, self.name, self.holder, LENGTH):
            raise SupersededError


@contextmanager
def hold(store: Store, name: str) -> Iterator[Lease | None]:
    """Yields none while another live process holds it."""
    lease = Lease(name, leases.new_holder())
    with store.write() as tx:
        taken = leases.take(tx, name, lease.holder, LENGTH)
    if not taken:
        yield None
        return
    done = threading.Event()
    threading.Thread(target=_keep_alive, args=(store, lease, done), daemon=True).start()
    try:
        yield lease
    finally:
        done.set()
        with suppress(ScorewatchError), store.write() as tx:  # it expires anyway
            leases.release(tx, name, lease.holder)


def _keep_alive(store: Store, lease: Lease, done: threading.Event) -> None:
    while not done.wait(LENGTH.total_seconds() / 4):
        with suppress(ScorewatchError, SupersededError), store.write() as tx:  # the next commit finds out
            lease.confirm(tx)
