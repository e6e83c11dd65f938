import numpy as np
import pytest
from scipy.stats import spearmanr

from monitor.results.run import DecisionValues
from monitor.stats.shadow import shadow_of


def test_rank_agreement_is_spearmans_and_lists_have_the_champions_length():
    rng = np.random.default_rng(0)
    old = rng.random(500).round(1)
    new = old + rng.normal(0, 0.3, 500)
    shadow, flagged = shadow_of(old, new, DecisionValues(threshold=0.8)), np.flatnonzero(old >= 0.8)
    assert shadow.rank_agreement == pytest.approx(spearmanr(old, new).statistic)
    assert shadow.flagged == len(flagged)
    assert shadow.flagged_overlap == pytest.approx(np.isin(flagged, new.argsort()[-len(flagged) :]).mean())
    assert shadow.challenger_scores.quantiles["p50"] == pytest.approx(np.median(new))


def test_a_constant_challenger_overlaps_by_chance_alone():
    shadow = shadow_of(np.arange(100.0), np.ones(100), DecisionValues(capacity=20))
    assert (shadow.rank_agreement, shadow.flagged_overlap) == (None, pytest.approx(0.2))


def test_a_canary_has_distributions_and_no_agreement():
    shadow = shadow_of(np.array([0.1, 0.3, np.nan]), np.array([np.nan, np.nan, 0.9]), DecisionValues())
    assert (shadow.champion_rows, shadow.challenger_rows, shadow.shared_rows) == (2, 1, 0)
    assert (shadow.champion_scores.mean, shadow.rank_agreement, shadow.flagged_overlap) == (0.2, None, None)


def test_classes_are_compared_by_prediction():
    old, new = np.array([[0.7, 0.3], [0.4, 0.6]]), np.array([[0.9, 0.1], [0.8, 0.2]])
    assert shadow_of(old, new, DecisionValues()).class_agreement == 0.5
