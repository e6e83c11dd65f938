import uuid
from datetime import UTC, date, datetime

import pandas as pd
import psycopg
import pytest

from monitor.errors import InputError
from monitor.sources import run_refs
from monitor.sources.datasets import Equals
from monitor.sources.runs import find_run, list_runs
from monitor.sources.source import Source
from tests.support.postgres import load, sql
from tests.support.programs import wait_for
from tests.support.projects import make_model
from tests.support.reading import values

KEYS = [str(uuid.UUID(int=2**127 + n)) for n in (0xAB, 0xAA)]


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.fixture(params=["indexed", "table", "parquet", "csv"])
def stored(request, tmp_path):
    """Keeps a frame in one of the ways, and gives its source, in Berlin, and model."""
    url = request.getfixturevalue("postgres") if request.param in ("indexed", "table") else None

    def store(frame, runs=None, **keys):
        if url:
            sql(url, "DROP TABLE IF EXISTS p")
            load(url, "p", frame)
            if request.param == "indexed":
                sql(url, "CREATE INDEX ON p (run)")
            dataset = {"table": "p"}
        else:
            dataset = {"file": tmp_path / f"p.{request.param}"}
            getattr(frame, f"to_{request.param}")(dataset["file"], index=False)
        return (
            Source(url, "Europe/Berlin"),
            make_model(tmp_path, predictions=dataset | {"run": "run"} | keys, runs=runs),
            dataset,
        )

    return store


def test_keys_and_times_are_the_same_from_any_source(stored):
    for written, expected in [
        ([date(2026, 3, 1)], {"2026-03-01": utc(2026, 2, 28, 23)}),
        (pd.to_datetime(["2026-03-01 00:00", "2026-03-01 06:30"]),
         {"2026-03-01": utc(2026, 2, 28, 23), "2026-03-01T06:30:00": utc(2026, 3, 1, 5, 30)}),
        (pd.to_datetime(["2026-03-01 07:00+01:00"]), {"2026-03-01T06:00:00": utc(2026, 3, 1, 6)}),
        ([9, 10], {"9": None, "10": None}),
        ([20260301], {"20260301": utc(2026, 2, 28, 23)}),
        (["2026-03"], {"2026-03": utc(2026, 2, 28, 23)}),
        (["job_2026-03-01T06:00:00Z"], {"job_2026-03-01T06:00:00Z": utc(2026, 3, 1, 6)}),
    ]:  # fmt: skip
        source, model, dataset = stored(pd.DataFrame({"id": range(len(written)), "score": 0.5, "run": written}))
        runs = list_runs(source, model, {})
        assert [(run.key, run.time) for run in runs] == list(expected.items())
        for place, run in enumerate(runs):
            assert find_run(source, model, run.key) == run
            assert values(source, dataset, "id", "id", Equals("run", run.key)) == [place]
        assert find_run(source, model, "2030-01-01") is None


def test_a_run_has_its_earliest_time_and_a_mark_that_follows_its_scores(stored):
    times = pd.to_datetime(["2026-03-01 09:00Z", "2026-03-01 08:00Z", "2026-03-08 08:00Z", "2026-03-09 08:00Z"])
    frame = pd.DataFrame({"id": [1, 2, 1, 1], "score": 0.5, "run": [KEYS[0], *KEYS, None], "at": times})
    source, model, _ = stored(frame, time="at")
    first, second = list_runs(source, model, {})
    assert [(first.key, first.time), (second.key, second.time)] == [(KEYS[0], times[1]), (KEYS[1], times[2])]
    assert find_run(source, model, KEYS[0].upper()) == first

    frame.loc[2, ["score", "at"]] = [0.625, times[3]]
    source, model, _ = stored(frame, time="at")
    same, again = list_runs(source, model, {first.key: first, second.key: second})
    assert same == first
    assert again.mark != second.mark
    assert again.time == times[3]


def test_a_log_says_which_runs_there_are(stored, tmp_path):
    frame = pd.DataFrame(
        {"id": 1, "score": 0.5, "run": [1, 2], "at": pd.to_datetime(["2026-03-01", "2026-03-08"], utc=True)}
    )
    (log := tmp_path / "log.csv").write_text("run,done\n1,2026-03-02T00:00Z\n")
    source, model, _ = stored(frame, {"file": log, "run": "run", "time": "done"}, time="at")
    [run] = list_runs(source, model, {})
    assert (run.key, run.time) == ("1", utc(2026, 3, 2))
    assert find_run(source, model, "1") == run
    assert find_run(source, model, "2").time == utc(2026, 3, 8)

    log.write_text(log.read_text() + "1,2026-03-03T00:00Z\n")
    assert list_runs(source, model, {"1": run})[0].mark != run.mark
    source, model, _ = stored(frame, {"file": log, "run": "run"}, time="at")
    assert list_runs(source, model, {})[0].time == utc(2026, 3, 1)


def test_a_column_that_cannot_be_the_run_or_the_time_is_refused(stored, monkeypatch):
    frame = pd.DataFrame({"id": 1, "score": 0.5, "run": range(5), "at": "soon"})
    with pytest.raises(InputError, match=r"'at'.*'soon', which is not a time"):
        list_runs(*stored(frame, time="at")[:2], {})
    monkeypatch.setattr(run_refs, "MAX_RUNS", 3)
    with pytest.raises(InputError, match="too many for runs"):
        list_runs(*stored(frame)[:2], {})


@pytest.mark.parametrize("kind", ["uuid", "date"])
def test_listing_known_runs_reads_a_few_rows_of_each_and_sees_changes_at_once(postgres, kind):
    key = "md5((n / 2000)::text)::uuid" if kind == "uuid" else "date '2026-03-01' + n / 2000"
    sql(
        postgres,
        f"CREATE TABLE p AS SELECT n AS id, {key} AS run, now() AS at, 0.5 AS score FROM generate_series(0, 9999) n",
    )
    sql(postgres, "CREATE INDEX ON p (run)")
    source, model = Source(postgres), make_model(predictions={"table": "p", "run": "run", "time": "at"})
    known = {run.key: run for run in list_runs(source, model, {})}

    def rows_read():
        """Counters are sure to be complete only once the reader has gone."""
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        sql(postgres, f"SELECT pg_terminate_backend(pid) {others}")
        wait_for(lambda: not sql(postgres, f"SELECT 1 {others}"))
        return sql(postgres, "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables")[0][0]

    before = rows_read()
    assert list_runs(source, model, known) == list(known.values())
    assert 0 < rows_read() - before < 100

    with psycopg.connect(postgres, autocommit=True) as writer:
        writer.execute("UPDATE p SET score = 0.6 WHERE id < 2000")
        writer.execute("INSERT INTO p SELECT -1, run, at, score FROM p WHERE id = 5000")
        assert sum(run.mark != known[run.key].mark for run in list_runs(source, model, known)) == 2


def test_padded_keys_in_postgres_are_found_or_refused(postgres):
    load(postgres, "p", pd.DataFrame({"id": [1], "score": [0.5], "run": ["a "]}))
    assert values(Source(postgres), {"table": "p"}, "run", "level", Equals("run", "a", padded=True)) == ["a"]
    with pytest.raises(InputError, match="spaces round it"):
        list_runs(Source(postgres), make_model(predictions={"table": "p", "run": "run"}), {})
