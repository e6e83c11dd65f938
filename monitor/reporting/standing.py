"""Where a model stands: the runs, alerts and requests that its reports and pages are made from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import takewhile
from typing import TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from monitor.checks.diagnosis import diagnose, incidents
from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.reporting import phrases
from monitor.reporting.charts import Mark
from monitor.reporting.outline import Outline
from monitor.results.alerts import Alert
from monitor.results.findings import Finding, Kind
from monitor.results.performance import Actuals
from monitor.results.retraining import Request
from monitor.results.run import RunResult
from monitor.retraining import champion
from monitor.store import alerts, requests, runs, state
from monitor.store.signals import MODEL_KINDS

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


R = TypeVar("R", Outline, RunResult)


@dataclass(frozen=True)
class Moment:
    """The two runs that speak for a model at one time."""

    scored: RunResult
    matured: RunResult | None
    champion: str | None = None

    def is_replaced(self, run: RunResult) -> bool:
        return bool(self.champion) and run.version != self.champion

    @cached_property
    def causes(self) -> list[tuple[RunResult, Finding]]:
        """What is wrong now: not what the matured run's batch showed a month ago, nor a replaced version's faults."""
        found = {cause.kind: (self.scored, cause) for cause in causes(self.scored) if cause.kind not in OUTCOME_KINDS}
        if matured := self.matured:
            found |= {cause.kind: (matured, cause) for cause in causes(matured) if _rests_on_actuals(cause)}
        return [
            (run, cause) for run, cause in found.values() if not (self.is_replaced(run) and cause.kind in MODEL_KINDS)
        ]


@dataclass(frozen=True)
class Standing:
    model: Model
    timezone: str
    stored: dict[str, bytes]  # the runs' results as JSON, oldest first
    alerts: list[Alert] = field(default_factory=list)  # those not resolved
    request: Request | None = None  # the newest
    champion: str | None = None
    checked_at: datetime | None = None  # the end of the last good cycle, by the real clock
    known_until: datetime | None = None  # actuals that were due later are left out
    _results: dict[str, RunResult] = field(default_factory=dict, init=False)

    @cached_property
    def history(self) -> list[Outline]:
        return [self._as_known(Outline.model_validate_json(each)) for each in self.stored.values()]

    @cached_property
    def scored(self) -> RunResult | None:
        return self._newest(lambda _: True)

    @cached_property
    def matured(self) -> RunResult | None:
        return self._newest(has_matured)

    @cached_property
    def current(self) -> Moment | None:
        return Moment(self.scored, self.matured, self.champion) if self.scored else None

    @cached_property
    def previous(self) -> Moment | None:
        """A week earlier."""
        scored = self.scored and self._week_before(self.scored)
        matured = self.matured and self._week_before(self.matured)
        return Moment(scored, matured, scored.version) if scored else None

    def result(self, key: str) -> RunResult:
        if key not in self._results:
            self._results[key] = self._as_known(RunResult.model_validate_json(self.stored[key]))
        return self._results[key]

    def day(self, when: datetime) -> str:
        """Without the year, which the page's heading gives."""
        return phrases.day(when, self.timezone, year=False)

    @cached_property
    def axis(self) -> dict[str, Mark]:
        """Each run's place and name on a chart: by its day, or by its order and key where runs share a day."""
        days = [run.scored_at.astimezone(ZoneInfo(self.timezone)).date() for run in self.history]
        if len(set(days)) < len(days):
            return {key: Mark(at, key if len(key) <= 10 else f"…{key[-8:]}") for at, key in enumerate(self.stored)}
        is_long = bool(days) and (days[-1] - days[0]).days > 400
        return {
            key: Mark(day.toordinal(), f"{day:%b %Y}" if is_long else phrases.day(day, year=False))
            for key, day in zip(self.stored, days, strict=True)
        }

    def _week_before(self, run: RunResult) -> RunResult | None:
        """Less half a day, for a job that ran early."""
        return self._newest(lambda each: each.scored_at <= run.scored_at - WEEK + timedelta(hours=12))

    def _newest(self, fits: Callable[[Outline], bool]) -> RunResult | None:
        return next((self.result(each.run) for each in reversed(self.history) if fits(each)), None)

    def _as_known(self, run: R) -> R:
        if self.known_until and run.actuals.due_at and run.actuals.due_at > self.known_until:
            run.actuals, run.performance, run.holdout = Actuals(state="pending", due_at=run.actuals.due_at), None, None
            run.findings = _known_at_once(run.findings)
        return run


def has_matured(run: Outline | RunResult) -> bool:
    return run.actuals.state not in ("none", "pending")


def with_symptoms(cause: Finding) -> list[Finding]:
    """Without those that are only for information."""
    symptoms = [each for symptom in cause.symptoms for each in with_symptoms(symptom)]
    return [] if cause.severity == "info" else [cause, *symptoms]


def all_findings(run: Outline | RunResult) -> list[Finding]:
    return [each for cause in run.findings for each in with_symptoms(cause)]


def causes(run: Outline | RunResult) -> list[Finding]:
    """One for each incident, as on-call gets them."""
    return [finding for finding in incidents(run.findings) if finding.severity != "info"]


def present(
    connection: Connection, settings: Settings, model: Model, until: datetime | None = None, last: int = HISTORY_RUNS
) -> Standing:
    current, cycle = champion.current(connection, model.name), state.get(connection, model.name, state.LAST_GOOD_CYCLE)
    return Standing(
        model,
        settings.service.timezone,
        runs.recent_results(connection, model.name, last, until, until),
        alerts.listed(connection, settings, model.name),
        requests.newest(connection, model.name),
        current.version if current else None,
        datetime.fromisoformat(cycle) if cycle else None,
    )


def past(connection: Connection, settings: Settings, model: Model, until: datetime) -> Standing:
    """As far as the runs tell it: alerts and requests are stored only as they are now."""
    wait = model.actuals.window + model.actuals.lag if model.actuals else timedelta(0)
    stored = runs.recent_results(connection, model.name, HISTORY_RUNS, until, until - wait)
    then = Standing(model, settings.service.timezone, stored, known_until=until)
    return replace(then, champion=then.scored.version if then.scored else None)


def up_to(connection: Connection, settings: Settings, model: Model, run: RunResult) -> Standing:
    """One run with all that is known of it now, and the runs before it."""
    stored = runs.recent_results(connection, model.name, HISTORY_RUNS, run.scored_at, run.scored_at)
    earlier = dict(takewhile(lambda each: each[0] != run.run, stored.items()))
    return Standing(model, settings.service.timezone, earlier | {run.run: run.model_dump_json().encode()})


def _known_at_once(findings: list[Finding]) -> list[Finding]:
    found = [each for cause in findings for each in (cause, *cause.symptoms) if each.kind not in OUTCOME_KINDS]
    return diagnose(found)[0]


def _rests_on_actuals(cause: Finding) -> bool:
    """A harder mix is found at once, but holds the measured drop that confirms it."""
    findings = with_symptoms(cause) if cause.kind == "performance-at-risk" else [cause]
    return any(each.kind in OUTCOME_KINDS for each in findings)
