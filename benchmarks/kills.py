"""Kills `scorewatch serve` with SIGKILL again and again, and checks that nothing is lost or done twice.

python -m benchmarks.kills [--kills N] [--seed N]

Half of the kills are on each store. After each, the runs, alerts, requests and received messages must equal those of a
twin that was never killed; the first difference ends the benchmark with an error.
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import faults
from tests.support.postgres import throwaway_server


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    with throwaway_server() as server:
        for store in ("sqlite", "postgres"):
            moments = rng.choices(faults.MOMENTS, k=options.kills // 2)
            with TemporaryDirectory() as folder:
                store_url = f"sqlite:///{folder}/store.db" if store == "sqlite" else server.new_database("store")
                source_url = server.new_database(f"source_{store}")
                with faults.trial(Path(folder), source_url, store_url, most_runs=len(moments) + 10) as trial:
                    state = faults.survive_kills(trial, moments, rng)
            print(f"{store}: {len(moments)} kills {dict(Counter(moments))}")
            print(
                "  the same as the twin:",
                {part: len(state[part]) for part in ("runs", "alerts", "requests", "messages")},
            )
            ids = [request.headers["webhook-id"] for request in trial.receiver.requests]
            print(f"  deliveries repeated under the same id: {len(ids) - len(set(ids))}", flush=True)


if __name__ == "__main__":
    main()
