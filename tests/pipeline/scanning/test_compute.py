"""Scans on a real Dask cluster of two processes, and on threads."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.config.settings import Compute
from monitor.errors import ScorewatchError
from monitor.pipeline.scanning import compute
from monitor.pipeline.scanning.scan import scan_run
from monitor.sources import postgres as postgres_source
from monitor.sources.source import Source
from tests.support.postgres import load, sql
from tests.support.programs import free_port, wait_for
from tests.support.projects import make_model
from tests.support.scans import as_json, customers
from tests.support.tables import profile_table

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")

ROWS = 12_000
# Reading the last row waits for a lock, so that a test can hold a scan in mid-part.
_PAUSE = f"""
    CREATE FUNCTION passes(id bigint) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
        IF id = {ROWS - 1} AND current_query() LIKE 'COPY%' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
        RETURN true;
    END $$;
    ALTER TABLE predictions ENABLE ROW LEVEL SECURITY;
    CREATE POLICY pause ON predictions USING (passes(id));
    GRANT SELECT ON predictions TO PUBLIC;
"""


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **loopback) as started,
        distributed.Client(started, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scan(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(postgres_source, "ROWS_TO_SPLIT", 1000)
    load(postgres, "predictions", customers(ROWS, seed=1).assign(run="r"))
    reader = postgres.rpartition("/")[2]
    sql(postgres, f"CREATE ROLE {reader} LOGIN; {_PAUSE}")
    source = Source(postgres.replace("postgres@", f"{reader}@"))
    model = make_model(
        predictions={"table": "predictions", "run": "run"},
        segments=["plan"],
        holdout={"column": "arm", "control": "none"},
    )
    _, grid = profile_table(model, pa.Table.from_pandas(customers(2000)))

    def results(parts, **settings):
        done = scan_run(source, model, "r", lambda _: grid, tmp_path / f"{parts}", Compute(**settings), 100)
        assert len(done.snapshot) == parts
        return as_json(done), done.samples, pa.concat_tables(map(pq.read_table, done.snapshot)).sort_by("id")

    return results


def test_threads_and_dask_agree_with_one_pass(scan, cluster):
    assert scan(1, threads=1) == scan(3, threads=3) == scan(4, dask=cluster.scheduler.address)


def test_a_killed_worker_and_a_write_in_mid_scan_lose_and_double_nothing(scan, cluster, postgres):
    expected, pids = scan(1, threads=1), cluster.run(os.getpid)

    def last_busy_worker():
        busy = [worker for worker, tasks in cluster.processing().items() if tasks]
        return len(busy) == 1 and sql(postgres, "SELECT 1 FROM pg_locks WHERE NOT granted") and busy[0]

    with ThreadPoolExecutor() as pool:
        with psycopg.connect(postgres) as holder:
            holder.execute("SELECT pg_advisory_xact_lock(1)")
            running = pool.submit(scan, 4, dask=cluster.scheduler.address)
            os.kill(pids[wait_for(last_busy_worker)], signal.SIGKILL)
            holder.execute("UPDATE predictions SET score = 0")
        assert running.result() == expected


def test_a_scheduler_that_does_not_answer_is_named(scan, monkeypatch):
    monkeypatch.setattr(compute, "_DASK_WAIT_SECONDS", 0.2)
    with pytest.raises(ScorewatchError, match="does not answer"):
        scan(1, dask=f"tcp://127.0.0.1:{free_port()}")
