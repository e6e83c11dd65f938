"""Earlier runs, as checks receive them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from monitor.results.findings import Finding, Judgement, Kind

S = TypeVar("S")
V = TypeVar("V")
J = TypeVar("J", bound=Judgement)


@dataclass(frozen=True)
class Seen(Generic[S]):
    """A run's numbers."""

    run: str
    scored_at: datetime
    summary: S


@dataclass(frozen=True)
class Judged(Seen[S], Generic[S, V]):
    """An earlier run's numbers, and what the same check said of them."""

    verdict: V


@dataclass(frozen=True)
class History(Generic[S, V]):
    """Earlier runs, oldest first. Both lists are bounded, and they overlap in a short history."""

    early: list[Judged[S, V]]
    recent: list[Judged[S, V]]


def standing(earlier: list[Judged[S, J]], kind: Kind) -> Finding | None:
    """The latest finding of this kind, unless a later run cleared it."""
    for run in reversed(earlier):
        if kind in run.verdict.cleared:
            return None
        if finding := found(run, kind):
            return finding
    return None


def found(run: Judged[S, J], kind: Kind) -> Finding | None:
    return next((finding for finding in run.verdict.findings if finding.kind == kind), None)


def after_recovery(earlier: list[Judged[S, J]], kind: Kind) -> list[Judged[S, J]]:
    """Leaves out everything up to the end of an incident that is over, so that pooling does not revive it."""
    cleared = False
    for index in reversed(range(len(earlier))):
        if cleared and found(earlier[index], kind):
            return earlier[index + 1 :]
        cleared = cleared or kind in earlier[index].verdict.cleared
    return earlier


def tails(runs: Sequence[S], lengths: Iterable[int]) -> list[list[S]]:
    """The last so many runs, for each length that gives other runs. Shortest first."""
    return [list(runs[-length:]) for length in sorted({min(each, len(runs)) for each in lengths})]
