"""Numbers as people and spreadsheets write them."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from monitor.sources.values import without
from monitor.stats.arrays import texts

Mark = Literal[".", ","]

# These mean "no value" among numbers, dates and booleans. Among text they are ordinary levels.
_NO_VALUE = (
    "", "NA", "N/A", "<NA>", "NaN", "NaT", "NULL", "None", r"\N", "-", "\N{EN DASH}", "\N{EM DASH}", "?", ".",
    "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!",
)  # fmt: skip
_NO_VALUE_SPELLINGS = sorted({spell(word) for word in _NO_VALUE for spell in (str, str.lower, str.upper, str.title)})
_GAP = r"[ '\x{2019}]"
_ORNAMENTS = (
    (r"\x{2212}", "-"),
    (rf"^([-+(]?)\p{{Sc}}{_GAP}?|{_GAP}?[\p{{Sc}}%]$", r"\1"),
    (r"^\((.+)\)$|^(.+)-$", r"-\1\2"),
    (rf"{_GAP}(\d\d\d)", r"\1"),
)


def pattern(decimal: Mark) -> str:
    """Matches a bare number with this decimal mark, whose thousands may be set off by the other."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d\d\d)+)"
    return rf"(?i)^[-+]?(({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|inf|infinity)$"


def present(text: pa.Array) -> pa.Array:
    """Trimmed, and null where a cell is blank or says that it has no value."""
    text = pc.utf8_trim_whitespace(text)
    return without(text, pc.is_in(text, value_set=texts(_NO_VALUE_SPELLINGS)))


def bare(text: pa.Array) -> pa.Array:
    """Without currency and percent signs or gaps between thousands, and with an ordinary minus."""
    if pc.any(pc.match_substring_regex(text, r"[^-+.,\w]|-$")).as_py():
        text = pc.utf8_normalize(text, "NFKC")  # no-break spaces and wide digits become ordinary ones
        for ornament, replacement in _ORNAMENTS:
            text = pc.replace_substring_regex(text, ornament, replacement)
    return text


def try_cast(array: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        # Arrow is slow to fail on every row of a long array, so a few go first.
        array.slice(0, 32).cast(kind)
        return array.cast(kind)
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pa.Array, decimal: Mark, kind: pa.DataType) -> pa.Array:
    """Null where the text is not a number. "12%" is 0.12."""
    if decimal == "." and (numbers := try_cast(text, kind)) is not None:
        return numbers
    text = present(text)
    digits = bare(text)
    digits = without(digits, pc.invert(pc.match_substring_regex(digits, pattern(decimal))))
    digits = pc.replace_substring(pc.ascii_ltrim(digits, "+"), "," if decimal == "." else ".", "")
    numbers = pc.replace_substring(digits, ",", ".").cast(kind)
    if pc.any(percent := pc.ends_with(text, "%")).as_py():
        # Rounded, so that 12.3% is the same float as 0.123.
        return pc.if_else(percent, pc.round(pc.divide(numbers, 100.0), 14), numbers)
    return numbers
