"""Reading runs' results."""

from monitor.operations.session import Session
from monitor.results.gate import Acceptance
from monitor.results.run import RunResult
from monitor.results.status import Feed
from monitor.store import acceptances as stored_acceptances
from monitor.store import feed, runs


def show(session: Session, model: str, run: str) -> RunResult:
    with session.store.read() as connection:
        return runs.result(connection, session.settings.model(model).name, run)


def listed(session: Session, model: str, last: int | None = None) -> list[RunResult]:
    with session.store.read() as connection:
        return runs.results(connection, session.settings.model(model).name, last=last)


def listed_json(session: Session, model: str, last: int | None = None, before: str | None = None) -> bytes:
    """The same as JSON, passed on as stored, which is far quicker for years of runs."""
    with session.store.read() as connection:
        name = session.settings.model(model).name
        end = runs.get(connection, name, before) if before else None
        return b"[%s]" % b",".join(runs.results_json(connection, name, last=last, before=end))


def acceptances(session: Session, model: str) -> list[Acceptance]:
    with session.store.read() as connection:
        return stored_acceptances.in_force(connection, session.settings.model(model).name)


def findings(session: Session, cursor: int = 0, limit: int = 100, model: str | None = None) -> Feed:
    with session.store.read() as connection:
        entries = feed.after(connection, cursor, limit, model and session.settings.model(model).name)
    return Feed(entries=entries, next_cursor=entries[-1].cursor if entries else cursor)
