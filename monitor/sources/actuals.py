"""What happened after a run: events, labels and offers, as streams keyed by the hash of the id."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.datasets import Outcomes, Treatments
from monitor.config.model import Model
from monitor.sources.datasets import Between, Equals, Wanted, read_strictly
from monitor.sources.labels import Labels
from monitor.sources.source import Source
from monitor.stats.arrays import to_numpy
from monitor.stats.ids import Hashes, id_hashes


def window_end(scored_at: datetime, window: timedelta, timezone: str) -> datetime:
    """Whole days end at the same time on the wall clock, as in SQL, even if the clocks changed meanwhile."""
    if window % timedelta(days=1):
        return scored_at + window
    return (scored_at.astimezone(ZoneInfo(timezone)) + window).astimezone(UTC)


def read_events(
    source: Source, model: Model, feed: Outcomes, after: datetime, until: datetime
) -> Iterator[tuple[pa.Array, NDArray[np.int64]]]:
    """Ids, not yet hashed since most serve only as a count, and times in microseconds."""
    assert feed.event_time
    columns: Wanted = {"id": (feed.id or model.id, "id"), "time": (feed.event_time, "time")}
    for batch in read_strictly(source, feed, columns, Between(feed.event_time, after, until)):
        yield batch["id"], to_numpy(batch["time"].cast(pa.int64()))


def read_labels(
    source: Source, model: Model, table: Outcomes, key: str
) -> Iterator[tuple[Hashes, NDArray[np.float64]]]:
    """The known labels: of one run where the table has a `run` column, otherwise all."""
    assert table.label
    labels = Labels(model, table.origin)
    columns: Wanted = {"id": (table.id or model.id, "id"), "label": (table.label, labels.cast)}
    for batch in read_strictly(source, table, columns, Equals(table.run, key) if table.run else None):
        outcomes = labels.outcomes(batch["label"])
        known = ~np.isnan(outcomes)
        yield id_hashes(batch["id"])[known], outcomes[known]


def read_treated(source: Source, model: Model, offers: Treatments, key: str) -> Iterator[Hashes]:
    """Who got the action in one run."""
    where = Equals(offers.run or model.predictions.run, key)
    for batch in read_strictly(source, offers, {"id": (offers.id or model.id, "id")}, where):
        yield id_hashes(batch["id"])
