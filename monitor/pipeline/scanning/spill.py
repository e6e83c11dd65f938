"""Chunks set aside in a temporary file, to be read again by column or by row."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO, Self

import pyarrow as pa

from monitor.errors import ScorewatchError

_IN_MEMORY_BYTES = 48 << 20


@dataclass(frozen=True)
class _Piece:
    rows: int
    places: dict[str, tuple[int, int]]  # each column's offset and length in the file


@dataclass(frozen=True)
class Spill:
    file: IO[bytes]
    lock: Lock = field(default_factory=Lock)
    pieces: list[_Piece] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def append(self, chunk: pa.Table) -> None:
        self.pieces.append(_Piece(len(chunk), {name: self._write(chunk[name]) for name in chunk.column_names}))

    def shares(self, count: int) -> list[Self]:
        """At most so many, in order."""
        size = -(-len(self.pieces) // count)
        return [replace(self, pieces=self.pieces[at : at + size]) for at in range(0, len(self.pieces), size)]

    def chunks(self, names: Collection[str]) -> Iterator[pa.Table]:
        """With those of the columns that each has."""
        for piece in self.pieces:
            yield pa.table({name: self._read(*piece.places[name]) for name in names if name in piece.places})

    def column(self, name: str) -> pa.ChunkedArray:
        return pa.concat_tables(self.chunks([name])).column(0)

    def _write(self, column: pa.ChunkedArray) -> tuple[int, int]:
        sink, table = pa.BufferOutputStream(), pa.table({"": column})
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        with self.lock:
            try:
                return self.file.seek(0, 2), self.file.write(sink.getvalue())
            except OSError as error:
                raise ScorewatchError(
                    f"The reference could not be set aside in the temporary folder: {error.strerror}. "
                    "Point TMPDIR at a disk with room for 8 bytes a value."
                ) from None

    def _read(self, offset: int, length: int) -> pa.ChunkedArray:
        with self.lock:
            self.file.seek(offset)
            data = self.file.read(length)
        return pa.ipc.open_stream(data).read_all().column(0)


@contextmanager
def new_spill() -> Iterator[Spill]:
    with SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="scorewatch-") as file:
        yield Spill(file)
