"""The verdict on a challenger: when the evidence is looked at, and what the looks add up to."""

import math
from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from monitor.checks.criteria import Evidence, as_gain, coverage, weigh
from monitor.checks.history import Seen
from monitor.config.model import Model
from monitor.results.retraining import Comparison, Criteria, Criterion, Verdict
from monitor.stats.intervals import Z, around, student
from monitor.stats.metrics import METRICS, measure_sums
from monitor.stats.paired import PairedSums, pool
from monitor.stats.rows import BUCKETS
from monitor.stats.sums import add
from monitor.words import count

LEAST_ROWS = 100
LEAST_EVENTS = 50  # of each outcome, for a binary model
GROWTH = 1.3  # of the rows, from one look to the next
# Overlapping windows share their outcomes, so daily runs would use up the looks on little that is new.
QUICK_LOOKS = 4
PAUSE = timedelta(days=13)
NEGLIGIBLE = 0.005  # of the champion's value: a gain that is surely smaller is not worth waiting for


def judge_challenger(
    model: Model,
    criteria: Criteria,
    champion: str | None,
    challenger: str,
    runs: Sequence[Seen[PairedSums]],
    threshold: float | None = None,
) -> Comparison:
    """`runs` have paired rows, and are oldest first. `threshold` is the one that the challenger was submitted with.

    A rejection is final. A pass stands, unless a later look finds a criterion clearly failed.
    """
    sums = [run.summary for run in runs]
    pairs = pool(model.task, sums, threshold)
    comparison = Comparison(
        model=model.name,
        champion=champion,
        challenger=challenger,
        verdict="wait",
        summary="No paired run has matured yet.",
        rows=sum(each.rows for each in sums),
        runs=[run.run for run in runs],
        differences=dict.fromkeys(METRICS[model.task]),
        champion_metrics={name: pair.champion[0] for name, pair in pairs.items()},
        challenger_metrics={name: pair.challenger[0] for name, pair in pairs.items()},
    )
    for name, pair in pairs.items():
        width = student(BUCKETS - 1) if pair.delong_error is None else Z
        comparison.differences[name] = around(pair.difference.value, pair.difference.error, width)

    for look, evidence in enumerate(_looks(model, criteria, runs, threshold), 1):
        weighed = weigh(evidence)
        if comparison.verdict == "wait" or any(each.passed is False for each in weighed):
            comparison.look, comparison.criteria = look, weighed
            comparison.verdict, comparison.summary = _conclude(evidence, weighed, look)
        if comparison.verdict == "reject" or look == criteria.looks:
            break
    if not comparison.look:
        if sums:
            comparison.summary = _before_first_look(model, criteria, sums, criteria.metric in pairs)
        comparison.criteria = [Criterion(name="gain", passed=None, detail=comparison.summary)]
        comparison.criteria += [coverage(criteria, sums)] if sums else []
    return comparison


def _looks(
    model: Model, criteria: Criteria, runs: Sequence[Seen[PairedSums]], threshold: float | None
) -> Iterator[Evidence]:
    """They depend on how much has matured, never on what it shows."""
    pause = min(PAUSE, model.actuals.window / 2) if model.actuals else PAUSE
    sums: list[PairedSums] = []
    looked: list[Seen[PairedSums]] = []
    rows, needed = 0, float(LEAST_ROWS)
    for run in runs:
        sums = [*sums, run.summary]
        rows += run.summary.rows
        if rows < needed or (len(looked) >= QUICK_LOOKS and run.scored_at < looked[-1].scored_at + pause):
            continue
        if _has_enough_events(model, sums) and criteria.metric in (pairs := pool(model.task, sums, threshold)):
            looked.append(run)
            needed = rows * GROWTH
            yield Evidence(model.task, criteria, sums, pairs)


def _has_enough_events(model: Model, runs: Sequence[PairedSums]) -> bool:
    if model.task != "binary":
        return True
    rows, events = (sum((run.champion[name] for run in runs), np.zeros(BUCKETS)) for name in ("rows", "events"))
    # A customer's one event is counted in every window that holds it, but fills only one bucket.
    return all(each.sum() >= LEAST_EVENTS and np.count_nonzero(each) >= BUCKETS / 2 for each in (events, rows - events))


def _before_first_look(model: Model, criteria: Criteria, runs: Sequence[PairedSums], has_metric: bool) -> str:
    rows = sum(run.rows for run in runs)
    if has_metric or rows < LEAST_ROWS or not _has_enough_events(model, runs):
        events = f", and about {LEAST_EVENTS} customers with each outcome" if model.task == "binary" else ""
        return f"The first look needs {LEAST_ROWS} paired rows{events}; so far there are {count(rows, 'row')}."
    sides = [run.champion for run in runs], [run.challenger for run in runs]
    causes = (measure_sums(model.task, add(side)).reasons.get(criteria.metric) for side in sides)
    cause = next(filter(None, causes), "no run has matured since the challenger's threshold was given")
    return f"{METRICS[model.task][criteria.metric].label} decides the comparison, and cannot be computed: {cause}."


def _conclude(evidence: Evidence, weighed: list[Criterion], look: int) -> tuple[Verdict, str]:
    criteria, rows = evidence.criteria, sum(run.rows for run in evidence.runs)
    where = f"look {look} of {criteria.looks}, on {count(rows, 'row')}"
    if failed := [each.detail for each in weighed if each.passed is False]:
        return "reject", f"It failed at {where}. {' '.join(failed)}"
    if not (open_points := " ".join(each.detail for each in weighed if each.passed is None)):
        return "promote", f"It met every criterion at {where}. {weighed[0].detail}"
    if look == criteria.looks:
        return "reject", f"It had not passed by the last look, on {count(rows, 'row')}. {open_points}"

    needed = f"The next look needs {count(math.ceil(rows * GROWTH), 'row')}."
    if weighed[0].passed is None and weighed[0].difference:
        gain = as_gain(weighed[0].difference, METRICS[evidence.task][criteria.metric].higher_is_better)
        negligible = NEGLIGIBLE * abs(evidence.pairs[criteria.metric].champion[0])
        if gain.high is not None and gain.high <= criteria.min_gain + negligible:
            return "reject", f"At {where}, any gain is too small to wait for. {open_points}"
        if gain.high is not None and gain.value > criteria.min_gain:
            factor = ((gain.high - gain.value) / (gain.value - criteria.min_gain)) ** 2
            if GROWTH < factor < GROWTH ** (criteria.looks - look):
                needed += f" A gain of this size would show at about {count(math.ceil(rows * factor), 'row')}."
    return "wait", f"It is undecided at {where}. {open_points} {needed}"
