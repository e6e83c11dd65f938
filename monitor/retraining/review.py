"""After each cycle: whether to request retraining, and how a live request stands."""

from datetime import datetime

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.results.findings import Finding
from monitor.results.retraining import LIVE, SUBMITTED, UNSERVED, Champion, Comparison, Reason, Request
from monitor.retraining import champion, clock, evidence, lifecycle, verdict
from monitor.retraining.change import Change
from monitor.store import requests
from monitor.words import span


def review(tx: Connection, settings: Settings, model: Model, now: datetime) -> Finding | None:
    """Returns `retraining-stalled` while nobody serves the live request."""
    clock.follow(tx, model.name, now)
    change = Change(tx, settings, model, now, at=now)
    term = champion.current(tx, model.name)
    request = requests.newest(tx, model.name)
    if term:
        champion.announce(change)
        found = evidence.standing(tx, settings, model.name, term.version)
        if request and request.state in LIVE:
            _advance(change, request, term, found)
        elif reasons := _due(change, request, term, found):
            request = lifecycle.open_request(change, reasons)
    return _stalled(model, request, now) if request else None


def _due(change: Change, last: Request | None, term: Champion, found: list[Reason]) -> list[Reason]:
    policy = change.model.retraining
    if last and last.closed_at and change.now < last.closed_at + policy.cooldown:
        return []
    start = max(term.since, last.opened_at) if last else term.since
    if policy.every and change.now >= start + policy.every:
        return [*found, Reason(kind="schedule", summary=f"Retraining is scheduled every {span(policy.every)}.")]
    return found if any(evidence.is_new(reason, last.reasons if last else []) for reason in found) else []


def _advance(change: Change, request: Request, term: Champion, found: list[Reason]) -> None:
    request.champion = request.champion or term.version or None  # it may have been opened before the first run
    if (request.champion or "") != term.version:
        # A challenger that scored one run alone may only have been quicker than the champion.
        if term.confirmed or term.version != request.version:
            lifecycle.close_for(change, request, term.version)
        return
    if request.state == "open" and not found and evidence.is_retracted(change.tx, request):
        lifecycle.close(
            change, request, "cancelled", "The runs that called for it were judged again, and no longer do."
        )
        return
    lifecycle.join(change, request, found)
    if request.state in SUBMITTED and request.version:
        record_verdict(change, request, verdict.compare(change.tx, change.settings, change.model, request.version))


def record_verdict(change: Change, request: Request, comparison: Comparison) -> None:
    """Sends the first look's verdict, and each that differs from the one before."""
    before, request.comparison = request.comparison, comparison
    if comparison == before:
        return
    request.state = "passed" if comparison.verdict == "promote" else "shadow"
    requests.save(change.tx, request)
    said = (before.verdict, before.look > 0) if before else ("wait", False)
    if (comparison.verdict, comparison.look > 0) != said:
        title = f"Verdict on {comparison.challenger} for {request.model}: {comparison.verdict}"
        detail = comparison.model_dump(mode="json", include={"challenger", "verdict", "look", "rows", "criteria"})
        change.log("retraining.verdict", f"{title}. {comparison.summary}", request=request.id, **detail)
        change.send("verdict", comparison, title, comparison.summary, request.id)
    if comparison.verdict == "reject":
        lifecycle.close(change, request, "rejected", comparison.summary)


def _stalled(model: Model, request: Request, now: datetime) -> Finding | None:
    """The time spent waiting for labels to train on is not the job's fault."""
    start = max(request.opened_at, request.ready_at or request.opened_at)
    if request.state not in UNSERVED or now < start + model.retraining.stalled_after:
        return None
    fault = f"{request.worker} claimed it and has submitted nothing" if request.worker else "no job has claimed it"
    return Finding(
        kind="retraining-stalled",
        severity="warning",
        summary=f"Request {request.id} to retrain {model.name} has waited for {span(now - start)}: {fault}.",
    )
