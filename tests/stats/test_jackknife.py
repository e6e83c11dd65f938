import numpy as np
import pytest
from scipy import stats

from monitor.stats.jackknife import bucket_sums, estimate, leave_one_out, ratio, standard_error
from monitor.stats.rows import BUCKETS


def mean_of(bucket, values):
    return ratio(leave_one_out(bucket_sums(bucket, values)), leave_one_out(bucket_sums(bucket)))


def test_with_one_row_in_each_bucket_it_is_students_interval():
    values = np.random.default_rng(0).normal(size=BUCKETS)
    found = estimate(mean_of(np.arange(BUCKETS, dtype=np.uint8), values))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_seeing_the_same_customers_again_does_not_narrow_the_interval():
    rng = np.random.default_rng(1)
    bucket, values = rng.integers(BUCKETS, size=900, dtype=np.uint8), rng.normal(size=900)
    again = mean_of(np.tile(bucket, 4), np.tile(values, 4))
    assert standard_error(again) == pytest.approx(standard_error(mean_of(bucket, values)))


def test_one_bucket_gives_no_bounds_and_none_gives_no_value():
    assert estimate(mean_of(np.zeros(3, np.uint8), np.ones(3))).low is None
    assert estimate(mean_of(np.zeros(0, np.uint8), np.ones(0))) is None
