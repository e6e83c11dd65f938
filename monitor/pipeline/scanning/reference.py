"""Profiles a version's reference.

The source is read once, into a temporary file. Each column is then sorted whole, so that its bins are
those of every row, and the rows are counted against them just as a run's will be.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.config.model import Model
from monitor.config.settings import Compute
from monitor.errors import InputError
from monitor.pipeline.scanning.chunks import Readable, chunks, key_of, readable, reading, unreadable
from monitor.pipeline.scanning.compute import on_threads, thread_count
from monitor.pipeline.scanning.counting import Counting, new_column, usable
from monitor.pipeline.scanning.features import (
    Features,
    choose_features,
    further_features,
    named_columns,
    other_roles,
    unfit_levels,
)
from monitor.pipeline.scanning.reference_rows import Shuffled, label_columns
from monitor.pipeline.scanning.snapshot import arm_columns, arms_in
from monitor.pipeline.scanning.spill import Spill, new_spill
from monitor.sources.datasets import As, Equals, Part
from monitor.sources.source import Source
from monitor.stats.arrays import encoded, to_numpy
from monitor.stats.columns import sorted_finite
from monitor.stats.grid import ColumnGrid, Grid, level_grid, numeric_grid
from monitor.stats.groups import MAX_SEGMENT_LEVELS, segment_levels
from monitor.stats.ids import Hashes, row_hashes
from monitor.stats.importance import centred_ranks, importance
from monitor.stats.rows import Rows
from monitor.stats.summary import ColumnProfile, Profile, Summary
from monitor.stats.tally import Tally, arms_of


@dataclass(frozen=True)
class Reference:
    profile: Profile
    grid: Grid
    sample: pa.Table
    labelled: Rows | None


def reference_settings(model: Model) -> dict[str, Any]:
    shaping = {"task", "id", "score", "features", "exclude", "categorical", "segments", "positive", "reference"}
    holdout = model.holdout and model.holdout.model_dump(mode="json", include={"column", "control", "treatment"})
    settings = model.model_dump(mode="json", include=shaping)
    settings["reference"]["file"] = model.reference.file and model.reference.file.name  # the project may move
    return {**settings, "holdout": holdout, "roles": sorted(other_roles(model)), "further": further_features(model)}


def build_reference(source: Source, model: Model, version: str, compute: Compute | None = None) -> Reference | None:
    """None if the reference has a version column, and no rows of this version."""
    dataset, threads = model.reference, thread_count(compute)
    where = Equals(dataset.version, version, padded=True) if dataset.version else None
    built = profile_parts(model, readable(source, dataset, where, threads), threads)
    if built is None and not where:
        raise InputError(f"The reference, {dataset.origin}, has no rows. Give it the model's training rows.")
    return built


def profile_parts(model: Model, reference: Readable, threads: int) -> Reference | None:
    reference = reference.spelled(named_columns(model))
    reference.require([model.reference.label])
    available, features = reference.available, choose_features(model, reference)
    scores: dict[str, As] = dict.fromkeys(usable(model.score_columns, "number", available), "number")
    segments = usable(model.segments, "level", available)
    casts = features.casts | scores
    if not casts:
        raise InputError(
            f"No column of {reference.origin} can be watched. Features are numbers, booleans or text levels."
        )
    others = reading("level", segments) | arm_columns(model, available) | label_columns(model)

    with new_spill() as spill:
        with reference.open({key_of(name, cast): (name, cast) for name, cast in casts.items()} | others) as parts:
            list(on_threads(threads, partial(_set_aside, spill, segments), parts))
        if not spill.rows:
            return None
        built = on_threads(threads, partial(_column_grid, model, spill), casts, casts.values())
        grid, left_out = _assemble(model, features, dict(zip(casts, built, strict=True)), segments)
        kept = [*grid.columns, *(name for name, _ in others.values())]
        counting = Counting(model, grid, {name: available[name] for name in kept})
        summary, hashes = _count(counting, spill, sorted(counting.columns | others), threads)
        shuffled = Shuffled(counting, spill, hashes.argsort())
        del hashes
        sample, labelled = shuffled.sample(), shuffled.labelled() if model.reference.label else None
    return Reference(_profile(model, grid, summary, sample, left_out), grid, sample, labelled)


def _set_aside(spill: Spill, segments: list[str], part: Part) -> None:
    for chunk in chunks(part.batches()):
        if not spill.rows:  # so that a wrong segment is refused at once
            _check_segments([name for name in segments if segment_levels(chunk[key_of(name, "level")]) is None])
        spill.append(chunk)


def _check_segments(overflowed: list[str]) -> None:
    if overflowed:
        raise InputError(
            f"The segment {overflowed[0]!r} has over {MAX_SEGMENT_LEVELS} levels in the reference. "
            "Group its values in a query, or take it out of `segments`."
        )


def _column_grid(model: Model, spill: Spill, name: str, cast: As) -> ColumnGrid | str:
    """Or else why it cannot be a feature."""
    key = key_of(name, cast)
    if cast == "number":
        values, filled = np.empty(spill.rows), 0
        for chunk in spill.chunks([key]):
            np.add(to_numpy(chunk[key]), 0.0, out=values[filled : filled + len(chunk)])  # -0.0 becomes 0.0
            filled += len(chunk)
        return numeric_grid(sorted_finite(values))
    counts: Counter[str] = Counter()
    for chunk in spill.chunks([key]):
        names, codes = encoded(chunk[key])
        rows = np.bincount(codes + 1, minlength=len(names) + 1)[1:].tolist()
        counts.update({level: count for level, count in zip(names.to_pylist(), rows, strict=True) if count})
        if reason := unfit_levels(counts, maybe_id=False):
            return reason
    return unfit_levels(counts, maybe_id=name not in model.categorical) or level_grid(counts, spill.rows)


def _assemble(
    model: Model, features: Features, built: Mapping[str, ColumnGrid | str], segments: list[str]
) -> tuple[Grid, dict[str, str]]:
    grids, left_out = {}, dict(features.left_out)
    for name, grid in built.items():
        if isinstance(grid, str):
            left_out[name] = grid
        elif grid.distinct or (name in (model.features or []) and not model.reference.version):
            grids[name] = grid
        elif name in features.casts and not model.reference.version:  # otherwise it is another version's column
            left_out[name] = "it has no values in the reference"
    names = [name for name in grids if name in features.casts]
    return Grid(features=names, columns=grids, segments=segments), left_out


def _count(counting: Counting, spill: Spill, keys: list[str], threads: int) -> tuple[Summary, Hashes]:
    """Also gives a hash of each row's values."""

    def count(share: Spill) -> tuple[Tally, list[Hashes]]:
        tally, hashes = counting.new_tally(), []
        for chunk in share.chunks([*keys, *map(unreadable, keys)]):
            arms = arms_in(counting.model, chunk)
            tally.add(counting.chunk(chunk, arms_of(arms.holdout, arms.treatment) if arms else None))
            hashes.append(row_hashes(np.zeros(len(chunk), np.uint64), (chunk[key] for key in keys)))
        return tally, hashes

    (total, hashes), *others = on_threads(threads, count, spill.shares(threads))
    for tally, more in others:
        total.merge(tally)
        hashes += more
    _check_segments([name for name, segment in total.segments.items() if segment.overflowed])
    return counting.summary(total), np.concatenate(hashes)


def _profile(model: Model, grid: Grid, summary: Summary, sample: pa.Table, left_out: dict[str, str]) -> Profile:
    ranks = [centred_ranks(to_numpy(sample[name])) for name in model.score_columns if name in grid.columns]

    def tie_to_score(name: str) -> float | None:
        if not ranks or name not in grid.features:
            return None
        bins = new_column(grid.columns[name]).add(sample[name], want_bins=True)
        assert bins is not None
        return max((tie for own in ranks if (tie := importance(bins, own)) is not None), default=None)

    columns = {
        name: ColumnProfile(
            kind=column.kind,
            labels=column.labels,
            reference=summary.columns[name],
            importance=tie_to_score(name),
            distinct=column.distinct,
        )
        for name, column in grid.columns.items()
    }
    return Profile(
        rows=summary.rows,
        features=grid.features,
        columns=columns,
        left_out=left_out,
        segments=summary.segments,
        arms=summary.arms,
    )
