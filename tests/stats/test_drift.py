import numpy as np
import pytest
from scipy.stats import chi2, ks_2samp

from monitor.stats.drift import ks_p, psi, psi_p


@pytest.mark.parametrize(("rows", "published"), [(100, 0.338), (1000, 0.034)])
def test_psi_p_is_near_five_percent_at_the_published_critical_values(rows, published):
    # Yurdakul and Naranjo 2020, for ten bins.
    assert 2 / rows * chi2.ppf(0.95, 9) == pytest.approx(published, abs=0.0005)
    pairs = np.random.default_rng(0).multinomial(rows, [0.1] * 10, (2000, 2))
    near = [psi_p(*pair) for pair in pairs if abs(psi(*pair) / published - 1) < 0.05]
    assert 0.04 < np.median(near) < 0.09


@pytest.mark.parametrize("rows", [20, 200, 5000])
def test_psi_p_holds_its_level_with_rare_bins(rows):
    rng, shares = np.random.default_rng(1), [0.6, 0.3, 0.07, 0.01, 0.01, 0.005, 0.005, 0]
    p = np.array([psi_p(rng.multinomial(5000, shares), rng.multinomial(rows, shares)) for _ in range(2000)])
    assert (p < 0.01).mean() < 0.016


def test_one_bin_is_no_evidence():
    assert psi_p([80, 0], [30, 0]) == 1


@pytest.mark.parametrize(("n", "m", "shift"), [(300, 500, 0.1), (2000, 200, 0.25), (5000, 5000, 0.05)])
def test_ks_p_agrees_with_scipy(n, m, shift):
    rng = np.random.default_rng(2)
    expected = ks_2samp(rng.normal(size=n), rng.normal(shift, size=m))
    assert ks_p(expected.statistic, n, m) == pytest.approx(expected.pvalue, rel=0.2)
