"""Gathers the runs on which a challenger can fairly be compared with the champion."""

from sqlalchemy import Connection

from monitor.checks.comparison import judge_challenger
from monitor.checks.history import Seen
from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.errors import ConflictError, NotFoundError, suggest
from monitor.results.gate import GateVerdict
from monitor.results.retraining import Comparison, Criteria, Shadow
from monitor.retraining import champion
from monitor.stats.paired import PairedSums
from monitor.store import evaluations, requests, runs
from monitor.store.runs import Run
from monitor.words import count

_CANARY = "the two versions scored different customers"


def compare(connection: Connection, settings: Settings, model: Model, challenger: str) -> Comparison:
    """Reads only: the looks follow from the matured runs, so asking again spends none."""
    judged = runs.listed(connection, model.name, judged=True)
    request = requests.newest(connection, model.name, challenger)
    if request is None:
        _require_seen(model, judged, challenger)
    rival = _rival(connection, model, challenger)
    shared = [run for run in judged if run.version == rival and challenger in run.versions]
    criteria = request.criteria if request else Criteria(metric=model.metric, min_gain=model.retraining.min_gain)
    trained_through, threshold = (request.trained_through, request.threshold) if request else (None, None)

    keys = [run.key for run in shared]
    sums = evaluations.latest(connection, PairedSums, model.name, keys, "paired-sums", challenger)
    gates = evaluations.latest(connection, GateVerdict, model.name, keys, "gate", challenger)
    shadows = evaluations.latest(connection, Shadow, model.name, keys, "shadow", challenger)
    usable, waiting, left_out = [], [], {}
    for run in shared:
        if trained_through and settings.day_of(run.scored_at) <= trained_through:
            left_out[run.key] = "it was scored before the challenger's training data ends"
        elif run.key in shadows and not shadows[run.key].shared_rows:
            left_out[run.key] = _CANARY
        elif run.key in gates and gates[run.key].gate == "block":
            left_out[run.key] = "the challenger's data failed the gate"
        elif run.actuals in ("none", "pending"):
            waiting.append(run)
            left_out[run.key] = "its labels have not matured"
        elif run.has_usable_actuals and run.key in sums and sums[run.key].rows:
            usable.append(Seen(run.key, run.scored_at, sums[run.key]))
        else:
            left_out[run.key] = "it has no untreated rows whose data and labels can be trusted"

    comparison = judge_challenger(model, criteria, rival or None, challenger, usable, threshold)
    comparison.left_out, comparison.shadow = left_out, shadows.get(keys[-1]) if keys else None
    if comparison.verdict == "wait":
        comparison.summary = _obstacle(model, comparison) or comparison.summary
        comparison.summary += _next_labels(settings, model, comparison, waiting)
    return comparison


def _require_seen(model: Model, judged: list[Run], version: str) -> None:
    if version not in (seen := {each for run in judged for each in run.versions} - {""}):
        raise NotFoundError(
            f"No version {version!r} of {model.name} has scored a run or been submitted. "
            f"{suggest(version, sorted(seen))} `scorewatch process` looks for new scores."
        )


def _rival(connection: Connection, model: Model, challenger: str) -> str:
    """The champion; or, for a challenger that has since become it, the one that it replaced."""
    term = champion.current(connection, model.name)
    if term is None:
        return model.champion or ""
    if term.version != challenger:
        return term.version
    if term.previous is None:
        raise ConflictError(f"{challenger} is the champion of {model.name}. Name another version as the challenger.")
    return term.previous


def _obstacle(model: Model, comparison: Comparison) -> str | None:
    """What keeps a comparison from starting, that more labels will not cure."""
    if comparison.rows:
        return None
    if not (model.actuals and model.score):
        return "A comparison needs the model's `score` and `actuals`; add them to the configuration."
    if comparison.left_out and set(comparison.left_out.values()) == {_CANARY}:
        return (
            f"There are no paired rows: {_CANARY}, as in a canary. "
            "Have the challenger score the champion's customers in shadow."
        )
    if not comparison.left_out:
        return f"{comparison.challenger} has not scored a run beside the champion yet. Have it score in shadow."
    return None


def _next_labels(settings: Settings, model: Model, comparison: Comparison, waiting: list[Run]) -> str:
    if waiting and model.actuals:
        due = settings.day_of(waiting[0].scored_at + model.actuals.window + model.actuals.lag)
        return f" Waiting for the labels of {count(len(waiting), 'run')}; the next are due on {due}."
    causes = [f" Run {run} is left out: {cause}." for run, cause in comparison.left_out.items() if cause != _CANARY]
    return causes[-1] if causes and not comparison.rows else ""
