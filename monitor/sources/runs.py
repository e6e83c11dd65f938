"""Finding a model's scoring runs without reading them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from operator import itemgetter

from monitor.config.datasets import Dataset, Predictions, RunLog
from monitor.config.model import Model
from monitor.sources import files, probes
from monitor.sources.datasets import As, Equals, describe, read
from monitor.sources.run_refs import RunRef, earliest_times, require_few
from monitor.sources.source import Source
from monitor.sources.times import AmbiguousDateError, TimeSpelling, in_utc, parse_time, parse_time_or_period
from monitor.sources.values import canonical_levels, constant, level_of

__all__ = ["RunRef", "find_run", "list_runs"]


def list_runs(source: Source, model: Model, known: Mapping[str, RunRef]) -> list[RunRef]:
    """Oldest first. A run in `known` keeps its time while its mark holds, which spares reading it."""
    if model.runs:
        runs = _logged(source, model, model.runs, known)
    else:
        runs = _scored(source, model, known)
    return sorted(runs, key=lambda run: (run.time or datetime.max.replace(tzinfo=UTC), _natural(run.key)))


def find_run(source: Source, model: Model, key: str) -> RunRef | None:
    """The run as `list_runs` gives it, even if the log lacks it. `key` may be another spelling of its value."""
    for spelling in _spellings(source, model, key):
        if found := _scored(source, model, {}, spelling):
            logged = _logged(source, model, model.runs, {}, found[0]) if model.runs else []
            return (logged or found)[0]
    return None


def _scored(source: Source, model: Model, known: Mapping[str, RunRef], key: str | None = None) -> list[RunRef]:
    dataset = model.predictions
    if dataset.file:
        runs = [run for run in files.survey(source, model) if key in (None, run.key)]
    else:
        runs = probes.survey(source, model, known, key)
    require_few(len(runs), dataset)
    if all(run.time for run in runs):
        return runs
    zone = _zone_of_keys(source, dataset)
    return [replace(run, time=run.time or _time_of_key(run.key, dataset, zone)) for run in runs]


def _logged(
    source: Source, model: Model, log: RunLog, known: Mapping[str, RunRef], only: RunRef | None = None
) -> list[RunRef]:
    """A logged run's mark is its latest entry, and the predictions' own mark where that is cheap to take."""
    wanted: dict[str, tuple[str, As]] = {
        "key": (log.run, "level"),
        "time": (log.time or log.run, "time" if log.time else "level"),
    }
    batches = list(read(source, log, wanted, Equals(log.run, only.key) if only else None))
    times = earliest_times(batches, log)
    entries = {
        key: entry
        for batch in batches
        for entry, key in sorted(
            zip(
                canonical_levels(batch.data["time"]).fill_null(constant("")).to_pylist(),
                batch.data["key"].to_pylist(),
                strict=True,
            ),
            key=itemgetter(0),
        )
    }
    dataset = model.predictions
    scored: dict[str, RunRef] = {}
    if dataset.file or (dataset.time and not log.time) or probes.is_indexed(source, dataset, dataset.run):
        # The log's times make the predictions' needless.
        probed = (
            model.model_copy(update={"predictions": dataset.model_copy(update={"time": None})}) if log.time else model
        )
        earlier = {key: replace(run, mark=run.mark.partition("@")[0]) for key, run in known.items()}
        scored = {run.key: run for run in ([only] if only else _scored(source, probed, earlier))}
    zone = source.timezone if log.time else _zone_of_keys(source, log)
    runs = []
    for key, logged_at in times.items():
        run = scored.get(key) or RunRef(key, _time_of_key(key, log, zone), "")
        runs.append(RunRef(key, logged_at if log.time and logged_at else run.time, f"{run.mark}@{entries[key]}"))
    return runs


def _zone_of_keys(source: Source, dataset: Predictions | RunLog) -> str:
    """The key of a time that has a zone is in UTC."""
    if source.timezone == "UTC":
        return "UTC"
    native = describe(source, dataset, [dataset.run])[dataset.run].native
    return "UTC" if native == "timestamptz" or "tz=" in native else source.timezone


def _time_of_key(key: str, dataset: Dataset, zone: str) -> datetime | None:
    spelling = TimeSpelling(zone, dataset.time_format)
    with suppress(AmbiguousDateError):
        if moment := parse_time_or_period(key, spelling):
            return in_utc(moment, zone)
    return None


def _spellings(source: Source, model: Model, key: str) -> list[str]:
    spellings = [key, key.strip().lower()]
    with suppress(AmbiguousDateError):
        if moment := parse_time(key, TimeSpelling(source.timezone, model.predictions.time_format)):
            spellings += [level_of(moment), level_of(in_utc(moment, source.timezone))]
    return list(dict.fromkeys(spellings))


def _natural(key: str) -> list[str]:
    """Sorts "run 9" before "run 10"."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", key)]
