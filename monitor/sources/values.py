"""One spelling for each level, id and run key, whichever source and type it came in."""

import unicodedata
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.stats.arrays import texts, to_arrow, to_numpy, whole

_YES = frozenset({"true", "t", "yes", "y", "1", "1.0"})
_NO = frozenset({"false", "f", "no", "n", "0", "0.0"})
_UUID = "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
_FIRST_NON_ASCII = 128
_EXACT_INTEGERS = 2.0**53


def level_of(value: object) -> str:
    """1 and 1.0 are "1", True is "true", and a date or a midnight is "2026-03-01". Zoned times are given in UTC."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, Decimal):
        return str(int(value)) if value == int(value) else repr(float(value))
    if isinstance(value, datetime):
        clock = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return clock.date().isoformat() if clock.time() == time() else clock.isoformat()
    if isinstance(value, date):
        return value.isoformat()
    # Text that looks the same is the same, whatever its accents' encoding, kind of spaces or padding.
    return unicodedata.normalize("NFC", str(value)).replace("\N{NO-BREAK SPACE}", " ").strip()


def truth_of(value: object) -> bool | None:
    """True for true, 1, "t", "Yes" and the like, False for their opposites, and None for anything else."""
    word = level_of(value).casefold()
    return True if word in _YES else False if word in _NO else None


def is_same(level: str, wanted: object) -> bool:
    """Whether a level in the data is the value that a setting names. Letter case and ways to say yes do not count."""
    if (truth := truth_of(wanted)) is not None:
        return truth_of(level) == truth
    return level.casefold() == level_of(wanted).casefold()


def plain(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same values without dictionary, extension or rarer layouts, and times in microseconds."""
    array = whole(array)
    kind = array.type
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary).take(array.indices)
    if isinstance(kind, pa.UuidType):
        return pa.array([value and str(value) for value in array.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return plain(array.storage)
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        return array.cast(pa.string())
    if pa.types.is_float16(kind):
        return array.cast(pa.float32())
    if pa.types.is_timestamp(kind):
        return array.cast(pa.timestamp("us", kind.tz and "UTC"), safe=False)
    return array


def canonical_levels(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """`level_of` for each row, as strings. NaN, infinities and blank text are null."""
    array = plain(array)
    kind = array.type
    if pa.types.is_string(kind):
        characters = _characters(array)
        is_ascii = characters.max(initial=0) < _FIRST_NON_ASCII
        may_be_padded = not is_ascii or characters.min(initial=_FIRST_NON_ASCII) <= ord(" ")
        array = _empty_as_null(pc.utf8_trim_whitespace(array) if may_be_padded else array)
        if is_ascii:
            return array
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind) or pa.types.is_null(kind):
        return array.cast(pa.string())
    if pa.types.is_floating(kind):
        values = to_numpy(array.cast(pa.float64()))
        finite = np.isfinite(values)
        values = np.where(finite, values, 0)
        if (values == np.floor(values)).all() and (np.abs(values) < _EXACT_INTEGERS).all():
            return to_arrow(values.astype(np.int64), finite).cast(pa.string())
        array = without(array, to_arrow(~finite))
        # Through text, so that a float32's 0.1 does not become 0.10000000149.
        array = array.cast(pa.string()).cast(pa.float64()) if pa.types.is_float32(kind) else array
    if pa.types.is_timestamp(kind):
        array = array.cast(pa.timestamp("us"))
    distinct = pc.unique(array).drop_null()
    return texts([level_of(value) for value in distinct.to_pylist()]).take(pc.index_in(array, value_set=distinct))


def canonical_ids(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Ids as text: 1, 1.0, "1.0" and " 1" are "1", and a UUID is in lower case. "00123" stays as it is."""
    ids = canonical_levels(array)
    # One look at the bytes spares most columns the regular expressions.
    characters = _characters(ids)
    if (characters == ord(".")).any():
        ids = pc.replace_substring_regex(ids, r"^(-?\d+)\.0+$", r"\1")
    if (characters == ord("-")).any() and ((characters >= ord("A")) & (characters <= ord("F"))).any():
        ids = pc.if_else(pc.match_substring_regex(ids, _UUID), pc.ascii_lower(ids), ids)
    return ids


def _characters(text: pa.Array) -> np.ndarray:
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int32, count=len(text) + 1, offset=4 * text.offset)
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]


def _empty_as_null(text: pa.Array) -> pa.Array:
    if pc.min(pc.binary_length(text)).as_py() != 0:
        return text
    return without(text, pc.equal(text, constant("")))


def constant(text: str) -> pa.Scalar:
    """For pyarrow.compute, which imports pandas when it is handed a Python value."""
    return texts([text])[0]


def without(array: pa.Array, gone: pa.Array) -> pa.Array:
    """Null where `gone`."""
    return pc.if_else(gone, pa.nulls(1, array.type)[0], array)
