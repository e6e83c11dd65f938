"""Arrow tables in memory, read by the same code as a source's rows."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import pyarrow as pa

from monitor.pipeline.scanning.chunks import Columns, Readable
from monitor.pipeline.scanning.compute import thread_count
from monitor.sources.columns import ROWS_TO_SPLIT, Batch
from monitor.sources.frames import describe_table, read_table


@dataclass(frozen=True)
class _TablePart:
    table: pa.Table
    columns: Columns

    def batches(self) -> Iterator[Batch]:
        return read_table(self.table, self.columns)


def in_memory(table: pa.Table, origin: str) -> Readable:
    rows = max(len(table) // thread_count() + 1, ROWS_TO_SPLIT)
    slices = [table.slice(start, rows) for start in range(0, len(table), rows)]
    return Readable(
        origin, describe_table(table), lambda columns: nullcontext([_TablePart(own, columns) for own in slices])
    )
