"""The command that writes reports."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.common import Config, Json, ModelName, emit, group, open_session, say
from monitor.errors import InputError

app = group("")

Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: MODEL-report.html. With -, stdout.")
]
Week = Annotated[
    datetime | None,
    typer.Option(metavar="DATE", formats=["%Y-%m-%d"], help="Any day of a past week, such as 2026-03-01."),
]
Run = Annotated[str | None, typer.Option("--run", metavar="RUN", help="Report on this run alone.")]
Evidently = Annotated[bool, typer.Option("--evidently", help="With --run: Evidently's report on a sample of it.")]


@app.command()
def report(
    model: ModelName,
    output: Output = None,
    week: Week = None,
    run: Run = None,
    evidently: Evidently = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Write the weekly report, or one run's, as one HTML file.

    \b
    Examples:
      scorewatch report churn -o churn.html
      scorewatch report churn --week 2026-03-02 -o march.html
      scorewatch report churn --run 2026-03-01 --evidently -o deep-dive.html
    """
    if week and run is not None:
        raise InputError("Give --week or --run, not both.")
    if evidently and run is None:
        raise InputError(f"--evidently reports on one run: add --run RUN. `scorewatch runs {model}` lists them.")
    if as_json and output == Path("-"):
        raise InputError("--json and `-o -` both write to stdout. Give a file to -o.")
    from monitor.operations import reports

    with open_session(config) as session:
        if run is None:
            html = reports.weekly_report(session, model, week.date() if week else None)
        else:
            html = (reports.evidently_report if evidently else reports.run_report)(session, model, run)
    if output == Path("-"):
        typer.echo(html.encode())
        return
    path = output or Path(f"{model}-report.html")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        size = path.write_bytes(html.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file with -o.") from None
    emit({"model": model, "file": str(path.resolve()), "bytes": size}, as_json, lambda _: say(f"Wrote {path}"))
