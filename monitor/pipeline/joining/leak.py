"""Looks for a leaked feature. The snapshot holds no features, so this reads the run from the source again."""

from datetime import datetime

import numpy as np
import pyarrow as pa

from monitor.config.model import Model
from monitor.pipeline.joining.actuals import Matching, Memo
from monitor.pipeline.joining.cohort import Cohort
from monitor.sources.datasets import As, Equals, describe, read
from monitor.sources.source import Source
from monitor.stats.arrays import to_arrow
from monitor.stats.ids import id_hashes
from monitor.stats.performance import Baseline
from monitor.stats.ties import ties_of, weakened

_SAMPLE_ROWS = 50_000
_ID = "__id"


def leaked_feature(
    source: Source, model: Model, key: str, scored_at: datetime, now: datetime, baseline: Baseline
) -> str | None:
    """The feature whose tie to the outcome is far weaker in this run than in the reference."""
    assert model.actuals
    available = describe(source, model.predictions, baseline.ties)
    features: dict[str, tuple[str, As]] = {
        name: (name, "number" if tie.numeric else "level") for name, tie in baseline.ties.items() if name in available
    }
    sample = None
    for batch in read(
        source, model.predictions, {_ID: (model.id, "id"), **features}, Equals(model.predictions.run, key)
    ):
        arrived = pa.Table.from_batches([batch.data])
        both = arrived if sample is None else pa.concat_tables([sample, arrived])
        _, smallest = np.unique(id_hashes(both[_ID]), return_index=True)
        sample = both.take(to_arrow(smallest[:_SAMPLE_ROWS]))
    if sample is None:
        return None
    matching = Matching(source, key, scored_at, now, Cohort(id_hashes(sample[_ID])), Memo())
    outcome, _ = matching.outcomes(model, model.actuals, [])
    return weakened(baseline.ties, ties_of(model.task, sample.drop_columns(_ID), outcome))
