"""What each run says about each kind of finding. Alerts are derived from these."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Column, Connection, Index, LargeBinary, Text, select

from monitor.results.findings import Finding, Kind
from monitor.store import state
from monitor.store.runs import Run
from monitor.store.schema import Instant, decode, encode, table

Says = Literal["found", "symptom", "clear"]
Position = tuple[datetime, str]  # as Run.position

# These describe one version of the model, so another version's runs are no evidence of them.
MODEL_KINDS: tuple[Kind, ...] = (
    "reference-optimistic",
    "performance-drop",
    "base-rate-shift",
    "performance-at-risk",
    "feature-drift",
    "score-drift",
    "joint-drift",
    "segment-disparity",
)

signals = table(
    "signals",
    Column("model", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("scored_at", Instant, nullable=False),
    Column("version", Text),
    Column("says", Text, nullable=False),
    Column("finding", LargeBinary),
    Index(None, "model", "kind", "scored_at", "run"),
    Index(None, "model", "says", "kind"),
)


@dataclass(frozen=True)
class Signal:
    position: Position
    says: Says
    payload: bytes

    @property
    def finding(self) -> Finding:
        """For a symptom, its cause."""
        return decode(Finding, self.payload)


def record(tx: Connection, run: Run, findings: list[Finding], cleared: list[Kind]) -> None:
    """Replaces the run's signals. `findings` are its causes, worst first, each holding its symptoms."""
    causes = [finding for finding in findings if finding.severity != "info"]
    said: dict[Kind, tuple[Says, bytes | None]] = dict.fromkeys(cleared, ("clear", None))
    for cause in causes:
        said |= {each.kind: ("symptom", encode(cause)) for each in cause.symptoms if each.severity != "info"}
    said |= {cause.kind: ("found", encode(cause)) for cause in reversed(causes)}
    tx.execute(signals.delete().filter_by(model=run.model, run=run.key))
    if said:
        own = {"model": run.model, "run": run.key, "scored_at": run.scored_at, "version": run.version}
        rows = [{**own, "kind": kind, "says": says, "finding": finding} for kind, (says, finding) in said.items()]
        tx.execute(signals.insert(), rows)


def kinds_found(connection: Connection, model: str) -> set[Kind]:
    return set(connection.scalars(select(signals.c.kind).filter_by(model=model, says="found").distinct()))


def newest(connection: Connection, model: str, kind: Kind, version: str, most: int) -> list[Signal]:
    """Newest first."""
    query = select(signals.c.scored_at, signals.c.run, signals.c.says, signals.c.finding)
    query = query.filter_by(model=model, kind=kind)
    if kind in MODEL_KINDS:
        query = query.filter_by(version=version)
    rows = connection.execute(query.order_by(signals.c.scored_at.desc(), signals.c.run.desc()).limit(most))
    return [Signal((scored_at, run), says, finding) for scored_at, run, says, finding in rows]


def mark_answered(tx: Connection, model: str, kinds: Collection[Kind], through: Position) -> None:
    """The findings of this run and of earlier ones have had their alert, and must not open another."""
    for kind in kinds:
        if not is_answered(tx, model, kind, through):
            state.keep(tx, model, f"answered:{kind}", [through[0].isoformat(), through[1]])


def is_answered(connection: Connection, model: str, kind: Kind, position: Position) -> bool:
    through = state.get(connection, model, f"answered:{kind}")
    return through is not None and position <= (datetime.fromisoformat(through[0]), through[1])
