import pickle
from datetime import UTC, datetime

import psycopg
import pytest

from monitor.config.datasets import Dataset, Predictions
from monitor.errors import InputError
from monitor.sources import postgres as reader
from monitor.sources.datasets import Between, Equals, change_token, split
from monitor.sources.source import Source
from tests.support.postgres import sql
from tests.support.programs import wait_for
from tests.support.reading import types, values

KEY = "a3bb189e-8bf9-3888-9912-ace4e6543002"
# For each type: a value, how it is described, and its level.
TYPES = {
    "smallint": ("7", "integer", "7"),
    "numeric(30, 2)": ("12345678901234567891.00", "number", "12345678901234567891"),
    "money": ("12.50", "number", "12.5"),
    "real": ("0.1", "number", "0.1"),
    "boolean": ("t", "boolean", "true"),
    "mood": ("sad", "text", "sad"),
    "uuid": (KEY.upper(), "text", KEY),
    "char(5)": ("ab", "text", "ab"),
    "text": ("it's \\ %s", "text", "it's \\ %s"),
    "share": ("0.250", "number", "0.25"),
    "inet": ("10.0.0.0/8", "text", "10.0.0.0/8"),
    "date": ("2026-03-01", "date", "2026-03-01"),
    "timestamp": ("2026-03-01 06:30", "time", "2026-03-01T06:30:00"),
    "timestamptz": ("2026-03-01 01:00+01", "time", "2026-03-01"),
}
UNSUPPORTED = {"time": "12:00", "timetz": "12:00+01", "jsonb": "{}", "int[]": "{{1},{2}}", "bytea": "x"}


def test_every_type_is_described_read_and_usable_as_a_run_key(postgres):
    sql(postgres, "CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN share AS numeric; CREATE SCHEMA \"My Data\"")
    written = {name: value for name, (value, _, _) in TYPES.items()} | UNSUPPORTED
    columns = ", ".join(f'"{name}" {name}' for name in written)
    sql(postgres, f'CREATE TABLE "My Data"."All" ({columns})')
    for row in (list(written.values()), [None] * len(written)):
        sql(postgres, f'INSERT INTO "My Data"."All" VALUES ({", ".join(["%s"] * len(row))})', row)
    source, dataset = Source(postgres), {"table": "My Data.All"}

    described = {name: kind for name, (_, kind, _) in TYPES.items()} | dict.fromkeys(UNSUPPORTED, "unsupported")
    assert types(source, dataset) == types(source, {"table": '"My Data"."All"'}) == described
    for name, (_, _, level) in TYPES.items():
        assert values(source, dataset, name, "level") == [level, None]
        assert values(source, dataset, "smallint", "id", Equals(name, level)) == [7]
        assert values(source, dataset, "smallint", "id", Equals(name, "'; no such")) == []
    for name, number in {"money": 12.5, "share": 0.25, "boolean": 1, "real": pytest.approx(0.1)}.items():
        assert values(source, dataset, name, "number") == [number, None]


@pytest.mark.parametrize("kind", ["timestamp", "text"])
def test_a_window_is_open_then_closed_in_local_time(postgres, kind):
    times = "('2026-07-01 00:00'), ('2026-07-01 00:01'), ('2026-07-02 00:00'), ('2026-07-02 00:01'), (NULL)"
    dataset = {"query": f"SELECT at::{kind} FROM (VALUES {times}) v(at); -- done"}
    after, until = datetime(2026, 6, 30, 22, tzinfo=UTC), datetime(2026, 7, 1, 22, tzinfo=UTC)
    found = values(Source(postgres, "Europe/Berlin"), dataset, "at", "time", Between("at", after, until))
    assert found == [after.replace(minute=1), until]
    assert values(Source(postgres), {"query": "SELECT 'infinity'::date AS at"}, "at", "time") == [None]


def test_mistakes_are_named(postgres):
    sql(postgres, "CREATE TABLE scores AS SELECT 1 AS tenure; CREATE SEQUENCE counter")
    sql(postgres, f"CREATE ROLE {(role := postgres.rpartition('/')[2])} LOGIN")
    assert values(Source(postgres), {"table": "Scores"}, "Tenure", "id") == [1]
    for url, dataset, cause in [
        (postgres, {"table": "score"}, "no table or view 'score'.*Did you mean 'scores'"),
        (postgres, {"query": "SELECT 1 AS tenure_days"}, "no column 'tenure'.*Did you mean 'tenure_days'"),
        (postgres, {"query": "SELEC 1"}, "syntax error"),
        (postgres, {"query": "SELECT tenure, tenure FROM scores"}, "two columns named 'tenure'"),
        (postgres, {"query": "SELECT 1 / (tenure - 1) AS tenure FROM scores"}, "division by zero"),
        (postgres, {"query": "SELECT nextval('counter') AS tenure"}, "read-only"),
        (postgres.replace("postgres@", f"{role}@"), {"table": "scores"}, "permission denied.*Grant"),
        (None, {"table": "scores"}, r"\[source\]"),
    ]:
        with pytest.raises(InputError, match=cause):
            values(Source(url), dataset, "tenure", "id")


@pytest.mark.parametrize("table", ["plain", "indexed", "partitioned", "filtered"])
def test_parts_cover_a_run_once_and_see_one_state(postgres, table, monkeypatch):
    monkeypatch.setattr(reader, "ROWS_TO_SPLIT", 1000)
    sql(
        postgres,
        """CREATE TABLE plain AS SELECT n AS id, n / 3000 AS run FROM generate_series(0, 6099) n;
        CREATE TABLE indexed AS TABLE plain; CREATE INDEX ON indexed (run);
        CREATE TABLE partitioned (LIKE plain) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF partitioned FOR VALUES FROM (0) TO (4000);
        CREATE TABLE high PARTITION OF partitioned DEFAULT; INSERT INTO partitioned TABLE plain;
        CREATE VIEW filtered AS SELECT * FROM indexed WHERE id > 5""",
    )
    source, dataset, columns = Source(postgres), Dataset(table=table), {"id": ("id", "id")}
    with split(source, dataset, columns, Equals("run", "2"), 3) as parts:
        assert len(parts) == 1
    with split(source, dataset, columns, Equals("run", "1"), 3) as parts:
        sql(postgres, "DELETE FROM plain; DELETE FROM indexed; DELETE FROM partitioned")
        shares = [list(pickle.loads(pickle.dumps(part)).batches()) for part in parts]
    assert len(shares) == 3
    assert table == "plain" or all(shares)
    assert sorted(n for share in shares for batch in share for n in batch.data["id"].to_pylist()) == [
        *range(3000, 6000)
    ]


def test_the_token_follows_the_tables_beneath_a_view(postgres):
    sql(postgres, "CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE other (x int); CREATE VIEW v AS SELECT * FROM a")
    source, small = Source(postgres), Dataset(table="v")
    exact = change_token(source, small)
    sql(postgres, "INSERT INTO other VALUES (1)")
    assert change_token(source, small) == exact
    with psycopg.connect(postgres, autocommit=True) as writer:
        writer.execute("UPDATE a SET x = 2")
        assert change_token(source, small) != exact

    counted = Predictions(table="v", run="x")
    for change in ("UPDATE a SET x = 3", "DELETE FROM a", "TRUNCATE a"):
        before = change_token(source, counted)
        sql(postgres, change)
        assert wait_for(lambda before=before: change_token(source, counted) != before, 15)


def test_there_is_no_token_where_more_than_tables_decide(postgres):
    sql(postgres, "CREATE TABLE a (day date); CREATE VIEW recent AS SELECT * FROM a WHERE day > current_date - 7")
    sql(postgres, "CREATE FUNCTION latest() RETURNS date STABLE LANGUAGE sql AS 'SELECT max(day) FROM a'")
    for query in ("TABLE recent", "SELECT now() FROM a", "SELECT latest() FROM a", "SELECT random() FROM a"):
        assert change_token(Source(postgres), Dataset(query=query)) is None
    assert change_token(Source(postgres), Dataset(query="SELECT date_trunc('month', day), count(*) FROM a GROUP BY 1"))
