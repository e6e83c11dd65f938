"""The generated tables, and the configuration that watches them."""

import zlib
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa

from tests.support.postgres import load, sql

FIRST_RUN = date(2026, 1, 5)
DRIFTED = {"float_0", "text_0"}  # in the last run
URL_VARIABLE = "SCOREWATCH_BENCH_URL"

# A table of 28 features has these; a wider one repeats them.
_KINDS = ["float"] * 16 + ["count"] * 6 + ["text"] * 5 + ["flag"]
_LEVELS = [3, 8, 20, 50, 200]
_CELLS_AT_A_TIME = 8_000_000


@dataclass(frozen=True)
class Workload:
    rows: int
    reference_rows: int
    runs: int = 2
    features: int = 28
    most_levels: int = _LEVELS[-1]
    awkward: bool = False  # UUID ids and NUMERIC columns
    joined: bool = False  # scores and features are two tables

    @property
    def schema(self):
        return f"scorewatch_bench_{zlib.crc32(repr(self).encode()):08x}"

    @property
    def keys(self):
        return [str(FIRST_RUN + timedelta(weeks=week)) for week in range(self.runs)]

    @property
    def names(self):
        kinds = [_KINDS[at % len(_KINDS)] for at in range(self.features)]
        return [f"{kind}_{kinds[:at].count(kind)}" for at, kind in enumerate(kinds)]

    @property
    def predictions(self):
        if self.joined:
            return f"SELECT * FROM {self.schema}.scores JOIN {self.schema}.predictions USING (id, run)"
        return f"SELECT * FROM {self.schema}.predictions"

    @property
    def last_run(self):
        return f"{self.predictions} WHERE run = '{self.keys[-1]}'"

    @property
    def reference(self):
        return f"SELECT * FROM {self.schema}.reference"

    def config(self):
        origin = f'query = "{self.predictions}"' if self.joined else f'table = "{self.schema}.predictions"'
        return f"""
            [source]
            url = "${{{URL_VARIABLE}}}"
            [models.bench]
            id = "id"
            score = "score"
            segments = ["text_0", "text_1"]
            reference = {{ table = "{self.schema}.reference", label = "label" }}
            predictions = {{ {origin}, run = "run" }}
            actuals = {{ table = "{self.schema}.events", event_time = "at" }}
            holdout = {{ column = "in_holdout" }}
            decision = {{ threshold = 0.15, value_saved = 240, save_rate = 0.25, offer_cost = 5 }}
        """

    def create(self, url):
        """Unless an earlier call has left the tables there."""
        if sql(url, "SELECT to_regclass(%s)", [f"{self.schema}.complete"])[0][0]:
            return
        sql(url, f"DROP SCHEMA IF EXISTS {self.schema} CASCADE; CREATE SCHEMA {self.schema}")
        url += f"{'&' if '?' in url else '?'}options=-csearch_path%3D{self.schema}"
        rng = np.random.default_rng(0)
        for table in self._pieces(rng, self.reference_rows, drifted=False):
            label = rng.random(len(table)) < table["score"].to_numpy()
            load(url, "reference", table.drop_columns("in_holdout").append_column("label", pa.array(label)))
        for key in self.keys:
            for table in self._pieces(rng, self.rows, drifted=key == self.keys[-1]):
                load(url, "predictions", table.append_column("run", pa.repeat(date.fromisoformat(key), len(table))))
                if key == self.keys[0]:
                    load(url, "events", _events(rng, table))
        self._finish(url)

    def _pieces(self, rng, rows, drifted):
        step = _CELLS_AT_A_TIME // self.features
        for start in range(0, rows, step):
            ids = np.arange(start, min(start + step, rows))
            columns = {name: self._column(rng, name, len(ids), drifted and name in DRIFTED) for name in self.names}
            risk = 0.8 * columns["float_4"].to_numpy() + 0.3 * columns["count_0"].to_numpy() - 3.5
            yield pa.table({"id": ids, "score": 1 / (1 + np.exp(-risk)), "in_holdout": ids % 20 == 0, **columns})

    def _column(self, rng, name, rows, drifted):
        kind, number = name.split("_")[0], int(name.split("_")[1])
        if kind == "flag":
            return pa.array(rng.random(rows) < 0.3)
        if kind == "count":
            return pa.array(rng.poisson(1 + 3 * (number % 6), rows).astype(np.int32))
        if kind == "text":
            levels = [*_LEVELS[:-1], self.most_levels][number % len(_LEVELS)]
            codes = (rng.random(rows) ** (1 if drifted else 2) * levels).astype(np.int32)
            return pa.array([f"level {level}" for level in range(levels)]).take(codes)
        if number % 4 == 0:
            return pa.array(rng.normal(0.5 * drifted, 1, rows))
        if number % 4 == 1:
            return pa.array(rng.lognormal(3, 1, rows), mask=rng.random(rows) < 0.1)
        if number % 4 == 2:
            return pa.array(rng.gamma(2, 20, rows).round(2), mask=rng.random(rows) < 0.02)
        return pa.array(rng.exponential(10, rows) * (rng.random(rows) < 0.7))

    def _finish(self, url):
        if self.awkward:
            ids = ["ALTER id TYPE uuid USING md5(id::text)::uuid"]
            numbers = [f"ALTER {name} TYPE numeric(12, 4)" for name in self.names if name.startswith("float")]
            for table, changes in (("reference", ids + numbers), ("predictions", ids + numbers), ("events", ids)):
                sql(url, f"ALTER TABLE {table} {', '.join(changes)}")
        if self.joined:
            sql(url, "CREATE TABLE scores AS SELECT id, run, score, in_holdout FROM predictions")
            sql(url, "CREATE INDEX ON scores (run); ALTER TABLE predictions DROP score, DROP in_holdout")
        sql(url, "CREATE INDEX ON predictions (run); CREATE INDEX ON events (at)")
        sql(url, f"VACUUM (FREEZE, ANALYZE) reference, predictions, events{', scores' if self.joined else ''}")
        sql(url, "CREATE TABLE complete ()")


def _events(rng, run):
    """As the first run's scores foretell, at a steady rate from a week before it until its window has closed."""
    days = rng.uniform(0, 30, len(run)) / np.maximum(run["score"].to_numpy(), 1e-9)
    days = np.concatenate([days, days - 7])
    kept = np.concatenate([days[: len(run)] < 33, days[len(run) :] < 0])
    at = np.datetime64(FIRST_RUN, "us") + (days[kept] * 86400e6).astype("timedelta64[us]")
    return pa.table({"id": np.tile(run["id"].to_numpy(), 2)[kept], "at": at})
