"""Chunks set aside in a temporary file, to be read again by column or by row."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.stats.arrays import plain_text, to_arrow

_IN_MEMORY_BYTES = 48 << 20


@dataclass(frozen=True)
class _Piece:
    rows: int
    places: dict[str, tuple[int, int]]  # each column's offset and length in the file


class Spill:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = Lock()
        self._pieces: list[_Piece] = []

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self._pieces)

    def append(self, chunk: pa.Table) -> None:
        places = {}
        for name in chunk.column_names:
            sink, column = pa.BufferOutputStream(), chunk.select([name])
            with pa.ipc.new_stream(sink, column.schema) as stream:
                stream.write_table(column)
            data = sink.getvalue()
            with self._lock:
                places[name] = self._file.seek(0, 2), self._file.write(data)
        self._pieces.append(_Piece(len(chunk), places))

    def chunks(self, names: Collection[str]) -> Iterator[pa.Table]:
        """With those of the columns that each has."""
        for piece in self._pieces:
            yield pa.table({name: self._read(*piece.places[name]) for name in names if name in piece.places})

    def take(self, names: Collection[str], rows: NDArray[np.int64]) -> pa.Table:
        """These rows, in this order."""
        order = rows.argsort()
        ends = np.cumsum([piece.rows for piece in self._pieces])
        wanted = np.split(rows[order], rows[order].searchsorted(ends[:-1]))
        taken = [
            plain_text(chunk.take(to_arrow(own - (end - len(chunk)))))
            for chunk, own, end in zip(self.chunks(names), wanted, ends, strict=True)
        ]
        return pa.concat_tables(taken).take(to_arrow(order.argsort()))

    def _read(self, offset: int, length: int) -> pa.ChunkedArray:
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(length)
        return pa.ipc.open_stream(data).read_all().column(0)


@contextmanager
def new_spill() -> Iterator[Spill]:
    with SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="scorewatch-") as file:
        yield Spill(file)
