"""A matured run as aligned arrays: one entry for each customer that the champion scored."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

BUCKETS = 64
OUTCOME = "__outcome"  # the column of a reference's sample that holds `Rows.outcome`


@dataclass(frozen=True)
class Levels:
    names: list[str]
    codes: NDArray[np.int16]  # index into `names`; -1 is missing


@dataclass(frozen=True)
class Rows:
    outcome: NDArray[np.float64]  # 0 or 1, an amount, or an index into the classes; NaN is unknown
    bucket: NDArray[np.uint8]  # below BUCKETS; a customer's never changes
    score: NDArray[np.float64] | None  # a column for each class, if multiclass
    holdout: NDArray[np.bool_] | None = None
    arm: Levels | None = None  # the treatment arms; -1 for the holdout and for rows in neither
    treated: NDArray[np.bool_] | None = None  # who really got the action, where that is recorded
    rule_score: NDArray[np.float64] | None = None
    segments: dict[str, Levels] = field(default_factory=dict)
    guardrails: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # like `outcome`
    challengers: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # like `score`; NaN if unscored


def largest_levels(codes: NDArray[np.int16], most: int) -> NDArray[np.intp]:
    """The codes that have rows, those with most first. Of equals, the lower code."""
    sizes = np.bincount(codes[codes >= 0])
    return np.argsort(-sizes, kind="stable")[: min(most, int(np.count_nonzero(sizes)))]
