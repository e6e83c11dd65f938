import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

from monitor.results.run import DecisionValues
from monitor.stats.intervals import error_of
from monitor.stats.metrics import METRICS, measure_sums
from monitor.stats.performance import PerformanceSums, summarise_performance
from monitor.stats.rows import Levels
from monitor.stats.sums import add
from tests.support.matured import NO_DECISION, baseline_from, customers, rows_of
from tests.support.projects import make_model, strict_json

BINARY = make_model()
THREE = make_model(task="multiclass", score={"c": "p_c", "a": "p_a", "b": "p_b"})
PRICED = DecisionValues(threshold=0.2, capacity=300, value_saved=240, save_rate=0.25, offer_cost=12)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def summary(rows, decision=NO_DECISION, model=BINARY, acting=True):
    found = summarise_performance(model, rows, decision, acting)
    strict_json(text := found.model_dump_json())
    return PerformanceSums.model_validate_json(text)


def values(metrics):
    return {name: estimate and estimate.value for name, estimate in metrics.items()}


def binary_oracle(outcome, score, run_score):
    flagged = score >= 0.2
    tenth = np.minimum(score * 10 // 1, 9)
    return {
        "auc": sk.roc_auc_score(outcome, score),
        "average_precision": sk.average_precision_score(outcome, score),
        "brier": sk.brier_score_loss(outcome, score),
        "log_loss": sk.log_loss(outcome, score),
        "calibration_error": sum(abs((outcome - score)[tenth == bin].sum()) for bin in range(10)) / len(score),
        "base_rate": outcome.mean(),
        "precision": sk.precision_score(outcome, flagged),
        "recall": sk.recall_score(outcome, flagged),
        "f1": sk.f1_score(outcome, flagged),
        "precision_at_capacity": outcome[score >= np.sort(run_score)[-300]].mean(),
        "profit": (outcome[flagged].sum() * 0.25 * 240 - flagged.sum() * 12) * len(run_score) / len(score),
    }


def test_binary_metrics_equal_scikit_learns_on_the_holdout_with_all_rows_beside():
    rng = np.random.default_rng(0)
    rows = customers(rng, 4000, holdout=rng.random(4000) < 0.3)
    own = summary(rows, PRICED).own
    held = rows.holdout
    assert (own.population, own.rows) == ("holdout", held.sum())
    assert values(own.metrics) == pytest.approx(binary_oracle(rows.outcome[held], rows.score[held], rows.score), 1e-12)
    assert values(own.all_rows.metrics) == pytest.approx(binary_oracle(rows.outcome, rows.score, rows.score), 1e-12)
    assert all(found.low < found.value < found.high for found in own.metrics.values())
    assert sum(bin.rows for bin in own.calibration) == own.rows
    assert summary(rows, PRICED, acting=False).own.metrics == own.all_rows.metrics


def test_ties_and_certain_scores_equal_scikit_learns_and_share_the_last_places():
    outcome, score = np.array([0, 1, 1, 0, 0, 1, 0, 0]), np.array([1, 1, 0.5, 0.5, 0.5, 0, 0, 0.2])
    found = values(summary(rows_of(outcome, score), DecisionValues(threshold=0.2, capacity=3)).own.metrics)
    assert found["auc"] == pytest.approx(sk.roc_auc_score(outcome, score))
    assert found["average_precision"] == pytest.approx(sk.average_precision_score(outcome, score))
    assert found["log_loss"] == pytest.approx(sk.log_loss(outcome, score))
    assert found["precision"] == pytest.approx(2 / 6)
    assert found["precision_at_capacity"] == pytest.approx((1 + 1 / 3) / 3)


def test_with_one_class_auc_and_recall_are_null_with_the_reason():
    own = summary(rows_of([0, 0, 0, 0], [0.1, 0.3, 0.6, 0.1]), PRICED).own
    assert set(own.reasons) == {"auc", "average_precision", "recall"} == {n for n, v in own.metrics.items() if not v}
    assert own.reasons["auc"] == "every outcome is the same"
    assert (own.metrics["base_rate"].value, own.metrics["precision"].value) == (0, 0)


def test_what_needs_a_decision_or_probabilities_is_null_with_the_reason():
    own = summary(customers(np.random.default_rng(1), 500, publish=lambda odds: 600 + 50 * odds)).own
    assert {name for name, found in own.metrics.items() if found} == {"auc", "average_precision", "base_rate"}
    assert own.reasons["brier"] == "the scores are not probabilities"
    assert own.reasons["recall"] == "decision.threshold is not set"
    assert not own.calibration


@pytest.mark.parametrize("task", METRICS)
@pytest.mark.parametrize(
    ("outcome", "score"), [([], []), ([np.nan, 1], [0.5, np.nan]), ([1], [0.5]), ([0, 1] * 50, [0] * 100)]
)
def test_every_metric_is_there_however_little_there_is_to_measure(task, outcome, score):
    model = THREE if task == "multiclass" else make_model(task=task)
    rows = rows_of(outcome, np.column_stack([score] * 3) if task == "multiclass" else score)
    own = summary(rows, PRICED, model).own
    assert list(own.metrics) == list(METRICS[task]) == list(baseline_from(model, rows).metrics)
    assert set(own.reasons) == {name for name, found in own.metrics.items() if found is None}


def test_unknown_outcomes_are_left_out_but_profit_is_the_whole_runs():
    own = summary(rows_of([1, 0, np.nan, np.nan], [0.9, 0.1, 0.9, 0.1]), PRICED).own
    assert (own.rows, own.metrics["base_rate"].value, own.metrics["profit"].value) == (2, 0.5, 2 * (60 - 12))


def test_segments_the_rule_and_a_random_order_stand_beside_the_model():
    rng = np.random.default_rng(2)
    codes, rule = rng.integers(-1, 2, 3000).astype(np.int16), (rng.random(3000) < 0.3) * 1.0
    rows = customers(rng, 3000, segments={"plan": Levels(["a", "b", "unused"], codes)}, rule_score=rule)
    found = summary(rows, PRICED)
    assert set(found.segments["plan"]) == {"a", "b"}
    in_b = found.segments["plan"]["b"].measured.metrics["auc"].value
    assert in_b == pytest.approx(sk.roc_auc_score(rows.outcome[codes == 1], rows.score[codes == 1]))
    by_rule, by_chance = (values(found.own.baselines[name]) for name in ("rule_score", "random"))
    assert by_rule["auc"] == pytest.approx(sk.roc_auc_score(rows.outcome, rule))
    assert by_rule["f1"] == pytest.approx(sk.f1_score(rows.outcome, rule))
    assert (by_chance["auc"], by_chance["precision"]) == (0.5, pytest.approx(rows.outcome.mean()))
    assert by_chance["profit"] == pytest.approx((rows.score >= 0.2).sum() * (rows.outcome.mean() * 60 - 12))


def test_regression_metrics_equal_scikit_learns_even_far_from_zero():
    rng = np.random.default_rng(3)
    score = rng.normal(1e9, 10, 2000)
    outcome = score + rng.normal(2, 5, 2000)
    assert values(summary(rows_of(outcome, score), model=make_model(task="regression")).own.metrics) == pytest.approx(
        {
            "mae": sk.mean_absolute_error(outcome, score),
            "rmse": sk.root_mean_squared_error(outcome, score),
            "bias": np.mean(score - outcome),
            "r2": sk.r2_score(outcome, score),
        }
    )


def three_classes(size=1500):
    rng = np.random.default_rng(4)
    odds = rng.normal(size=(size, 3))
    return (odds + rng.gumbel(size=odds.shape)).argmax(axis=1), softmax(odds, axis=1)


def test_multiclass_metrics_equal_scikit_learns():
    outcome, score = three_classes()
    own = summary(rows_of(outcome, score), model=THREE).own
    assert values(own.metrics) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(outcome, score.argmax(axis=1)),
            "macro_f1": sk.f1_score(outcome, score.argmax(axis=1), average="macro"),
            "auc": sk.roc_auc_score(outcome, score, multi_class="ovr"),
            "log_loss": sk.log_loss(outcome, score),
        }
    )
    assert own.confusion.counts == sk.confusion_matrix(outcome, score.argmax(axis=1)).tolist()


def test_an_absent_class_keeps_its_place_in_the_matrix_and_is_null():
    outcome, score = three_classes()
    outcome, score = outcome[outcome != 1], score[outcome != 1]
    own = summary(rows_of(outcome, score), model=THREE).own
    assert np.shape(own.confusion.counts) == (3, 3)
    assert [name for name, recall in own.confusion.recall.items() if recall is None] == ["b"]
    assert own.metrics["macro_f1"].value == pytest.approx(sk.f1_score(outcome, score.argmax(axis=1), average="macro"))
    assert own.metrics["auc"].value == pytest.approx(
        np.mean([sk.roc_auc_score(outcome == c, score[:, c]) for c in (0, 2)])
    )


def test_the_errors_are_those_of_a_bootstrap():
    rng = np.random.default_rng(5)
    rows = customers(rng, 3000)
    found = measure_sums("binary", summary(rows).sums).metrics
    draws = rng.integers(3000, size=(150, 3000))
    for name, oracle in (("auc", sk.roc_auc_score), ("average_precision", sk.average_precision_score)):
        spread = np.std([oracle(rows.outcome[draw], rows.score[draw]) for draw in draws])
        assert error_of(found[name]) == pytest.approx(spread, rel=0.25)


def test_pooling_a_run_with_itself_adds_rows_but_no_certainty():
    sums = summary(customers(np.random.default_rng(6), 1000), PRICED).sums
    once, twice = measure_sums("binary", sums), measure_sums("binary", add([sums, {}, sums]))
    assert (twice.rows, twice.metrics) == (2000, once.metrics)


def test_the_order_of_the_reference_changes_nothing():
    rows = customers(np.random.default_rng(7), 2000)
    forwards, backwards = (rows_of(rows.outcome[::step], rows.score.round(2)[::step]) for step in (1, -1))
    one, other = (baseline_from(BINARY, each).model_dump(exclude={"ties"}) for each in (forwards, backwards))
    assert one == other
