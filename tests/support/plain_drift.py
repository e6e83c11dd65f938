"""PSI straight from its definition and KS from SciPy, on whole pandas columns. It shares no code with the product."""

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp


def finite(values):
    values = np.asarray(values, dtype=float)
    return values[np.isfinite(values)]


def plain_ks(reference, current):
    return ks_2samp(finite(reference), finite(current), method="asymp").statistic


def plain_psi(reference, current):
    reference, current = pd.Series(reference), pd.Series(current)
    is_numeric = pd.api.types.is_numeric_dtype(reference) and not pd.api.types.is_bool_dtype(reference)
    count = numeric_bins(reference) if is_numeric else level_bins(reference)
    before, after = (np.maximum(count(side) / len(side), 0.0001) for side in (reference, current))
    return float(np.sum((after - before) * np.log(after / before)))


def numeric_bins(reference):
    """Gives a function that counts a column in the reference's bins."""
    present = finite(reference)
    values, counts = np.unique(present, return_counts=True)
    masses = values[counts * 10 >= len(present)]
    others = present[~np.isin(present, masses)]
    # A hair below each decile, since 0.3 * 10 is over 3 in floating point.
    deciles = np.arange(1, 10) / 10 - 1e-12
    edges = np.unique(np.quantile(others, deciles, method="inverted_cdf")) if len(others) else np.empty(0)

    def count(column):
        values = finite(column)
        ranges = np.bincount(np.searchsorted(edges, values[~np.isin(values, masses)]), minlength=len(edges) + 1)
        return np.array([*ranges, *((values == mass).sum() for mass in masses), len(column) - len(values)])

    return count


def level_bins(reference):
    counts = reference.value_counts()
    common = counts.index[counts * 200 >= len(reference)]

    def count(column):
        own, missing = column.value_counts().reindex(common, fill_value=0), column.isna().sum()
        return np.array([*own, len(column) - own.sum() - missing, missing])

    return count
