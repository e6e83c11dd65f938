from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from monitor.results.run import DecisionValues
from monitor.stats.contrast import adjusted_gap, raw_gap
from monitor.stats.effects import Programme
from monitor.stats.holdout import MOST_LEVELS, HoldoutSums, add_sums, flagged_rows, summarise_holdout
from monitor.stats.rows import Levels, Rows
from tests.support.programme import PERCENTILES, holdout_model, levels
from tests.support.projects import strict_json

MODEL = holdout_model()
DECISION = DecisionValues(threshold=0.3, value_saved=100, offer_cost=2)
QUANTILES = PERCENTILES / 200


def campaign(seed=0, size=4000):
    """Risky customers are over-represented in the treatment arm, as they are after months of saves."""
    rng = np.random.default_rng(seed)
    score = rng.random(size) / 2
    held = rng.random(size) < 0.4 - 0.4 * score
    outcome = rng.random(size) < score * np.where((score >= 0.3) & ~held, 0.6, 1)
    return Rows(outcome.astype(float), rng.integers(64, size=size, dtype=np.uint8), score, held)


def effect(rows, decision=DECISION, goal="lower"):
    sums = summarise_holdout(MODEL, rows, decision, QUANTILES)
    return Programme(goal, decision, None if sums.offers is None else 1, sums.targeted).effect(sums.whole)


def by_hand(frame):
    """The adjusted gap and the save rate."""
    band = pd.cut(frame.score, [0, 0.1, 0.2, 0.3, 0.35, 0.4, 0.425, 0.45, 0.475, 0.49, 1], right=False)
    rate = frame.outcome.where(frame.held).groupby(band, observed=True).transform("mean")
    treated = frame.assign(rate=rate)[~frame.held]
    flagged = treated[treated.score >= 0.3]
    return (treated.rate - treated.outcome).mean(), 1 - flagged.outcome.sum() / flagged.rate.sum()


def test_figures_and_the_interval_equal_a_plain_calculation():
    rows = campaign()
    frame = pd.DataFrame({"score": rows.score, "held": rows.holdout, "outcome": rows.outcome})
    found, (gap, saved) = effect(rows), by_hand(frame)
    without = [by_hand(frame[rows.bucket != bucket])[0] for bucket in range(64)]
    offers = ((rows.score >= 0.3) & ~rows.holdout).sum()

    assert (found.adjusted_gap.value, found.save_rate.value) == pytest.approx((gap, saved))
    assert found.adjusted_gap.high - gap == pytest.approx(1.9983 * np.sqrt(63 * np.var(without)), rel=1e-3)
    assert found.net_value.value == pytest.approx(gap * (~rows.holdout).sum() * 100 - 2 * offers)


def test_a_pile_up_of_risky_customers_narrows_the_raw_gap_alone():
    found = effect(campaign(size=200_000))
    assert found.gap.high < 0.6 * found.adjusted_gap.low
    assert found.save_rate.low < 0.4 < found.save_rate.high


def test_a_higher_goal_turns_every_sign():
    lower, higher = effect(campaign()), effect(campaign(), goal="higher")
    for name in ("gap", "adjusted_gap", "save_rate"):
        one, other = getattr(lower, name), getattr(higher, name)
        assert (other.value, other.low, other.high) == pytest.approx((-one.value, -one.high, -one.low))


def test_an_amount_has_welchs_interval():
    rows = campaign()
    spend = rows.outcome * np.random.default_rng(1).lognormal(3, 1, len(rows.outcome))
    expected = ttest_ind(spend[rows.holdout], spend[~rows.holdout], equal_var=False).confidence_interval()
    gap = effect(replace(rows, outcome=spend)).gap
    assert (gap.low, gap.high) == pytest.approx(tuple(expected))


def test_the_same_customers_again_add_no_certainty():
    sums = summarise_holdout(MODEL, campaign(), DECISION, QUANTILES)
    once, twice = (adjusted_gap(each.whole, "lower") for each in (sums, add_sums(sums, sums)))
    assert dict(twice) == pytest.approx(dict(once))


def test_a_change_of_share_and_base_rate_between_runs_makes_no_adjusted_gap():
    def run(share, rate):
        place = np.arange(6400)
        rows = Rows((place % 100 < rate) * 1.0, (place % 64).astype(np.uint8), None, place < 6400 * share)
        return summarise_holdout(MODEL, rows, DECISION, None)

    whole = add_sums(run(0.125, 5), run(0.5, 20)).whole
    assert raw_gap(whole, "lower").value > 0.05
    assert adjusted_gap(whole, "lower").value == pytest.approx(0)


def test_unknown_outcomes_and_rows_in_neither_arm_are_left_out():
    rows, place = campaign(), np.arange(4000)
    arm = Levels(["a", "b"], np.where(rows.holdout, -1, place % 3 - 1).astype(np.int16))
    rows = replace(rows, arm=arm, outcome=np.where(place < 1000, np.nan, rows.outcome))
    sums = summarise_holdout(MODEL, rows, DECISION, QUANTILES)

    members = rows.holdout[1000:].sum()
    assert sums.whole.rows[:, 0].tolist() == [members, (arm.codes[1000:] >= 0).sum()]
    assert sums.arms["b"].rows[:, 0].tolist() == [members, (arm.codes[1000:] == 1).sum()]


def test_what_the_settings_do_not_tell_is_null():
    assert effect(campaign(), DecisionValues(threshold=0.3)).net_value is None
    untargeted = effect(campaign(), DecisionValues(value_saved=100, offer_cost=2))
    assert untargeted.adjusted_gap and untargeted.save_rate is None and untargeted.net_value is None


@pytest.mark.parametrize(
    ("decision", "offered_from", "lowest"),
    [({"threshold": 50}, None, 50), ({"capacity": 10}, None, 90), ({}, 70, 70), ({"threshold": 50}, 70, 70)],
)
def test_who_is_flagged(decision, offered_from, lowest):
    score = np.arange(100.0)
    treated = offered_from and score >= offered_from
    assert score[flagged_rows(score, np.ones(100, bool), treated, DecisionValues(**decision))].min() == lowest


@pytest.mark.parametrize("size", [0, 1, 3, 200])
@pytest.mark.parametrize("held", [0, 0.5, 1])
@pytest.mark.parametrize("outcome", [0, 1, np.nan])
def test_degenerate_runs_claim_nothing(size, held, outcome):
    rows = replace(campaign(size=size), outcome=np.full(size, float(outcome)), holdout=np.arange(size) < held * size)
    found = strict_json(effect(rows).model_dump_json())
    for estimate in filter(None, (found["gap"], found["adjusted_gap"], found["save_rate"])):
        assert estimate["value"] == pytest.approx(0)
        assert estimate["low"] is None or estimate["low"] < 0 < estimate["high"]


def test_stored_sums_are_bounded_and_come_back_the_same():
    rows = replace(
        campaign(), segments={"town": levels(np.arange(4000).astype(str)), "plan": levels(["a", "b"] * 2000)}
    )
    sums = summarise_holdout(MODEL, rows, DECISION, None)
    stored = HoldoutSums.model_validate_json(sums.model_dump_json())

    assert set(stored.segments["plan"]) == {"a", "b"} and len(stored.segments["town"]) == MOST_LEVELS - 2
    assert add_sums(stored, stored).model_dump_json() == add_sums(sums, sums).model_dump_json()
