"""What breakage looks like in one column.

Each signature is narrow, and needs a change from the last usable run that is both large and beyond
sampling noise. Nothing is broken that the reference or any usable run has shown before.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from monitor.results.drift import Break
from monitor.stats.drift import psi, psi_p
from monitor.stats.scale import Scale, apart
from monitor.stats.summary import ColumnProfile, ColumnSummary
from monitor.words import listed, number, percent

_CHANCE = 1e-6  # that sampling alone shows a signature
_NULLS_WARN, _NULLS_BLOCK, _SCORE_NULLS_BLOCK = 0.04, 0.08, 0.02  # rises in the share of rows
_DOMINANT = 0.8
_LEAST_RECODED = 0.02
_LEAST_FACTOR = 1.55  # miles and kilometres are the nearest units in common use
_FACTOR_BEYOND_SEASONS = 5.0
_TIGHT = 0.08  # the latitude for factors that the world could bring about

Known = tuple[str, ColumnSummary]  # with the words that name it


@dataclass(frozen=True)
class Column:
    name: str
    now: ColumnSummary
    profiled: ColumnProfile | None  # none for a score that the reference lacks
    known: list[Known]  # the reference, then the runs in which the column was usable, oldest first
    is_score: bool
    is_regression: bool
    seasonal: bool
    max_missing: float | None

    @property
    def is_probability(self) -> bool:
        """A score whose first known values all lay between 0 and 1."""
        first = next((each for _, each in self.known if _present(each)), None)
        return self.is_score and not self.is_regression and first is not None and _within_unit_range(first)

    def broken(self, signature: str, text: str, *, blocks: bool = True) -> Break:
        return Break(signature=signature, summary=f"{self.name} {text}.", column=self.name, blocks=blocks)


def find_break(column: Column) -> Break | None:
    nulls = _null_jump(column)
    if nulls and nulls.blocks:
        return nulls
    last = next((each for each in reversed(column.known) if _present(each[1])), None)
    if not (last and _present(column.now)):
        return nulls
    if column.now.quantiles is None:
        signatures = [_constant, _recode]
    else:
        signatures = [_constant, _unit_change, _collapse, _renumbering, _far_outside, _vanished_mass]
    return next(filter(None, (signature(column, *last) for signature in signatures)), nulls)


def find_improbable_scores(column: Column) -> Break | None:
    now = column.now
    if not column.is_probability or _within_unit_range(now):
        return None
    assert now.minimum is not None and now.maximum is not None and now.quantiles is not None
    text = f"runs from {number(now.minimum)} to {number(now.maximum)}, but a probability lies between 0 and 1"
    outside = float(np.mean((now.quantiles < 0) | (now.quantiles > 1)))
    return column.broken("out-of-range", text).model_copy(update={"share": max(outside, 0.01)})


def _within_unit_range(column: ColumnSummary) -> bool:
    return (column.minimum or 0) >= -1e-6 and (column.maximum or 0) <= 1 + 1e-6


def is_unmended(column: Column, broken: ColumnSummary | None) -> bool:
    """Still like the broken run and unlike the usable one, so that noise in one run cannot end a block."""
    if not (broken and column.known):
        return False
    now, usable = column.now.bins, column.known[-1][1].bins
    nearness = 2 if psi_p(broken.bins, now) > 1e-4 else 10
    return psi_p(usable, now) < 0.001 and nearness * psi(broken.bins, now) < psi(usable, now)


def _present(column: ColumnSummary) -> int:
    return column.rows - column.missing


def _is_evident(part_before: float, before: int, part_now: float, now: int, chance: float = _CHANCE) -> bool:
    """Whether two shares differ beyond sampling noise."""
    return psi_p([part_before * before, (1 - part_before) * before], [part_now * now, (1 - part_now) * now]) < chance


def _null_jump(column: Column) -> Break | None:
    now = column.now
    share = now.missing / now.rows
    unreadable = now.unreadable > now.missing / 2
    if not now.missing or (column.max_missing is not None and not unreadable):
        return None  # the user's own rule decides
    if not column.known:
        return column.broken("null-jump", f"is missing in {percent(share)} of rows") if share > 0.5 else None
    least = _SCORE_NULLS_BLOCK if column.is_score else _NULLS_WARN
    most = max(each.missing / each.rows for _, each in column.known)
    when, last = column.known[-1]
    before, rise = last.missing / last.rows, share - most
    odds_rose = share * (1 - most) >= 2.5 * most * (1 - share)
    if rise < least or not (odds_rose or rise >= 0.2) or not _is_evident(before, last.rows, share, now.rows, 1e-5):
        return None
    blocks = column.is_score or rise >= _NULLS_BLOCK
    if unreadable:
        text = f"is no number in {percent(now.unreadable / now.rows)} of rows, such as {now.unreadable_example!r}"
        return column.broken("type-change", f"{text}; it was a number in {when}", blocks=blocks)
    text = f"is missing in {percent(share)} of rows, against {percent(before)} in {when}"
    return column.broken("null-jump", text, blocks=blocks)


def _masses(column: ColumnSummary) -> dict[float, float]:
    """Shares of the values that are there. Six digits, so that `real` and `double` agree."""
    return {float(f"{value:.6g}"): rows / _present(column) for value, rows in column.masses}


def _levels(column: ColumnSummary) -> dict[str, float]:
    return {level: rows / _present(column) for level, rows in column.levels.items()}


def _top_share(column: ColumnSummary) -> float:
    return max([*column.levels.values(), *(rows for _, rows in column.masses)], default=0) / max(_present(column), 1)


def _constant(column: Column, when: str, last: ColumnSummary) -> Break | None:
    share = _top_share(column.now)
    if share < (0.85 if _top_share(last) < 0.3 else 0.995):
        return None
    if any(_top_share(each) >= min(share, 0.999) - 0.05 * (share < 0.995) for _, each in column.known):
        return None
    if column.now.levels:
        level = max(column.now.levels, key=column.now.levels.__getitem__)
        value, before = repr(level), _levels(last).get(level, 0.0)
    else:
        mass = max(masses := _masses(column.now), key=masses.__getitem__)
        value, before = f"{mass:g}", _masses(last).get(mass, 0.0)
    # A season may well hold one value, unless the column varied widely within the last run.
    if column.seasonal and (last is column.known[0][1] or _top_share(last) >= 0.1):
        return None
    if (before >= _DOMINANT and share < 1) or not _is_evident(before, _present(last), share, _present(column.now)):
        return None
    rows = "every row" if share == 1 and not column.now.missing else f"{percent(share)} of the rows that have a value"
    return column.broken(
        "collapsed" if column.is_score else "constant",
        f"is {value} in {rows}, against {percent(before) if before else 'hardly any'} in {when}",
        blocks=column.is_score or not (column.seasonal or before >= _DOMINANT),
    )


def _recode(column: Column, when: str, last: ColumnSummary) -> Break | None:
    now, profiled = column.now, column.profiled
    if column.seasonal or not profiled or now.unseen < _LEAST_RECODED * _present(now):
        return None
    if _top_share(profiled.reference) == _top_share(last) == 1:
        return None  # the column has only now come into use
    usual: dict[str, float] = {}
    for _, each in column.known:
        usual |= {level: share for level, share in _levels(each).items() if share > usual.get(level, 0)}
    shares = _levels(now)
    new = {level: shares[level] for level in now.unseen_levels if usual.get(level, 0) < shares.get(level, 0) / 5}
    return (
        _respelled(column, new, usual.keys() - new.keys())
        or _levels_replaced(column, when, last, new, many_levels=profiled.distinct > 50)
        or _all_levels_new(column, profiled)
    )


def _respelled(column: Column, new: dict[str, float], usual: set[str]) -> Break | None:
    spellings = {_folded(level): level for level in sorted(usual)}
    respelled = [level for level in new if _folded(level) in spellings]
    if (share := sum(new[level] for level in respelled)) < _LEAST_RECODED:
        return None
    example = f"{respelled[0]!r} for {spellings[_folded(respelled[0])]!r}"
    return column.broken("recode", f"spells known values in a new way in {percent(share)} of rows, such as {example}")


def _levels_replaced(
    column: Column, when: str, last: ColumnSummary, new: dict[str, float], *, many_levels: bool
) -> Break | None:
    """Among many levels, small ones come and go by chance, so only those with several rows count."""
    before, after = _levels(last), _levels(column.now)
    n, m = _present(last), _present(column.now)
    unlisted = min(*after.values(), 1 - sum(after.values()))  # the most that a level can hold, if the list is cut short
    gone = [
        level for level, share in before.items() if after.get(level, unlisted) <= share / 10 and share * min(n, m) >= 5
    ]
    came = [level for level, share in new.items() if share * m >= 4]
    vanished, arrived = sum(before[level] for level in gone), sum(new[level] for level in came)
    if min(arrived, vanished) < max(0.1 if many_levels else _LEAST_RECODED, max(arrived, vanished) / 5):
        return None
    left = sum(after.get(level, 0) for level in gone)
    if not (_is_evident(vanished, n, left, m, 1e-3) and _is_evident(0, n, arrived, m, 1e-3)):
        return None
    return _replaced(column, when, [repr(level) for level in gone], vanished, [repr(level) for level in came], arrived)


def _all_levels_new(column: Column, profiled: ColumnProfile) -> Break | None:
    """Many small levels, such as towns or products, change at once. Free text is always new."""
    now = column.now
    unseen = now.unseen / _present(now)
    if unseen < 0.9 or _present(now) < 30 or profiled.distinct > _present(profiled.reference) / 10:
        return None
    if any(each.unseen > each.rows / 4 for _, each in column.known):
        return None
    examples = listed([repr(level) for level in list(now.unseen_levels)[:3]])
    return column.broken(
        "recode", f"has values that the reference lacks in {percent(unseen)} of rows, such as {examples}"
    )


def _folded(level: str) -> str:
    return "".join(level.casefold().replace("_", " ").split())


def _replaced(column: Column, when: str, gone: list[str], vanished: float, new: list[str], arrived: float) -> Break:
    return column.broken(
        "recode",
        f"has lost {listed(gone)}, which held {percent(vanished)} of rows in {when}, "
        f"and has {listed(new)} instead, new and in {percent(arrived)} of rows",
    )


def _renumbering(column: Column, when: str, last: ColumnSummary) -> Break | None:
    """Numbers that are codes: of a few whole values, some vanish and as many new ones take their shares."""
    if column.seasonal or column.is_score or not (2 <= len(last.masses) <= 12 and len(column.now.masses) <= 12):
        return None
    before, after = _masses(last), _masses(column.now)
    gone = sorted(before.keys() - after.keys())
    if not gone or min(sum(before.values()), sum(after.values())) < 0.97:
        return None
    new = sorted(after.keys() - {value for _, each in column.known for value in _masses(each)})
    vanished, arrived = sum(before[value] for value in gone), sum(after[value] for value in new)
    if len(new) != len(gone) or min(vanished, arrived) < max(0.1, 0.6 * max(vanished, arrived)):
        return None
    repriced = all(abs(now - old) <= 0.3 * abs(old) for old, now in zip(gone, new, strict=True))
    if repriced or not all(value.is_integer() for value in [*before, *after]):
        return None
    if not _is_evident(vanished, _present(last), 0, _present(column.now)):
        return None
    return _replaced(column, when, [f"{v:g}" for v in gone], vanished, [f"{v:g}" for v in new], arrived)


def _unit_change(column: Column, when: str, last: ColumnSummary) -> Break | None:
    now, before = Scale.of(column.now), Scale.of(last)
    if not (now and before) or _top_share(last) == 1 or column.is_probability or _is_same_unit(now, before):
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


def _spread(column: ColumnSummary) -> float:
    return math.nan if column.quantiles is None else float(column.quantiles[94] - column.quantiles[4])


def _collapse(column: Column, when: str, last: ColumnSummary) -> Break | None:
    if not column.is_score or _present(column.now) < 30:
        return None
    spread = _spread(column.now)
    if not spread < _spread(last) / 20 or any(spread > _spread(each) / 4 for _, each in column.known):
        return None
    if _top_share(last) >= 0.5:
        return None
    text = f"has collapsed: nine in ten scores lie within {number(spread)}, against {number(_spread(last))} in {when}"
    return column.broken("collapsed", text)


def _far_outside(column: Column, when: str, last: ColumnSummary) -> Break | None:
    """Most values lie further from all known ones than those are from each other, as after an offset."""
    assert column.now.quantiles is not None and last.minimum is not None and last.maximum is not None
    middle = float(column.now.quantiles[49])
    if column.seasonal or column.is_probability or last.minimum <= middle <= last.maximum:
        return None
    if min(_present(column.now), _present(last)) < 20:
        return None
    low = min(each.minimum for _, each in column.known if each.minimum is not None)
    high = max(each.maximum for _, each in column.known if each.maximum is not None)
    # The second bound spares a date or a counter, which moves on by little of its own size.
    if low == high or max(low - middle, middle - high) <= max(high - low, 0.3 * max(abs(low), abs(high))):
        return None
    span = f"between {number(low)} and {number(high)}"
    return column.broken("far-outside", f"has a median of {number(middle)}, though all its earlier values lay {span}")


def _vanished_mass(column: Column, when: str, last: ColumnSummary) -> Break | None:
    """Zeros, or a marker such as -1 or 999, give way to other values while the rest stay where they were."""
    if column.seasonal or column.is_score or not last.masses:
        return None
    before, after = _masses(last), _masses(column.now)
    for value, share in before.items():
        left = after.get(value, 0.0)
        if share < 0.04 or share == 1 or left > share / 6:
            continue
        stands_out = share >= 3 * max((other for at, other in before.items() if at != value), default=0)
        if not (stands_out or (value == 0 and share >= 0.1)):
            continue
        # Unlisted values hold under 1% of rows.
        if not _is_evident(share, _present(last), left or 0.005, _present(column.now), 1e-4):
            continue
        if any(_present(each) and _masses(each).get(value, 0) < share / 3 for _, each in column.known):
            continue
        if _moved_along(value, share, last, column.now):
            continue
        text = (
            f"is {value:g} in {percent(left) if left else 'hardly any'} of its rows, against {percent(share)} in {when}"
        )
        return column.broken("vanished-mass", text)
    return None


def _moved_along(value: float, share: float, last: ColumnSummary, now: ColumnSummary) -> bool:
    """A common price that rose a little, or zeros that thinned out together with the values next to them."""
    if value != 0:
        return any(abs(at - value) <= 0.3 * abs(value) and part >= share / 2 for at, part in _masses(now).items())
    if last.nonzero_quantiles is None or last.quantiles is None or now.quantiles is None:
        return False
    near = np.sort(np.abs(last.nonzero_quantiles))[24]
    was, has = (np.mean((each != 0) & (np.abs(each) <= near)) for each in (last.quantiles, now.quantiles))
    return bool(has < was / 2)
