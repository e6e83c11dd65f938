"""Opens, updates and resolves alerts. Nothing here sends or queues a message."""

from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, takewhile

from sqlalchemy import Connection

from monitor import words
from monitor.checks.diagnosis import ONE_INCIDENT
from monitor.results.findings import KINDS, SEVERITIES, Finding, Kind
from monitor.store import alerts, signals
from monitor.store.alerts import Incident
from monitor.store.signals import Signal

# True or false at a moment, not of a run.
CONDITIONS: tuple[Kind, ...] = ("monitor-failing", "run-missing", "retraining-stalled")
# Matters of fact, which one good run settles. The other kinds are statistical.
_FACTS: tuple[Kind, ...] = ("bad-data", "actuals-late")
# These spoil the evidence for other kinds, whose trouble may well be real and outlast them.
_MASKS: tuple[Kind, ...] = ("bad-data", "holdout-broken")
_CLEAR_RUNS = 2
_RUNS_READ = 30
_LONGEST_LULL = 7  # so that a daily model's weekly pattern is one incident


@dataclass(frozen=True)
class _Reading:
    """What the newest runs say of one kind."""

    standing: Signal | None  # a finding or a symptom that is neither answered nor followed by enough clear runs
    clear: list[Signal]  # the runs since, newest first
    needed: int


def reconcile(tx: Connection, model: str, version: str, now: datetime) -> None:
    """Brings the model's alerts into line with its newest signals. `version` is the present champion."""
    live = alerts.live(tx, model)
    troubled = (signals.kinds_found(tx, model) | live.keys()).difference(CONDITIONS)
    readings = {kind: _read(tx, model, kind, version) for kind in KINDS if kind in troubled}
    found = {kind: each.standing for kind, each in readings.items() if each.standing and each.standing.says == "found"}
    for kind in [kind for kind in readings if kind in live and kind not in found]:
        incident = live[kind]
        heirs = [each for each in sharing_alert(kind) if each in found and found[each].position >= incident.position]
        if heirs:
            live[heirs[0]] = live.pop(kind)
        elif reason := _why_over(incident, readings[kind], found):
            alerts.resolve(tx, live.pop(kind), reason, now)
            if not _was_revised(incident, readings[kind]):  # a revision can be taken back
                signals.mark_answered(tx, model, sharing_alert(kind), incident.position)
    for kind, signal in found.items():  # causes before their symptoms
        if not signals.is_answered(tx, model, kind, signal.position):  # as by an alert that has just resolved
            _raise(tx, model, live, signal, now)


def _read(connection: Connection, model: str, kind: Kind, version: str) -> _Reading:
    recent = signals.newest(connection, model, kind, version, _RUNS_READ)
    needed = _clear_runs_needed(kind, recent)
    clear = list(takewhile(lambda signal: signal.says == "clear", recent))
    last = recent[len(clear)] if len(clear) < min(needed, len(recent)) else None
    is_standing = last is not None and not signals.is_answered(connection, model, kind, last.position)
    return _Reading(last if is_standing else None, clear, needed)


def sharing_alert(kind: Kind) -> tuple[Kind, ...]:
    """The kinds that are one incident with this one, itself included. The first that shows names the alert."""
    return ONE_INCIDENT if kind in ONE_INCIDENT else (kind,)


def _clear_runs_needed(kind: Kind, recent: list[Signal]) -> int:
    """Trouble that keeps coming back must stay away for longer than it did before."""
    if kind in _FACTS:
        return 1
    stretches = [(says, len(list(runs))) for says, runs in groupby(recent, lambda signal: signal.says)]
    lulls = [runs for says, runs in stretches[1:-1] if says == "clear" and _CLEAR_RUNS <= runs <= _LONGEST_LULL]
    return max(lulls) + 1 if len(lulls) > 1 else _CLEAR_RUNS


def _why_over(incident: Incident, reading: _Reading, found: Container[Kind]) -> str | None:
    if reading.standing:
        cause = reading.standing.finding
        absorbed = cause.kind in found and _covers(cause, incident.finding)
        return f"It goes on as a symptom of {cause.kind}; see that alert." if absorbed else None
    if _was_revised(incident, reading):
        return f"Run {incident.run} was judged again, and is clear."
    later = [signal.position[1] for signal in reversed(reading.clear) if signal.position > incident.position]
    if len(later) < reading.needed:
        return None
    return f"Run {later[0]} is clear." if len(later) == 1 else f"Runs {words.listed(later)} are clear."


def _was_revised(incident: Incident, reading: _Reading) -> bool:
    return any(signal.position[1] == incident.run for signal in reading.clear)


def _covers(cause: Finding, finding: Finding) -> bool:
    """Whether the cause's alert speaks for this finding too."""
    is_symptom = any(symptom.kind == finding.kind for symptom in cause.symptoms)
    return is_symptom and cause.kind not in _MASKS and _rank(cause) >= _rank(finding)


def _raise(tx: Connection, model: str, live: dict[Kind, Incident], signal: Signal, now: datetime) -> None:
    finding = signal.finding
    scored_at, run = signal.position
    kinds = sharing_alert(finding.kind)
    for kind in [kind for kind in kinds if kind in live]:
        if kinds.index(kind) < kinds.index(finding.kind):
            return
        live[finding.kind] = live.pop(kind)
    if finding.kind not in live and any(_covers(other.finding, finding) for other in live.values()):
        return
    before = live.get(finding.kind) or Incident(model, finding, now, first_run=run)
    live[finding.kind] = _update(tx, before, replace(before, finding=finding, run=run, scored_at=scored_at))


def set_condition(
    tx: Connection, model: str | None, kind: Kind, key: str, finding: Finding | None, now: datetime
) -> None:
    """Sets one of the reasons for an alert, or lifts it with None. The alert stands while any is set."""
    before = alerts.live(tx, model).get(kind)
    conditions = dict(before.conditions) if before else {}
    if finding and finding.severity != "info":
        conditions[key] = finding.model_dump(mode="json")
    else:
        conditions.pop(key, None)
    if conditions:
        worst, *others = sorted(map(Finding.model_validate, conditions.values()), key=_rank, reverse=True)
        joint = worst.model_copy(update={"evidence": [other.summary for other in others] + worst.evidence})
        before = before or Incident(model, joint, now)
        _update(tx, before, replace(before, finding=joint, conditions=conditions))
    elif before:
        alerts.resolve(tx, before, "The cause has gone.", now)


def _update(tx: Connection, before: Incident, after: Incident) -> Incident:
    """An acknowledgement or a silence covers the trouble that was known then, and no worse."""
    another_fault = after.finding.kind == "monitor-failing" and after.conditions.keys() - before.conditions.keys()
    if another_fault or _rank(after.finding) > _rank(before.finding):
        after.acknowledged_by = after.silenced_until = None
    if after != before:
        alerts.save(tx, after)
    return after


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity)
