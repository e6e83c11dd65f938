"""Writes a simulation out as a project: its data, in files or in Postgres, and a scorewatch.toml."""

import json
from pathlib import Path

import adbc_driver_postgresql.dbapi as adbc
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from psycopg.sql import Identifier

from monitor.demo.simulator import SEGMENTS, Run, Simulation

URL_VARIABLE = "SCOREWATCH_DEMO_URL"

_KEYS = ["customer_id", "scored_on"]
_SCORING = ["scored_at", "model_version", "churn_probability", "in_holdout", "got_offer", "rule_score"]
_INDEXES = {
    "predictions": "scored_on, scored_at",
    "features": "scored_on, customer_id",
    "cancellations": "cancelled_at",
    "complaints": "filed_at",
}
_CONFIG = """\
{source}[models.churn]
id = "customer_id"
score = "churn_probability"
segments = {segments}
champion = "v1"

[models.churn.reference]
{reference}
label = "churned"
version = "model_version"

[models.churn.predictions]
{predictions}
run = "scored_on"
time = "scored_at"
version = "model_version"
rule_score = "rule_score"
settle = "0s" # each run is written in one piece

[models.churn.actuals]
{cancellations}
event_time = "cancelled_at"
window = "30d"

[models.churn.holdout]
column = "in_holdout"
share = {share}
treated = "got_offer"

[models.churn.guardrails.complaints]
{complaints}
event_time = "filed_at"

[models.churn.decision]
{decision}
{extra}"""


def write_files(simulation: Simulation, folder: Path, from_week: int = 0, extra: str = "") -> Path:
    """Returns the config's path. `from_week` adds to an earlier call's runs; `extra` is further TOML."""
    data = folder / "data"
    (data / "predictions").mkdir(parents=True, exist_ok=True)
    for run in _runs_from(simulation, from_week):
        _write_parquet(run.table(), data / "predictions" / f"{run.key}.parquet")
    origins = {"predictions": 'file = "data/predictions/*.parquet"'}
    for name, table in _side_tables(simulation).items():
        _write_parquet(table, data / f"{name}.parquet")
        origins[name] = f'file = "data/{name}.parquet"'
    return _write_config(simulation, folder, extra, source="", **origins)


def write_postgres(
    simulation: Simulation, folder: Path, url: str, schema: str, from_week: int = 0, extra: str = ""
) -> Path:
    """As `write_files`, into five tables of `schema`. The config takes the URL from URL_VARIABLE."""
    side_tables = _side_tables(simulation)
    if len({tuple(values.dtype.kind for values in run.features.values()) for run in simulation.runs}) > 1:
        from_week = 0  # the columns changed on the way, so the tables are made anew
    named = {name: Identifier(schema, name).as_string() for name in [*_INDEXES, "reference"]}
    with adbc.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {Identifier(schema).as_string()}")
        for name, table in side_tables.items():
            cursor.adbc_ingest(name, table, mode="replace", db_schema_name=schema)
        if runs := _runs_from(simulation, from_week):
            for name, table in _run_tables(runs).items():
                cursor.adbc_ingest(name, table, mode="append" if from_week else "replace", db_schema_name=schema)
        for name, columns in _INDEXES.items():
            cursor.execute(f"CREATE INDEX IF NOT EXISTS {name}_lookup ON {named[name]} ({columns})")
            cursor.execute(f"ANALYZE {named[name]}")
        connection.commit()
    joined = f"SELECT * FROM {named['predictions']} LEFT JOIN {named['features']} USING ({', '.join(_KEYS)})"
    return _write_config(
        simulation,
        folder,
        extra,
        source=f'[source]\nurl = "${{{URL_VARIABLE}}}"\n\n',
        predictions=f"query = {json.dumps(joined)}",
        **{name: f"table = {json.dumps(f'{schema}.{name}')}" for name in side_tables},
    )


def _runs_from(simulation: Simulation, week: int) -> list[Run]:
    return [run for run in simulation.runs if run.week >= week]


def _side_tables(simulation: Simulation) -> dict[str, pa.Table]:
    return {
        "reference": pa.concat_tables(simulation.references.values()),
        "cancellations": simulation.cancellations(),
        "complaints": simulation.complaints(),
    }


def _run_tables(runs: list[Run]) -> dict[str, pa.Table]:
    predictions, features = [], []
    for run in runs:
        table = run.table()
        predictions.append(table.select(_KEYS + _SCORING))
        features.append(table.drop_columns(_SCORING).take(np.unique(run.ids, return_index=True)[1]))
    # A column has one type in a table, so one that turned into text is text in all runs.
    text = {field.name for table in features for field in table.schema if field.type == pa.string()}
    features = [
        table.cast(pa.schema(f.with_type(pa.string()) if f.name in text else f for f in table.schema))
        for table in features
    ]
    return {
        "predictions": pa.concat_tables(predictions),
        "features": pa.concat_tables(features, promote_options="default"),
    }


def _write_parquet(table: pa.Table, path: Path) -> None:
    """In one step, since a running monitor may be reading the folder."""
    unfinished = path.with_suffix(".part")
    pq.write_table(table, unfinished)
    unfinished.replace(path)


def _write_config(simulation: Simulation, folder: Path, extra: str, **origins: str) -> Path:
    decision = simulation.decision.model_dump(exclude_none=True)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "scorewatch.toml"
    text = _CONFIG.format(
        segments=json.dumps(SEGMENTS),
        share=simulation.holdout_share,
        decision="".join(f"{key} = {value:g}\n" for key, value in decision.items()),
        extra=extra,
        **origins,
    )
    path.write_text(text, encoding="utf-8")
    return path
