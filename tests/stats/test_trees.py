import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from monitor.stats.trees import Trees, exported, fit_trees


def test_exported_trees_predict_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(2000, 3))
    matrix[rng.random(2000) < 0.2, 1] = np.nan
    target = np.sin(matrix[:, 0]) + np.isnan(matrix[:, 1]) + rng.normal(size=2000)
    booster = HistGradientBoostingRegressor(max_iter=8, max_depth=4).fit(matrix, target)
    stored = Trees.model_validate_json(exported(booster, {}).model_dump_json())
    matrix[:50, 0] = np.nan  # never missing in training
    assert stored.predict(matrix) + target.mean() == pytest.approx(booster.predict(matrix))


def test_cross_validation_keeps_trees_only_where_they_help():
    rng = np.random.default_rng(1)
    matrix = np.column_stack([rng.normal(size=3000), rng.integers(300, size=3000)])
    noise, weight = rng.normal(size=3000), np.ones(3000)
    assert fit_trees(matrix, {1: 300}, noise, weight) is None
    signal = (matrix[:, 0] > 0) - 0.5
    assert np.corrcoef(fit_trees(matrix, {1: 300}, noise + signal, weight).predict(matrix), signal)[0, 1] > 0.8
