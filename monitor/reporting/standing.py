"""Where a model stands: the runs, alerts and requests that its reports and pages are made from."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.reporting import phrases
from monitor.results.alerts import Alert
from monitor.results.findings import Finding, Kind
from monitor.results.performance import Actuals
from monitor.results.retraining import Request
from monitor.results.run import RunResult
from monitor.retraining import champion
from monitor.store import alerts, reports, requests

WEEK = timedelta(days=7)
HISTORY_RUNS = 53  # a year of weekly runs
# What is found only once a run's actuals are in.
OUTCOME_KINDS: tuple[Kind, ...] = (
    "actuals-late",
    "reference-optimistic",
    "performance-drop",
    "base-rate-shift",
    "holdout-gap-shrinking",
    "guardrail-breached",
    "segment-disparity",
)


@dataclass(frozen=True)
class Standing:
    model: Model
    timezone: str
    history: list[RunResult]  # oldest first
    alerts: list[Alert] = field(default_factory=list)  # those not resolved
    request: Request | None = None  # the newest
    champion: str | None = None

    @property
    def scored(self) -> RunResult | None:
        return self.history[-1] if self.history else None

    @cached_property
    def matured(self) -> RunResult | None:
        return next(filter(has_matured, reversed(self.history)), None)

    @property
    def matured_is_outdated(self) -> bool:
        """Its version has been replaced, so that its faults are not today's."""
        return bool(self.matured and self.champion and self.matured.version != self.champion)

    def week_before(self, run: RunResult) -> RunResult | None:
        """The newest run that is a week older, give or take half a day."""
        latest = run.scored_at - WEEK + timedelta(hours=12)
        return next((each for each in reversed(self.history) if each.scored_at <= latest), None)

    def day(self, when: datetime) -> str:
        """Without the year, which the page's heading gives."""
        return phrases.day(when, self.timezone, year=False)


def has_matured(run: RunResult) -> bool:
    return run.actuals.state not in ("none", "pending")


def all_findings(run: RunResult) -> list[Finding]:
    """Causes and symptoms, without those that are only for information."""
    return [each for cause in run.findings for each in (cause, *cause.symptoms) if each.severity != "info"]


def present(
    connection: Connection, settings: Settings, model: Model, until: datetime | None = None, runs: int = HISTORY_RUNS
) -> Standing:
    current = champion.current(connection, model.name)
    return Standing(
        model,
        settings.service.timezone,
        reports.recent_results(connection, model.name, runs, until, until),
        alerts.listed(connection, settings, model.name),
        requests.newest(connection, model.name),
        current.version if current else None,
    )


def past(connection: Connection, settings: Settings, model: Model, until: datetime) -> Standing:
    """As far as the runs tell it: actuals that were not yet due are left out, and so are alerts and requests."""
    wait = model.actuals.window + model.actuals.lag if model.actuals else timedelta(0)
    found = reports.recent_results(connection, model.name, HISTORY_RUNS, until, until - wait)
    history = [_before_actuals(run) if run.actuals.due_at and run.actuals.due_at > until else run for run in found]
    return Standing(model, settings.service.timezone, history, champion=history[-1].version if history else None)


def up_to(connection: Connection, settings: Settings, model: Model, run: RunResult) -> Standing:
    """One run with all that is known of it now, and the runs before it."""
    found = reports.recent_results(connection, model.name, HISTORY_RUNS, run.scored_at, run.scored_at)
    earlier = [each for each in found if (each.scored_at, each.run) < (run.scored_at, run.run)]
    return Standing(model, settings.service.timezone, [*earlier, run])


def _before_actuals(run: RunResult) -> RunResult:
    known = [each for each in run.findings if each.kind not in OUTCOME_KINDS]
    for cause in known:
        cause.symptoms = [each for each in cause.symptoms if each.kind not in OUTCOME_KINDS]
    actuals = Actuals(state="pending", due_at=run.actuals.due_at)
    return run.model_copy(update={"actuals": actuals, "findings": known, "performance": None, "holdout": None})
