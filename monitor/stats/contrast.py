"""The treatment arm against the holdout, for one set of rows, in a form that adds across runs.

Rows are matched within a stratum of their own run. So runs can be pooled whatever happened between
them to the model, the threshold, the base rate or the holdout's share.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.config.datasets import Goal
from monitor.results.base import Estimate, Floats, Record
from monitor.stats.intervals import around, newcombe, scaled, student, welch
from monitor.stats.jackknife import Replicates, bucket_sums, estimate, leave_one_out, ratio, standard_error
from monitor.stats.rows import BUCKETS

# With fewer outcomes than this in the holdout, their own spread is no guide to their error.
FEW_EVENTS = 30
_WIDTH = student(BUCKETS - 1)


class Matched(NamedTuple):
    """Treatment rows that have holdout rows in their stratum. Each field is replicates."""

    rows: Replicates
    holdout_rows: Replicates
    observed: Replicates  # their outcomes
    expected: Replicates  # what they would have had at the holdout's rates

    def gap(self, goal: Goal) -> Replicates:
        return sign(goal) * ratio(self.expected - self.observed, self.rows)

    def save_rate(self, goal: Goal) -> Replicates:
        return sign(goal) * (1 - ratio(self.observed, np.maximum(self.expected, 0)))

    def cautious_error(self) -> float | None:
        """The gap's error, and at least what it would be if the holdout varied like the treatment arm."""
        own, treated = standard_error(self.gap("lower")), standard_error(ratio(self.observed, self.rows))
        if own is None or treated is None:
            return None
        return max(own, treated * math.sqrt(1 + self.rows[0] / self.holdout_rows[0])) or None


class Contrast(Record):
    runs: int = 1
    rows: Floats  # replicates for the holdout, and for the treatment arm
    totals: Floats  # the same, of outcomes
    squares: Floats  # of outcomes, for each of the two
    holdout_events: int  # outcomes other than zero
    offers: int
    all_strata: Floats  # the fields of Matched
    flagged_strata: Floats

    @property
    def overall(self) -> Matched:
        return Matched(*self.all_strata)

    @property
    def flagged(self) -> Matched:
        return Matched(*self.flagged_strata)

    @property
    def is_binary(self) -> bool:
        """Whether every outcome is 0 or 1."""
        return np.array_equal(self.totals[:, 0], self.squares)


@dataclass(frozen=True)
class Compared:
    """Rows of the two arms whose outcome is known."""

    outcome: NDArray[np.float64]
    bucket: NDArray[np.uint8]
    treatment: NDArray[np.bool_]
    offered: NDArray[np.bool_]
    stratum: NDArray[np.int16]  # odd for flagged rows


def sign(goal: Goal) -> int:
    """Turns "holdout minus treatment" into "how much the action helps"."""
    return 1 if goal == "lower" else -1


def pool(contrasts: Iterable[Contrast]) -> Contrast:
    parts = [vars(each) for each in contrasts]
    return Contrast(**{name: sum(part[name] for part in parts) for name in Contrast.model_fields})


def contrasts(rows: Compared, group: NDArray[np.int16] | None = None, groups: int = 1) -> list[Contrast]:
    """One for each group. Rows of group -1 are left out."""
    strata = int(rows.stratum.max(initial=0)) + 1
    shape = (groups + 1, 2, strata)
    side = rows.treatment.astype(np.int32) + (2 if group is None else 2 * (group.astype(np.int32) + 1))
    cell = side * strata + rows.stratum
    nonzero = np.flatnonzero(rows.outcome)
    outcome = rows.outcome[nonzero]

    def replicated(sums: NDArray[np.float64]) -> Replicates:
        return np.moveaxis(leave_one_out(sums).reshape(-1, *shape), 0, -1)[1:]

    def by_side(sides: NDArray[np.int32], weights: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        return np.bincount(sides, weights, 2 * (groups + 1)).reshape(-1, 2)[1:].astype(np.float64)

    counts = replicated(bucket_sums(rows.bucket, None, cell, math.prod(shape)))
    totals = replicated(bucket_sums(rows.bucket[nonzero], outcome, cell[nonzero], math.prod(shape)))
    squares, events, offers = by_side(side[nonzero], outcome**2), by_side(side[nonzero]), by_side(side[rows.offered])
    expected = counts[:, 1] * totals[:, 0] / np.maximum(counts[:, 0], 1)
    in_both = counts.min(axis=1, keepdims=True) > 0
    matched = np.stack([counts[:, 1], counts[:, 0], totals[:, 1], expected], axis=1) * in_both
    return [
        Contrast(
            rows=counts[each].sum(axis=1),
            totals=totals[each].sum(axis=1),
            squares=squares[each],
            holdout_events=int(events[each, 0]),
            offers=int(offers[each, 1]),
            all_strata=matched[each].sum(axis=1),
            flagged_strata=matched[each, :, 1::2].sum(axis=1),
        )
        for each in range(groups)
    ]


def raw_gap(contrast: Contrast, goal: Goal) -> Estimate | None:
    rows, totals = contrast.rows[:, 0], contrast.totals[:, 0]
    if not rows.all():
        return None
    if contrast.runs > 1:
        rates = ratio(contrast.totals, contrast.rows)
        return _with_error(sign(goal) * (rates[0] - rates[1]), contrast)
    if contrast.is_binary:
        return scaled(newcombe(totals[0], rows[0], totals[1], rows[1]), sign(goal))
    holdout, treatment = zip(rows, totals, contrast.squares, strict=True)
    return scaled(welch(holdout, treatment), sign(goal))


def adjusted_gap(contrast: Contrast, goal: Goal) -> Estimate | None:
    return _with_error(contrast.overall.gap(goal), contrast)


def save_rate(flagged: Matched, goal: Goal) -> Estimate | None:
    """The interval is made for the logarithm of observed over expected, which is less skewed."""
    left = ratio(flagged.observed, np.maximum(flagged.expected, 0))
    if not ((left > 0).all() and (error := standard_error(np.log(left)))):
        found = estimate(flagged.save_rate(goal))
        return found and (found if found.low != found.high else Estimate(value=found.value))
    spread = math.exp(_WIDTH * error)
    return scaled(Estimate(value=left[0], low=left[0] / spread, high=left[0] * spread), -sign(goal), sign(goal))


def _with_error(gap: Replicates, contrast: Contrast) -> Estimate | None:
    if not np.isfinite(gap[0]):
        return None
    error = standard_error(gap)
    if contrast.holdout_events < FEW_EVENTS:
        error = error and max(error, contrast.overall.cautious_error() or 0)
    return around(float(gap[0]), error or None, _WIDTH)
