"""One column of a run beside its past, as the signatures of breakage see it."""

from dataclasses import dataclass

from monitor.results.gate import Break
from monitor.stats.drift import psi_p
from monitor.stats.summary import ColumnProfile, ColumnSummary

_CHANCE = 1e-6  # that sampling alone shows a signature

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
        first = next((each for _, each in self.known if present(each)), None)
        return self.is_score and not self.is_regression and first is not None and within_unit_range(first)

    def broken(self, signature: str, text: str, *, blocks: bool = True) -> Break:
        return Break(signature=signature, summary=f"{self.name} {text}.", column=self.name, blocks=blocks)


def present(column: ColumnSummary) -> int:
    return column.rows - column.missing


def mass_shares(column: ColumnSummary) -> dict[float, float]:
    """Shares of the values that are there. Six digits, so that `real` and `double` agree."""
    return {float(f"{value:.6g}"): rows / present(column) for value, rows in column.masses}


def level_shares(column: ColumnSummary) -> dict[str, float]:
    return {level: rows / present(column) for level, rows in column.levels.items()}


def top_share(column: ColumnSummary) -> float:
    return max([*column.levels.values(), *(rows for _, rows in column.masses)], default=0) / max(present(column), 1)


def within_unit_range(column: ColumnSummary) -> bool:
    return (column.minimum or 0) >= -1e-6 and (column.maximum or 0) <= 1 + 1e-6


def is_evident(part_before: float, before: int, part_now: float, now: int, chance: float = _CHANCE) -> bool:
    """Whether two shares differ beyond sampling noise."""
    return psi_p([part_before * before, (1 - part_before) * before], [part_now * now, (1 - part_now) * now]) < chance
