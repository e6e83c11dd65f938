"""How often the performance checks name the right cause, and how often they speak when nothing is wrong.

python -m benchmarks.performance_detection --customers 20000 --seeds 20
"""

import argparse
from collections import Counter
from statistics import median

from monitor.demo.incidents import MILD, SEVERE, Incident
from monitor.demo.simulator import Simulation
from tests.support.matured import kinds, replay
from tests.support.projects import make_model

ONSET, WEEKS = 16, 32
OWN_KINDS = {"performance-drop", "base-rate-shift", "reference-optimistic", "segment-disparity"}
INCIDENTS = (
    "relationship-change", "price-rise", "leaked-feature", "in-sample-reference", "segment-disparity",
    "offers-wear-off",
)  # fmt: skip


def verdicts_on(options: argparse.Namespace, seed: int, weeks: int, incidents: list[Incident]) -> list:
    business = Simulation(options.customers, seed, weeks, holdout_share=options.holdout, incidents=incidents)
    runs = map(business.rows, business.matured)
    model = make_model(actuals={"file": "cancellations.parquet", "event_time": "cancelled_at"})
    return replay(model, business.reference_rows(), runs, business.decision)


def healthy(options: argparse.Namespace, seeds: range) -> None:
    alerts, cleared, runs = Counter(), 0, 0
    for seed in seeds:
        verdicts = verdicts_on(options, seed, 108, [])
        alerts.update(kinds(verdicts))
        cleared += sum("performance-drop" in verdict.cleared for verdict in verdicts)
        runs += len(verdicts)
    print(f"healthy, {2 * len(seeds)} model-years: false alerts {dict(alerts)}; {cleared / runs:.0%} of runs cleared")


def incident(options: argparse.Namespace, seeds: range, name: str) -> None:
    planted = Incident(name, options.onset, strength=MILD if options.mild else SEVERE)
    wanted = {planted.answer.kind} & OWN_KINDS
    first_affected = 0 if "reference-optimistic" in wanted else options.onset
    right, wrong, delays, onsets = 0, Counter(), [], []
    for seed in seeds:
        verdicts = verdicts_on(options, seed, options.onset + WEEKS - ONSET, [planted])
        right += kinds(verdicts) == wanted
        wrong.update(kinds(verdicts) - wanted)
        for number, verdict in enumerate(verdicts):
            if found := [finding for finding in verdict.findings if finding.kind in wanted]:
                delays.append(number - first_affected + 1)
                onsets.append(int(found[0].since) - first_affected)
                break
    timing = f"; after {median(delays):g} runs, dated {min(onsets):+} to {max(onsets):+}" if delays else ""
    print(f"{name}: right in {right} of {len(seeds)}; wrong causes {dict(wrong)}{timing}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*INCIDENTS, "healthy"])
    parser.add_argument("--customers", type=int, default=20_000)
    parser.add_argument("--holdout", type=float, default=0.05)
    parser.add_argument("--onset", type=int, default=ONSET)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--mild", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for name in options.cases:
        healthy(options, seeds) if name == "healthy" else incident(options, seeds, name)


if __name__ == "__main__":
    main()
