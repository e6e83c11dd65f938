"""Boosted trees that correct a first guess. scikit-learn fits them; they are kept as plain arrays.

That needs no pickle, and spares each later run the second that scikit-learn takes to import.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from monitor.results.base import Counts, Floats, Record
from monitor.stats.features import UNSEEN, Values

_ROUNDS = 100
_FOLDS = 3
_BINS = 64
_LEAST_ROWS = 1000
_LEAST_GAIN = 2.0  # standard errors by which the trees must beat the first guess on rows that they have not seen
_LEVEL_PRIOR_ROWS = 30  # a rare level's effect is drawn towards none


class Trees(Record):
    effects: dict[int, Floats]  # for each column of levels, the number that stands for each level
    roots: Counts
    # One entry for each node. A leaf is its own child.
    feature: Counts
    threshold: Floats
    children: Counts  # left, right, and where the value is missing
    value: Floats
    depth: int

    def predict(self, matrix: Values) -> Values:
        flat = np.ravel(_with_effects(matrix, self.effects), order="F")
        rows, start, children = np.arange(len(matrix)), self.feature * len(matrix), self.children.ravel()
        total = np.zeros(len(matrix))
        for root in self.roots:
            node = np.full(len(matrix), root)
            for _ in range(self.depth):
                values = flat.take(start.take(node) + rows)
                node = children.take(3 * node + (values > self.threshold.take(node)) + 2 * np.isnan(values))
            total += self.value.take(node)
        return total


def fit_trees(matrix: Values, levels: Mapping[int, int], target: Values, weight: Values) -> Trees | None:
    """None where cross-validation finds that they would not help. `levels`: how many each such column has."""
    if len(matrix) < _LEAST_ROWS:
        return None
    fold = np.random.default_rng(0).permutation(len(matrix)) % _FOLDS
    gains = np.zeros((_ROUNDS, len(matrix)), np.float32)
    for number in range(_FOLDS):
        held, used = fold == number, fold != number
        effects = _effects(matrix[used], levels, target[used], weight[used])
        booster = _boosted(_with_effects(matrix[used], effects), target[used], weight[used], _ROUNDS)
        for stage, guess in enumerate(booster.staged_predict(_with_effects(matrix[held], effects))):
            gains[stage, held] = weight[held] * guess * (2 * target[held] - guess)
        if gains.sum(axis=1).max() <= 0:
            return None
    best = int(gains.mean(axis=1).argmax())
    if gains[best].mean() <= _LEAST_GAIN * gains[best].std() / np.sqrt(len(matrix)):
        return None
    effects = _effects(matrix, levels, target, weight)
    rounds = (best + 1) * _FOLDS // (_FOLDS - 1)  # all the rows bear more trees than a fold's did
    return exported(_boosted(_with_effects(matrix, effects), target, weight, rounds), effects)


def exported(booster: Any, effects: dict[int, Values]) -> Trees:
    """Less the booster's starting value. scikit-learn has no public export, so a test holds the two equal."""
    trees = [tree.nodes for (tree,) in booster._predictors]
    sizes = [len(tree) for tree in trees]
    nodes, roots = np.concatenate(trees), np.cumsum([0, *sizes[:-1]])
    left, right = (
        np.where(nodes["is_leaf"], np.arange(len(nodes)), nodes[side] + roots.repeat(sizes))
        for side in ("left", "right")
    )
    return Trees(
        effects=effects,
        roots=roots,
        feature=nodes["feature_idx"].astype(np.int64),
        threshold=nodes["num_threshold"].copy(),
        children=np.stack([left, right, np.where(nodes["missing_go_to_left"], left, right)], axis=1),
        value=nodes["value"].copy(),
        depth=int(nodes["depth"].max()),
    )


def _boosted(matrix: Values, target: Values, weight: Values, rounds: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    booster = HistGradientBoostingRegressor(
        max_iter=rounds,
        learning_rate=0.15,
        max_depth=5,
        min_samples_leaf=50,
        l2_regularization=20,
        max_features=0.5,
        max_bins=_BINS,
        early_stopping=False,
        random_state=0,
    )
    # Its threads spin while they wait for each other, which is ruinous on a busy machine.
    with threadpool_limits(1, "openmp"):
        return booster.fit(np.apply_along_axis(_coarse, 0, matrix), target, sample_weight=weight)


def _coarse(values: Values) -> Values:
    """Each value as the nearest of a few quantiles. scikit-learn's own weighted binning takes longer than its trees."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.zeros(len(values))
    if np.count_nonzero(np.diff(known)) < _BINS:
        return values
    kept = np.unique(known[((np.arange(_BINS) + 0.5) / _BINS * len(known)).astype(np.intp)])
    return np.where(np.isnan(values), np.nan, kept[((kept[1:] + kept[:-1]) / 2).searchsorted(values)])


def _effects(matrix: Values, levels: Mapping[int, int], target: Values, weight: Values) -> dict[int, Values]:
    effects = {}
    for column, count in levels.items():
        known = matrix[:, column] > UNSEEN
        codes = matrix[known, column].astype(np.intp)
        totals, weights = (np.bincount(codes, each[known], count) for each in (target * weight, weight))
        effects[column] = totals / (weights + _LEVEL_PRIOR_ROWS * weight.mean())
    return effects


def _with_effects(matrix: Values, effects: Mapping[int, Values]) -> Values:
    numbers = matrix.copy(order="F")
    for column, effect in effects.items():
        codes = np.nan_to_num(matrix[:, column], nan=len(effect)).astype(np.intp)
        numbers[:, column] = np.append(effect, [np.nan, 0.0])[codes]  # the last serves UNSEEN
    return numbers
