"""The delete-a-bucket jackknife, for sums over customers who recur between runs.

A customer's bucket never changes, so buckets are independent even where runs are not. *Replicates*
are an array whose first entry comes from all buckets, and whose others each leave one bucket out.
Arithmetic on replicates gives replicates, so a difference of two ratios needs no formula of its own.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.results.base import Estimate
from monitor.stats.intervals import around, student
from monitor.stats.rows import BUCKETS

Replicates = NDArray[np.float64]


def bucket_sums(
    bucket: NDArray[np.uint8],
    weights: NDArray[Any] | None = None,
    cell: NDArray[Any] | None = None,
    cells: int = 1,
) -> NDArray[np.float64]:
    """Rows, or their `weights`, summed for each bucket; with `cell` (below `cells`), for each bucket and cell."""
    index = bucket if cell is None else bucket.astype(np.intp) * cells + cell
    sums = np.bincount(index, weights, minlength=BUCKETS * cells).astype(np.float64)
    return sums if cell is None else sums.reshape(BUCKETS, cells)


def leave_one_out(sums: NDArray[Any]) -> Replicates:
    """Turns sums whose first axis is the bucket into replicates of their total."""
    total = sums.sum(axis=0, keepdims=True, dtype=np.float64)
    return np.concatenate([total, total - sums])


def ratio(top: NDArray[Any] | float, bottom: NDArray[Any] | float) -> NDArray[np.float64]:
    """Division that gives NaN, quietly, where the bottom is zero."""
    return np.asarray(top / np.where(np.equal(bottom, 0), np.nan, bottom), np.float64)


def standard_error(replicates: Replicates) -> float | None:
    """None where the statistic cannot be had without some one bucket."""
    if not np.isfinite(replicates).all():
        return None
    return math.sqrt((len(replicates) - 2) * replicates[1:].var())


def estimate(replicates: Replicates) -> Estimate | None:
    """The statistic with its interval. None where it is undefined."""
    if not np.isfinite(replicates[0]):
        return None
    return around(float(replicates[0]), standard_error(replicates), student(len(replicates) - 2))
