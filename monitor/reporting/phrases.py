"""How reports name kinds and metrics, and write values."""

from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from monitor import words
from monitor.reporting.charts import Unit
from monitor.results.base import Estimate
from monitor.results.findings import Kind
from monitor.stats import metrics

UNKNOWN = "\N{EN DASH}"

# Each is a heading, and with a small first letter a clause of the verdict.
KIND_TITLES: dict[Kind, str] = {
    "monitor-failing": "The monitor is failing",
    "run-missing": "A scoring run is missing",
    "bad-data": "The data looks broken",
    "holdout-broken": "The holdout is compromised",
    "actuals-late": "The actuals are late",
    "feedback-loop": "The action is changing behaviour",
    "reference-optimistic": "The reference flatters the model",
    "performance-drop": "The model has got worse",
    "base-rate-shift": "The level of the outcome has shifted",
    "holdout-gap-shrinking": "The action is losing its effect",
    "performance-at-risk": "The mix of rows is harder for the model",
    "feature-drift": "The inputs have drifted",
    "score-drift": "The scores have drifted",
    "joint-drift": "The relation between columns has changed",
    "guardrail-breached": "A guardrail has got worse",
    "segment-disparity": "Segments are moving apart",
    "retraining-stalled": "Retraining has stalled",
}


_MEANINGS = {
    "auc": "How well the scores rank: 0.5 is chance, 1 is perfect",
    "average_precision": "Precision, averaged over all thresholds",
    "brier": "Mean squared error of the probabilities; lower is better",
    "log_loss": "Penalises confident mistakes; lower is better",
    "calibration_error": "Mean distance between predicted and observed rates",
    "base_rate": "Share of rows with the outcome",
    "precision": "Share of flagged rows that had the outcome",
    "recall": "Share of outcomes that were flagged",
    "f1": "Harmonic mean of precision and recall",
    "precision_at_capacity": "Precision among as many top rows as can be acted on",
    "profit": "Value saved less the cost of offers, for the whole run",
    "mae": "Mean absolute error; lower is better",
    "rmse": "Root mean squared error; lower is better",
    "bias": "Mean of prediction minus outcome; 0 is best",
    "r2": "Share of the variance explained; 1 is perfect",
    "accuracy": "Share of rows given the right class",
    "macro_f1": "F1, averaged over the classes",
}


class Metric(NamedTuple):
    label: str
    meaning: str
    unit: Unit

    @property
    def noun(self) -> str:
        """The label within a sentence."""
        return self.label if self.label.isupper() or self.label.startswith("Brier") else lowered(self.label)


METRICS = {
    name: Metric(metric.label, _MEANINGS[name], "share" if metric.is_share else "number")
    for of_task in metrics.METRICS.values()
    for name, metric in of_task.items()
}


def amount(value: Estimate | float | None, unit: Unit = "number") -> str:
    if value is None:
        return UNKNOWN
    value = value.value if isinstance(value, Estimate) else value
    if unit == "share":
        text = words.percent(value) if value <= 0 or value >= 0.0001 else "<0.01%"
    elif unit == "rate":
        text = f"{value:.1%}" if value >= 0.01 else words.percent(value)
    elif unit == "points":
        text = words.points(value)
    elif 0.01 <= abs(value) < 1:
        text = f"{value:.3f}"  # so that 0.8 lines up with 0.793
    else:
        text = words.number(float(f"{value:.{2 if abs(value) < 1 else 3}g}"))
    return "\N{MINUS SIGN}" + text[1:] if text.startswith("-") else text


def interval(value: Estimate | None, unit: Unit = "number") -> str:
    """Empty where there is none."""
    if value is None or value.low is None or value.high is None:
        return ""
    return " to ".join(amount(bound, unit).removesuffix(" points") for bound in (value.low, value.high))


def with_interval(value: Estimate | None, unit: Unit = "number") -> str:
    bounds = interval(value, unit)
    return f"{amount(value, unit)} ({bounds})" if bounds else amount(value, unit)


def statistic(value: float | None) -> str:
    """PSI or KS."""
    return UNKNOWN if value is None else f"{value:.2f}"


def lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def day(when: date, timezone: str = "UTC", *, year: bool = True) -> str:
    if isinstance(when, datetime):
        when = when.astimezone(ZoneInfo(timezone))
    return f"{when.day} {when:%b} {when.year}" if year else f"{when.day} {when:%b}"


def moment(when: datetime, timezone: str) -> str:
    return f"{day(when, timezone)}, {when.astimezone(ZoneInfo(timezone)):%H:%M %Z}"
