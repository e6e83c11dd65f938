"""The sums, one for each bucket of customers, from which every metric follows. They add across runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from monitor.config.model import Task
from monitor.results.run import DecisionValues
from monitor.stats.jackknife import bucket_sums
from monitor.stats.ranking import Ranking
from monitor.stats.rows import BUCKETS

Sums = dict[str, NDArray[np.float64]]
Amount = TypeVar("Amount", float, NDArray[np.float64])

CALIBRATION_BINS = 10
_LEAST_PROBABILITY = np.finfo(np.float64).eps  # where scikit-learn clips, too


@dataclass(frozen=True)
class Scored:
    """Rows that have both a score and an outcome."""

    outcome: NDArray[np.float64]
    score: NDArray[np.float64]
    bucket: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.outcome)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Scored":
        return Scored(self.outcome[chosen], self.score[chosen], self.bucket[chosen])


@dataclass(frozen=True)
class Campaign:
    """What a decision means for a whole run, of which only some rows may be measured."""

    decision: DecisionValues
    rows: int
    capacity_score: float | None = None  # the lowest score within capacity
    capacity_ties: float = 1.0  # the share of the rows with just that score that fit

    def gain(self, hits: Amount, flagged: Amount) -> Amount | None:
        """What offers to `flagged` rows earn, if `hits` of them are positive. None without the prices."""
        prices = self.decision
        if prices.save_rate is None or prices.value_saved is None or prices.offer_cost is None:
            return None
        return hits * prices.save_rate * prices.value_saved - flagged * prices.offer_cost


def campaign_of(decision: DecisionValues, score: NDArray[np.float64]) -> Campaign:
    """`score` is that of every row in the run, measured or not."""
    score = score[has_score(score)]
    if decision.capacity is None or score.ndim > 1 or not len(score):
        return Campaign(decision, len(score))
    places = min(decision.capacity, len(score))
    lowest = float(np.partition(score, -places)[-places])
    ties = (places - np.count_nonzero(score > lowest)) / np.count_nonzero(score == lowest)
    return Campaign(decision, len(score), lowest, float(ties))


def has_score(score: NDArray[np.float64]) -> NDArray[np.bool_]:
    finite = np.isfinite(score)
    return finite if score.ndim == 1 else np.asarray(finite.all(axis=1))


def are_probabilities(score: NDArray[np.float64]) -> bool:
    return bool(score.min(initial=0) >= 0 and score.max(initial=1) <= 1)


def _log_losses(probability_of_outcome: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(-np.log(probability_of_outcome.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def _auc_sums(ranking: Ranking, bucket: NDArray[np.uint8]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The top and bottom of the AUC. Other rows add nothing to the top in all, but carry their part of its error."""
    if not (ranking.events and ranking.others):
        return np.zeros(BUCKETS), np.zeros(BUCKETS)
    placed = bucket_sums(bucket, ranking.placements(), ranking.event, 2)
    rows = bucket_sums(bucket, None, ranking.event, 2)
    auc = placed[:, 1].sum() / ranking.events
    return placed[:, 1] + (placed[:, 0] - auc * rows[:, 0]) * ranking.events / ranking.others, rows[:, 1]


def _binary(rows: Scored, campaign: Campaign) -> Sums:
    outcome, score, bucket = rows.outcome, rows.score, rows.bucket
    ranking = Ranking(outcome == 1, score)
    sums = {"events": bucket_sums(bucket, outcome), "precisions": bucket_sums(bucket, ranking.precision_parts())}
    sums["placed"], sums["ranked"] = _auc_sums(ranking, bucket)
    if are_probabilities(score):
        miss = outcome - score
        tenth = np.minimum((score * CALIBRATION_BINS).astype(np.intp), CALIBRATION_BINS - 1)
        sums["squared"] = bucket_sums(bucket, miss**2)
        sums["log_loss"] = bucket_sums(bucket, _log_losses(np.where(ranking.event, score, 1 - score)))
        sums["misses"] = bucket_sums(bucket, miss, tenth, CALIBRATION_BINS)
    return sums | _decision_sums(rows, campaign)


def _decision_sums(rows: Scored, campaign: Campaign) -> Sums:
    sums, decision = {}, campaign.decision
    if decision.threshold is not None:
        flagged = rows[rows.score >= decision.threshold]
        sums["flagged"], sums["hits"] = bucket_sums(flagged.bucket), bucket_sums(flagged.bucket, flagged.outcome)
        if (gain := campaign.gain(sums["hits"], sums["flagged"])) is not None:
            sums["gain"] = gain * campaign.rows  # divided by the measured rows, it is the whole run's
    if campaign.capacity_score is not None:
        top = rows[rows.score >= campaign.capacity_score]
        weight = np.where(top.score == campaign.capacity_score, campaign.capacity_ties, 1.0)
        sums["top"], sums["top_hits"] = bucket_sums(top.bucket, weight), bucket_sums(top.bucket, weight * top.outcome)
    return sums


def _regression(rows: Scored, _: Campaign) -> Sums:
    error = rows.score - rows.outcome
    shifted = rows.outcome - rows.outcome[0]  # so that a constant outcome has no spread at all
    return {
        "error": bucket_sums(rows.bucket, error),
        "absolute": bucket_sums(rows.bucket, np.abs(error)),
        "squared": bucket_sums(rows.bucket, error**2),
        "spread": bucket_sums(rows.bucket, (shifted - shifted.mean()) ** 2),
    }


def _multiclass(rows: Scored, _: Campaign) -> Sums:
    actual, predicted, bucket = rows.outcome.astype(np.intp), rows.score.argmax(axis=1), rows.bucket
    classes = rows.score.shape[1]
    aucs = [_auc_sums(Ranking(actual == index, rows.score[:, index]), bucket) for index in range(classes)]
    sums = {
        "events": bucket_sums(bucket, None, actual, classes),
        "flagged": bucket_sums(bucket, None, predicted, classes),
        "hits": bucket_sums(bucket, actual == predicted, actual, classes),
        "placed": np.stack([top for top, _ in aucs], axis=1),
        "ranked": np.stack([bottom for _, bottom in aucs], axis=1),
    }
    sums["right"] = sums["hits"].sum(axis=1)
    if are_probabilities(rows.score):
        sums["log_loss"] = bucket_sums(bucket, _log_losses(rows.score[np.arange(len(rows)), actual]))
    return sums


_SUMMERS: dict[Task, Callable[[Scored, Campaign], Sums]] = {
    "binary": _binary,
    "regression": _regression,
    "multiclass": _multiclass,
}


def sums_of(task: Task, rows: Scored, campaign: Campaign) -> Sums:
    """Empty without rows. Lacks the sums that need a threshold, prices or probabilities, where those are lacking."""
    return {"rows": bucket_sums(rows.bucket), **_SUMMERS[task](rows, campaign)} if len(rows) else {}


def add(runs: Sequence[Sums]) -> Sums:
    """Pools runs. Rows are ranked within their own run, so a pooled AUC is a weighted mean of the runs'."""
    filled = [sums for sums in runs if sums]
    shared = [name for name in filled[0] if all(name in sums for sums in filled)] if filled else []
    return {name: np.sum([sums[name] for sums in filled], axis=0) for name in shared}
