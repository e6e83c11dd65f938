"""The result of one scoring run."""

from datetime import datetime
from typing import Literal

from monitor.results.base import Record
from monitor.results.drift import ColumnDrift, GroupDrift
from monitor.results.estimates import DropSplit, Outlook
from monitor.results.findings import Diagnosis, Finding, Kind
from monitor.results.gate import Gate
from monitor.results.holdout import ArmsVerdict, Effect, HoldoutResult
from monitor.results.performance import Actuals, DecisionAdvice, Measured, Metrics, Performance, Recalibration


class DecisionValues(Record):
    """The threshold and prices that were in force for a run."""

    threshold: float | None = None
    capacity: int | None = None
    value_saved: float | None = None
    save_rate: float | None = None
    offer_cost: float | None = None


class Segment(GroupDrift):
    performance: Measured | None = None
    holdout: Effect | None = None


class Challenger(Record):
    """Another version that scored this run. Its findings never block the champion."""

    rows: int
    gate: Gate
    findings: list[Finding] = []


class RunResult(Record):
    model: str
    run: str
    version: str | None = None
    scored_at: datetime
    state: Literal["pending", "judged"] = "judged"  # pending: its rows may still be arriving
    rows: int | None = None
    last_usable_run: str | None = None  # the newest earlier run that was not blocked
    gate: Gate | None = None
    features: dict[str, ColumnDrift] = {}
    score: ColumnDrift | None = None
    left_out: dict[str, str] = {}
    arms: dict[str, GroupDrift] = {}
    estimated: Metrics | None = None
    outlook: Outlook | None = None
    actuals: Actuals = Actuals()
    performance: Performance | None = None
    drop_split: DropSplit | None = None
    decision: DecisionValues = DecisionValues()
    advice: DecisionAdvice | None = None
    recalibration: Recalibration | None = None
    holdout: HoldoutResult | None = None
    holdout_checks: ArmsVerdict | None = None
    segments: dict[str, dict[str, Segment]] = {}
    challengers: dict[str, Challenger] = {}
    findings: list[Finding] = []  # causes, worst first; each holds its symptoms
    cleared: list[Kind] = []  # kinds for which the run is evidence of health; others not found are unknown
    diagnosis: Diagnosis | None = None
