"""The command that compares two files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import DecimalMark, Delimiter, Encoding, Json, TimeFormat, emit, group, print_table, say
from monitor.cli.results import drift_figures
from monitor.words import listed, percent

if TYPE_CHECKING:
    from monitor.operations.drift import DriftResult
    from monitor.results.drift import ColumnDrift

app = group("")


@app.command()
def drift(
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE", help="A Parquet or CSV file, or a quoted glob.")],
    current: Annotated[Path, typer.Argument(metavar="CURRENT", help="The file to compare with it.")],
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column whose numbers are codes. May be repeated.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out, such as an id. May be repeated.")
    ] = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    time_format: TimeFormat = None,
    as_json: Json = False,
) -> None:
    """Compare two files, column by column.

    It needs no configuration and stores nothing.

    Example: scorewatch drift training.parquet this_week.csv --exclude customer_id
    """
    from monitor.operations.drift import compare_files

    options = {"delimiter": delimiter, "decimal": decimal, "encoding": encoding, "time_format": time_format}
    emit(compare_files(reference, current, categorical or [], exclude or [], **options), as_json, _print_drift)


def _print_drift(result: "DriftResult") -> None:
    rows = [[name, column.drift, *drift_figures(column), _remark(column)] for name, column in result.features.items()]
    print_table(["Column", "Drift", "PSI", "KS", "Missing", "What moved"], rows)
    for name, reason in result.left_out.items():
        say(f"Left out {name}: {reason}")


def _remark(column: "ColumnDrift") -> str:
    remarks = [column.reason] if column.reason else []
    if column.unseen_levels:
        remarks.append(
            "new: " + listed([f"{level} ({percent(share)})" for level, share in column.unseen_levels.items()])
        )
    if column.drift in ("moderate", "major"):
        remarks += [f"{move.bin}: {percent(move.reference)} -> {percent(move.current)}" for move in column.moves[:2]]
    return "; ".join(remarks)
