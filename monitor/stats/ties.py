"""How closely each feature alone is tied to the outcome. A leaked one loses its tie once the model is live."""

import math

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.model import Task
from monitor.results.base import Record
from monitor.stats.arrays import encoded, to_numpy

_NUMERIC_CELLS = 16
_LEAST_FALL = 0.15
_MOST_KEPT = 0.6  # of its tie, by a leaked feature


class Tie(Record):
    strength: float  # 2 * AUC - 1 of the feature alone: 0 is none, 1 is perfect
    error: float
    numeric: bool


def ties_of(task: Task, features: pa.Table, outcome: NDArray[np.float64]) -> dict[str, Tie]:
    """Each value's risk is learned on half of the rows and tried on the rest, so many levels are no advantage."""
    known = np.isfinite(outcome)
    events = [event for event in _events(task, outcome[known]) if 0 < event[1::2].sum() < len(event[1::2])]
    if not events:
        return {}
    rarer = sum(min(event.sum(), (~event).sum()) for event in events) / 2
    ties = {}
    for name in features.column_names:
        numeric = pa.types.is_floating(features[name].type)
        cell = (_numeric_cells(to_numpy(features[name])) if numeric else encoded(features[name])[1] + 1)[known]
        strength = float(np.mean([_strength(cell, event) for event in events]))
        ties[name] = Tie(strength=strength, error=1 / math.sqrt(3 * rarer), numeric=numeric)
    return ties


def _events(task: Task, outcome: NDArray[np.float64]) -> list[NDArray[np.bool_]]:
    if task == "multiclass":
        return [outcome == index for index in np.unique(outcome)]
    return [outcome > (np.median(outcome) if task == "regression" and len(outcome) else 0)]


def _numeric_cells(values: NDArray[np.float64]) -> NDArray[np.intp]:
    finite = np.isfinite(values)
    ordered = np.sort(values[finite])
    edges = np.unique(ordered[:: max(1, len(ordered) // _NUMERIC_CELLS)])
    return np.where(finite, edges.searchsorted(values) + 1, 0)


def _strength(cell: NDArray[np.integer], event: NDArray[np.bool_]) -> float:
    cells = int(cell.max()) + 1
    rows, tried_rows = (np.bincount(cell[half::2], minlength=cells) for half in (0, 1))
    events, tried = (np.bincount(cell[half::2], event[half::2], minlength=cells) for half in (0, 1))
    order = ((events + event.mean()) / (rows + 1)).argsort(kind="stable")
    tried, others = tried[order], (tried_rows - tried)[order]
    return float(2 * (tried @ (others.cumsum() - others / 2)) / (tried.sum() * others.sum()) - 1)


def weakened(reference: dict[str, Tie], live: dict[str, Tie]) -> str | None:
    """The feature that lost most of its tie, if one clearly did."""
    falls = {
        name: fall
        for name, tie in live.items()
        if tie.strength < _MOST_KEPT * reference[name].strength
        and (fall := reference[name].strength - tie.strength)
        > _LEAST_FALL + 3 * math.hypot(tie.error, reference[name].error)
    }
    return max(falls, key=falls.__getitem__, default=None)
