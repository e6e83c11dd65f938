"""What is kept of a matured run to tell whether acting on its scores paid."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.config.model import Model
from monitor.results.base import Floats, Record
from monitor.results.run import DecisionValues
from monitor.stats.contrast import Compared, Contrast, contrasts, pool
from monitor.stats.rows import Levels, Rows, largest_levels
from monitor.stats.sums import campaign_of

# Narrow at the top, where offers go and where risk rises fastest.
BAND_PERCENTILES = np.array([20, 40, 60, 70, 80, 85, 90, 95, 98])
BANDS = len(BAND_PERCENTILES) + 1
MOST_LEVELS = 100  # over all segments; the largest are kept
_UNREACHED = 0.05  # the share of flagged rows that may lie below the lowest offer


class HoldoutSums(Record):
    version: str
    cuts: Floats  # a band runs from one up to the next; none if there is no score
    offers: int | None  # to all of the treatment arm, whether or not the outcome is known; null if unknown
    targeted: bool  # whether it is known who was flagged; if not, all rows stand in for them
    flagged_share: float
    whole: Contrast
    bands: list[Contrast]
    segments: dict[str, dict[str, Contrast]]
    arms: dict[str, Contrast]
    guardrails: dict[str, Contrast]


def summarise_holdout(
    model: Model, rows: Rows, decision: DecisionValues, baseline_scores: NDArray[np.float64] | None, version: str = ""
) -> HoldoutSums:
    """`baseline_scores`: the reference's, at 1%, 2%, ... 99%. Without them the run's own set the bands."""
    holdout, treatment = arms_of(rows)
    flagged = flagged_rows(rows.score, treatment, rows.treated, decision)
    offered = flagged if rows.treated is None else rows.treated
    score = np.full(len(treatment), np.nan) if rows.score is None else rows.score
    cuts = cuts_of(score, BAND_PERCENTILES) if baseline_scores is None else baseline_scores[BAND_PERCENTILES - 1]
    band = band_of(score, cuts)
    everyone = Compared(
        outcome=rows.outcome,
        bucket=rows.bucket,
        treatment=treatment,
        offered=np.zeros_like(treatment) if offered is None else offered,
        stratum=2 * (band + 1) + (True if flagged is None else flagged),
    )
    in_an_arm = treatment | holdout

    def compare(outcome: NDArray[np.float64], among: NDArray[np.bool_]) -> Contrast:
        return contrasts(_only(replace(everyone, outcome=outcome), _index(among & np.isfinite(outcome))))[0]

    known = _index(in_an_arm & np.isfinite(rows.outcome))
    compared = _only(everyone, known)
    arm = rows.arm if rows.arm and len(rows.arm.names) > 1 else Levels([], band)
    segments = {name: _by_level(compared, levels, known) for name, levels in rows.segments.items()}
    return HoldoutSums(
        version=version,
        cuts=cuts,
        offers=None if offered is None else int(np.count_nonzero(offered & treatment)),
        targeted=flagged is not None,
        flagged_share=1 if flagged is None else np.count_nonzero(flagged) / max(len(flagged), 1),
        whole=contrasts(compared)[0],
        bands=contrasts(compared, band[known], BANDS),
        segments=_largest(segments),
        arms={name: compare(rows.outcome, holdout | (arm.codes == code)) for code, name in enumerate(arm.names)},
        guardrails={name: compare(rows.guardrails[name], in_an_arm) for name in model.guardrails},
    )


def add_sums(earlier: HoldoutSums, later: HoldoutSums) -> HoldoutSums:
    """What does not add, such as the bands' cuts, is the later one's."""
    segments = {name: _added(earlier.segments.get(name, {}), levels) for name, levels in later.segments.items()}
    added = {
        "whole": pool([earlier.whole, later.whole]),
        "bands": [pool(pair) for pair in zip(earlier.bands, later.bands, strict=True)],
        "segments": _largest(segments),
        "arms": _added(earlier.arms, later.arms),
        "guardrails": _added(earlier.guardrails, later.guardrails),
    }
    return later.model_copy(update=added)


def arms_of(rows: Rows) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The holdout, and all treatment arms together. A row may be in neither."""
    assert rows.holdout is not None
    return rows.holdout, ~rows.holdout if rows.arm is None else rows.arm.codes >= 0


def flagged_rows(
    score: NDArray[np.float64] | None,
    treatment: NDArray[np.bool_],
    treated: NDArray[np.bool_] | None,
    decision: DecisionValues,
) -> NDArray[np.bool_] | None:
    """Rows of either arm whose score calls for the action; all, if there is no score. None if it is not known."""
    if score is None:
        return np.ones(len(treatment), np.bool_)
    if score.ndim > 1:
        return None
    lowest = decision.threshold
    if lowest is None:
        lowest = campaign_of(decision, score[treatment]).capacity_score
    if treated is not None and len(offered := score[treated & treatment & np.isfinite(score)]):
        # The offers show where the line really was, if the settings do not, or no longer do.
        really = float(offered.min())
        wanted = score[treatment & (score >= (really if lowest is None else lowest))]
        if lowest is None or np.count_nonzero(wanted < really) > _UNREACHED * len(wanted):
            lowest = really
    return None if lowest is None else score >= lowest


def band_of(score: NDArray[np.float64], cuts: NDArray[np.float64]) -> NDArray[np.int16]:
    """How many of the few `cuts` each score reaches; -1 where there is none."""
    band = np.zeros(len(score), np.int16)
    for cut in cuts:
        band += score >= cut
    band[~np.isfinite(score)] = -1
    return band


def cuts_of(score: NDArray[np.float64], percentiles: NDArray[np.int_]) -> NDArray[np.float64]:
    finite = score[np.isfinite(score)]
    return np.percentile(finite, percentiles) if len(finite) else np.empty(0)


def _index(chosen: NDArray[np.bool_]) -> NDArray[np.intp] | slice:
    return slice(None) if chosen.all() else np.flatnonzero(chosen)


def _only(rows: Compared, index: NDArray[np.intp] | slice) -> Compared:
    columns: dict[str, Any] = {name: values[index] for name, values in vars(rows).items()}
    return Compared(**columns)


def _by_level(rows: Compared, levels: Levels, known: NDArray[np.intp] | slice) -> dict[str, Contrast]:
    codes = levels.codes[known]
    kept = np.sort(largest_levels(codes, MOST_LEVELS))
    renumbered = np.full(len(levels.names) + 1, -1, np.int16)
    renumbered[kept] = np.arange(len(kept))
    return dict(zip((levels.names[code] for code in kept), contrasts(rows, renumbered[codes], len(kept)), strict=True))


def _added(earlier: Mapping[str, Contrast], later: Mapping[str, Contrast]) -> dict[str, Contrast]:
    return {**earlier, **{key: pool([earlier[key], own]) if key in earlier else own for key, own in later.items()}}


def _largest(segments: dict[str, dict[str, Contrast]]) -> dict[str, dict[str, Contrast]]:
    sizes = {(name, level): own.rows[:, 0].sum() for name in segments for level, own in segments[name].items()}
    kept = set(sorted(sizes, key=lambda key: -sizes[key])[:MOST_LEVELS])
    return {name: {level: own for level, own in segments[name].items() if (name, level) in kept} for name in segments}
