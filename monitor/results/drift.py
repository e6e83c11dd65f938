"""How far a run's columns are from the reference's."""

from typing import Literal

from monitor.results.base import Record

ColumnKind = Literal["numeric", "categorical"]
DriftLevel = Literal["none", "moderate", "major", "unknown"]


class Move(Record):
    """A bin or level whose share changed."""

    bin: str
    reference: float
    current: float
    direction: Literal["up", "down"]


class Thresholds(Record):
    psi: float
    psi_major: float
    ks: float


class Change(Record):
    """The column against the previous usable run, on the same bins."""

    run: str
    psi: float | None
    drift: DriftLevel


class ColumnDrift(Record):
    kind: ColumnKind
    psi: float | None = None
    ks: float | None = None
    ks_p: float | None = None
    missing: float | None = None  # share of rows
    drift: DriftLevel = "unknown"
    reason: str | None = None  # why it is unknown
    mean: float | None = None
    unseen: float | None = None  # share of rows with a level that the reference lacks
    unseen_levels: dict[str, float] = {}  # the most common of them, with their shares
    moves: list[Move] = []
    since: str | None = None  # the first run of the present stretch of drift
    previous: Change | None = None
    importance: float | None = None  # 0 to 1: the column's tie to the score in the reference
    seasonal: bool = False
    thresholds: Thresholds | None = None


class BriefDrift(Record):
    psi: float | None
    drift: DriftLevel


def has_drifted(column: ColumnDrift | BriefDrift | None) -> bool:
    return column is not None and column.drift in ("moderate", "major")


class GroupDrift(Record):
    """Drift within one level of a segment, or within one arm of the holdout."""

    rows: int = 0
    features: dict[str, BriefDrift] = {}
    score: BriefDrift | None = None
