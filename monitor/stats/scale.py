"""The scale of a numeric column: whether one column's values are another's times a single factor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from monitor.results.base import Floats
from monitor.stats.summary import ColumnSummary

_LEAST_VALUES = 10
_LEVELS = np.arange(5, 96, 5)  # the percentiles that are compared
_MISFIT_Z = 3.5
_POWERS_OF_TEN = 10.0 ** np.arange(7)


@dataclass(frozen=True)
class Scale:
    """Zeros are left out, since no factor moves them."""

    column: ColumnSummary
    percentiles: Floats
    values: int
    size: float  # the mean magnitude, without the tails

    @classmethod
    def of(cls, column: ColumnSummary) -> Self | None:
        values = column.rows - column.missing - sum(rows for value, rows in column.masses if value == 0)
        if (percentiles := column.nonzero_quantiles) is None or values < _LEAST_VALUES:
            return None
        size = float(np.abs(percentiles[9:90]).sum()) / 81
        return cls(column, percentiles, values, size) if 0 < size < math.inf else None

    @property
    def median(self) -> float:
        return float(self.percentiles[49])

    @cached_property
    def _distinct(self) -> Floats:
        return np.unique(self.percentiles)

    @cached_property
    def step(self) -> float | None:
        """The grid that the values were rounded to: 1 for counts, 0.01 for prices, 0.02 for prices that doubled."""
        if len(self._distinct) < 3 or np.abs(self._distinct).max() >= 2**53:
            return None
        scaled = np.outer(_POWERS_OF_TEN, self._distinct)
        fits = np.flatnonzero(_is_whole(scaled).all(axis=1) & (np.abs(scaled).max(axis=1) < 2**53))
        if not len(fits):
            return None
        return float(np.gcd.reduce(scaled[fits[0]].round().astype(np.int64)) / _POWERS_OF_TEN[fits[0]])

    def regridding_from(self, other: "Scale") -> float | None:
        """The ratio of the two grids, if the finer one is used too widely for the difference to be chance."""
        if not (self.step and other.step) or self.step == other.step:
            return None
        fine, coarse = (self, other.step) if self.step < other.step else (other, self.step)
        return self.step / other.step if _is_whole(fine._distinct / coarse).mean() <= 0.8 else None

    @property
    def is_varied(self) -> bool:
        """With so many values, a grid is no accident."""
        return len(self._distinct) >= 6

    def is_shift_of(self, other: "Scale", factor: float) -> bool:
        """Whether the spread is nearer to the other's as it was than to that times `factor`."""
        own, others = (float(each.percentiles[89] - each.percentiles[9]) for each in (self, other))
        return own > 0 and others > 0 and apart(own / others) < apart(own / others / factor)

    def keeps_zeros_of(self, other: "Scale") -> bool:
        """No factor changes the share of zeros."""
        n, m = (each.column.rows - each.column.missing for each in (self, other))
        own, others = self.values / n, other.values / m
        middle = (own + others) / 2
        return abs(own - others) <= 0.04 + _MISFIT_Z * math.sqrt(middle * (1 - middle) * (1 / n + 1 / m))

    def factor_from(self, other: "Scale") -> float:
        """The typical ratio of percentiles. Those near a change of sign count for little."""
        own, others = self.percentiles[_LEVELS - 1], other.percentiles[_LEVELS - 1]
        clear = (own * others > 0) & (np.abs(others) >= other.size / 4)
        return float(np.median(own[clear] / others[clear])) if clear.any() else 1.0

    def is_multiple_of(self, other: "Scale", factor: float, latitude: float) -> bool:
        """Each percentile is the other's times `factor`, give or take sampling noise.

        Real runs differ by more than that, so a value may be off by `latitude` of the factor, on a
        log scale, and its rank by a quarter of `latitude`.
        """
        return self._misfit(other, factor, apart(factor) ** latitude, latitude / 4) <= _MISFIT_Z

    def differs_from(self, other: "Scale") -> bool:
        """Beyond doubt, and by more than a tenth."""
        return self._misfit(other, 1.0, 1.1, 0.0) > _MISFIT_Z

    def _misfit(self, other: "Scale", factor: float, slack: float, rank_slack: float) -> float:
        """The worst gap, in standard errors, between a percentile's rank here and its rank in the other."""
        own = self.percentiles[_LEVELS - 1] / factor
        low, high = np.minimum(own / slack, own * slack), np.maximum(own / slack, own * slack)
        lowest = other.percentiles.searchsorted(low, "left") / 100 - rank_slack
        highest = (other.percentiles.searchsorted(high, "right") + 1) / 100 + rank_slack
        ranks = _LEVELS / 100
        # The arcsine makes the noise of a share the same at every rank.
        gaps = np.arcsin(np.sqrt(np.clip(ranks, lowest, highest))) - np.arcsin(np.sqrt(ranks))
        return float(2 * np.abs(gaps).max() / math.sqrt(1 / self.values + 1 / other.values))

    def share_outside(self, others: Sequence["Scale"]) -> float:
        """Of the values, beyond all that the others hold."""
        low = min(other.column.minimum or 0 for other in others)
        high = max(other.column.maximum or 0 for other in others)
        return float(np.mean((self.percentiles < low) | (self.percentiles > high)))


def apart(factor: float) -> float:
    """2 for both a doubling and a halving."""
    return max(factor, 1 / factor)


def _is_whole(values: Floats) -> NDArray[np.bool_]:
    """Allowing for single precision."""
    return np.asarray(np.abs(values - values.round()) <= np.minimum(2e-7 * np.abs(values), 0.02))
