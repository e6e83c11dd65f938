"""What the holdout says of the programme: its effect, in this run and over time, and its side effects."""

import math
from collections.abc import Sequence

from monitor.checks.guardrails import judge_guardrails
from monitor.checks.history import History, Seen
from monitor.checks.programme import judge_programme
from monitor.checks.wear import BASELINE_RUNS, Stretch
from monitor.config.model import Model
from monitor.results.holdout import BandEffect, Effect, HoldoutResult, HoldoutVerdict, PooledEffect, Power
from monitor.results.run import DecisionValues
from monitor.stats.arms import ArmsSums
from monitor.stats.contrast import Contrast, pool
from monitor.stats.effects import Programme
from monitor.stats.holdout import HoldoutSums, add_sums

_RECENT_RUNS = 12
_ERRORS_TO_DETECT = 2.8  # a 95% interval excludes zero four times in five
_SMALLER = 0.75


def judge_holdout(
    model: Model,
    current: Seen[HoldoutSums],
    history: History[HoldoutSums, HoldoutVerdict],
    decision: DecisionValues,
    total: HoldoutSums | None,
    following: Sequence[Seen[ArmsSums]] = (),
) -> HoldoutVerdict:
    """`total`: all usable earlier runs. `following`: the later runs that were scored within this one's window."""
    assert model.holdout
    sums = current.summary
    # Later offers to other customers belong to their own runs.
    later_offers = sum(each.summary.offers or 0 for each in following if each.summary.recurs)
    offers = None if sums.offers is None else sums.offers + later_offers
    rounds = None if offers is None else offers / sums.offers if sums.offers else 1.0
    programme = Programme(model.holdout.goal, decision, rounds, sums.targeted)
    so_far = add_sums(total, sums) if total else sums
    recent = [*history.recent, current][-_RECENT_RUNS:]
    early = [*history.early, current][:BASELINE_RUNS]

    def pooled(runs: Stretch, contrast: Contrast) -> PooledEffect:
        effect = dict(programme.effect(contrast))
        return PooledEffect(**effect, first_run=runs[0].run, last_run=runs[-1].run, runs=contrast.runs)

    def by_segment(source: HoldoutSums) -> dict[str, dict[str, Effect]]:
        return {name: _each(programme, levels) for name, levels in source.segments.items()}

    lately = pool(each.summary.whole for each in recent)
    edges = [None, *sums.cuts.tolist(), None]
    result = HoldoutResult(
        **dict(programme.effect(sums.whole)),
        offers=offers,
        pooled=pooled([early[0], current], so_far.whole),
        recent=pooled(recent, lately),
        early=pooled(early, pool(each.summary.whole for each in early)),
        bands=[
            BandEffect(**dict(programme.effect(band)), score_from=low, score_to=high)
            for band, low, high in zip(so_far.bands, edges, edges[1:], strict=False)
            if band.rows.any()
        ],
        pooled_segments=by_segment(so_far),
        arms=_each(programme, sums.arms),
        guardrails={
            name: Programme(model.guardrails[name].goal, DecisionValues()).effect(contrast)
            for name, contrast in sums.guardrails.items()
            if name in model.guardrails
        },
        power=_power(lately),
    )
    judgements = judge_programme(programme, current, history), judge_guardrails(model, current, history)
    return HoldoutVerdict(
        holdout=result,
        segments=by_segment(sums),
        findings=[finding for each in judgements for finding in each.findings],
        cleared=[kind for each in judgements for kind in each.cleared],
    )


def _each(programme: Programme, contrasts: dict[str, Contrast]) -> dict[str, Effect]:
    return {name: programme.effect(contrast) for name, contrast in contrasts.items()}


def _power(contrast: Contrast) -> Power | None:
    if (error := contrast.overall.cautious_error()) is None:
        return None
    share = contrast.rows[0, 0] / contrast.rows[:, 0].sum()
    # A gap's variance goes with 1 / (share * (1 - share)), which is least at a half.
    room = 0.25 - share * (1 - share) / _SMALLER**2
    return Power(
        smallest_gap=_ERRORS_TO_DETECT * error,
        smaller_gap=_SMALLER * _ERRORS_TO_DETECT * error,
        share_needed=0.5 - math.sqrt(room) if room >= 0 else None,
    )
