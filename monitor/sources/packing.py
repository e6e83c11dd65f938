"""Sends a row's numbers from Postgres as one field.

The driver spends about 40 ns on each field that it decodes, which is half of all that a scan costs.
An array of floats without nulls has a fixed layout, which NumPy reads several times faster.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from monitor.stats.arrays import to_arrow

LEAST_PACKED = 5  # for fewer, building the array costs the server more than it saves here


def pack(expressions: Sequence[str]) -> str:
    """NULL arrives as NaN, which is missing just the same."""
    numbers = ", ".join(f"coalesce({expression}::float8, 'NaN')" for expression in expressions)
    return f"array_send(ARRAY[{numbers}])"


def unpack(batch: pa.RecordBatch, count: int) -> list[pa.Array]:
    """The batch's other columns, and then the `count` that its last one holds."""
    *others, field = batch.columns
    layout = np.dtype([("header", "V20"), ("items", [("length", ">i4"), ("value", ">f8")], (count,))])
    numbers = np.frombuffer(field.buffers()[2], layout, len(field))["items"]["value"]
    # Copies, since any one of the driver's columns keeps the memory of them all.
    return [*(pa.concat_arrays([other]) for other in others), *(to_arrow(own.astype(np.float64)) for own in numbers.T)]
