"""Tables, views and queries in Postgres, as streams of batches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

import pyarrow as pa

from monitor.config.datasets import Dataset
from monitor.errors import InputError, suggest
from monitor.sources import packing
from monitor.sources.casts import Selection, select
from monitor.sources.columns import (
    ROWS_TO_SPLIT,
    Batch,
    Between,
    ColumnInfo,
    ColumnType,
    Equals,
    Part,
    Wanted,
    Where,
    require_distinct,
)
from monitor.sources.connection import QueryError, Transaction, transaction
from monitor.sources.plans import plan_of
from monitor.sources.source import Source
from monitor.sources.sql import identifier, literal, subquery
from monitor.sources.times import TimeSpelling

# Any other type with a single value, such as an enum, citext or inet, is read as text.
_NATIVES: dict[ColumnType, str] = {
    "integer": "int2 int4 int8",
    "number": "float4 float8 numeric money",
    "boolean": "bool",
    "date": "date",
    "time": "timestamp timestamptz",
    "unsupported": "bytea json jsonb xml time timetz interval point line lseg box path polygon circle tsvector "
    "geometry geography vector hstore record int4range int8range numrange daterange tsrange tstzrange",
}
_TYPE_OF = {native: kind for kind, natives in _NATIVES.items() for native in natives.split()}
_TEXTS = ("text", "varchar", "bpchar")
# Lookups of a few rows must go by the index even where the planner expects a scan to meet them soon.
BY_INDEX: dict[str, Any] = {"enable_seqscan": "off", "enable_bitmapscan": "off", "max_parallel_workers_per_gather": 0}
_USUAL_COLUMNS = 30  # a wider run is worth splitting at fewer rows
_PLAIN_STEPS = {"Seq Scan", "Index Scan", "Index Only Scan", "Append", "Subquery Scan", "Result"}
# A part that queued behind a TRUNCATE, which itself waits for the exporting transaction, would hold up both.
_PART_LOCK_TIMEOUT = "10s"


@dataclass(frozen=True)
class Relation:
    sql: str  # what follows FROM; its alias is to be `s`
    columns: dict[str, ColumnInfo]
    stored: bool  # its rows have places (ctid), unlike a view's or a query's

    def sent(self, column: str, as_number: bool = False) -> str:
        """The expression that brings a column over without loss."""
        name, info = f"s.{identifier(column)}", self.columns[column]
        if info.native in ("numeric", "money"):
            return f"{name}::numeric::float8" if as_number else f"trim_scale(NULLIF({name}::numeric, 'NaN'))::text"
        if info.type in ("date", "time"):
            return f"CASE WHEN {name} > '0001-01-02' AND {name} < '9999-12-31' THEN {name} END"
        return f"{name}::text" if info.type in ("text", "unsupported") else name


@dataclass(frozen=True)
class Read:
    """One SELECT."""

    source: Source
    selection: Selection
    sql: str
    fields: list[str]  # the columns that it sends one by one
    packed: list[str]  # and those that follow them in one field
    time_format: str | None
    snapshot: str | None = None

    def batches(self) -> Iterator[Batch]:
        settings: dict[str, Any] = {}
        if self.snapshot:
            settings = {"lock_timeout": _PART_LOCK_TIMEOUT, "max_parallel_workers_per_gather": 0}
        with transaction(self.source, self.selection.origin, self.snapshot, **settings) as tx:
            yield from self.batches_in(tx)

    def batches_in(self, tx: Transaction) -> Iterator[Batch]:
        times = TimeSpelling(self.source.timezone, self.time_format)
        for raw in tx.stream(self.sql):
            if raw.num_rows:
                arrays = packing.unpack(raw, len(self.packed)) if self.packed else raw.columns
                yield self.selection.batch(dict(zip(self.fields + self.packed, arrays, strict=True)), times)


def describe(source: Source, dataset: Dataset) -> dict[str, ColumnInfo]:
    with transaction(source, dataset.origin) as tx:
        return relation_of(tx, dataset).columns


def read(source: Source, dataset: Dataset, wanted: Wanted, where: Where) -> Iterator[Batch]:
    with transaction(source, dataset.origin) as tx:
        relation = relation_of(tx, dataset)
        selection = select(relation.columns, wanted, where, dataset.origin)
        yield from _read(source, dataset, relation, selection, condition(tx, relation, selection.where)).batches_in(tx)


@contextmanager
def split(source: Source, dataset: Dataset, wanted: Wanted, where: Where, parts: int) -> Iterator[list[Part]]:
    with transaction(source, dataset.origin, idle_in_transaction_session_timeout=0, **BY_INDEX) as tx:
        relation = relation_of(tx, dataset)
        selection = select(relation.columns, wanted, where, dataset.origin)
        rows = condition(tx, relation, selection.where)
        whole = _read(source, dataset, relation, selection, rows)
        if isinstance(where, Equals) and where.ids:
            whole = replace(whole, sql=f"{whole.sql} AND {_has_id(relation, selection, where.ids)}")
        elif shares := _shares(tx, relation, selection, rows, parts):
            [(snapshot,)] = tx.rows("SELECT pg_export_snapshot()")
            yield [replace(whole, sql=f"{whole.sql} AND {share}", snapshot=snapshot) for share in shares]
            return
    yield [whole]


def tables(source: Source) -> list[str]:
    """The tables and views that this role may read, as they are written in a query."""
    with transaction(source, "the list of tables") as tx:
        return _readable(tx)


def table_sql(source: Source, dataset: Dataset) -> str:
    with transaction(source, dataset.origin) as tx:
        return relation_of(tx, dataset).sql


def relation_of(tx: Transaction, dataset: Dataset) -> Relation:
    sql, stored = _find_table(tx, dataset.table) if dataset.table else (subquery(dataset.query or ""), False)
    schema = tx.table(f"SELECT * FROM {sql} s LIMIT 0").schema
    require_distinct(schema.names, dataset.origin)
    return Relation(sql, {field.name: _info(field) for field in schema}, stored)


def condition(tx: Transaction, relation: Relation, where: Where) -> str:
    """Compares the bare column with a constant, so that an index on it serves."""
    if where is None:
        return "true"
    name, info = f"s.{identifier(where.column)}", relation.columns[where.column]
    if isinstance(where, Between):
        if info.type not in ("date", "time"):
            return "true"
        # The casts apply the exact bounds. A day's slack covers every zone that a naive time may be in.
        slack = timedelta(0) if info.native == "timestamptz" else timedelta(days=1)
        bounds = [(">=", where.after and where.after - slack), ("<=", where.until and where.until + slack)]
        return " AND ".join(f"{name} {sign} '{at.isoformat()}'" for sign, at in bounds if at) or "true"
    if where.padded and info.native in _TEXTS:
        return f"btrim({name}, E' \\t\\r\\n') = {literal(where.key)}"
    value = _constant(tx, relation, where)
    return f"{name} = {value}" if value else "false"


def _constant(tx: Transaction, relation: Relation, where: Equals) -> str | None:
    """The key as an SQL constant; None if the column cannot hold it."""
    info = relation.columns[where.column]
    if info.type in ("date", "time"):
        try:
            moment = datetime.fromisoformat(where.key)
        except ValueError:
            return None
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return f"'{moment.isoformat()}'::{'timestamptz' if info.native == 'timestamptz' else 'timestamp'}"
    if info.native not in _TEXTS:
        tx.execute("SAVEPOINT key")
        try:
            tx.execute(f"SELECT s.{identifier(where.column)} = {literal(where.key)} FROM {relation.sql} s LIMIT 0")
        except QueryError as error:
            if not error.sqlstate.startswith("22"):
                raise
            tx.execute("ROLLBACK TO key")
            return None
        tx.execute("RELEASE key")
    return literal(where.key)


def _read(source: Source, dataset: Dataset, relation: Relation, selection: Selection, rows: str) -> Read:
    exact = {column for column, kind in selection.wanted.values() if kind != "number"}
    needed = {column for column, _ in selection.wanted.values()}
    if isinstance(selection.where, Between):
        needed.add(selection.where.column)
        exact.add(selection.where.column)
    sent = {column: relation.sent(column, column not in exact) for column in selection.columns if column in needed}
    numbers = [name for name in sent if name not in exact and relation.columns[name].type in ("integer", "number")]
    packed = numbers if len(numbers) >= packing.LEAST_PACKED else []
    fields = [name for name in sent if name not in packed]
    parts = [sent[name] for name in fields] + ([packing.pack([sent[name] for name in packed])] if packed else [])
    sql = f"SELECT {', '.join(parts)} FROM {relation.sql} s WHERE {rows}"
    return Read(source, selection, sql, fields, packed, dataset.time_format)


def _has_id(relation: Relation, selection: Selection, ids: Sequence[str]) -> str:
    column = next(column for column, kind in selection.wanted.values() if kind == "id")
    cast = "bigint" if relation.columns[column].type == "integer" else "text"
    return f"{relation.sent(column)} IN (SELECT unnest(ARRAY[{', '.join(map(literal, ids))}]::{cast}[]))"


def _shares(tx: Transaction, relation: Relation, selection: Selection, rows: str, parts: int) -> list[str]:
    """Conditions of which each row meets exactly one. Empty where the read is better left whole."""
    ids = [column for column, kind in selection.wanted.values() if kind == "id"]
    if parts < 2 or not (relation.stored or (ids and _only_filters(tx, relation))):
        return []
    least = ROWS_TO_SPLIT * _USUAL_COLUMNS // max(_USUAL_COLUMNS, len(selection.columns))
    if not tx.rows(f"SELECT 1 FROM {relation.sql} s WHERE {rows} OFFSET {least} LIMIT 1"):
        return []
    if not relation.stored:
        hashed = f"(coalesce(hashtext(s.{identifier(ids[0])}::text), 0) & {2**31 - 1})"
        return [f"{hashed} % {parts} = {part}" for part in range(parts)]
    first, last = _pages(tx, relation, selection.where)
    cuts = [f"'({first + (last - first) * part // parts},0)'::tid" for part in range(1, parts)]
    # The outer shares are open-ended, so a poor guess of the pages costs balance and never a row.
    return [
        f"s.ctid < {cuts[0]}",
        *(f"s.ctid >= {a} AND s.ctid < {b}" for a, b in pairwise(cuts)),
        f"s.ctid >= {cuts[-1]}",
    ]


def _only_filters(tx: Transaction, relation: Relation) -> bool:
    """Each part runs the query for itself. It would repeat a join or a sort, and might draw other rows by a limit."""
    plan = plan_of(tx, f"SELECT * FROM {relation.sql} s")
    return plan.nodes <= _PLAIN_STEPS and plan.settled


def _pages(tx: Transaction, relation: Relation, where: Where) -> tuple[int, int]:
    """About where in the table the rows begin and end."""
    page = f"SELECT (s.ctid::text::point)[0]::bigint FROM {relation.sql} s"
    if isinstance(where, Equals) and has_index(tx, relation, where.column):
        # A B-tree keeps equal keys in the order of their places.
        name, key = f"s.{identifier(where.column)}", _constant(tx, relation, where)
        [(first, last)] = tx.rows(
            f"SELECT ({page} WHERE {name} >= {key} ORDER BY {name} LIMIT 1),"
            f" ({page} WHERE {name} <= {key} ORDER BY {name} DESC LIMIT 1)"
        )
        return min(first, last), max(first, last)
    table = f"{literal(relation.sql)}::regclass"
    largest = f"(SELECT max(pg_relation_size(relid)) FROM pg_partition_tree({table}))"
    [(pages,)] = tx.rows(f"SELECT coalesce({largest}, pg_relation_size({table})) / current_setting('block_size')::int")
    return 0, pages


def has_index(tx: Transaction, relation: Relation, column: str) -> bool:
    """Whether the next value of the column can be looked up. The transaction must have BY_INDEX set."""
    name = f"s.{identifier(column)}"
    plan = plan_of(tx, f"SELECT * FROM {relation.sql} s WHERE {name} IS NOT NULL ORDER BY {name} LIMIT 1")
    return not plan.nodes & {"Seq Scan", "Sort", "Aggregate", "Foreign Scan", "Function Scan", "CTE Scan"}


def _find_table(tx: Transaction, name: str) -> tuple[str, bool]:
    """The name as written if there is such a table, else as Postgres folds it."""
    parts = re.findall(r'"((?:[^"]|"")+)"|([^."]+)', name)[-2:]
    spellings = [
        ".".join(identifier(quoted.replace('""', '"') or spell(bare.strip())) for quoted, bare in parts) or '"?"'
        for spell in (str, str.lower)
    ]
    found = tx.rows(
        "SELECT format('%s.%I', relnamespace::regnamespace, relname), relkind IN ('r', 'p', 'm') FROM pg_class"
        f" WHERE oid = coalesce({', '.join(f'to_regclass({literal(spelling)})' for spelling in spellings)})"
    )
    if not found:
        raise InputError(f"There is no table or view {name!r} in Postgres. {suggest(name, _readable(tx))}")
    return found[0][0], found[0][1]


def _readable(tx: Transaction) -> list[str]:
    found = tx.rows(
        "SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
        " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$)'"
        " AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') ORDER BY 1"
    )
    return [name for (name,) in found]


def _info(field: pa.Field) -> ColumnInfo:
    native = field.metadata[b"POSTGRESQL:type"].decode()
    return ColumnInfo("unsupported" if pa.types.is_nested(field.type) else _TYPE_OF.get(native, "text"), native)
