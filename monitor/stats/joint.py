"""Changes in how columns go together, from a sample of the run and one of the reference.

Columns are cut into a few bins, and every pair is cross-tabulated. The classifier that tells the samples apart
weighs only what is left of a pair's change once each column's own drift is allowed for.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import xlogy

from monitor.config.model import Model
from monitor.results.base import Estimate, Record
from monitor.stats.features import UNSEEN, Values, common_levels, matrix_of
from monitor.stats.ranking import Ranking, delong
from monitor.stats.summary import Profile

Codes = NDArray[np.intp]

_MOST_FEATURES = 64
_BINS = 8  # the last holds missing values
_REFERENCE_ROWS = 20_000
_LEAST_ROWS = 200
_MOST_PAIRS = 20
_NOISE_MARGIN = 4.0  # standard deviations by which a table's change must pass what chance gives


class Pair(Record):
    columns: tuple[str, str]
    change: float  # nats for each row


class JointSums(Record):
    auc: Estimate | None  # on rows that the classifier has not seen
    pairs: list[Pair]  # the most changed first
    score_shift: dict[str, float]
    concentrated_in: str | None


@dataclass(frozen=True)
class Binned:
    """The reference's sample, ready to be compared with any number of runs."""

    sample: pa.Table
    columns: list[str]  # the features, then the score
    features: list[str]
    score: str | None  # the one whose shift is to be explained

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        return common_levels(self.sample, self.columns)

    @cached_property
    def _matrix(self) -> Values:
        return matrix_of(self.sample.slice(0, _REFERENCE_ROWS), self.columns, self.levels)

    @cached_property
    def _edges(self) -> list[Values]:
        edges = []
        for name, values in zip(self.columns, self._matrix.T, strict=True):
            known = values[np.isfinite(values)]
            if name in self.levels or not len(known):
                edges.append(np.arange(_BINS - 2.0))
            else:
                edges.append(np.unique(np.quantile(known, np.arange(1, _BINS - 1) / (_BINS - 1), method="lower")))
        return edges

    @cached_property
    def codes(self) -> Codes:
        return self._cut(self._matrix)

    @cached_property
    def tables(self) -> tuple[Values, Values]:
        return _tables(self.codes[0::2]), _tables(self.codes[1::2])

    @cached_property
    def score_effects(self) -> Values | None:
        """What each bin of each feature adds to the score, in the best additive account of it."""
        if self.score is None or not self.features:
            return None
        score = self._matrix[:, self.columns.index(self.score)]
        known = np.isfinite(score)
        if not known.any():
            return None
        terms = _one_hot(self.codes[known][:, : len(self.features)])
        centred = (score[known] - score[known].mean()).astype(np.float32)
        crossed = (terms.T @ terms).astype(np.float64) + np.eye(terms.shape[1])
        return np.linalg.solve(crossed, terms.T @ centred).reshape(-1, _BINS)

    def codes_of(self, sample: pa.Table) -> Codes:
        return self._cut(matrix_of(sample, self.columns, self.levels))

    def _cut(self, matrix: Values) -> Codes:
        codes = np.empty(matrix.shape, np.intp)
        for index, (name, edges) in enumerate(zip(self.columns, self._edges, strict=True)):
            values = matrix[:, index]
            if name in self.levels:
                values = np.where(values == UNSEEN, _BINS, values)
            codes[:, index] = np.where(np.isnan(values), _BINS - 1, edges.searchsorted(values))
        return codes


def binned_of(model: Model, profile: Profile, sample: pa.Table) -> Binned:
    """Of a wide table, the features that are tied most closely to the score. Seasonal ones are left out."""
    watched = [name for name in profile.features if name not in model.drift.seasonal]
    features = sorted(watched, key=lambda name: -(profile.columns[name].importance or 0))[:_MOST_FEATURES]
    score = model.score if isinstance(model.score, str) and model.score in profile.columns else None
    return Binned(sample, [*features, *filter(None, [score])], features, score)


def summarise_joint(reference: Binned, sample: pa.Table) -> JointSums | None:
    if min(len(sample), len(reference.sample)) < _LEAST_ROWS or not reference.columns:
        return None
    codes = reference.codes_of(sample)
    halves = _tables(codes[0::2]), _tables(codes[1::2])
    before, after = reference.tables[0] + reference.tables[1], halves[0] + halves[1]

    # Each half is told apart by what the other half taught.
    is_run, scores = [], []
    for taught, told in ((0, 1), (1, 0)):
        pairs, _, weights = _changed_pairs(reference.tables[taught], halves[taught])
        for side, rows in enumerate((reference.codes[told::2], codes[told::2])):
            is_run.append(np.full(len(rows), bool(side)))
            scores.append(weights[np.arange(len(pairs)), rows[:, pairs[:, 0]], rows[:, pairs[:, 1]]].sum(axis=1))
    event = np.concatenate(is_run)
    pairs, changes, _ = _changed_pairs(before, after)
    return JointSums(
        auc=delong(event, Ranking(event, np.concatenate(scores)).placements()),
        pairs=[
            Pair(columns=(reference.columns[one], reference.columns[other]), change=change)
            for (one, other), change in zip(pairs.tolist(), changes.tolist(), strict=True)
        ],
        score_shift=_score_shift(reference, before, after),
        concentrated_in=_concentration(reference, before, after),
    )


def _one_hot(codes: Codes) -> NDArray[np.float32]:
    terms = np.zeros((len(codes), codes.shape[1] * _BINS), np.float32)
    np.put_along_axis(terms, codes + np.arange(codes.shape[1]) * _BINS, 1, axis=1)
    return terms


def _tables(codes: Codes) -> Values:
    """Rows by column, other column, bin and other bin."""
    terms, count = _one_hot(codes), codes.shape[1]
    return (terms.T @ terms).astype(np.float64).reshape(count, _BINS, count, _BINS).transpose(0, 2, 1, 3)


def _changed_pairs(before: Values, after: Values) -> tuple[Codes, Values, Values]:
    """The pairs that changed beyond chance, how much, and each cell's log odds of being the run's."""
    one, other = np.triu_indices(len(before), 1)
    both = np.stack([before[one, other], after[one, other]])
    # The counts to expect if the samples shared each pair's pattern, each keeping its own margins.
    shared = np.ones_like(both)
    for _ in range(20):
        for axis in (0, 2, 3):
            shared *= both.sum(axis, keepdims=True) / np.maximum(shared.sum(axis, keepdims=True), 1e-12)
    deviance = 2 * xlogy(both, both / np.maximum(shared, 1e-12)).sum(axis=(0, 2, 3))
    freedom = np.prod([np.maximum((both.sum((0, axis)) > 0).sum(axis=1) - 1, 1) for axis in (2, 3)], axis=0)
    excess = np.where(deviance > freedom + _NOISE_MARGIN * np.sqrt(2 * freedom), deviance - freedom, 0)
    chosen = np.argsort(-excess, kind="stable")[: min(_MOST_PAIRS, np.count_nonzero(excess))]
    lift = np.log((both[:, chosen] + 2) / (shared[:, chosen] + 2))
    rows = 1 / (1 / before[0, 0].sum() + 1 / after[0, 0].sum())
    return np.stack([one[chosen], other[chosen]], axis=1), excess[chosen] / (2 * rows), lift[1] - lift[0]


def _shares(tables: Values) -> Values:
    """Of each column's bins."""
    counts = np.einsum("iibb->ib", tables)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _score_shift(reference: Binned, before: Values, after: Values) -> dict[str, float]:
    if (effects := reference.score_effects) is None:
        return {}
    parts = (effects * (_shares(after) - _shares(before))[: len(effects)]).sum(axis=1)
    return {reference.features[index]: float(parts[index]) for index in np.argsort(-np.abs(parts), kind="stable")[:10]}


def _concentration(reference: Binned, before: Values, after: Values) -> str | None:
    """The level with under half of the rows, and most of the change that is seen within its column's levels."""
    best, best_excess = None, 0.0
    for name, levels in reference.levels.items():
        column = reference.columns.index(name)
        both = np.delete(np.stack([before[column], after[column]]), column, axis=1)  # sample, column, level, bin
        pooled, rows = both.sum(axis=0), both.sum(axis=3, keepdims=True)
        alike = rows * pooled / np.maximum(pooled.sum(axis=2, keepdims=True), 1)
        freedom = np.maximum((pooled > 0).sum(axis=2) - 1, 0).sum(axis=0)
        excess = 2 * xlogy(both, both / np.maximum(alike, 1e-12)).sum(axis=(0, 1, 3)) - freedom
        level = int(excess.argmax())
        stands_out = excess[level] > max(0.75 * excess.clip(0).sum(), 2 * _NOISE_MARGIN * np.sqrt(2 * freedom[level]))
        is_named = level < min(len(levels), _BINS - 2) and _shares(after)[column, level] < 0.5
        if stands_out and is_named and excess[level] > best_excess:
            best, best_excess = f"{name} = {levels[level]}", excess[level]
    return best
