"""Counts that show whether a run's holdout is sound. They need no actuals."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.results.base import Counts, Record
from monitor.results.run import DecisionValues
from monitor.stats.holdout import MOST_LEVELS, arms_of, band_of, cuts_of, flagged_rows
from monitor.stats.ids import Hashes
from monitor.stats.rows import Rows

_SCORE_PERCENTILES = np.array([20, 40, 60, 80, 90, 97])
_ONE = np.uint64(1)


@dataclass(frozen=True)
class Membership:
    ids: Hashes
    holdout: NDArray[np.bool_]

    def keys(self) -> Hashes:
        """Hashes whose last bit is the arm, so that one sort orders both."""
        return self.ids & ~_ONE | self.holdout


class Split(Record):
    """How some customers fall into the arms. Counts are of the holdout, then of the treatment arm."""

    rows: int  # with those in neither arm
    members: int
    score: Counts  # by arm and band
    segments: dict[str, dict[str, tuple[int, int]]]


class ArmsSums(Record):
    acting: bool  # the programme had begun
    everyone: Split
    newcomers: Split | None  # those in none of the last few runs; null if there are none to look in
    treatment_rows: int
    offers: int | None  # in the treatment arm
    treated_members: int | None
    left: int  # were members when last scored, and are not now
    entered: int

    @property
    def recurs(self) -> bool:
        """Whether these are mostly the customers of the runs before."""
        return self.newcomers is not None and self.newcomers.rows < self.everyone.rows / 2


def count_arms(
    ids: Hashes, run: Rows, previous: Iterable[Membership], decision: DecisionValues, acting: bool
) -> ArmsSums:
    """`previous`: the last few runs, newest first. It is quickest with the rows in order of `ids`."""
    holdout, treatment = arms_of(run)
    keys, unseen = Membership(ids, holdout).keys(), np.arange(len(ids))
    left = entered = 0
    looked = False
    for earlier in previous:
        if not len(earlier.ids):
            continue
        looked, known, wanted = True, np.sort(earlier.keys()), keys[unseen]
        found = known.take(known.searchsorted(wanted & ~_ONE), mode="clip")
        switched = holdout[unseen[found ^ wanted == 1]]
        entered, left = entered + int(switched.sum()), left + int((~switched).sum())
        unseen = unseen[found ^ wanted > 1]

    offered = flagged_rows(run.score, treatment, None, decision) if run.treated is None else run.treated
    score = run.score if run.score is not None and run.score.ndim == 1 else np.full(len(ids), np.nan)
    band = band_of(score, cuts_of(score, _SCORE_PERCENTILES))
    return ArmsSums(
        acting=acting,
        everyone=_split(run, band, slice(None)),
        newcomers=_split(run, band, unseen) if looked else None,
        treatment_rows=int(treatment.sum()),
        offers=None if offered is None else int((offered & treatment).sum()),
        treated_members=None if run.treated is None else int((run.treated & holdout).sum()),
        left=left,
        entered=entered,
    )


def _split(run: Rows, band: NDArray[np.int16], chosen: NDArray[np.intp] | slice) -> Split:
    holdout, treatment = (arm[chosen] for arm in arms_of(run))

    def counted(codes: NDArray[np.int16], size: int) -> NDArray[np.int64]:
        return np.array([np.bincount(codes[arm & (codes >= 0)], minlength=size) for arm in (holdout, treatment)])

    segments = {}
    for name, levels in run.segments.items():
        counts = counted(levels.codes[chosen], len(levels.names))
        largest = np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_LEVELS]
        segments[name] = {levels.names[code]: counts[:, code].tolist() for code in largest if counts[:, code].any()}
    return Split(
        rows=len(holdout),
        members=int(holdout.sum()),
        score=counted(band[chosen], len(_SCORE_PERCENTILES) + 1),
        segments=segments,
    )
