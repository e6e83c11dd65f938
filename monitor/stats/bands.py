"""Outcomes by band of score and bucket of customers, and what other rows with such scores should give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from monitor.config.model import Task
from monitor.results.base import Floats, Record
from monitor.stats.jackknife import Replicates, bucket_sums, leave_one_out, ratio
from monitor.stats.sums import Scored, are_probabilities

BANDS = 32
_FEWEST_BANDS = 8
_SUREST = 1e-6  # no risk is taken as nearer to 0 or 1


class Bands(Record):
    """Arrays have a row for each bucket, and a column for each band, the lowest scores first."""

    score: Floats  # each band's mean
    rows: Floats
    totals: Floats  # events; for an amount, outcome minus score
    squares: Floats | None = None  # for an amount

    @property
    def information(self) -> float:
        """How many independent cases of the rarer outcome, or rows of an amount, the bands are worth.

        A customer who recurs with the same outcome adds less than a new one, and makes the buckets uneven.
        """
        cases = self.rows.sum(axis=1)
        if self.squares is None:
            events = self.totals.sum(axis=1)
            cases = min(events, cases - events, key=np.sum)
        return float(cases.sum() / max(1.0, cases.var(ddof=1) / cases.mean())) if cases.any() else 0.0


def _band_of(score: NDArray[np.float64], rows: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """Cuts ascending scores without parting equal ones. Bands are narrower where events are likely."""
    weight = rows / rows.sum()
    if are_probabilities(score) and score[-1] > 0:
        weight = weight + rows * score / (rows @ score)
    reached = weight.cumsum()
    cut = score[reached.searchsorted(np.linspace(0, reached[-1], most + 1)[1:-1])]
    # A value that spans a cut may be a large tie, so it also starts a band.
    values, spans = np.unique(cut, return_counts=True)
    starts = np.concatenate([score.searchsorted(values, "right"), score.searchsorted(values[spans > 1], "left")])
    sizes = np.diff(np.unique(np.concatenate([[0, len(score)], starts])))
    return np.arange(len(sizes)).repeat(sizes)


def _bands(rows: Scored, most: int, amounts: bool) -> Bands:
    if (rows.score[1:] < rows.score[:-1]).any():
        rows = rows[rows.score.argsort()]
    band = _band_of(rows.score, np.ones(len(rows)), most)
    count = int(band[-1]) + 1
    sizes = bucket_sums(rows.bucket, None, band, count)
    value = rows.outcome - rows.score if amounts else rows.outcome
    return Bands(
        score=np.bincount(band, rows.score) / sizes.sum(axis=0),
        rows=sizes,
        totals=bucket_sums(rows.bucket, value, band, count),
        squares=bucket_sums(rows.bucket, value**2, band, count) if amounts else None,
    )


def bands_of(task: Task, rows: Scored) -> list[Bands]:
    """One for each score column, with each class against the rest. None without rows."""
    if not len(rows):
        return []
    if task != "multiclass":
        return [_bands(rows, BANDS, amounts=task == "regression")]
    classes = rows.score.shape[1]
    most = max(_FEWEST_BANDS, 2 * BANDS // classes)
    return [
        _bands(Scored((rows.outcome == index) * 1.0, rows.score[:, index], rows.bucket), most, amounts=False)
        for index in range(classes)
    ]


def merged(runs: Sequence[Bands], most: int = BANDS) -> Bands:
    """The bands of several runs, regrouped by their mean scores."""
    if len(runs) == 1 and most >= BANDS:
        return runs[0]
    scores = np.concatenate([run.score for run in runs])
    order = scores.argsort(kind="stable")
    sizes = np.concatenate([run.rows.sum(axis=0) for run in runs])[order]
    band = _band_of(scores[order], sizes, most)
    starts = np.flatnonzero(np.diff(band, prepend=-1))

    def regrouped(parts: list[NDArray[np.float64]]) -> NDArray[np.float64]:
        return np.add.reduceat(np.concatenate(parts, axis=1)[:, order], starts, axis=1)

    squares = [run.squares for run in runs if run.squares is not None]
    return Bands(
        score=np.bincount(band, sizes * scores[order]) / np.bincount(band, sizes),
        rows=regrouped([run.rows for run in runs]),
        totals=regrouped([run.totals for run in runs]),
        squares=regrouped(squares) if squares else None,
    )


def interpolated(values: Replicates, at: NDArray[np.float64], known: NDArray[np.float64]) -> Replicates:
    """`np.interp` for each replicate."""
    position = np.interp(at, known, np.arange(len(known)))
    below = position.astype(np.intp)
    above = np.minimum(below + 1, len(known) - 1)
    return np.asarray(values[:, below] + (values[:, above] - values[:, below]) * (position - below))


def band_means(totals: NDArray[np.float64], rows: NDArray[np.float64]) -> Replicates:
    """A band that lies all in one bucket keeps its mean when that bucket is left out."""
    means = ratio(leave_one_out(totals), leave_one_out(rows))
    return np.where(np.isnan(means), means[0], means)


def logistic_fit(
    terms: NDArray[np.float64], offset: NDArray[np.float64], rows: NDArray[np.float64], events: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Coefficients by Newton's method. A faint pull to zero keeps them finite when the classes are separate."""
    pull = 1e-2 * np.eye(terms.shape[1])
    coefficients = np.zeros(terms.shape[1])
    for _ in range(50):
        risk = expit(offset + terms @ coefficients)
        curvature = (terms.T * rows * risk * (1 - risk)) @ terms + pull
        step = np.linalg.solve(curvature, terms.T @ (events - rows * risk) - pull @ coefficients)
        largest = np.abs(step).max()
        coefficients += step / max(1.0, largest)
        if largest < 1e-4:
            break
    return coefficients


def log_odds(risk: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(logit(risk.clip(_SUREST, 1 - _SUREST)))


@dataclass(frozen=True)
class RiskCurve:
    """The chance of an event for each score: a logistic line, bent to pass through the bands' own rates.

    Scores need not be calibrated, or be probabilities. The line carries the curve beyond the outer bands.
    """

    on_log_odds: bool  # the line is straight in the log odds of the score; otherwise in the score
    intercept: float
    slope: float
    scores: NDArray[np.float64]
    bends: Replicates

    def line(self, score: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(expit(self.intercept + self.slope * (log_odds(score) if self.on_log_odds else score)))

    def risk(self, score: NDArray[np.float64]) -> Replicates:
        return (self.line(score) + interpolated(self.bends, score, self.scores)).clip(_SUREST, 1 - _SUREST)


def risk_curve(bands: Bands, most: int = BANDS) -> RiskCurve:
    """With at most `most` bends."""
    rows, events = bands.rows.sum(axis=0), bands.totals.sum(axis=0)
    on_log_odds = are_probabilities(bands.score)
    x = log_odds(bands.score) if on_log_odds else bands.score
    centre = np.average(x, weights=rows)
    spread = np.sqrt(np.average((x - centre) ** 2, weights=rows)) if len(x) > 1 else 1.0
    spread = spread or 1.0
    level, rise = logistic_fit(np.stack([np.ones(len(x)), (x - centre) / spread], axis=1), 0 * x, rows, events)
    misses = bands.totals - bands.rows * expit(level + rise * (x - centre) / spread)
    coarse = merged([Bands(score=bands.score, rows=bands.rows, totals=misses)], most)
    intercept, slope = float(level - rise * centre / spread), float(rise / spread)
    return RiskCurve(on_log_odds, intercept, slope, coarse.score, band_means(coarse.totals, coarse.rows))
