"""The `scorewatch` command."""

import os
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from monitor.cli import common, runs
from monitor.errors import ScorewatchError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except ScorewatchError as error:
            common.say(f"Error: {error}", err=True)
            raise typer.Exit(error.exit_code) from None


app = common.group("")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        common.say(f"scorewatch {version('scorewatch')}")
        raise typer.Exit


@app.callback(cls=_Commands, help=None)
def _start(
    config: common.Config = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    from monitor.cli.logs import log_to_stderr

    common.leading_config = config
    log_to_stderr()


app.info.help = """Watches batch-scored models, and says what to do about them.

\b
Start with:
  scorewatch demo      a simulated year, monitored
  scorewatch init      a configuration for your own tables or files
  scorewatch process   judge whatever is due

Exit codes: 0 done, 1 the monitor or a service failed, 2 bad usage or input, 3 batch blocked.
"""

app.add_typer(runs.app)


def main() -> None:
    # Scans bring their own threads; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app(prog_name="scorewatch")
