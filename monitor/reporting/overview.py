"""What the service's own pages show: all models at a glance, a model's history, and one column over time."""

from dataclasses import dataclass

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.errors import NotFoundError, suggest
from monitor.reporting import drift
from monitor.reporting.charts import Chart
from monitor.reporting.decisions import Agenda, agenda_of
from monitor.reporting.questions import Answer, answers_of
from monitor.reporting.standing import Standing, present, up_to
from monitor.reporting.trends import Trends
from monitor.results.drift import BriefDrift, ColumnDrift
from monitor.results.run import RunResult
from monitor.store import runs

RUNS_ON_A_PAGE = 20
_WORST_FIRST = ("critical", "warning", "unknown", "good")


@dataclass(frozen=True)
class Glance:
    standing: Standing
    answers: list[Answer]
    agenda: Agenda


def glances(connection: Connection, settings: Settings) -> list[Glance]:
    """The model that needs attention most comes first."""
    found = []
    for model in settings.models.values():
        standing = present(connection, settings, model, last=1)
        answers = answers_of(standing)
        found.append(Glance(standing, answers, agenda_of(standing, answers)))
    return sorted(found, key=lambda glance: _WORST_FIRST.index(glance.agenda.status))


def page_of_runs(connection: Connection, model: Model, before: str | None) -> tuple[list[RunResult], bool]:
    """Newest first, and whether there are older ones."""
    last = None if before is None else runs.get(connection, model.name, before)
    newest_first = runs.results(connection, model.name, RUNS_ON_A_PAGE + 1, before=last)[::-1]
    return newest_first[:RUNS_ON_A_PAGE], len(newest_first) > RUNS_ON_A_PAGE


@dataclass(frozen=True)
class ColumnHistory:
    name: str
    run: RunResult  # the one whose distribution is shown
    drift: ColumnDrift | None
    trends: Trends
    charts: list[Chart]
    groups: list[tuple[str, int, BriefDrift]]


def column_history(
    connection: Connection, settings: Settings, model: Model, name: str, key: str | None
) -> ColumnHistory:
    """Up to the run `key`, or else the newest."""
    if key is None:
        standing = present(connection, settings, model)
    else:
        standing = up_to(connection, settings, model, runs.result(connection, model.name, key))
    known = {column for each in standing.history for column in drift.columns_of(standing, each.score, each.features)}
    if name not in known or not (run := standing.scored):
        raise NotFoundError(f"{model.name} has no column {name!r} in its recent runs. {suggest(name, sorted(known))}")
    columns, trends = drift.columns_of(standing, run.score, run.features), Trends(standing)
    shown = drift.distributions(drift.stored_names(standing, run, [name]), columns, drift.counted(connection, run))
    groups = [(group, rows, own[name]) for group, rows, own in drift.groups_of(standing, run) if name in own]
    groups.sort(key=lambda group: -(group[2].psi or 0))
    return ColumnHistory(name, run, columns.get(name), trends, [*shown, *trends.column(name)], groups)
