"""Commands that judge runs and show their results."""

from monitor.cli.common import Config, Json, ModelName, RunKey, emit, group, open_session

app = group("")


@app.command()
def show(model: ModelName, run: RunKey, as_json: Json = False, config: Config = None) -> None:
    """Show one run's result.

    Example: scorewatch show churn 2026-03-01
    """
    from monitor.operations import runs

    with open_session(config) as session:
        emit(runs.show(session, model, run), as_json, print)
