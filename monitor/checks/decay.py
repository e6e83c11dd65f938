"""Tells apart a changed relationship, a changed base rate, and a reference that promised too much."""

from collections.abc import Callable
from dataclasses import dataclass

from monitor.checks.lookback import LEAST_INFORMATION, Matured, Population, Window, bystanders, measured
from monitor.config.model import Task
from monitor.stats.expectation import Comparison, Gap, Yardstick

# Standard errors beyond a tolerance. Several windows are tried after every run, for years, so chance gets many tries.
_SURE = 3.0
_ALONE = 3.5
_SUPPORTED = 1.5  # when the bystanders are sure of the same
_CONTRADICTED = 5.0  # when they clearly show less than half as much


@dataclass(frozen=True)
class Tolerance:
    """Differences too small to act on, on the scales of stats/expectation.py."""

    ranking: float
    level: float
    fall: float  # of the level

    def size_of_shift(self, comparison: Comparison) -> Gap:
        """Either way, to be held against `level`."""
        return comparison.shift.times(1 if comparison.shift.value > 0 else -self.level / self.fall)


TOLERANCES: dict[Task, Tolerance] = {
    # Customers who stay for long are less risky than their scores say, so some fall is natural.
    "binary": Tolerance(ranking=0.025, level=0.2, fall=0.35),
    "multiclass": Tolerance(ranking=0.025, level=0.2, fall=0.2),
    "regression": Tolerance(ranking=0.15, level=0.5, fall=0.5),
}


def shortfall(comparison: Comparison) -> Gap:
    return comparison.shortfall


def is_healthy(gap: Gap, tolerance: float) -> bool:
    """Well inside the tolerance, and measured closely enough to rule out a large gap."""
    return gap.value < tolerance * 0.7 and gap.within(3 * tolerance, 2)


def _errors_needed(gap: Gap, witness: Gap | None, tolerance: float) -> float:
    if witness and witness.beyond(tolerance, _SURE):
        return _SUPPORTED
    return _CONTRADICTED if witness and witness.within(gap.value / 2, 2) else _ALONE


def has_dropped(window: Window, tolerance: Tolerance) -> bool:
    """The ranking is short of what it should be, and was not so at first."""
    if not (window.main and (gap := window.main.shortfall).beyond(tolerance.ranking, _SUPPORTED)):
        return False
    needed = _errors_needed(gap, window.witness.shortfall if window.witness else None, tolerance.ranking)
    if needed == _SUPPORTED:
        return True
    change = window.early.shortfall if window.early else Gap(0, 0)
    return gap.beyond(tolerance.ranking, needed) and change.value > tolerance.ranking and change.beyond(0, _SURE)


def has_shifted(window: Window, tolerance: Tolerance) -> bool:
    if not (window.main and (gap := tolerance.size_of_shift(window.main)).beyond(tolerance.level / 2, _SUPPORTED)):
        return False
    alike = window.witness.shift.times(gap.value / window.main.shift.value) if window.witness else None
    needed = _errors_needed(gap, alike, tolerance.level)
    return gap.value > tolerance.level if needed == _SUPPORTED else gap.beyond(tolerance.level, needed)


def ranking_holds(window: Window, tolerance: Tolerance) -> bool:
    """A changed relationship often moves the base rate too, and that shows first. So any doubt counts."""

    def is_suspect(comparison: Comparison | None) -> bool:
        return comparison is not None and comparison.shortfall.beyond(tolerance.ranking / 2, 1)

    main, early, witness = window.main, window.early, window.witness
    if is_suspect(witness) or not any(
        each and each.shortfall.within(3 * tolerance.ranking, 1) for each in (main, early, witness)
    ):
        return False
    # A small shortfall that was always there does not explain a shift that is new.
    return not is_suspect(main) or bool(
        early and not is_suspect(early) and tolerance.size_of_shift(early).beyond(0, _SURE)
    )


def was_always_short(window: Window, reference: Yardstick, tolerance: Tolerance) -> bool:
    """`window` reaches back to the version's first matured run."""
    if not (window.main and window.main.shortfall.beyond(tolerance.ranking, 2)):
        return False
    witness = _first(window.runs, reference, bystanders)
    if witness and witness.shortfall.beyond(tolerance.ranking, _SURE):
        return True
    first = _first(window.runs, reference, measured)
    return bool(
        window.main.shortfall.beyond(tolerance.ranking, _SURE)
        and first
        and first.shortfall.beyond(0, _SUPPORTED)
        and first.shortfall.value > window.main.shortfall.value / 2
    )


def _first(runs: list[Matured], reference: Yardstick, rows: Population) -> Comparison | None:
    """Of the fewest first runs that can be compared."""
    comparisons = (reference.compare(rows(runs[:count]), LEAST_INFORMATION) for count in range(1, len(runs) + 1))
    return next(filter(None, comparisons), None)


@dataclass(frozen=True)
class Ruling:
    window: Window | None = None  # that shows the fault
    healthy: bool = False


def rule(
    windows: list[Window],
    shows: Callable[[Window], bool],
    gap_of: Callable[[Comparison], Gap],
    tolerance: float,
    standing: bool,
) -> Ruling:
    """A new fault may show in any window. A standing one lasts until a shorter window is healthy."""
    gaps = [(window, gap_of(window.main)) for window in windows if window.main]
    if not standing:
        if showing := next((window for window, _ in gaps if shows(window)), None):
            return Ruling(showing)
        in_doubt = any(gap.beyond(tolerance, 2) for _, gap in gaps)
        return Ruling(healthy=not in_doubt and any(is_healthy(gap, tolerance) for _, gap in gaps))
    for window, gap in gaps:
        if is_healthy(gap, tolerance) and not (window.witness and gap_of(window.witness).beyond(tolerance, 2)):
            return Ruling(healthy=True)
        if shows(window):
            return Ruling(window)
    return Ruling(next((window for window, gap in gaps if gap.beyond(tolerance, 1)), None))
