"""The part of a run's result that is drawn over time. Reading only this is twenty times quicker."""

from datetime import datetime

from monitor.results.base import Record
from monitor.results.drift import BriefDrift
from monitor.results.findings import Finding
from monitor.results.holdout import Effect
from monitor.results.performance import Actuals, Metrics
from monitor.results.run import DecisionValues


class PerformanceOutline(Record):
    metrics: Metrics
    expected: dict[str, float]


class HoldoutOutline(Effect):
    recent: Effect | None


class Outline(Record):
    """Its fields are those of RunResult."""

    run: str
    version: str | None
    scored_at: datetime
    rows: int | None
    features: dict[str, BriefDrift]
    score: BriefDrift | None
    estimated: Metrics | None
    actuals: Actuals
    performance: PerformanceOutline | None
    holdout: HoldoutOutline | None
    decision: DecisionValues
    findings: list[Finding]
