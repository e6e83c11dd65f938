"""Cheap questions to Postgres: which runs are there, and has anything changed?"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

import pyarrow as pa

from monitor.config.datasets import Dataset, Predictions
from monitor.config.model import Model
from monitor.errors import InputError
from monitor.sources.casts import select
from monitor.sources.columns import Equals, find_column, require_column
from monitor.sources.connection import Transaction, transaction
from monitor.sources.plans import plan_of
from monitor.sources.postgres import BY_INDEX, Relation, condition, has_index, relation_of
from monitor.sources.run_refs import MAX_RUNS, RunRef, earliest_times
from monitor.sources.source import Source
from monitor.sources.sql import identifier, literal
from monitor.sources.times import TimeSpelling
from monitor.sources.values import canonical_levels
from monitor.stats.arrays import whole

_PROBED_ROWS = 4  # at each end of a run
_EXACT_BYTES = 2**20
_COUNTERS = (
    "pg_relation_filenode", "pg_relation_size",
    "pg_stat_get_tuples_inserted", "pg_stat_get_tuples_updated", "pg_stat_get_tuples_deleted",
)  # fmt: skip


def change_token(source: Source, dataset: Dataset) -> str | None:
    with transaction(source, dataset.origin) as tx:
        relation = relation_of(tx, dataset)
        plan = plan_of(tx, f"SELECT * FROM {relation.sql} s")
        if not plan.tables or not plan.settled:
            return None
        [(size, counters, counted)] = tx.rows(
            "SELECT sum(pg_relation_size(oid))::bigint,"
            f" string_agg(concat_ws(' ', {', '.join(f'{counter}(oid)' for counter in _COUNTERS)}), ',' ORDER BY oid)"
            " || extract(epoch FROM pg_postmaster_start_time()),"  # a crash resets the counters
            f" current_setting('track_counts')::bool AND NOT pg_is_in_recovery() FROM ({plan.table_ids}) beneath"
        )
        # The counters lag by seconds while the writer stays connected. Runs have their marks to make up for that.
        if size <= _EXACT_BYTES and not isinstance(dataset, Predictions):
            [(counters,)] = tx.rows(f"SELECT {_checksum('ROW(s.*)')} FROM {relation.sql} s")
        elif not counted:
            return None
        return f"{relation.columns} {plan.tables} {counters}"


def is_indexed(source: Source, dataset: Dataset, column: str) -> bool:
    with transaction(source, dataset.origin, **BY_INDEX) as tx:
        relation = relation_of(tx, dataset)
        return has_index(tx, relation, require_column(column, relation.columns, dataset.origin))


def index_statements(source: Source, dataset: Dataset, column: str) -> list[str]:
    """CREATE INDEX for the table, or for each table beneath a view or query that has a column of this name."""
    with transaction(source, dataset.origin) as tx:
        relation = relation_of(tx, dataset)
        column = require_column(column, relation.columns, dataset.origin)
        plan = plan_of(tx, f"SELECT * FROM {relation.sql} s")
        tables = f"{literal(relation.sql)}::regclass" if relation.stored else plan.table_ids
        found = tx.rows(
            "SELECT DISTINCT format('CREATE INDEX %sON %s (%I);', CASE WHEN relkind <> 'p' THEN 'CONCURRENTLY ' END,"
            " c.oid::regclass, attname) FROM pg_attribute"
            " JOIN pg_class c ON c.oid = coalesce(pg_partition_root(attrelid), attrelid)"
            f" WHERE attname = {literal(column)} AND relkind <> 'f' AND attrelid IN ({tables})"
        )
    return sorted(statement for (statement,) in found)


def survey(source: Source, model: Model, known: Mapping[str, RunRef], key: str | None = None) -> list[RunRef]:
    """All runs, or the one named, each with the earliest value of its time column."""
    dataset = model.predictions
    with transaction(source, dataset.origin, **BY_INDEX) as tx:
        relation = relation_of(tx, dataset)
        run = require_column(dataset.run, relation.columns, dataset.origin)
        rows = "true" if key is None else condition(tx, relation, Equals(run, key))
        marked = [find_column(name, relation.columns) for name in (model.id, *model.score_columns, dataset.time or run)]
        row = f"ROW({', '.join(f's.{identifier(name)}' for name in marked if name)})"
        if has_index(tx, relation, run):
            marks = _marks_by_index(relation, run, row, rows, key is None)
        else:
            tx.configure(enable_seqscan="on", enable_bitmapscan="on")
            name = f"s.{identifier(run)}"
            marks = f"SELECT {name}, {_checksum(row)} AS mark FROM {relation.sql} s WHERE {rows} GROUP BY {name}"
        found = tx.table(
            f"SELECT {relation.sent(run)}, s.mark FROM ({marks} LIMIT {MAX_RUNS + 1}) s({identifier(run)}, mark)"
        )
        _require_unpadded(found.column(0), run, dataset)
        keys = canonical_levels(found.column(0)).to_pylist()
        runs = [RunRef(name, None, mark) for name, mark in zip(keys, found.column(1).to_pylist(), strict=True) if name]
        if not dataset.time or len(runs) > MAX_RUNS:
            return runs
        times = {ref.key: known[ref.key].time for ref in runs if ref.key in known and known[ref.key].mark == ref.mark}
        if fresh := [ref.key for ref in runs if ref.key not in times]:
            times |= _earliest(tx, relation, dataset, run, fresh)
        return [replace(ref, time=times.get(ref.key)) for ref in runs]


def _require_unpadded(keys: pa.ChunkedArray, column: str, dataset: Predictions) -> None:
    """A key is kept without its spaces, and the index would then not find its rows."""
    for key in keys.to_pylist() if pa.types.is_string(keys.type) else ():
        if key and key.strip() not in ("", key):
            raise InputError(
                f"The run {key!r} in {dataset.origin} has spaces round it. Remove them from {column!r}, or read it "
                "through a query that trims it."
            )


def _checksum(row: str) -> str:
    return f"concat(count(*), ':', sum(hashtext({row}::text)))"


def _marks_by_index(relation: Relation, run: str, row: str, rows: str, every: bool) -> str:
    """Hops from key to key through the index, and hashes the first and last rows of each."""
    name, table = f"s.{identifier(run)}", f"{relation.sql} s"
    keys = f"(SELECT {name} FROM {table} WHERE {name} IS NOT NULL AND {rows} ORDER BY {name} LIMIT 1)"
    if every:
        following = f"SELECT {name} FROM {table} WHERE {name} > k.key ORDER BY {name} LIMIT 1"
        keys += f" UNION ALL SELECT ({following}) FROM scorewatch_keys k WHERE k.key IS NOT NULL"
    # Not "=", or the planner would drop the order, and with it the direction.
    ends = [
        f"(SELECT {_checksum('r')} FROM (SELECT {name} AS key, {row} AS r FROM {table} WHERE {name} {sign} k.key"
        f" ORDER BY {name} {direction} LIMIT {_PROBED_ROWS}) edge WHERE edge.key = k.key)"
        for sign, direction in ((">=", "ASC"), ("<=", "DESC"))
    ]
    return (
        f"WITH RECURSIVE scorewatch_keys(key) AS ({keys})"
        f" SELECT k.key, concat({ends[0]}, '/', {ends[1]}) FROM scorewatch_keys k WHERE k.key IS NOT NULL"
    )


def _earliest(
    tx: Transaction, relation: Relation, dataset: Predictions, run: str, keys: list[str]
) -> dict[str, datetime | None]:
    selection = select(
        relation.columns, {"key": (run, "level"), "time": (dataset.time or run, "time")}, None, dataset.origin
    )
    time = selection.wanted["time"][0]
    zone = "+00" if relation.columns[run].native == "timestamptz" else ""
    listed = ", ".join(literal(f"{key}{'' if 'T' in key else 'T00:00'}{zone}" if zone else key) for key in keys)
    # Text does not sort as time does, so all its values come over.
    typed = relation.columns[time].type in ("date", "time")
    tx.configure(enable_seqscan="on", enable_bitmapscan="on")
    found = tx.table(
        f"SELECT {relation.sent(run)}, {'min' if typed else ''}({relation.sent(time)}) FROM {relation.sql} s"
        f" WHERE s.{identifier(run)} IN ({listed}) GROUP BY s.{identifier(run)}{'' if typed else ', 2'}"
    )
    raw = {run: whole(found.column(0)), time: whole(found.column(1))}
    return earliest_times([selection.batch(raw, TimeSpelling(tx.source.timezone, dataset.time_format))], dataset)
