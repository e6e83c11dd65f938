"""Drift between two DataFrames, for `monitor.drift()`."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

from monitor.operations.drift import Compared, compare
from monitor.pipeline.scanning.memory import in_memory
from monitor.sources.frames import table_of

_SHOWN = ["kind", "drift", "psi", "ks", "ks_p", "missing", "unseen", "reason"]


class FrameDrift:
    """`features` has each column's drift, the greatest first; `left_out` says why others were not compared."""

    def __init__(self, compared: Compared) -> None:
        self.features = compared.result.features
        self.left_out = compared.result.left_out
        self._compared = compared

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each feature."""
        rows = [[getattr(column, name) for name in _SHOWN] for column in self.features.values()]
        frame = pd.DataFrame(rows, columns=_SHOWN, index=pd.Index(list(self.features), name="feature"))
        return frame.astype(dict.fromkeys(["psi", "ks", "ks_p", "missing", "unseen"], float))

    def to_dict(self) -> dict[str, Any]:
        """What `scorewatch drift --json` prints."""
        return self._compared.result.model_dump(mode="json")

    def __repr__(self) -> str:
        table = self.to_frame().dropna(axis="columns", how="all").to_string(na_rep="-", float_format="{:.3g}".format)
        return "\n".join([table, *(f"{name} is left out: {reason}" for name, reason in self.left_out.items())])

    def _repr_html_(self) -> str:
        from monitor.reporting.notebook import drift_html

        return drift_html(self.features, self._compared.profile, self._compared.summary)


def compare_frames(reference: Any, current: Any, categorical: Iterable[str], exclude: Iterable[str]) -> FrameDrift:
    before, after = table_of(reference), table_of(current)
    declared = [column.name for column in before.schema if pa.types.is_dictionary(column.type)]
    sides = in_memory(before, "the reference frame"), in_memory(after, "the current frame")
    return FrameDrift(compare(*sides, [*declared, *_names(categorical)], _names(exclude)))


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]
