"""The contract with the retraining job."""

from datetime import date, datetime
from typing import Literal

from monitor.results.base import Record
from monitor.results.performance import Metrics

RequestState = Literal["open", "claimed", "shadow", "passed", "promoted", "rejected", "failed", "cancelled"]


class Reason(Record):
    kind: str  # a finding kind, "schedule" or "manual"
    summary: str
    run: str | None = None
    evidence: list[str] = []


class TrainingWindow(Record):
    start: date | None
    end: date | None


class Criteria(Record):
    metric: str
    min_gain: float


class Request(Record):
    id: int
    model: str
    state: RequestState
    opened_at: datetime
    reasons: list[Reason]
    features: list[str]
    training_window: TrainingWindow
    excluded_runs: list[str]
    criteria: Criteria
    advice: list[str]
    worker: str | None = None
    version: str | None = None


class Criterion(Record):
    name: str
    passed: bool | None  # null: not known yet
    detail: str


class Comparison(Record):
    champion: str | None
    challenger: str
    rows: int
    verdict: Literal["promote", "reject", "wait"]
    summary: str
    differences: Metrics  # challenger minus champion
    criteria: list[Criterion]
