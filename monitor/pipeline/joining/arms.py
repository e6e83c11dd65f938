"""Reads what the checks of the holdout need: this run's arms, and who was in which arm before."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from monitor.config.model import Model
from monitor.pipeline.joining.cohort import load_cohort
from monitor.pipeline.scanning.snapshot import HOLDOUT, read_snapshot
from monitor.results.run import DecisionValues
from monitor.sources.actuals import read_treated
from monitor.sources.source import Source
from monitor.stats.arms import ArmsSums, Membership, count_arms
from monitor.stats.arrays import to_numpy
from monitor.stats.ids import id_hashes


def summarise_arms(
    source: Source,
    model: Model,
    key: str,
    version: str,
    snapshot: list[Path],
    previous: list[list[Path]],
    decision: DecisionValues,
    acting: bool,
) -> ArmsSums | None:
    """`previous`: the last few runs' snapshots, newest first. None for a run that was scanned without its arms."""
    assert model.holdout
    cohort, rows = load_cohort(model, version, snapshot)
    if rows.holdout is None:
        return None
    if offers := model.treatments:
        treated = cohort.among(read_treated(source, model, offers, key))
        rows = replace(rows, treated=treated if treated.any() else None)  # they may not have been sent yet
    with_arms = (files for files in previous if HOLDOUT in pq.read_schema(files[0]).names)
    return count_arms(cohort.hashes, rows, map(_membership, with_arms), decision, acting)


def _membership(snapshot: list[Path]) -> Membership:
    ids, holdout = [], []
    for chunk in read_snapshot(snapshot, ["id", HOLDOUT]):
        ids.append(id_hashes(chunk["id"]))
        holdout.append(to_numpy(chunk[HOLDOUT], False))
    return Membership(np.concatenate(ids), np.concatenate(holdout))
