"""Recodes: known values vanish, and new ones replace them."""

from monitor.checks.column import Column, is_evident, level_shares, mass_shares, present, top_share
from monitor.results.gate import Break
from monitor.stats.summary import ColumnProfile, ColumnSummary
from monitor.words import listed, percent

_LEAST_RECODED = 0.02  # of rows


def find_recode(column: Column, when: str, last: ColumnSummary) -> Break | None:
    now, profiled = column.now, column.profiled
    if column.seasonal or not profiled or now.unseen < _LEAST_RECODED * present(now):
        return None
    if top_share(profiled.reference) == top_share(last) == 1:
        return None  # the column has only now come into use
    many_levels = profiled.distinct > 50
    if many_levels and _turns_over(column):
        return None
    usual: dict[str, float] = {}
    for _, each in column.known:
        usual |= {level: share for level, share in level_shares(each).items() if share > usual.get(level, 0)}
    shares = level_shares(now)
    new = {level: shares[level] for level in now.unseen_levels if usual.get(level, 0) < shares.get(level, 0) / 5}
    return (
        _respelled(column, new, usual.keys() - new.keys())
        or _levels_replaced(column, when, last, new, many_levels=many_levels)
        or _all_levels_new(column, profiled)
    )


def _turns_over(column: Column) -> bool:
    """New values are a matter of course, as with dates or titles."""
    return any(each.unseen > each.rows / 4 for _, each in column.known)


def _respelled(column: Column, new: dict[str, float], usual: set[str]) -> Break | None:
    spellings = {_folded(level): level for level in sorted(usual)}
    respelled = [level for level in new if _folded(level) in spellings]
    if (share := sum(new[level] for level in respelled)) < _LEAST_RECODED:
        return None
    example = f"{respelled[0]!r} for {spellings[_folded(respelled[0])]!r}"
    return column.broken("recode", f"spells known values in a new way in {percent(share)} of rows, such as {example}")


def _folded(level: str) -> str:
    return "".join(level.casefold().replace("_", " ").split())


def _levels_replaced(
    column: Column, when: str, last: ColumnSummary, new: dict[str, float], *, many_levels: bool
) -> Break | None:
    """Among many levels, small ones come and go by chance, so only those with several rows count."""
    before, after = level_shares(last), level_shares(column.now)
    n, m = present(last), present(column.now)
    unlisted = min([*after.values(), 1 - sum(after.values())])  # the most that a level off the list can hold
    gone = [
        level for level, share in before.items() if after.get(level, unlisted) <= share / 10 and share * min(n, m) >= 5
    ]
    came = [level for level, share in new.items() if share * m >= 4]
    vanished, arrived = sum(before[level] for level in gone), sum(new[level] for level in came)
    if many_levels and max((new[level] for level in came), default=0) > 2 * top_share(last) + 5 / m:
        return None
    if min(arrived, vanished) < max(0.1 if many_levels else _LEAST_RECODED, max(arrived, vanished) / 5):
        return None
    left = sum(after.get(level, 0) for level in gone)
    if not (is_evident(vanished, n, left, m, 1e-3) and is_evident(0, n, arrived, m, 1e-3)):
        return None
    return _replaced(column, when, [repr(level) for level in gone], vanished, [repr(level) for level in came], arrived)


def _all_levels_new(column: Column, profiled: ColumnProfile) -> Break | None:
    """Many small levels, such as towns or products, change at once. Free text is always new."""
    now = column.now
    unseen = now.unseen / present(now)
    if unseen < 0.9 or present(now) < 30 or profiled.distinct > present(profiled.reference) / 10:
        return None
    # A recode keeps the sizes of levels. One month's dates are larger than a year's.
    usual, top = top_share(profiled.reference), top_share(now)
    if top > 2 * usual + 5 / present(now) or _turns_over(column):
        return None
    text = f"has values that the reference lacks in {percent(unseen)} of rows"
    examples = listed([repr(level) for level in list(now.unseen_levels)[:3]])
    return column.broken("recode", f"{text}, such as {examples}" if examples else text)


def find_renumbering(column: Column, when: str, last: ColumnSummary) -> Break | None:
    """Numbers that are codes: of a few whole values, some vanish and as many new ones take their shares."""
    if column.seasonal or column.is_score or not (2 <= len(last.masses) <= 12 and len(column.now.masses) <= 12):
        return None
    before, after = mass_shares(last), mass_shares(column.now)
    gone = sorted(before.keys() - after.keys())
    if not gone or min(sum(before.values()), sum(after.values())) < 0.97:
        return None
    new = sorted(after.keys() - {value for _, each in column.known for value in mass_shares(each)})
    vanished, arrived = sum(before[value] for value in gone), sum(after[value] for value in new)
    if len(new) != len(gone) or min(vanished, arrived) < max(0.1, 0.6 * max(vanished, arrived)):
        return None
    repriced = all(abs(now - old) <= 0.3 * abs(old) for old, now in zip(gone, new, strict=True))
    if repriced or not all(value.is_integer() for value in [*before, *after]):
        return None
    if not is_evident(vanished, present(last), 0, present(column.now)):
        return None
    return _replaced(column, when, [f"{v:g}" for v in gone], vanished, [f"{v:g}" for v in new], arrived)


def _replaced(column: Column, when: str, gone: list[str], vanished: float, new: list[str], arrived: float) -> Break:
    return column.broken(
        "recode",
        f"has lost {listed(gone)}, which held {percent(vanished)} of rows in {when}, "
        f"and has {listed(new)} instead, new and in {percent(arrived)} of rows",
    )
