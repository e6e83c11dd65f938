"""Charts as plain data. They are hashable, so that a drawn one can be reused."""

from dataclasses import dataclass
from typing import Literal

from monitor.results.base import Estimate

# Each look has its own dashes or fill in the stylesheet, so that none relies on colour.
Look = Literal["main", "second", "guide"]
Unit = Literal["number", "share", "rate", "points"]  # a rate is a share with one more digit


@dataclass(frozen=True)
class Dot:
    x: float
    y: float | None  # none leaves a gap in the line
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    dots: tuple[Dot, ...]
    look: Look = "main"

    @property
    def known(self) -> list[float]:
        return [dot.y for dot in self.dots if dot.y is not None]


@dataclass(frozen=True)
class Mark:
    """A labelled place on the x axis."""

    x: float
    label: str


@dataclass(frozen=True)
class LineChart:
    title: str
    note: str
    series: tuple[Series, ...]
    x_unit: Unit = "number"
    y_unit: Unit = "number"
    x_label: str = ""
    ticks: tuple[Mark, ...] = ()  # one for each run, of which those that fit are shown; by default round numbers
    marks: tuple[Mark, ...] = ()  # drawn as upright lines
    waiting: tuple[float, float] | None = None  # the stretch of runs without actuals
    from_zero: bool = False

    @property
    def legend(self) -> list[tuple[str, str]]:
        lines = [(f"line {series.look}", series.name) for series in self.series if series.known]
        return [*lines, *([("waiting", "Waiting for actuals")] if self.waiting else [])]


@dataclass(frozen=True)
class Bar:
    label: str
    reference: float
    current: float


@dataclass(frozen=True)
class BarChart:
    """Shares of rows in the reference and in a run."""

    title: str
    note: str
    bars: tuple[Bar, ...]

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [("bar guide", "Reference"), ("bar main", "Current")]


Chart = LineChart | BarChart


def dot(x: float, value: Estimate | float | None) -> Dot:
    return Dot(x, value.value, value.low, value.high) if isinstance(value, Estimate) else Dot(x, value)
