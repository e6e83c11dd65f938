"""Faults of the run as a whole, the user's rules, and how a block begins and ends."""

import numpy as np
import pytest

from monitor.checks.gate import judge_run
from monitor.checks.history import Seen
from monitor.stats.summary import Summary
from tests.support.gating import FIRST_RUN, Gate, finding, kinds, signatures
from tests.support.projects import make_model


@pytest.fixture
def draw():
    rng = np.random.default_rng(5)

    def rows(count=1_000, hours=1, spend=1):
        return {
            "hours": hours * rng.gamma(3, 5, count) * (rng.random(count) > 0.2),
            "spend": spend * rng.gamma(4, 10, count),
            "plan": rng.choice(["basic", "plus"], count),
            "score": rng.beta(2, 8, count),
        }

    return rows


@pytest.fixture
def gate(draw):
    gate = Gate(draw(5_000))
    assert set(gate(draw()).cleared) == {"bad-data", "feature-drift", "score-drift"}
    return gate


def test_a_block_outlasts_the_history_and_ends_with_the_fix(gate, draw):
    verdicts = [gate(draw(hours=2)) for _ in range(40)]
    assert {(each.gate, finding(each, "bad-data").since) for each in verdicts} == {("block", "r1")}
    assert (fixed := gate(draw())).gate == "pass"
    assert {"bad-data", "feature-drift"} <= set(fixed.cleared)


def test_noise_in_small_runs_does_not_end_a_block(gate, draw):
    assert gate(draw(hours=1.7)).gate == "block"
    assert {gate(draw(200, hours=1.7)).gate for _ in range(20)} == {"block"}


def test_an_accepted_change_becomes_drift_to_retrain_for(gate, draw):
    assert gate(draw(hours=2)).gate == "block"
    for verdict in [gate(draw(hours=2), accept=[None]), gate(draw(hours=2))]:
        assert (verdict.gate, kinds(verdict)) == ("warn", ["feature-drift"])
        drift = verdict.findings[0]
        assert (drift.major, drift.lasting, drift.since, drift.signature) == (True, True, "r2", "accepted-change")
        assert "bad-data" in verdict.cleared


def test_an_acceptance_does_not_cover_a_new_break(gate, draw):
    gate(draw(hours=2), accept=[None])
    assert signatures(gate(draw(hours=120))) == [("hours", "unit-change")]
    assert signatures(gate(draw(hours=2, spend=100))) == [("spend", "unit-change")]


def test_going_back_to_the_reference_is_no_break(gate, draw):
    gate(draw(hours=60), accept=[None])
    assert gate(draw()).gate == "pass"
    later = finding(gate(draw(hours=1.35)), "feature-drift")
    assert (later.signature, later.lasting) == (None, False)


def test_accepting_one_column_leaves_the_other_blocked(gate, draw):
    assert signatures(gate(draw(hours=2, spend=100), accept=["hours"])) == [("spend", "unit-change")]
    assert signatures(gate(draw(hours=2, spend=100))) == [("spend", "unit-change")]
    assert gate(draw(hours=2)).gate == "warn"


def test_an_absent_column_blocks_until_accepted_and_the_rest_is_computed(gate, draw):
    def without():
        return {name: values for name, values in draw().items() if name != "spend"}

    verdict = gate(without())
    assert finding(verdict, "bad-data").summary == "The run has no column spend."
    assert (verdict.features["spend"].drift, verdict.features["hours"].drift) == ("unknown", "none")
    assert [gate(without(), accept=["spend"]).gate, gate(without()).gate, gate(draw()).gate] == ["pass"] * 3


def test_repeated_ids_are_accepted_only_up_to_about_their_number(gate, draw):
    def repeating(rows):
        return draw() | {"id": np.arange(1_000) % (1_000 - rows)}

    assert "10 rows (1%)" in finding(gate(repeating(10)), "bad-data").summary
    assert [gate(repeating(10), accept=[None]).gate, gate(repeating(14)).gate] == ["pass", "pass"]
    assert ("id", "repeated-ids") in signatures(gate(repeating(300)))


def test_null_ids_block(gate, draw):
    assert signatures(gate(draw() | {"id": [None, *range(999)]})) == [("id", "null-ids")]


def test_an_empty_run_blocks_and_resolves_nothing():
    verdict = judge_run(make_model(), None, Seen("r0", FIRST_RUN, Summary(rows=0)), [], [])
    assert (verdict.gate, verdict.cleared, signatures(verdict)) == ("block", [], [(None, "empty")])


def test_a_version_without_a_reference_is_not_called_healthy():
    verdict = judge_run(make_model(), None, Seen("r0", FIRST_RUN, Summary(rows=900, customers=900)), [], [])
    assert (verdict.gate, verdict.features, verdict.cleared) == ("warn", {}, [])
    assert "no rows in the reference" in verdict.findings[0].summary


@pytest.mark.parametrize(
    ("column", "rules", "value", "words"),
    [
        ("hours", {"min": 0}, -3.0, "hours is below its `min` of 0, as far as -3, in 20 rows (2%)."),
        ("hours", {"max": 720}, 999.0, "hours is above its `max` of 720, as far as 999, in 20 rows (2%)."),
        ("plan", {"allowed": ["basic", "plus"]}, "gold", "not one of its `allowed` values (basic and plus) in 20 rows"),
        ("hours", {"max_missing": 0.01}, np.nan, "may be missing in 1% of rows (`max_missing`), but is missing in 20"),
    ],
)
def test_the_users_rules_block(draw, column, rules, value, words):
    gate, rows = Gate(draw(), columns={column: rules}), draw()
    assert gate(draw()).gate == "pass"
    rows[column][:20] = value
    assert (verdict := gate(rows)).gate == "block"
    assert words in finding(verdict, "bad-data").summary


def test_max_missing_replaces_the_default_rule(draw):
    rows = draw()
    rows["hours"][:300] = np.nan
    assert kinds(Gate(draw(), columns={"hours": {"max_missing": 0.5}})(rows)) == ["feature-drift"]
