"""One file, opened once and kept until it changes. A CSV is parsed once, into a temporary Parquet file of text."""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from monitor.config.datasets import Dataset
from monitor.errors import InputError, SourceError, UnfinishedError
from monitor.sources.casts import cast
from monitor.sources.columns import find_column, info_of, require_distinct
from monitor.sources.csv_text import layout_of, text_batches
from monitor.sources.inference import Evidence, Reading, decide
from monitor.sources.numbers import Mark
from monitor.sources.times import TimeSpelling
from monitor.sources.values import canonical_levels

T = TypeVar("T")

_FIRST, _LAST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_BATCH_CELLS = 2_000_000
_BATCH_ROWS = 131_072
_WRITING_SECONDS = 600  # a file that has not been touched for this long has been left by its writer


class ChangedError(UnfinishedError, SourceError):
    """The file changed under the reader."""


class CutShortError(UnfinishedError, InputError):
    """The file cannot be read as it is, but its writer may yet finish it."""


@dataclass(frozen=True)
class Stamp:
    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns)

    @property
    def holds(self) -> bool:
        return self.path.exists() and Stamp.of(self.path) == self

    @property
    def may_be_unfinished(self) -> bool:
        """Written to just now, and without the last bytes of a Parquet file or of a line."""
        if abs(time.time() - self.modified / 1e9) > _WRITING_SECONDS or not os.access(self.path, os.R_OK):
            return False
        with self.path.open("rb") as file:
            file.seek(max(0, self.size - 4))
            return self.size <= 4 or not file.read(4).endswith((b"PAR1", b"\n"))


@contextmanager
def unchanged(stamps: Sequence[Stamp]) -> Iterator[None]:
    """Whatever came of reading a file while it was being written, rows or an error, is void."""
    try:
        yield
    except InputError:
        if all(stamp.holds for stamp in stamps):
            raise
    for stamp in stamps:
        if not stamp.holds:
            raise ChangedError(f"File {stamp.path.name} changed while it was read. Try again when it is complete.")


@dataclass
class Sheet:
    origin: str
    path: Path  # of Parquet: the user's own file, or a temporary one
    readings: dict[str, Reading] = field(default_factory=dict)  # for columns that are stored as text
    constants: dict[str, str] = field(default_factory=dict)  # from folders named like run=2026-03-01
    decimal: Mark = "."
    scratch: TemporaryDirectory[str] | None = None  # removed when the sheet is dropped
    rows_passed_over: int = 0

    def __post_init__(self) -> None:
        self._memory: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self.metadata = pq.read_metadata(self.path)
        stored = self.metadata.schema.to_arrow_schema()
        require_distinct(stored.names, self.origin)
        self.constants = {name: value for name, value in self.constants.items() if name not in stored.names}
        self.readings |= _constant_readings(self.constants)
        # pandas stores an unnamed index as a column.
        self.types = {one.name: one.type for one in stored if not one.name.startswith("__index_level_")}
        self.types |= {name: reading.type for name, reading in self.readings.items()}
        self.columns = {name: info_of(kind) for name, kind in self.types.items()}
        self.columns |= {name: info_of(pa.float64()) for name, one in self.readings.items() if one.mostly_numbers}

    def remember(self, question: Hashable, answer: Callable[[], T]) -> T:
        with self._lock:
            if question not in self._memory:
                self._memory[question] = answer()
            found: T = self._memory[question]
            return found

    def rows_in(self, groups: Sequence[int]) -> int:
        return sum(self.metadata.row_group(group).num_rows for group in groups)

    def stored(self, columns: Sequence[str], groups: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [name for name in columns if name not in self.constants]
        rows = min(_BATCH_ROWS, _BATCH_CELLS // max(1, len(names)))
        with (
            reading(self.origin),
            pq.ParquetFile(self.path, metadata=self.metadata, buffer_size=2**16, pre_buffer=False) as file,
        ):
            for batch in file.iter_batches(rows, groups, names, use_threads=False) if groups else ():
                for name in set(columns) & set(self.constants):
                    batch = batch.append_column(name, pa.repeat(self.constants[name], batch.num_rows))
                yield batch

    def typed(self, batch: pa.RecordBatch, column: str) -> pa.Array:
        if column not in self.readings:
            return batch[column]
        return self.readings[column].apply(batch[column], column, self.origin)

    def groups_by_key(self, column: str) -> dict[str, Counter[int]]:
        """For each level of the column, its rows in each row group."""

        def count() -> dict[str, Counter[int]]:
            found: dict[str, Counter[int]] = defaultdict(Counter)
            for group in range(self.metadata.num_row_groups):
                for batch in self.stored([column], [group]):
                    counts = pc.value_counts(canonical_levels(self.typed(batch, column)))
                    for key, rows in zip(*(part.to_pylist() for part in counts.flatten()), strict=True):
                        found[key][group] += rows
            return dict(found)

        return self.remember(("groups", column), count)

    def time_ranges(self, column: str, times: TimeSpelling) -> list[tuple[datetime, datetime]]:
        """For each row group, its earliest and latest time. A value that cannot be read may be any time."""

        def span(group: int) -> tuple[datetime, datetime]:
            raw = pa.concat_arrays(
                [self.typed(batch, column) for batch in self.stored([column], [group])] or [pa.nulls(0)]
            )
            stamps = cast(raw, "time", times)
            if stamps.null_count > raw.null_count:
                return _FIRST, _LAST
            ends = pc.min_max(stamps).as_py()
            return ends["min"] or _LAST, ends["max"] or _FIRST

        return self.remember(("times", column, times), lambda: list(map(span, range(self.metadata.num_row_groups))))

    def find(self, column: str) -> str | None:
        return self.remember(("column", column), lambda: find_column(column, self.types))


_sheets: dict[Hashable, tuple[Sequence[Stamp], float, Sheet]] = {}
_opening: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)


def kept(name: Hashable, stamps: Sequence[Stamp], make: Callable[[], Sheet], period: float = 0) -> Sheet:
    """The sheet that was made under this name from these files in this period, or else a new one in its place."""
    with _opening[name]:
        if name not in _sheets or _sheets[name][:2] != (stamps, period):
            with unchanged(stamps):
                _sheets[name] = (stamps, period, make())
        return _sheets[name][2]


def forget_removed_files() -> None:
    for name, (stamps, _, _) in list(_sheets.items()):
        if not all(stamp.path.exists() for stamp in stamps):
            _sheets.pop(name, None)


def open_sheet(stamp: Stamp, dataset: Dataset, timezone: str) -> Sheet:
    def make() -> Sheet:
        origin = f"file {stamp.path.name}"
        constants = _folder_values(stamp.path, dataset)
        with reading(origin):
            with stamp.path.open("rb") as file:
                parquet = file.read(4) == b"PAR1" or stamp.path.suffix.lower() == ".parquet"
            if parquet:
                return Sheet(origin, stamp.path, constants=constants)
            return replace(_parse_csv(stamp.path, dataset, timezone), constants=constants)

    options = (dataset.file, dataset.delimiter, dataset.decimal, dataset.encoding, dataset.time_format, timezone)
    try:
        return kept((stamp.path, options), [stamp], make)
    except InputError as error:
        if stamp.may_be_unfinished:
            raise CutShortError(str(error)) from None
        raise


def scratch_file() -> tuple[TemporaryDirectory[str], Path]:
    scratch = TemporaryDirectory(prefix="scorewatch-")
    return scratch, Path(scratch.name) / "rows.parquet"


@contextmanager
def reading(origin: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        cause = (getattr(error, "strerror", None) or str(error)).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot read {origin}: {cause}. It must be a complete Parquet or CSV file.") from None


def _parse_csv(path: Path, dataset: Dataset, timezone: str) -> Sheet:
    layout = layout_of(path, dataset)
    times = TimeSpelling(timezone, dataset.time_format)
    evidence = {name: Evidence() for name in layout.names}
    scratch, spool = scratch_file()
    schema = pa.schema(dict.fromkeys(layout.names, pa.string()))
    with pq.ParquetWriter(spool, schema, compression="none", use_dictionary=False, write_statistics=False) as writer:
        for batch in text_batches(path, dataset, layout):
            for name, seen in evidence.items():
                seen.add(batch[name], times)
            if batch.num_rows:
                writer.write_batch(batch)
    for name, seen in evidence.items():
        if name.lower().endswith("version") and seen.fractional:  # 1.10 is not 1.1
            seen.kinds = {"text"}
    readings, decimal = decide(evidence, times, dataset.decimal, layout.delimiter == ";")
    return Sheet(f"file {path.name}", spool, readings, decimal=decimal, scratch=scratch)


def _folder_values(path: Path, dataset: Dataset) -> dict[str, str]:
    """Only the folders that a pattern or a search found, not those that the user wrote out."""
    written = set(dataset.file.parts if dataset.file else ())
    pairs = (part.partition("=") for part in path.parent.parts if "=" in part and part not in written)
    return {name: unquote(value) for name, _, value in pairs}


def _constant_readings(constants: dict[str, str]) -> dict[str, Reading]:
    evidence = {name: Evidence() for name in constants}
    for name, value in constants.items():
        evidence[name].add(pa.array([value]), TimeSpelling())
    return decide(evidence, TimeSpelling(), ".", semicolons=False)[0]
