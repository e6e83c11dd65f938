"""A sample's columns as arrays: numbers with NaN for missing, or coded levels."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.stats.arrays import encoded, to_numpy

Values = NDArray[np.float64]
UNSEEN = -1.0  # the code of a level that is not listed

_MOST_LEVELS = 1000


def common_levels(sample: pa.Table, names: Iterable[str]) -> dict[str, list[str]]:
    """Of the text columns among these, the most common first."""
    found = {}
    for name in names:
        if not pa.types.is_floating(sample[name].type):
            levels, codes = encoded(sample[name])
            rows = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
            ranked = sorted((-count, level) for level, count in zip(levels.to_pylist(), rows, strict=True) if count)
            found[name] = [level for _, level in ranked[:_MOST_LEVELS]]
    return found


def matrix_of(sample: pa.Table, names: Sequence[str], levels: Mapping[str, list[str]]) -> Values:
    """A column for each name. A level is its place in `levels`; a column that the sample lacks is missing."""
    matrix = np.full((len(sample), len(names)), np.nan, order="F")
    for index, name in enumerate(names):
        if name not in sample.column_names or (name in levels) == pa.types.is_floating(sample[name].type):
            continue
        if name in levels:
            place = {level: float(code) for code, level in enumerate(levels[name])}
            own, codes = encoded(sample[name])
            matrix[:, index] = np.array([*(place.get(level, UNSEEN) for level in own.to_pylist()), np.nan])[codes]
        else:
            matrix[:, index] = to_numpy(sample[name])
    return matrix
