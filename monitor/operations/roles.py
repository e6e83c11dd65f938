"""Which column plays which role, guessed from names and first rows. A guess that finds nothing is None."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.sources.glance import Glance
from monitor.sources.values import is_same, level_of, truth_of

# Patterns match a whole name in snake case. In each list, the surest comes first.
RUN = [
    r"(scoring_|batch_)?run(_(id|key|date|at|on|time|ts|no|number|name|week|month))?",
    r"batch(_(id|date|no|number))?",
    r"(scored?|scoring|predict(ed|ion)|inference|snapshot|as_?of)_(on|date|dt|day|week|month)|snapshot|as_?of|dt|ds",
    r"(scored?|scoring|predict(ed|ion)|inference|snapshot)_(at|time|ts|timestamp)",
    r"(year_?)?month|week(_start)?|period|date|chunk|timestamp|year",
]
TIME = [RUN[3], r"run_(at|time|ts|date)", RUN[2], r"timestamp|time|date|ts"]
VERSION = [r"(model_)?version|model_(id|name|tag)"]
LABEL = [r"label|target|outcome|actuals?|y(_true)?|(ground_)?truth|.*_(label|target)", r"churn(ed)?|class|response"]
HOLDOUT = [
    r"(is_|in_)?(hold_?out|control)(_(group|flag))?",
    r"((experiment|treatment|test)_)?arm|(treatment|experiment)_group",
]
TREATED = [r"(is_|was_)?treated|(got|received)_offer|offered|offer_sent"]
ID = [
    r"id|uuid|(customer|user|account|subscriber|client|member)_?(id|key|no|number|uuid)",
    r".*_(id|uuid|key)|instant|index",
]
_PREDICTED = r"(.*_)?(pred|preds|predict|predicted|prediction|prob|proba|probability|propensity|y_?hat|forecast)(_.*)?"
SCORE = [r"(model_|y_)?score", _PREDICTED, r"(.*_)?(score|risk)(_.*)?|p(_.*)?"]
_FROM_SCORE = rf"{_PREDICTED}|score_.*|(risk_)?(decile|rank|band)|flagged"
_CALENDAR = (
    r"((run|scoring|scored|snapshot|calendar)_)?(year|yr|quarter|season|month|mnth|week|day|hour|hr|weekday|dow|date"
    r"|day_?of_?(week|month|year)|(week|month)_?of_?year|(is_)?(holiday|weekend|working_?day))"
)
_CODE = r"(.*_)?(id|code|cd|type|category|class|zip|zipcode|postcode|region|status)"
_QUANTITY = r"(^|_)(n|num|count|age|tenure|amount|price|fee|total|sum)(_|$)|days|hours|weeks|months|years|charge|spend"
_SEGMENT = r"(.*_)?(plan|region|segment|country|market|tier|channel|contract)(_(type|name))?"
ABSENT = "not in the predictions"
_LEAST_ROWS_A_RUN = 10
_MOST_SEGMENTS, _MOST_SEGMENT_LEVELS = 2, 20
_MOST_CODES = 1000
_GIVES_AWAY = 0.98  # a correlation with the label that no honest feature has


def snake(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()


def named(patterns: list[str], names: Iterable[str]) -> list[str]:
    """The names that match, the surest first."""
    spelled = {name: snake(name) for name in names}
    return list({name: None for pattern in patterns for name in spelled if re.fullmatch(pattern, spelled[name])})


def first(names: Iterable[str]) -> str | None:
    return next(iter(names), None)


def guess_run(predictions: Glance, reference: Glance) -> str | None:
    dated = [name for name in predictions.of_type("date", "time") if name not in reference.columns]
    exact = predictions.of_type("date", "time", "text", "integer")
    candidates = [*named(RUN[:4], exact), *dated]
    if not named(RUN[3:4], exact):  # beside a scored_at, a `month` is only a feature
        candidates += [*named(RUN[4:], exact), *predictions.of_type("date")]
    most = max(1, len(predictions.rows) // _LEAST_ROWS_A_RUN)
    return first(name for name in candidates if 0 < predictions.distinct(name) <= most or named(RUN[:1], [name]))


def guess_time(predictions: Glance, run: str | None) -> str | None:
    """Where the run is itself a time, only a column that is plainly the scoring time adds to it."""
    times = predictions.of_type("date", "time")
    return first(name for name in named(TIME[:1] if run in times else TIME, times) if name != run)


def guess_id(predictions: Glance, *apart: str | None) -> str | None:
    """A column that is unique among rows that agree on the columns in `apart`: the run and the version."""
    rows = np.ones(len(predictions.rows), bool)
    for name in filter(None, apart):
        codes = predictions.levels(name)[1]
        rows &= codes == codes[rows][0]
    exact = [name for name in predictions.of_type("integer", "text") if name not in apart]
    whole = [name for name in predictions.of_type("number") if not np.nan_to_num(predictions.numbers(name) % 1).any()]
    candidates = [*named(ID, [*exact, *whole]), *exact[:1], *predictions.of_type("text")]

    def is_unique(name: str) -> bool:
        # Less will do for a column that is named as an id: a challenger's rows may repeat it.
        needed = 0.3 if named(ID[:2], [name]) else 0.9
        return bool(len(np.unique(predictions.levels(name)[1][rows])) >= needed * rows.sum())

    return first(filter(is_unique, candidates))


def is_probability(values: NDArray[np.float64]) -> bool:
    known = values[~np.isnan(values)]
    return bool(len(known) and known.min() >= 0 and known.max() <= 1 and (known % 1).any())


def guess_score(predictions: Glance) -> str | dict[str, str] | None:
    candidates = named(SCORE, predictions.of_type("number", "integer"))
    probabilities = [name for name in candidates if is_probability(predictions.numbers(name))]
    for prefix in dict.fromkeys(re.split(r"[\W_]", name)[0] for name in probabilities):
        classes = [name for name in probabilities if name.startswith(prefix)]
        total = np.sum([predictions.numbers(name) for name in classes], axis=0)
        if len(classes) > 1 and np.nanmedian(np.abs(total - 1)) < 0.01:
            if len(classes) == 2:
                return max(classes, key=lambda name: truth_of(snake(name).rpartition("_")[2]) is not False)
            starts = (classes[0][: found.end()] for found in re.finditer(r"[\W_]", classes[0]))
            shared = max((start for start in starts if all(name.startswith(start) for name in classes)), default="")
            return {name.removeprefix(shared): name for name in classes}
    # Outside 0 to 1, a name like credit_score is more often a feature.
    amounts = [name for name in named(SCORE[:2], candidates) if predictions.distinct(name) > 2]
    return first([*probabilities, *amounts])


def guess_label(
    reference: Glance, predictions: Glance, actuals: Glance | None, score: str | None, taken: set[str]
) -> str | None:
    free = [name for name in reference.of_type("number", "integer", "boolean", "text") if name not in taken]
    free = [name for name in free if not re.fullmatch(_FROM_SCORE, snake(name)) and not named(ID, [name])]
    # What the predictions lack was not known when they were made.
    later = [name for name in free if name not in predictions.columns and name not in named([_CALENDAR], free)]
    in_actuals = [name for name in free if actuals and name in actuals.columns]
    if found := first([*(name for name in later if name in in_actuals), *named(LABEL, later), *named(LABEL[:1], free)]):
        return found
    later = [
        name
        for name in later
        if reference.columns[name].type != "text" or reference.distinct(name) <= _MOST_SEGMENT_LEVELS
    ]
    if later and score in reference.columns:
        return max(later, key=lambda name: _tie(_as_numbers(reference, name), reference.numbers(score)))
    # By custom the label stands last; it counts as one if the score plainly estimates it.
    last = [name for name in free[-1:] if score in reference.columns and _estimates(reference, score, name)]
    return first([*reversed(later), *named(LABEL, free), *last])


def guess_positive(labelled: Glance, label: str, score: str | None) -> str | None:
    """None where the default, 1 or true, is right. Otherwise the level that scores higher, or else the rarer."""
    levels, codes = labelled.levels(label)
    if len(levels) != 2 or {"1", "true"} & set(levels):
        return None
    if yes := first(level for level in levels if truth_of(level)):
        return yes
    if score in labelled.columns:
        return levels[int(np.argmax([np.nanmean(labelled.numbers(score)[codes == code]) for code in (0, 1)]))]
    return levels[int(np.argmin(np.bincount(codes[codes >= 0])))]


def guess_arms(predictions: Glance, column: str) -> dict[str, Any] | None:
    """The keys of [holdout] that say which values mark which arm."""
    levels = sorted(predictions.levels(column)[0])
    if all(truth_of(level) is not None for level in levels):
        return {} if named(HOLDOUT[:1], [column]) else None
    if (control := first(named([r"(.*_)?(hold_?out|control)(_.*)?"], levels))) is None:
        return None
    others = [level for level in levels if level != control]
    return {"control": control} | ({"treatment": others} if len(others) > 1 else {})


def unwatched(reference: Glance, predictions: Glance, label: str | None, taken: set[str]) -> dict[str, str]:
    """The reference's columns that should not be watched as features, and why."""
    free = [name for name in reference.columns if name not in taken]
    leaks = _leaks(reference, label, free) if label else set()
    reasons = {}
    for name in free:
        kind = reference.columns[name].type
        tests = {
            ABSENT: name not in predictions.columns,
            "a calendar column": kind in ("date", "time") or bool(named([_CALENDAR], [name])),
            "neither numbers nor levels": kind == "unsupported",
            "made from the score": bool(named([_FROM_SCORE], [name])),
            "looks like the label": name in leaks or bool(named(LABEL[:1], [name])),
            "an id": kind in ("integer", "text") and _is_id(reference, name),
        }
        if reason := first(reason for reason, holds in tests.items() if holds):
            reasons[name] = reason
    return reasons


def guess_codes(reference: Glance, features: list[str]) -> list[str]:
    """Whole numbers that are named as codes, or whose frequencies jump about as no quantity's do."""
    codes = []
    for name in features:
        if reference.columns[name].type not in ("integer", "number") or re.search(_QUANTITY, snake(name)):
            continue
        values = reference.numbers(name)
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if not 2 < len(levels) <= _MOST_CODES or (levels % 1).any():
            continue
        # Square roots have a noise of one half, whatever the count: a step over 3 is no accident.
        steps = np.diff(np.sqrt(counts))
        valleys = np.count_nonzero(np.diff(np.sign(steps[np.abs(steps) > 3])) > 0)
        if named([_CODE], [name]) or valleys >= max(1, len(levels) // 15):
            codes.append(name)
    return codes


def guess_segments(reference: Glance, features: list[str]) -> list[str]:
    texts = [name for name in features if reference.columns[name].type == "text"]
    return [name for name in named([_SEGMENT], texts) if 1 < reference.distinct(name) <= _MOST_SEGMENT_LEVELS][
        :_MOST_SEGMENTS
    ]


def spelled_as_labels(classes: dict[str, str], labelled: Glance, label: str) -> dict[str, str]:
    levels = labelled.levels(label)[0]
    return {
        first(level for level in levels if is_same(level, name) or snake(level) == snake(name))
        or level_of(name): column
        for name, column in classes.items()
    }


def _is_id(reference: Glance, name: str) -> bool:
    rows, distinct = len(reference.rows), reference.distinct(name)
    if named(ID, [name]):
        return distinct > min(_MOST_CODES, rows / 4)
    if reference.columns[name].type == "text":
        return distinct > max(50, rows / 2)
    return distinct == rows and bool((np.diff(reference.numbers(name)) > 0).all())


def _as_numbers(glance: Glance, name: str) -> NDArray[np.float64]:
    if glance.columns[name].type in ("number", "integer"):
        return glance.numbers(name)
    codes = glance.levels(name)[1]
    return np.where(codes < 0, np.nan, codes)


def _tie(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    known = ~np.isnan(one + other)
    one, other = one[known], other[known]
    return abs(float(np.corrcoef(one, other)[0, 1])) if known.any() and np.ptp(one) and np.ptp(other) else 0.0


def _estimates(reference: Glance, score: str, name: str) -> bool:
    values = _as_numbers(reference, name)
    errors = (values - reference.numbers(score)) ** 2
    return bool(np.isfinite(errors).any() and np.nanmean(errors) < np.nanvar(values) / 2)


def _leaks(reference: Glance, label: str, free: list[str]) -> set[str]:
    """Columns that give the label away: alone, or as its exact parts."""
    outcome = _as_numbers(reference, label)
    columns = {name: _as_numbers(reference, name) for name in free if name in reference.rows.column_names}
    leaks = {name for name, values in columns.items() if _tie(values, outcome) > _GIVES_AWAY}
    numeric = [name for name in reference.of_type("number", "integer") if name in columns and name not in leaks]
    design = np.nan_to_num(np.column_stack([np.ones(len(outcome)), *(columns[name] for name in numeric)]))
    known = ~np.isnan(outcome)
    if known.sum() > 10 * design.shape[1] and (spread := outcome[known].std()):
        weights = np.linalg.lstsq(design[known], outcome[known])[0]
        if (design[known] @ weights - outcome[known]).std() < 1e-6 * spread:
            shares = np.abs(weights * design[known].std(axis=0))[1:] / spread
            leaks |= {name for name, share in zip(numeric, shares, strict=True) if share > 1e-3}
    return leaks
