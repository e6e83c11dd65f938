"""What breakage looks like in one column, and what only resembles it."""

import numpy as np
import pytest

from tests.support.gating import Gate, customers, finding, kinds, signatures

ROWS = 2_000


@pytest.fixture(scope="module", params=["first run", "later run"])
def gate(request):
    rng = np.random.default_rng(1)
    gate = Gate(customers(rng, 10_000))
    for _ in range(3 * (request.param == "later run")):
        assert gate(customers(rng, ROWS)).gate == "pass"
    return gate


def with_edit(gate, column, edit):
    rows = customers(np.random.default_rng(2), ROWS)
    return gate.peek(rows | {column: edit(rows[column])}).verdict


def some(share):
    return np.arange(ROWS) < share * ROWS


BREAKS = [
    ("hours", lambda x: x * 2, "unit-change", "times its last usable level at every quantile"),
    ("hours", lambda x: (x * 60).round(), "unit-change", "times its last usable level"),
    ("spend", lambda x: x / 100, "unit-change", "of its last usable level"),
    ("balance", lambda x: x * 2, "unit-change", "at every quantile"),
    ("calls", lambda x: x * 2, "unit-change", "calls is 2.0 times"),
    ("visits", lambda x: x * 2, "unit-change", "visits is 2.0 times"),
    ("price", lambda x: x * 100, "unit-change", "price is 100 times"),
    ("age", lambda x: x - 200, "far-outside", "all its earlier values lay between 18 and"),
    ("hours", lambda x: np.where(some(0.3), np.nan, x), "null-jump", "missing in 30% of rows, against 0%"),
    ("plan", lambda x: np.where(some(1), None, x), "null-jump", "missing in 100%"),
    ("score", lambda x: np.where(some(0.05), np.nan, x), "null-jump", "missing in 5%"),
    ("spend", lambda x: np.char.add(x.astype(str), " EUR"), "type-change", " EUR'"),
    ("calls", np.zeros_like, "constant", "calls is 0 in every row"),
    ("autopay", np.ones_like, "constant", "autopay is 'true' in every row"),
    ("plan", lambda x: np.char.add("P_", x), "recode", "has lost 'basic', 'plus' and 'premium'"),
    ("plan", lambda x: np.where(x == "premium", "gold", x), "recode", "has 'gold' instead"),
    ("plan", lambda x: np.where(some(0.3), np.char.title(x), x), "recode", "'Basic' for 'basic'"),
    ("plan", lambda x: np.unique(x, return_inverse=True)[1], "recode", "has '0', '1' and '2' instead"),
    ("town", lambda x: np.char.add("t", x), "recode", "ttown 0"),
    ("tier", lambda x: np.where(x == 3, 9, x), "recode", "has lost 3"),
    ("hours", lambda x: np.where(x == 0, x.mean(), x), "vanished-mass", "hours is 0 in hardly any of its rows"),
    ("calls", lambda x: np.where(x == 0, 1, x), "vanished-mass", "calls is 0 in hardly any"),
    ("score", lambda x: np.full_like(x, 0.5), "collapsed", "score is 0.5 in every row"),
    ("score", lambda x: 0.2 + x / 1000, "collapsed", "nine in ten scores lie within"),
    ("score", lambda x: np.where(some(0.001), 1.5, x), "out-of-range", "to 1.5, but a probability"),
]


@pytest.mark.parametrize(("column", "edit", "signature", "words"), BREAKS)
def test_a_break_blocks_and_is_told_in_plain_words(gate, column, edit, signature, words):
    verdict = with_edit(gate, column, edit)
    found = finding(verdict, "bad-data")
    assert (verdict.gate, found.severity, found.signature, found.columns) == ("block", "critical", signature, [column])
    assert words in found.summary


DRIFTS = {
    "a new plan beside the old": ("plan", lambda x: np.where(some(0.3), "family", x)),
    "a plan that is withdrawn": ("plan", lambda x: np.where(x == "premium", "plus", x)),
    "a shift": ("age", lambda x: x + 12),
    "a rise of a third": ("hours", lambda x: x * 1.35),
    "a price rise": ("price", lambda x: x + 2),
    "counts that really double": ("visits", lambda x: np.random.default_rng(0).negative_binomial(2, 0.025, ROWS)),
    "zeros that thin out as counts grow": ("calls", lambda x: np.random.default_rng(0).poisson(4.5, ROWS)),
    "half the zeros": ("hours", lambda x: np.where((x == 0) & some(0.5), 20, x + 4 * (x > 0))),
    "scores that double": ("score", lambda x: np.minimum(2 * x, 0.6)),
}


@pytest.mark.parametrize("name", DRIFTS)
def test_drift_only_warns(gate, name):
    column, edit = DRIFTS[name]
    verdict = with_edit(gate, column, edit)
    assert (verdict.gate, kinds(verdict)) == ("warn", ["score-drift" if column == "score" else "feature-drift"])
    assert verdict.findings[0].columns == [column]


def test_a_few_more_nulls_pass_and_some_more_warn(gate):
    few, more = (with_edit(gate, "hours", lambda x, p=p: np.where(some(p), np.nan, x)) for p in (0.01, 0.05))
    assert (few.gate, more.gate, signatures(more)) == ("pass", "warn", [("hours", "null-jump")])


def test_a_column_whose_value_was_dominant_only_warns_when_it_goes_constant():
    gate = Gate({"flag": np.arange(ROWS) % 20 == 0})
    verdict = gate({"flag": np.zeros(ROWS, bool)})
    assert (verdict.gate, finding(verdict, "bad-data").severity) == ("warn", "warning")
    assert gate({"flag": np.zeros(40, bool)}).breaks == []
    assert gate({"flag": np.ones(ROWS, bool)}).gate == "block"


def test_a_seasonal_column_is_shown_and_never_alerted_on_but_can_still_break():
    year = {"month": np.tile(np.arange(1, 13), 200), "name": np.tile(list("abcdefghijkl"), 200)}
    gate = Gate(year, drift={"seasonal": ["month", "name"]})
    for month, name in [(11, "k"), (12, "l"), (1, "z")]:
        verdict = gate({"month": np.full(500, month), "name": np.full(500, name)})
        assert (verdict.gate, verdict.findings) == ("pass", [])
        assert (verdict.features["month"].drift, verdict.features["month"].seasonal) == ("major", True)
    assert signatures(gate({"month": np.full(500, np.nan), "name": np.full(500, "b")})) == [("month", "null-jump")]


def test_seasons_that_nobody_declared_do_not_block():
    rng = np.random.default_rng(3)

    def weather(month):
        swing = np.sin(2 * np.pi * month / 12)
        return {"celsius": rng.normal(12 + 10 * swing, 4, 3_000), "rides": rng.poisson(40 * 2.0**swing, 3_000)}

    gate = Gate(weather(rng.uniform(0, 12, 3_000)), days=30)
    assert [signatures(gate(weather(month))) for month in range(9, 21)] == [[]] * 12


def test_free_text_is_no_recode():
    gate = Gate({"note": [f"note {n}" for n in range(ROWS)]})
    assert gate({"note": [f"later note {n}" for n in range(ROWS)]}).breaks == []


def test_regression_scores_have_no_fixed_range_but_have_a_unit():
    rng = np.random.default_rng(4)
    gate = Gate({"score": rng.normal(200, 40, ROWS), "x": rng.random(ROWS)}, task="regression")
    rows = {"score": rng.normal(200, 40, ROWS), "x": rng.random(ROWS)}
    assert gate(rows).gate == "pass"
    assert signatures(gate(rows | {"score": rng.normal(20_000, 4_000, ROWS)})) == [("score", "unit-change")]


def test_probabilities_that_move_far_have_drifted():
    assert kinds(Gate({"score": [0.1, 0.2] * 100, "x": [1] * 200})({"score": [0.8, 0.9] * 100, "x": [1] * 200})) == [
        "score-drift"
    ]


def test_a_dominant_value_may_take_over_when_the_whole_mix_moves():
    rng = np.random.default_rng(5)
    gate = Gate({"age": rng.normal(45, 15, ROWS), "retired": rng.random(ROWS) < 0.13})
    gate({"age": rng.normal(45, 15, ROWS), "retired": rng.random(ROWS) < 0.13})
    assert kinds(gate({"age": rng.normal(30, 5, ROWS), "retired": np.zeros(ROWS, bool)})) == ["feature-drift"]


def test_dates_written_as_text_are_no_recode():
    def days(first, count):
        return {"day": [f"day {first + hour // 24}" for hour in range(24 * count)]}

    gate = Gate(days(0, 365), days=30)
    assert [signatures(gate(days(365 + 30 * month, 30))) for month in range(3)] == [[]] * 3


def test_a_cohort_that_ages_by_a_month_has_not_lost_its_zeros():
    months = np.random.default_rng(6).geometric(0.15, ROWS) - 1
    assert Gate({"months": months})({"months": months + 1}).breaks == []


def test_levels_that_turn_into_thousands_of_numbers_block():
    gate = Gate({"plan": ["basic", "plus"] * 500})
    assert signatures(gate({"plan": np.arange(25_000)})) == [("plan", "recode")]
