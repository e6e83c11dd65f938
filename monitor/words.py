"""Numbers, lists and long texts written as a person would say them."""

import math
from collections.abc import Sequence
from datetime import timedelta


def number(value: float) -> str:
    """Three significant digits, and whole numbers from 100 up: 0.0123, 2.5, 12,340."""
    if value == 0 or not 1e-6 <= abs(value) < 1e15:
        return f"{value:.3g}"
    decimals = max(0, 2 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def percent(share: float) -> str:
    """0.8 is 80%, 0.053 is 5.3%. Never rounds "some" to none, or "nearly all" to all."""
    value = share * 100
    if 0 < value < 0.01:
        return "under 0.01%"
    if 99.5 <= value < 100:
        return f"{min(value, 99.9):.1f}%"
    return f"{value:,.0f}%" if abs(value) >= 9.95 else f"{value:.2g}%"


def points(difference: float) -> str:
    """A difference of two shares: 0.0766 is 7.7 points."""
    return f"{difference * 100:.{1 if abs(difference) >= 0.01 else 2}f} points"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listed(names: Sequence[str], most: int = 3) -> str:
    """ "a", "a and b", "a, b, c and 4 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def span(length: timedelta) -> str:
    """In the largest unit of which there are at least two: 30 days, 36 hours."""
    seconds = length.total_seconds()
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size or seconds == size:
            return count(round(seconds / size), unit)
    return count(round(seconds), "second")


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
