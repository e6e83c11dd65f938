"""How often the checks of the holdout are right, and how often its intervals hold the truth.

python -m benchmarks.holdout incidents|healthy|coverage|speed [--customers N] [--share S] [--seeds N] [--first-seed N]

"demo" is the demo's simulator. "frail" is a second business, in which much of the risk is hidden from the model.
"""

import argparse
import time
from collections import Counter
from statistics import median

import numpy as np

from monitor.demo.incidents import MILD, SEVERE, Incident
from monitor.demo.simulator import Simulation
from monitor.results.run import DecisionValues
from monitor.stats.arms import Membership, count_arms
from monitor.stats.contrast import adjusted_gap, pool, raw_gap, save_rate
from monitor.stats.holdout import summarise_holdout
from monitor.stats.ids import buckets
from monitor.stats.rows import Levels, Rows
from tests.support.programme import alarms, frail, holdout_model, replay, simulated

ONSET = 18
WEEKS = ONSET + 20
GAP, ARMS, GUARDRAIL = "holdout-gap-shrinking", "holdout-broken", "guardrail-breached"


def demo(name=None, strength=SEVERE, weeks=WEEKS, start=ONSET, **options):
    def steps(seed, customers, share):
        incidents = [Incident(name, start, strength=strength)] if name else []
        return simulated(Simulation(customers, seed, weeks, holdout_share=share, incidents=incidents, **options))

    return steps


def other(weeks=WEEKS - 4, before=None, fresh=False, **later):
    return lambda seed, customers, share: frail(seed, customers, weeks, share, fresh, (ONSET, later), **before or {})


def only_the_riskiest(score):
    return 0.4 * (score > 0.2)


# What happens, the one kind of these three that is right, and the run in which it begins.
INCIDENTS = {
    "demo: offers stop working": (demo("offers-wear-off"), GAP, ONSET),
    "demo: offers lose 60% of their effect": (demo("offers-wear-off", MILD), GAP, ONSET),
    "frail: offers stop working": (other(save=0), GAP, ONSET),
    "frail, fresh ids: offers stop working": (other(save=0, fresh=True), GAP, ONSET),
    "demo: complaints rise": (demo("complaints-rise"), GUARDRAIL, ONSET),
    "demo: members get offers": (demo("holdout-treated", MILD), ARMS, ONSET),
    "demo: members switch arms": (demo("holdout-switched", MILD), ARMS, ONSET),
    "demo: holdout not drawn at random": (demo("holdout-not-random", start=0), ARMS, 0),
    "demo: joiners not drawn at random": (demo("holdout-not-random"), ARMS, ONSET),
    "demo: price rise": (demo("price-rise"), None, ONSET),
    "demo: relationship changes": (demo("relationship-change"), None, ONSET),
    "demo: customers game the score": (demo("gaming"), None, ONSET),
    "frail: price rise": (other(lift=0.7), None, ONSET),
    "frail: worse model": (other(noise=1.5), None, ONSET),
    "frail: better champion": (other(before={"noise": 1.0}, noise=0.25, version="2"), None, ONSET),
    "frail: threshold raised": (other(threshold=0.35), None, ONSET),
    "frail: threshold lowered to unmoved customers": (
        other(before={"threshold": 0.2, "save": only_the_riskiest}, threshold=0.08),
        None,
        ONSET,
    ),
}
HEALTHY = {
    "demo, weekly": (demo(weeks=104), 2),
    "demo, daily": (demo(weeks=182, days_between_runs=1), 0.5),
    "frail": (other(weeks=104), 2),
    "frail, fresh ids": (other(weeks=52, fresh=True), 1),
}


def first_alarms(name, steps, seed, options):
    """The first run of each kind."""
    model = holdout_model("lower" if "demo" in name else None, ["plan", "region"], share=options.share)
    arms, gaps = replay(model, steps(seed, options.customers, options.share))
    found = {kind: alarms([*arms, *gaps], kind) for kind in (GAP, ARMS, GUARDRAIL)}
    return {kind: (min(runs), runs[min(runs)]) for kind, runs in found.items() if runs}


def incidents(seeds, options):
    for name, (steps, kind, onset) in INCIDENTS.items():
        if options.only not in name:
            continue
        delays, wrong = [], Counter()
        for seed in seeds:
            for found, (run, finding) in first_alarms(name, steps, seed, options).items():
                if found == kind and run >= onset - 4:  # a window is over four runs long
                    delays.append(run - onset + 1)
                else:
                    wrong[finding.signature or found] += 1
        right = f"found {len(delays)}, within 4 runs {sum(delay <= 4 for delay in delays)}, " if kind else ""
        speed = f"median run {median(delays):g}, " if delays else ""
        print(f"{name}: of {len(seeds)}, {right}{speed}wrong {dict(wrong) or 0}", flush=True)


def healthy(seeds, options):
    for name, (steps, years) in HEALTHY.items():
        if options.only in name:
            found = [each for seed in seeds for each in first_alarms(name, steps, seed, options).values()]
            false = Counter(f"{finding.severity} {finding.signature or finding.kind}" for _, finding in found)
            print(f"{name}: {years * len(seeds):g} model-years, false alerts {dict(false) or 0}", flush=True)


def coverage(seeds, options):
    """The truth is the mean over all seeds, whose own error is small beside one history's."""
    model, found = holdout_model(), {}
    for seed in seeds:
        steps = frail(seed, options.customers, 20, options.share)
        runs = [summarise_holdout(model, step.rows, step.decision, step.quantiles).whole for step in steps]
        for span, contrast in {"one run": runs[-1], "20 runs": pool(runs)}.items():
            found.setdefault(f"gap, {span}", []).append(raw_gap(contrast, "lower"))
            found.setdefault(f"adjusted gap, {span}", []).append(adjusted_gap(contrast, "lower"))
            found.setdefault(f"save rate, {span}", []).append(save_rate(contrast.flagged, "lower"))
    for name, estimates in found.items():
        truth = np.mean([each.value for each in estimates if each])
        held = np.mean([bool(each and each.low is not None and each.low <= truth <= each.high) for each in estimates])
        print(f"{name}: truth {truth:.4f}, covered {held:.1%} of {len(estimates)}")


def speed(_, options):
    rng, size = np.random.default_rng(0), options.customers
    ids, score, held = np.sort(rng.integers(0, 2**63, size, np.uint64)), rng.beta(1, 9, size), rng.random(size) < 0.05
    outcome = (rng.random(size) < score).astype(float)
    segments = {name: Levels(list("abcde"), rng.integers(5, size=size, dtype=np.int16)) for name in ("plan", "region")}
    rows = Rows(
        outcome, buckets(ids), score, held, None, (score > 0.2) & ~held, None, segments, {"complaints": outcome}
    )
    model, decision, earlier = (
        holdout_model("lower"),
        DecisionValues(threshold=0.2),
        Membership(rng.permutation(ids), held),
    )
    for name, work in {
        "sums of the gap": lambda: summarise_holdout(model, rows, decision, np.linspace(0, 0.4, 99)),
        "sums of the arms": lambda: count_arms(ids, rows, [earlier] * 4, decision, True),
    }.items():
        work()
        began = time.process_time()
        work()
        print(f"{name}: {time.process_time() - began:.3f} CPU-seconds for {size:,} rows")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (incidents, healthy, coverage, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--customers", type=int, default=20_000)
    parser.add_argument("--share", type=float, default=0.05)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--only", default="", help="the scenarios whose name holds this text")
    arguments = parser.parse_args()
    parts[arguments.part](range(arguments.first_seed, arguments.first_seed + arguments.seeds), arguments)
