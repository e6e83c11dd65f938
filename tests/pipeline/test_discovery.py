import os
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.business import Project, customers, key, scored, today
from tests.support.postgres import load
from tests.support.projects import scorewatch


def process_in(project, minutes):
    return project("process", "--as-of", (datetime.now(UTC) + timedelta(minutes=minutes)).isoformat())["models"][
        "churn"
    ]


def test_a_half_written_run_waits_until_its_rows_hold_still(tmp_path, postgres):
    project, run = Project(tmp_path, postgres), scored(0, today())
    project.add(run[:400])
    assert process_in(project, 0)["pending"] == [str(today())]
    [pending] = project("runs", "churn")
    assert (pending["state"], pending["gate"], pending["findings"]) == ("pending", None, [])

    project.add(run[400:])
    assert process_in(project, 11)["judged"] == []
    assert process_in(project, 15)["judged"] == []
    assert process_in(project, 22)["judged"] == [str(today())]
    assert project("show", "churn", today())["rows"] == 1000


def test_an_old_run_is_complete_until_it_is_seen_to_grow(tmp_path, postgres):
    project, run = Project(tmp_path, postgres), scored(0)
    project.add(run[:400])
    assert project.process(0)["judged"] == [key(0)]
    project.add(run[400:])
    assert project.process(0, days=4)["pending"] == [key(0)]
    assert project.gates() == [None]
    project.process(0, days=5)
    assert project("show", "churn", key(0))["rows"] == 1000


def test_looking_back_to_the_day_of_an_old_run_judges_it(tmp_path, postgres):
    assert Project(tmp_path, postgres, 2).process(0, days=0)["judged"] == [key(0)]


def test_naming_a_run_to_the_gate_completes_it(tmp_path, postgres):
    project = Project(tmp_path, postgres)
    project.add(scored(0, today()))
    project.process()
    assert project("gate", "churn", today())["gate"] == "pass"
    assert project.process()["pending"] == []


def test_a_run_that_is_scored_again_is_judged_again(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=3)
    project.process(2)
    project.sql(f"UPDATE scores SET score = score * 100 WHERE run = '{key(1)}'")
    project.process(2)
    assert project.gates() == ["pass", "block", "pass"]


def test_a_blocked_run_passes_once_its_features_are_mended(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=3)
    project.sql(f"UPDATE scores SET hours = hours * 60 WHERE run = '{key(2)}'")
    project.process(2)
    assert project.alerts() == ["bad-data"]
    project.sql(f"UPDATE scores SET hours = hours / 60 WHERE run = '{key(2)}'")
    project.process(2)
    assert (project.gates(), project.alerts()) == (["pass"] * 3, [])


def test_rows_that_vanish_change_no_result(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=3)
    project.process(2)
    before = project("runs", "churn")
    project.sql(f"DELETE FROM scores WHERE run = '{key(0)}' OR id < 500; DROP TABLE reference")
    project.process(2)
    project.process(2, days=4)
    assert project("runs", "churn") == before


def test_as_of_ignores_later_runs(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=3)
    assert project.process(1)["judged"] == [key(0), key(1)]
    assert project.process(2)["judged"] == [key(2)]


def test_a_log_of_uuid_runs_replaces_discovery(tmp_path, postgres):
    log = '[models.churn.runs]\nquery = "SELECT * FROM log WHERE ok"\nrun = "run"\ntime = "at"'
    project = Project(tmp_path, postgres, more=log)
    pruned, done, running, empty = (str(uuid.UUID(int=9 - n)) for n in range(4))
    project.sql("ALTER TABLE scores ALTER run TYPE text; CREATE TABLE log (run uuid, at timestamptz, ok bool)")
    for week, run in enumerate([done, running]):
        load(postgres, "scores", scored(week).drop(columns="churned").assign(run=run))
    project.sql(
        "ALTER TABLE scores ALTER run TYPE uuid USING run::uuid; INSERT INTO log VALUES "
        f"('{pruned}', now() - interval '1h', true), ('{done}', now() - interval '9m', true),"
        f"('{running}', now(), false)"
    )
    assert project.process()["judged"] == [done]
    assert ([run["run"] for run in project("runs", "churn")], project.alerts()) == ([done], [])

    project.sql(f"INSERT INTO log VALUES ('{empty}', now(), true)")
    project.process()
    assert project.alerts() == ["run-missing"]


def test_numbered_runs_need_no_time(tmp_path, postgres):
    project = Project(tmp_path, postgres)
    project.sql("ALTER TABLE scores ALTER run TYPE bigint USING 0")
    for number in (9, 10, 11):
        project.add(scored(number).assign(run=number), labels=False)
    cycle = project.process()
    assert (cycle["judged"], cycle["pending"]) == (["9", "10"], ["11"])


def test_another_time_zone_dates_the_known_runs_anew(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=1)
    project.process(0)
    project.configure(more='[service]\ntimezone = "Europe/Berlin"')
    project.process(0)
    assert project("show", "churn", key(0))["scored_at"] == "2026-01-04T23:00:00Z"


def files_project(folder):
    """An old run and half of a new one. Returns the other half."""
    (folder / "runs").mkdir()
    (folder / "scorewatch.toml").write_text(
        '[models.churn]\nid = "id"\nscore = "score"\nexclude = ["churned"]\n'
        'reference = { file = "reference.parquet" }\npredictions = { file = "runs/*", run = "run" }\n'
    )
    customers(0).to_parquet(folder / "reference.parquet")
    scored(0, today() - timedelta(days=7)).to_parquet(folder / "runs/old.parquet")
    scored(1, today())[:500].to_parquet(folder / "runs/first.parquet")
    return scored(1, today())[500:]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_file_that_is_being_written_is_waited_for_until_it_is_old(tmp_path, kind):
    rest, path = files_project(tmp_path), tmp_path / f"runs/second.{kind}"
    whole = rest.to_parquet() if kind == "parquet" else rest.to_csv(index=False).encode()
    path.write_bytes(whole[:-40])

    def project(*arguments):
        return scorewatch(tmp_path, *arguments, "--json")

    assert len(process_in(project, 0)["judged"]) == 1
    assert process_in(project, 11)["pending"] == [str(today())]
    assert project("alerts", "list") == []
    assert path.name in scorewatch(tmp_path, "gate", "churn", "unseen", code=2)

    os.utime(path, (0, 0))
    assert path.name in scorewatch(tmp_path, "process", code=2)

    path.write_bytes(whole)
    process_in(project, 12)
    process_in(project, 23)
    assert project("show", "churn", today())["rows"] == 1000
