from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

from monitor.checks.performance import with_leak
from monitor.demo.incidents import Incident
from monitor.demo.simulator import Simulation
from monitor.results.run import DecisionValues
from tests.support.matured import START, customers, kinds, replay, rows_of
from tests.support.programs import public_data
from tests.support.projects import make_model

MODEL = make_model()
PRICED = DecisionValues(threshold=0.2, value_saved=240, save_rate=0.25, offer_cost=12)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def story(rng, *changes, reference=None, decision=PRICED, **always):
    """A run for each of `changes`."""
    runs = [customers(rng, **always | change) for change in changes]
    return replay(MODEL, customers(rng, **always | {"size": 30_000} | (reference or {})), runs, decision)


def each_run(verdicts):
    return ["+".join(finding.kind for finding in verdict.findings) for verdict in verdicts]


def test_a_healthy_model_is_cleared_and_shown_beside_its_reference(rng):
    *_, last = verdicts = story(rng, {}, {}, {})
    assert not kinds(verdicts)
    assert set(last.cleared) == {"performance-drop", "base-rate-shift", "reference-optimistic"}
    shown = last.performance
    assert shown.expected["auc"] == pytest.approx(shown.baselines["reference"]["auc"].value, abs=0.01)
    assert (shown.judged_against, shown.pooled, shown.undecided) == ("reference", None, None)


@pytest.mark.parametrize("change", [{"spread": 0.6}, {"mix": 1.2}, {"mix": -1}, {"signal": 1.6, "shift": -0.5}])
def test_another_mix_or_a_better_ranking_is_no_drop(rng, change):
    assert not kinds(story(rng, {}, {}, change, change, change))


@pytest.mark.parametrize(
    "publish", [lambda odds: expit(odds + 2.3), lambda odds: 600 + 40 * odds, lambda odds: np.ceil(odds).clip(-4, 0)]
)
def test_scores_need_not_be_calibrated_or_probabilities(rng, publish):
    verdicts = story(rng, {}, {"mix": 0.5}, {}, {"signal": 0.5}, publish=publish)
    assert each_run(verdicts) == ["", "", "", "performance-drop"]


@pytest.mark.parametrize("reference", [None, rows_of([0, 1] * 500, None), rows_of([0, 1] * 5, [0.1, 0.9] * 5)])
def test_without_a_usable_reference_the_early_runs_are_the_yardstick(rng, reference):
    runs = [customers(rng, signal=signal, publish=lambda odds: expit(odds + 2)) for signal in (1, 1, 1, 0.4)]
    first, second, *_ = verdicts = replay(MODEL, reference, runs)
    assert each_run(verdicts) == ["", "", "", "performance-drop"]
    assert not first.cleared and "later runs will be judged" in first.performance.undecided
    assert second.performance.judged_against == "early runs"


def test_a_changed_relationship_is_a_drop_alone_even_if_it_moves_the_base_rate_and_ends_when_mended(rng):
    broken = {"signal": 0.5, "shift": 0.8}
    verdicts = story(rng, {}, {}, broken, broken, {}, {}, {})
    assert each_run(verdicts) == ["", "", "performance-drop", "performance-drop", "", "", ""]
    (finding,) = verdicts[3].findings
    assert (finding.severity, finding.since) == ("critical", "2")
    assert "performance-drop" in verdicts[4].cleared


def test_a_price_rise_is_a_base_rate_shift_with_a_recalibration_and_the_break_even_threshold(rng):
    *_, last = verdicts = story(rng, {}, {}, {"shift": 0.7}, {"shift": 0.7}, size=30_000)
    assert each_run(verdicts) == ["", "", "base-rate-shift", "base-rate-shift"]
    assert last.findings[0].since == "2"
    assert (last.recalibration.intercept, last.recalibration.slope) == pytest.approx((0.7, 1), abs=0.08)
    assert last.recalibration.threshold == pytest.approx(expit(logit(12 / 60) - 0.7), abs=0.02)
    assert last.advice.cost_of_keeping == pytest.approx(last.advice.best.profit - last.advice.current.profit)
    assert last.advice.current.profit == pytest.approx(last.performance.metrics["profit"].value, rel=0.03)


def test_a_standing_shift_is_carried_under_a_later_drop_and_cleared_with_it(rng):
    verdicts = story(rng, {}, {"shift": 0.7}, {"shift": 0.7, "signal": 0.5}, {})
    assert each_run(verdicts) == ["", "base-rate-shift", "performance-drop+base-rate-shift", ""]
    assert {"performance-drop", "base-rate-shift"} <= set(verdicts[-1].cleared)


def test_without_prices_the_new_threshold_flags_at_the_old_risk(rng):
    _, last = story(rng, {}, {"shift": -0.8}, decision=DecisionValues(threshold=0.3), size=30_000)
    assert last.advice is None
    assert last.recalibration.threshold == pytest.approx(expit(logit(0.3) + 0.8), abs=0.03)


def test_a_shortfall_from_the_first_run_is_the_references_fault_and_later_runs_are_judged_by_the_early_ones(rng):
    live = {"signal": 0.7}
    first, second, *_ = verdicts = story(rng, live, live, live, {"signal": 0.2}, live, reference={"signal": 1.5})
    assert each_run(verdicts) == ["reference-optimistic"] * 3 + ["performance-drop", "reference-optimistic"]
    assert first.optimism_is_new and not second.optimism_is_new
    assert with_leak(first, "duration").findings[0].columns == ["duration"]


def test_small_runs_are_pooled_and_never_called_healthy_on_too_little(rng):
    first, *_, last = story(rng, *[{}] * 7, size=80)
    assert not first.cleared and "too few outcomes" in first.performance.undecided
    assert last.performance.rows == 80
    assert last.performance.pooled.rows == 80 * len(last.performance.pooled_runs) > 300


def test_runs_whose_window_the_programme_overtakes_are_not_judged(rng):
    model = make_model(
        actuals={"file": "events.csv", "event_time": "at"},
        holdout={"column": "held", "since": (START + timedelta(days=60)).date()},
    )
    runs = [customers(rng, holdout=rng.random(8000) < 0.5) for _ in range(3)]
    saved = (runs[1].score > 0.2) & ~runs[1].holdout
    runs[1] = replace(runs[1], outcome=runs[1].outcome * ~saved)
    verdicts = replay(model, customers(rng), runs, every=timedelta(days=40))
    assert not kinds(verdicts)
    assert [verdict.performance.population for verdict in verdicts] == ["all", "all", "holdout"]
    assert "began to act" in verdicts[1].performance.undecided


def test_a_drop_is_found_although_none_of_the_first_runs_could_be_judged(rng):
    runs = [rows_of([], [])] * 12 + [customers(rng), customers(rng, signal=0.4)]
    assert each_run(replay(MODEL, customers(rng), runs))[-2:] == ["", "performance-drop"]


def amounts(rng, noise=1.0, factor=1.0, mean=4.0):
    score = rng.lognormal(mean, 0.6, 4000)
    return rows_of(factor * score + noise * 0.25 * score * rng.standard_t(6, 4000), score)


@pytest.mark.parametrize(
    ("change", "kind"), [({"mean": 4.5}, ""), ({"noise": 2}, "performance-drop"), ({"factor": 1.5}, "base-rate-shift")]
)
def test_regression(rng, change, kind):
    verdicts = replay(make_model(task="regression"), amounts(rng), [amounts(rng), amounts(rng), amounts(rng, **change)])
    assert each_run(verdicts) == ["", "", kind]


def classes(rng, mix=(0, 0, 0), lift=(0, 0, 0), order=(0, 1, 2)):
    odds = rng.normal(mix, 1.5, (4000, 3))
    return rows_of((odds[:, order] + lift + rng.gumbel(size=odds.shape)).argmax(axis=1), softmax(odds, axis=1))


@pytest.mark.parametrize(
    ("change", "kind"),
    [({"mix": (1.5, 0, 0)}, ""), ({"order": (0, 2, 1)}, "performance-drop"), ({"lift": (0, 0, 1)}, "base-rate-shift")],
)
def test_multiclass(rng, change, kind):
    model = make_model(task="multiclass", score={name: f"p_{name}" for name in "abc"})
    verdicts = replay(model, classes(rng), [classes(rng), classes(rng), classes(rng, **change)])
    assert each_run(verdicts) == ["", "", kind]
    assert kind != "base-rate-shift" or "the share of c" in verdicts[-1].findings[0].summary


@pytest.mark.parametrize("name", ["relationship-change", "price-rise", "offers-wear-off"])
def test_with_recurring_customers_offers_and_a_small_holdout(name):
    incident = Incident(name, 9)
    business = Simulation(20_000, weeks=17, holdout_share=0.05, incidents=[incident])
    runs = (replace(business.rows(run), segments={}, rule_score=None) for run in business.matured)
    verdicts = replay(MODEL, business.reference_rows(), runs, business.decision)
    assert kinds(verdicts) == {incident.answer.kind} - {"holdout-gap-shrinking"}
    assert not kinds(verdicts[:5])


def test_census_years_raise_nothing_and_a_changed_mix_is_no_drop():
    folder = public_data("census_ma_employment")
    reference = pd.read_parquet(folder / "reference.parquet")
    later = pd.read_parquet(folder / "analysis.parquet").merge(pd.read_parquet(folder / "analysis_targets.parquet"))

    def judged(by):
        runs = [rows_of(run.employed, run.predicted_probability) for _, run in later.groupby(by)]
        return replay(MODEL, rows_of(reference.employed, reference.predicted_probability), runs)

    years, chunks = judged("year"), judged(later.index // 5000)
    assert [year.performance.metrics["auc"].value for year in years] == pytest.approx(
        [0.9020, 0.9051, 0.9057], abs=5e-5
    )
    assert not kinds(years)
    assert chunks[27].performance.metrics["auc"].value == pytest.approx(0.8035, abs=5e-5)
    assert not kinds(chunks)
