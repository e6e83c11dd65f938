"""Reading a dataset whole, for tests."""

from monitor.config.datasets import Dataset
from monitor.sources.datasets import describe, read


def values(source, dataset, column, kind, where=None):
    batches = read(source, Dataset(**dataset), {"value": (column, kind)}, where)
    return [value for batch in batches for value in batch.data["value"].to_pylist()]


def types(source, dataset):
    return {name: info.type for name, info in describe(source, Dataset(**dataset)).items()}
