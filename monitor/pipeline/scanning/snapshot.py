"""The narrow copy of a run that outlives the source's rows: who was scored, how, and in which arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from monitor.config.model import Model
from monitor.config.values import Scalar
from monitor.errors import InputError
from monitor.pipeline.scanning.chunks import Columns, Readable, key_of, reading
from monitor.pipeline.scanning.counting import usable
from monitor.sources.datasets import ColumnInfo
from monitor.sources.values import is_same
from monitor.stats.arrays import decoded, encoded, to_arrow
from monitor.stats.ids import Hashes, among, id_hashes, row_hashes

HOLDOUT = "holdout"
_TREATMENT = "treatment"  # the one arm of a holdout that is a list of ids


@dataclass(frozen=True)
class Arms:
    holdout: NDArray[np.bool_]
    treatment: NDArray[np.bool_]
    arm: pa.Array


def arm_columns(model: Model, available: Mapping[str, ColumnInfo]) -> Columns:
    column = model.holdout and model.holdout.column
    return reading("level", [column] if column and column in available else [])


def identity_columns(model: Model, run: Readable) -> Columns:
    """Those that the fingerprint covers."""
    levels = [model.predictions.version, model.holdout.column if model.holdout else None, model.treated_column]
    run.require([model.id, *levels])
    scores = usable(model.score_columns, "number", run.available)
    return reading("id", [model.id]) | reading("number", scores) | reading("level", filter(None, levels))


def arms_in(model: Model, chunk: pa.Table) -> Arms | None:
    """By the holdout's column. A row with no value in it is in neither arm."""
    holdout = model.holdout
    if not (holdout and holdout.column and key_of(holdout.column, "level") in chunk.column_names):
        return None
    names, codes = encoded(chunk[key_of(holdout.column, "level")])
    levels = names.to_pylist()
    control = _marked(levels, [holdout.control])[codes]
    treatment = (_marked(levels, holdout.treatment)[codes] if holdout.treatment else codes >= 0) & ~control
    return Arms(control, treatment, decoded(levels, np.where(treatment, codes, -1)))


def arms_by_list(hashes: Hashes, members: Hashes) -> Arms:
    holdout = among(hashes, members)
    return Arms(holdout, ~holdout, decoded([_TREATMENT], -holdout.astype(np.int32)))


def snapshot_of(model: Model, chunk: pa.Table, arms: Arms | None) -> pa.Table:
    """A score or segment that the chunk lacks is null."""
    names = set(chunk.column_names)

    def column(name: str, of_type: pa.DataType) -> pa.Array | pa.ChunkedArray:
        key = key_of(name, "number" if of_type == pa.float64() else "level")
        return chunk[key] if key in names else pa.nulls(len(chunk), of_type)

    columns = {
        "id": chunk[key_of(model.id, "id")],
        "version": decoded(*versions_in(model, chunk)),
        **{f"score_{at}": column(name, pa.float64()) for at, name in enumerate(model.score_columns)},
    }
    if arms:
        columns |= {HOLDOUT: to_arrow(arms.holdout), "arm": arms.arm}
    if treated := model.treated_column:
        columns["treated"] = to_arrow(_yes_or_no(treated, chunk[key_of(treated, "level")]))
    if model.predictions.rule_score:
        columns["rule_score"] = column(model.predictions.rule_score, pa.float64())
    return pa.table(columns | {f"segment_{at}": column(name, pa.string()) for at, name in enumerate(model.segments)})


def versions_in(model: Model, chunk: pa.Table) -> tuple[list[str], NDArray[np.int32]]:
    """The versions, some perhaps unused, and each row's. A row without one has the version ""."""
    if not model.predictions.version:
        return [""], np.zeros(len(chunk), np.int32)
    names, codes = encoded(chunk[key_of(model.predictions.version, "level")])
    versions = list(dict.fromkeys([*names.to_pylist(), ""]))
    return versions, np.where(codes < 0, np.int32(versions.index("")), codes)


def score_hashes(model: Model, snapshot: pa.Table, hashes: Hashes) -> Hashes:
    return row_hashes(hashes, (snapshot[f"score_{at}"] for at in range(len(model.score_columns))))


def identity_hashes(model: Model, snapshot: pa.Table, scored: Hashes | None = None) -> Hashes:
    """One for each row. A list of the holdout's ids is left out, so that editing it rewrites no past run."""
    if scored is None:
        scored = score_hashes(model, snapshot, id_hashes(snapshot["id"]))
    names = ["version"] if model.predictions.version else []
    names += [HOLDOUT, "arm"] if model.holdout and model.holdout.column else []
    names += ["treated"] if model.treated_column else []
    # A snapshot taken under other settings may lack some; its rows then match none.
    return row_hashes(scored, (snapshot[name] for name in names if name in snapshot.column_names))


def snapshot_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    numbers = {"id", "rule_score", *(name for name in schema.names if name.startswith("score_"))}
    return pq.ParquetWriter(
        path,
        schema,
        compression={name: "none" if name in numbers - {"id"} else "zstd" for name in schema.names},
        use_dictionary=[name for name in schema.names if name not in numbers],
        column_encoding={"id": "DELTA_BINARY_PACKED"} if schema.field("id").type == pa.int64() else None,
        write_statistics=False,
        store_schema=False,  # so that text is read back as plain strings, however it arrived
    )


def read_snapshot(files: Sequence[Path], columns: list[str] | None = None) -> Iterator[pa.Table]:
    for path in files:
        with pq.ParquetFile(path) as file:
            yield from (file.read_row_group(group, columns) for group in range(file.num_row_groups))


def _marked(levels: Sequence[str], wanted: Sequence[Scalar]) -> NDArray[np.bool_]:
    """With a last place for the missing level, -1."""
    return np.array([*(any(is_same(level, value) for value in wanted) for level in levels), False])


def _yes_or_no(name: str, column: pa.ChunkedArray) -> NDArray[np.bool_]:
    names, codes = encoded(column)
    levels = names.to_pylist()
    if (neither := ~_marked(levels, [True, False])[codes] & (codes >= 0)).any():
        raise InputError(
            f"The column {name!r} says who got the action, but holds {levels[codes[neither][0]]!r}. "
            "Make it true or false, 1 or 0, or yes or no, with a query if need be."
        )
    return _marked(levels, [True])[codes]
