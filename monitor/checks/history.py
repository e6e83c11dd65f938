"""Earlier runs, as checks receive them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

S = TypeVar("S")
V = TypeVar("V")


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
