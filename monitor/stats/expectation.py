"""What some rows gave, against what rows with the same scores gave in a yardstick: the reference, or early runs.

Two things can differ. The *ranking* is the AUC, or for an amount Fisher's z of the correlation of score and
outcome. The *level* is the log odds of an event, or the mean amount as a share of the yardstick's usual error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from monitor.stats.bands import Bands, RiskCurve, band_means, interpolated, log_odds, logistic_fit, merged, risk_curve
from monitor.stats.jackknife import Replicates, leave_one_out, ratio, standard_error

_HIGHEST_CORRELATION = 1 - 1e-9


@dataclass(frozen=True)
class Gap:
    value: float
    error: float

    def beyond(self, tolerance: float, errors: float) -> bool:
        return self.value - errors * self.error > tolerance

    def within(self, tolerance: float, errors: float) -> bool:
        return self.value + errors * self.error < tolerance

    def times(self, factor: float) -> "Gap":
        return Gap(self.value * factor, self.error * abs(factor))


@dataclass(frozen=True)
class Contrast:
    """For one score column."""

    ranking: Replicates
    expected_ranking: Replicates  # once the level is allowed for
    shift: Replicates  # of the level
    mean: float  # of the outcome
    expected_mean: float


@dataclass(frozen=True)
class Comparison:
    """For all score columns. The level is that of the column where it has most clearly moved."""

    ranking: float
    expected_ranking: float
    shortfall: Gap
    shift: Gap
    column: int
    mean: float
    expected_mean: float


def pooled(runs: Sequence[list[Bands]]) -> list[Bands]:
    """Each run has bands for every score column, or none at all."""
    return [merged(column) for column in zip(*filter(None, runs), strict=True)]


class Yardstick:
    def __init__(self, bands: list[Bands]) -> None:
        self._contrasts: list[Callable[[Bands], Contrast]] = [
            partial(_contrast_events, risk_curve(column))
            if column.squares is None
            else partial(_contrast_amounts, column)
            for column in bands
        ]
        self._information = [column.information for column in bands]

    def can_judge(self, least_information: float) -> bool:
        return any(information >= least_information for information in self._information)

    def compare(self, bands: list[Bands], least_information: float) -> Comparison | None:
        """Over the score columns for which both sides hold enough. None if there is no such column."""
        contrasts = {
            index: self._contrasts[index](column)
            for index, column in enumerate(bands)
            if self._contrasts and min(self._information[index], column.information) >= least_information
        }
        shifts = {index: gap for index, each in contrasts.items() if (gap := _gap(each.shift))}
        if not shifts:
            return None
        ranking = np.mean([each.ranking for each in contrasts.values()], axis=0)
        expected = np.mean([each.expected_ranking for each in contrasts.values()], axis=0)
        if not (shortfall := _gap(expected - ranking)):
            return None
        column = max(shifts, key=lambda index: abs(shifts[index].value) - 3 * shifts[index].error)
        level = contrasts[column]
        return Comparison(
            float(ranking[0]), float(expected[0]), shortfall, shifts[column], column, level.mean, level.expected_mean
        )


def _gap(replicates: Replicates) -> Gap | None:
    error = standard_error(replicates)
    return None if error is None else Gap(float(replicates[0]), error)


def _auc(events: Replicates, rows: Replicates) -> Replicates:
    others = rows - events
    return ratio((events * (others.cumsum(axis=1) - others / 2)).sum(axis=1), events.sum(axis=1) * others.sum(axis=1))


def _contrast_events(curve: RiskCurve, bands: Bands) -> Contrast:
    rows, events, risk = leave_one_out(bands.rows), leave_one_out(bands.totals), curve.risk(bands.score)
    odds = log_odds(risk)
    (shift,) = logistic_fit(np.ones((len(bands.score), 1)), odds[0], rows[0], events[0])
    shifted = expit(odds + shift)
    # One more step of Newton's method gives each replicate its own shift.
    steps = ratio((events - rows * shifted).sum(axis=1), (rows * shifted * (1 - shifted)).sum(axis=1))
    return Contrast(
        ranking=_auc(events, rows),
        expected_ranking=_auc(rows * shifted, rows),
        shift=shift + steps - steps[0],
        mean=float(events[0].sum() / rows[0].sum()),
        expected_mean=float(np.average(risk[0], weights=rows[0])),
    )


def _contrast_amounts(yardstick: Bands, bands: Bands) -> Contrast:
    assert yardstick.squares is not None and bands.squares is not None
    rows = leave_one_out(bands.rows)
    count = rows.sum(axis=1)
    score = bands.score - (rows @ bands.score / count)[:, None]
    score_variance = (rows * score**2).sum(axis=1) / count

    def moments(misses: Replicates, squares: Replicates) -> tuple[Replicates, Replicates, Replicates]:
        """The mean and variance of outcome minus score, and Fisher's z for outcome and score."""
        mean = misses.sum(axis=1) / count
        variance = np.maximum(squares.sum(axis=1) / count - mean**2, 0)
        shared = (misses * score).sum(axis=1) / count
        spreads = np.sqrt(score_variance * np.maximum(score_variance + 2 * shared + variance, 0))
        correlation = np.nan_to_num(ratio(score_variance + shared, spreads))
        return mean, variance, np.arctanh(correlation.clip(-_HIGHEST_CORRELATION, _HIGHEST_CORRELATION))

    usual_misses, usual_squares = (
        rows * interpolated(band_means(sums, yardstick.rows), bands.score, yardstick.score)
        for sums in (yardstick.totals, yardstick.squares)
    )
    with np.errstate(invalid="ignore"):
        miss, _, ranking = moments(leave_one_out(bands.totals), leave_one_out(bands.squares))
        usual_miss, usual_variance, expected_ranking = moments(usual_misses, usual_squares)
    mean_score = np.average(bands.score, weights=rows[0])
    return Contrast(
        ranking=ranking,
        expected_ranking=expected_ranking,
        shift=ratio(miss - usual_miss, np.sqrt(usual_variance[0])),
        mean=float(mean_score + miss[0]),
        expected_mean=float(mean_score + usual_miss[0]),
    )
