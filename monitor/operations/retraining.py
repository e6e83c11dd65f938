"""Retraining requests, comparisons and champions."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from monitor.alerts.announcements import announce
from monitor.alerts.lifecycle import set_condition
from monitor.errors import InputError
from monitor.operations.reasons import optional_reason
from monitor.operations.session import Session
from monitor.results.retraining import UNSERVED, ChampionStatus, Comparison, Reason, Request, RequestState
from monitor.retraining import champion, clock, evidence, lifecycle, promotion, verdict
from monitor.retraining.change import Change
from monitor.store import requests

LONGEST_NAME = 200


def list_requests(session: Session, model: str | None = None, state: RequestState | None = None) -> list[Request]:
    """Oldest first."""
    with session.store.read() as connection:
        found = requests.listed(connection, model and session.settings.model(model).name)
    return [request for request in found if state in (None, request.state)]


def show(session: Session, request_id: int) -> Request:
    with session.store.read() as connection:
        return requests.get(connection, request_id)


def request(session: Session, model: str, reason: str | None = None) -> Request:
    """Opens a request whatever the cooldown, or joins the live one."""
    manual = Reason(kind="manual", summary=optional_reason(reason) or f"{session.actor} asked for it.")
    with _changing(session, model) as change:
        if live := requests.live(change.tx, model):
            lifecycle.join(change, live, [manual])
            return live
        term = champion.current(change.tx, model)
        found = evidence.standing(change.tx, session.settings, model, term.version) if term else []
        return lifecycle.open_request(change, [manual, *found])


def claim(session: Session, model: str, worker: str) -> Request | None:
    with _changing(session, model) as change:
        return lifecycle.claim(change, _name("worker", worker))


def renew(session: Session, request_id: int, worker: str) -> Request:
    with _changing_request(session, request_id) as (change, found):
        return lifecycle.renew(change, found, _name("worker", worker))


def submit(
    session: Session,
    request_id: int,
    version: str,
    trained_through: date,
    threshold: float | None = None,
    worker: str | None = None,
) -> Request:
    if threshold is not None and not math.isfinite(threshold):
        raise InputError(f"The threshold must be a finite number, not {threshold}.")
    with _changing_request(session, request_id) as (change, found):
        return lifecycle.submit(change, found, _name("version", version), trained_through, threshold, worker)


def fail(session: Session, request_id: int, reason: str | None = None, worker: str | None = None) -> Request:
    with _changing_request(session, request_id) as (change, found):
        return lifecycle.give_up(change, found, "failed", optional_reason(reason), worker)


def cancel(session: Session, request_id: int, reason: str | None = None) -> Request:
    with _changing_request(session, request_id) as (change, found):
        return lifecycle.give_up(change, found, "cancelled", optional_reason(reason), worker=None)


def compare(session: Session, model: str, challenger: str) -> Comparison:
    with session.store.read() as connection:
        return verdict.compare(connection, session.settings, session.settings.model(model), challenger)


def champion_status(session: Session, model: str) -> ChampionStatus:
    with session.store.read() as connection:
        return champion.status(connection, session.settings.model(model))


def promote(
    session: Session, model: str, version: str, force: bool = False, reason: str | None = None
) -> ChampionStatus:
    with _changing(session, model) as change:
        promotion.promote(change, version, force, optional_reason(reason))
        return champion.status(change.tx, change.model)


def rollback(session: Session, model: str, reason: str | None = None) -> ChampionStatus:
    with _changing(session, model) as change:
        promotion.roll_back(change, optional_reason(reason))
        return champion.status(change.tx, change.model)


@contextmanager
def _changing(session: Session, name: str) -> Iterator[Change]:
    """The change, and the alerts that it settles, commit together."""
    settings, model = session.settings, session.settings.model(name)
    with session.store.write() as tx:
        yield Change(tx, settings, model, clock.read(tx, name), session.now, session.actor)
        live = requests.live(tx, name)
        if live is None or live.state not in UNSERVED:
            set_condition(tx, name, "retraining-stalled", "", None, session.now)
            announce(tx, settings, name, session.now)


@contextmanager
def _changing_request(session: Session, request_id: int) -> Iterator[tuple[Change, Request]]:
    with _changing(session, show(session, request_id).model) as change:
        yield change, requests.get(change.tx, request_id)


def _name(what: str, text: str) -> str:
    if not (text.strip() and text.isprintable() and len(text) <= LONGEST_NAME):
        raise InputError(f"The {what} must be a name of 1 to {LONGEST_NAME} printable characters.")
    return text
