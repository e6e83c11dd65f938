"""A request's steps: opened, claimed, submitted, closed. Writers are serialised, so none of them can race."""

from datetime import UTC, date, datetime

from monitor.errors import ConflictError, InputError
from monitor.results.retraining import LIVE, SUBMITTED, UNSERVED, Criteria, Reason, Request, RequestState
from monitor.retraining import champion, evidence
from monitor.retraining.change import Change
from monitor.retraining.plan import plan
from monitor.store import requests


def open_request(change: Change, reasons: list[Reason]) -> Request:
    model = change.model
    request = Request(
        id=requests.next_id(change.tx),
        model=model.name,
        champion=champion.status(change.tx, model).version,
        state="open",
        opened_at=change.now,
        reasons=reasons,
        criteria=Criteria(metric=model.metric, min_gain=model.retraining.min_gain),
    )
    plan(change, request)
    text = " ".join(reason.summary for reason in reasons)
    _announce(change, request, "requested", f"Retraining of {model.name} is requested", text)
    return request


def join(change: Change, request: Request, found: list[Reason]) -> None:
    """Adds evidence to a live request. Its plan follows the runs until a challenger is submitted."""
    before = request.model_copy()
    request.reasons = evidence.joined(request.reasons, found)
    if request.state in UNSERVED:
        plan(change, request)
    known = {reason.kind for reason in before.reasons} - {"manual"}
    news = [reason.summary for reason in found if reason.kind not in known and reason not in before.reasons]
    if request.ready and not before.ready:
        news.append("Enough labels have now matured to train on.")
    if news:
        _announce(change, request, "updated", f"The request to retrain {request.model} has news", " ".join(news))
    elif request != before:
        requests.save(change.tx, request)


def claim(change: Change, worker: str) -> Request | None:
    request = requests.live(change.tx, change.model.name)
    if request and (request.state == "open" or (request.state == "claimed" and request.worker == worker)):
        return _lease(change, request, worker)
    return None


def renew(change: Change, request: Request, worker: str) -> Request:
    """A lapsed claim can be renewed too, as long as no other worker has claimed the request since."""
    _require(request, UNSERVED, "renewed")
    if request.worker is None:
        raise ConflictError(f"Request {request.id} has not been claimed. Claim it first.")
    _require_holder(request, worker)
    return _lease(change, request, worker)


def _lease(change: Change, request: Request, worker: str) -> Request:
    if request.state == "open":
        change.log("retraining.claimed", f"{worker} claimed request {request.id}.", request=request.id, worker=worker)
    request.state, request.worker = "claimed", worker
    request.lease_expires_at = datetime.now(UTC) + change.model.retraining.lease
    requests.save(change.tx, request)
    return request


def submit(
    change: Change, request: Request, version: str, trained_through: date, threshold: float | None, worker: str | None
) -> Request:
    submission = (version, trained_through, threshold)
    if request.state in SUBMITTED and submission == (request.version, request.trained_through, request.threshold):
        return request  # a job's retry
    _require(request, UNSERVED, "submitted to")
    _require_holder(request, worker)
    if version == champion.status(change.tx, change.model).version:
        raise ConflictError(f"{version} is the champion. Give the challenger a version of its own.")
    if trained_through > change.settings.day_of(max(change.now, change.at)):
        raise InputError(f"{trained_through} is in the future. Give the last day of the challenger's training data.")
    request.state, request.lease_expires_at = "shadow", None
    request.version, request.trained_through, request.threshold = submission
    text = f"It was trained through {trained_through}, and is compared with the champion on runs after that."
    _announce(change, request, "submitted", f"{version} is submitted as a challenger for {request.model}", text)
    return request


def give_up(change: Change, request: Request, state: RequestState, reason: str | None, worker: str | None) -> Request:
    """Cancels or fails a request. Doing so again changes nothing."""
    if request.state != state:
        _require(request, LIVE, state)
        _require_holder(request, worker)
        close(change, request, state, reason or "No reason was given.")
    return request


def close(change: Change, request: Request, state: RequestState, outcome: str) -> None:
    request.state, request.outcome, request.closed_at, request.lease_expires_at = state, outcome, change.now, None
    if state in ("failed", "cancelled"):
        _announce(change, request, state, f"The request to retrain {request.model} is {state}", outcome)
    else:  # the verdict or the promotion is the event
        requests.save(change.tx, request)
        change.log(f"retraining.{state}", f"Request {request.id} is {state}. {outcome}", request=request.id)


def close_for(change: Change, request: Request, version: str) -> None:
    """A new champion ends the request to replace the old one."""
    state: RequestState = "promoted" if request.version == version else "cancelled"
    close(change, request, state, f"{version} has become the champion.")


def _announce(change: Change, request: Request, event: str, title: str, text: str) -> None:
    requests.save(change.tx, request)
    change.log(f"retraining.{event}", f"{title} (request {request.id}). {text}", request=request.id)
    change.send(event, request, title, text, request.id)


def _require(request: Request, states: tuple[RequestState, ...], done: str) -> None:
    if request.state in states:
        return
    if request.state in SUBMITTED:
        cause = f"it already has the challenger {request.version}. To try another, cancel it and open a new one"
    else:
        cause = f"it is {request.state}. `scorewatch retrain request {request.model}` opens a new one"
    raise ConflictError(f"Request {request.id} cannot be {done}: {cause}.")


def _require_holder(request: Request, worker: str | None) -> None:
    """A job that gives its name is stopped once another has taken over. People need not give one."""
    if worker and request.worker not in (None, worker):
        raise ConflictError(f"Request {request.id} was claimed by {request.worker}, so {worker} should leave it.")
