"""What is known of a run before it is read."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from monitor.config.datasets import Predictions, RunLog
from monitor.errors import InputError
from monitor.sources.columns import Batch, unreadable_error
from monitor.stats.arrays import encoded, to_numpy

MAX_RUNS = 100_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NEVER = 2**63 - 1


@dataclass(frozen=True)
class RunRef:
    key: str
    time: datetime | None  # the run's earliest; None if there is no time column and keys are not times
    mark: str  # changes when the run is scored again


def earlier(one: datetime | None, other: datetime | None) -> datetime | None:
    return min(one, other) if one and other else one or other


def require_few(runs: int, dataset: Predictions | RunLog) -> None:
    if runs > MAX_RUNS:
        raise InputError(
            f"Column {dataset.run!r} of {dataset.origin} has over {MAX_RUNS:,} values, too many for runs. "
            "Set `run` to a column with one value for each scoring run, such as its date."
        )


def earliest_times(batches: Iterable[Batch], dataset: Predictions | RunLog) -> dict[str, datetime | None]:
    """The least "time" for each "key"."""
    times: dict[str, datetime | None] = {}
    for batch in batches:
        if "time" in batch.unreadable:
            raise unreadable_error(dataset.time or "", "time", batch.unreadable["time"], dataset.origin)
        keys, codes = encoded(batch.data["key"])
        least = np.full(len(keys) + 1, _NEVER)  # the last is for rows without a key
        np.minimum.at(least, codes, to_numpy(batch.data["time"].cast(pa.int64()), _NEVER))
        for key, microseconds in zip(keys.to_pylist(), least.tolist(), strict=False):
            time = None if microseconds == _NEVER else _EPOCH + timedelta(microseconds=microseconds)
            times[key] = earlier(time, times.get(key))
        require_few(len(times), dataset)
    return times
