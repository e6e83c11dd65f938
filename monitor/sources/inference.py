"""The type of a column of text, decided from all its values."""

from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.sources.numbers import Mark, bare, parse_numbers, pattern, present, try_cast
from monitor.sources.times import (
    NAIVE,
    ZONED,
    AmbiguousDateError,
    TimeSpelling,
    parse_time,
    parse_times,
    shown_order,
    to_utc,
)
from monitor.sources.values import without
from monitor.stats.arrays import texts

_TRUE = ["true", "True", "TRUE"]
_FALSE = ["false", "False", "FALSE"]
_NUMBERS_A_STRAY = 40  # "about 12" among this many different numbers is a slip, and not a level
_MARKS: tuple[Mark, Mark] = (".", ",")


@dataclass
class Evidence:
    """What the values of one column have shown so far."""

    kinds: set[str] = field(default_factory=set)  # of "boolean", "number", "time" and "text"
    words: bool = False  # some cells say "NA" or the like
    fractional: bool = False  # some numbers are not written as integers
    code: bool = False  # some integers have a leading zero, or too many digits for a number
    numbers: int = 0  # distinct ones, batch by batch
    strays: int = 0  # the same for what is no number
    marks: set[Mark] = field(default_factory=set)  # decimal marks that some value must have
    clock: bool = False
    zoned: bool = False
    orders: set[bool] = field(default_factory=set)  # whether the day must come first
    doubtful: str | None = None  # a value such as 1,234 or 01/02/2026

    def add(self, text: pa.Array, times: TimeSpelling) -> None:
        if "text" in self.kinds or len(self.kinds) > 1 or text.null_count == len(text):
            return
        if self.kinds == {"number"} and self._adds_nothing(text):
            return
        values = present(distinct := pc.unique(text).drop_null()).drop_null()
        self.words |= len(values) < len(distinct) and pc.any(pc.match_substring_regex(distinct, r"\S")).as_py()
        if not len(values):
            return
        if _all(pc.is_in(values, value_set=texts(_TRUE + _FALSE))):
            self.kinds.add("boolean")
        elif self._add_numbers(values):
            self.kinds.add("number")
        else:
            self.kinds.add("time" if self._add_times(values, times) else "text")

    def _adds_nothing(self, text: pa.Array) -> bool:
        """The quick way through a large file: plain numbers, like those before them."""
        if self.marks == {"."}:
            return try_cast(text, pa.float64()) is not None
        integers = try_cast(text, pa.int64())
        return integers is not None and integers.cast(pa.string()).equals(text)

    def _add_numbers(self, values: pa.Array) -> bool:
        """False if there are too many strays for a column of numbers."""
        if not pc.any(pc.match_substring_regex(values[:_NUMBERS_A_STRAY], r"^[^A-Za-z]*\d|^-?[iI]nf")).as_py():
            return self.kinds == {"number"} and self._bears(len(values))
        digits = bare(values)
        point, comma = (pc.match_substring_regex(digits, pattern(mark)) for mark in _MARKS)
        numeric = pc.or_(point, comma)
        self.numbers += numeric.true_count
        if not self._bears(numeric.false_count):
            return False
        self.marks |= {
            mark for mark, other in zip(_MARKS, (comma, point), strict=True) if other.true_count < numeric.true_count
        }
        digits = digits.filter(numeric)
        marked = digits.filter(pc.match_substring_regex(digits, "[.,]"))
        self.doubtful = self.doubtful or (marked[0].as_py() if len(marked) else None)
        whole = _all(pc.match_substring_regex(digits, r"^[-+]?\d+$"))
        self.fractional |= not whole or pc.any(pc.ends_with(values, "%")).as_py()
        self.code |= pc.any(pc.match_substring_regex(digits, r"^0\d+$")).as_py()
        self.code |= whole and try_cast(pc.ascii_ltrim(digits, "+"), pa.int64()) is None
        return True

    def _bears(self, strays: int) -> bool:
        self.strays += strays
        return self.strays * _NUMBERS_A_STRAY <= self.numbers

    def _add_times(self, values: pa.Array, times: TimeSpelling) -> bool:
        if not times.format and _all(pc.match_substring_regex(values, r"^\d{4}-\d\d-\d\d")):
            for kind in (pa.date32(), NAIVE, ZONED):
                if try_cast(values, kind) is not None:
                    self.clock |= kind != pa.date32()
                    self.zoned |= kind == ZONED
                    return True
        for scalar in values:
            value = scalar.as_py()
            try:
                moment = parse_time(value, times)
            except AmbiguousDateError:
                self.doubtful = self.doubtful or value
                moment = parse_time(value, TimeSpelling(day_first=True))
            if moment is None:
                return False
            self.orders |= {order for order in [shown_order(value)] if order is not None}
            self.clock |= isinstance(moment, datetime)
            self.zoned |= isinstance(moment, datetime) and moment.tzinfo is not None
        return True


@dataclass(frozen=True)
class Reading:
    """How one column's text becomes values."""

    type: pa.DataType
    decimal: Mark
    times: TimeSpelling
    doubt: str | None = None  # why it cannot be read until the user says how
    mostly_numbers: bool = False  # left as text, so that the cast can report the strays

    def apply(self, text: pa.Array, column: str, origin: str) -> pa.Array:
        if self.doubt:
            raise InputError(f"In column {column!r} of {origin}, {self.doubt}")
        if pa.types.is_null(self.type):
            return pa.nulls(len(text))
        if pa.types.is_string(self.type):
            return pc.utf8_trim_whitespace(text)
        if pa.types.is_boolean(self.type):
            text = present(text)
            return without(pc.is_in(text, value_set=texts(_TRUE)), text.is_null())
        if pa.types.is_temporal(self.type):
            times = parse_times(text, self.times)
            return to_utc(times, self.times.timezone) if self.type == ZONED else times.cast(self.type)
        return parse_numbers(text, self.decimal, self.type)


def decide(
    columns: dict[str, Evidence], times: TimeSpelling, decimal: Mark | None, semicolons: bool
) -> tuple[dict[str, Reading], Mark]:
    """Each column's reading, and the file's decimal mark. What a column leaves open, the other columns may settle."""
    marks = {mark for one in columns.values() if one.kinds == {"number"} for mark in one.marks}
    orders = {order for one in columns.values() if one.kinds == {"time"} for order in one.orders}
    decimal = decimal or (marks.pop() if len(marks) == 1 else None)
    day_first = orders.pop() if len(orders) == 1 else None
    readings = {name: _reading(one, times, decimal, day_first, semicolons) for name, one in columns.items()}
    return readings, decimal or "."


def _reading(
    seen: Evidence, times: TimeSpelling, decimal: Mark | None, day_first: bool | None, semicolons: bool
) -> Reading:
    if not seen.kinds:
        return Reading(pa.string() if seen.words else pa.null(), ".", times)
    if seen.kinds == {"boolean"}:
        return Reading(pa.bool_(), ".", times)
    if seen.kinds == {"number"} and len(seen.marks) < 2 and not (seen.code and not seen.fractional):
        mark, doubt = next(iter(seen.marks), decimal), None
        # Where semicolons separate the cells, a point often sets off thousands.
        if mark is None and seen.doubtful and ("," in seen.doubtful or semicolons):
            doubt = (
                f"{seen.doubtful!r} could have three decimals or be in the thousands. "
                'Set decimal = "." or decimal = "," for this dataset (--decimal on the command line).'
            )
        if seen.strays:
            return Reading(pa.string(), mark or ".", times, doubt, mostly_numbers=True)
        return Reading(pa.float64() if seen.fractional else pa.int64(), mark or ".", times, doubt)
    if seen.kinds == {"time"} and len(seen.orders) < 2:
        times = TimeSpelling(times.timezone, times.format, next(iter(seen.orders), day_first))
        doubt = str(AmbiguousDateError(seen.doubtful)) if seen.doubtful and times.order is None else None
        return Reading(ZONED if seen.zoned else NAIVE if seen.clock else pa.date32(), ".", times, doubt)
    return Reading(pa.string(), ".", times)


def _all(flags: pa.Array) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())
