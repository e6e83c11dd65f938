"""A challenger against the champion, on the same matured rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.config.model import Model, Task
from monitor.results.base import Floats, Record
from monitor.results.run import DecisionValues
from monitor.stats.intervals import error_of
from monitor.stats.jackknife import Replicates, leave_one_out, ratio, standard_error
from monitor.stats.metrics import METRICS, replicates
from monitor.stats.ranking import Ranking, delong
from monitor.stats.rows import BUCKETS, Rows, largest_levels
from monitor.stats.sums import Campaign, Scored, add, campaign_of, has_score, sums_of

# Segments and the rule are compared on a metric that needs no threshold and no probabilities.
PLAIN_METRIC: dict[Task, str] = {"binary": "auc", "regression": "mae", "multiclass": "accuracy"}
MOST_LEVELS = 50  # of one segment column, the largest
_AT_THRESHOLD = ("precision", "recall", "f1", "profit")


class PairedSums(Record):
    champion_rows: int  # of the whole run
    covered_rows: int  # those of them that the challenger scored
    threshold: float | None  # the challenger's
    champion: dict[str, Floats]
    challenger: dict[str, Floats]
    delong_error: float | None  # of the difference in AUC
    # For each bucket, the top and the bottom of the difference in the plain metric.
    rule: Floats | None
    segments: dict[str, Floats]

    @property
    def rows(self) -> int:
        return round(self.champion["rows"].sum()) if self.champion else 0


@dataclass(frozen=True)
class Difference:
    """The challenger's value minus the other's."""

    value: float
    error: float | None


@dataclass(frozen=True)
class Pair:
    """One metric's replicates, for both versions."""

    champion: Replicates
    challenger: Replicates
    delong_error: float | None = None

    @property
    def difference(self) -> Difference:
        change = self.challenger - self.champion
        return Difference(float(change[0]), standard_error(change) if self.delong_error is None else self.delong_error)


def summarise_pair(
    model: Model, rows: Rows, challenger: str, decision: DecisionValues, acting: bool, threshold: float | None
) -> PairedSums:
    """Once the programme acts, only the holdout counts: offers save the very customers that the champion flags."""
    assert rows.score is not None
    task, score = model.task, rows.challengers[challenger]
    scored = has_score(rows.score)
    covered = scored & has_score(score)
    chosen = covered & np.isfinite(rows.outcome)
    if acting and rows.holdout is not None:
        chosen &= rows.holdout
    old, new = Scored(rows.outcome, rows.score, rows.bucket)[chosen], Scored(rows.outcome, score, rows.bucket)[chosen]
    own_decision = decision.model_copy(update={"threshold": threshold})

    segments = {}
    for column, levels in rows.segments.items():
        codes = levels.codes[chosen]
        for code in largest_levels(codes, MOST_LEVELS):
            inside = np.flatnonzero(codes == code)
            segments[f"{column} = {levels.names[code]}"] = _plain_sums(task, old[inside], new[inside])
    rule = None
    if rows.rule_score is not None and task != "multiclass":
        by_rule = Scored(new.outcome, rows.rule_score[chosen], new.bucket)
        if (ruled := has_score(by_rule.score)).any():
            rule = _plain_sums(task, by_rule[ruled], new[ruled])
    return PairedSums(
        champion_rows=int(scored.sum()),
        covered_rows=int(covered.sum()),
        threshold=threshold,
        champion=sums_of(task, old, campaign_of(decision, rows.score[covered])),
        challenger=sums_of(task, new, campaign_of(own_decision, score[covered])),
        delong_error=_delong_error(old, new) if task == "binary" else None,
        rule=rule,
        segments=segments,
    )


def _plain_sums(task: Task, old: Scored, new: Scored) -> NDArray[np.float64]:
    metric, campaign = METRICS[task][PLAIN_METRIC[task]], Campaign(DecisionValues(), len(old))
    before, after = sums_of(task, old, campaign), sums_of(task, new, campaign)
    return np.stack([after[metric.top] - before[metric.top], after[metric.bottom]], axis=1)


def _delong_error(old: Scored, new: Scored) -> float | None:
    event = old.outcome == 1
    if event.all() or not event.any():
        return None
    return error_of(delong(event, Ranking(event, new.score).placements() - Ranking(event, old.score).placements()))


def pool(task: Task, runs: Sequence[PairedSums], threshold: float | None = None) -> dict[str, Pair]:
    """The metrics that both versions have. One run's AUC gets DeLong's error, and all else the jackknife's.

    Runs that matured before the challenger's own `threshold` was known do not count for metrics that depend on it.
    """
    pairs = _pairs(task, runs)
    if threshold is not None and any(run.threshold != threshold for run in runs):
        fair = _pairs(task, [run for run in runs if run.threshold == threshold])
        pairs = {name: pair for name, pair in pairs.items() if name not in _AT_THRESHOLD}
        pairs |= {name: pair for name, pair in fair.items() if name in _AT_THRESHOLD}
    return pairs


def _pairs(task: Task, runs: Sequence[PairedSums]) -> dict[str, Pair]:
    old, new = replicates(task, add([r.champion for r in runs])), replicates(task, add([r.challenger for r in runs]))
    return {
        name: Pair(old[name], new[name], runs[0].delong_error if name == "auc" and len(runs) == 1 else None)
        for name in old
        if name in new and np.isfinite(new[name][0] - old[name][0])
    }


def pool_plain(runs: Sequence[NDArray[np.float64]], least_buckets: int) -> Difference | None:
    """Of a segment or the rule. None where too few buckets hold its rows, or for AUC its events."""
    sums = sum(runs, np.zeros((BUCKETS, 2)))
    if np.count_nonzero(sums[:, 1]) < least_buckets:
        return None
    top, bottom = leave_one_out(sums).T
    change = ratio(top, bottom)
    return Difference(float(change[0]), standard_error(change))
