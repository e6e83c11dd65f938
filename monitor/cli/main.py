"""The `scorewatch` command."""

import gc
import os
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from monitor.cli import alerts, common, drift, gate, reports, retraining, runs, service, setup
from monitor.cli.scratch import scratch_folder
from monitor.errors import ScorewatchError, unexpected


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ScorewatchError as error:
            common.say(f"Error: {error}", err=True)
            raise typer.Exit(error.exit_code) from None


HELP = """Watches batch-scored models, and says what to do about them.

\b
Start with:
  scorewatch demo      a simulated year, monitored
  scorewatch init      a configuration for your own tables or files
  scorewatch process   judge whatever is due

Exit codes: 0 done, 1 the monitor or a service failed, 2 bad usage or input, 3 batch blocked.
"""

app = common.group(HELP)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        common.say(f"scorewatch {version('scorewatch')}")
        raise typer.Exit


@app.callback(cls=_Commands)
def _start(
    config: common.Config = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    from monitor.cli.logs import log_to_stderr

    common.leading_config = config
    log_to_stderr()


app.add_typer(setup.app)
app.add_typer(service.app)
app.add_typer(gate.app)
app.add_typer(runs.app)
app.add_typer(alerts.app)
app.add_typer(retraining.app)
app.add_typer(reports.app)
app.add_typer(drift.app)


def main() -> None:
    # Scans bring their own threads; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a million objects that live for good, and the default would sweep them again and again.
    gc.set_threshold(50_000)
    try:
        with scratch_folder():
            app(prog_name="scorewatch")
    except Exception as error:
        if os.environ.get("SCOREWATCH_DEBUG"):
            raise
        common.say(f"Error: {unexpected(error)}", err=True)
        raise SystemExit(1) from None
    finally:
        gc.freeze()  # nor need they be swept on the way out
