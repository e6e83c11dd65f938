"""How far apart two binned distributions are, and how often sampling alone would put them so far."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, kolmogorov, xlogy

LEAST_SHARE = 0.0001


def psi(reference_counts: ArrayLike, current_counts: ArrayLike) -> float:
    """The population stability index. Each side needs at least one row."""
    counts = np.array([reference_counts, current_counts], dtype=np.float64)
    reference, current = np.maximum(counts / counts.sum(axis=1, keepdims=True), LEAST_SHARE)
    return float(np.sum((current - reference) * np.log(current / reference)))


def psi_p(reference_counts: ArrayLike, current_counts: ArrayLike) -> float:
    """The chance that two samples of one population differ this much over these bins.

    In large samples PSI / (1/n + 1/m) is chi-square, but one empty bin in a small sample inflates
    it without limit. This is the G-test, with Williams' correction, which has the same limit.
    """
    counts = np.array([reference_counts, current_counts], dtype=np.float64)
    counts = counts[:, counts.any(axis=0)]
    by_side, by_bin, total = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    freedom = len(by_bin) - 1
    if freedom < 1 or not by_side.all():
        return 1.0
    g = 2 * xlogy(counts, counts * total / np.outer(by_side, by_bin)).sum()
    williams = 1 + (np.sum(total / by_side) - 1) * (np.sum(total / by_bin) - 1) / (6 * total * freedom)
    return float(chdtrc(freedom, max(g, 0) / williams))


def ks_p(ks: float, n: int, m: int) -> float:
    """The two-sample p-value by Stephens' approximation. Ties make it conservative."""
    root = np.sqrt(n * m / (n + m))
    return float(kolmogorov((root + 0.12 + 0.11 / root) * ks))
