"""Opens, updates and resolves alerts. Nothing here sends or queues a message."""

from dataclasses import replace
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
_CLEAR_RUNS = 2
_RUNS_READ = 30
_LONGEST_LULL = 7  # so that a daily model's weekly pattern is one incident


def reconcile(tx: Connection, model: str, version: str, now: datetime) -> None:
    """Brings the model's alerts into line with its newest signals. `version` is the present champion."""
    live = alerts.live(tx, model)
    troubled = signals.kinds_found(tx, model) | live.keys()
    found: dict[Kind, Signal] = {}
    quiet: dict[Kind, tuple[list[Signal], int]] = {}  # the clear runs, and how many are needed
    for kind in KINDS:
        if kind not in troubled or kind in CONDITIONS:
            continue
        recent = signals.newest(tx, model, kind, version, _RUNS_READ)
        needed = _clear_runs_needed(kind, recent)
        clear = list(takewhile(lambda signal: signal.says == "clear", recent))
        last = recent[len(clear)] if len(clear) < min(needed, len(recent)) else None
        if last is None or signals.is_answered(tx, model, kind, last.position):
            quiet[kind] = clear, needed
        elif last.says == "found":  # a symptom is left to its cause's alert
            found[kind] = last

    for kind in [kind for kind in live if kind in quiet]:
        incident = live[kind]
        if heirs := [
            each for each in sharing_alert(kind) if each in found and found[each].position >= incident.position
        ]:
            live[heirs[0]] = live.pop(kind)
        elif _resolve_on_evidence(tx, model, incident, *quiet[kind], now):
            del live[kind]
    for kind, signal in found.items():
        if not signals.is_answered(tx, model, kind, signal.position):  # as by an alert that has just resolved
            _raise(tx, model, live, signal, now)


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


def _resolve_on_evidence(
    tx: Connection, model: str, incident: Incident, clear: list[Signal], needed: int, now: datetime
) -> bool:
    if any(signal.position[1] == incident.run for signal in clear):
        alerts.resolve(tx, incident, f"Run {incident.run} was judged again, and is clear.", now)
        return True
    later = [signal.position[1] for signal in reversed(clear) if signal.position > incident.position]
    if len(later) < needed:
        return False
    subject = f"Run {later[0]} is" if len(later) == 1 else f"Runs {words.listed(later)} are"
    alerts.resolve(tx, incident, f"{subject} clear.", now)
    signals.mark_answered(tx, model, sharing_alert(incident.finding.kind), incident.position)
    return True


def _raise(tx: Connection, model: str, live: dict[Kind, Incident], signal: Signal, now: datetime) -> None:
    finding = signal.finding
    scored_at, run = signal.position
    kinds = sharing_alert(finding.kind)
    for kind in [kind for kind in kinds if kind in live]:
        if kinds.index(kind) < kinds.index(finding.kind):
            return
        live[finding.kind] = live.pop(kind)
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
