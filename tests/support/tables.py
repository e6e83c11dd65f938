"""Arrow tables, profiled and summarised by the scan's own code without a source."""

from monitor.pipeline.scanning.chunks import chunks
from monitor.pipeline.scanning.compute import thread_count
from monitor.pipeline.scanning.counting import Counting
from monitor.pipeline.scanning.memory import in_memory
from monitor.pipeline.scanning.parts import Counted, Plan, count_chunk
from monitor.pipeline.scanning.reference import profile_parts
from monitor.sources.frames import read_table
from monitor.stats.summary import Summary


def profile_table(model, table):
    """The profile and the grid. The table holds one version's reference, and at least one row."""
    built = profile_parts(model, in_memory(table, "the table"), thread_count())
    return built.profile, built.grid


def summarise_table(model, grid, table):
    """The table holds one version's rows of one run, so it needs no version column."""
    model = model.model_copy(update={"predictions": model.predictions.model_copy(update={"version": None})})
    run, counted = in_memory(table, "the table"), Counted()
    plan = Plan(model, {"": Counting(model, grid, run.available)})
    for chunk in chunks(read_table(table, plan.columns(run))):
        count_chunk(plan, chunk, counted)
    return counted.summaries(plan).get("", Summary(rows=0))
