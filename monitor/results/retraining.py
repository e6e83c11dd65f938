"""The contract with the retraining job. Field descriptions go into the published JSON Schema."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from monitor.results.base import Estimate, Record
from monitor.results.performance import Metrics

RequestState = Literal["open", "claimed", "shadow", "passed", "promoted", "rejected", "failed", "cancelled"]
UNSERVED: tuple[RequestState, ...] = ("open", "claimed")
SUBMITTED: tuple[RequestState, ...] = ("shadow", "passed")
LIVE = UNSERVED + SUBMITTED

Verdict = Literal["promote", "reject", "wait"]
Succession = Literal["first", "promoted", "forced", "followed", "rolled-back"]


class Reason(Record):
    kind: str = Field(description='A finding\'s kind, "schedule" or "manual".')
    summary: str
    evidence: list[str] = []
    columns: list[str] = []
    signature: str | None = Field(default=None, description="Which rule of this kind of finding fired.")
    run: str | None = Field(default=None, description="The newest run that shows it.")
    scored_at: datetime | None = Field(default=None, description="When that run was scored.")
    since: str | None = Field(default=None, description="The first run of the change.")


class TrainingWindow(Record):
    """The days, both included and in the service's time zone, on which the runs to train on were scored."""

    start: date | None = Field(default=None, description="Null until a run has been judged.")
    end: date | None = Field(default=None, description="Null while no run from `start` on has matured labels.")


class Criteria(Record):
    """What a challenger must show. Fixed when the request opens."""

    metric: str
    min_gain: float = Field(description="How much better than the champion's the metric must be.")
    min_coverage: float = Field(default=0.98, description="The share of the champion's customers that it must score.")
    looks: int = Field(default=10, description="How many times, at most, the evidence is weighed.")
    z: float = Field(default=2.6, description="The standard errors by which a gain must stand out at a look.")


class Criterion(Record):
    name: str
    passed: bool | None = Field(description="Null while it is not known.")
    detail: str
    difference: Estimate | None = Field(default=None, description="With the interval that the criterion uses.")


class Scores(Record):
    """A distribution of scores; for several classes, of the predicted class's."""

    mean: float
    quantiles: dict[str, float]


class Shadow(Record):
    """How a challenger differs from the champion in one run. It needs no labels."""

    champion_rows: int
    challenger_rows: int
    shared_rows: int = Field(description="Customers that both scored.")
    champion_scores: Scores | None = None
    challenger_scores: Scores | None = None
    rank_agreement: float | None = Field(default=None, description="Spearman's correlation.")
    flagged: int | None = Field(default=None, description="How many shared customers the champion flags.")
    flagged_overlap: float | None = Field(
        default=None, description="The share of them that is on the challenger's list of the same length."
    )
    class_agreement: float | None = Field(default=None, description="The share with the same predicted class.")


class Comparison(Record):
    model: str
    champion: str | None
    challenger: str
    verdict: Verdict
    summary: str = Field(description="Why; for `wait`, what is still needed.")
    rows: int = Field(default=0, description="Matured, untreated rows that both versions scored.")
    runs: list[str] = Field(default=[], description="The runs that those rows come from.")
    left_out: dict[str, str] = Field(default={}, description="The challenger's other runs, and why.")
    look: int = Field(default=0, description="The look at which the criteria were weighed; 0 before the first.")
    differences: Metrics = Field(default={}, description="Challenger minus champion, over all `rows`, at 95%.")
    champion_metrics: dict[str, float] = {}
    challenger_metrics: dict[str, float] = {}
    criteria: list[Criterion] = []
    shadow: Shadow | None = Field(default=None, description="Of the newest run that the challenger scored.")


class Request(Record):
    """A request to retrain one model."""

    id: int
    model: str
    champion: str | None = Field(description="The version to replace.")
    state: RequestState
    opened_at: datetime
    reasons: list[Reason]
    features: list[str] = Field(default=[], description="Those that have drifted; the one that matters most first.")
    training_window: TrainingWindow = TrainingWindow()
    excluded_runs: list[str] = Field(default=[], description="Runs whose data or labels cannot be trusted.")
    ready: bool = Field(default=True, description="Whether the window holds enough matured labels.")
    ready_at: datetime | None = Field(default=None, description="When it did or should, if it had to be waited for.")
    criteria: Criteria
    advice: list[str] = []
    worker: str | None = Field(default=None, description="Who claimed it last.")
    lease_expires_at: datetime | None = Field(default=None, description="When the claim lapses, unless renewed.")
    version: str | None = Field(default=None, description="The submitted challenger.")
    trained_through: date | None = None
    threshold: float | None = Field(default=None, description="The challenger's own.")
    comparison: Comparison | None = Field(default=None, description="As of the last cycle while it was live.")
    closed_at: datetime | None = None
    outcome: str | None = Field(default=None, description="Why it closed.")


class Champion(Record):
    """One version's term as the champion."""

    version: str  # "" where versions are not recorded
    previous: str | None
    how: Succession
    since: datetime
    run: str | None  # the newest run when the term began
    actor: str
    reason: str | None = None
    threshold: float | None = None  # its own, from its submission
    configured_threshold: float | None = None  # the one that this overrides, until the configuration changes
    confirmed: bool = False  # it has scored a run after `run`


class ChampionStatus(Record):
    """What the scoring job should use."""

    model: str
    version: str | None
    threshold: float | None
    has_reference: bool
    challenger: str | None = Field(description="The version that should score in shadow.")
    history: list[Champion] = Field(description="Oldest first.")
