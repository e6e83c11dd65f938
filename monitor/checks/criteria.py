"""One look at the evidence: each criterion that a challenger must meet, with its interval."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from monitor.config.model import Task
from monitor.results.base import Estimate
from monitor.results.retraining import Criteria, Criterion
from monitor.stats.intervals import around, scaled
from monitor.stats.metrics import METRICS
from monitor.stats.paired import PLAIN_METRIC, Difference, Pair, PairedSums, pool_plain
from monitor.stats.rows import BUCKETS
from monitor.words import count, listed, number, percent

GUARD_RISK = 0.05  # of failing some guard at some look by chance, at most, shared out among them
LEAST_BUCKETS = 20  # that a segment's events or rows must reach before the jackknife can be trusted on it
# "Clearly worse" needs size as well as evidence.
TOLERANCE = 0.01  # of the champion's value
CALIBRATION_TOLERANCE = 0.01  # one point of calibration error
BIAS_TOLERANCE = 0.05  # of the champion's MAE


@dataclass(frozen=True)
class Evidence:
    task: Task
    criteria: Criteria
    runs: Sequence[PairedSums]
    pairs: dict[str, Pair]


@dataclass(frozen=True)
class _Guard:
    label: str
    difference: Difference
    higher_is_better: bool | None
    tolerance: float


def weigh(evidence: Evidence) -> list[Criterion]:
    """The gain comes first. Criteria that do not apply to the model are left out."""
    guards = {
        "segments": _segments(evidence),
        "calibration": _calibration(evidence),
        "profit": _whole(evidence, "profit"),
    }
    tests = max(sum(map(len, guards.values())), 1) * evidence.criteria.looks
    width = float(stdtrit(BUCKETS - 1, 1 - GUARD_RISK / tests))
    found = [_gain(evidence), *(_guard(name, each, width) for name, each in guards.items() if each)]
    if not guards["calibration"] and all("log_loss" in run.champion for run in evidence.runs):
        detail = "Its scores are not probabilities, and the champion's are."
        found.append(Criterion(name="calibration", passed=False, detail=detail))
    return [*found, *_rule(evidence), coverage(evidence.criteria, evidence.runs)]


def as_gain(difference: Estimate, higher_is_better: bool | None) -> Estimate:
    return scaled(difference, 1 if higher_is_better else -1)


def _signed(difference: Estimate) -> str:
    value, low, high = (
        None if each is None else f"{'+' if each > 0 else ''}{number(each + 0.0)}"
        for each in (difference.value, difference.low, difference.high)
    )
    return f"{value} [{low}, {high}]" if low else f"{value}"


def _exceeds(gain: Estimate, bar: float) -> bool | None:
    if gain.low is None or gain.high is None:
        return None
    return True if gain.low > bar else False if gain.high < bar else None


def _gain(evidence: Evidence) -> Criterion:
    criteria = evidence.criteria
    metric, pair = METRICS[evidence.task][criteria.metric], evidence.pairs[criteria.metric]
    difference = around(pair.difference.value, pair.difference.error, criteria.z)
    passed = _exceeds(as_gain(difference, metric.higher_is_better), criteria.min_gain)
    better = f"better by more than {number(criteria.min_gain)}" if criteria.min_gain else "better"
    reading = {True: f"it is {better}", False: f"it is not {better}", None: f"it is not shown to be {better}"}[passed]
    detail = (
        f"{metric.label} is {number(pair.challenger[0])} against the champion's {number(pair.champion[0])}, "
        f"a difference of {_signed(difference)}: {reading}."
    )
    return Criterion(name="gain", passed=passed, detail=detail, difference=difference)


def _rule(evidence: Evidence) -> list[Criterion]:
    if not (sums := [run.rule for run in evidence.runs if run.rule is not None]):
        return []
    if (found := pool_plain(sums, LEAST_BUCKETS)) is None:
        return [Criterion(name="rule_score", passed=None, detail="Too few rows have a rule_score so far.")]
    metric = METRICS[evidence.task][PLAIN_METRIC[evidence.task]]
    difference = around(found.value, found.error, evidence.criteria.z)
    passed = _exceeds(as_gain(difference, metric.higher_is_better), 0)
    reading = {True: "it beats the rule", False: "the rule is better", None: "it is not shown to beat the rule"}[passed]
    detail = f"{metric.label} differs from the rule_score's by {_signed(difference)}: {reading}."
    return [Criterion(name="rule_score", passed=passed, detail=detail, difference=difference)]


def coverage(criteria: Criteria, runs: Sequence[PairedSums]) -> Criterion:
    share = sum(run.covered_rows for run in runs) / sum(run.champion_rows for run in runs)
    detail = f"It scored {percent(share)} of the champion's customers; {percent(criteria.min_coverage)} are needed."
    return Criterion(name="coverage", passed=share >= criteria.min_coverage, detail=detail)


def _whole(evidence: Evidence, name: str, tolerance: float | None = None) -> list[_Guard]:
    if (pair := evidence.pairs.get(name)) is None:
        return []
    metric = METRICS[evidence.task][name]
    tolerance = tolerance or TOLERANCE * abs(pair.champion[0])
    return [_Guard(metric.label, pair.difference, metric.higher_is_better, tolerance)]


def _calibration(evidence: Evidence) -> list[_Guard]:
    if evidence.task == "binary":
        return _whole(evidence, "calibration_error", CALIBRATION_TOLERANCE)
    if evidence.task == "multiclass":
        return _whole(evidence, "log_loss")
    bias = evidence.pairs["bias"]
    size = Pair(np.abs(bias.champion), np.abs(bias.challenger))
    return [_Guard("Absolute bias", size.difference, False, BIAS_TOLERANCE * evidence.pairs["mae"].champion[0])]


def _segments(evidence: Evidence) -> list[_Guard]:
    name = PLAIN_METRIC[evidence.task]
    metric, by_segment = METRICS[evidence.task][name], defaultdict(list)
    for run in evidence.runs:
        for segment, sums in run.segments.items():
            by_segment[segment].append(sums)
    pooled = {segment: pool_plain(sums, LEAST_BUCKETS) for segment, sums in by_segment.items()}
    return [
        _Guard(
            f"{metric.label} where {segment}",
            difference,
            metric.higher_is_better,
            TOLERANCE * evidence.pairs[name].champion[0],
        )
        for segment, difference in pooled.items()
        if difference
    ]


def _guard(name: str, guards: list[_Guard], width: float) -> Criterion:
    """Passes unless one is clearly worse, and shows the one that is nearest to that."""
    weighed = []
    for guard in guards:
        difference = around(guard.difference.value, guard.difference.error, width)
        gain = as_gain(difference, guard.higher_is_better)
        worse = _exceeds(gain, 0) is False and gain.value < -guard.tolerance
        weighed.append((not worse, gain.value, guard.label, difference))
    (passed, _, label, difference), *others = sorted(weighed, key=lambda each: each[:2])
    detail = f"{label} differs by {_signed(difference)}: it is {'not ' if passed else ''}clearly worse."
    if also := [other for fine, _, other, _ in others if not fine]:
        detail += f" So is {listed(also)}."
    elif others:
        detail += f" That is the worst of {count(len(guards), 'segment')}."
    return Criterion(name=name, passed=passed, detail=detail, difference=difference)
