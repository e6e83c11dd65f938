"""Drift between two files, with no configuration or store."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from monitor.checks.gate import compare_columns
from monitor.config.datasets import Dataset, Predictions, Reference
from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.errors import InputError, suggest
from monitor.pipeline.scanning.chunks import Readable, readable
from monitor.pipeline.scanning.compute import thread_count
from monitor.pipeline.scanning.counting import count_features
from monitor.pipeline.scanning.reference import profile_parts
from monitor.results.base import Record
from monitor.results.drift import ColumnDrift
from monitor.sources.source import source_of
from monitor.stats.summary import Profile, Summary
from monitor.words import listed


class DriftResult(Record):
    features: dict[str, ColumnDrift]  # the greatest drift first
    left_out: dict[str, str]  # columns that were not compared, and why


@dataclass(frozen=True)
class Compared:
    result: DriftResult
    profile: Profile
    summary: Summary


def compare_files(
    reference: Path, current: Path, categorical: Sequence[str], exclude: Sequence[str], **csv_options: Any
) -> DriftResult:
    """`csv_options` are a dataset's, and hold for both files."""
    source, threads = source_of(Settings(folder=Path.cwd())), thread_count()
    try:
        datasets = [Dataset(file=path, **csv_options) for path in (reference, current)]
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"--{str(fault['loc'][0]).replace('_', '-')}: {fault['msg']}.") from None
    before, after = [readable(source, dataset, None, threads) for dataset in datasets]
    return compare(before, after, categorical, exclude).result


def compare(reference: Readable, current: Readable, categorical: Sequence[str], exclude: Sequence[str]) -> Compared:
    reference = reference.spelled([*categorical, *exclude])
    current = current.spelled([*reference.available, *exclude])
    known = {**reference.available, **current.available}
    for name in [*categorical, *exclude]:
        if name not in known:
            raise InputError(f"Neither side has a column {name!r}. {suggest(name, known)}")
    features = [name for name in reference.available if name not in exclude]
    if not any(name in current.available for name in features):
        raise InputError(
            f"There is no column to compare: {reference.origin} has {listed(features) or 'none'}, "
            f"and {current.origin} has {listed(list(current.available)) or 'none'}."
        )
    # Only the choice of columns matters here: there are no ids, runs or datasets to look up.
    model = Model(
        name="drift",
        id="",
        features=features,
        categorical=list(categorical),
        reference=Reference(table="reference"),
        predictions=Predictions(table="current", run=""),
    )
    built = profile_parts(model, reference, thread_count())
    if built is None:
        raise InputError(f"There are no rows in {reference.origin}, so there is nothing to compare with.")
    summary = count_features(model, built.grid, current)
    added = [name for name in current.available if name not in reference.available and name not in exclude]
    result = DriftResult(
        features=compare_columns(model, built.profile, summary),
        left_out=built.profile.left_out | dict.fromkeys(added, "the reference has no such column"),
    )
    return Compared(result, built.profile, summary)
