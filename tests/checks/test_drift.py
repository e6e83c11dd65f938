import numpy as np
import pytest

from monitor.checks.gate import compare_columns
from tests.support.gating import Gate, customers, finding, kinds


def levels(**counts):
    return [None if level == "null" else level for level, count in counts.items() for _ in range(count)]


def compared(reference, current, **settings):
    gate = Gate({"x": reference}, **settings)
    return compare_columns(gate.model, gate.profile, gate.summarise({"x": current}))["x"]


@pytest.mark.parametrize(
    ("reference", "current", "psi", "level"),
    [
        (levels(a=50, b=50), levels(a=10, b=10, null=80), 8.476, "major"),
        (levels(eu=80), levels(eu=30), 0, "unknown"),
        (levels(eu=80), levels(us=30), 18.419, "major"),
        (levels(a=50, b=50), levels(a=40, b=40, z=20), 1.564, "major"),
        (levels(a=250, b=250), levels(a=250, b=249, z=1), 0.006, "none"),
        (levels(a=10, b=10), levels(a=650, b=350), 0.093, "unknown"),
        ([*range(1, 100), None], [*range(1, 100), None], 0, "none"),
        (np.arange(1_000), np.arange(300, 1_300), 2.486, "major"),
        (levels(a=5, b=5), levels(a=2, b=8), 0.416, "unknown"),
    ],
)
def test_a_verdict_needs_size_and_evidence(reference, current, psi, level):
    drift = compared(reference, current)
    assert (drift.psi, drift.drift) == (pytest.approx(psi, abs=0.001), level)
    assert (drift.reason is not None) == (level == "unknown")


def test_unseen_levels_and_moves_are_named():
    drift = compared(levels(a=500, b=500), levels(a=300, b=500, z=200))
    assert (drift.unseen, drift.unseen_levels) == (0.2, {"z": 0.2})
    assert {(move.bin, move.direction) for move in drift.moves} == {("a", "down"), ("(other)", "up")}


def test_a_slight_shift_in_a_large_run_is_no_drift():
    rng = np.random.default_rng(8)
    drift = compared(rng.normal(0, 1, 100_000), rng.normal(0.1, 1, 100_000))
    assert (drift.drift, drift.ks_p < 1e-20) == ("none", True)


def test_ks_finds_what_the_bins_hide():
    reference = np.arange(10_000) / 10_000
    drift = compared(reference, np.where(reference < 0.0999, -1, reference), drift={"ks": 0.05})
    assert (drift.psi < 0.01, drift.drift) == (True, "moderate")


def test_small_healthy_runs_pass():
    rng = np.random.default_rng(9)
    gate = Gate(customers(rng, 5_000), segments=["plan"])
    assert [gate(customers(rng, 200)).findings for _ in range(40)] == [[]] * 40


@pytest.fixture
def draw():
    rng = np.random.default_rng(10)

    def rows(tied=0.0, idle=0.0, count=10_000):
        x = rng.normal(tied, 1, count)
        zone = rng.choice(["east", "west"], count, p=[0.9, 0.1])
        return {"idle": rng.normal(idle, 1, count), "tied": x, "zone": zone, "score": 1 / (1 + np.exp(-x))}

    return rows


def test_each_column_has_its_own_thresholds(draw):
    gate = Gate(draw(), drift={"psi": 0.3, "ks": 0.3}, columns={"idle": {"psi": 0.1}})
    features = gate(draw(0.45, 0.45)).features
    assert [(each.drift, each.thresholds.psi) for each in (features["idle"], features["tied"])] == [
        ("moderate", 0.1),
        ("none", 0.3),
    ]


def test_drift_that_moves_the_score_ranks_first(draw):
    verdict = Gate(draw())(draw(tied=0.4, idle=0.8))
    assert list(verdict.features) == ["tied", "idle", "zone"]
    assert (kinds(verdict), verdict.findings[0].columns) == (["feature-drift", "score-drift"], ["tied", "idle"])


def test_drift_is_dated_and_must_last(draw):
    gate = Gate(draw())
    verdicts = [gate(draw(idle=shift)) for shift in (0, 0.4, 0.7, 0.7)]
    found = [finding(verdict, "feature-drift") for verdict in verdicts[1:]]
    assert [(f.since, f.major, f.lasting) for f in found] == [
        ("r1", False, False),
        ("r1", True, False),
        ("r1", True, True),
    ]
    previous = [verdict.features["idle"].previous for verdict in verdicts]
    assert [each and (each.run, each.drift) for each in previous[::3]] == [None, ("r2", "none")]
    assert previous[1].drift == "moderate"


def test_drift_clears_only_well_inside_its_thresholds(draw):
    gate = Gate(draw(count=100_000))
    gate(draw(idle=0.5))
    near, tiny, well = gate(draw(idle=0.225, count=100_000)), gate(draw(count=20)), gate(draw())
    assert near.gate == "pass"
    assert ["feature-drift" in verdict.cleared for verdict in (near, tiny, well)] == [False, False, True]


def test_drift_within_one_segment_is_shown_without_an_alert(draw):
    gate, rows = Gate(draw(), segments=["zone"]), draw()
    verdict = gate(rows | {"idle": rows["idle"] + (rows["zone"] == "west")})
    assert {level: group.features["idle"].drift for level, group in verdict.segments["zone"].items()} == {
        "east": "none",
        "west": "major",
    }
    assert (verdict.gate, verdict.findings[0].severity) == ("pass", "info")


def test_a_multiclass_model_shows_its_most_drifted_class(draw):
    def classes(rows):
        return {"idle": rows["idle"], "a": rows["score"] / 2, "b": 1 / (2 + rows["idle"] ** 2)}

    gate = Gate(classes(draw()), task="multiclass", score={"A": "a", "B": "b"})
    verdict = gate(classes(draw(tied=0.8)))
    assert (list(verdict.features), finding(verdict, "score-drift").columns) == (["idle"], ["a"])
    assert verdict.score.drift == "major"


def test_a_score_that_the_reference_lacks_has_unknown_drift_but_can_break(draw):
    gate = Gate({"idle": draw()["idle"]}, score="score")
    verdict = gate(draw())
    assert (verdict.gate, verdict.score.drift, "score-drift" in verdict.cleared) == ("pass", "unknown", False)
    assert gate(draw() | {"score": np.full(10_000, 0.5)}).gate == "block"
