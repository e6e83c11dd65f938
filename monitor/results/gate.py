"""The gate's verdict, and a person's say over it."""

from datetime import datetime
from typing import Literal

from monitor.results.base import Record
from monitor.results.drift import ColumnDrift, GroupDrift
from monitor.results.findings import Judgement

Gate = Literal["pass", "warn", "block"]


class Acceptance(Record):
    """A person's word that a change is real, from `run` on."""

    run: str
    scored_at: datetime
    column: str | None  # none: all that was wrong with the run
    reason: str
    actor: str


class Break(Record):
    """One signature of broken data that a run shows."""

    signature: str
    summary: str
    column: str | None = None  # none: the run as a whole
    blocks: bool = True
    since: str = ""  # the first run of an unbroken stretch that shows it
    share: float | None = None  # of rows, for a fault that an acceptance covers up to about its size


class Headcount(Record):
    """How many customers a run should have held, where earlier runs tell."""

    expected: float
    growth: float  # the factor from one like run to the next
    noise: float  # the relative standard deviation of a count
    steady: bool


class KeptScores(Record):
    """In a sample of a run's ids: how many were in an earlier run, and how many of those have the very same score."""

    sampled: int
    recurring: int
    kept: int


class GateVerdict(Judgement):
    gate: Gate
    rows: int
    features: dict[str, ColumnDrift] = {}  # the drift that matters most comes first
    scores: dict[str, ColumnDrift] = {}  # likewise; one for each class of a multiclass model
    segments: dict[str, dict[str, GroupDrift]] = {}
    arms: dict[str, GroupDrift] = {}
    left_out: dict[str, str] = {}  # columns that cannot be features, and why
    # What the next run's verdict builds on.
    breaks: list[Break] = []  # those that nobody has accepted
    accepted: list[Break] = []  # in this run or an earlier one; `since` is the accepted run
    unsettled: list[str] = []  # columns that drifted and are not yet well inside their thresholds
    headcount: Headcount | None = None
    kept_scores: KeptScores | None = None

    @property
    def score(self) -> ColumnDrift | None:
        return next(iter(self.scores.values()), None)
