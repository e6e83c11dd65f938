"""The table of tasks and their metrics. Values equal scikit-learn's."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.config.model import Task
from monitor.results.performance import Measured, Metrics
from monitor.stats.intervals import clipped, wilson
from monitor.stats.jackknife import Replicates, estimate, leave_one_out, ratio
from monitor.stats.ranking import Ranking, delong
from monitor.stats.sums import Campaign, Scored, Sums, sums_of

Totals = dict[str, Replicates]


@dataclass(frozen=True)
class Metric:
    label: str
    higher_is_better: bool | None  # None: neither way is better
    top: str  # the sum that it needs
    bottom: str = "rows"
    formula: Callable[[Totals], Replicates] | None = None  # where it is not top / bottom
    bounds: tuple[float, float] = (0, 1)
    is_share: bool = False  # of rows, so that Wilson's interval applies
    undefined: str = ""  # why it can be null although its sums are there


def _macro(per_class: Replicates) -> Replicates:
    """The mean over the classes that occur."""
    return ratio(np.nansum(per_class, axis=1), np.isfinite(per_class).sum(axis=1))


def _f1(total: Totals) -> Replicates:
    return ratio(2 * total["hits"], total["flagged"] + total["events"])


def _macro_f1(total: Totals) -> Replicates:
    return _macro(_f1(total))


def _macro_auc(total: Totals) -> Replicates:
    return _macro(ratio(total["placed"], total["ranked"]))


def _calibration_error(total: Totals) -> Replicates:
    return ratio(np.abs(total["misses"]).sum(axis=1), total["rows"])


def _rmse(total: Totals) -> Replicates:
    return np.sqrt(ratio(total["squared"], total["rows"]))


def _r2(total: Totals) -> Replicates:
    return 1 - ratio(total["squared"], total["spread"])


_ANY, _FROM_ZERO = (-math.inf, math.inf), (0, math.inf)
_ONE_CLASS, _NO_EVENT = "every outcome is the same", "no outcome is positive"
_LOG_LOSS = Metric("Log loss", False, "log_loss", bounds=_FROM_ZERO)

METRICS: dict[Task, dict[str, Metric]] = {
    "binary": {
        "auc": Metric("AUC", True, "placed", "ranked", undefined=_ONE_CLASS),
        "average_precision": Metric("Average precision", True, "precisions", "events", undefined=_NO_EVENT),
        "brier": Metric("Brier score", False, "squared"),
        "log_loss": _LOG_LOSS,
        "calibration_error": Metric("Calibration error", False, "misses", formula=_calibration_error),
        "base_rate": Metric("Base rate", None, "events", is_share=True),
        "precision": Metric("Precision", True, "hits", "flagged", is_share=True, undefined="no row is flagged"),
        "recall": Metric("Recall", True, "hits", "events", is_share=True, undefined=_NO_EVENT),
        "f1": Metric("F1", True, "hits", formula=_f1, undefined="no row is flagged or positive"),
        "precision_at_capacity": Metric(
            "Precision at capacity", True, "top_hits", "top", is_share=True, undefined="no row is within capacity"
        ),
        "profit": Metric("Profit", True, "gain", bounds=_ANY),
    },
    "regression": {
        "mae": Metric("MAE", False, "absolute", bounds=_FROM_ZERO),
        "rmse": Metric("RMSE", False, "squared", formula=_rmse, bounds=_FROM_ZERO),
        "bias": Metric("Bias", None, "error", bounds=_ANY),  # prediction minus outcome
        "r2": Metric("R²", True, "spread", formula=_r2, bounds=(-math.inf, 1), undefined=_ONE_CLASS),
    },
    "multiclass": {
        "accuracy": Metric("Accuracy", True, "right", is_share=True),
        "macro_f1": Metric("Macro F1", True, "hits", formula=_macro_f1),
        "auc": Metric("AUC", True, "placed", formula=_macro_auc, undefined=_ONE_CLASS),
        "log_loss": _LOG_LOSS,
    },
}

# Why a sum can be absent.
_LACKING = dict.fromkeys(("squared", "log_loss", "misses"), "the scores are not probabilities") | {
    "hits": "decision.threshold is not set",
    "top_hits": "decision.capacity is not set",
    "gain": "it needs decision.threshold, save_rate, value_saved and offer_cost",
}


def replicates(task: Task, sums: Sums) -> dict[str, Replicates]:
    """Of each metric whose sums are there. Two scores' replicates on the same rows subtract to a paired difference."""
    total = {name: leave_one_out(values) for name, values in sums.items()}
    return {
        name: metric.formula(total) if metric.formula else ratio(total[metric.top], total[metric.bottom])
        for name, metric in METRICS[task].items()
        if metric.top in total
    }


def measure_sums(task: Task, sums: Sums) -> Measured:
    """Every metric of the task, with jackknife intervals, which hold when the sums pool recurring customers."""
    found = replicates(task, sums)
    metrics: Metrics = dict.fromkeys(METRICS[task])
    reasons = {}
    for name, metric in METRICS[task].items():
        if name not in found:
            reasons[name] = _LACKING[metric.top] if sums else "no row has both a score and an outcome"
        elif value := estimate(found[name]):
            metrics[name] = clipped(value, *metric.bounds)
        else:
            reasons[name] = metric.undefined
    return Measured(rows=round(sums["rows"].sum()) if sums else 0, metrics=metrics, reasons=reasons)


def measure(task: Task, rows: Scored, campaign: Campaign) -> tuple[Measured, Sums]:
    """One run's metrics, and the sums to pool them by. Its rows are independent, so Wilson and DeLong apply."""
    sums = sums_of(task, rows, campaign)
    measured = measure_sums(task, sums)
    for name, metric in METRICS[task].items():
        if metric.is_share and measured.metrics[name]:
            measured.metrics[name] = wilson(float(sums[metric.top].sum()), float(sums[metric.bottom].sum()))
    if task == "binary" and measured.metrics["auc"]:
        event = rows.outcome == 1
        measured.metrics["auc"] = clipped(delong(event, Ranking(event, rows.score).placements()), 0, 1)
    return measured, sums
