from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from monitor.demo.incidents import MILD, Incident
from monitor.demo.simulator import Simulation
from monitor.results.run import DecisionValues
from monitor.stats.rows import Rows
from tests.support.programme import START, Step, alarms, holdout_model, levels, replay_arms, simulated

IDS = np.arange(10_000)
SCORE = np.random.default_rng(0).random(len(IDS))
HELD = IDS % 10 == 0


def run(held=HELD, keep=slice(None), ids=IDS, treated=None):
    segments = {"region": levels(np.where(IDS < 5000, "east", "west")[keep])}
    rows = Rows(SCORE[keep], None, SCORE[keep], held[keep], treated=treated, segments=segments)
    return Step(START, ids[keep], rows, DecisionValues(threshold=0.8))


def judged(*steps, **holdout):
    steps = [replace(step, at=START + timedelta(weeks=week)) for week, step in enumerate(steps)]
    return replay_arms(holdout_model(segments=["region"], **holdout), steps)


def signatures(history):
    return {number: finding.signature for number, finding in alarms(history).items()}


def lived(*incidents, weeks=8, customers=10_000, **options):
    simulation = Simulation(customers, 0, weeks, holdout_share=0.2, incidents=incidents, **options)
    return replay_arms(holdout_model(segments=["plan", "region"], share=0.2), simulated(simulation))


@pytest.mark.parametrize(("name", "signature"), [("holdout-treated", "treated"), ("holdout-switched", "switched")])
def test_just_the_broken_runs_are_marked_and_the_alert_then_resolves(name, signature):
    history = lived(Incident(name, 3, 5, MILD))
    assert signatures(history) == {3: signature, 4: signature}
    assert [each.verdict.broken for each in history] == [not each.verdict.cleared for each in history]
    assert alarms(history)[4].since == "3" and alarms(history)[4].severity == "critical"


def test_a_biased_draw_stays_broken_although_joiners_are_fair():
    assert list(alarms(lived(Incident("holdout-not-random", 0, 1)))) == list(range(8))


def test_a_bias_that_goes_on_stays_broken_when_it_shows_only_in_joiners():
    first, later = run(IDS % np.where(SCORE < 0.5, 5, 50) == 0), []
    for week in (1, 2, 3):
        score = np.where(IDS < 1000, SCORE, np.roll(SCORE, week))  # that of the others has moved on
        later.append(replace(first, ids=IDS + 10_000 * week * (IDS < 1000), rows=replace(first.rows, score=score)))
    assert list(alarms(judged(first, *later))) == [0, 1, 2, 3]


def test_biased_joiners_are_found_until_the_draw_is_mended():
    broken = list(alarms(lived(Incident("holdout-not-random", 2, 8), weeks=20)))
    assert 2 <= broken[0] <= 6 and 7 <= broken[-1] <= 13 and broken == list(range(broken[0], broken[-1] + 1))


def test_gaming_by_joiners_is_not_a_biased_draw():
    assert not alarms(lived(Incident("gaming", 1, 14), weeks=16))


def test_a_holdout_that_thins_beyond_the_tolerance_is_sound():
    history = lived(weeks=60, customers=5000, save_rate=0.95, days_between_runs=14)
    assert history[-1].verdict.share < 0.85 * 0.2
    assert not alarms(history)


def test_a_fair_new_draw_ends_a_biased_one():
    eastern = run(IDS < 1000)
    history = judged(eastern, eastern, run(), run())
    assert signatures(history) == {0: "not-random", 1: "not-random", 2: "switched"}
    assert alarms(history)[0].columns == ["region"]


def test_a_stray_is_shown_and_does_not_page():
    treated = (SCORE >= 0.8) & ~HELD | (IDS == 0)
    last = judged(run(), run(HELD | (IDS == 1), treated=treated))[-1].verdict
    assert (last.switched, last.treated_members, last.broken) == (1, 1, False)
    assert last.findings[0].severity == "info"


def test_a_switch_is_seen_after_an_absence():
    assert judged(run(), run(keep=IDS >= 500), run(HELD ^ (IDS < 100)))[-1].verdict.switched == 100


@pytest.mark.parametrize(("share", "expected"), [(0.1, {}), (0.11, {}), (0.2, {0: "share", 1: "share"})])
def test_the_share_has_a_tolerance(share, expected):
    assert signatures(judged(run(), run(), share=share)) == expected


def test_members_who_drop_out_of_scoring_are_missed():
    assert signatures(judged(run(), run(keep=IDS % 20 != 0))) == {1: "share"}


def test_a_control_value_that_matches_nothing_names_the_setting():
    assert "holdout.control" in alarms(judged(run(IDS < 0)))[0].summary


def test_fresh_ids_are_judged_run_by_run():
    history = judged(run(), run(SCORE < 0.1, ids=IDS + 10_000), run(ids=IDS + 20_000), share=0.1)
    assert signatures(history) == {1: "not-random"}


def test_nothing_is_judged_before_the_programme_begins():
    history = judged(run(IDS < 0), run(), since=(START + timedelta(weeks=1)).date())
    assert not alarms(history) and [each.verdict.cleared for each in history] == [[], ["holdout-broken"]]
