"""Reads a run once, for its summaries, its fingerprint, its snapshot and a sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.config.model import Model
from monitor.config.settings import Compute
from monitor.pipeline.scanning.chunks import Readable, chunks, key_of, readable, reading
from monitor.pipeline.scanning.compute import Workers, workers
from monitor.pipeline.scanning.counting import Counting
from monitor.pipeline.scanning.features import named_columns
from monitor.pipeline.scanning.parts import Counted, Fingerprint, Plan, scan_part
from monitor.pipeline.scanning.snapshot import (
    arms_in,
    identity_columns,
    identity_hashes,
    read_snapshot,
    score_hashes,
    snapshot_of,
)
from monitor.sources.datasets import Equals, read
from monitor.sources.source import Source
from monitor.stats.arrays import texts
from monitor.stats.customers import Customers
from monitor.stats.grid import Grid
from monitor.stats.ids import NULL_HASH, Hashes, id_hashes
from monitor.stats.summary import Summary


@dataclass(frozen=True)
class Scan:
    summaries: dict[str, Summary]  # by version; none if the run has no rows
    fingerprint: str
    snapshot: list[Path]
    samples: dict[str, pa.Table]


def scan_settings(model: Model) -> dict[str, Any]:
    """Those that shape a scan, beside the reference's."""
    shaping: dict[str, Any] = {
        "id": True,
        "score": True,
        "segments": True,
        "predictions": {"table", "query", "delimiter", "decimal", "encoding", "run", "version", "rule_score"},
        "holdout": {"column", "table", "query", "id", "control", "treatment"},
    }
    rules = {
        name: own.model_dump(mode="json", include={"min", "max", "allowed"}, exclude_none=True)
        for name, own in model.columns.items()
    }
    holdout = model.holdout
    return model.model_dump(mode="json", include=shaping) | {
        "rules": {name: own for name, own in rules.items() if own},
        "treated": model.treated_column,
        "members": holdout.file.name if holdout and holdout.file else None,
    }


def scan_run(
    source: Source,
    model: Model,
    key: str,
    grid_for: Callable[[str], Grid | None],
    folder: Path,
    compute: Compute,
    sample_rows: int = 0,
    expected: Iterable[str] = (),
    ids: Sequence[str] = (),
) -> Scan:
    """The versions decide which columns are read, so one that is not `expected` costs another pass.

    With `ids`, the source may leave out other rows, and only the samples are of use.
    """
    with workers(compute) as pool:
        run = readable(source, model.predictions, Equals(model.predictions.run, key, ids=ids), pool.parts)
        members = _members(source, model)
        grids = {version: grid_for(version) for version in (expected if model.predictions.version else [""])}
        while True:
            run = run.spelled(named_columns(model).union(*(grid.columns for grid in grids.values() if grid)))
            countings = {version: Counting(model, grid, run.available) for version, grid in grids.items() if grid}
            plan = Plan(model, countings, members, sample_rows)
            counted, snapshot = _scan(plan, run, pool, folder)
            unexpected = {version: grid_for(version) for version in sorted(counted.customers.keys() - grids.keys())}
            if not any(unexpected.values()):
                break
            grids = {version: grids.get(version) for version in counted.customers} | unexpected
    for version in counted.tallies:
        # A column that the run lacks is a fault in the data, unless the reference lacks it too.
        in_reference = {*countings[version].grid.columns, *countings[version].grid.segments}
        run.require(name for name in [*model.score_columns, *model.segments] if name not in in_reference)
    return Scan(
        summaries=counted.summaries(plan),
        fingerprint=str(counted.fingerprint),
        snapshot=snapshot,
        samples={version: counted.customers[version].sample() for version in counted.tallies if sample_rows},
    )


def fingerprint_run(source: Source, model: Model, key: str) -> str:
    """The same as the scan's, from the few columns that it covers."""
    fingerprint = Fingerprint()
    for hashes in _present_rows(source, model, key):
        fingerprint.add(hashes)
    return str(fingerprint)


def sampled_ids(snapshot: list[Path], version: str, rows: int) -> list[str]:
    """Those that a scan would choose for its sample."""
    customers = Customers(rows)
    for group in read_snapshot(snapshot):
        ids = group["id"].filter(pc.equal(group["version"], texts([version])[0]))
        hashes = id_hashes(ids)
        customers.add(hashes, hashes, {"id": ids})
    return [str(each) for each in customers.sample()["id"].to_pylist()]


def only_lost_rows(source: Source, model: Model, key: str, snapshot: list[Path]) -> bool:
    """Whether each row that the run has now is, unchanged, a row of the snapshot."""
    present = _sorted(_present_rows(source, model, key))
    kept = _sorted(identity_hashes(model, rows) for rows in read_snapshot(snapshot))
    # The nth copy of a row must find an nth copy.
    places = kept.searchsorted(present) + np.arange(len(present)) - present.searchsorted(present)
    return bool((places < len(kept)).all() and np.array_equal(kept[places], present))


def _scan(plan: Plan, run: Readable, pool: Workers[Counted], folder: Path) -> tuple[Counted, list[Path]]:
    counted = Counted()
    folder.mkdir(parents=True, exist_ok=True)
    with run.open(plan.columns(run)) as parts:
        paths = [folder / f"{number:05}.parquet" for number in range(len(parts))]
        for path in paths:
            path.unlink(missing_ok=True)  # an earlier pass's
        for part in pool.run(partial(scan_part, plan), parts, paths):
            counted.merge(part)
    return counted, [path for path in paths if path.exists()]


def _members(source: Source, model: Model) -> Hashes | None:
    if not (model.holdout and (dataset := model.holdout.members)):
        return None
    column = model.holdout.id or model.id
    batches = read(source, dataset, reading("id", [column]))
    members = _sorted(id_hashes(chunk[key_of(column, "id")]) for chunk in chunks(batches))
    return members[: members.searchsorted(NULL_HASH)]


def _present_rows(source: Source, model: Model, key: str) -> Iterator[Hashes]:
    run = readable(source, model.predictions, Equals(model.predictions.run, key), parts=1).spelled(named_columns(model))
    with run.open(identity_columns(model, run)) as parts:
        for chunk in chunks(batch for part in parts for batch in part.batches()):
            hashes = id_hashes(chunk[key_of(model.id, "id")])
            snapshot = snapshot_of(model, chunk, arms_in(model, chunk))
            yield identity_hashes(model, snapshot, score_hashes(model, snapshot, hashes))


def _sorted(pieces: Iterable[Hashes]) -> Hashes:
    hashes = np.concatenate([np.empty(0, np.uint64), *pieces])
    hashes.sort()
    return hashes
