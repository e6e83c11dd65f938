"""Label values as outcomes: 0 or 1, an amount, or an index into the classes. NaN is unknown."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.model import Model
from monitor.errors import InputError, suggest
from monitor.sources.datasets import As
from monitor.sources.values import is_same
from monitor.stats.arrays import encoded, to_numpy


class Labels:
    """Reads one label column, batch by batch. `where` names its dataset in messages."""

    def __init__(self, model: Model, where: str) -> None:
        self.cast: As = "number" if model.task == "regression" else "level"
        self._model, self._where = model, where
        self._negative: str | None = None

    def outcomes(self, column: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
        if self.cast == "number":
            amounts = to_numpy(column)
            return np.where(np.isfinite(amounts), amounts, np.nan)
        names, codes = encoded(column)
        used = np.bincount(codes + 1, minlength=len(names) + 1)[1:] > 0
        outcome_of = self._binary if self._model.task == "binary" else self._class
        values = [
            outcome_of(name) if is_used else np.nan for name, is_used in zip(names.to_pylist(), used, strict=True)
        ]
        return np.array([*values, np.nan])[codes]

    def _binary(self, label: str) -> float:
        positive = self._model.positive
        if is_same(label, True if positive is None else positive):
            return 1.0
        self._negative = self._negative or label
        if is_same(label, self._negative):
            return 0.0
        first, second = sorted((label, self._negative))
        raise InputError(
            f"The labels in {self._where} hold both {first!r} and {second!r}, and neither is the positive label, "
            f"{'1 or true' if positive is None else repr(positive)}. A binary label has two values: name the positive "
            "one with `positive`, and turn any third into NULL with a query, or change `task`."
        )

    def _class(self, label: str) -> float:
        classes = self._model.classes
        if not classes:
            return np.nan
        if label in classes:
            return classes.index(label)
        for index, name in enumerate(classes):
            if is_same(label, name):
                return index
        raise InputError(
            f"The labels in {self._where} hold {label!r}, which is not a class in `score`. {suggest(label, classes)}"
        )
