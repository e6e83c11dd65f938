"""A DataFrame or an Arrow table, read through the same casts as any dataset."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from monitor.errors import InputError
from monitor.sources.casts import select
from monitor.sources.columns import Batch, ColumnInfo, Wanted, info_of, require_distinct
from monitor.sources.times import TimeSpelling
from monitor.sources.values import level_of

_BATCH_ROWS = 131_072


def table_of(frame: Any) -> pa.Table:
    """From pandas, without its index, or from anything that offers an Arrow stream."""
    if hasattr(frame, "iloc") and hasattr(frame, "columns"):
        table = pa.table([_array(column) for _, column in frame.items()], names=[str(name) for name in frame.columns])
    elif hasattr(frame, "__arrow_c_stream__") and not hasattr(frame, "iloc"):
        table = pa.table(frame)
    else:
        raise InputError(f"Expected a DataFrame or an Arrow table, not {type(frame).__name__}.")
    require_distinct(table.column_names, "the DataFrame")
    return table


def describe_table(table: pa.Table) -> dict[str, ColumnInfo]:
    return {field.name: info_of(field.type) for field in table.schema}


def read_table(table: pa.Table, columns: Wanted) -> Iterator[Batch]:
    selection = select(describe_table(table), columns, None, "the DataFrame")
    for batch in table.select(list(selection.columns)).to_batches(_BATCH_ROWS):
        yield selection.batch(dict(zip(batch.schema.names, batch.columns, strict=True)), TimeSpelling())


def _array(column: Any) -> pa.Array:
    if column.dtype.name == "category" and column.cat.categories.dtype.name == "interval":  # from pandas.cut
        column = column.cat.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # objects of several types
        return pa.array([None if gone else level_of(value) for value, gone in zip(column, column.isna(), strict=True)])
