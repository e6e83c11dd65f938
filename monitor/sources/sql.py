"""Putting names, values and users' queries into SQL."""

import re
from pathlib import Path

_TOKENS = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*|/\*.*?\*/|\S""", re.DOTALL)
_FILE_READ = re.compile(r"""\b((?:from|join)\s+|read_\w+\(\s*)'([^':]+\.(?:parquet|csv)[.\w]*)'""", re.IGNORECASE)
_CLOCK = re.compile(
    r"\b(current_(date|time|timestamp)|localtime(stamp)?|(now|today|age|random|timeofday|\w+_timestamp)\s*\()",
    re.IGNORECASE,
)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """For Postgres, whatever its standard_conforming_strings."""
    return "E'" + text.replace("\0", "").replace("\\", "\\\\").replace("'", "''") + "'"


def duckdb_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def subquery(query: str) -> str:
    """In brackets, without the semicolon and the comments that may end it."""
    ends = [token.end() for token in _TOKENS.finditer(query) if not token[0].startswith((";", "--", "/*"))]
    return f"(\n{query[: max(ends, default=0)]}\n)"


def strings_in(query: str) -> list[str]:
    return [token[1:-1].replace("''", "'") for token in _TOKENS.findall(query) if token.startswith("'")]


def anchored(query: str, folder: Path) -> str:
    """With whole paths for the files that it reads. DuckDB tries the working folder before its search path."""
    return _FILE_READ.sub(lambda found: found[1] + duckdb_literal(str(folder / Path(found[2]).expanduser())), query)


def reads_clock(sql: str) -> bool:
    """Whether its result may change while the data does not."""
    return bool(_CLOCK.search(re.sub(r"\b(to|make)_timestamp", "", sql, flags=re.IGNORECASE)))
