"""A run's metrics as they should turn out, if features and score still mean what they did in the reference."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from monitor.config.model import Model
from monitor.results.base import Record
from monitor.results.performance import Metrics
from monitor.results.run import DecisionValues
from monitor.stats.features import Values, matrix_of
from monitor.stats.intervals import around, clipped, error_of
from monitor.stats.metrics import METRICS, measure_sums
from monitor.stats.outcome_model import OutcomeModel, fit_outcome_model, scored_rows, scores_in, typical_outcomes
from monitor.stats.rows import BUCKETS
from monitor.stats.sums import Campaign, Scored, campaign_of, sums_of

SAMPLE_ROWS = 20_000  # of a run
_DEALT_ROWS = 20_000  # a smaller sample is repeated up to about this many


class Estimator(Record):
    outcomes: OutcomeModel
    on_reference: Metrics  # what it expects of the reference's own rows


class Expected(Record):
    rows: int
    metrics: Metrics
    outside: dict[str, float]  # the share of rows beyond the reference, for each column that has any


def fit_estimator(model: Model, features: list[str], sample: pa.Table, outcome: Values) -> Estimator | None:
    if (fitted := fit_outcome_model(model, features, sample, outcome)) is None:
        return None
    return Estimator(outcomes=fitted, on_reference=expect(model, fitted, sample, DecisionValues(), len(sample)).metrics)


def expect(model: Model, fitted: OutcomeModel, sample: pa.Table, decision: DecisionValues, run_rows: int) -> Expected:
    matrix = scored_rows(model, matrix_of(sample, fitted.columns, fitted.levels))
    if not len(matrix):
        return Expected(rows=0, metrics=dict.fromkeys(METRICS[model.task]), outside={})
    copies = math.ceil(_DEALT_ROWS / len(matrix))
    score = scores_in(model, matrix)
    bucket = np.random.default_rng(0).integers(BUCKETS, size=len(matrix) * copies, dtype=np.uint8)
    rows = Scored(typical_outcomes(model, fitted, matrix, copies), score.repeat(copies, axis=0), bucket)
    measured = measure_sums(model.task, sums_of(model.task, rows, _campaign(decision, score, run_rows)))

    # The interval covers the chance in this sample's outcomes and in those that the model was learned from.
    widening = math.sqrt(len(rows) / len(matrix) + len(rows) / fitted.rows)
    metrics: Metrics = {}
    for name, value in measured.metrics.items():
        error = value and value.low is not None and error_of(value)
        metrics[name] = (
            clipped(around(value.value, error * widening), *METRICS[model.task][name].bounds)
            if value and error
            else value
        )
    outside = {name: share for name, share in fitted.outside(matrix).items() if share}
    return Expected(rows=len(matrix), metrics=metrics, outside=outside)


def _campaign(decision: DecisionValues, score: Values, run_rows: int) -> Campaign:
    """The sample has its share of the capacity, and profit is scaled back up to the run."""
    capacity = decision.capacity and max(1, round(decision.capacity * len(score) / run_rows))
    return replace(campaign_of(decision.model_copy(update={"capacity": capacity}), score), rows=run_rows)
