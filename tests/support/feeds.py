"""One run joined to feeds that a test writes, through the real scan and the real file reader."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from monitor.config.settings import Compute
from monitor.pipeline.joining.actuals import Memo, join_run
from monitor.pipeline.scanning.scan import scan_run
from monitor.sources.source import Source
from tests.support.projects import make_model

SCORED_AT = datetime(2026, 3, 9, 6, tzinfo=UTC)  # a Monday
CUSTOMERS = 5000
EVENTS = {"file": "events.parquet", "event_time": "at"}
LABELS = {"file": "labels.parquet", "label": "label"}


class Joiner:
    def __init__(self, folder, run=None, timezone="UTC", url=None, **model):
        run = pd.DataFrame(run or {"id": np.arange(CUSTOMERS), "score": 0.5})
        run.assign(run="r1").to_parquet(folder / "predictions.parquet")
        self.folder, self.source = folder, Source(url, timezone)
        self.model = make_model(folder, **{"actuals": EVENTS} | model)
        (scratch := folder / "snapshot").mkdir(exist_ok=True)
        self.snapshot = scan_run(self.source, self.model, "r1", lambda _: None, scratch, Compute()).snapshot

    def write(self, name, columns):
        pd.DataFrame(columns).to_parquet(self.folder / f"{name}.parquet")

    def __call__(self, scored_at=SCORED_AT, days_later=31, earlier=(), version="", memo=None):
        now = scored_at + timedelta(days=days_later)
        return join_run(
            self.source, self.model, "r1", scored_at, version, self.snapshot, now, [*earlier], memo or Memo()
        )


def events(rng, a_day, first=-70, last=100):
    """A steady feed. `day` counts from the scoring time."""
    size = rng.poisson(a_day * (last - first))
    day = rng.uniform(first, last, size)
    return pd.DataFrame(
        {"id": rng.integers(CUSTOMERS, size=size), "day": day, "at": SCORED_AT + pd.to_timedelta(day, "D")}
    )


def on_weekdays(feed):
    return feed[feed["at"].dt.weekday < 5]


def batched(feed, period):
    """Each event is dated at the start of its week or month."""
    return feed.assign(at=feed["at"].dt.tz_localize(None).dt.to_period(period).dt.start_time)
