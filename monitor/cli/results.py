"""Run results for people at a terminal."""

from typing import TYPE_CHECKING

from monitor import words
from monitor.cli.common import print_table, say

if TYPE_CHECKING:
    from monitor.results.base import Estimate
    from monitor.results.drift import ColumnDrift
    from monitor.results.run import RunResult


def print_run(result: "RunResult", every_column: bool = True) -> None:
    version = f", version {result.version}" if result.version else ""
    if result.gate is None:
        say(f"{result.model} {result.run}{version}: PENDING. It is judged once its rows hold still, or by `gate`.")
        return
    say(f"{result.model} {result.run}{version}: {result.gate.upper()}, {words.count(result.rows or 0, 'row')}")
    if result.gate == "block":
        say(f"Last usable run: {result.last_usable_run or 'none among those judged so far'}")
    for finding in result.findings:
        say(f"\n{finding.severity.upper()} {finding.kind}: {finding.summary}")
        for line in (*finding.evidence, *(f"Symptom, {each.kind}: {each.summary}" for each in finding.symptoms)):
            say(f"  {line}")
        if finding.severity != "info":
            say(f"  Next: {finding.next_step}\n  Runbook: scorewatch runbook {finding.kind}")

    columns = ({"(score)": result.score} if result.score else {}) | result.features
    if shown := {name: drift for name, drift in columns.items() if every_column or drift.drift != "none"}:
        say()
        print_table(["Column", "Drift", "PSI", "KS", "Missing", "Since"], [_drift_row(*each) for each in shown.items()])
    for name, reason in result.left_out.items():
        say(f"Left out {name}: {reason}")
    if every_column:
        _print_outcomes(result)


def print_runs(results: list["RunResult"], metric: str) -> None:
    rows = [
        [
            result.run,
            result.version,
            result.rows and f"{result.rows:,}",
            result.gate or "pending",
            result.actuals.state,
            _value(result.performance.metrics.get(metric) if result.performance else None),
            _value(result.holdout.gap if result.holdout else None),
            ", ".join(finding.kind for finding in result.findings if finding.severity != "info"),
        ]
        for result in results
    ]
    print_table(["Run", "Version", "Rows", "Gate", "Actuals", metric, "Gap", "Findings"], rows)


def _print_outcomes(result: "RunResult") -> None:
    actuals, performance, holdout = result.actuals, result.performance, result.holdout
    if actuals.state != "none":
        due = f", due {actuals.due_at:%Y-%m-%d}" if actuals.state == "pending" else ""
        say(f"\nActuals: {actuals.state}{due}. {actuals.reason or ''}".rstrip())
    estimated, measured = result.estimated or {}, performance.metrics if performance else {}
    if estimated or measured:
        noun = "holdout row" if performance and performance.population == "holdout" else "row"
        where = f" on {words.count(performance.rows, noun)}" if performance else ""
        rows = [[name, _interval(estimated.get(name)), _interval(measured.get(name))] for name in measured | estimated]
        say()
        print_table(["Metric", "Estimated", f"Measured{where}"], rows)
    if holdout:
        figures = {name: getattr(holdout, name) for name in ("gap", "adjusted_gap", "save_rate", "net_value")}
        say()
        print_table(["Holdout", "This run"], [[name, _interval(figure)] for name, figure in figures.items()])


def _value(estimate: "Estimate | None") -> str | None:
    return words.number(estimate.value) if estimate else None


def drift_figures(drift: "ColumnDrift") -> list[str | None]:
    """PSI, KS, and the share that is missing."""
    psi, ks = (None if figure is None else f"{figure:.3f}" for figure in (drift.psi, drift.ks))
    return [psi, ks, None if drift.missing is None else words.percent(drift.missing)]


def _drift_row(name: str, drift: "ColumnDrift") -> list[str | None]:
    level = f"{drift.drift} (seasonal)" if drift.seasonal else drift.drift
    return [name, level, *drift_figures(drift), drift.since or ""]


def _interval(estimate: "Estimate | None") -> str | None:
    return estimate.written() if estimate else None
