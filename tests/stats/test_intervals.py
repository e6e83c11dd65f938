import numpy as np
import pytest
from scipy import stats

from monitor.stats.intervals import newcombe, welch, wilson


@pytest.mark.parametrize(
    ("counts", "bounds"),
    [
        ((56, 70, 48, 80), (0.0524, 0.3339)),
        ((9, 10, 3, 10), (0.1705, 0.8090)),
        ((5, 56, 0, 29), (-0.0381, 0.1926)),
        ((0, 10, 0, 20), (-0.1611, 0.2775)),
    ],
)
def test_newcombes_published_intervals(counts, bounds):
    found = newcombe(*counts)
    assert (found.low, found.high) == pytest.approx(bounds, abs=5e-5)


@pytest.mark.parametrize(("events", "rows"), [(0, 7), (7, 7), (3, 40), (5000, 100_000)])
def test_wilson_equals_scipy(events, rows):
    found = wilson(events, rows)
    assert (found.low, found.high) == pytest.approx(stats.binomtest(events, rows).proportion_ci(method="wilson"))


def test_welch_equals_scipy():
    rng = np.random.default_rng(0)
    first, other = rng.exponential(5, 12), rng.normal(size=40)
    found = welch(*((len(side), side.sum(), side @ side) for side in (first, other)))
    expected = stats.ttest_ind(first, other, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_welch_gives_no_bounds_for_one_row():
    assert welch((1, 3, 9), (5, 5, 9)).model_dump() == {"value": 2, "low": None, "high": None}
