import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.stats.columns import LevelTally, NumericTally, sorted_finite
from monitor.stats.drift import psi
from monitor.stats.grid import MAX_KNOTS, level_grid, numeric_grid
from tests.support.plain_drift import finite, plain_ks, plain_psi

SHAPES = {
    "normal": lambda rng, n: rng.normal(50, 10, n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n) * 1e6,
    "counts": lambda rng, n: rng.poisson(3, n).astype(float),
    "cents": lambda rng, n: rng.gamma(2, 20, n).round(2),
    "zeros and nulls": lambda rng, n: rng.lognormal(size=n) * rng.choice([0, 1, np.nan], n, p=[0.3, 0.6, 0.1]),
    "a mass in the middle": lambda rng, n: np.where(rng.random(n) < 0.15, 0.1, rng.normal(size=n)),
    "far from zero": lambda rng, n: 1.7e9 + rng.normal(0, 3, n).round(2),
    "close together": lambda rng, n: 1e6 + rng.integers(0, 50, n) / 1000,
}


def grid_of(values):
    return numeric_grid(sorted_finite(np.array(values, dtype=float) + 0.0))


def counted(grid, values, pieces=1, rules=(None, None, None)):
    total = NumericTally(grid, *rules)
    for piece in np.array_split(np.array(values, dtype=float), pieces):
        tally = NumericTally(grid, *rules)
        tally.add(pa.chunked_array([piece]), want_bins=False)
        total.merge(tally)
    return total.summary()


def drift(reference, current):
    grid = grid_of(reference)
    summary = counted(grid, current)
    return psi(counted(grid, reference).bins, summary.bins), summary.ks


@pytest.mark.parametrize("rows", [37, 5000, 60_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_psi_and_ks_agree_with_their_definitions(shape, rows):
    rng = np.random.default_rng(rows)
    reference, current = SHAPES[shape](rng, rows), SHAPES[shape](rng, rows + 11)
    current[::5] += 0.5
    found_psi, found_ks = drift(reference, current)
    assert found_psi == pytest.approx(plain_psi(reference, current), abs=1e-12)
    exact = len(np.unique(finite(reference))) <= MAX_KNOTS
    assert found_ks == pytest.approx(plain_ks(reference, current), abs=1e-12 if exact else 0.00025)


AWKWARD = st.sampled_from([0.0, -0.0, 1.0, 2.0, -3.5, 1e14, -1e300, 1.7e308, 5e-324, np.nan, np.inf, -np.inf])
COLUMNS = st.lists(AWKWARD | st.integers(-20, 20).map(float), min_size=1, max_size=60).filter(lambda v: len(finite(v)))


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(COLUMNS, COLUMNS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning:scipy")
def test_awkward_values_agree_too_and_each_row_gets_its_bin(reference, current):
    assert drift(reference, current) == pytest.approx((plain_psi(reference, current), plain_ks(reference, current)))
    tally = NumericTally(grid_of(reference), None, None, None)
    bins = tally.add(pa.chunked_array([np.array(current)]), want_bins=True)
    assert np.bincount(bins, minlength=len(tally.grid.labels)).tolist() == tally.summary().bins.tolist()


@pytest.mark.parametrize("shape", SHAPES)
def test_order_and_parts_change_nothing(shape):
    rng = np.random.default_rng(3)
    grid, values = grid_of(SHAPES[shape](rng, 3000)), SHAPES[shape](rng, 30_000)
    expected = counted(grid, values).model_dump_json()
    assert counted(grid, rng.permutation(values), pieces=7).model_dump_json() == expected
    assert counted(grid, np.sort(values), pieces=3).model_dump_json() == expected


@pytest.mark.parametrize("decimals", [1, 12])
def test_single_against_double_precision_is_not_drift(decimals):
    double = np.random.default_rng(4).normal(size=3000).round(decimals)
    single = double.astype(np.float32)
    assert drift(double, single) == drift(single, double) == (0, 0)


def test_the_noise_of_arithmetic_is_not_drift():
    assert drift([0.3] * 50 + [0.7] * 50, [0.1 + 0.2] * 50 + [0.1 * 7] * 50) == (0, 0)


def test_large_neighbouring_integers_are_not_noise():
    assert drift([20260300] * 50, [20260301] * 50)[1] == 1


def test_quantiles_follow_a_run_far_beyond_the_reference():
    rng = np.random.default_rng(5)
    values = rng.lognormal(size=50_000) * rng.choice([0, 3600], 50_000)
    summary = counted(grid_of(rng.random(100)), values, pieces=4)
    for found, among in ((summary.quantiles, values), (summary.nonzero_quantiles, values[values != 0])):
        assert found == pytest.approx(np.quantile(among, np.arange(1, 100) / 100, method="inverted_cdf"), rel=0.005)
        assert np.isin(found, among).all()


def test_a_new_point_mass_is_counted_exactly():
    rng = np.random.default_rng(6)
    values = np.where(rng.random(50_000) < 0.02, 50.123, rng.normal(50, 10, 50_000))
    assert counted(grid_of(rng.normal(50, 10, 1000)), values, pieces=4).masses == [(50.123, (values == 50.123).sum())]


def test_rules_count_breaches_but_not_rounding():
    values = [-1, 0.1, np.float32(0.1), 0.3, np.float32(0.3), 0.31, 5, np.nan]
    assert counted(grid_of([1]), values, rules=(0.1, 0.3, [0.1, 5])).breaches == {"min": 1, "max": 2, "allowed": 4}


def test_bins_are_named_in_order():
    labels = grid_of([0] * 300 + list(range(1, 1001)) + [2500.5] * 200).labels
    assert labels[:3] == ["0", "up to 100", "100 to 200"]
    assert labels[-3:] == ["over 900", "2,500.5", "(missing)"]
    counts = grid_of([1] * 40 + [2] * 40 + [3, 4] * 5 + [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]).labels
    assert counts[:6] == ["1", "2", "up to 3 (rest)", "4", "5 to 6", "7 to 8"]


def level_summary(grid, *pieces):
    tally = LevelTally(grid, allowed=None)
    for piece in pieces:
        tally.add(pa.chunked_array([pa.array(piece, pa.string())]), want_bins=False)
    return tally.summary()


def test_rare_and_unseen_levels_share_a_bin():
    reference = pd.Series(["a"] * 900 + ["edge"] * 5 + ["rare"] * 4 + [None] * 91)
    current = pd.Series(["a"] * 50 + ["rare"] * 7 + ["new"] * 3 + [None])
    grid = level_grid(reference.value_counts().to_dict(), len(reference))
    summary = level_summary(grid, current[:55], current[55:])
    assert (grid.labels, summary.bins.tolist()) == (["a", "edge", "(other)", "(missing)"], [50, 0, 10, 1])
    assert (summary.unseen, summary.unseen_levels) == (3, {"new": 3})
    assert psi(level_summary(grid, reference).bins, summary.bins) == pytest.approx(plain_psi(reference, current))


def test_a_column_turned_to_free_text_names_only_its_common_values():
    values = [f"note {n}" for n in range(45_000)] + ["n/a"] * 500
    summary = level_summary(level_grid({"a": 1}, 1), values[::2], values[1::2])
    assert (summary.unseen, summary.unseen_levels) == (45_500, {"n/a": 500})
