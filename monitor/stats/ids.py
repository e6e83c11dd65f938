"""Hashes of ids and rows. Stored sums are keyed by them, so they must never change."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitor.stats.arrays import encoded, to_arrow, to_numpy, whole
from monitor.stats.rows import BUCKETS

Hashes = NDArray[np.uint64]

NULL_HASH = np.uint64(2**64 - 1)
_INTEGER = r"^(0|-?[1-9][0-9]{0,18})$"
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


def id_hashes(ids: pa.Array | pa.ChunkedArray) -> Hashes:
    """Of integers or canonical text; 1 and "1" hash alike. A null gives NULL_HASH."""
    array = whole(ids)
    if pa.types.is_dictionary(array.type):
        names, codes = encoded(array)
        return np.append(id_hashes(names), NULL_HASH)[codes]
    if pa.types.is_integer(array.type) or pa.types.is_boolean(array.type):
        hashes = _mix(to_numpy(array, 0).astype(np.uint64))
    else:
        hashes = _text_hashes(array.cast(pa.large_string()))
    if array.null_count:
        hashes[to_numpy(array.is_null())] = NULL_HASH
    return hashes


def buckets(hashes: Hashes) -> NDArray[np.uint8]:
    return (hashes % np.uint64(BUCKETS)).astype(np.uint8)


def row_hashes(start: Hashes, columns: Iterable[pa.Array | pa.ChunkedArray]) -> Hashes:
    """Folds columns of floats, integers or text into one hash for each row."""
    for column in columns:
        if pa.types.is_floating(column.type):
            values = to_numpy(column) + 0.0  # -0.0 becomes 0.0
            values[~np.isfinite(values)] = np.inf
            start = _mix(start ^ values.view(np.uint64))
        else:
            start = _mix(_mix(start) ^ id_hashes(column))
    return start


def count_distinct(sorted_hashes: Sequence[Hashes]) -> int:
    """Over several sorted arrays, a sixteenth of the range at a time, so that they are not held twice."""
    if not sorted_hashes:
        return 0
    bounds = np.arange(1, 16, dtype=np.uint64) << np.uint64(60)
    cuts = [list(pairwise([0, *hashes.searchsorted(bounds), len(hashes)])) for hashes in sorted_hashes]
    distinct = 0
    for spans in zip(*cuts, strict=True):
        some = np.concatenate([hashes[low:high] for hashes, (low, high) in zip(sorted_hashes, spans, strict=True)])
        some.sort()
        distinct += len(some) - int(np.count_nonzero(some[1:] == some[:-1]))
    return distinct


def among(hashes: Hashes, sorted_members: Hashes) -> NDArray[np.bool_]:
    if not len(sorted_members):
        return np.zeros(len(hashes), np.bool_)
    order = hashes.argsort()  # looking up in order spares the cache
    found = np.empty(len(hashes), np.bool_)
    found[order] = sorted_members.take(sorted_members.searchsorted(hashes[order]), mode="clip") == hashes[order]
    return found


def _mix(values: Hashes) -> Hashes:
    """SplitMix64. It is one-to-one, so integer ids never collide."""
    mixed = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def _text_hashes(array: pa.Array) -> Hashes:
    if not len(array):
        return np.empty(0, np.uint64)
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(array) + 1, array.offset * 8)
    padded = np.concatenate([np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], np.zeros(8, np.uint8)])
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # the eight bytes from each position
    at, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
    hashes = _mix(~lengths.astype(np.uint64))
    rows, left = np.arange(len(array)), lengths
    while len(rows):
        hashes[rows] = _mix(hashes[rows] ^ (word_at[at] & _FIRST_BYTES[np.minimum(left, 8)]))
        longer = left > 8
        rows, at, left = rows[longer], at[longer] + 8, left[longer] - 8

    if lengths.min() <= 20 and (is_integer := to_numpy(pc.match_substring_regex(array, _INTEGER), 0)).any():
        integers = array.filter(to_arrow(is_integer))
        sizes = to_numpy(pc.ascii_ltrim(integers, "-").cast(pa.uint64()))
        hashes[is_integer] = _mix(np.where(to_numpy(pc.starts_with(integers, "-")), -sizes, sizes))
    return hashes
