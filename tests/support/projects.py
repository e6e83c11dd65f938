"""Settings for tests, and the command line as users call it."""

import json
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from monitor.config.settings import Settings

INSTALLED_COMMAND = Path(sys.executable).parent / "scorewatch"
LEAST_MODEL = {
    "id": "id",
    "score": "score",
    "reference": {"file": "reference.parquet"},
    "predictions": {"file": "predictions.parquet", "run": "run"},
}


def make_settings(folder=Path(), model=None, **sections):
    """Settings with one model, "churn". `model` overrides its keys."""
    values = {"folder": folder, "models": {"churn": LEAST_MODEL | (model or {})}, **sections}
    return Settings.model_validate(values, context={"folder": folder})


def make_model(folder=Path(), **keys):
    return make_settings(folder, keys).model("churn")


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def scorewatch(folder, *arguments, code=0):
    """Runs a command in this process, on the scorewatch.toml in `folder`. With --json, returns the JSON."""
    from monitor.cli.main import app

    environment = {"SCOREWATCH_CONFIG": str(folder / "scorewatch.toml")}
    done = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return strict_json(done.stdout) if "--json" in arguments and done.stdout else done.output


def installed(folder, *arguments, code=0, **options):
    """Runs the installed command as a process of its own, which takes a second longer."""
    done = subprocess.run(
        [INSTALLED_COMMAND, *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
        **options,
    )
    assert done.returncode == code, done.stderr
    assert "Traceback" not in done.stderr
    return done
