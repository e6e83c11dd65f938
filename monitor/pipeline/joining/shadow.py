"""Lines up each challenger's scores with the champion's, from a run's snapshot."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from monitor.config.model import Model
from monitor.results.retraining import Shadow
from monitor.results.run import DecisionValues
from monitor.stats.arrays import encoded, to_numpy, whole
from monitor.stats.shadow import shadow_of


def summarise_shadow(model: Model, version: str, snapshot: list[Path], decision: DecisionValues) -> dict[str, Shadow]:
    """By challenger. `version` is the run's champion."""
    columns = [f"score_{index}" for index in range(len(model.score_columns))]
    if not columns:
        return {}
    table = pq.read_table(snapshot, columns=["id", "version", *columns], filters=pc.field("id").is_valid())
    names, versions = encoded(table["version"])
    ids = whole(table["id"]).dictionary_encode()
    customer = to_numpy(ids.indices)
    values = np.column_stack([to_numpy(table[column]) for column in columns])

    scores = {}
    for code, name in enumerate(names.to_pylist()):
        aligned = np.full((len(ids.dictionary), len(columns)), np.nan)
        aligned[customer[versions == code]] = values[versions == code]
        scores[name] = aligned if model.classes else aligned[:, 0]
    if (champion := scores.pop(version, None)) is None:
        return {}
    return {name: shadow_of(champion, score, decision) for name, score in scores.items()}
