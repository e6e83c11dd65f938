"""What is kept of a matured run, and of a labelled reference, to judge the model by."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.model import Model, Task
from monitor.results.base import Estimate, Floats, Record
from monitor.results.performance import CalibrationBin, Confusion, Measured, Metrics, Performance
from monitor.results.run import DecisionValues
from monitor.stats.arrays import to_numpy
from monitor.stats.bands import Bands, bands_of, merged
from monitor.stats.decision import Ladder, ladder_of
from monitor.stats.intervals import wilson
from monitor.stats.metrics import METRICS, measure
from monitor.stats.ranking import Ranking
from monitor.stats.rows import BUCKETS, OUTCOME, Levels, Rows, largest_levels
from monitor.stats.sums import Campaign, Scored, Sums, are_probabilities, campaign_of, has_score
from monitor.stats.ties import Tie, ties_of

MOST_LEVELS = 50  # of a segment; the largest are measured
_CALIBRATION_POINTS = 10


class Baseline(Record):
    """A labelled reference."""

    metrics: Metrics
    threshold: float | None  # at which precision, recall and F1 were measured
    bands: list[Bands]  # none without scores
    ties: dict[str, Tie]


class LevelSums(Record):
    measured: Measured
    mean_score: float | None  # of the measured rows; not for multiclass
    eligible: int  # rows that could get an offer
    offered: int | None


class PerformanceSums(Record):
    own: Performance  # all that needs no other run
    threshold: float | None
    sums: dict[str, Floats]
    bands: list[Bands]
    # Rows outside the holdout that were not picked for the action. They are many, so they show a change
    # early; but a later run may have picked them, so they only support what the holdout shows.
    bystanders: list[Bands] = []
    ladder: Ladder | None = None
    segments: dict[str, dict[str, LevelSums]] = {}


def baseline_of(model: Model, labelled: Rows, sample: pa.Table) -> Baseline:
    threshold = model.decision.threshold
    features = [
        name
        for name in model.features or sample.column_names
        if name in sample.column_names and name not in {OUTCOME, *model.score_columns, *model.exclude}
    ]
    ties = ties_of(model.task, sample.select(features), to_numpy(sample[OUTCOME]))
    if labelled.score is None:
        return Baseline(metrics=dict.fromkeys(METRICS[model.task]), threshold=threshold, bands=[], ties=ties)
    known = np.isfinite(labelled.outcome) & has_score(labelled.score)
    outcome, score = labelled.outcome[known], labelled.score[known]
    # Buckets are dealt in order of value, so the order in which the source gave the rows changes nothing.
    order = np.lexsort((outcome, *np.atleast_2d(score.T)))
    rows = Scored(outcome[order], score[order], np.random.default_rng(0).integers(BUCKETS, size=len(order), dtype="u1"))
    measured, _ = measure(model.task, rows, Campaign(DecisionValues(threshold=threshold), len(rows)))
    return Baseline(metrics=measured.metrics, threshold=threshold, bands=bands_of(model.task, rows), ties=ties)


def summarise_performance(model: Model, rows: Rows, decision: DecisionValues, acting: bool) -> PerformanceSums | None:
    """None for a model without scores. While the programme is `acting`, a holdout's rows are the measured ones."""
    if rows.score is None:
        return None
    task, holdout = model.task, rows.holdout if acting else None
    # One sort serves every subset.
    order = np.flatnonzero(has_score(rows.score))
    order = order[np.atleast_2d(rows.score.T)[0, order].argsort()]
    run = Scored(rows.outcome[order], rows.score[order], rows.bucket[order])
    known = np.isfinite(run.outcome)
    eligible = np.ones(len(run), np.bool_) if holdout is None else ~holdout[order]
    chosen = known if holdout is None else known & ~eligible

    campaign, measured_rows = campaign_of(decision, run.score), run[chosen]
    measured, sums = measure(task, measured_rows, campaign)
    bands = bands_of(task, measured_rows)
    own = Performance(**dict(measured), population="all" if holdout is None else "holdout")
    if holdout is not None:
        own.all_rows, _ = measure(task, run[known], campaign)
    if len(measured_rows):
        own.baselines["random"] = _by_chance(task, measured_rows, sums, measured.metrics, campaign)
        _add_charts(own, model, measured_rows, bands)
    if task == "binary" and rows.rule_score is not None:
        own.baselines["rule_score"] = _by_rule(replace(run, score=rows.rule_score[order]), chosen, campaign)

    picked = _picked(run.score, campaign)
    offered = picked if rows.treated is None else rows.treated[order]
    left_alone = None if offered is None else ~offered if picked is None else ~(offered | picked)
    return PerformanceSums(
        own=own,
        threshold=decision.threshold,
        sums=sums,
        bands=bands,
        bystanders=[] if holdout is None or left_alone is None else bands_of(task, run[known & eligible & left_alone]),
        ladder=ladder_of(run.score, decision) if task == "binary" and len(run) else None,
        segments={
            column: {
                name: _level(task, run, inside, chosen, eligible, offered, campaign)
                for name, inside in _levels(levels, order)
            }
            for column, levels in rows.segments.items()
        },
    )


def _picked(score: NDArray[np.float64], campaign: Campaign) -> NDArray[np.bool_] | None:
    lowest = campaign.capacity_score if campaign.decision.threshold is None else campaign.decision.threshold
    return None if lowest is None or score.ndim > 1 else score >= lowest


def _levels(levels: Levels, order: NDArray[np.intp]) -> Iterator[tuple[str, NDArray[np.intp]]]:
    codes = levels.codes[order]
    return ((levels.names[code], np.flatnonzero(codes == code)) for code in largest_levels(codes, MOST_LEVELS))


def _level(
    task: Task,
    run: Scored,
    inside: NDArray[np.intp],
    chosen: NDArray[np.bool_],
    eligible: NDArray[np.bool_],
    offered: NDArray[np.bool_] | None,
    campaign: Campaign,
) -> LevelSums:
    rows, open_to_offers = run[inside[chosen[inside]]], inside[eligible[inside]]
    return LevelSums(
        measured=measure(task, rows, replace(campaign, rows=len(inside)))[0],
        mean_score=float(rows.score.mean()) if len(rows) and task != "multiclass" else None,
        eligible=len(open_to_offers),
        offered=None if offered is None else int(offered[open_to_offers].sum()),
    )


def _by_rule(by_rule: Scored, chosen: NDArray[np.bool_], campaign: Campaign) -> Metrics:
    """A yes-or-no rule flags its yeses. Any other has a scale of its own, on which the threshold means nothing."""
    score = by_rule.score
    is_yes_or_no = ((score == 0) | (score == 1) | np.isnan(score)).all()
    decision = campaign.decision.model_copy(update={"threshold": 1.0 if is_yes_or_no else None})
    metrics = measure("binary", by_rule[chosen & has_score(score)], campaign_of(decision, score))[0].metrics
    return metrics | dict.fromkeys(("brier", "log_loss", "calibration_error"))


def _by_chance(task: Task, rows: Scored, sums: Sums, own: Metrics, campaign: Campaign) -> Metrics:
    """What scores that know nothing would give: a random order, the mean, or the classes' shares."""
    if task == "regression":
        miss = rows.outcome - rows.outcome.mean()
        values = {"mae": np.abs(miss).mean(), "rmse": miss.std(), "bias": 0, "r2": 0}
    elif task == "multiclass":
        shares = sums["events"].sum(axis=0) / len(rows)
        values = {"accuracy": shares.max(), "auc": 0.5, "log_loss": -shares[shares > 0] @ np.log(shares[shares > 0])}
    else:
        rate, flagged = rows.outcome.mean(), sums["flagged"].sum() / len(rows) if "flagged" in sums else 0
        values = dict.fromkeys(("average_precision", "base_rate", "precision", "precision_at_capacity"), rate)
        values |= {"auc": 0.5, "recall": flagged, "f1": 2 * rate * flagged / (rate + flagged or 1)}
        if (gain := campaign.gain(rate * flagged, flagged)) is not None:
            values["profit"] = gain * campaign.rows
    return {name: Estimate(value=values[name]) if own[name] and name in values else None for name in own}


def _add_charts(own: Performance, model: Model, rows: Scored, bands: list[Bands]) -> None:
    if model.task == "multiclass":
        own.confusion = _confusion(model.classes, rows)
    elif model.task == "binary":
        ranking = Ranking(rows.outcome == 1, rows.score)
        own.precision_recall = ranking.precision_recall() if ranking.events else []
        own.roc = ranking.roc() if ranking.events and ranking.others else []
        if are_probabilities(rows.score):
            coarse = merged(bands, _CALIBRATION_POINTS)
            own.calibration = [
                CalibrationBin(rows=round(size), predicted=score, observed=wilson(events, size))
                for score, size, events in zip(coarse.score, coarse.rows.sum(0), coarse.totals.sum(0), strict=True)
            ]


def _confusion(classes: list[str], rows: Scored) -> Confusion:
    size = len(classes)
    cell = rows.outcome.astype(np.intp) * size + rows.score.argmax(axis=1)
    counts = np.bincount(cell, minlength=size**2).reshape(size, size).tolist()
    recall = {
        name: row[index] / sum(row) if any(row) else None
        for index, (name, row) in enumerate(zip(classes, counts, strict=True))
    }
    return Confusion(classes=classes, counts=counts, recall=recall)
