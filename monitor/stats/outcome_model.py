"""What outcome to expect of a row, from its score and its features, as learned on the labelled reference."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit

from monitor.config.model import Model
from monitor.results.base import Floats, Record
from monitor.stats.bands import log_odds, logistic_fit
from monitor.stats.features import Values, common_levels, matrix_of
from monitor.stats.sums import are_probabilities, has_score
from monitor.stats.trees import Trees, fit_trees

_LEAST_ROWS = 200
_LEAST_EVENTS = 30
_MOST_KNOTS = 9
_EVENTS_FOR_A_KNOT = 150
_MOST_CLASSES_WITH_TREES = 10
_RESIDUAL_QUANTILES = 1000
_GOLDEN = (5**0.5 - 1) / 2


class Guess(Record):
    """A curve in one score, corrected by trees on the features where those help."""

    knots: Floats
    heights: Floats
    trees: Trees | None

    def of(self, score: Values, matrix: Values) -> Values:
        curve = np.interp(score, self.knots, self.heights)
        return curve + self.trees.predict(matrix) if self.trees else curve

    def chance(self, score: Values, matrix: Values) -> Values:
        """For a curve of log odds. The trees were fitted to its tangent, so they correct along that."""
        chance: Values = expit(np.interp(score, self.knots, self.heights))
        return (chance + _slope(chance) * self.trees.predict(matrix)).clip(1e-6, 1) if self.trees else chance


class OutcomeModel(Record):
    rows: int
    columns: list[str]  # the features, then the scores
    levels: dict[str, list[str]]
    bounds: Floats  # for each column: its least and greatest value, and whether it was ever missing
    on_log_odds: bool
    guesses: list[Guess]  # the log odds of the event, or of each class; for regression the miss and its size
    residuals: Floats  # for regression: misses, in units of their expected size

    @property
    def method(self) -> str:
        return "score and features" if any(guess.trees for guess in self.guesses) else "score alone"

    def outside(self, matrix: Values) -> dict[str, float]:
        """For each column, the share of rows with a value like none in the reference."""
        least, greatest, was_missing = self.bounds
        margin = np.where([name in self.levels for name in self.columns], 0, (greatest - least) * 0.01)
        beyond = (matrix < least - margin) | (matrix > greatest + margin) | (np.isnan(matrix) & (was_missing == 0))
        return dict(zip(self.columns, beyond.mean(axis=0).tolist(), strict=True))


def scored_rows(model: Model, matrix: Values) -> Values:
    return matrix[has_score(scores_in(model, matrix))]


def scores_in(model: Model, matrix: Values) -> Values:
    return matrix[:, -len(model.classes) :] if model.classes else matrix[:, -1]


def fit_outcome_model(model: Model, features: list[str], sample: pa.Table, outcome: Values) -> OutcomeModel | None:
    """None for a reference with too few labelled scores."""
    columns, levels = [*features, *model.score_columns], common_levels(sample, features)
    matrix = matrix_of(sample, columns, levels)
    known = np.isfinite(outcome) & has_score(scores_in(model, matrix))
    matrix, outcome = matrix[known], outcome[known]
    events = [outcome == index for index in range(len(model.classes))] or [outcome == 1]
    too_few = model.task != "regression" and max(_rarer(event) for event in events) < _LEAST_EVENTS
    if len(outcome) < _LEAST_ROWS or too_few:
        return None

    score, residuals = scores_in(model, matrix), np.empty(0)
    on_log_odds = model.task != "regression" and are_probabilities(score)
    sizes = {columns.index(name): len(names) for name, names in levels.items()}
    if model.task == "regression":
        miss = _fit_amount(score, matrix, sizes, outcome - score)
        rest = outcome - score - miss.of(score, matrix)
        guesses = [miss, _fit_amount(score, matrix, sizes, np.abs(rest))]
        residuals = _pooled(rest / _size(guesses[1], score, matrix))
    else:
        with_trees = len(events) <= _MOST_CLASSES_WITH_TREES
        own_scores = np.atleast_2d((log_odds(score) if on_log_odds else score).T)
        guesses = [_fit_odds(x, matrix, sizes, event, with_trees) for x, event in zip(own_scores, events, strict=True)]
    missing = np.isnan(matrix)
    least, greatest = np.where(missing, np.inf, matrix).min(axis=0), np.where(missing, -np.inf, matrix).max(axis=0)
    bounds = np.nan_to_num(np.stack([least, greatest, missing.any(axis=0)]), posinf=0, neginf=0)
    return OutcomeModel(
        rows=len(outcome),
        columns=columns,
        levels=levels,
        bounds=bounds,
        on_log_odds=on_log_odds,
        guesses=guesses,
        residuals=residuals,
    )


def typical_outcomes(model: Model, fitted: OutcomeModel, matrix: Values, copies: int) -> Values:
    """Outcomes for `copies` of each row, dealt out evenly in place of drawn, so that they add almost no noise."""
    score = scores_in(model, matrix)
    if model.task == "regression":
        miss, size = fitted.guesses
        centre, spread = score + miss.of(score, matrix), _size(size, score, matrix)
        places = np.empty(len(score) * copies, np.intp)
        places[spread.repeat(copies).argsort(kind="stable")] = (
            np.arange(len(places)) * _GOLDEN % 1 * len(fitted.residuals)
        )
        return centre.repeat(copies) + spread.repeat(copies) * fitted.residuals[places]

    own_scores = np.atleast_2d((log_odds(score) if fitted.on_log_odds else score).T)
    chances = np.stack([guess.chance(x, matrix) for guess, x in zip(fitted.guesses, own_scores, strict=True)])
    if model.task == "binary":
        return _dealt(chances[0].repeat(copies), score.repeat(copies)).astype(np.float64)
    outcome = np.full(len(matrix) * copies, len(chances) - 1.0)
    waiting = np.arange(len(outcome))
    for index in range(len(chances) - 1):
        rows = waiting // copies
        chosen = _dealt(chances[index, rows] / chances[index:].sum(axis=0)[rows], own_scores[index, rows])
        outcome[waiting[chosen]], waiting = index, waiting[~chosen]
    return outcome


def _dealt(chance: Values, score: Values) -> NDArray[np.bool_]:
    """Along the order of the scores, an event falls wherever the chances have added up to one more."""
    order, event = score.argsort(kind="stable"), np.empty(len(score), np.bool_)
    event[order] = np.diff(np.floor(chance[order].cumsum() + 0.5), prepend=0) > 0
    return event


def _rarer(event: NDArray[np.bool_]) -> int:
    return int(min(event.sum(), (~event).sum()))


def _curve_terms(score: Values, information: int) -> tuple[Values, Values]:
    """The knots, and each row's weights on them."""
    count = min(_MOST_KNOTS, 2 + information // _EVENTS_FOR_A_KNOT)
    knots = np.unique(np.quantile(score, np.linspace(0, 1, count)))
    return knots, np.stack([np.interp(score, knots, unit) for unit in np.eye(len(knots))], axis=1)


def _fit_odds(
    score: Values, matrix: Values, sizes: dict[int, int], event: NDArray[np.bool_], with_trees: bool
) -> Guess:
    (knots, terms), ones, outcome = _curve_terms(score, _rarer(event)), np.ones(len(score)), event.astype(np.float64)
    heights = logistic_fit(terms, 0 * ones, ones, outcome)
    chance = expit(terms @ heights)
    trees = fit_trees(matrix, sizes, (outcome - chance) / _slope(chance), _slope(chance)) if with_trees else None
    return Guess(knots=knots, heights=heights, trees=trees)


def _slope(chance: Values) -> Values:
    return np.maximum(chance * (1 - chance), 1e-3)


def _fit_amount(score: Values, matrix: Values, sizes: dict[int, int], amount: Values) -> Guess:
    knots, terms = _curve_terms(score, len(score))
    trees = fit_trees(matrix, sizes, amount - terms @ np.linalg.lstsq(terms, amount)[0], np.ones(len(score)))
    heights = np.linalg.lstsq(terms, amount - trees.predict(matrix) if trees else amount)[0]
    return Guess(knots=knots, heights=heights, trees=trees)


def _size(guess: Guess, score: Values, matrix: Values) -> Values:
    return np.maximum(guess.of(score, matrix), max(0.05 * guess.heights.mean(), 1e-300))


def _pooled(residuals: Values) -> Values:
    return np.quantile(residuals, (np.arange(_RESIDUAL_QUANTILES) + 0.5) / _RESIDUAL_QUANTILES)
