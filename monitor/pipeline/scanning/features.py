"""Which columns of a reference are its features, and why others cannot be."""

from collections import Counter
from dataclasses import dataclass

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.pipeline.scanning.chunks import Readable
from monitor.sources.datasets import As

MAX_FEATURES = 2_000
MAX_LEVELS = 100_000
_MAX_LEVEL_CHARACTERS = 16_000_000  # of all the levels of a column together
_LEAST_ROWS_OF_AN_ID = 100


@dataclass(frozen=True)
class Features:
    casts: dict[str, As]
    left_out: dict[str, str]


def other_roles(model: Model) -> set[str]:
    """The columns that are not features by default. A segment is one."""
    reference, predictions, holdout, actuals = model.reference, model.predictions, model.holdout, model.actuals
    names = [model.id, *model.score_columns, reference.label, reference.version]
    names += [predictions.run, predictions.time, predictions.version, predictions.rule_score]
    if holdout:
        names += [holdout.column, model.treated_column]
    if actuals:
        names += [actuals.label, actuals.event_time]
    return {name for name in names if name}


def named_columns(model: Model) -> set[str]:
    return other_roles(model).union(
        model.features or [], model.exclude, model.categorical, model.segments, model.columns
    )


def further_features(model: Model) -> list[str]:
    """Columns that `features` does not list, but whose own settings would do nothing unless they were watched."""
    if model.features is None:
        return []
    return sorted({*model.columns, *model.drift.seasonal} - {*model.features, *other_roles(model)})


def choose_features(model: Model, reference: Readable) -> Features:
    reference.require(model.features or [])
    available = reference.available
    skipped = {*model.exclude, *(other_roles(model) if model.features is None else model.score_columns)}
    listed = available if model.features is None else [*model.features, *further_features(model)]
    names = [name for name in listed if name in available and name not in skipped]
    if len(names) > MAX_FEATURES:
        raise InputError(
            f"There are {len(names):,} features in {reference.origin}; the most is {MAX_FEATURES:,}. "
            "List those to watch in `features`, or leave some out with `exclude`."
        )
    casts: dict[str, As] = {}
    left_out = {}
    for name in names:
        column = available[name]
        if column.type == "unsupported":
            left_out[name] = f"its type, {column.native}, holds neither numbers nor levels"
        elif name in model.categorical or column.type in ("text", "boolean"):
            casts[name] = "level"
        elif column.type in ("date", "time"):
            left_out[name] = "dates and times move with every run; watch an age instead, or list it in `categorical`"
        else:
            casts[name] = "number"
    return Features(casts, left_out)


def unfit_levels(counts: Counter[str], *, maybe_id: bool) -> str | None:
    if len(counts) > MAX_LEVELS or sum(map(len, counts)) > _MAX_LEVEL_CHARACTERS:
        return f"it has over {MAX_LEVELS:,} levels, or very long ones, like an id or free text"
    if maybe_id and len(counts) >= _LEAST_ROWS_OF_AN_ID and len(counts) > 0.9 * counts.total():
        return "nearly all its values differ, like an id or free text; list it in `categorical` to watch it anyway"
    return None
