"""Each column's bins, counted within each level of a segment and each arm of the holdout."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.stats.arrays import encoded, to_arrow
from monitor.stats.columns import Bins
from monitor.stats.rows import Levels
from monitor.stats.summary import GroupSummary

MAX_SEGMENT_LEVELS = 500
_MAX_CELLS = 1024


class GroupTally:
    """One way to divide the rows."""

    def __init__(self, widths: Mapping[str, int]) -> None:
        self.widths = widths  # how many bins each column has
        self.counts: dict[str, NDArray[np.int64]] = {}  # by level: the bins of all columns, end to end
        self.overflowed = False

    def add(self, counts: Mapping[str, NDArray[np.int64]]) -> None:
        for level, bins in counts.items():
            self.counts[level] = self.counts.get(level, 0) + bins
        if self.overflowed or len(self.counts) > MAX_SEGMENT_LEVELS:
            self.overflowed, self.counts = True, {}

    def merge(self, other: Self) -> None:
        self.overflowed |= other.overflowed
        self.add(other.counts)

    def summary(self) -> dict[str, GroupSummary]:
        starts = np.cumsum([0, *self.widths.values()]).tolist()
        return {
            level: GroupSummary(
                rows=int(counts[-1]),
                bins={name: counts[starts[at] : starts[at + 1]] for at, name in enumerate(self.widths)},
            )
            for level, counts in sorted(self.counts.items())
        }


def segment_levels(column: pa.ChunkedArray) -> Levels | None:
    """With the names in order. None if there are too many."""
    names, codes = encoded(column)
    used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
    if len(used) > MAX_SEGMENT_LEVELS:
        return None
    by_name = sorted(zip(names.take(to_arrow(used)).to_pylist(), used.tolist(), strict=True))
    renumbered = np.full(len(names) + 1, -1, np.int16)
    renumbered[[code for _, code in by_name]] = np.arange(len(by_name))
    return Levels([name for name, _ in by_name], renumbered.take(codes))


def add_to_groups(groups: Sequence[tuple[GroupTally, Levels]], bins: Mapping[str, Bins]) -> None:
    """Small groupings are crossed and counted together, since each count is a pass over every column."""
    crossed: list[tuple[GroupTally, Levels]] = []
    for group in groups:
        if crossed and math.prod(len(levels.names) + 1 for _, levels in [*crossed, group]) > _MAX_CELLS:
            _add_crossed(crossed, bins)
            crossed = []
        crossed.append(group)
    if crossed:
        _add_crossed(crossed, bins)


def _add_crossed(groups: Sequence[tuple[GroupTally, Levels]], bins: Mapping[str, Bins]) -> None:
    shape = [len(levels.names) + 1 for _, levels in groups]  # the first place is for rows without a level
    cell = np.ravel_multi_index([levels.codes + 1 for _, levels in groups], shape)
    cells = math.prod(shape)
    by_column = [
        np.bincount(bins[name] * np.intp(cells) + cell, minlength=width * cells)
        for name, width in groups[0][0].widths.items()
    ]
    counts = np.concatenate([*by_column, np.bincount(cell, minlength=cells)]).reshape(-1, *shape)
    for axis, (tally, levels) in enumerate(groups, start=1):
        own = counts.sum(axis=tuple(other for other in range(1, counts.ndim) if other != axis)).T[1:]
        tally.add({level: row for level, row in zip(levels.names, own, strict=True) if row[-1]})
