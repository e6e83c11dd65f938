"""A store that any release wrote must open whole in every later one."""

import lzma
import shutil
from pathlib import Path
from typing import get_args

import pytest

from monitor.checks.actuals import ActualsVerdict
from monitor.checks.outlook import OutlookSums
from monitor.config.load import load_settings
from monitor.results.estimates import EstimateVerdict
from monitor.results.gate import GateVerdict
from monitor.results.holdout import ArmsVerdict, HoldoutVerdict
from monitor.results.performance import Actuals, PerformanceVerdict
from monitor.results.retraining import Shadow
from monitor.stats.arms import ArmsSums
from monitor.stats.estimation import Estimator
from monitor.stats.grid import Grid
from monitor.stats.holdout import HoldoutSums
from monitor.stats.paired import PairedSums
from monitor.stats.performance import Baseline, PerformanceSums
from monitor.stats.summary import Profile, Summary
from monitor.store import evaluations, references, runs
from monitor.store.database import REVISION, open_store
from monitor.store.schema import decode
from tests.support.projects import scorewatch

FORMATS = Path(__file__).parent / "formats"
STAGES = {
    "scan": Summary,
    "gate": GateVerdict,
    "arms-sums": ArmsSums,
    "arms": ArmsVerdict,
    "estimate-sums": OutlookSums,
    "estimate": EstimateVerdict,
    "join": ActualsVerdict,
    "actuals": Actuals,
    "performance-sums": PerformanceSums,
    "performance": PerformanceVerdict,
    "holdout-sums": HoldoutSums,
    "holdout-total": HoldoutSums,
    "holdout": HoldoutVerdict,
    "shadow": Shadow,
    "paired-sums": PairedSums,
}
PARTS = {"profile": Profile, "grid": Grid, "baseline": Baseline, "estimator": Estimator}


@pytest.fixture(params=sorted({REVISION, *(path.name for path in FORMATS.glob("[0-9]*"))}))
def folder(request, tmp_path):
    shutil.copy(FORMATS / request.param / "scorewatch.toml", tmp_path)
    (tmp_path / ".scorewatch").mkdir()
    (tmp_path / ".scorewatch/store.db").write_bytes(
        lzma.decompress((FORMATS / request.param / "store.db.xz").read_bytes())
    )
    return tmp_path


def test_every_payload_loads(folder):
    with open_store(load_settings(folder / "scorewatch.toml")) as store, store.read() as connection:
        keys = [result.run for result in runs.results(connection, "churn", 100)]
        stored = evaluations.payloads(connection, "churn", keys, get_args(evaluations.Stage))
        assert {stage for (_, stage, _), payload in stored.items() if decode(STAGES[stage], payload)} == set(STAGES)
        assert all(references.load(connection, kind, "churn", "v1", part) for part, kind in PARTS.items())


def test_work_goes_on_from_it(folder):
    assert [run["gate"] for run in scorewatch(folder, "runs", "churn", "--json")] == ["pass"] * 6 + ["block"]
    assert [alert["kind"] for alert in scorewatch(folder, "alerts", "list", "--json")] == ["bad-data"]
    assert [request["state"] for request in scorewatch(folder, "retrain", "list", "--json")] == ["shadow"]
    assert scorewatch(folder, "compare", "churn", "--challenger", "v2", "--json")["rows"] > 0
    assert scorewatch(folder, "accept", "churn", "2025-02-17", "--reason", "Minutes.", "--json")["gate"] == "warn"
