"""The rows that are taken from a reference: a sample of its features, and its labelled scores."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.model import Model
from monitor.pipeline.scanning.chunks import Columns, key_of, reading
from monitor.pipeline.scanning.counting import Counting
from monitor.pipeline.scanning.spill import Spill
from monitor.sources.labels import Labels
from monitor.stats.arrays import missing_as_null, plain_text, to_arrow, to_numpy
from monitor.stats.ids import buckets, id_hashes
from monitor.stats.rows import OUTCOME, Rows

SAMPLE_ROWS = 100_000
LABELLED_ROWS = 3_000_000


def label_columns(model: Model) -> Columns:
    return reading(_labels(model).cast, [model.reference.label] if model.reference.label else [])


@dataclass(frozen=True)
class Shuffled:
    """The rows in the order of a hash of their values, which is the same from any source."""

    counting: Counting
    spill: Spill
    order: NDArray[np.int64]

    def sample(self) -> pa.Table:
        rows = self._spread(self.counting.sample_rows(SAMPLE_ROWS))
        rows = rows.take(to_arrow(id_hashes(to_arrow(np.arange(len(rows)))).argsort()))  # so any first part is fair too
        columns = {
            name: missing_as_null(self.spill.column(key).take(rows)) for name, key in self.counting.sampled.items()
        }
        outcome = {OUTCOME: to_arrow(self._outcomes(rows))} if self.counting.model.reference.label else {}
        return plain_text(pa.table(columns | outcome))

    def labelled(self) -> Rows:
        model, rows = self.counting.model, self._spread(LABELLED_ROWS)
        score = None
        if model.score and set(model.score_columns) <= set(self.counting.grids):
            scores = [to_numpy(self.spill.column(key_of(name, "number")).take(rows)) for name in model.score_columns]
            score = np.column_stack(scores) if model.classes else scores[0]
        bucket = buckets(np.arange(len(rows), dtype=np.uint64))  # each row is taken as a different customer
        return Rows(outcome=self._outcomes(rows), bucket=bucket, score=score)

    def _spread(self, most: int) -> pa.Array:
        """Evenly through the order, since identical rows stand together in it."""
        total = len(self.order)
        return to_arrow(self.order if total <= most else self.order[np.arange(most) * total // most])

    def _outcomes(self, rows: pa.Array) -> NDArray[np.float64]:
        [key] = label_columns(self.counting.model)
        return _labels(self.counting.model).outcomes(self.spill.column(key).take(rows))


def _labels(model: Model) -> Labels:
    return Labels(model, "the reference")
