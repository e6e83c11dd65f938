"""How often healthy event feeds of each size and rhythm are withheld, and how often broken ones are caught.

python -m benchmarks.performance_feeds
"""

import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np

from tests.support.feeds import SCORED_AT, Joiner, batched, events, on_weekdays

YEARS, TRIALS = 4, 40
RHYTHMS = {
    "daily": lambda feed: feed,
    "weekdays": on_weekdays,
    "weekly": lambda feed: batched(feed, "W"),
    "monthly": lambda feed: batched(feed, "M"),
}


def warns(verdict) -> bool:
    return any(finding.severity == "warning" for finding in verdict.findings)


def main() -> None:
    rng = np.random.default_rng(1000)
    with tempfile.TemporaryDirectory() as folder:
        join = Joiner(Path(folder))
        for name, rhythm in RHYTHMS.items():
            for a_day in (0.1, 0.5, 2, 20):
                join.write("events", rhythm(events(rng, a_day, first=0, last=365 * YEARS + 40)))
                verdicts = []
                for week in range(52 * YEARS):
                    verdicts.append(join(SCORED_AT + timedelta(weeks=week), earlier=verdicts[-8:]).verdict)
                caught = {}
                for fault, (first, last) in {"stall from day 20": (20, 1000), "week's hole": (10, 17)}.items():
                    caught[fault] = 0
                    for _ in range(TRIALS):
                        feed = events(rng, a_day)
                        join.write("events", rhythm(feed[~feed.day.between(first, last)]))
                        caught[fault] += warns(join().verdict)
                print(
                    f"{name:9}{a_day:4} a day: of {len(verdicts)} healthy runs, {sum(map(warns, verdicts))} warned and "
                    f"{sum(bool(verdict.reason) for verdict in verdicts)} withheld; of {TRIALS} faults, caught {caught}"
                )


if __name__ == "__main__":
    main()
