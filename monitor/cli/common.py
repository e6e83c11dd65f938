"""What all commands share: options, the session, and printing."""

import getpass
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

if TYPE_CHECKING:
    from monitor.config.settings import Settings
    from monitor.operations.session import Session

T = TypeVar("T")

Config = Annotated[
    Path | None,
    typer.Option("--config", metavar="PATH", help="Default: SCOREWATCH_CONFIG, or else ./scorewatch.toml."),
]
Json = Annotated[bool, typer.Option("--json", help="Print strict JSON, and nothing else, on stdout.")]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model's name in the configuration.")]
RunKey = Annotated[str, typer.Argument(metavar="RUN", help="A value of the run column, such as 2026-03-01.")]
Delimiter = Annotated[str | None, typer.Option(metavar="CHARACTER", help="Between a CSV's fields.")]
DecimalMark = Annotated[str | None, typer.Option(metavar=".|,", help="A CSV's decimal mark.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="A CSV's, such as cp1252.")]
TimeFormat = Annotated[str | None, typer.Option(metavar="FORMAT", help="A CSV's, such as %d/%m/%Y.")]

BLOCKED = 3  # the exit code
UNKNOWN = "-"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = {
    **dict.fromkeys(["block", "critical", "major", "firing", "reject"], "bold red"),
    **dict.fromkeys(["warn", "warning", "moderate", "withheld"], "yellow"),
    **dict.fromkeys(["pass", "promote"], "green"),
}

# `--config` may stand before the command too.
leading_config: Path | None = None


def group(help_text: str) -> typer.Typer:
    """A command with subcommands. Plain help, since importing Rich would double its time."""
    return typer.Typer(
        help=help_text,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
    )


def settings_from(config: Path | None) -> "Settings":
    from monitor.config.load import load_settings

    return load_settings(config or leading_config)


@contextmanager
def open_session(config: Path | None, *, deliver: bool = False) -> Iterator["Session"]:
    """With `deliver`, what the command queued is sent when it ends, even if it fails."""
    from monitor.operations.session import Session
    from monitor.store.database import open_store

    settings = settings_from(config)
    with open_store(settings) as store:
        try:
            yield Session(settings, store, actor=_user())
        finally:
            if deliver and settings.channels:
                from monitor.alerts import delivery

                delivery.deliver(store, settings)


def _user() -> str:
    try:
        return os.environ.get("SCOREWATCH_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def emit(value: T, as_json: bool, show: Callable[[T], object]) -> None:
    """Prints a Record, a list or dict of them, or None: as JSON, or for people with `show`."""
    if as_json:
        from pydantic_core import to_json

        typer.echo(to_json(value, inf_nan_mode="null"))
    else:
        show(value)


def plain(text: object) -> str:
    """Data must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", str(text))


def say(text: str = "", *, err: bool = False) -> None:
    typer.echo(plain(text), err=err)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column(Text(plain(header)), overflow="fold") for header in headers]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in rows:
        cells = [UNKNOWN if cell is None else plain(cell) for cell in row]
        table.add_row(*(Text(cell, style=_COLOURS.get(cell, "")) for cell in cells))
    console = Console()
    if not console.is_terminal:
        console.width = 200  # so that logs and pipes get whole lines
    console.print(table)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function of a label, the steps done and the steps in all. A log gets a line at each tenth."""
    if not sys.stderr.isatty():

        def line(label: str, done: int, total: int) -> None:
            if total >= 10 and done % (total // 10) == 0:
                say(f"{label}: step {done + 1} of {total}", err=True)

        yield line
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True) as bars:
        tasks: dict[str, TaskID] = {}

        def advance(label: str, done: int, total: int) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=done + 1, total=total)

        yield advance
