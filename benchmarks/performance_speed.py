"""CPU time and memory of the matured stage, from the snapshot on: the join, all metrics and the verdict.

python -m benchmarks.performance_speed --rows 2400000
"""

import argparse
import tempfile
import time
import tracemalloc
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from monitor.checks.history import History, Judged, Seen
from monitor.checks.performance import judge_performance
from monitor.results.run import DecisionValues
from monitor.stats.performance import summarise_performance
from monitor.store.schema import encode
from tests.support.feeds import SCORED_AT, Joiner
from tests.support.matured import baseline_from, customers


def timed(name: str, work):
    """The best of three, then once more for the memory that NumPy takes."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    result = work()
    print(f"{name:10}{min(seconds) * 1000:8,.0f} ms{tracemalloc.get_traced_memory()[1] / 1e6:8,.0f} MB")
    tracemalloc.stop()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_400_000)
    parser.add_argument("--no-holdout", action="store_true")
    options = parser.parse_args()
    rng, size = np.random.default_rng(0), options.rows
    truth = customers(rng, size)
    run = {"id": np.arange(size), "score": truth.score, "held": rng.random(size) < 0.05}
    run |= {
        name: pd.Categorical(rng.choice(list(levels), size)) for name, levels in (("plan", "abc"), ("region", "vwxyz"))
    }
    # This run's events, and as many in each of the two months before.
    ids = np.concatenate([np.flatnonzero(truth.outcome) + size * month for month in range(3)])
    days = rng.uniform(0, 30, len(ids)) - 30 * (ids // size)
    decision = DecisionValues(threshold=0.3, capacity=size // 20, value_saved=240, save_rate=0.25, offer_cost=12)

    with tempfile.TemporaryDirectory() as folder:
        holdout = None if options.no_holdout else {"column": "held"}
        join = Joiner(Path(folder), run, segments=["plan", "region"], holdout=holdout)
        join.write("events", {"id": ids, "at": SCORED_AT + pd.to_timedelta(days, "D")})
        rows = timed("join", join).rows
    model, reference = join.model, customers(rng, size)
    baseline = timed("baseline", lambda: baseline_from(model, reference))
    sums = timed("metrics", lambda: summarise_performance(model, rows, decision, acting=True))
    judged = []

    def judge():
        current = Seen(str(len(judged)), SCORED_AT + timedelta(weeks=len(judged)), sums)
        verdict = judge_performance(model, baseline, current, History(judged[:12], judged[-26:]), decision, None)
        return Judged(current.run, current.scored_at, sums, verdict)

    judged.extend(judge() for _ in range(40))
    verdict = timed("verdict", judge).verdict
    print(f"stored: {len(encode(sums)) / 1000:.0f} kB of sums, {len(encode(verdict)) / 1000:.0f} kB of verdict")


if __name__ == "__main__":
    main()
