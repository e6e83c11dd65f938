"""A first look at a dataset: its columns, and its first rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.datasets import Dataset
from monitor.sources.datasets import As, ColumnInfo, describe, read_strictly
from monitor.sources.inference import Evidence
from monitor.sources.source import Source
from monitor.sources.times import TimeSpelling
from monitor.stats.arrays import encoded, to_numpy, whole

_ROWS = 50_000
_CELLS = 5_000_000


def first_rows(source: Source, dataset: Dataset, columns: dict[str, As]) -> pa.Table | None:
    """None if there are no rows."""
    most = min(_ROWS, _CELLS // len(columns))
    batches: list[pa.RecordBatch] = []
    for batch in read_strictly(source, dataset, {name: (name, kind) for name, kind in columns.items()}):
        batches.append(batch)
        if sum(map(len, batches)) >= most:
            break
    return pa.Table.from_batches(batches).slice(0, most) if batches else None


@dataclass
class Glance:
    source: Source
    dataset: Dataset
    columns: dict[str, ColumnInfo]
    rows: pa.Table  # without dates and times, which a file may leave ambiguous
    _levels: dict[str, tuple[list[str], NDArray[Any]]] = field(default_factory=dict)

    def of_type(self, *types: str) -> list[str]:
        return [name for name, info in self.columns.items() if info.type in types]

    def numbers(self, name: str) -> NDArray[np.float64]:
        values = to_numpy(self.rows[name].cast(pa.float64(), safe=False))
        return np.where(np.isfinite(values), values, np.nan)

    def levels(self, name: str) -> tuple[list[str], NDArray[Any]]:
        """The distinct values, and each row's index into them; -1 is missing."""
        if name not in self._levels:
            column = self.rows[name] if name in self.rows.column_names else self._read(name)
            names, codes = encoded(column.cast(pa.string()))
            self._levels[name] = names.to_pylist(), codes
        return self._levels[name]

    def distinct(self, name: str) -> int:
        return len(self.levels(name)[0])

    def _read(self, name: str) -> pa.ChunkedArray:
        rows = first_rows(self.source, self.dataset, {name: "level"})
        assert rows is not None
        return rows[name].slice(0, len(self.rows))


def glance(source: Source, dataset: Dataset, spelled: list[str]) -> Glance | None:
    """None if there are no rows."""
    columns = describe(source, dataset, spelled)
    kinds: dict[str, As] = {"number": "number", "integer": "id", "text": "level", "boolean": "level"}
    wanted = {name: kinds[info.type] for name, info in columns.items() if info.type in kinds}
    rows = first_rows(source, dataset, wanted) if wanted else None
    if rows is None:
        return None
    for name in wanted:
        if columns[name].type == "text":  # dates are often kept as text
            seen = Evidence()
            seen.add(whole(rows[name]), TimeSpelling(source.timezone, dataset.time_format))
            if seen.kinds == {"time"}:
                columns[name] = replace(columns[name], type="time" if seen.clock else "date")
    return Glance(source, dataset, columns, rows)
