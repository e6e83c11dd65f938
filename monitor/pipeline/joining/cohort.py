"""The customers of one run, from its snapshot, as arrays that outcomes can be looked up in."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.model import Model
from monitor.pipeline.scanning.snapshot import read_snapshot
from monitor.stats.arrays import encoded, to_numpy
from monitor.stats.ids import NULL_HASH, Hashes, buckets, id_hashes
from monitor.stats.rows import Levels, Rows

_MOST_LEVELS = 1000  # rarer levels count as missing


@dataclass(frozen=True)
class Cohort:
    """Each id once, in order of hash, so that the order of the source's rows changes nothing."""

    hashes: Hashes

    def __len__(self) -> int:
        return len(self.hashes)

    def find(self, hashes: Hashes) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Which of `hashes` are in the cohort, and at which places."""
        order = hashes.argsort()  # looking up in order spares the cache
        places = self.hashes.searchsorted(hashes[order])
        found = places < len(self)
        found[found] = self.hashes[places[found]] == hashes[order[found]]
        return order[found], places[found]

    def among(self, batches: Iterable[Hashes]) -> NDArray[np.bool_]:
        listed = np.zeros(len(self), np.bool_)
        for hashes in batches:
            listed[self.find(hashes)[1]] = True
        return listed


def load_cohort(model: Model, version: str, snapshot: list[Path]) -> tuple[Cohort, Rows]:
    """`version`'s rows, with every outcome still unknown. Of an id that repeats, the highest score is kept."""
    columns, names = _arrays(snapshot)
    hashes, versions = columns.pop("id"), columns.pop("version")
    score = _score(model, columns)
    own = versions == names["version"].get(version, -1)
    kept = np.flatnonzero(own & (hashes != NULL_HASH))
    kept = kept[hashes[kept].argsort()]
    if (repeats := hashes[kept[1:]] == hashes[kept[:-1]]).any():
        if score is not None:
            kept = kept[np.lexsort((-np.atleast_2d(score.T)[0, kept], hashes[kept]))]
        kept = kept[np.append(True, ~repeats)]
    cohort = Cohort(hashes[kept])

    def taken(name: str) -> NDArray[Any] | None:
        return columns.pop(name)[kept] if name in columns else None

    def levels(name: str) -> Levels | None:
        return None if (codes := taken(name)) is None else _levels(list(names[name]), codes)

    challengers = {
        name: _aligned(cohort, hashes[versions == code], score[versions == code])
        for name, code in sorted(names["version"].items())
        if score is not None and name != version and (versions == code).any()
    }
    return cohort, Rows(
        outcome=np.full(len(cohort), np.nan),
        bucket=buckets(cohort.hashes),
        score=None if score is None else score[kept],
        holdout=taken("holdout"),
        arm=levels("arm"),
        treated=taken("treated"),
        rule_score=taken("rule_score"),
        segments={name: found for at, name in enumerate(model.segments) if (found := levels(f"segment_{at}"))},
        challengers=challengers,
    )


def _arrays(snapshot: list[Path]) -> tuple[dict[str, NDArray[Any]], dict[str, dict[str, int]]]:
    """Every column as numbers, and each text column's codes. Text is never held for more than one chunk."""
    parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
    names: dict[str, dict[str, int]] = defaultdict(dict)
    for chunk in read_snapshot(snapshot):
        for name, column in zip(chunk.column_names, chunk.columns, strict=True):
            if name == "id":
                parts[name].append(id_hashes(column))
            elif pa.types.is_floating(column.type):
                parts[name].append(to_numpy(column))
            elif pa.types.is_boolean(column.type):
                parts[name].append(to_numpy(column, False))
            else:
                levels, codes = encoded(column)
                known = [names[name].setdefault(level, len(names[name])) for level in levels.to_pylist()]
                parts[name].append(np.array([*known, -1], np.int32)[codes])
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}, names


def _score(model: Model, columns: dict[str, NDArray[Any]]) -> NDArray[np.float64] | None:
    scores = [columns.pop(name) for at in range(len(model.score_columns)) if (name := f"score_{at}") in columns]
    if not scores or len(scores) < len(model.score_columns):
        return None
    return np.column_stack(scores) if model.classes else scores[0]


def _aligned(cohort: Cohort, hashes: Hashes, score: NDArray[np.float64]) -> NDArray[np.float64]:
    aligned = np.full((len(cohort), *score.shape[1:]), np.nan)
    found, places = cohort.find(hashes)
    aligned[places] = score[found]
    return aligned


def _levels(names: list[str], codes: NDArray[np.int32]) -> Levels:
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)[1:]
    largest = sorted(np.flatnonzero(sizes).tolist(), key=lambda code: (-sizes[code], names[code]))[:_MOST_LEVELS]
    largest.sort(key=names.__getitem__)
    recoded = np.full(len(names) + 1, -1, np.int16)
    recoded[largest] = np.arange(len(largest))
    return Levels([names[code] for code in largest], recoded[codes])
