"""The save rate of some later runs against that of earlier ones, like for like."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.config.datasets import Goal
from monitor.stats.contrast import Matched, sign
from monitor.stats.holdout import HoldoutSums
from monitor.stats.jackknife import Replicates, ratio, standard_error

# By flagged or not, field of Matched, band, and replicate. These add across runs.
Banded = NDArray[np.float64]


@dataclass(frozen=True)
class Trend:
    goal: Goal
    before: Matched  # flagged rows, weighted to the mix of bands that both periods share
    after: Matched
    flagged_growth: Replicates  # in the treatment arm: the outcome rate after, over that before
    other_growth: Replicates  # the same for rows that were not flagged

    @property
    def rates(self) -> tuple[Replicates, Replicates]:
        """The save rate before, and after."""
        return self.before.save_rate(self.goal), self.after.save_rate(self.goal)

    @property
    def worsening(self) -> float:
        """In errors: how surely the treatment arm's flagged rows do worse, both outright and against its others."""
        return min(sign(self.goal) * _log_errors(each) for each in (self.flagged_growth, self._relative_growth))

    @property
    def blurring(self) -> float:
        """In errors: how surely flagged rows stand out less from the others, as they do under a worse model."""
        return -_log_errors(self._relative_growth)

    @property
    def implied(self) -> Replicates:
        """The save rate after, if the flagged rows' own risk has only moved as the others' did."""
        return sign(self.goal) * (1 - ratio(self.before.observed, self.before.expected) * self._relative_growth)

    @property
    def _relative_growth(self) -> Replicates:
        return ratio(self.flagged_growth, self.other_growth)


def _log_errors(growth: Replicates) -> float:
    return errors(np.log(growth)) if (growth > 0).all() else 0.0


def errors(replicates: Replicates) -> float:
    """By how many standard errors it is above zero. Zero where that cannot be told."""
    error = standard_error(replicates)
    return float(replicates[0]) / error if error else 0.0


def banded(sums: HoldoutSums) -> Banded:
    bands = sums.bands if len(sums.cuts) else [sums.whole, *sums.bands[1:]]  # with no score, all are empty
    flagged = np.array([band.flagged_strata for band in bands])
    return np.array([flagged, np.array([band.all_strata for band in bands]) - flagged]).swapaxes(1, 2)


def trend(earlier: Sequence[Banded], later: Sequence[Banded], goal: Goal) -> Trend:
    """Each band weighs what it does in the period where it is smaller, so a moved threshold changes no mix."""
    periods = np.stack([np.sum(earlier, axis=0), np.sum(later, axis=0)])
    rows, _, observed, _ = np.moveaxis(periods, 2, 0)
    sizes = rows[..., :1]
    weights = (sizes / np.maximum(sizes.sum(axis=(1, 2), keepdims=True), 1)).min(axis=0)
    rates = (weights * observed / np.maximum(rows, 1)).sum(axis=2)
    before, after = (periods * (weights / np.maximum(sizes, 1))[:, :, None]).sum(axis=3)[:, 0]
    return Trend(goal, Matched(*before), Matched(*after), *ratio(rates[1], rates[0]))
