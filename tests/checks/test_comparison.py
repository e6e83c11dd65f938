from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from scipy.special import expit, logit, softmax

from monitor.checks.comparison import judge_challenger
from monitor.checks.history import Seen
from monitor.results.retraining import Criteria
from monitor.results.run import DecisionValues
from monitor.stats.paired import summarise_pair
from monitor.stats.rows import Levels
from tests.support.matured import NO_DECISION, START, customers, rows_of
from tests.support.projects import make_model

MODEL = make_model()


def judge(runs, model=MODEL, decision=NO_DECISION, threshold=None, days=7, **criteria):
    threshold = threshold or decision.threshold
    seen = [
        Seen(str(n), START + timedelta(days=n * days), summarise_pair(model, rows, "v2", decision, True, threshold))
        for n, rows in enumerate(runs)
    ]
    return judge_challenger(model, Criteria(**{"metric": model.metric, "min_gain": 0} | criteria), "v1", "v2", seen)


def contest(seed=0, size=8000, old=1.0, new=0.0):
    """Each version is the true risk, blurred by so much and still calibrated."""
    rng = np.random.default_rng(seed)
    rows = customers(rng, size, segments={"plan": Levels(["basic", "plus"], (np.arange(size) % 8 == 0).astype("i2"))})

    def blurred(noise):
        kept = 1.3**2 / (1.3**2 + noise**2)
        return expit(kept * (logit(rows.score) + 2.3 + rng.normal(0, noise, size)) - 2.3 + 0.55 * (1 - kept))

    return replace(rows, score=blurred(old), challengers={"v2": blurred(new)})


def results(comparison):
    return {criterion.name: criterion.passed for criterion in comparison.criteria}


def failed(comparison):
    assert comparison.verdict == "reject"
    return [name for name, passed in results(comparison).items() if passed is False]


def test_a_better_challenger_passes_with_an_interval_for_each_criterion():
    comparison = judge([contest()])
    assert (comparison.verdict, comparison.look, comparison.rows) == ("promote", 1, 8000)
    assert results(comparison) == dict.fromkeys(["gain", "segments", "calibration", "coverage"], True)
    assert all(each.difference.low < each.difference.high for each in comparison.criteria[:-1])
    assert comparison.differences["profit"] is None


def test_a_worse_or_identical_challenger_is_rejected():
    assert "gain" in failed(judge([contest(old=0, new=1)]))
    assert judge([contest(old=0, new=0)]).verdict == "reject"


def test_min_gain_must_be_beaten_and_may_be_negative():
    assert failed(judge([contest()], min_gain=0.2)) == ["gain"]
    assert judge([contest(old=0, new=0)], min_gain=-0.01).verdict == "promote"


def test_a_loss_is_better_when_it_is_lower():
    comparison = judge([contest()], metric="log_loss")
    assert comparison.verdict == "promote"
    assert comparison.differences["log_loss"].high < 0


def test_a_segment_that_is_clearly_worse_is_named():
    rows = contest(size=20_000, old=1.5)
    rows.challengers["v2"][::8] = np.random.default_rng(1).permutation(rows.challengers["v2"][::8])
    comparison = judge([rows])
    assert failed(comparison) == ["segments"]
    assert "plan = plus" in comparison.summary


def test_better_ranking_does_not_excuse_bad_calibration():
    rows = contest()
    assert failed(judge([replace(rows, challengers={"v2": rows.challengers["v2"] ** 0.5})])) == ["calibration"]
    assert failed(judge([replace(rows, challengers={"v2": logit(rows.challengers["v2"])})])) == ["calibration"]


def test_a_threshold_that_loses_money_fails():
    decision = DecisionValues(threshold=0.2, value_saved=100, save_rate=0.5, offer_cost=10)
    assert judge([contest()], decision=decision).verdict == "promote"
    assert failed(judge([contest()], decision=decision, threshold=0.02)) == ["profit"]


def test_it_must_beat_the_rule():
    rows, truth = contest(old=3, new=1), contest(old=0).score
    assert failed(judge([replace(rows, rule_score=truth)])) == ["rule_score"]
    assert results(judge([replace(rows, rule_score=(rows.score > 0.2) * 1.0)]))["rule_score"] is True


def test_it_may_not_pick_its_customers():
    rows = contest()
    rows.challengers["v2"][:800] = np.nan
    assert failed(judge([rows])) == ["coverage"]


def test_too_few_events_take_no_look():
    comparison = judge([contest(size=200)])
    assert (comparison.verdict, comparison.look, results(comparison)["gain"]) == ("wait", 0, None)
    assert "50 customers with each outcome" in comparison.summary


def test_a_metric_that_cannot_be_computed_says_why():
    comparison = judge([contest()], metric="profit")
    assert comparison.verdict == "wait"
    assert "decision.threshold" in comparison.summary


def test_looks_thin_out_and_end():
    runs = [contest(seed=3, size=600, old=1, new=1)] * 30  # never more certain than the first
    assert [judge(runs[:count]).look for count in (1, 4, 5, 6, 25)] == [1, 4, 4, 5, 9]
    assert "The next look needs 3,120 rows" in judge(runs[:5]).summary
    assert (judge(runs).verdict, judge(runs).look) == ("reject", 10)
    assert judge(runs, days=1).look == 6


def test_a_pass_stands_until_a_look_clearly_fails_and_a_rejection_is_final():
    good, level, bad = contest(old=0.5), contest(1, old=1, new=1), contest(2, old=0, new=3)
    assert judge([good, level, level]).verdict == "promote"
    assert judge([good, bad]).verdict == "reject"
    assert judge([bad, *[good] * 3]).verdict == "reject"


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_other_tasks(task):
    rng = np.random.default_rng(0)
    if task == "regression":
        model, truth = make_model(task=task), rng.normal(50, 10, 3000)
        outcome, blurred = truth + rng.normal(0, 5, 3000), truth + rng.normal(0, 5, 3000)
    else:
        model, odds = make_model(task=task, score={name: name for name in "abc"}), rng.normal(0, 1.5, (3000, 3))
        outcome = (odds + rng.gumbel(size=odds.shape)).argmax(axis=1)
        truth, blurred = softmax(odds, axis=1), softmax(odds + rng.normal(size=odds.shape), axis=1)
    segments = {"plan": Levels(["basic", "plus"], np.arange(3000, dtype="i2") % 2)}
    better = judge([rows_of(outcome, blurred, challengers={"v2": truth}, segments=segments)], model)
    assert results(better) == dict.fromkeys(["gain", "segments", "calibration", "coverage"], True)
    assert "gain" in failed(judge([rows_of(outcome, truth, challengers={"v2": blurred})], model))
