"""Puts a report together: the weekly one, or one run's."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection

from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.reporting import drift
from monitor.reporting.decisions import Agenda, Concern, agenda_of
from monitor.reporting.evidence import Evidence
from monitor.reporting.questions import Answer, answers_at, answers_of
from monitor.reporting.render import render
from monitor.reporting.standing import WEEK, Moment, Standing, causes, has_matured, present, up_to
from monitor.results.alerts import Alert
from monitor.results.gate import Acceptance
from monitor.results.retraining import Request
from monitor.results.run import RunResult
from monitor.retraining import clock
from monitor.store import acceptances, alerts, runs


@dataclass(frozen=True)
class Weekly:
    standing: Standing
    agenda: Agenda
    answers: list[Answer]
    evidence: Evidence | None
    resolved: list[Alert]  # in the last week
    pending: list[str]  # runs that may still be growing
    now: datetime
    week: date | None  # none: as things stand, not as scheduled
    is_rebuilt: bool

    @property
    def request(self) -> Request | None:
        """The live one, or one that closed in the last week."""
        request = self.standing.request
        return request if request and (not request.closed_at or request.closed_at > self.now - WEEK) else None

    def html(self, settings: Settings) -> str:
        return render("weekly.html", settings, served=False, report=self)


def _evidence(
    connection: Connection, standing: Standing, matured: RunResult | None, answers: list[Answer]
) -> Evidence | None:
    if not (scored := standing.scored):
        return None
    return Evidence(standing, scored, matured, answers, drift.counted(connection, scored))


def weekly(
    connection: Connection,
    settings: Settings,
    standing: Standing,
    now: datetime,
    week: date | None = None,
    *,
    is_rebuilt: bool = False,
) -> Weekly:
    answers, name = answers_of(standing), standing.model.name
    every_alert = [] if is_rebuilt else alerts.listed(connection, settings, name, resolved=True)
    return Weekly(
        standing,
        agenda_of(standing, answers),
        answers,
        _evidence(connection, standing, standing.matured, answers),
        [alert for alert in every_alert if alert.resolved_at and now - WEEK < alert.resolved_at <= now],
        [] if is_rebuilt else runs.pending_keys(connection, name),
        now,
        week,
        is_rebuilt,
    )


@dataclass(frozen=True)
class RunReport:
    run: RunResult
    concerns: list[Concern]
    evidence: Evidence | None  # none while the run is pending
    accepted: list[Acceptance]  # those made on this run

    def html(self, settings: Settings) -> str:
        return render("run.html", settings, served=False, report=self)


def of_run(connection: Connection, settings: Settings, run: RunResult) -> RunReport:
    accepted = [each for each in acceptances.in_force(connection, run.model) if each.run == run.run]
    if run.state == "pending":
        return RunReport(run, [], None, accepted)
    standing = up_to(connection, settings, settings.model(run.model), run)
    open_alerts = {alert.kind: alert for alert in alerts.listed(connection, settings, run.model)}
    concerns = [Concern(finding, None, open_alerts.get(finding.kind)) for finding in causes(run)]
    matured = run if has_matured(run) else None
    evidence = _evidence(connection, standing, matured, answers_at(standing, Moment(run, matured)))
    return RunReport(run, concerns, evidence, accepted)


def behind(connection: Connection, settings: Settings, alert: Alert) -> Evidence | None:
    """That of the alert's newest run, if it has one."""
    if alert.model not in settings.models or not (alert.run and runs.find(connection, alert.model, alert.run)):
        return None
    return of_run(connection, settings, runs.result(connection, alert.model, alert.run)).evidence


def latest(connection: Connection, settings: Settings, model: Model) -> Weekly:
    """As things stand. After `process --as-of`, that is at the time which it pretended."""
    standing = present(connection, settings, model)
    now = max([clock.read(connection, model.name), *(run.scored_at for run in standing.history[-1:])])
    return weekly(connection, settings, standing, now)
