"""What can go wrong in the simulated business, and what a monitor should say of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from monitor.demo.customers import Columns
from monitor.errors import InputError, suggest
from monitor.results.findings import Kind, Severity
from monitor.results.gate import Gate

MILD, SEVERE = 0.0, 1.0

# The points in a week at which an incident can step in, in order. "training" is the champion's alone.
Stage = Literal["world", "features", "training", "reference", "scores", "published"]


@dataclass
class Week:
    """One week while it is being made. Incidents replace its arrays, and never write into them."""

    rng: np.random.Generator
    people: Columns
    save_rate: float
    age: int = 0  # weeks since the incident at hand began
    upheaval: float = 0.0
    churn_factor: float = 1.0
    complaint_factor: float = 1.0  # for customers who get an offer
    holdout_bias: float = 0.0  # how strongly joiners of low risk are favoured for the holdout
    holdout_offers: float = 0.0  # the share of flagged members who get an offer all the same
    events_lost: float = 0.0
    events_renumbered: float = 0.0
    future_event: bool = False
    skipped: bool = False
    hazard: NDArray[np.float64] = field(init=False)
    features: Columns = field(init=False)
    label: NDArray[np.float64] = field(init=False)  # of training and reference rows
    score: NDArray[np.float64] = field(init=False)
    last_score: NDArray[np.float64] = field(init=False)  # NaN for joiners
    published: NDArray[np.intp] = field(init=False)  # the customers who appear in the run

    def some(self, share: float) -> NDArray[np.bool_]:
        """The same customers every week."""
        return np.asarray(self.people["lot"] < share)


Change = Callable[[Week, float], None]


@dataclass(frozen=True)
class Answer:
    kind: Kind
    severity: Severity
    gate: Gate
    retraining: bool  # once the finding has lasted, at full strength
    later: tuple[Kind, Severity] | None = None  # what it may rightly turn into


@dataclass(frozen=True)
class Recipe:
    answer: Answer
    stage: Stage
    change: Change
    mild: float = 1.0
    severe: float = 1.0
    weeks: int | None = None  # how long it lasts, unless an end is given


@dataclass(frozen=True)
class Incident:
    """Acts from week `start` up to, but not in, week `end`. Weeks count from 0."""

    name: str
    start: int = 0
    end: int | None = None
    strength: float = SEVERE

    def __post_init__(self) -> None:
        if self.name not in RECIPES:
            raise InputError(f"There is no incident {self.name!r}. {suggest(self.name, RECIPES)}")
        if not MILD <= self.strength <= SEVERE:
            raise InputError(f"An incident's strength runs from 0 (mild) to 1 (severe), not {self.strength}.")

    @property
    def answer(self) -> Answer:
        return RECIPES[self.name].answer

    def act(self, stage: Stage, number: int, week: Week) -> None:
        recipe = RECIPES[self.name]
        end = self.start + recipe.weeks if self.end is None and recipe.weeks else self.end
        begun = number >= self.start or stage in ("training", "reference")
        if stage == recipe.stage and begun and (end is None or number < end):
            week.age = number - self.start
            recipe.change(week, recipe.mild + self.strength * (recipe.severe - recipe.mild))


def _set(knob: str) -> Change:
    return lambda week, size: setattr(week, knob, size)


def _column(name: str, edit: Callable[[Week, NDArray[Any], float], NDArray[Any]]) -> Change:
    return lambda week, size: week.features.update({name: edit(week, week.features[name], size)})


def _move_to(trait: str, level: str) -> Change:
    return lambda week, size: week.people.update({trait: np.where(week.some(size), level, week.people[trait])})


def _recode(week: Week, plans: NDArray[Any], size: float) -> NDArray[Any]:
    for old, new in [("basic", "PLN_01"), ("standard", "PLN_02"), ("premium", "PLN_03")][: round(size)]:
        plans = np.where(plans == old, new, plans)
    return plans


def _fill_zeros(week: Week, hours: NDArray[Any], size: float) -> NDArray[Any]:
    estimates = week.rng.lognormal(2.4, 0.4, len(hours)).round(1)
    return np.where((hours == 0) & week.some(size), estimates, hours)


def _shuffle(week: Week, values: NDArray[Any], size: float) -> NDArray[Any]:
    shuffled, chosen = values.copy(), week.some(size)
    shuffled[chosen] = week.rng.permutation(values[chosen])
    return shuffled


def _drop_column(week: Week, size: float) -> None:
    del week.features["logins"]


def _repeat_ids(week: Week, size: float) -> None:
    week.published = np.concatenate([week.published, np.flatnonzero(week.some(size))])


def _lose_rows(week: Week, size: float) -> None:
    week.published = week.published[~week.some(size)[week.published]]


def _collapse_scores(week: Week, size: float) -> None:
    week.score = np.where(week.some(size), 0.05, week.score)


def _scale_scores(week: Week, size: float) -> None:
    week.score = week.score * size


def _repeat_scores(week: Week, size: float) -> None:
    week.score = np.where(np.isnan(week.last_score), week.score, week.last_score)


def _underscore_west(week: Week, size: float) -> None:
    week.score = expit(logit(week.score) - size * (week.features["region"] == "west"))


def _disengage(week: Week, size: float) -> None:
    week.people["engagement"] = week.people["engagement"] - size * min(week.age + 1, 20) / 20


def _wear_off(week: Week, size: float) -> None:
    week.save_rate *= 1 - size


def _look_risky(week: Week, size: float) -> None:
    gaming = week.some(size * min(week.age + 1, 4) / 4) & ~week.people["holdout"]
    for name, factor in {"hours_watched": 0.0, "logins": 0.3, "data_gb": 0.3}.items():
        values = week.features[name]
        week.features[name] = np.where(gaming, (values * factor).round(2).astype(values.dtype), values)


def _switch_arms(week: Week, size: float) -> None:
    holdout = week.people["holdout"].copy()
    chosen = week.rng.random(len(holdout)) < size
    holdout[chosen] = week.rng.permutation(holdout[chosen])
    week.people["holdout"] = holdout


def _stall_with_stray_event(week: Week, size: float) -> None:
    week.events_lost, week.future_event = size, week.age == 0


def _in_order_of(values: NDArray[Any], key: NDArray[Any]) -> NDArray[Any]:
    """The same values, dealt out again so that they rise with `key`."""
    return np.sort(values)[np.argsort(np.argsort(key))]


def _leak(week: Week, size: float) -> None:
    """Tickets were counted after the window, so they include the call to cancel."""
    tie = size * week.label + week.rng.standard_normal(len(week.label))
    week.features["support_tickets"] = _in_order_of(week.features["support_tickets"], tie)


def _memorise(week: Week, size: float) -> None:
    tie = size * logit(week.score) + week.rng.logistic(size=len(week.label))
    week.label = _in_order_of(week.label, tie)


_BLOCK = Answer("bad-data", "critical", "block", False)
_SUSPECT = Answer("bad-data", "warning", "warn", False)
_DRIFT = Answer("feature-drift", "warning", "warn", True)
_OPTIMISTIC = Answer("reference-optimistic", "warning", "pass", False)
_BROKEN = Answer("holdout-broken", "critical", "pass", False)
_LATE = Answer("actuals-late", "warning", "pass", False)
_SCALE_HOURS = _column("hours_watched", lambda week, hours, size: hours * size)

RECIPES: dict[str, Recipe] = {
    "recode": Recipe(_BLOCK, "features", _column("plan", _recode), 1, 3),
    "unit-change": Recipe(_BLOCK, "features", _SCALE_HOURS, 60, 3600),
    "column-doubles": Recipe(_BLOCK, "features", _SCALE_HOURS, 2, 2),
    "nulls-jump": Recipe(
        _BLOCK,
        "features",
        _column("hours_watched", lambda week, hours, size: np.where(week.some(size), np.nan, hours)),
        0.25,
        0.8,
    ),
    "column-constant": Recipe(_BLOCK, "features", _column("data_gb", lambda week, gb, size: np.zeros_like(gb))),
    "column-missing": Recipe(_BLOCK, "published", _drop_column),
    "column-type": Recipe(
        _BLOCK, "published", _column("data_gb", lambda week, gb, size: np.char.add(gb.astype(str), " GB"))
    ),
    "ids-repeat": Recipe(_BLOCK, "published", _repeat_ids, 0.05, 0.5),
    "scores-collapse": Recipe(_BLOCK, "scores", _collapse_scores, 0.9, 1),
    "scores-out-of-range": Recipe(_BLOCK, "published", _scale_scores, 10, 100),
    "rows-lost": Recipe(_SUSPECT, "published", _lose_rows, 0.05, 0.1),
    "many-rows-lost": Recipe(
        Answer("bad-data", "warning", "block", False, ("bad-data", "critical")), "published", _lose_rows, 0.22, 0.5
    ),
    "stale-scores": Recipe(_SUSPECT, "scores", _repeat_scores, weeks=1),
    "zeros-filled": Recipe(
        Answer("bad-data", "critical", "block", True, ("feature-drift", "warning")),
        "features",
        _column("hours_watched", _fill_zeros),
        0.95,
        1,
    ),
    "new-plan": Recipe(_DRIFT, "world", _move_to("plan", "family"), 0.05, 0.25),
    "slow-drift": Recipe(_DRIFT, "world", _disengage, 0.45, 0.9),
    "joint-drift": Recipe(
        Answer("joint-drift", "warning", "pass", False), "features", _column("data_gb", _shuffle), 0.4, 1
    ),
    "hard-mix": Recipe(
        Answer("performance-at-risk", "warning", "pass", True),
        "world",
        _move_to("channel", "partner"),
        0.35,
        0.7,
    ),
    "price-rise": Recipe(Answer("base-rate-shift", "warning", "pass", False), "world", _set("churn_factor"), 1.4, 2),
    "relationship-change": Recipe(
        Answer("performance-drop", "critical", "pass", True), "world", _set("upheaval"), 0.4, 0.7
    ),
    "leaked-feature": Recipe(_OPTIMISTIC, "training", _leak, 1.5, 2.5),
    "in-sample-reference": Recipe(_OPTIMISTIC, "reference", _memorise, 1.5, 2.5),
    "offers-wear-off": Recipe(
        Answer("holdout-gap-shrinking", "warning", "pass", True, ("holdout-gap-shrinking", "critical")),
        "world",
        _wear_off,
        0.6,
        1,
    ),
    "gaming": Recipe(Answer("feedback-loop", "warning", "warn", True), "features", _look_risky, 0.15, 0.35),
    "holdout-treated": Recipe(_BROKEN, "world", _set("holdout_offers"), 0.25, 1),
    "holdout-switched": Recipe(_BROKEN, "world", _switch_arms, 0.15, 1),
    "holdout-not-random": Recipe(_BROKEN, "world", _set("holdout_bias"), 0.4, 1.2),
    "actuals-stall": Recipe(_LATE, "world", _set("events_lost")),
    "actuals-stall-future-event": Recipe(_LATE, "world", _stall_with_stray_event),
    "actuals-hole": Recipe(_LATE, "world", _set("events_lost"), 0.9, 1, weeks=1),
    "actuals-ids-change": Recipe(_LATE, "world", _set("events_renumbered"), 0.8, 1),
    "complaints-rise": Recipe(
        Answer("guardrail-breached", "warning", "pass", False), "world", _set("complaint_factor"), 5, 12
    ),
    "segment-disparity": Recipe(
        Answer("segment-disparity", "warning", "pass", False), "scores", _underscore_west, 0.5, 1
    ),
    "run-missing": Recipe(Answer("run-missing", "critical", "block", False), "world", _set("skipped")),
}
