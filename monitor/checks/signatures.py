"""What breakage looks like in one column.

Each signature is narrow, and needs a change from the last usable run that is both large and beyond
sampling noise. Nothing is broken that the reference or any usable run has shown before.
"""

import math

import numpy as np

from monitor.checks.column import Column, is_evident, level_shares, mass_shares, present, top_share, within_unit_range
from monitor.checks.recodes import find_recode, find_renumbering
from monitor.checks.units import find_unit_change
from monitor.results.gate import Break
from monitor.stats.drift import psi, psi_p
from monitor.stats.summary import ColumnSummary
from monitor.words import number, percent

_NULLS_WARN, _NULLS_BLOCK, _SCORE_NULLS_BLOCK = 0.04, 0.08, 0.02  # rises in the share of rows
_DOMINANT = 0.8


def find_break(column: Column) -> Break | None:
    nulls = _null_jump(column)
    if nulls and nulls.blocks:
        return nulls
    last = next((each for each in reversed(column.known) if present(each[1])), None)
    if not (last and present(column.now)):
        return nulls
    if column.now.quantiles is None:
        signatures = [_constant, find_recode]
    else:
        signatures = [_constant, find_unit_change, _collapse, find_renumbering, _far_outside, _vanished_mass]
    return next(filter(None, (signature(column, *last) for signature in signatures)), nulls)


def find_improbable_scores(column: Column) -> Break | None:
    now = column.now
    if not column.is_probability or within_unit_range(now):
        return None
    assert now.minimum is not None and now.maximum is not None and now.quantiles is not None
    text = f"runs from {number(now.minimum)} to {number(now.maximum)}, but a probability lies between 0 and 1"
    outside = float(np.mean((now.quantiles < 0) | (now.quantiles > 1)))
    return column.broken("out-of-range", text).model_copy(update={"share": max(outside, 0.01)})


def is_unmended(column: Column, broken: ColumnSummary | None) -> bool:
    """Still like the broken run and unlike the usable one, so that noise in one run cannot end a block."""
    if not (broken and column.known):
        return False
    now, usable = column.now.bins, column.known[-1][1].bins
    nearness = 2 if psi_p(broken.bins, now) > 1e-4 else 10
    return psi_p(usable, now) < 0.001 and nearness * psi(broken.bins, now) < psi(usable, now)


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
    if rise < least or not (odds_rose or rise >= 0.2) or not is_evident(before, last.rows, share, now.rows, 1e-5):
        return None
    blocks = column.is_score or rise >= _NULLS_BLOCK
    if unreadable:
        text = f"is no number in {percent(now.unreadable / now.rows)} of rows, such as {now.unreadable_example!r}"
        return column.broken("type-change", f"{text}; it was a number in {when}", blocks=blocks)
    text = f"is missing in {percent(share)} of rows, against {percent(before)} in {when}"
    return column.broken("null-jump", text, blocks=blocks)


def _constant(column: Column, when: str, last: ColumnSummary) -> Break | None:
    share = top_share(column.now)
    least = 0.85 if top_share(last) < 0.3 else 0.995  # a varied column is broken before it is quite constant
    if share < least or any(top_share(each) >= min(share, 0.999) for _, each in column.known):
        return None
    if column.now.levels:
        level = max(column.now.levels, key=column.now.levels.__getitem__)
        value, before = repr(level), level_shares(last).get(level, 0.0)
    else:
        mass = max(masses := mass_shares(column.now), key=masses.__getitem__)
        value, before = f"{mass:g}", mass_shares(last).get(mass, 0.0)
    # A season may well hold one value, unless the column varied widely within the last run.
    if column.seasonal and (last is column.known[0][1] or top_share(last) >= 0.1):
        return None
    if (before >= _DOMINANT and share < 1) or not is_evident(before, present(last), share, present(column.now)):
        return None
    rows = "every row" if share == 1 and not column.now.missing else f"{percent(share)} of the rows that have a value"
    return column.broken(
        "collapsed" if column.is_score else "constant",
        f"is {value} in {rows}, against {percent(before) if before else 'hardly any'} in {when}",
        blocks=column.is_score or not (column.seasonal or before >= _DOMINANT),
    )


def _spread(column: ColumnSummary) -> float:
    return math.nan if column.quantiles is None else float(column.quantiles[94] - column.quantiles[4])


def _collapse(column: Column, when: str, last: ColumnSummary) -> Break | None:
    if not column.is_score or present(column.now) < 30:
        return None
    spread = _spread(column.now)
    if not spread < _spread(last) / 20 or any(spread > _spread(each) / 4 for _, each in column.known):
        return None
    if top_share(last) >= 0.5:
        return None
    text = f"has collapsed: nine in ten scores lie within {number(spread)}, against {number(_spread(last))} in {when}"
    return column.broken("collapsed", text)


def _far_outside(column: Column, when: str, last: ColumnSummary) -> Break | None:
    """Most values lie further from all known ones than those are from each other, as after an offset."""
    assert column.now.quantiles is not None and last.minimum is not None and last.maximum is not None
    middle = float(column.now.quantiles[49])
    if column.seasonal or column.is_probability or last.minimum <= middle <= last.maximum:
        return None
    if min(present(column.now), present(last)) < 20:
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
    before, after = mass_shares(last), mass_shares(column.now)
    for value, share in before.items():
        left = after.get(value, 0.0)
        if share < 0.04 or share == 1 or left > share / 6:
            continue
        stands_out = share >= 3 * max((other for at, other in before.items() if at != value), default=0)
        if not (stands_out or (value == 0 and share >= 0.1)):
            continue
        # Unlisted values hold under 1% of rows.
        if not is_evident(share, present(last), left or 0.005, present(column.now), 1e-4):
            continue
        if any(present(each) and mass_shares(each).get(value, 0) < share / 3 for _, each in column.known):
            continue
        if _moved_along(value, share, last, column.now):
            continue
        text = (
            f"is {value:g} in {percent(left) if left else 'hardly any'} of its rows, against {percent(share)} in {when}"
        )
        return column.broken("vanished-mass", text)
    return None


def _moved_along(value: float, share: float, last: ColumnSummary, now: ColumnSummary) -> bool:
    """A common price rose a little, every value rose alike as an age does, or the values next to zero left too."""
    if value != 0:
        return any(abs(at - value) <= 0.3 * abs(value) and part >= share / 2 for at, part in mass_shares(now).items())
    if last.nonzero_quantiles is None or last.quantiles is None or now.quantiles is None:
        return False
    if np.mean(np.isclose(now.quantiles - last.quantiles, now.minimum or math.nan)) >= 0.8:
        return True
    near = np.sort(np.abs(last.nonzero_quantiles))[24]
    was, has = (np.mean((each != 0) & (np.abs(each) <= near)) for each in (last.quantiles, now.quantiles))
    return bool(has < was / 2)
