"""What a scan counts against: each reference column's knots or levels, and its PSI bins."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import Field

from monitor.results.base import Counts, Floats, Record
from monitor.stats.arrays import texts

MAX_KNOTS = 8192
MISSING_LABEL = "(missing)"
OTHER_LABEL = "(other)"

# A reference with more distinct values than MAX_KNOTS is cut into this many even steps, which keeps KS within 0.00025.
_STEPS = 4096
# Single precision loses values below the first, and past the second it merges neighbouring integers.
_SINGLE_LEAST, _SINGLE_MOST = 2.0**-126, 2.0**24


class NumericGrid(Record):
    """Each knot has two borders, just below it and just above it. A tally counts the values below each border."""

    kind: Literal["numeric"] = "numeric"
    distinct: int = 0
    knots: Floats = Field(default_factory=lambda: np.empty(0))
    # The knots that stand for all values with the same single-precision rounding: in any run,
    # and in a run that is itself in single precision.
    loose: Counts = Field(default_factory=lambda: np.empty(0, np.int64))
    loose_if_single: Counts = Field(default_factory=lambda: np.empty(0, np.int64))
    below: Counts = Field(default_factory=lambda: np.empty(0, np.int64))  # the reference's own tally
    cuts: list[int] = []  # the borders that divide bins
    slots: list[int] = [0]  # the bin of each stretch between cuts; a point mass splits its range in two
    labels: list[str] = ["all values", MISSING_LABEL]

    @cached_property
    def borders(self) -> NDArray[np.float64]:
        return _borders(self.knots, self.loose)

    @cached_property
    def borders_if_single(self) -> NDArray[np.float64]:
        return _borders(self.knots, self.loose_if_single)


class LevelGrid(Record):
    kind: Literal["categorical"] = "categorical"
    levels: list[str]  # all that the reference has, the most common first
    binned: int  # how many of them have a bin to themselves

    @property
    def distinct(self) -> int:
        return len(self.levels)

    @property
    def labels(self) -> list[str]:
        return [*self.levels[: self.binned], OTHER_LABEL, MISSING_LABEL]

    @cached_property
    def known(self) -> pa.Array:
        return texts(self.levels)


ColumnGrid = Annotated[NumericGrid | LevelGrid, Field(discriminator="kind")]


class Grid(Record):
    features: list[str]
    columns: dict[str, ColumnGrid]  # features, and score columns where the reference has them
    segments: list[str] = []  # those that the reference has


def level_grid(counts: Mapping[str, int], rows: int) -> LevelGrid:
    levels = sorted(counts, key=lambda level: (-counts[level], level))
    return LevelGrid(levels=levels, binned=sum(200 * count >= rows for count in counts.values()))


def numeric_grid(values: NDArray[np.float64]) -> NumericGrid:
    """From all of the reference's non-missing values, sorted."""
    if not len(values):
        return NumericGrid()
    masses, edges = _masses_and_edges(values)
    is_new = np.append(True, values[1:] != values[:-1])
    if (distinct := int(np.count_nonzero(is_new))) <= MAX_KNOTS:
        knots = values[is_new]
    else:
        steps = values[np.arange(_STEPS + 1) * (len(values) - 1) // _STEPS]
        knots = np.unique(np.concatenate([steps, masses, edges]))
    loose, loose_if_single = _loose_knots(values, knots)

    at_masses, at_edges = knots.searchsorted(masses), knots.searchsorted(edges)
    cuts = np.unique(np.concatenate([2 * at_masses, 2 * at_masses + 1, 2 * at_edges + 1]))
    below = values.searchsorted(_borders(knots, loose))
    # Bins are numbered ranges first and masses last, and then put in the order of their least values.
    stretch_ends = np.append(cuts, 2 * len(knots))
    bins = (2 * at_edges + 1).searchsorted(stretch_ends)
    bins[cuts.searchsorted(2 * at_masses + 1)] = len(edges) + 1 + np.arange(len(masses))
    filled = np.diff(below[cuts], prepend=0, append=len(values)) > 0
    order = list(dict.fromkeys([*bins[filled].tolist(), *bins.tolist()]))
    labels = _labels(knots, edges, masses)
    return NumericGrid(
        distinct=distinct,
        knots=knots,
        loose=loose,
        loose_if_single=loose_if_single,
        below=below,
        cuts=cuts.tolist(),
        slots=[order.index(number) for number in bins],
        labels=[*(labels[number] for number in order), MISSING_LABEL],
    )


def is_single(values: NDArray[np.float64]) -> bool:
    """Whether single precision holds them all. The first few settle it for most columns."""
    with np.errstate(over="ignore"):
        return all(np.array_equal(some, some.astype(np.float32)) for some in (values[:: len(values) // 8 + 1], values))


def _masses_and_edges(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The values that hold a tenth of the rows, and the deciles of all others."""
    candidates = np.unique(values[:: max(len(values) // 10, 1)])
    starts = values.searchsorted(candidates)
    counts = values.searchsorted(candidates, "right") - starts
    heavy = 10 * counts >= len(values)
    others = len(values) - counts[heavy].sum()
    positions = -(-others * np.arange(1, 10 if others else 1) // 10) - 1
    for start, count in zip(starts[heavy], counts[heavy], strict=True):
        positions[positions >= start] += count
    return candidates[heavy], np.unique(values[positions])


def _loose_knots(
    values: NDArray[np.float64], knots: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Rounding noise moves many rows at once only where they are tied, so other knots stay exact."""
    small = np.flatnonzero((np.abs(knots) >= _SINGLE_LEAST) & (np.abs(knots) < _SINGLE_MOST))
    low, high = _single_range(knots[small])
    tied = values.searchsorted(knots[small], "right") - values.searchsorted(knots[small])
    # Where the reference itself tells such close values apart, the difference is not noise.
    alone = tied >= 0.9 * (values.searchsorted(high) - values.searchsorted(low))
    return small[alone & ((tied > 1) | is_single(knots))], small[alone]


def _single_range(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    single = values.astype(np.float32)
    low, high = ((np.nextafter(single, np.float32(end)).astype(np.float64) + single) / 2 for end in (-np.inf, np.inf))
    return low, np.maximum(high, np.nextafter(values, np.inf))


def _borders(knots: NDArray[np.float64], loose: NDArray[np.int64]) -> NDArray[np.float64]:
    with np.errstate(over="ignore"):
        borders = np.column_stack([knots, np.nextafter(knots, np.inf)])
    borders[loose, 0], borders[loose, 1] = _single_range(knots[loose])
    return np.maximum.accumulate(borders.ravel())


def _labels(knots: NDArray[np.float64], edges: NDArray[np.float64], masses: NDArray[np.float64]) -> list[str]:
    """Of the ranges, then the masses."""
    for digits in range(3, 18):  # the fewest that tell them apart
        ends = [_written(edge, digits) for edge in edges]
        points = [_written(mass, digits + 3) for mass in masses]
        if len({*ends, *points}) == len(ends) + len(points):
            break
    if not ends:
        return ["other values", *points]
    starts = [_written(edge + 1, digits) for edge in edges] if (knots % 1 == 0).all() else ends
    between = [low if low == high else f"{low} to {high}" for low, high in zip(starts, ends[1:], strict=False)]
    ranges = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
    holed = edges.searchsorted(masses[(masses > knots[0]) & (masses < knots[-1])])
    return [*(f"{name} (rest)" if at in holed else name for at, name in enumerate(ranges)), *points]


def _written(value: float, digits: int) -> str:
    whole_digits = len(f"{abs(value):.0f}")
    return f"{value:,.{max(digits, whole_digits) if whole_digits < 16 else digits}g}"
