"""The scan of one part of a run: the function that threads and Dask workers both run."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from monitor.config.model import Model
from monitor.errors import InputError
from monitor.pipeline.scanning.chunks import Columns, Readable, chunks, key_of, reading
from monitor.pipeline.scanning.counting import Counting, usable
from monitor.pipeline.scanning.snapshot import (
    arms_by_list,
    arms_in,
    identity_columns,
    identity_hashes,
    score_hashes,
    snapshot_of,
    snapshot_writer,
    versions_in,
)
from monitor.sources.datasets import Part
from monitor.stats.arrays import to_arrow
from monitor.stats.customers import Customers
from monitor.stats.ids import Hashes, count_distinct, id_hashes
from monitor.stats.summary import Summary
from monitor.stats.tally import Tally, arms_of

MAX_VERSIONS = 50


@dataclass(frozen=True)
class Plan:
    model: Model
    countings: Mapping[str, Counting]  # for each version that has a grid
    members: Hashes | None = None  # of the holdout, where it is a list of ids; sorted
    sample_rows: int = 0

    def columns(self, run: Readable) -> Columns:
        model, rule_score = self.model, self.model.predictions.rule_score
        run.require([rule_score])
        columns = identity_columns(model, run) | reading("level", usable(model.segments, "level", run.available))
        for counting in self.countings.values():
            columns |= counting.columns
        return columns | reading("number", [rule_score] if rule_score else [])


@dataclass
class Fingerprint:
    rows: int = 0
    checksum: int = 0

    def add(self, hashes: Hashes) -> None:
        self.rows += len(hashes)
        self.checksum += int(hashes.sum())

    def __str__(self) -> str:
        return f"{self.rows}:{self.checksum % 2**64:016x}"


@dataclass
class Counted:
    """By version."""

    customers: dict[str, Customers] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)
    fingerprint: Fingerprint = field(default_factory=Fingerprint)

    def merge(self, other: Self) -> None:
        self.fingerprint.rows += other.fingerprint.rows
        self.fingerprint.checksum += other.fingerprint.checksum
        for version, customers in other.customers.items():
            if self.customers.setdefault(version, customers) is not customers:
                self.customers[version].merge(customers)
        for version, tally in other.tallies.items():
            if self.tallies.setdefault(version, tally) is not tally:
                self.tallies[version].merge(tally)

    def summaries(self, plan: Plan) -> dict[str, Summary]:
        summaries = {}
        for version, customers in sorted(self.customers.items()):
            tally = self.tallies.get(version)
            summaries[version] = plan.countings[version].summary(tally) if tally else Summary(rows=customers.rows)
            customers.describe(summaries[version], scored=plan.model.score is not None)
        if len(summaries) > 1:
            everyone = count_distinct([hashes for own in self.customers.values() for hashes in own.hashes])
            for summary in summaries.values():
                summary.customers = everyone
        return summaries


def scan_part(plan: Plan, part: Part, path: Path) -> Counted:
    """Writes the part's snapshot to `path`, unless it has no rows."""
    counted, writer = Counted(), None
    with ExitStack() as stack:
        for chunk in chunks(part.batches()):
            snapshot = count_chunk(plan, chunk, counted)
            writer = writer or stack.enter_context(snapshot_writer(path, snapshot.schema))
            writer.write_table(snapshot)
            del chunk, snapshot  # before the next is read
    return counted


def count_chunk(plan: Plan, chunk: pa.Table, counted: Counted) -> pa.Table:
    """Returns the chunk's snapshot."""
    model = plan.model
    hashes = id_hashes(chunk[key_of(model.id, "id")])
    arms = arms_in(model, chunk) if plan.members is None else arms_by_list(hashes, plan.members)
    snapshot = snapshot_of(model, chunk, arms)
    scored = score_hashes(model, snapshot, hashes)
    counted.fingerprint.add(identity_hashes(model, snapshot, scored))

    for version, rows, own in _by_version(model, chunk, counted):
        sampled = {}
        if counting := plan.countings.get(version):
            if version not in counted.tallies:
                counted.tallies[version] = counting.new_tally()
            named = counting.chunk(own, arms_of(arms.holdout[rows], arms.treatment[rows]) if arms else None)
            counted.tallies[version].add(named)
            if plan.sample_rows:
                sampled = {**named.segments, **named.columns}
        customers = Customers(counting.sample_rows(plan.sample_rows) if counting else 0)
        counted.customers.setdefault(version, customers).add(hashes[rows], scored[rows], sampled)
    return snapshot


def _by_version(
    model: Model, chunk: pa.Table, counted: Counted
) -> Iterator[tuple[str, slice | NDArray[np.bool_], pa.Table]]:
    versions, codes = versions_in(model, chunk)
    used = {versions[code]: code for code in np.flatnonzero(np.bincount(codes))}
    if len(used.keys() | counted.customers.keys()) > MAX_VERSIONS:
        raise InputError(
            f"The column {model.predictions.version!r} has over {MAX_VERSIONS} versions in one run. "
            "`version` should name the column that says which model gave each score."
        )
    for version, code in used.items():
        if len(used) == 1:
            yield version, slice(None), chunk
        else:
            yield version, codes == code, chunk.filter(to_arrow(codes == code))
