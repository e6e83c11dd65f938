"""How strongly a column is tied to the score."""

import numpy as np
from numpy.typing import NDArray

from monitor.stats.columns import Bins


def centred_ranks(score: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mid-ranks around zero; NaN where the score is missing."""
    known = np.isfinite(score)
    _, value, counts = np.unique(score[known], return_inverse=True, return_counts=True)
    ranks = np.full(len(score), np.nan)
    ranks[known] = (counts.cumsum() - counts / 2)[value] - known.sum() / 2
    return ranks


def importance(bins: Bins, ranks: NDArray[np.float64]) -> float | None:
    """The correlation ratio of the score's ranks on the column's bins, less what chance alone would give.

    It needs no model and no labels, and sees a tie of any shape, also through missing values.
    """
    known = ~np.isnan(ranks)
    bins, ranks = bins[known], ranks[known]
    rows = np.bincount(bins)
    used, spread = np.count_nonzero(rows), np.square(ranks).sum()
    if not spread or len(ranks) <= used:
        return None
    explained = np.sum(np.bincount(bins, ranks) ** 2 / np.maximum(rows, 1)) / spread
    return float(np.sqrt(np.clip(1 - (1 - explained) * (len(ranks) - 1) / (len(ranks) - used), 0, 1)))
