"""Arrow tables in memory, profiled and summarised by the same code as a source's rows."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import pyarrow as pa

from monitor.config.model import Model
from monitor.pipeline.chunks import Columns, Readable, chunks
from monitor.pipeline.compute import thread_count
from monitor.pipeline.counting import Counting
from monitor.pipeline.parts import Counted, Plan, count_chunk
from monitor.pipeline.reference import profile_parts
from monitor.sources.columns import ROWS_TO_SPLIT, Batch
from monitor.sources.frames import describe_table, read_table
from monitor.stats.grid import Grid
from monitor.stats.summary import Profile, Summary


@dataclass(frozen=True)
class _TablePart:
    table: pa.Table
    columns: Columns

    def batches(self) -> Iterator[Batch]:
        return read_table(self.table, self.columns)


def in_memory(table: pa.Table, origin: str = "the table") -> Readable:
    rows = max(len(table) // thread_count() + 1, ROWS_TO_SPLIT)
    slices = [table.slice(start, rows) for start in range(0, len(table), rows)]
    return Readable(
        origin, describe_table(table), lambda columns: nullcontext([_TablePart(own, columns) for own in slices])
    )


def profile_table(model: Model, table: pa.Table) -> tuple[Profile, Grid]:
    """The table holds one version's reference, and at least one row."""
    built = profile_parts(model, in_memory(table), thread_count())
    assert built
    return built.profile, built.grid


def summarise_table(model: Model, grid: Grid, table: pa.Table) -> Summary:
    """The table holds one version's rows of one run, so it needs no version column."""
    model = model.model_copy(update={"predictions": model.predictions.model_copy(update={"version": None})})
    run, counted = in_memory(table), Counted()
    plan = Plan(model, {"": Counting(model, grid, run.available)})
    for chunk in chunks(_TablePart(table, plan.columns(run)).batches()):
        count_chunk(plan, chunk, counted)
    return counted.summaries(plan).get("", Summary(rows=0))
