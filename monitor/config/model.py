"""The settings of one watched model."""

from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.config.datasets import Actuals, Guardrail, Holdout, Predictions, Reference, RunLog, Treatments
from monitor.config.values import Duration, Interval, Positive, Scalar, Section, Share
from monitor.errors import suggest
from monitor.results.drift import Thresholds

Task = Literal["binary", "regression", "multiclass"]

MAX_SEGMENTS = 20
# The metrics that can decide a comparison, the default first.
DECIDING_METRICS: dict[Task, tuple[str, ...]] = {
    "binary": (
        "auc", "average_precision", "brier", "log_loss", "calibration_error",
        "precision", "recall", "f1", "precision_at_capacity", "profit",
    ),
    "regression": ("mae", "rmse", "r2"),
    "multiclass": ("log_loss", "accuracy", "macro_f1", "auc"),
}  # fmt: skip


class Decision(Section):
    threshold: float | None = None
    capacity: int | None = Field(default=None, gt=0)
    value_saved: Positive | None = None
    save_rate: Share | None = None
    offer_cost: float | None = Field(default=None, ge=0)


class Drift(Section):
    psi: Positive = 0.1
    psi_major: Positive = 0.25
    ks: Positive = 0.1
    seasonal: list[str] = []


class ColumnRules(Section):
    min: float | None = None
    max: float | None = None
    allowed: list[Scalar] | None = None
    max_missing: Share | None = None
    psi: Positive | None = None
    psi_major: Positive | None = None
    ks: Positive | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`; swap them")
        return self


class Retraining(Section):
    metric: str | None = None
    min_gain: float = 0.0
    cooldown: Duration = timedelta(days=28)
    every: Interval | None = None
    lease: Interval = timedelta(hours=6)
    stalled_after: Interval = timedelta(days=7)


class Model(Section):
    name: str  # the key under [models]
    task: Task = "binary"
    id: str
    score: str | dict[str, str] | None = None
    features: list[str] | None = None
    exclude: list[str] = []
    categorical: list[str] = []
    segments: list[str] = Field(default=[], max_length=MAX_SEGMENTS)
    positive: Scalar | None = None
    cadence: Interval | None = None
    champion: str | None = Field(default=None, coerce_numbers_to_str=True)

    reference: Reference
    predictions: Predictions
    runs: RunLog | None = None
    actuals: Actuals | None = None
    holdout: Holdout | None = None
    guardrails: dict[str, Guardrail] = {}
    decision: Decision = Decision()
    drift: Drift = Drift()
    columns: dict[str, ColumnRules] = {}
    retraining: Retraining = Retraining()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.score is not None and isinstance(self.score, dict) != (self.task == "multiclass"):
            raise ValueError('`score` is { class = "column", ... } for task = "multiclass", and one column otherwise')
        if isinstance(self.score, dict) and len(self.score) < 2:
            raise ValueError("`score` needs a column for each of at least two classes")
        if self.guardrails and not (self.holdout and self.actuals):
            raise ValueError("guardrails are compared between arms when actuals mature; add `holdout` and `actuals`")
        if self.metric not in (allowed := DECIDING_METRICS[self.task]):
            raise ValueError(f"retraining.metric cannot be {self.metric!r} here. {suggest(self.metric, allowed)}")
        return self

    @property
    def classes(self) -> list[str]:
        """Sorted, so that the order in the file changes nothing."""
        return sorted(self.score) if isinstance(self.score, dict) else []

    @property
    def score_columns(self) -> list[str]:
        """One column, or one for each of `classes`, or none."""
        if isinstance(self.score, dict):
            return [self.score[name] for name in self.classes]
        return [self.score] if self.score else []

    @property
    def treated_column(self) -> str | None:
        """The column of the predictions that says who got the action."""
        return self.holdout.treated if self.holdout and isinstance(self.holdout.treated, str) else None

    @property
    def treatments(self) -> Treatments | None:
        """The dataset that says so instead."""
        return self.holdout.treated if self.holdout and isinstance(self.holdout.treated, Treatments) else None

    @property
    def metric(self) -> str:
        return self.retraining.metric or DECIDING_METRICS[self.task][0]

    def thresholds(self, column: str) -> Thresholds:
        own = self.columns.get(column) or ColumnRules()
        psi = own.psi or self.drift.psi
        major = own.psi_major or max(psi, self.drift.psi_major)
        return Thresholds(psi=min(psi, major), psi_major=major, ks=own.ks or self.drift.ks)
