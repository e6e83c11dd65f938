"""Finding a model's scoring runs without reading them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import repeat

import pyarrow as pa

from monitor.config.datasets import Predictions, RunLog
from monitor.config.model import Model
from monitor.errors import InputError
from monitor.sources import files, probes
from monitor.sources.datasets import As, Equals, describe, read
from monitor.sources.run_refs import RunRef, earliest_times, require_few
from monitor.sources.source import Source
from monitor.sources.times import AmbiguousDateError, TimeSpelling, in_utc, parse_time, parse_time_or_period
from monitor.sources.values import level_of

__all__ = ["RunRef", "find_run", "key_spellings", "list_runs"]

_TIME_WITHIN = re.compile(r"(?<!\d)20\d\d-\d\d-\d\d(?!\d)(T[\d:.]+(Z|[-+]\d\d:\d\d)?)?")


def list_runs(source: Source, model: Model, known: Mapping[str, RunRef]) -> list[RunRef]:
    """Oldest first. A run in `known` keeps its time while its mark holds, which spares reading it."""
    runs = _logged(source, model, model.runs, known) if model.runs else _scored(source, model, known)
    return sorted(runs, key=lambda run: (run.time or datetime.max.replace(tzinfo=UTC), _natural(run.key)))


def find_run(source: Source, model: Model, key: str) -> RunRef | None:
    """The run as `list_runs` gives it, even if the log lacks it. `key` may be another spelling of its value."""
    for spelling in key_spellings(model, key, source.timezone):
        if found := _scored(source, model, {}, spelling):
            logged = _logged(source, model, model.runs, {found[0].key: found[0]}, found[0].key) if model.runs else []
            return (logged or found)[0]
    for error in files.unfinished(source, model.predictions).values():  # the run may be in there
        raise error
    return None


def _scored(source: Source, model: Model, known: Mapping[str, RunRef], key: str | None = None) -> list[RunRef]:
    dataset = model.predictions
    if dataset.file:
        runs = [run for run in files.survey(source, model) if key in (None, run.key)]
    else:
        runs = probes.survey(source, model, known, key)
    require_few(len(runs), dataset)
    return _dated_by_key(source, dataset, runs)


def _logged(
    source: Source, model: Model, log: RunLog, known: Mapping[str, RunRef], key: str | None = None
) -> list[RunRef]:
    """The marks come from the log alone: rows that change before it says so may be half written."""
    wanted: dict[str, tuple[str, As]] = {"key": (log.run, "level")}
    if log.time:
        wanted["time"] = (log.time, "time")
    batches = list(read(source, log, wanted, None if key is None else Equals(log.run, key)))
    entries: dict[str, list[str]] = defaultdict(list)
    for batch in batches:
        stamps = batch.data["time"].cast(pa.int64()).to_pylist() if log.time else repeat(None)
        for name, stamp in zip(batch.data["key"].to_pylist(), stamps, strict=False):
            entries[name].append(str(stamp))
        require_few(len(entries), log)
    names = [name for name in entries if name]
    if log.time:
        times = earliest_times(batches, log)
    elif model.predictions.time:
        new = [name for name in names if name not in known]
        scored = _scored(source, model, {}, new[0] if len(new) == 1 else None) if new else []
        times = {run.key: run.time for run in (*scored, *known.values())}
    else:
        times = {}
    runs = [RunRef(name, times.get(name), f"{len(entries[name])}:{max(entries[name])}") for name in names]
    return _dated_by_key(source, log, runs)


def _dated_by_key(source: Source, dataset: Predictions | RunLog, runs: list[RunRef]) -> list[RunRef]:
    if all(run.time for run in runs):
        return runs
    spelling = TimeSpelling(_zone_of_keys(source, dataset), dataset.time_format)
    return [replace(run, time=run.time or _time_of_key(run.key, spelling)) for run in runs]


def _zone_of_keys(source: Source, dataset: Predictions | RunLog) -> str:
    """The key of a time that has a zone is in UTC."""
    if source.timezone == "UTC":
        return "UTC"
    native = describe(source, dataset, [dataset.run])[dataset.run].native
    return "UTC" if native == "timestamptz" or "tz=" in native else source.timezone


def _time_of_key(key: str, spelling: TimeSpelling) -> datetime | None:
    """Also from within a key like Airflow's scheduled__2026-03-01T06:00:00+00:00."""
    within = _TIME_WITHIN.search(key)
    try:
        moment = parse_time_or_period(key, spelling) or (within and parse_time_or_period(within[0], spelling))
    except AmbiguousDateError as error:
        raise InputError(f"The run {error}") from None
    return in_utc(moment, spelling.timezone) if moment else None


def key_spellings(model: Model, key: str, timezone: str) -> list[str]:
    """The keys that a person may mean by this one, likeliest first."""
    spellings = [key, key.strip().lower()]
    with suppress(AmbiguousDateError):
        if moment := parse_time(key, TimeSpelling(timezone, model.predictions.time_format)):
            spellings += [level_of(moment), level_of(in_utc(moment, timezone))]
    return list(dict.fromkeys(spellings))


def _natural(key: str) -> list[str]:
    """Sorts "run 9" before "run 10"."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", key)]
