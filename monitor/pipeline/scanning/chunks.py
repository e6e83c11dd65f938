"""A source's batches, joined into tables of a size that is efficient to count."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa

from monitor.config.datasets import Dataset
from monitor.sources.columns import require_column, respell
from monitor.sources.datasets import As, Batch, ColumnInfo, Equals, Part, describe, split
from monitor.sources.source import Source
from monitor.stats.arrays import whole

Columns = dict[str, tuple[str, As]]

_ROWS = 90_000
_BYTES = 20 << 20
_LEAST_ROWS = 20_000  # for wide tables: under this, looking up the knots costs more than the rows do
_MOST_BYTES = 96 << 20


@dataclass(frozen=True)
class Readable:
    """Some rows of a dataset, or a table in memory."""

    origin: str  # how messages name it
    available: dict[str, ColumnInfo]
    open: Callable[[Columns], AbstractContextManager[Sequence[Part]]]

    def spelled(self, names: Iterable[str]) -> Self:
        """A column that differs from one of these names only by letter case or spaces takes that name."""
        return replace(self, available=respell(self.available, names))

    def require(self, names: Iterable[str | None]) -> None:
        for name in filter(None, names):
            require_column(name, self.available, self.origin)


def readable(source: Source, dataset: Dataset, where: Equals | None, parts: int) -> Readable:
    return Readable(
        dataset.origin, describe(source, dataset), lambda columns: split(source, dataset, columns, where, parts)
    )


def key_of(column: str, cast: As) -> str:
    """A column's name in a chunk. The same column may be read both as a number and as a level."""
    return f"{cast}:{column}"


def unreadable(name: str) -> str:
    """The name of the column, present only where needed, that holds the text of a key's failed casts."""
    return f"unreadable:{name}"


def reading(cast: As, columns: Iterable[str]) -> Columns:
    return {key_of(column, cast): (column, cast) for column in columns}


def chunks(batches: Iterable[Batch]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0
    for batch in batches:
        table = pa.Table.from_batches([batch.data])
        for name, values in batch.unreadable.items():
            table = table.append_column(unreadable(name), values)
        held.append(table)
        rows, size = rows + len(table), size + table.nbytes
        if rows >= _ROWS or size >= (_BYTES if rows >= _LEAST_ROWS else _MOST_BYTES):
            yield _joined(held)
            held, rows, size = [], 0, 0
    if rows:
        yield _joined(held)


def _joined(tables: list[pa.Table]) -> pa.Table:
    """Levels are encoded here, once, since each is counted, hashed and stored."""
    table = pa.concat_tables(tables, promote_options="default")
    return pa.table(
        {
            key: whole(column.dictionary_encode()) if key.startswith(key_of("", "level")) else column
            for key, column in zip(table.column_names, table.columns, strict=True)
        }
    )
