"""Drift as a reader sees it: a heat map of columns by runs, and distributions beside the reference's."""

from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection

from monitor import words
from monitor.reporting import phrases
from monitor.reporting.charts import Bar, BarChart
from monitor.reporting.outline import Outline
from monitor.reporting.standing import HISTORY_RUNS, Standing, all_findings
from monitor.results.drift import BriefDrift, ColumnDrift, has_drifted
from monitor.results.run import RunResult
from monitor.stats.summary import ColumnProfile, ColumnSummary, Profile, Summary
from monitor.store import evaluations, references

MOST_COLUMNS = 30  # in the heat map, and with a chart in a report
_FEWEST_ROWS = 8  # of the heat map; past these, columns that never moved are left off
_MOST_LEVELS = 10
_MOST_NEW_LEVELS = 3
_WEIGHT = {"broken": 3, "major": 2, "moderate": 1}

D = TypeVar("D", ColumnDrift, BriefDrift)


@dataclass(frozen=True)
class Cell:
    state: str  # a drift level, "broken" or "absent"
    psi: float | None


@dataclass(frozen=True)
class HeatMap:
    runs: list[Outline]
    ticks: list[str]  # for each run, a label or ""
    rows: dict[str, list[Cell]]  # the score, then features, worst first
    left_off: int


@dataclass(frozen=True)
class Counted:
    """A run's counts, and those of its version's reference."""

    profile: Profile
    summary: Summary


def columns_of(standing: Standing, score: D | None, features: dict[str, D]) -> dict[str, D]:
    return ({score_name(standing): score} if score else {}) | features


def score_name(standing: Standing) -> str:
    return standing.model.score if isinstance(standing.model.score, str) else "class scores"


def stored_names(standing: Standing, run: RunResult, names: list[str]) -> list[str]:
    """Where there are several classes, the score stands for the two of their columns that drifted most."""
    drifted = [column for each in all_findings(run) if each.kind == "score-drift" for column in each.columns]
    scores = (drifted or standing.model.score_columns)[:2]
    return list(dict.fromkeys(each for name in names for each in (scores if name == score_name(standing) else [name])))


def groups_of(standing: Standing, run: RunResult) -> list[tuple[str, int, dict[str, BriefDrift]]]:
    """Each arm and segment: its name, its rows, and the drift of its columns."""
    groups = {f"{name} arm": group for name, group in run.arms.items()}
    for column, levels in run.segments.items():
        groups |= {f"{column} = {level}": group for level, group in levels.items()}
    return [(name, group.rows, columns_of(standing, group.score, group.features)) for name, group in groups.items()]


def broken_columns(run: Outline | RunResult) -> list[str]:
    return [column for each in all_findings(run) if each.kind == "bad-data" for column in each.columns]


def heat_map(standing: Standing) -> HeatMap:
    runs = standing.history[-HISTORY_RUNS:]
    columns = [columns_of(standing, run.score, run.features) for run in runs]
    broken = [set(broken_columns(run)) for run in runs]
    rows = {
        name: [_cell(own.get(name), name in bad) for own, bad in zip(columns, broken, strict=True)]
        for name in columns[-1]
    }

    def rank(name: str) -> tuple[bool, int, int]:
        weights = [_WEIGHT.get(cell.state, 0) for cell in rows[name]]
        return name != score_name(standing), -weights[-1], 0 if weights[-1] else -sum(weights)

    ranked = sorted(rows, key=rank)  # ties keep the run's own order, by how much drift matters
    eventful = [name for name in ranked[_FEWEST_ROWS:] if any(cell.state != "none" for cell in rows[name])]
    shown = [*ranked[:_FEWEST_ROWS], *eventful][: MOST_COLUMNS + 1]
    labels = [standing.axis[run.run].label for run in runs]
    every = 1 + max(map(len, labels)) // 2  # a cell is two letters wide
    ticks = [label if (len(runs) - 1 - at) % every == 0 else "" for at, label in enumerate(labels)]
    return HeatMap(runs, ticks, {name: rows[name] for name in shown}, len(rows) - len(shown))


def _cell(column: BriefDrift | None, is_broken: bool) -> Cell:
    state = "broken" if is_broken else column.drift if column else "absent"
    return Cell(state, column.psi if column else None)


def counted(connection: Connection, run: RunResult) -> Counted | None:
    version = run.version or ""
    profile = references.load(connection, Profile, run.model, version, "profile")
    summary = evaluations.latest(connection, Summary, run.model, [run.run], "scan", version).get(run.run)
    return Counted(profile, summary) if profile and summary else None


def columns_to_chart(standing: Standing, run: RunResult) -> list[str]:
    """Broken ones first, then the drifted."""
    moved = [name for name, column in columns_of(standing, run.score, run.features).items() if has_drifted(column)]
    return list(dict.fromkeys([*broken_columns(run), *moved]))


def distributions(names: list[str], drift: dict[str, ColumnDrift], counts: Counted | None) -> list[BarChart]:
    """Of those columns that the run and the reference both have, on the same bins."""
    if not counts:
        return []
    charts = []
    for name in names:
        profile, current = counts.profile.columns.get(name), counts.summary.columns.get(name)
        if profile and current and current.rows and len(current.bins) == len(profile.labels):
            charts.append(BarChart(name, _note(drift.get(name), profile, current), _bars(profile, current)))
    return charts


def _bars(profile: ColumnProfile, current: ColumnSummary) -> tuple[Bar, ...]:
    reference = profile.reference
    shares = zip(profile.labels, reference.bins / max(reference.rows, 1), current.bins / current.rows, strict=True)
    *bars, missing = [Bar(label, float(before), float(now)) for label, before, now in shares]
    if profile.kind == "categorical":
        bars = _levels(bars, current)
    return tuple(bar for bar in (*bars, missing) if bar.reference or bar.current)


def _levels(bins: list[Bar], current: ColumnSummary) -> list[Bar]:
    """The levels that moved most, in the reference's order of size; then new ones; then the rest as one."""
    *known, other = bins
    moved = sorted(known, key=lambda bar: -abs(bar.current - bar.reference))
    kept, rest = sorted(moved[:_MOST_LEVELS], key=lambda bar: -bar.reference), [*moved[_MOST_LEVELS:], other]
    unseen = sorted(current.unseen_levels.items(), key=lambda level: -level[1])[:_MOST_NEW_LEVELS]
    new = [Bar(f"new: {level}", 0, rows / current.rows) for level, rows in unseen]
    left = sum(bar.current for bar in rest) - sum(bar.current for bar in new)
    return [*kept, *new, Bar(other.label, sum(bar.reference for bar in rest), round(left, 12))]


def _note(drift: ColumnDrift | None, profile: ColumnProfile, current: ColumnSummary) -> str:
    sentences = []
    if drift and drift.psi is not None:
        verdict = {"none": "No drift", "unknown": "Too little data"}.get(drift.drift, f"{drift.drift.title()} drift")
        since = f" since run {drift.since}" if drift.since and has_drifted(drift) else ""
        ks = f", KS {phrases.statistic(drift.ks)}" if drift.ks is not None else ""
        sentences.append(f"{verdict}{', seasonal' * drift.seasonal}{since}: PSI {phrases.statistic(drift.psi)}{ks}.")
    if profile.reference.quantiles is not None and current.quantiles is not None:
        before, now = (words.number(float(each[49])) for each in (profile.reference.quantiles, current.quantiles))
        if before != now:
            sentences.append(f"The median went from {before} to {now}.")
    if current.unseen:
        sentences.append(f"Levels that the reference lacks: {words.percent(current.unseen / current.rows)} of rows.")
    return " ".join(sentences)
