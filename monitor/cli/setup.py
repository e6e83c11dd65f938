"""Commands for getting started."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from monitor.cli import common
from monitor.cli.common import (
    Config,
    DecimalMark,
    Delimiter,
    Encoding,
    Json,
    TimeFormat,
    emit,
    group,
    say,
    settings_from,
)
from monitor.words import count, listed

if TYPE_CHECKING:
    from monitor.operations.init import Proposal
    from monitor.operations.validate import Validation

app = group("")


@app.command()
def init(
    reference: Annotated[str | None, typer.Option(metavar="DATA", help="The model's validation rows.")] = None,
    predictions: Annotated[
        str | None, typer.Option(metavar="DATA", help="The scores and features of its runs.")
    ] = None,
    actuals: Annotated[str | None, typer.Option(metavar="DATA", help="The outcomes: labels, or events.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="Of Postgres. No password is saved.")] = None,
    name: Annotated[str | None, typer.Option(metavar="MODEL", help="What to call the model.")] = None,
    task: Annotated[
        Literal["binary", "regression", "multiclass"] | None, typer.Option(help="What it predicts.")
    ] = None,
    id_: Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="Who or what is scored.")] = None,
    score: Annotated[str | None, typer.Option(metavar="COLUMN", help="The model's output.")] = None,
    run: Annotated[str | None, typer.Option(metavar="COLUMN", help="One value for each scoring run.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="When a run was scored.")] = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="What really happened.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="VALUE", help="The label that the score predicts.")] = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    encoding: Encoding = None,
    time_format: TimeFormat = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the configuration if there is one.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Write a configuration for your tables or files.

    DATA is a Parquet or CSV file, a quoted glob, or with --url a table or a SELECT. Whatever you leave out is
    guessed: from the files in this folder or the tables at the URL, and from their columns.

    Example: scorewatch init --url "$WAREHOUSE_URL" --reference validation.parquet --predictions scoring.churn
    """
    from monitor.config.load import default_path
    from monitor.operations.init import Hints, init

    options = {"delimiter": delimiter, "decimal": decimal, "encoding": encoding, "time_format": time_format}
    csv = {key: value for key, value in options.items() if value}
    hints = Hints(url, reference, predictions, actuals, name, task, id_, score, run, time, label, positive, csv)
    path = config or common.leading_config or default_path()
    emit(init(path, hints, force=force), as_json, _print_proposal)


@app.command()
def validate(as_json: Json = False, config: Config = None) -> None:
    """Check the configuration, connections, columns and indexes.

    It changes nothing. Warnings leave the exit code at 0.

    Example: scorewatch validate
    """
    from monitor.operations.validate import validate

    result = validate(settings_from(config))
    for problem in result.problems:
        to_stderr = as_json or problem.severity == "error"
        say(f"{problem.severity.capitalize()} in [{problem.where}]: {problem.message}", err=to_stderr)
        for statement in (problem.sql or "").splitlines():
            say(f"    {statement}", err=to_stderr)
    emit(result, as_json, _print_validation)
    raise typer.Exit(result.exit_code)


def _print_proposal(proposal: "Proposal") -> None:
    keys = proposal.keys
    score = keys.get("score")
    guesses = {
        "task": keys["task"],
        "id": keys["id"],
        "score": ", ".join(score.values()) if isinstance(score, dict) else score,
        "run": keys["predictions"]["run"],
        "label": keys["reference"].get("label") or keys.get("actuals", {}).get("label"),
        "holdout": keys.get("holdout", {}).get("column"),
        "features": listed(proposal.features, 12),
        "left out": listed(keys.get("exclude", []), 12),
    }
    say(f"Wrote {proposal.path}, for the model {proposal.model}:")
    for role, guess in guesses.items():
        if guess:
            say(f"  {role:<9} {guess}")
    for note in proposal.notes:
        say(f"Note: {note}")
    say("Check these guesses in the file. Then: scorewatch validate && scorewatch process")


def _print_validation(result: "Validation") -> None:
    if result.ok:
        for name, model in result.models.items():
            last = f", the last being {model.last_run}" if model.last_run else ""
            say(f"{name}: {count(len(model.features), 'feature')}, {count(model.runs or 0, 'run')}{last}.")
        say("The configuration is valid. Next: scorewatch process")
