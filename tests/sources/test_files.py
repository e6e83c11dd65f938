import pickle
from datetime import UTC, datetime
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.config.datasets import Dataset
from monitor.errors import InputError, SourceError
from monitor.sources import files, sheets
from monitor.sources.datasets import Between, Equals, change_token, split
from monitor.sources.source import Source
from tests.support.reading import types, values

SOURCE = Source()


def write(path, group_rows=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=group_rows)


def test_each_file_of_a_glob_keeps_its_own_values(tmp_path):
    folder = tmp_path / "scores [old]"
    write(folder / "a.parquet", x=[1], code=[1.0], gone=["here"])
    write(folder / "b.parquet", X=[0.4], code=["A"])
    dataset = {"file": folder / "*.parquet"}
    assert types(SOURCE, dataset) == {"x": "number", "code": "text", "gone": "text"}
    assert values(SOURCE, dataset, "x", "number") == [1, 0.4]
    assert values(SOURCE, dataset, "code", "level") == ["1", "A"]
    assert values(SOURCE, dataset, "gone", "level") == ["here", None]


@pytest.mark.parametrize("query", [None, "SELECT * FROM file"])
def test_folders_named_after_a_value_give_a_column(tmp_path, query):
    write(tmp_path / "run=2026-03-01" / "part.parquet", x=[1, 2])
    write(tmp_path / "run=2026-03-08" / "part.parquet", x=[3])
    (tmp_path / "_SUCCESS").touch()
    dataset = {"file": tmp_path, "query": query}
    assert values(SOURCE, dataset, "x", "id", Equals("run", "2026-03-08")) == [3]
    assert values(SOURCE, dataset, "run", "level") == ["2026-03-01", "2026-03-01", "2026-03-08"]


def test_a_query_sees_typed_columns_and_follows_the_files_it_joins(tmp_path):
    (tmp_path / "scores.csv").write_text("id;score\n1;0,5\n2;0,25\n")
    write(tmp_path / "features.parquet", id=[1, 2], size=[10, 20])
    query = "SELECT score * size AS x FROM file JOIN 'features.parquet' USING (id) ORDER BY id; -- both"
    source, dataset = Source(folder=tmp_path), {"file": tmp_path / "scores.csv", "query": query}
    assert values(source, dataset, "x", "number") == [5, 5]
    before = change_token(source, Dataset(**dataset))
    write(tmp_path / "features.parquet", id=[1], size=[30])
    assert change_token(source, Dataset(**dataset)) != before
    assert values(source, dataset, "x", "number") == [15]
    assert change_token(source, Dataset(**dataset | {"query": "SELECT current_date FROM file"})) is None
    with pytest.raises(InputError, match=r"scores\.csv.*nope"):
        types(source, dataset | {"query": "SELECT nope FROM file"})


@pytest.mark.parametrize("joined", ["'features.parquet'", "read_parquet('features.parquet')"])
def test_a_query_joins_the_file_beside_the_configuration_wherever_it_runs(tmp_path, monkeypatch, joined):
    project = tmp_path / "churn, Ann's"
    write(project / "scores.parquet", id=[1])
    write(project / "features.parquet", id=[1], size=[10])
    write(tmp_path / "features.parquet", id=[1], size=[99])
    monkeypatch.chdir(tmp_path)
    dataset = {"file": project / "scores.parquet", "query": f"SELECT size FROM file JOIN {joined} USING (id)"}
    assert values(Source(folder=project), dataset, "size", "number") == [10]


def test_replaying_interleaved_runs_parses_once_and_sorts_once(tmp_path, monkeypatch):
    (tmp_path / "all.csv").write_text("id,run\n" + "".join(f"{n},{n % 10}\n" for n in range(1000)))
    calls = []
    for module, name in ((sheets, "text_batches"), (files, "sorted_by")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, name=name, real=real: calls.append(name) or real(*given))
    monkeypatch.setattr(files, "ROWS_TO_SPLIT", 100)
    for run in range(10):
        found = values(SOURCE, {"file": tmp_path / "all.csv"}, "id", "id", Equals("run", str(run)))
        assert found == list(range(run, 1000, 10))
    assert calls == ["text_batches", "sorted_by"]


def test_a_window_of_events_is_the_same_before_and_after_sorting(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ROWS_TO_SPLIT", 10)
    days = [datetime(2026, 3, 1 + n % 20, tzinfo=UTC) for n in range(100)]
    write(tmp_path / "events.parquet", 10, at=[*days, None])
    for after, until in pairwise(days[:20:2]):
        found = values(SOURCE, {"file": tmp_path / "events.parquet"}, "at", "time", Between("at", after, until))
        assert sorted(found) == sorted(day for day in days if after < day <= until)


def test_parts_cover_a_run_once_and_notice_a_rewrite(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ROWS_TO_SPLIT", 10)
    write(tmp_path / "a.parquet", 16, id=range(100), run=[n // 50 for n in range(100)])
    with split(SOURCE, Dataset(file=tmp_path / "a.parquet"), {"id": ("id", "id")}, Equals("run", "1"), 3) as parts:
        shares = [list(pickle.loads(pickle.dumps(part)).batches()) for part in parts]
        assert len(shares) == 3
        assert sorted(n for share in shares for batch in share for n in batch.data["id"].to_pylist()) == [
            *range(50, 100)
        ]
        write(tmp_path / "a.parquet", id=[1], run=[1])
        with pytest.raises(SourceError, match="changed while it was read"):
            list(parts[0].batches())


def test_a_missing_file_or_column_names_the_nearest(tmp_path):
    write(tmp_path / "scores.parquet", tenure=[1])
    with pytest.raises(InputError, match=r"Did you mean 'scores\.parquet'"):
        types(SOURCE, {"file": tmp_path / "score.parquet"})
    with pytest.raises(InputError, match="Did you mean 'tenure'"):
        values(SOURCE, {"file": tmp_path / "scores.parquet"}, "tenur", "number")
