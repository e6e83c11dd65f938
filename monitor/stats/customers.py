"""Who is in a run: exact counts of ids, and the rows of the customers whose ids hash lowest."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow as pa

from monitor.stats.arrays import missing_as_null, plain_text, to_arrow, to_numpy
from monitor.stats.ids import NULL_HASH, Hashes, count_distinct
from monitor.stats.summary import Summary

SKETCH_ROWS = 1024
_ID, _SCORE = "__id_hash", "__score_hash"


class Customers:
    """Holds eight bytes for each row; everything else in a scan is of bounded size."""

    def __init__(self, sample_rows: int) -> None:
        self.sample_rows = sample_rows
        self.rows = self.null_ids = 0
        self.hashes: list[Hashes] = []  # each sorted
        self._lowest: pa.Table | None = None
        self._ceiling = NULL_HASH - np.uint64(1)  # no higher hash can be among the lowest

    def add(self, hashes: Hashes, score_hashes: Hashes, sampled: Mapping[str, pa.ChunkedArray]) -> None:
        in_order = np.sort(hashes)
        known = int(in_order.searchsorted(NULL_HASH))
        self.rows += len(hashes)
        self.null_ids += len(hashes) - known
        self.hashes.append(in_order[:known])
        if known >= self._kept:
            self._ceiling = min(self._ceiling, in_order[self._kept - 1])
        rows = pa.table({**sampled, _ID: to_arrow(hashes), _SCORE: to_arrow(score_hashes)})
        self._keep(plain_text(rows.filter(to_arrow(hashes <= self._ceiling))))

    def merge(self, other: Self) -> None:
        self.rows += other.rows
        self.null_ids += other.null_ids
        self.hashes += other.hashes
        if other._lowest is not None:
            self._keep(other._lowest)

    def describe(self, summary: Summary, *, scored: bool) -> None:
        summary.null_ids = self.null_ids
        summary.customers = count_distinct(self.hashes)
        summary.repeated_ids = self.rows - self.null_ids - summary.customers
        if scored and self._lowest:
            lowest = self._lowest.slice(0, SKETCH_ROWS)
            ids, first = np.unique(to_numpy(lowest[_ID]) >> np.uint64(1), return_index=True)
            summary.id_sketch = ids.astype(np.int64)
            summary.score_sketch = to_numpy(lowest[_SCORE])[first].view(np.int64)

    def sample(self) -> pa.Table:
        assert self._lowest is not None
        rows = self._lowest.slice(0, self.sample_rows).drop_columns([_ID, _SCORE])
        return pa.table({name: missing_as_null(rows[name]) for name in rows.column_names})

    @property
    def _kept(self) -> int:
        return max(self.sample_rows, SKETCH_ROWS)

    def _keep(self, rows: pa.Table) -> None:
        if self._lowest is not None:
            rows = pa.concat_tables([self._lowest, rows])
        hashes = to_numpy(rows[_ID])
        order = np.lexsort([to_numpy(rows[_SCORE]), hashes])[: self._kept]
        self._lowest = rows.take(to_arrow(order))
        if len(order) == self._kept:
            self._ceiling = hashes[order[-1]]
