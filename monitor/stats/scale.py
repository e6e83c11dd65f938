"""The scale of a numeric column: whether one column's values are another's times a single factor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from monitor.results.base import Floats
from monitor.stats.summary import ColumnSummary

_LEAST_VALUES = 10
_LEVELS = np.arange(5, 96, 5)  # the percentiles that are compared
_MISFIT_Z = 3.5
_MISFIT_SHARE = 0.02  # of rows: real runs differ by more than sampling noise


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
    def _common(self) -> list[float]:
        """The values that recur, if they hold much of the column."""
        common = [(value, rows) for value, rows in self.column.masses if rows >= 3 and value != 0]
        return sorted(value for value, _ in common) if sum(rows for _, rows in common) >= self.values / 4 else []

    @cached_property
    def step(self) -> float | None:
        """The grid that the common values lie on: 1 for counts, 60 for whole hours given in minutes."""
        if len(self._common) < 2:
            return None
        step = min(float(np.diff(self._common).min()), *map(abs, self._common))
        return step if step > 0 and self._lies_on(step) else None

    def _lies_on(self, step: float) -> bool:
        return all(abs(math.remainder(value, step)) <= 0.02 * step for value in self._common)

    def shares_grid(self, other: "Scale") -> bool:
        return bool(self.step and other.step and math.isclose(self.step, other.step, rel_tol=0.02))

    def regridded(self, other: "Scale") -> bool:
        """On another grid, which enough values show on both sides to rule out chance."""
        return self._fills_grid() and other._fills_grid() and not self.shares_grid(other)

    def _fills_grid(self) -> bool:
        if not self.step:
            return False
        neighbours = np.count_nonzero(np.diff(self._common) < 1.5 * self.step)
        return bool(neighbours >= 8 or (neighbours >= 2 and neighbours == len(self._common) - 1))

    def factor_from(self, other: "Scale") -> float:
        """The typical ratio of percentiles. Those near a change of sign count for little."""
        own, others = self.percentiles[_LEVELS - 1], other.percentiles[_LEVELS - 1]
        clear = (own * others > 0) & (np.abs(others) >= other.size / 4)
        return float(np.median(own[clear] / others[clear])) if clear.any() else 1.0

    def is_multiple_of(self, other: "Scale", factor: float, slack: float) -> bool:
        """Each percentile is the other's times `factor`, within sampling noise and a further factor of `slack`."""
        return self._misfit(other, factor, slack) <= _MISFIT_Z

    def differs_from(self, other: "Scale") -> bool:
        """Beyond doubt, and by more than a tenth."""
        return self._misfit(other, 1.0, 1.1) > _MISFIT_Z + 0.5

    def _misfit(self, other: "Scale", factor: float, slack: float) -> float:
        """The worst gap, in standard errors, between a percentile's rank here and its rank in the other."""
        own = self.percentiles[_LEVELS - 1] / factor
        low, high = np.minimum(own / slack, own * slack), np.maximum(own / slack, own * slack)
        lowest = other.percentiles.searchsorted(low, "left") / 100 - _MISFIT_SHARE
        highest = (other.percentiles.searchsorted(high, "right") + 1) / 100 + _MISFIT_SHARE
        ranks = _LEVELS / 100
        # The arcsine makes the noise of a share the same at every rank.
        gaps = np.arcsin(np.sqrt(np.clip(ranks, lowest, highest))) - np.arcsin(np.sqrt(ranks))
        return float(2 * np.abs(gaps).max() / math.sqrt(1 / self.values + 1 / other.values))

    def share_outside(self, others: Sequence["Scale"]) -> float:
        """Of the values, beyond all that the others hold."""
        low = min(other.column.minimum or 0 for other in others)
        high = max(other.column.maximum or 0 for other in others)
        return float(np.mean((self.percentiles < low) | (self.percentiles > high)))
