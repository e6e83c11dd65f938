"""Have the levels of a segment moved apart, in offers or in errors, from where they were in the first runs?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from monitor.checks.history import History, found, standing
from monitor.checks.lookback import Matured
from monitor.config.model import Model, Task
from monitor.results.findings import Finding, Judgement, Kind
from monitor.results.performance import PerformanceVerdict
from monitor.stats.expectation import Gap
from monitor.stats.intervals import error_of
from monitor.stats.performance import LevelSums, PerformanceSums
from monitor.words import number, percent

KIND: Kind = "segment-disparity"
_FALSE_ALARMS = 0.001  # for each run, over all levels and signals
_LEAST_CASES = 20
_FIRST_RUNS = 6


@dataclass(frozen=True)
class Reading:
    shown: float  # as people know it
    value: float  # on a scale where a change that all levels share moves them alike
    error: float


@dataclass(frozen=True)
class Signal:
    name: str
    read: Callable[[LevelSums], Reading | None]
    tolerance: float
    written: Callable[[float], str] = number


def _offer_rate(level: LevelSums) -> Reading | None:
    """On Cohen's scale, where 0.2 is the step from 10% to 17%, or from 40% to 50%."""
    if level.offered is None or level.eligible < _LEAST_CASES:
        return None
    rate = level.offered / level.eligible
    return Reading(rate, 2 * math.asin(math.sqrt(rate)), 1 / math.sqrt(level.eligible))


def _rarer_cases(level: LevelSums) -> float:
    rate = level.measured.metrics.get("base_rate")
    return level.measured.rows * (min(rate.value, 1 - rate.value) if rate else 1)


def _metric(name: str, by_ratio: bool) -> Callable[[LevelSums], Reading | None]:
    def read(level: LevelSums) -> Reading | None:
        metric = level.measured.metrics[name]
        if not (metric and metric.value > 0 and (error := error_of(metric)) and _rarer_cases(level) >= _LEAST_CASES):
            return None
        if by_ratio:
            return Reading(metric.value, math.log(metric.value), error / metric.value)
        return Reading(metric.value, metric.value, error)

    return read


def _outcomes_for_each_expected(level: LevelSums) -> Reading | None:
    rate, expected, cases = level.measured.metrics["base_rate"], level.mean_score, _rarer_cases(level)
    if not (rate and level.measured.metrics["brier"] and expected and expected < 1 and cases >= _LEAST_CASES):
        return None
    log_odds_ratio = math.log(rate.value / (1 - rate.value) * (1 - expected) / expected)
    return Reading(rate.value / expected, log_odds_ratio, math.sqrt(1 / cases + 1 / (level.measured.rows - cases)))


_OFFERS = Signal("offer rate", _offer_rate, 0.2, percent)
_SIGNALS: dict[Task, tuple[Signal, ...]] = {
    "binary": (
        _OFFERS,
        Signal("AUC", _metric("auc", by_ratio=False), 0.05),
        Signal("ratio of outcomes to scores", _outcomes_for_each_expected, 0.4),
    ),
    "regression": (_OFFERS, Signal("MAE", _metric("mae", by_ratio=True), 0.4)),
    "multiclass": (Signal("log loss", _metric("log_loss", by_ratio=True), 0.4),),
}


@dataclass(frozen=True)
class Move:
    """How far one level has moved against the others."""

    column: str
    level: str
    signal: Signal
    gap: Gap
    apart: bool
    own_change: float
    now: float
    then: float
    others_now: float
    others_then: float

    def __str__(self) -> str:
        now, then, others_now, others_then = map(
            self.signal.written, (self.now, self.then, self.others_now, self.others_then)
        )
        return (
            f"The {self.signal.name} for {self.column} = {self.level} went from {then} to {now}, "
            f"and for the other levels from {others_then} to {others_now}."
        )


def judge_disparity(model: Model, current: Matured, history: History[PerformanceSums, PerformanceVerdict]) -> Judgement:
    # A new threshold moves offer rates by design, so the first runs under today's are the yardstick.
    earlier = {run.run: run.summary for run in (*history.early, *history.recent) if not found(run, KIND)}
    first = [sums for sums in earlier.values() if _is_like(sums, current.summary)][:_FIRST_RUNS]
    moves = [
        move
        for column in current.summary.segments
        for signal in _SIGNALS[model.task]
        for move in _moves(column, signal, current.summary, first)
    ]
    if not moves:
        return Judgement()
    sure = -float(ndtri(_FALSE_ALARMS / len(moves)))
    clear = [move for move in moves if move.apart and move.gap.beyond(move.signal.tolerance, sure)]
    if not clear:
        in_doubt = any(move.apart and move.gap.beyond(move.signal.tolerance * 0.75, 1) for move in moves)
        sharp = any(move.gap.error < move.signal.tolerance for move in moves)
        return Judgement(cleared=[KIND] if sharp and not in_doubt else [])
    # When one level moves, the others all move against it. The one that changed most in itself is named.
    named = {(move.column, move.signal.name): move for move in sorted(clear, key=lambda move: move.own_change)}
    worst, *rest = sorted(named.values(), key=lambda move: -move.gap.value / move.signal.tolerance)
    before = standing(history.recent, KIND)
    finding = Finding(
        kind=KIND,
        severity="warning",
        summary=str(worst),
        columns=list(dict.fromkeys(move.column for move in (worst, *rest))),
        evidence=list(map(str, rest)),
        since=before.since if before else current.run,
    )
    return Judgement(findings=[finding])


def _is_like(earlier: PerformanceSums, current: PerformanceSums) -> bool:
    return (earlier.threshold, earlier.own.population) == (current.threshold, current.own.population)


def _moves(column: str, signal: Signal, current: PerformanceSums, first: list[PerformanceSums]) -> Iterator[Move]:
    levels, readings = current.segments[column], {}
    for name, level in levels.items():
        earlier = [then for sums in first if (then := sums.segments.get(column, {}).get(name))]
        if (reading := signal.read(level)) and (usual := list(filter(None, map(signal.read, earlier)))):
            # The same customers recur, so averaging runs is not counted as lowering the error.
            mean = np.mean([(each.shown, each.value, each.error) for each in usual], axis=0)
            readings[name] = (reading.shown, reading.value, reading.error), mean
    if len(readings) < 2:
        return
    (shown, value, error), (shown_then, value_then, error_then) = np.transpose(list(readings.values()), (1, 2, 0))
    variance = error**2 + error_then**2
    for index, name in enumerate(readings):
        sizes = np.array([0 if other == name else levels[other].eligible + 1 for other in readings])
        others = sizes / sizes.sum()
        gap_now, gap_then = value[index] - others @ value, value_then[index] - others @ value_then
        yield Move(
            column=column,
            level=name,
            signal=signal,
            gap=Gap(abs(gap_now - gap_then), math.sqrt(variance[index] + others**2 @ variance)),
            apart=abs(gap_now) > abs(gap_then),
            own_change=abs(value[index] - value_then[index]),
            now=shown[index],
            then=shown_then[index],
            others_now=others @ shown,
            others_then=others @ shown_then,
        )
