"""The running count of one version's rows, from which its Summary is made."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.stats.columns import LevelTally, NumericTally
from monitor.stats.groups import MAX_SEGMENT_LEVELS, GroupTally, add_to_groups, segment_levels
from monitor.stats.rows import Levels
from monitor.stats.summary import Summary

ARMS = ["holdout", "treatment"]
_EXAMPLE_LENGTH = 60


@dataclass(frozen=True)
class Chunk:
    """Some rows, by the names of their columns."""

    rows: int
    columns: Mapping[str, pa.ChunkedArray]  # float64 or text, as the grid has them
    unreadable: Mapping[str, pa.ChunkedArray]  # the text of values that failed their cast; null elsewhere
    segments: Mapping[str, pa.ChunkedArray]
    arms: Levels | None  # of ARMS


class Tally:
    def __init__(self, columns: Mapping[str, NumericTally | LevelTally], segments: Iterable[str]) -> None:
        self.rows = 0
        self.columns: Mapping[str, Any] = columns  # a column's tallies are all of one kind
        self.unreadable: Counter[str] = Counter()
        self.examples: dict[str, str] = {}
        widths = {name: len(tally.grid.labels) for name, tally in columns.items()}
        self.segments = {name: GroupTally(widths) for name in segments}
        self.arms = GroupTally(widths)

    def add(self, chunk: Chunk) -> None:
        self.rows += chunk.rows
        groups = [(self.arms, chunk.arms)] if chunk.arms else []
        for name, segment in self.segments.items():
            if not segment.overflowed and (levels := segment_levels(chunk.segments[name])):
                groups.append((segment, levels))
            else:
                segment.overflowed = True
        bins = {name: tally.add(chunk.columns[name], want_bins=bool(groups)) for name, tally in self.columns.items()}
        add_to_groups(groups, bins)
        for name, values in chunk.unreadable.items():
            if count := len(values) - values.null_count:
                self._note_unreadable(name, count, pc.min(values).as_py()[:_EXAMPLE_LENGTH])

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        for name, tally in self.columns.items():
            tally.merge(other.columns[name])
        for name, count in other.unreadable.items():
            self._note_unreadable(name, count, other.examples[name])
        for name, segment in self.segments.items():
            segment.merge(other.segments[name])
        self.arms.merge(other.arms)

    def summary(self) -> Summary:
        columns = {name: tally.summary() for name, tally in self.columns.items()}
        for name, count in self.unreadable.items():
            columns[name].unreadable, columns[name].unreadable_example = count, self.examples[name]
        return Summary(
            rows=self.rows,
            columns=columns,
            segments={name: tally.summary() for name, tally in self.segments.items() if not tally.overflowed},
            arms=self.arms.summary(),
            left_out={
                name: f"as a segment, since it has over {MAX_SEGMENT_LEVELS} levels in this run"
                for name, tally in self.segments.items()
                if tally.overflowed
            },
        )

    def _note_unreadable(self, name: str, count: int, example: str) -> None:
        self.unreadable[name] += count
        self.examples[name] = min(example, self.examples.get(name, example))


def arms_of(holdout: NDArray[np.bool_], treatment: NDArray[np.bool_]) -> Levels:
    return Levels(ARMS, np.select([holdout, treatment], [0, 1], -1).astype(np.int16))
