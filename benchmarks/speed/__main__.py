"""Times Scorewatch beside psql's COPY and its peers, checks that their answers agree, and prints Markdown."""

import argparse
import json
import os
import platform
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers_env import nannyml_python
from benchmarks.speed.bench import Bench
from benchmarks.speed.measure import median_of
from benchmarks.speed.workload import DRIFTED, URL_VARIABLE, Workload
from tests.support.postgres import sql, throwaway_server

PARTS = ["peers", "nannyml", "stages", "small", "shapes", "large"]


class Table:
    """Prints each row as soon as it is measured."""

    def __init__(self):
        self.notes = []
        print("| What | Time | Times its floor | Own CPU | Peak memory | Target |\n|---|--:|--:|--:|--:|---|")

    def row(self, what, measured, floor=None, **targets):
        """`targets` are upper limits on `times` the floor, `seconds` and `megabytes`."""
        times = floor and measured.seconds / floor.seconds
        found = {"times": times, "seconds": measured.seconds, "megabytes": measured.megabytes}
        units = {"times": "times", "seconds": "s", "megabytes": "MB"}
        verdicts = [f"{most:g} {units[name]}: {_met(found[name] <= most)}" for name, most in targets.items()]
        cells = [
            what,
            f"{measured.seconds:.3g} s",
            times and f"{times:.2f}",
            measured.cpu_seconds and f"{measured.cpu_seconds:.3g} s",
            measured.megabytes and f"{measured.megabytes:,.0f} MB",
            "; ".join(verdicts),
        ]
        print("| " + " | ".join(cell or "" for cell in cells) + " |", flush=True)


def main():
    options = _options()
    wanted = set(PARTS) - set(options.skip)
    with ExitStack() as stack:
        url = options.postgres or stack.enter_context(throwaway_server()).url("postgres")
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="scorewatch-bench-")))
        os.environ[URL_VARIABLE] = url
        bench_of = partial(Bench, url=url, folder=folder, repeats=options.repeats)
        server = sql(url, "SHOW server_version")[0][0].split()[0]
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, Postgres {server}.\n")

        table, rows = Table(), options.rows
        standard = bench_of(Workload(rows, rows, runs=3))
        gate = _standard(table, standard)
        if "peers" in wanted:
            _peers(table, standard, gate, with_nannyml="nannyml" in wanted)
        if "stages" in wanted:
            table.row("The matured stage, by `process`", standard.maturing(), standard.floor, times=2)
            table.row("A poll that finds nothing new", standard.idle_poll(), seconds=0.1)
        if "small" in wanted:
            small = bench_of(Workload(60_000, 60_000))
            table.row("`gate`, 60,000 rows", small.gate(), seconds=1.5)
            table.row("`--help`", median_of(5, lambda: small.scorewatch("--help")), seconds=0.3)
        if "shapes" in wanted:
            _shapes(table, bench_of, rows)
        if "large" in wanted:
            large = bench_of(Workload(10 * rows, rows, runs=1), repeats=1)
            large.profiling()
            table.row(f"`gate`, {10 * rows:,} rows", large.gate(), large.floor, times=1.6, megabytes=1000)
        print("\n" + "\n".join(f"- {note}" for note in table.notes))


def _standard(table, bench):
    table.row(f"The floor: `psql` COPY of {bench.workload.rows:,} rows", bench.floor, bench.floor)
    profiling, gate = bench.profiling(), bench.gate()
    table.row("`gate`", gate, bench.floor, times=1.6, megabytes=450)
    table.row("Profiling the reference, by `reprofile`", profiling, bench.floor, times=3)
    table.notes.append(
        f"A gated run adds {bench.growth / 1e6:.1f} MB to the store, of which {bench.snapshot / 1e6:.1f} MB "
        "is the snapshot that is deleted once the run is final."
    )
    return gate


def _peers(table, bench, gate, with_nannyml):
    result = json.loads(gate.output)
    ours = result["features"] | {"score": result["score"]}

    def gap(figures, name, most):
        widest = max(abs(value - ours[column][name]) for column, value in figures[name].items())
        assert widest <= most, f"{name} differs by {widest}"
        return f"{widest:.1g}"

    def lead(name, measured, least):
        ratio = measured.seconds / gate.seconds
        return f"`gate` is {ratio:.1f} times as fast as {name} (target {least}: {_met(ratio >= least)})."

    measured, figures = bench.peer("by_hand")
    table.row("pandas and SciPy by hand", measured, bench.floor)
    table.notes.append(
        f"PSI is within {gap(figures, 'psi', 1e-5)} of its definition, and KS within {gap(figures, 'ks', 5e-4)} "
        "of SciPy's, in every column."
    )
    measured, figures = bench.peer("evidently")
    table.row("Evidently, PSI and KS", measured, bench.floor)
    theirs = {name for name, psi in figures["psi"].items() if psi >= 0.1}
    assert theirs == DRIFTED == {name for name, column in ours.items() if column["drift"] != "none"}, theirs
    table.notes.append(f"{lead('Evidently', measured, 10)} Both find just the {len(DRIFTED)} columns that drifted.")
    if with_nannyml:
        measured, figures = bench.peer("nannyml", nannyml_python())
        table.row("NannyML, already fitted; memory with the fit", measured, bench.floor)
        table.notes.append(f"{lead('NannyML', measured, 2)} Its estimate of KS is within {gap(figures, 'ks', 0.02)}.")
    measured, figures = bench.peer("monitor_drift")
    gap(figures, "psi", 1e-12)
    table.row("`monitor.drift()` on loaded frames; memory with the frames", measured)


def _shapes(table, bench_of, rows):
    usual, few = Workload(rows, rows), rows // 16
    for what, workload, targets in [
        (f"500 features, {few:,} rows", Workload(few, few, features=500), {"times": 1.6}),
        ("10,000 levels", replace(usual, most_levels=10_000), {"times": 1.6}),
        ("UUID ids and NUMERIC columns", replace(usual, awkward=True), {}),
        ("a query that joins two tables", replace(usual, joined=True), {}),
    ]:
        bench = bench_of(workload)
        table.row(f"`gate`, {what}", bench.gate(), bench.floor, **targets)
    table.row(f"`drift` of two CSV files, {rows:,} rows each", bench.csv_drift())


def _met(holds):
    return "met" if holds else "**missed**"


def _options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--rows", type=int, default=2_400_000, help="of a standard run (default: %(default)s)")
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported (default: %(default)s)")
    parser.add_argument("--skip", nargs="+", choices=PARTS, default=[], help="parts to leave out")
    parser.add_argument("--postgres", metavar="URL", help="keeps the tables there for next time, in its own schemas")
    return parser.parse_args()


if __name__ == "__main__":
    main()
