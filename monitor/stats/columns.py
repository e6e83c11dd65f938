"""The running count of one column against its grid. Counts add, so batches and parts may come in any order."""

import math
from collections import Counter
from collections.abc import Collection
from heapq import nsmallest
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.stats.arrays import encoded, to_arrow, to_numpy
from monitor.stats.grid import LevelGrid, NumericGrid, is_single
from monitor.stats.sketch import Sketch
from monitor.stats.summary import ColumnSummary

Bins = NDArray[np.uint8]

_LISTED_LEVELS = 200  # enough for every level that could have a bin
_LISTED_UNSEEN = 20
_MAX_CANDIDATES = 20_000  # unseen levels or point masses that are followed at a time
_MAX_LEVEL_LENGTH = 200


class NumericTally:
    def __init__(self, grid: NumericGrid, least: float | None, most: float | None, allowed: Collection[float] | None):
        self.grid = grid
        self.least, self.most, self.allowed = least, most, allowed
        self.rows = 0
        self.total = 0.0
        self.below = np.zeros(len(grid.below), np.int64)
        self.sketch = Sketch.empty()
        self.repeated: Counter[float] = Counter()  # once the sketch is no longer exact, the masses are among these
        self.breaches: Counter[str] = Counter()

    def add(self, column: pa.ChunkedArray, *, want_bins: bool) -> Bins | None:
        """Returns each row's bin, if wanted."""
        raw = to_numpy(column)
        values = sorted_finite(raw + 0.0)  # a copy, in which -0.0 is 0.0
        self.rows += len(raw)
        borders = self.grid.borders_if_single if is_single(values) else self.grid.borders
        if len(values):
            with np.errstate(over="ignore", invalid="ignore"):
                self.total += float(values.sum())
            self.below += _count_below(values, borders)
            self.sketch = self.sketch.with_values(values)
            self._note_repeats(values)
            self._note_breaches(values)
        if not want_bins:
            return None
        stretch = np.zeros(len(raw), np.uint8)
        for border in borders[self.grid.cuts]:
            stretch += (raw >= border).view(np.uint8)
        if len(values) < len(raw):
            stretch[~np.isfinite(raw)] = len(self.grid.slots)
        return np.array([*self.grid.slots, len(self.grid.labels) - 1], np.uint8).take(stretch)

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        self.total += other.total
        self.below += other.below
        self.sketch += other.sketch
        self.repeated = _bounded(self.repeated + other.repeated)
        self.breaches += other.breaches

    def summary(self) -> ColumnSummary:
        grid, present = self.grid, int(self.sketch.counts.sum())
        bins = np.zeros(len(grid.labels), np.int64)
        np.add.at(bins, grid.slots, np.diff(self.below[grid.cuts], prepend=0, append=present))
        bins[-1] = self.rows - present
        summary = ColumnSummary(
            rows=self.rows, missing=self.rows - present, bins=bins, breaches=_by_name(self.breaches)
        )
        if not present:
            return summary
        summary.minimum, summary.maximum = float(self.sketch.lows[0]), float(self.sketch.highs[-1])
        if math.isfinite(self.total):
            # The last digits of a sum depend on the order of its terms.
            scale = max(-summary.minimum, summary.maximum) or 1
            summary.mean = round(self.total / present, 11 - math.floor(math.log10(scale))) + 0.0
        summary.quantiles = self.sketch.percentiles(zeros=True)
        summary.nonzero_quantiles = self.sketch.percentiles(zeros=False)
        summary.masses = self._masses()
        if len(grid.below):
            summary.ks = float(np.abs(self.below / present - grid.below / grid.below[-1]).max())
        return summary

    def _masses(self) -> list[tuple[float, int]]:
        least, sketch = max(self.rows / 100, 2), self.sketch
        masses = {value: count for value, count in self.repeated.items() if count >= least}
        pure = (sketch.lows == sketch.highs) & (sketch.counts >= least)
        masses |= zip(sketch.lows[pure].tolist(), sketch.counts[pure].tolist(), strict=True)
        return sorted(masses.items(), key=lambda mass: (-mass[1], mass[0]))

    def _note_repeats(self, values: NDArray[np.float64]) -> None:
        """In a batch of over a thousand rows, a value that holds under a thousandth of them may be passed over."""
        candidates = values[:: max(len(values) // 2000, 1)]
        candidates = np.unique(candidates[1:][candidates[1:] == candidates[:-1]] if len(values) > 1000 else values)
        counts = values.searchsorted(candidates, "right") - values.searchsorted(candidates)
        self.repeated.update(dict(zip(candidates.tolist(), counts.tolist(), strict=True)))
        self.repeated = _bounded(self.repeated)

    def _note_breaches(self, values: NDArray[np.float64]) -> None:
        if self.least is not None:
            self.breaches["min"] += int(values.searchsorted(min(_roundings([self.least]))))
        if self.most is not None:
            self.breaches["max"] += len(values) - int(values.searchsorted(max(_roundings([self.most])), "right"))
        if self.allowed is not None:
            allowed = _roundings(self.allowed)
            kept = values.searchsorted(allowed, "right") - values.searchsorted(allowed)
            self.breaches["allowed"] += len(values) - int(kept.sum())


class LevelTally:
    def __init__(self, grid: LevelGrid, allowed: pa.Array | None) -> None:
        self.grid = grid
        self.allowed = allowed
        self.counts = np.zeros(len(grid.levels) + 2, np.int64)  # the known levels, then unseen, then missing
        self.unseen: Counter[str] = Counter()
        self.breaches: Counter[str] = Counter()

    def add(self, column: pa.ChunkedArray, *, want_bins: bool) -> Bins | None:
        """Returns each row's bin, if wanted."""
        names, codes = encoded(column)
        known = len(self.grid.levels)
        slots = np.append(to_numpy(pc.index_in(names, value_set=self.grid.known), known), known + 1)
        with_missing = np.roll(np.bincount(codes + 1, minlength=len(slots)), -1)
        np.add.at(self.counts, slots, with_missing)
        counts = with_missing[:-1]
        if len(unseen := np.flatnonzero((slots[:-1] == known) & (counts > 0))):
            common = unseen[np.argsort(-counts[unseen])[:_MAX_CANDIDATES]]
            for name, count in zip(names.take(to_arrow(common)).to_pylist(), counts[common].tolist(), strict=True):
                self.unseen[name[:_MAX_LEVEL_LENGTH]] += count
            self.unseen = _bounded(self.unseen)
        if self.allowed is not None:
            self.breaches["allowed"] += int(counts[~to_numpy(pc.is_in(names, value_set=self.allowed))].sum())
        if not want_bins:
            return None
        bins = np.append(np.minimum(slots[:-1], self.grid.binned), self.grid.binned + 1)
        return bins.astype(np.uint8).take(codes)

    def merge(self, other: Self) -> None:
        self.counts += other.counts
        self.unseen = _bounded(self.unseen + other.unseen)
        self.breaches += other.breaches

    def summary(self) -> ColumnSummary:
        binned, rows = self.grid.binned, int(self.counts.sum())
        unseen_rows, missing = self.counts[-2:].tolist()
        # If some were dropped on the way, which of the rare ones remain is chance.
        least = 1 if self.unseen.total() == unseen_rows else rows / 1000
        unseen = {level: count for level, count in self.unseen.items() if count >= least}
        known = {level: count for level, count in zip(self.grid.levels, self.counts.tolist(), strict=False) if count}
        return ColumnSummary(
            rows=rows,
            missing=missing,
            bins=np.append(self.counts[:binned], [self.counts[binned:-1].sum(), missing]),
            breaches=_by_name(self.breaches),
            levels=_most_common(known | unseen, _LISTED_LEVELS),
            unseen=unseen_rows,
            unseen_levels=_most_common(unseen, _LISTED_UNSEEN),
        )


def sorted_finite(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Sorts in place, and gives the part that is not missing."""
    values.sort()
    return values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]


def _count_below(values: NDArray[np.float64], borders: NDArray[np.float64]) -> NDArray[np.int64]:
    if 2 * len(values) < len(borders):
        return np.bincount(borders.searchsorted(values, "right"), minlength=len(borders) + 1)[:-1].cumsum()
    below = values.searchsorted(borders[::2]).repeat(2)
    # A knot's upper border needs a search of its own only where some value is at the knot.
    uppers = 2 * np.flatnonzero(values.take(below[::2], mode="clip") < borders[1::2]) + 1
    below[uppers] = values.searchsorted(borders[uppers])
    return below


def _roundings(limits: Collection[float]) -> NDArray[np.float64]:
    """The limits as written, and as a single-precision column would hold them."""
    exact = np.array(list(limits), np.float64)
    with np.errstate(over="ignore"):
        return np.union1d(exact, exact[exact % 1 != 0].astype(np.float32))


def _bounded(counts: Counter[Any]) -> Counter[Any]:
    return counts if len(counts) <= _MAX_CANDIDATES else Counter(dict(counts.most_common(_MAX_CANDIDATES)))


def _by_name(breaches: Counter[str]) -> dict[str, int]:
    return {rule: count for rule, count in sorted(breaches.items()) if count}


def _most_common(counts: dict[str, int], most: int) -> dict[str, int]:
    return dict(nsmallest(most, counts.items(), key=lambda item: (-item[1], item[0])))
