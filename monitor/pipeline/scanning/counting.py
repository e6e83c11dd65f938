"""Connects chunks to tallies. References, runs and tables in memory are all counted through here."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from monitor.config.model import ColumnRules, Model
from monitor.pipeline.scanning.chunks import Columns, Readable, chunks, key_of, reading, unreadable
from monitor.pipeline.scanning.compute import on_threads, thread_count
from monitor.sources.datasets import As, ColumnInfo, Part
from monitor.sources.values import level_of
from monitor.stats.arrays import decoded, encoded, texts
from monitor.stats.columns import LevelTally, NumericTally
from monitor.stats.grid import ColumnGrid, Grid, LevelGrid, NumericGrid
from monitor.stats.rows import Levels
from monitor.stats.summary import Summary
from monitor.stats.tally import Chunk, Tally

_SAMPLE_CELLS = 5_000_000
_PADDED_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})\.\d*0")
_BOOLEANS = (("true", "t", "1"), ("false", "f", "0"))  # "Yes" or "Y" in place of a boolean is a recode


@dataclass(frozen=True)
class Counting:
    """What can be counted of one version's grid, in a dataset that has these columns."""

    model: Model
    grid: Grid
    available: Mapping[str, ColumnInfo]

    @cached_property
    def grids(self) -> dict[str, ColumnGrid]:
        return {name: grid for name, grid in self._wanted.items() if name in self.available and not self._fault(name)}

    @cached_property
    def segments(self) -> list[str]:
        return usable(self.model.segments, "level", self.available)

    @cached_property
    def keys(self) -> dict[str, str]:
        return {name: key_of(name, cast_for(grid)) for name, grid in self.grids.items()}

    @property
    def columns(self) -> Columns:
        counted: Columns = {self.keys[name]: (name, cast_for(grid)) for name, grid in self.grids.items()}
        return counted | reading("level", self.segments)

    @cached_property
    def sampled(self) -> dict[str, str]:
        """A sample's columns, and their keys in a chunk. A segment that is also a feature has the feature's type."""
        return {name: key_of(name, "level") for name in self.segments} | self.keys

    def sample_rows(self, wanted: int) -> int:
        return min(wanted, _SAMPLE_CELLS // max(len(self.sampled), 1))

    def new_tally(self) -> Tally:
        rules = self.model.columns
        return Tally({name: new_column(grid, rules.get(name)) for name, grid in self.grids.items()}, self.segments)

    def chunk(self, table: pa.Table, arms: Levels | None) -> Chunk:
        for name, spellings in self._spellings.items():
            levels, codes = encoded(table[key := self.keys[name]])
            respelled = decoded([spellings.get(level.lower(), level) for level in levels.to_pylist()], codes)
            table = table.set_column(table.column_names.index(key), key, respelled)
        names = set(table.column_names)
        return Chunk(
            rows=len(table),
            columns={name: table[key] for name, key in self.keys.items()},
            unreadable={name: table[unreadable(key)] for name, key in self.keys.items() if unreadable(key) in names},
            segments={name: table[key_of(name, "level")] for name in self.segments},
            arms=arms,
        )

    def summary(self, tally: Tally) -> Summary:
        summary = tally.summary()
        summary.absent = [
            name for name in {**self._wanted, **dict.fromkeys(self.grid.segments)} if name not in self.available
        ]
        summary.failed = {
            name: fault for name in self._wanted if name in self.available and (fault := self._fault(name))
        }
        return summary

    @cached_property
    def _wanted(self) -> dict[str, ColumnGrid]:
        scores = [name for name in self.model.score_columns if name not in self.grid.columns and name in self.available]
        return self.grid.columns | {name: NumericGrid() for name in scores}

    @cached_property
    def _spellings(self) -> dict[str, dict[str, str]]:
        levelled = {name: grid for name, grid in self.grids.items() if isinstance(grid, LevelGrid)}
        return {name: found for name, grid in levelled.items() if (found := _spellings(grid, self.available[name]))}

    def _fault(self, name: str) -> str | None:
        column, kind = self.available[name], self._wanted[name].kind
        if _can_read(column, cast_for(self._wanted[name])):
            return None
        return f"its type is {column.native}, but it is {kind} in the reference"


def count_features(model: Model, grid: Grid, rows: Readable) -> Summary:
    """Without ids, versions or arms."""
    counting = Counting(model, grid, rows.available)

    def count(part: Part) -> Tally:
        tally = counting.new_tally()
        for chunk in chunks(part.batches()):
            tally.add(counting.chunk(chunk, arms=None))
        return tally

    total = counting.new_tally()
    if counting.columns:
        with rows.open(counting.columns) as parts:
            for tally in on_threads(thread_count(), count, parts):
                total.merge(tally)
    return counting.summary(total)


def cast_for(grid: ColumnGrid) -> As:
    return "number" if isinstance(grid, NumericGrid) else "level"


def _can_read(column: ColumnInfo, cast: As) -> bool:
    return column.type != "unsupported" and not (cast == "number" and column.type in ("date", "time"))


def usable(names: Iterable[str], cast: As, available: Mapping[str, ColumnInfo]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name in available and _can_read(available[name], cast)]


def new_column(grid: ColumnGrid, rules: ColumnRules | None = None) -> NumericTally | LevelTally:
    rules = rules or ColumnRules()
    if isinstance(grid, NumericGrid):
        return NumericTally(grid, rules.min, rules.max, None if rules.allowed is None else _numbers(rules))
    return LevelTally(grid, None if rules.allowed is None else texts([level_of(value) for value in rules.allowed]))


def _spellings(grid: LevelGrid, column: ColumnInfo) -> dict[str, str]:
    """The reference's level for each way to write it that shows only how the values were exported or typed."""
    levels = set(grid.levels)
    if len(levels) <= 2 and (levels <= {"true", "false"}) != (column.type == "boolean"):
        return {word: level for level in grid.levels for words in _BOOLEANS if level.lower() in words for word in words}
    if column.type in ("integer", "number"):  # codes such as "2.50", in a CSV where all look like numbers
        numbers = {level_of(float(level)): level for level in grid.levels if _PADDED_NUMBER.fullmatch(level)}
        return {number: level for number, level in numbers.items() if number not in levels}
    return {}


def _numbers(rules: ColumnRules) -> list[float]:
    numbers = []
    for value in rules.allowed or []:
        with suppress(ValueError):  # no number equals it
            numbers.append(float(value))
    return numbers
