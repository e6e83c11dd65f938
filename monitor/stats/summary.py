"""What is kept of a reference and of a scanned run. Checks work from these alone."""

from typing import Annotated

import numpy as np
from pydantic import PlainSerializer

from monitor.results.base import Counts, Floats, Record
from monitor.results.drift import ColumnKind

# A summary holds thousands of these short arrays, which are smaller and quicker to load as plain lists.
BinCounts = Annotated[Counts, PlainSerializer(np.ndarray.tolist, return_type=list[int])]


class ColumnSummary(Record):
    """One column of a run, or of the reference, counted over all rows."""

    rows: int
    missing: int  # NULL, NaN, infinite or unreadable
    bins: BinCounts  # rows in each of the profile's bins; the last is the missing bin
    unreadable: int = 0  # values that could not be cast to the reference's type
    unreadable_example: str | None = None
    breaches: dict[str, int] = {}  # rows that break the user's "min", "max" or "allowed"
    # Numeric columns; none where every value is missing.
    mean: float | None = None
    minimum: float | None = None
    maximum: float | None = None
    quantiles: Floats | None = None  # at 1%, 2%, ... 99% of the non-missing values, even beyond the reference's range
    nonzero_quantiles: Floats | None = None  # the same without zeros
    masses: list[tuple[float, int]] = []  # single values that hold 1% or more of the rows, with their counts
    ks: float | None = None  # against the reference
    # Categorical columns.
    levels: dict[str, int] = {}  # the most common levels, known or not
    unseen: int = 0  # rows with a level that the reference lacks
    unseen_levels: dict[str, int] = {}  # the most common of those


class GroupSummary(Record):
    """One level of a segment, or one arm."""

    rows: int
    bins: dict[str, BinCounts]  # for each feature and score column, as in ColumnSummary


class Summary(Record):
    """One version's rows of one run."""

    rows: int
    customers: int = 0  # distinct ids in the whole run, over all versions
    null_ids: int = 0
    repeated_ids: int = 0  # rows beyond the first of their id
    columns: dict[str, ColumnSummary] = {}  # features and score columns, by name
    absent: list[str] = []  # columns of the reference that the run lacks
    failed: dict[str, str] = {}  # columns that could not be counted, such as by a change of type, and why
    left_out: dict[str, str] = {}  # segments that were given up, and why
    segments: dict[str, dict[str, GroupSummary]] = {}
    arms: dict[str, GroupSummary] = {}  # "holdout" and "treatment"
    # For the 1,024 smallest id hashes: that hash, and a hash of the id with its score. They show
    # which share of recurring customers kept the very same score, and hold no id.
    id_sketch: Counts | None = None
    score_sketch: Counts | None = None


class ColumnProfile(Record):
    kind: ColumnKind
    labels: list[str]  # of the bins; a categorical column ends with the other bin and the missing bin
    reference: ColumnSummary
    importance: float | None = None  # 0 to 1: the column's tie to the score
    distinct: int = 0  # distinct values in the reference, as far as they were counted


class Profile(Record):
    """The reference of one model version."""

    rows: int
    features: list[str]
    columns: dict[str, ColumnProfile]  # features, and score columns where the reference has them
    left_out: dict[str, str] = {}  # columns that cannot be features, and why
    segments: dict[str, dict[str, GroupSummary]] = {}
    arms: dict[str, GroupSummary] = {}
