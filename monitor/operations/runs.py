"""Reading runs' results."""

from monitor.operations.session import Session
from monitor.results.gate import Acceptance
from monitor.results.run import RunResult
from monitor.results.status import Feed
from monitor.sources.runs import key_spellings
from monitor.store import acceptances as stored_acceptances
from monitor.store import feed, runs


def stored_key(session: Session, model: str, key: str) -> str:
    """A run answers to any spelling that `gate` takes, such as a UUID in capitals or a time with its zone."""
    spellings = key_spellings(session.settings.model(model), key, session.settings.service.timezone)
    with session.store.read() as connection:
        return next((each for each in spellings if runs.find(connection, model, each)), key)


def show(session: Session, model: str, run: str) -> RunResult:
    run = stored_key(session, model, run)
    with session.store.read() as connection:
        return runs.result(connection, model, run)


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
