"""Which version is the champion, and how it came to be."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.errors import InputError
from monitor.results.findings import KINDS
from monitor.results.retraining import SUBMITTED, Champion, ChampionStatus, Succession
from monitor.results.run import DecisionValues
from monitor.retraining.change import Change
from monitor.store import alerts, champions, references, requests, runs, signals, state
from monitor.store.runs import Run
from monitor.words import listed

_ANNOUNCED = "retraining.announced-terms"
_EVENTS: dict[Succession, str] = {
    "promoted": "promoted",
    "forced": "promoted",
    "followed": "replaced",
    "rolled-back": "rolled_back",
}


def current(connection: Connection, model: str) -> Champion | None:
    history = champions.history(connection, model)
    return history[-1] if history else None


def status(connection: Connection, model: Model) -> ChampionStatus:
    history = champions.history(connection, model.name)
    version = history[-1].version if history else model.champion or ""
    request = requests.live(connection, model.name)
    return ChampionStatus(
        model=model.name,
        version=version or None,
        threshold=decision_in_force(connection, model, version).threshold,
        has_reference=version in references.stored(connection, model.name),
        challenger=request.version if request and request.state in SUBMITTED and request.version != version else None,
        history=history,
    )


def decision_in_force(connection: Connection, model: Model, version: str) -> DecisionValues:
    """The configured values, with the threshold that the version was submitted with.

    Editing the configured threshold after a promotion puts the configuration back in charge.
    """
    decision = DecisionValues(**model.decision.model_dump())
    if term := _last_term(champions.history(connection, model.name), version):
        own = term.threshold if term.configured_threshold == decision.threshold else None
    else:
        request = requests.newest(connection, model.name, version)
        own = request.threshold if request else None
    return decision if own is None else decision.model_copy(update={"threshold": own})


def champion_of_run(
    tx: Connection,
    settings: Settings,
    model: Model,
    run: Run,
    rows_by_version: Mapping[str, int],
    newest: bool,
    now: datetime,
) -> str:
    """The version under which to judge a run. Only the newest run can change the champion."""
    change = Change(tx, settings, model, now, at=now)
    history = champions.history(tx, model.name)
    largest = max(rows_by_version, key=lambda version: (rows_by_version[version], version))
    if not history:
        return begin_term(change, _first(model, run, rows_by_version), "first", run=run).version
    champion = history[-1]
    if not newest:
        known = [run.version, *(term.version for term in reversed(history))]
        return next((version for version in known if version is not None and version in rows_by_version), largest)

    previous = champion.previous
    if not champion.confirmed and previous is not None and previous in rows_by_version:
        if champion.how == "followed":
            reason = f"{previous} is back: it had missed run {champion.run}, or was late for it."
            return begin_term(change, previous, "rolled-back", reason, run).version
        if champion.version not in rows_by_version or (run.key, run.version) == (champion.run, previous):
            return previous  # the scoring job has not switched yet
    if champion.version not in rows_by_version:
        reason = f"Run {run.key} was scored without the champion."
        return begin_term(change, largest, "followed", reason, run).version
    if not champion.confirmed and run.key != champion.run:
        champions.save(tx, model.name, len(history) - 1, champion.model_copy(update={"confirmed": True}))
    return champion.version


def _first(model: Model, run: Run, rows_by_version: Mapping[str, int]) -> str:
    versions = sorted(rows_by_version)
    if model.champion is not None and model.champion in versions:
        return model.champion
    if len(versions) > 1:
        raise InputError(
            f"Run {run.key} of {model.name} was scored by {listed(versions, 5)}, and none is known to be the "
            f'champion. Name one of them under [models.{model.name}], as in champion = "{versions[0]}".'
        )
    return versions[0]


def begin_term(
    change: Change, version: str, how: Succession, reason: str | None = None, run: Run | None = None
) -> Champion:
    """Makes a version the champion. `run` is given where a run, and not a person, brought that about."""
    tx, model = change.tx, change.model
    history = champions.history(tx, model.name)
    newest_run = run or next(iter(runs.listed(tx, model.name, last=1, judged=True)), None)
    champion = Champion(
        version=version,
        previous=history[-1].version if history else None,
        how=how,
        since=run.scored_at if run else change.now,
        run=newest_run.key if newest_run else None,
        actor=change.actor,
        reason=reason,
        configured_threshold=model.decision.threshold,
        confirmed=run is not None and how != "followed",
    )
    request = None if how == "rolled-back" else requests.newest(tx, model.name, version)
    if how == "rolled-back" and (term := _last_term(history, version)):
        champion.threshold, champion.configured_threshold = term.threshold, term.configured_threshold
    elif request:
        champion.threshold = request.threshold
    champions.save(tx, model.name, len(history), champion)
    if how != "first":
        asked_for = {reason.kind for reason in request.reasons} if request else set()
        answered = [kind for kind in KINDS if kind in signals.MODEL_KINDS or kind in asked_for]
        alerts.resolve_kinds(tx, model.name, answered, f"{version} has become the champion.", change.at)
        summary = f"{_headline(model.name, champion)}. {reason or ''}".strip()
        detail = champion.model_dump(include={"version", "previous", "how", "reason", "threshold"})
        change.log(f"champion.{_EVENTS[how]}", summary, **detail)
    return champion


def announce(change: Change) -> None:
    """Sends the present champion once. Those that came and went within a replay are only in the audit log."""
    tx, name = change.tx, change.model.name
    history = champions.history(tx, name)
    if len(history) > (state.get(tx, name, _ANNOUNCED) or 1):
        state.keep(tx, name, _ANNOUNCED, len(history))
        champion, in_force = history[-1], status(tx, change.model)
        text = champion.reason or "No reason was given."
        if not in_force.has_reference:
            text += f" No reference of {champion.version} has been profiled; its drift is not judged until one is."
        change.send(_EVENTS[champion.how], in_force, _headline(name, champion), text)


def _headline(model: str, champion: Champion) -> str:
    previous = champion.previous or "the unversioned model"
    return f"{champion.version} replaces {previous} as the champion of {model} ({champion.how})"


def predecessor(history: list[Champion]) -> str | None:
    """The version that a rollback restores. Rolling back twice goes two champions back."""
    standing: list[str] = []
    for term in history:
        if term.how == "rolled-back":
            del standing[-2:]
        standing.append(term.version)
    return standing[-2] if len(standing) > 1 else None


def _last_term(history: list[Champion], version: str) -> Champion | None:
    return next((term for term in reversed(history) if term.version == version), None)
