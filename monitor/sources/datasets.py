"""Reading a dataset, wherever it is."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from hashlib import sha256

import pyarrow as pa

from monitor.config.datasets import Dataset
from monitor.sources import files, postgres, probes
from monitor.sources.columns import (
    As,
    Batch,
    Between,
    ColumnInfo,
    Equals,
    Part,
    Wanted,
    Where,
    respell,
    unreadable_error,
)
from monitor.sources.source import Source

__all__ = [
    "As",
    "Batch",
    "Between",
    "ColumnInfo",
    "Equals",
    "Part",
    "Wanted",
    "change_token",
    "describe",
    "read",
    "read_strictly",
    "split",
]


def describe(source: Source, dataset: Dataset, spelled: Iterable[str] = ()) -> dict[str, ColumnInfo]:
    """A column whose name differs from one in `spelled` only by letter case or spaces is listed under that one."""
    return respell((files if dataset.file else postgres).describe(source, dataset), spelled)


def read(source: Source, dataset: Dataset, columns: Wanted, where: Where = None) -> Iterator[Batch]:
    if dataset.file:
        return files.split(source, dataset, columns, where, 1)[0].batches()
    return postgres.read(source, dataset, columns, where)


def read_strictly(source: Source, dataset: Dataset, columns: Wanted, where: Where = None) -> Iterator[pa.RecordBatch]:
    """Refuses a value that fails its cast."""
    for batch in read(source, dataset, columns, where):
        for name, texts in batch.unreadable.items():
            raise unreadable_error(*columns[name], texts, dataset.origin)
        yield batch.data


def split(
    source: Source, dataset: Dataset, columns: Wanted, where: Where, parts: int
) -> AbstractContextManager[list[Part]]:
    """At most `parts` shares of the rows. Read within the block, they see one state of the data."""
    if dataset.file:
        return nullcontext([*files.split(source, dataset, columns, where, parts)])
    return postgres.split(source, dataset, columns, where, parts)


def change_token(source: Source, dataset: Dataset) -> str | None:
    """Cheap, and changes when the data may have. None if that cannot be told."""
    state = (files if dataset.file else probes).change_token(source, dataset)
    return state and sha256(state.encode()).hexdigest()[:32]
