"""From the types that a source has to the four that the monitor reads. Every source goes through here."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.sources.columns import As, Batch, Between, ColumnInfo, Wanted, Where, info_of, require_column
from monitor.sources.numbers import Mark, parse_numbers, present
from monitor.sources.times import ZONED, AmbiguousDateError, TimeSpelling, parse_times, to_utc
from monitor.sources.values import canonical_ids, canonical_levels, plain, without

_QUOTED_CHARACTERS = 80
_TYPES = {"number": pa.float64(), "level": pa.string(), "id": pa.string(), "time": ZONED}


@dataclass(frozen=True)
class Selection:
    """What to read, with each column under the name that the source really has for it."""

    wanted: Wanted
    where: Where
    columns: dict[str, ColumnInfo]  # those that `wanted` and `where` name
    origin: str

    def batch(self, raw: Mapping[str, pa.Array], times: TimeSpelling, decimal: Mark = ".") -> Batch:
        """Casts the source's arrays. The source has applied Equals; Between is made exact here."""
        keep = None
        arrays, unreadable = {}, {}
        if isinstance(self.where, Between):
            stamps = self._cast(raw, self.where.column, "time", times, decimal)
            # A time that cannot be read may belong in the window: the row stays, so that it is reported.
            keep = _within(stamps, self.where)
            if (self.where.column, "time") in self.wanted.values():
                keep = pc.or_(keep, _lost(raw[self.where.column], stamps))
            raw = {column: array.filter(keep) for column, array in raw.items()}
        for name, (column, kind) in self.wanted.items():
            arrays[name] = self._cast(raw, column, kind, times, decimal)
            if arrays[name].null_count > raw[column].null_count:
                lost = _lost(raw[column], arrays[name])
                if lost.true_count:
                    unreadable[name] = without(_quoted(raw[column]), pc.invert(lost))
        return Batch(pa.record_batch(arrays), unreadable)

    def _cast(self, raw: Mapping[str, pa.Array], column: str, kind: As, times: TimeSpelling, decimal: Mark) -> pa.Array:
        if kind == "number" and raw[column].type == _TYPES[kind]:
            return raw[column]
        info = self.columns[column]
        if kind == "id" and info.type == "integer" and info.native != "uint64":
            return raw[column].cast(pa.int64())
        try:
            return cast(raw[column], kind, times, decimal)
        except AmbiguousDateError as error:
            raise InputError(f"In column {column!r} of {self.origin}, {error}") from None


def select(described: Mapping[str, ColumnInfo], wanted: Wanted, where: Where, origin: str) -> Selection:
    real = {name: (require_column(column, described, origin), kind) for name, (column, kind) in wanted.items()}
    names = [column for column, _ in real.values()]
    if where:
        names.append(require_column(where.column, described, origin))
        where = replace(where, column=names[-1])
    return Selection(real, where, {name: described[name] for name in names}, origin)


def cast(array: pa.Array, kind: As, times: TimeSpelling, decimal: Mark = ".") -> pa.Array:
    """Null where a value cannot be read as `kind`."""
    array = plain(array)
    match kind, info_of(array.type).type:
        case _, "unsupported":
            pass
        case "level", _:
            return canonical_levels(array)
        case "id", _:
            return canonical_ids(array)
        case "number", "text":
            return parse_numbers(array, decimal, pa.float64())
        case "number", "number" | "integer" | "boolean":
            # Arrow's own cast of a decimal can miss the nearest float.
            return (array.cast(pa.string()) if pa.types.is_decimal(array.type) else array).cast(
                pa.float64(), safe=False
            )
        case "time", "date" | "time":
            return to_utc(array, times.timezone)
        case "time", _:
            return to_utc(parse_times(canonical_levels(array), times), times.timezone)
    return pa.nulls(len(array), _TYPES[kind])


def _lost(raw: pa.Array, result: pa.Array) -> pa.Array:
    """The rows that had a value before the cast and have none after it."""
    raw = plain(raw)
    if pa.types.is_string(raw.type):
        raw = present(raw)
    had_value = pc.and_kleene(raw.is_valid(), pc.is_finite(raw)) if pa.types.is_floating(raw.type) else raw.is_valid()
    return pc.and_(had_value, result.is_null())


def _quoted(raw: pa.Array) -> pa.Array:
    if info_of(raw.type).type == "unsupported":
        return pa.repeat(f"a value of type {raw.type}", len(raw))
    return pc.utf8_slice_codeunits(canonical_levels(raw), 0, _QUOTED_CHARACTERS)


def _within(stamps: pa.Array, window: Between) -> pa.Array:
    keep = stamps.is_valid()
    for compare, bound in ((pc.greater, window.after), (pc.less_equal, window.until)):
        if bound:
            keep = pc.and_kleene(keep, compare(stamps, pa.scalar(bound, ZONED)))
    return keep
