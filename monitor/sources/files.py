"""Parquet and CSV files as streams of batches."""

import glob
import logging
import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.datasets import Dataset, Predictions
from monitor.config.model import Model
from monitor.errors import InputError, UnfinishedError, suggest
from monitor.sources.casts import Selection, select
from monitor.sources.columns import ROWS_TO_SPLIT, As, Batch, Between, ColumnInfo, Equals, Wanted, Where, find_column
from monitor.sources.file_queries import run_query, sorted_by
from monitor.sources.run_refs import RunRef, earlier, earliest_times, require_few
from monitor.sources.sheets import Sheet, Stamp, forget_removed_files, kept, open_sheet, unchanged
from monitor.sources.source import Source
from monitor.sources.sql import reads_clock, strings_in
from monitor.sources.times import TimeSpelling
from monitor.sources.values import canonical_levels, constant
from monitor.stats.arrays import encoded, to_numpy

# Sorting a file costs about as much as reading it this many times.
_SORT_COST = 4
_CLOCK_SECONDS = 60  # how long the result of a query that reads the clock is kept

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FilePart:
    source: Source
    dataset: Dataset
    stamps: list[Stamp]
    selection: Selection
    place: int = 0
    parts: int = 1

    def batches(self) -> Iterator[Batch]:
        with unchanged(self.stamps):
            yield from self._read()

    def _read(self) -> Iterator[Batch]:
        sheets = _sheets(self.source, self.dataset, self.stamps)
        times = TimeSpelling(self.source.timezone, self.dataset.time_format)
        where = self.selection.where
        if self.parts == 1 and where:
            sheets = [_best_order(sheet, where, times) for sheet in sheets]
        groups = [(sheet, group) for sheet in sheets for group in _groups(sheet, where, times)]
        for sheet, group in groups[self.place :: self.parts]:
            yield from _batches(sheet, [group], self.selection, times)


def describe(source: Source, dataset: Dataset) -> dict[str, ColumnInfo]:
    return _columns(_sheets(source, dataset, _stamps(source, dataset)))


def split(source: Source, dataset: Dataset, wanted: Wanted, where: Where, parts: int) -> list[FilePart]:
    stamps = _stamps(source, dataset)
    sheets = _sheets(source, dataset, stamps)
    selection = select(_columns(sheets), wanted, where, dataset.origin)
    if dataset.query:  # its rows may come in another order on another worker
        return [FilePart(source, dataset, stamps, selection)]
    times = TimeSpelling(source.timezone, dataset.time_format)
    groups = {stamp: _groups(sheet, selection.where, times) for stamp, sheet in zip(stamps, sheets, strict=True)}
    stamps = [stamp for stamp in stamps if groups[stamp]]
    rows = [count for stamp in stamps for count in groups[stamp].values()]
    parts = 1 if sum(rows) < ROWS_TO_SPLIT else min(parts, len(rows))
    return [FilePart(source, dataset, stamps, selection, place, parts) for place in range(parts)]


def change_token(source: Source, dataset: Dataset) -> str | None:
    if dataset.query and reads_clock(dataset.query):
        return None
    forget_removed_files()
    return repr([*_stamps(source, dataset), *_joined_stamps(source, dataset)])


def survey(source: Source, model: Model) -> list[RunRef]:
    """All runs, each with the earliest value of its time column. Only files that have changed are read."""
    dataset = model.predictions
    sheets = _sheets(source, dataset, _stamps(source, dataset))
    columns = _columns(sheets)
    wanted: dict[str, tuple[str, As]] = {"key": (dataset.run, "level")}
    wanted |= {"time": (dataset.time, "time")} if dataset.time else {}
    wanted |= {f"score {name}": (name, "number") for name in model.score_columns if find_column(name, columns)}
    selection = select(columns, wanted, None, dataset.origin)
    times: dict[str, datetime | None] = {}
    marks: dict[str, tuple[int, int]] = {}
    for sheet in sheets:
        for key, (earliest, rows, checksum) in _survey_sheet(source, model, sheet, selection).items():
            times[key] = earlier(earliest, times.get(key))
            before = marks.get(key, (0, 0))
            marks[key] = (before[0] + rows, before[1] + checksum)
    return [RunRef(key, times[key], f"{rows}:{checksum}") for key, (rows, checksum) in marks.items()]


def _survey_sheet(
    source: Source, model: Model, sheet: Sheet, selection: Selection
) -> dict[str, tuple[datetime | None, int, int]]:
    """For each run: its earliest time, its rows, and a checksum of its scores in their order."""
    dataset = model.predictions

    def look() -> dict[str, tuple[datetime | None, int, int]]:
        runs: dict[str, tuple[datetime | None, int, int]] = {}
        spelling = TimeSpelling(source.timezone, dataset.time_format)
        for batch in _batches(sheet, range(sheet.metadata.num_row_groups), selection, spelling):
            times = earliest_times([batch], dataset) if dataset.time else {}
            data = batch.data.filter(batch.data["key"].is_valid())
            keys, codes = encoded(data["key"])
            scores = [to_numpy(data[name]) for name in data.schema.names if name.startswith("score ")]
            ordered = np.column_stack(scores or [np.zeros(len(codes))])[np.argsort(codes, kind="stable")]
            shares = np.split(ordered, np.cumsum(np.bincount(codes))[:-1])
            for key, share in zip(keys.to_pylist(), shares, strict=False):
                earliest, rows, checksum = runs.get(key, (None, 0, 0))
                earliest = earlier(earliest, times.get(key))
                runs[key] = (earliest, rows + len(share), zlib.crc32(share.tobytes(), checksum))
            require_few(len(runs), dataset)
        return runs

    return sheet.remember(("survey", *selection.wanted.items()), look)


def unfinished(source: Source, dataset: Dataset) -> dict[Path, UnfinishedError]:
    """The dataset's files that are still being written, each with why it cannot be read yet."""
    recent = [stamp for stamp in _all_stamps(dataset) if stamp.may_be_unfinished] if dataset.file else []
    return {stamp.path: error for stamp in recent if (error := _try_opening(stamp, dataset, source.timezone))}


@lru_cache(maxsize=64)
def _try_opening(stamp: Stamp, dataset: Dataset, timezone: str) -> UnfinishedError | None:
    try:
        open_sheet(stamp, dataset, timezone)
    except UnfinishedError as error:
        log.warning("file.unfinished", extra={"file": stamp.path.name, "error": str(error)})
        return error.with_traceback(None)
    return None


def _stamps(source: Source, dataset: Dataset) -> list[Stamp]:
    """Finished runs need not wait for the next one's file. Any other dataset is read whole or not at all."""
    stamps = _all_stamps(dataset)
    waiting = unfinished(source, dataset) if isinstance(dataset, Predictions) and len(stamps) > 1 else {}
    return [stamp for stamp in stamps if stamp.path not in waiting] or stamps


def _all_stamps(dataset: Dataset) -> list[Stamp]:
    assert dataset.file
    if not (paths := _matching(dataset.file)):
        folder = dataset.file.parent
        nearby = [path.name for path in folder.iterdir() if not path.name.startswith(".")] if folder.is_dir() else []
        advice = suggest(dataset.file.name, sorted(nearby)) if nearby else "Paths are relative to scorewatch.toml."
        raise InputError(f"There is no file {dataset.file}. {advice}")
    return [Stamp.of(path) for path in paths]


def _matching(pattern: Path) -> list[Path]:
    if pattern.is_file():
        return [pattern]
    # The folders that exist are not patterns, whatever brackets their names hold.
    root = next(folder for folder in (pattern, *pattern.parents) if folder.is_dir())
    rest = "**/*" if root == pattern else str(pattern.relative_to(root))
    found = [Path(name) for name in glob.glob(rest, root_dir=root, recursive=True)]  # noqa: PTH207
    # Writers such as Spark keep their notes and unfinished work under names that start with an underscore.
    visible = [root / path for path in found if not any(part.startswith("_") for part in path.parts)]
    # An empty file is one that its writer has only just opened.
    return sorted(path for path in visible if path.is_file() and path.stat().st_size)


def _joined_stamps(source: Source, dataset: Dataset) -> list[Stamp]:
    """Of the further files that the query names."""
    names = [name for name in strings_in(dataset.query or "") if any(kind in name for kind in (".parquet", ".csv"))]
    return [Stamp.of(path) for name in names for path in _matching(source.folder / name)]


def _sheets(source: Source, dataset: Dataset, stamps: list[Stamp]) -> list[Sheet]:
    sheets = [open_sheet(stamp, dataset, source.timezone) for stamp in stamps]
    if not (query := dataset.query):
        return sheets
    inputs = [*stamps, *_joined_stamps(source, dataset)]
    period = time.time() // _CLOCK_SECONDS if reads_clock(query) else 0
    return [kept((source, dataset), inputs, lambda: run_query(source, query, sheets, dataset.origin), period)]


def _columns(sheets: Sequence[Sheet]) -> dict[str, ColumnInfo]:
    """Where files disagree on a type, the wider one. Each file's values are still read by its own."""
    columns: dict[str, ColumnInfo] = {}
    for types in dict.fromkeys(tuple(sheet.columns.items()) for sheet in sheets):
        before = dict(columns)
        for name, info in types:
            name = find_column(name, before) or name
            columns[name] = _wider(columns.get(name), info)
    return columns


def _wider(one: ColumnInfo | None, other: ColumnInfo) -> ColumnInfo:
    if one is None or one.native == "null":
        return other
    if other.native == "null" or one.type == other.type:
        return one
    for pair, wider in (({"integer", "number"}, "number"), ({"date", "time"}, "time")):
        if {one.type, other.type} == pair:
            return one if one.type == wider else other
    return ColumnInfo("text", "mixed")


def _groups(sheet: Sheet, where: Where, times: TimeSpelling) -> dict[int, int]:
    """The row groups to read, each with the most rows that are wanted of it."""
    groups: Sequence[int] = range(sheet.metadata.num_row_groups)
    if where:
        if not (column := sheet.find(where.column)):
            return {}
        if isinstance(where, Equals):
            return dict(sheet.groups_by_key(column).get(where.key, {}))
        groups = [
            group
            for group, (earliest, latest) in enumerate(sheet.time_ranges(column, times))
            if not (where.after and latest <= where.after) and not (where.until and earliest > where.until)
        ]
    return {group: sheet.rows_in([group]) for group in groups}


def _best_order(sheet: Sheet, where: Equals | Between, times: TimeSpelling) -> Sheet:
    """Once reading past other rows has cost as much as a sort would, sorts: replaying history then stays linear."""
    groups, column = _groups(sheet, where, times), sheet.find(where.column)
    sheet.rows_passed_over += sheet.rows_in(list(groups)) - (sum(groups.values()) if isinstance(where, Equals) else 0)
    if (
        not column
        or column in sheet.constants
        or not groups
        or sheet.rows_passed_over < _SORT_COST * max(sheet.metadata.num_rows, ROWS_TO_SPLIT)
    ):
        return sheet
    return sheet.remember(("sorted", column), lambda: sorted_by(sheet, column))


def _batches(sheet: Sheet, groups: Sequence[int], selection: Selection, times: TimeSpelling) -> Iterator[Batch]:
    """A column that this file lacks, and others have, is null."""
    names = {column: sheet.find(column) for column in selection.columns}
    where = selection.where
    for stored in sheet.stored(list(filter(None, names.values())), groups):
        if isinstance(where, Equals):
            chosen = pc.equal(canonical_levels(sheet.typed(stored, names[where.column] or "")), constant(where.key))
            stored = stored if chosen.true_count == len(chosen) else stored.filter(chosen)
        if stored.num_rows:
            raw = {
                column: sheet.typed(stored, name) if name else pa.nulls(stored.num_rows)
                for column, name in names.items()
            }
            yield selection.batch(raw, times, sheet.decimal)
