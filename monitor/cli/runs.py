"""Commands that show what has been judged and decided."""

from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import Config, Json, ModelName, RunKey, emit, group, open_session, print_table, say
from monitor.cli.results import print_run, print_runs

if TYPE_CHECKING:
    from monitor.results.audit import AuditEntry
    from monitor.results.status import Feed, ModelStatus

app = group("")

AnyModel = Annotated[str | None, typer.Argument(metavar="[MODEL]", help="Default: all models.")]


@app.command()
def models(as_json: Json = False, config: Config = None) -> None:
    """Show where each model stands.

    Example: scorewatch models
    """
    from monitor.operations.models import overview

    with open_session(config) as session:
        emit(overview(session), as_json, _print_models)


@app.command()
def runs(
    model: ModelName,
    last: Annotated[int | None, typer.Option(min=1, max=10**6, metavar="N", help="Only the newest N.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List a model's runs, oldest first.

    Example: scorewatch runs churn --last 8
    """
    from monitor.operations.runs import listed, listed_json

    with open_session(config) as session:
        if as_json:
            typer.echo(listed_json(session, model, last))
        elif results := listed(session, model, last):
            print_runs(results, session.settings.model(model).metric)
        else:
            say(f"No run of {model} has been seen. `scorewatch process` looks for them.")


@app.command()
def show(model: ModelName, run: RunKey, as_json: Json = False, config: Config = None) -> None:
    """Show one run's result.

    Example: scorewatch show churn 2026-03-01
    """
    from monitor.operations import runs

    with open_session(config) as session:
        emit(runs.show(session, model, run), as_json, print_run)


@app.command()
def findings(
    model: AnyModel = None,
    after: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="CURSOR", help="The last `next_cursor`.")] = 0,
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 100,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Page through every change to the runs' findings.

    Example: scorewatch findings churn --after 120 --json
    """
    from monitor.operations import runs

    with open_session(config) as session:
        emit(runs.findings(session, after, limit, model), as_json, _print_feed)


@app.command()
def audit(
    model: AnyModel = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List who changed what, and why.

    Example: scorewatch audit churn --csv > audit.csv
    """
    from monitor.operations.models import audit_csv, audit_log

    with open_session(config) as session:
        if as_csv:
            typer.echo(audit_csv(session, model), nl=False)
        else:
            emit(audit_log(session, model), as_json, _print_audit)


def _print_models(statuses: list["ModelStatus"]) -> None:
    rows = [
        [each.model, each.version, each.last_run, each.gate, each.last_matured_run, each.open_alerts, each.worst_alert]
        for each in statuses
    ]
    print_table(["Model", "Version", "Last run", "Gate", "Last matured", "Alerts", "Worst"], rows)


def _print_feed(feed: "Feed") -> None:
    rows = [
        [entry.cursor, entry.model, entry.run, ", ".join(finding.kind for finding in entry.findings) or "withdrawn"]
        for entry in feed.entries
    ]
    print_table(["Cursor", "Model", "Run", "Findings"], rows)


def _print_audit(entries: list["AuditEntry"]) -> None:
    rows = [[f"{entry.at:%Y-%m-%d %H:%M}", entry.model, entry.actor, entry.action, entry.summary] for entry in entries]
    print_table(["Time (UTC)", "Model", "Who", "Action", "What"], rows)
