"""Between Arrow and NumPy, by their buffers.

`pa.array`, `pa.scalar`, `to_numpy` and a Python value given to `pyarrow.compute` all import pandas,
which would add a third to the time of a small gate.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks) if column.num_chunks else pa.nulls(0, column.type)


def to_numpy(column: pa.Array | pa.ChunkedArray, null: float = np.nan) -> NDArray[Any]:
    """Numbers or booleans, with `null` in place of nulls. It may share the column's memory."""
    array = whole(column)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8()), null).view(np.bool_)
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    if array.null_count:
        array = pc.coalesce(array, to_arrow(np.array([null], dtype))[0])
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * dtype.itemsize)


def to_arrow(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans; null where not `valid`."""
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    mask = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [mask, pa.py_buffer(data)])


def texts(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(values), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def encoded(column: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, NDArray[np.int32]]:
    """A text column's distinct values, some perhaps unused, and each row's index into them; -1 is null."""
    array = whole(column if pa.types.is_dictionary(column.type) else column.dictionary_encode())
    # A dictionary may hold a value twice, or a null.
    names = array.dictionary.cast(pa.string()).dictionary_encode()
    codes = to_numpy(array.indices.cast(pa.int32()), -1)
    if len(names.dictionary) < len(names):
        codes = np.append(to_numpy(names.indices, -1), np.int32(-1))[codes]
    return names.dictionary, codes


def decoded(names: Sequence[str], codes: NDArray[np.integer[Any]]) -> pa.Array:
    """The reverse of `encoded`, as a dictionary array."""
    return pa.DictionaryArray.from_arrays(to_arrow(codes.astype(np.int32), codes >= 0), texts(names))


def plain_text(table: pa.Table) -> pa.Table:
    """Text as plain strings, however it arrived, so that batches can be joined."""
    is_text = (pa.types.is_dictionary, pa.types.is_large_string)
    return pa.table(
        {
            name: column.cast(pa.string()) if any(test(column.type) for test in is_text) else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
    )


def missing_as_null(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if not pa.types.is_floating(column.type):
        return column
    values = to_numpy(column)
    return to_arrow(values, np.isfinite(values))
