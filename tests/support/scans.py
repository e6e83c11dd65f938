"""A reference and one run, "r", in files, to be profiled and scanned without a store."""

import numpy as np
import pandas as pd

from monitor.config.settings import Compute
from monitor.pipeline.scanning.reference import build_reference
from monitor.pipeline.scanning.scan import scan_run
from monitor.sources.source import Source
from tests.support.projects import make_model


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    hours = rng.lognormal(size=rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "score": 1 / (1 + hours * rng.lognormal(sigma=0.3, size=rows)),
            "hours": hours * rng.choice([1, 0, np.nan], rows, p=[0.8, 0.15, 0.05]),
            "tickets": rng.poisson(1, rows),
            "plan": rng.choice(["basic", "plus", None], rows),
            "arm": rng.choice(["none", "mail", "call", None], rows),
            "offered": rng.random(rows) < 0.2,
        }
    )


class Files:
    """`keys` override the model's."""

    def __init__(self, folder, reference, run, /, **keys):
        self.folder, self.keys = folder, keys
        self.model = self.model_with()
        reference.to_parquet(folder / "reference.parquet", index=False)
        self.write_run(run)

    def model_with(self, **keys):
        return make_model(self.folder, **self.keys | keys)

    def write_run(self, run):
        run.assign(run="r").to_parquet(self.folder / "predictions.parquet", index=False)

    def reference(self, version=""):
        return build_reference(Source(), self.model, version)

    def scan(self, key="r", **options):
        def grid_for(version):
            return (built := self.reference(version)) and built.grid

        return scan_run(Source(), self.model, key, grid_for, self.folder / "snapshot", Compute(), **options)


def as_json(scan):
    return scan.fingerprint, {version: summary.model_dump_json() for version, summary in scan.summaries.items()}
