"""Estimates against the outcomes of simulations in which the score misses what one feature says."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from monitor.results.run import DecisionValues
from monitor.stats.estimation import expect, fit_estimator
from tests.support.projects import make_model


def population(task, seed, rows, hard_share):
    """In the hard group, the outcome has nothing to do with the score."""
    rng = np.random.default_rng(seed)
    x, hard = rng.normal(size=rows), rng.random(rows) < hard_share
    columns, true_x = {"x": x, "group": np.where(hard, "hard", "easy")}, np.where(hard, rng.normal(size=rows), x)
    if task == "binary":
        return columns | {"score": expit(2 * x - 1)}, (rng.random(rows) < expit(2 * true_x - 1)).astype(float)
    if task == "regression":
        return columns | {"score": 10 + 3 * x}, 10 + 3 * true_x + rng.normal(size=rows)
    scores, chances = (softmax(np.outer(each, [-2, 0, 2]), axis=1) for each in (x, true_x))
    outcome = (rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1).astype(float)
    return columns | dict(zip("abc", scores.T, strict=True)), outcome


def estimated(task, run, decision=None, run_rows=10_000):
    model = make_model(task=task, score={name: name for name in "abc"} if task == "multiclass" else "score")
    reference, outcome = population(task, 0, 12_000, 0.15)
    fitted = fit_estimator(model, ["x", "group"], pa.table(reference), outcome).outcomes
    assert fitted.method == "score and features"
    return expect(model, fitted, pa.table(run), decision or DecisionValues(), run_rows)


def test_binary_metrics_follow_a_harder_mix():
    run, outcome = population("binary", 1, 10_000, 0.6)
    decision = DecisionValues(threshold=0.5, capacity=20_000, value_saved=100, save_rate=0.5, offer_cost=5)
    found, flagged = estimated("binary", run, decision, run_rows=200_000).metrics, run["score"] >= 0.5
    auc = metrics.roc_auc_score(outcome, run["score"])
    assert auc < 0.67  # the reference's is 0.8
    assert found["auc"].value == pytest.approx(auc, abs=0.03)
    assert found["auc"].low < found["auc"].value < found["auc"].high
    assert found["precision"].value == pytest.approx(outcome[flagged].mean(), abs=0.04)
    assert found["precision_at_capacity"].value == pytest.approx(
        outcome[run["score"].argsort()[-1000:]].mean(), abs=0.06
    )
    assert found["profit"].value == pytest.approx(20 * (50 * outcome[flagged].sum() - 5 * flagged.sum()), rel=0.1)


def test_regression_errors_follow_a_harder_mix():
    run, outcome = population("regression", 1, 10_000, 0.6)
    found = estimated("regression", run).metrics
    assert found["mae"].value == pytest.approx(metrics.mean_absolute_error(outcome, run["score"]), rel=0.07)
    assert found["rmse"].value == pytest.approx(metrics.root_mean_squared_error(outcome, run["score"]), rel=0.07)


def test_multiclass_accuracy_follows_a_harder_mix():
    run, outcome = population("multiclass", 1, 10_000, 0.6)
    predicted = np.column_stack([run[name] for name in "abc"]).argmax(axis=1)
    assert estimated("multiclass", run).metrics["accuracy"].value == pytest.approx(
        (predicted == outcome).mean(), abs=0.03
    )


def test_a_small_reference_is_calibrated_alone_and_knows_what_lies_outside_it():
    model, (reference, outcome) = make_model(), population("binary", 0, 600, 0)
    fitted = fit_estimator(model, ["x", "group"], pa.table(reference), outcome).outcomes
    run, _ = population("binary", 1, 1000, 0.5)
    assert fitted.method == "score alone"
    assert expect(model, fitted, pa.table(run), DecisionValues(), 1000).outside["group"] == pytest.approx(0.5, abs=0.05)
    assert fit_estimator(model, ["x"], pa.table(reference), 0 * outcome) is None
