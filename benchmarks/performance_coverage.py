"""How often the 95% intervals for AUC hold the truth, when the same customers recur in overlapping windows.

python -m benchmarks.performance_coverage
"""

import argparse

import numpy as np

from monitor.demo.simulator import Simulation
from monitor.results.run import DecisionValues
from monitor.stats.metrics import measure, measure_sums
from monitor.stats.sums import Campaign, Scored, add


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holdout-rows", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=600)
    options = parser.parse_args()
    alone, pooled = [], []
    for seed in range(1000, 1000 + options.seeds):
        business = Simulation(options.holdout_rows, seed, weeks=17, holdout_share=1)
        sums, truths = [], []
        for run in business.matured:
            rows = business.rows(run)
            scored = Scored(rows.outcome, rows.score, rows.bucket)
            measured, own = measure("binary", scored, Campaign(DecisionValues(), len(scored)))
            sums.append(own)
            truths.append(run.true_auc())
            alone.append(measured.metrics["auc"].low <= truths[-1] <= measured.metrics["auc"].high)
        auc = measure_sums("binary", add(sums)).metrics["auc"]
        pooled.append(auc.low <= np.mean(truths) <= auc.high)
    print(f"one run: {np.mean(alone):.1%} of {len(alone):,}")
    print(f"{len(sums)} runs pooled: {np.mean(pooled):.1%} of {len(pooled)}")


if __name__ == "__main__":
    main()
