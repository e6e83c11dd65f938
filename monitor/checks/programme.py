"""Whether the action still works, and still pays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from monitor.checks.history import History, Seen
from monitor.checks.lookback import after_recovery, standing
from monitor.config.datasets import Goal
from monitor.results.base import Estimate
from monitor.results.findings import Finding, Judgement, Kind
from monitor.results.holdout import Effect, HoldoutVerdict
from monitor.results.run import DecisionValues
from monitor.stats.contrast import Contrast, adjusted_gap, pool, raw_gap, save_rate
from monitor.stats.holdout import HoldoutSums
from monitor.stats.intervals import scaled
from monitor.stats.saving import Trend, banded, errors, trend
from monitor.words import count, number, percent

Stretch = Sequence[Seen[HoldoutSums]]  # consecutive matured runs

KIND: Kind = "holdout-gap-shrinking"
_LENGTHS = (1, 2, 4, 8, 16, 27)
_BASELINE_RUNS = 12
_LATEST_RUNS = 8
_KEPT = 0.75  # of the first runs' save rate
_LEAST_EVENTS = 15  # in the holdout, before and after; with fewer, the errors are themselves too unsure
# In standard errors. Every run looks at several stretches, so an alert takes more than a 95% interval does.
_SURE = 3.3
_CLEAR = 2.7
_LIKELY = 2.0
_LEANING = 1.2


@dataclass(frozen=True)
class Programme:
    """What turns a contrast into an effect and its worth."""

    goal: Goal
    decision: DecisionValues
    rounds: float | None  # offers made in a run's window, for each one made by the run itself
    targeted: bool

    def effect(self, contrast: Contrast) -> Effect:
        rows, totals = contrast.rows[:, 0], contrast.totals[:, 0]
        holdout_rate, treatment_rate = (
            total / size if size else None for total, size in zip(totals, rows, strict=True)
        )
        gap = raw_gap(contrast, self.goal)
        adjusted = adjusted_gap(contrast, self.goal)
        return Effect(
            holdout_rows=rows[0],
            treatment_rows=rows[1],
            holdout_rate=holdout_rate,
            treatment_rate=treatment_rate,
            gap=gap,
            adjusted_gap=adjusted,
            save_rate=save_rate(contrast.flagged, self.goal) if self.targeted else None,
            net_value=adjusted and self.net_value(contrast, adjusted),
        )

    def net_value(self, contrast: Contrast, gap: Estimate) -> Estimate | None:
        value, cost = self.decision.value_saved, self.decision.offer_cost
        if value is None or cost is None or (cost and self.rounds is None):
            return None
        spent = cost * contrast.offers * (self.rounds or 0)
        return scaled(gap, contrast.rows[1, 0] * value / contrast.runs, -spent / contrast.runs)

    def profit_errors(self, contrast: Contrast) -> float:
        """Net value in standard errors; without prices, the adjusted gap."""
        if (error := contrast.overall.cautious_error()) is None:
            return 0.0
        gap = float(contrast.overall.gap(self.goal)[0])
        net = self.net_value(contrast, Estimate(value=gap, low=gap - error, high=gap + error))
        return net.value / (net.high - net.value) if net and net.high is not None else gap / error


@dataclass(frozen=True)
class Look:
    """The latest runs against the programme's first."""

    runs: Stretch
    contrast: Contrast
    saving: float  # the save rate, in standard errors
    profit: float  # in standard errors
    first: Trend | None  # null where either side has too few events, or the action never clearly worked
    same_model: Trend | None  # against the first runs of this version

    @property
    def margin(self) -> float:
        """In errors: how far the holdout puts the save rate above what must be kept of it."""
        if not (first := self.first):
            return 0.0
        return errors(first.after.save_rate(first.goal) - _KEPT * first.before.save_rate(first.goal))

    @property
    def worsening(self) -> float:
        return self.same_model.worsening if self.same_model else 0.0

    @property
    def is_worn(self) -> bool:
        """The holdout alone shows it; or the far larger treatment arm does, and the holdout bears that out."""
        if self.margin < -_CLEAR:
            return True
        if not (own := self.same_model) or self.worsening < _SURE:
            return False
        before, after = own.before.save_rate(own.goal), own.after.save_rate(own.goal)
        return bool(
            errors(own.implied - _KEPT * before) < -_LEANING
            and errors(after - before) < -_LEANING
            and after[0] < _KEPT * before[0]
        )


def stretches(runs: Stretch) -> list[Stretch]:
    """Shortest first. All end with the last run."""
    return [runs[-length:] for length in sorted({min(length, len(runs)) for length in _LENGTHS})]


def over(runs: Stretch) -> str:
    return "in this run" if len(runs) == 1 else f"over the last {count(len(runs), 'matured run')}"


def judge_programme(
    programme: Programme, current: Seen[HoldoutSums], history: History[HoldoutSums, HoldoutVerdict]
) -> Judgement:
    before = standing(history.recent, KIND)
    looks = _looks(programme, [*after_recovery(history.recent, KIND), current], history, before)
    latest = [look for look in looks if len(look.runs) <= _LATEST_RUNS]
    if before:
        if any(_has_recovered(look, before) for look in latest[-2:]):
            return Judgement(cleared=[KIND])
        looks = latest  # older runs would outvote a recovery
    worn = [look for look in looks if look.is_worn]
    if before and before.signature == "wearing-off" and not worn:
        worn = [look for look in looks[-1:] if look.margin < 0 or (look.first and look.worsening > _LIKELY)]

    poorest = min(looks, key=lambda look: look.profit)
    if before and (before.severity == "critical" or before.signature != "wearing-off"):
        losing = looks[-1].profit < 0
    else:
        losing = poorest.profit < -(_CLEAR if worn else _SURE)

    if worn:
        look = max(worn, key=lambda look: max(look.worsening, -look.margin))
        finding = _wearing_off(programme, look, poorest if losing else None)
    elif losing:
        look, finding = poorest, _losing(programme, poorest)
    else:
        return Judgement(cleared=[KIND] if not before and _is_healthy(latest[-1]) else [])
    return Judgement(findings=[finding.model_copy(update={"since": before.since if before else look.runs[0].run})])


def _looks(
    programme: Programme, runs: Stretch, history: History[HoldoutSums, HoldoutVerdict], before: Finding | None
) -> list[Look]:
    known = {each.run: each for each in [*history.early, *history.recent, runs[-1]]}
    bands = cache(lambda key: banded(known[key].summary))
    trouble = known.get(before.since or "", runs[-1]) if before else runs[-1]
    version = runs[-1].summary.version
    own = [each for each in known.values() if each.summary.version == version][:_BASELINE_RUNS]

    def against(baseline: Stretch, latest: Stretch) -> Trend | None:
        baseline = [each for each in baseline if each.scored_at < min(latest[0].scored_at, trouble.scored_at)]
        if min(sum(each.summary.whole.holdout_events for each in side) for side in (baseline, latest)) < _LEAST_EVENTS:
            return None
        found = trend([bands(each.run) for each in baseline], [bands(each.run) for each in latest], programme.goal)
        return found if errors(found.before.save_rate(programme.goal)) > _LIKELY else None

    looks = []
    for latest in stretches(runs):
        contrast = pool(each.summary.whole for each in latest)
        first, same_model = against(history.early, latest), None
        if all(each.summary.version == version for each in latest):
            unchanged = all(each.summary.version == version for each in history.early)
            same_model = first if unchanged else against(own, latest)
        saving = errors(contrast.flagged.save_rate(programme.goal))
        looks.append(Look(latest, contrast, saving, programme.profit_errors(contrast), first, same_model))
    return looks


def _is_healthy(look: Look) -> bool:
    return look.saving > _LIKELY and look.profit > 0 and look.margin >= 0 and look.worsening < _CLEAR


def _has_recovered(look: Look, before: Finding) -> bool:
    if before.signature != "wearing-off":
        return look.profit > _LEANING
    return _is_healthy(look) and look.margin > _LEANING / 2 and look.worsening < _LIKELY


def _wearing_off(programme: Programme, look: Look, losing: Look | None) -> Finding:
    shown = look.first if look.first and look.margin < 0 else look.same_model or look.first
    assert shown
    before, after = (save_rate(side, programme.goal) for side in (shown.before, shown.after))
    assert before and after
    who = "flagged customers" if programme.targeted else "all customers"
    summary = (
        f"The action is wearing off: its save rate among {who} is {_rate(after)} {over(look.runs)}, "
        f"down from {percent(before.value)} in the first runs."
    )
    evidence = []
    if look.same_model and look.worsening > _LIKELY:
        flagged, other = (float(each[0]) - 1 for each in (look.same_model.flagged_growth, look.same_model.other_growth))
        evidence.append(
            f"In the treatment arm the outcome moved by {flagged:+.0%} among flagged customers, "
            f"and by {other:+.0%} among the others."
        )
    loss = _losing(programme, losing) if losing else None
    return Finding(
        kind=KIND,
        severity=loss.severity if loss else "warning",
        signature="wearing-off",
        summary=summary,
        evidence=[loss.summary, *evidence] if loss else evidence,
    )


def _losing(programme: Programme, look: Look) -> Finding:
    effect = programme.effect(look.contrast)
    if net := effect.net_value:
        summary = f"The programme loses money: its net value for a window is {_amount(net)} {over(look.runs)}."
        evidence = [f"The save rate is {_rate(effect.save_rate)}."] if effect.save_rate else []
        return Finding(kind=KIND, severity="critical", signature="loses-money", summary=summary, evidence=evidence)
    assert effect.adjusted_gap
    return Finding(
        kind=KIND,
        severity="warning",
        signature="does-harm",
        summary=f"The treatment arm does worse than the holdout: the adjusted gap is "
        f"{_amount(effect.adjusted_gap)} {over(look.runs)}.",
        evidence=[f"The action is meant to make the outcome {programme.goal}; `holdout.goal` says so."],
    )


def _rate(rate: Estimate) -> str:
    bounds = "" if rate.low is None or rate.high is None else f" ({rate.low:.0%} to {rate.high:.0%})"
    return f"{rate.value:.0%}{bounds}"


def _amount(value: Estimate) -> str:
    bounds = "" if value.low is None or value.high is None else f" ({number(value.low)} to {number(value.high)})"
    return f"{number(value.value)}{bounds}"
