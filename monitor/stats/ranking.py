"""How well a score ranks events above other rows: AUC, average precision and their curves."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.results.base import Estimate
from monitor.results.performance import Point
from monitor.stats.intervals import around

CURVE_POINTS = 41


class Ranking:
    """Rows in groups of equal score, the lowest first. It needs at least one row."""

    def __init__(self, event: NDArray[np.bool_], score: NDArray[np.float64]) -> None:
        self.event = event
        self._order = slice(None) if (score[1:] >= score[:-1]).all() else score.argsort()
        ordered = score[self._order]
        starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
        self._sizes = np.diff(starts, append=len(score))
        self._events = np.add.reduceat(event[self._order], starts, dtype=np.int64)
        # With each group's score as the threshold:
        self._flagged = len(score) - starts
        self._hits = self._events[::-1].cumsum()[::-1]
        self.events = int(self._hits[0])
        self.others = len(score) - self.events

    def placements(self) -> NDArray[np.float64]:
        """For each row, the share of the other class that it is rightly ranked against. Needs both classes."""
        others = self._sizes - self._events
        return self._for_rows(
            (others.cumsum() - others / 2) / self.others, (self._hits - self._events / 2) / self.events
        )

    def precision_parts(self) -> NDArray[np.float64]:
        """Each row's first-order part in the sum of the precisions at which the events are found."""
        precision = self._hits / self._flagged
        weight = self._events / self._flagged
        dilution = (weight * precision).cumsum()
        return self._for_rows(precision + weight.cumsum() - dilution, -dilution)

    def roc(self) -> list[Point]:
        """False against true positive rate. Needs both classes."""
        hits, flagged = self._along_curve()
        return [Point(x=0, y=0), *_points((flagged - hits) / self.others, hits / self.events)]

    def precision_recall(self) -> list[Point]:
        """Recall against precision. Needs events."""
        hits, flagged = self._along_curve()
        return _points(hits / self.events, hits / flagged)

    def _along_curve(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Hits and flagged rows at thresholds that lie evenly along the ROC curve."""
        hits, flagged = self._hits[::-1], self._flagged[::-1]
        travelled = hits / self.events + (flagged - hits) / max(self.others, 1)
        kept = np.unique(travelled.searchsorted(np.linspace(0, travelled[-1], CURVE_POINTS)[1:]))
        return hits[kept], flagged[kept]

    def _for_rows(self, of_events: NDArray[Any], of_others: NDArray[Any]) -> NDArray[np.float64]:
        values = np.empty(len(self.event))
        values[self._order] = np.where(
            self.event[self._order], of_events.repeat(self._sizes), of_others.repeat(self._sizes)
        )
        return values


def _points(x: NDArray[Any], y: NDArray[Any]) -> list[Point]:
    return [Point(x=x, y=y) for x, y in zip(x.round(4).tolist(), y.round(4).tolist(), strict=True)]


def delong(event: NDArray[np.bool_], placements: NDArray[np.float64]) -> Estimate:
    """The AUC with DeLong's interval. Given the difference of two scores' placements, their paired difference."""
    of_events, of_others = placements[event], placements[~event]
    if min(len(of_events), len(of_others)) < 2:
        return Estimate(value=float(of_events.mean()))
    variance = of_events.var(ddof=1) / len(of_events) + of_others.var(ddof=1) / len(of_others)
    return around(float(of_events.mean()), math.sqrt(variance))
