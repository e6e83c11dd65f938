"""Pools the latest matured runs over windows of growing length, and compares each with its yardsticks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from monitor.checks.history import Judged, Seen, tails
from monitor.results.performance import PerformanceVerdict
from monitor.stats.bands import Bands
from monitor.stats.expectation import Comparison, Gap, Yardstick, pooled
from monitor.stats.performance import PerformanceSums

Matured = Seen[PerformanceSums]
Earlier = Judged[PerformanceSums, PerformanceVerdict]
Population = Callable[[list[Matured]], list[Bands]]

# About 50 events in one run, or more where the same ones recur in overlapping windows.
LEAST_INFORMATION = 30
_FIRST_RUNS = 12
_WINDOWS = (1, 2, 4, 7, 13, 27)


def measured(runs: list[Matured]) -> list[Bands]:
    return pooled([run.summary.bands for run in runs])


def bystanders(runs: list[Matured]) -> list[Bands]:
    return pooled([run.summary.bystanders for run in runs])


class Yardsticks:
    """The reference, if it can be trusted, and the version's runs from before any fault."""

    def __init__(self, reference: Yardstick | None, sound: list[Matured]) -> None:
        self.reference = reference
        self._sound = sound
        self._built: dict[tuple[int, Population], Yardstick] = {}

    def before(self, time: datetime, rows: Population) -> Yardstick:
        """From the first runs, or from all where those hold too little."""
        runs = [run for run in self._sound if run.scored_at < time and rows([run])]
        first = self._of(runs[:_FIRST_RUNS], rows)
        return first if first.can_judge(LEAST_INFORMATION) else self._of(runs, rows)

    def _of(self, runs: list[Matured], rows: Population) -> Yardstick:
        if (len(runs), rows) not in self._built:
            self._built[len(runs), rows] = Yardstick(rows(runs))
        return self._built[len(runs), rows]


@dataclass
class Window:
    """Consecutive runs. Each comparison is made when first needed, and is None where either side has too little."""

    runs: list[Matured]
    yardsticks: Yardsticks

    @cached_property
    def bands(self) -> list[Bands]:
        return measured(self.runs)

    @cached_property
    def early(self) -> Comparison | None:
        """The measured rows against those of the early runs."""
        return self._early(measured).compare(self.bands, LEAST_INFORMATION)

    @cached_property
    def main(self) -> Comparison | None:
        """The measured rows against the reference, or else the early runs."""
        reference = self.yardsticks.reference
        return reference.compare(self.bands, LEAST_INFORMATION) if reference else self.early

    @cached_property
    def witness(self) -> Comparison | None:
        """The bystanders against those of the early runs."""
        return self._early(bystanders).compare(bystanders(self.runs), LEAST_INFORMATION)

    def _early(self, rows: Population) -> Yardstick:
        return self.yardsticks.before(self.runs[0].scored_at, rows)

    def onset(self, runs: list[Matured], gap_of: Callable[[Comparison], Gap]) -> str:
        """The run from which a gap of this window's size best explains `runs`, by the most rows that show it."""
        if self.witness and gap_of(self.witness).beyond(0, 3):
            rows, yardstick, whole = bystanders, self._early(bystanders), self.witness
        else:
            assert self.main
            rows, yardstick, whole = measured, self.yardsticks.reference or self._early(measured), self.main
        total, totals = 0.0, {}
        for run in reversed(runs):
            if alone := yardstick.compare(rows([run]), least_information=1):
                total += gap_of(alone).value - gap_of(whole).value / 2
            totals[run.run] = total
        return max(totals, key=totals.__getitem__)


def windows(runs: list[Matured], yardsticks: Yardsticks) -> list[Window]:
    """Shortest first. All end with the last run."""
    return [Window(tail, yardsticks) for tail in tails(runs, _WINDOWS)]


def enough(runs: list[Matured], information: float) -> list[Matured]:
    """The fewest last runs that hold this much in some score column, or else all."""
    pools = tails(runs, _WINDOWS)
    return next((tail for tail in pools if any(each.information >= information for each in measured(tail))), pools[-1])
