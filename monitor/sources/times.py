"""Dates and times as people and spreadsheets write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import lru_cache
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.sources.numbers import present, try_cast

NAIVE = pa.timestamp("us")
ZONED = pa.timestamp("us", "UTC")

_CLOCK = re.compile(
    r"(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?\s?([AP]M)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$", re.IGNORECASE
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
_WORDY = re.compile(r"(?:[A-Za-z]{3,9},? )?(\d\d?\.?[- ][A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?),?[- ](\d{4}|\d\d)")
_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
# Forms that name a period, or look like a number: a time only where a time is asked for.
_PERIODS = ((r"\d{4}-\d\d", "{}-01"), (r"(19|20)\d{4}", "{}01"), (r"(19|20)\d{6}(T\d{4,6}Z?)?|\d{4}-W\d\d", "{}"))


@dataclass(frozen=True)
class TimeSpelling:
    timezone: str = "UTC"
    format: str | None = None  # the user's `time_format`
    day_first: bool | None = None  # what the other dates in the file show

    @property
    def order(self) -> bool | None:
        """Whether 01/02/2026 has the day first; None if nothing says."""
        if self.format and "%d" in self.format and "%m" in self.format and not self.format.startswith("%Y"):
            return self.format.index("%d") < self.format.index("%m")
        return self.day_first


class AmbiguousDateError(InputError):
    def __init__(self, value: str) -> None:
        super().__init__(
            f"{value!r} could have the day or the month first. "
            'Set time_format = "%d/%m/%Y" or "%m/%d/%Y" for this dataset, or write dates as 2026-03-01.'
        )


def parse_time(text: str, spelling: TimeSpelling) -> date | datetime | None:
    if spelling.format:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, spelling.format)  # noqa: DTZ007
    clock = _CLOCK.search(text)
    try:
        day = _parse_day(text[: clock.start()] if clock else text, spelling.order)
        return datetime.combine(day, _parse_clock(clock)) if day and clock else day
    except ValueError:
        return None


def parse_time_or_period(text: str, spelling: TimeSpelling) -> date | datetime | None:
    """Also takes 2026-03, 202603, 20260301 and 2026-W10, each as its first moment."""
    if moment := parse_time(text, spelling):
        return moment
    for shape, completed in _PERIODS:
        if re.fullmatch(shape, text):
            with suppress(ValueError):
                return datetime.fromisoformat(completed.format(text))
    return None


def shown_order(text: str) -> bool | None:
    """True if this date must have the day first, False if the month, None if it does not tell."""
    if not (match := _YEAR_LAST.match(text)) or _YEAR_FIRST.match(text):
        return None
    return True if int(match[1]) > 12 else False if int(match[3]) > 12 else None


@lru_cache(maxsize=8192)
def _parse_day(text: str, day_first: bool | None) -> date | None:
    if match := _YEAR_FIRST.fullmatch(text):
        return date(int(match[1]), int(match[3]), int(match[4]))
    if match := _YEAR_LAST.fullmatch(text):
        first, second, dotted = int(match[1]), int(match[3]), match[2] == "."
        if dotted and len(match[4]) == 2 and len(text) < len("01.02.26"):
            return None  # a version, such as 1.2.10
        if day_first is None:
            day_first = shown_order(text)
        if day_first is None and not dotted and first != second:
            raise AmbiguousDateError(text)
        month, day = (first, second) if day_first is False else (second, first)
        return date(_year(match[4]), month, day)
    if match := _WORDY.fullmatch(text):
        digits, word = sorted(re.findall(r"\w+", match[1].lower()))
        months = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(word)]
        return date(_year(match[2]), months[0], int(digits)) if months else None
    return None


def _year(digits: str) -> int:
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 69 else 1900)


def _parse_clock(match: re.Match[str]) -> time:
    hour, minute, second, fraction, half, zone = match.groups("")
    hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
    return time.fromisoformat(f"{hours:02}:{minute}:{second or '00'}{fraction}{'Z' if zone.isalpha() else zone}")


def as_datetime(moment: date | datetime) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def in_utc(moment: date | datetime, timezone: str) -> datetime:
    """A time without a zone is in `timezone`, and a date is its midnight there."""
    moment = as_datetime(moment)
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))).astimezone(UTC)


def parse_times(text: pa.Array, spelling: TimeSpelling) -> pa.Array:
    """Timestamps, zoned if any of them has a zone. Null where the text is not a time."""
    text = present(text)
    if not spelling.format:
        for kind in (NAIVE, ZONED):
            if (times := try_cast(text, kind)) is not None:
                return times
    distinct = pc.unique(text).drop_null()
    moments = [parse_time_or_period(value, spelling) for value in distinct.to_pylist()]
    if any(isinstance(moment, datetime) and moment.tzinfo for moment in moments):
        parsed = pa.array([moment and in_utc(moment, spelling.timezone) for moment in moments], ZONED)
    else:
        parsed = pa.array([moment and as_datetime(moment) for moment in moments], NAIVE)
    return parsed.take(pc.index_in(text, value_set=distinct))


def to_utc(times: pa.Array, timezone: str) -> pa.Array:
    """`in_utc` for an array of dates or timestamps."""
    if pa.types.is_date(times.type):
        times = times.cast(NAIVE, safe=False)
    if times.type.tz is None and timezone != "UTC":
        times = pc.assume_timezone(times, timezone, ambiguous="earliest", nonexistent="latest")
    return times.cast(ZONED)
