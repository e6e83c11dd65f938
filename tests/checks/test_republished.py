import numpy as np
import pytest

from tests.support.gating import Gate, finding, signatures

ROWS = 3_000
REPUBLISHED = [("score", "republished")]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def run(rng, scores, first_id=0):
    return {"id": first_id + np.arange(ROWS), "x": rng.random(ROWS), "score": scores}


def test_an_earlier_runs_scores_warn_until_fresh_ones_come(rng):
    gate, weeks = Gate(run(rng, rng.random(ROWS))), rng.random((3, ROWS))
    assert [gate(run(rng, scores)).gate for scores in weeks] == ["pass"] * 3
    verdict = gate(run(rng, weeks[0]))
    assert (verdict.gate, signatures(verdict)) == ("warn", REPUBLISHED)
    assert "scores of run r0" in finding(verdict, "bad-data").summary
    assert [gate(run(rng, scores)).gate for scores in (weeks[0], rng.random(ROWS))] == ["warn", "pass"]


def test_fresh_scores_for_joiners_do_not_hide_stale_ones(rng):
    gate, weeks = Gate(run(rng, rng.random(ROWS))), rng.random((2, ROWS))
    for scores in weeks:
        gate(run(rng, scores))
    assert signatures(gate(run(rng, np.append(weeks[1][200:], rng.random(200)), first_id=200))) == REPUBLISHED


def test_a_copy_is_found_with_no_history_to_go_by(rng):
    gate, rows = Gate(run(rng, rng.random(ROWS))), run(rng, rng.random(ROWS))
    assert [gate(rows).gate, gate(rows).gate, gate(rows, accept=[None]).gate, gate(rows).gate] == [
        *("pass", "warn", "pass", "pass")
    ]


@pytest.mark.parametrize("changing", [0.001, 0.02])
def test_inputs_that_rarely_change_are_no_fault(rng, changing):
    gate, scores = Gate(run(rng, rng.random(ROWS))), rng.random(ROWS)
    for _ in range(12):
        scores = np.where(rng.random(ROWS) < changing, rng.random(ROWS), scores)
        assert gate(run(rng, scores)).gate == "pass"
    assert signatures(gate(run(rng, scores))) == (REPUBLISHED if changing > 0.01 else [])


def test_a_copy_is_found_where_only_the_customers_ever_change(rng):
    gate, scores = Gate(run(rng, rng.random(ROWS))), rng.random(2 * ROWS)
    verdicts = [gate(run(rng, scores[first : first + ROWS], first)) for first in (0, 100, 200, 300, 300, 400)]
    assert [verdict.gate for verdict in verdicts] == ["pass"] * 4 + ["warn", "pass"]
