"""Holds the manual to the product."""

import re
import shlex
import tomllib
from typing import get_args

import pytest
import typer
from pydantic import BaseModel
from typer.testing import CliRunner

from monitor.cli.main import app
from monitor.config.channels import Channel
from monitor.config.datasets import Dataset
from monitor.config.load import load_settings
from monitor.config.model import Model
from monitor.config.settings import Settings
from tests.support.programs import ROOT
from tests.support.projects import scorewatch

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def keys_of(section, prefix=""):
    """As the configuration page spells them. Models, channels and datasets have tables of their own."""
    for name, field in section.model_fields.items():
        options = (field.annotation, *get_args(field.annotation))
        inner = next((each for each in options if isinstance(each, type) and issubclass(each, BaseModel)), None)
        key = prefix + (field.alias or name)
        if prefix and issubclass(section, Dataset) and name in Dataset.model_fields:
            continue
        if inner in (Model, Channel) or key in ("folder", "name"):
            continue
        if inner:
            yield from keys_of(
                inner, f"{key}.NAME." if getattr(field.annotation, "__origin__", None) is dict else f"{key}."
            )
        if not inner or key == "holdout.treated":
            yield "runbooks.KIND" if key == "runbooks" else key


def commands_of(group, prefix=""):
    for name, command in group.commands.items():
        yield from commands_of(command, f"{name} ") if hasattr(command, "commands") else [(prefix + name, command)]


def test_the_configuration_page_has_every_key_and_no_other():
    text = (ROOT / "docs/configuration.md").read_text().partition("## Environment")[0]
    listed = {key for cell in re.findall(r"^\| (`.*?) \|", text, re.MULTILINE) for key in re.findall(r"`(.*?)`", cell)}
    assert listed == {key for section in (Settings, Model, Channel, Dataset) for key in keys_of(section)}


def test_the_commands_page_has_every_command_and_only_real_options():
    text, commands = (ROOT / "docs/commands.md").read_text(), dict(commands_of(typer.main.get_command(app)))
    usages = re.findall(
        r"`(.*?)`", " ".join(re.findall(r"^\| (`[a-z].*?`) \| [A-Z]", text.partition("## The gate")[0], re.M))
    )
    for name, command in commands.items():
        [usage] = [each for each in usages if f"{each} ".startswith(f"{name} ")]
        assert set(re.findall(r"--[\w-]+", usage)) <= {option for each in command.params for option in each.opts}
        assert "Example" in command.help, name


@pages
def test_configurations_load(page, tmp_path, monkeypatch):
    for block in blocks(page, "toml"):
        for name in re.findall(r"\$\{(\w+)\}", block):
            monkeypatch.setenv(name, "postgresql://db/name" if name.endswith("URL") else "whsec_" + "A" * 44)
        (tmp_path / "scorewatch.toml").write_text(block)
        assert set(load_settings(tmp_path / "scorewatch.toml").models) == set(tomllib.loads(block).get("models", []))


@pages
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_commands_in_the_manual_run_on_the_demo(demo, monkeypatch):
    monkeypatch.chdir(demo)
    lines = {line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()}
    calls = [shlex.split(line, comments=True)[1:] for line in sorted(lines) if line.startswith("scorewatch ")]
    # These need the reader's own data or names, or never end. They are only parsed here, and have tests of their own.
    elsewhere = ("init", "serve", "demo", "gate", "drift", "retrain", "promote", "rollback", "alerts test", "accept")
    assert len(calls) > 5
    for call in calls:
        is_parsed_only = " ".join(call).startswith(elsewhere)
        if is_parsed_only:
            assert CliRunner().invoke(app, [*call, "--help"]).exit_code == 0, call
        else:
            assert scorewatch(demo, *call)
