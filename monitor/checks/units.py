"""Changes of unit: every value times one factor, as against a season or a trend."""

from itertools import pairwise
from statistics import median

from monitor.checks.column import Column, top_share
from monitor.results.gate import Break
from monitor.stats.scale import Scale, apart
from monitor.stats.summary import ColumnSummary
from monitor.words import number

_LEAST_FACTOR = 1.55  # miles and kilometres are the nearest units in common use
_FACTOR_BEYOND_SEASONS = 5.0
_TIGHT = 0.08  # the latitude for factors that the world could bring about


def find_unit_change(column: Column, when: str, last: ColumnSummary) -> Break | None:
    now, before = Scale.of(column.now), Scale.of(last)
    if not (now and before) or top_share(last) == 1 or column.is_probability or _is_same_unit(now, before):
        return None
    known = [scale for _, each in column.known if (scale := Scale.of(each))]
    factor = now.factor_from(before)
    if any(_is_same_unit(now, each) for each in known) or (column.seasonal and apart(factor) < 20):
        return None
    if (steps := now.regridding_from(before)) and now.is_varied and before.is_varied and _explains(steps, factor):
        return _rescaled(column, when, steps, now, before)

    inside = now.share_outside(known) < 0.05
    if apart(factor) < _least_factor(column, now, before, known, inside=inside) or not now.differs_from(before):
        return None
    if apart(factor) >= 2 * _FACTOR_BEYOND_SEASONS:
        latitude = 0.4
    elif now.is_shift_of(before, factor) or not now.keeps_zeros_of(before):
        return None
    else:
        latitude = 0.2 if apart(factor) >= (_FACTOR_BEYOND_SEASONS if inside else 1.8) else _TIGHT
    return _rescaled(column, when, factor, now, before) if now.is_multiple_of(before, factor, latitude) else None


def _explains(steps: float, factor: float) -> bool:
    """A new unit moves the grid that values are rounded to, and a season does not.

    A grid grows coarser only if every value changed, but a few changed values make it a little finer.
    """
    if 1 / _FACTOR_BEYOND_SEASONS < steps < _LEAST_FACTOR:
        return False
    return apart(factor / steps) < min(apart(steps) ** 0.75, 3)


def _is_same_unit(now: Scale, other: Scale) -> bool:
    return apart(now.size / other.size) < 1.2 and not now.regridding_from(other)


def _least_factor(column: Column, now: Scale, before: Scale, known: list[Scale], *, inside: bool) -> float:
    """Below this, the world itself may have moved the column. `inside`: within the range of known values."""
    same_grid = now.step is not None and now.step == before.step
    if (same_grid and now.step == 1) or (column.is_score and inside):
        return _FACTOR_BEYOND_SEASONS
    if now.regridding_from(before):
        return _LEAST_FACTOR
    if len(known) == 1:  # the reference may span a year, and one season of it is a narrower part
        return 3.0 if inside and (same_grid or now.size < before.size) else 1.7
    swings = [apart(b.size / a.size) for a, b in pairwise(known[1:])]
    return min(max(_LEAST_FACTOR, median(swings or [1]) ** 4), _FACTOR_BEYOND_SEASONS)


def _rescaled(column: Column, when: str, factor: float, now: Scale, before: Scale) -> Break:
    if now.is_multiple_of(before, factor, _TIGHT):
        level = f"{_times(factor)} its last usable level at every quantile"
    else:
        level = f"roughly {_times(factor)} its last usable level"
    medians = f"its median without zeros is {number(now.median)}, against {number(before.median)} in {when}"
    return column.broken("unit-change", f"is {level}: {medians}")


def _times(factor: float) -> str:
    shown = f"{apart(factor):.1f}" if apart(factor) < 9.95 else f"{apart(factor):,.0f}"
    return f"{shown} times" if factor > 1 else f"1/{shown} of"
