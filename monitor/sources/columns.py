"""The terms in which columns are described, asked for and delivered."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

import pyarrow as pa

from monitor.errors import InputError, suggest

ColumnType = Literal["number", "integer", "boolean", "text", "date", "time", "unsupported"]
# number: float64. level: canonical text. id: int64 for an integer column, else canonical text. time: UTC microseconds.
As = Literal["number", "level", "id", "time"]
# For each name in the output, the source's column and what to read it as.
Wanted = Mapping[str, tuple[str, As]]

# A scan of fewer rows than this is not worth cutting in two.
ROWS_TO_SPLIT = 200_000


@dataclass(frozen=True)
class ColumnInfo:
    type: ColumnType
    native: str  # the source's own name for the type


@dataclass(frozen=True)
class Equals:
    """The rows whose level in `column` is `key`."""

    column: str
    key: str
    padded: bool = False  # also look for the key with spaces round it, which no index can
    ids: Sequence[str] = ()  # if any, `split` may leave out the rows of other ids


@dataclass(frozen=True)
class Between:
    """The rows whose time is in (after, until]. None leaves that end open."""

    column: str
    after: datetime | None
    until: datetime | None


Where = Equals | Between | None


@dataclass(frozen=True)
class Batch:
    data: pa.RecordBatch
    # For each output column with values that failed the cast: their text, row for row, and null in the other rows.
    unreadable: dict[str, pa.Array] = field(default_factory=dict)


class Part(Protocol):
    """A picklable share of a read."""

    def batches(self) -> Iterator[Batch]: ...


def unreadable_error(column: str, kind: As, texts: pa.Array, origin: str) -> InputError:
    remedy = "Give the dataset's `time_format`, correct" if kind == "time" else "Correct"
    return InputError(
        f"The column {column!r} in {origin} holds {texts.drop_null()[0].as_py()!r}, which is not a {kind}. "
        f"{remedy} such values, or turn them into NULL with a query."
    )


def find_column(name: str, known: Collection[str]) -> str | None:
    """The column of that name, or else the only one that differs by letter case, spaces or underscores."""
    if name in known:
        return name
    folded = fold(name)
    alike = [column for column in known if fold(column) == folded]
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, known: Collection[str], origin: str) -> str:
    if (found := find_column(name, known)) is None:
        raise InputError(f"There is no column {name!r} in {origin}. {suggest(name, known)}")
    return found


def fold(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


def require_distinct(names: list[str], origin: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise InputError(f"There are two columns named {name!r} in {origin}. Rename one or leave it out.")
        seen.add(name)


def info_of(kind: pa.DataType) -> ColumnInfo:
    if pa.types.is_dictionary(kind):
        return info_of(kind.value_type)
    tests: dict[ColumnType, bool] = {
        "integer": pa.types.is_integer(kind),
        "number": pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind),
        "boolean": pa.types.is_boolean(kind),
        "text": kind in (pa.string(), pa.large_string(), pa.string_view(), pa.uuid()),
        "date": pa.types.is_date(kind),
        "time": pa.types.is_timestamp(kind),
        "unsupported": True,
    }
    return ColumnInfo(next(name for name, holds in tests.items() if holds), str(kind))


def respell(columns: dict[str, ColumnInfo], spelled: Iterable[str]) -> dict[str, ColumnInfo]:
    """The columns, in their order, each under the name in `spelled` that finds it."""
    names = set(spelled)
    renamed = {found: name for name in sorted(names) if (found := find_column(name, columns)) and found not in names}
    return {renamed.get(name, name): info for name, info in columns.items()}
