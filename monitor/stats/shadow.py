"""How two versions' scores for one run differ, before there are labels."""

import math

import numpy as np
from numpy.typing import NDArray

from monitor.results.retraining import Scores, Shadow
from monitor.results.run import DecisionValues
from monitor.stats.importance import centred_ranks
from monitor.stats.sums import campaign_of, has_score

_QUANTILES = {"p5": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
_TOP_SHARE = 0.1  # counts as flagged where there is neither a threshold nor a capacity

Score = NDArray[np.float64]


def shadow_of(champion: Score, challenger: Score, decision: DecisionValues) -> Shadow:
    """The scores are aligned by customer, with NaN where a version gave none."""
    has_old, has_new = has_score(champion), has_score(challenger)
    old, new = champion[has_old & has_new], challenger[has_old & has_new]
    shadow = Shadow(
        champion_rows=int(has_old.sum()),
        challenger_rows=int(has_new.sum()),
        shared_rows=len(old),
        champion_scores=_distribution(champion[has_old]),
        challenger_scores=_distribution(challenger[has_new]),
    )
    if len(old) and old.ndim > 1:
        shadow.class_agreement = float(np.mean(old.argmax(axis=1) == new.argmax(axis=1)))
    elif len(old):
        if np.ptp(old) and np.ptp(new):
            shadow.rank_agreement = float(np.corrcoef(centred_ranks(old), centred_ranks(new))[0, 1])
        shadow.flagged = _flagged(old, decision)
        if shadow.flagged:
            both = np.minimum(_listed(old, shadow.flagged), _listed(new, shadow.flagged))
            shadow.flagged_overlap = float(both.sum() / shadow.flagged)
    return shadow


def _distribution(score: Score) -> Scores | None:
    if not len(score):
        return None
    values = score.max(axis=1) if score.ndim > 1 else score
    quantiles = np.quantile(values, list(_QUANTILES.values())).tolist()
    return Scores(mean=float(values.mean()), quantiles=dict(zip(_QUANTILES, quantiles, strict=True)))


def _flagged(score: Score, decision: DecisionValues) -> int:
    if decision.threshold is not None:
        return int(np.count_nonzero(score >= decision.threshold))
    return min(decision.capacity or math.ceil(_TOP_SHARE * len(score)), len(score))


def _listed(score: Score, places: int) -> Score:
    """1 for the highest scores. Those that tie for the last places share them."""
    campaign = campaign_of(DecisionValues(capacity=places), score)
    assert campaign.capacity_score is not None
    return np.where(score == campaign.capacity_score, campaign.capacity_ties, score > campaign.capacity_score)
