import pytest
from sklearn.metrics import roc_auc_score

from monitor.config.load import load_settings
from monitor.store import snapshots
from monitor.store.database import open_store
from tests.support.business import LABELS, Project, channel, key, scored
from tests.support.postgres import load
from tests.support.programs import free_port
from tests.support.receiver import Receiver


def test_processing_twice_changes_nothing(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=6, more=f'{LABELS}[store]\nurl = "{postgres}"')
    first = project.process(5)
    assert (len(first["judged"]), first["matured"]) == (6, [key(0), key(1)])
    before = project("runs", "churn"), project.sql("SELECT count(*) FROM scorewatch_evaluations")
    assert project.process(5)["judged"] == []
    assert (project("runs", "churn"), project.sql("SELECT count(*) FROM scorewatch_evaluations")) == before


def test_a_replay_notifies_only_about_what_is_still_wrong(tmp_path, postgres):
    with Receiver() as receiver:
        project = Project(tmp_path, postgres, weeks=5, more=channel(receiver))
        project.sql(f"UPDATE scores SET plan = upper(plan) WHERE run = '{key(1)}'")
        project.sql(f"UPDATE scores SET hours = NULL WHERE run = '{key(4)}' AND id < 600")
        project.process(4)
        [event] = receiver.events("alert.firing")
        assert (event["data"]["run"], event["data"]["columns"]) == (key(4), ["hours"])
        assert receiver.events("alert.resolved") == []
    assert project.gates() == ["pass", "block", "pass", "pass", "block"]


def test_results_survive_a_table_that_is_overwritten_every_week(tmp_path, postgres):
    project = Project(tmp_path, postgres, more=LABELS)
    for week in range(5):
        project.sql("TRUNCATE scores")
        project.add(scored(week))
        project.process(week)
    first = project("show", "churn", key(0))
    assert first["actuals"]["state"] == "provisional"
    assert first["performance"]["metrics"]["auc"]["value"] == pytest.approx(
        roc_auc_score(scored(0).churned, scored(0).score)
    )


def test_actuals_go_from_pending_through_revision_to_final(tmp_path, postgres):
    project, run = Project(tmp_path, postgres, model='cadence = "365d"', more=LABELS), scored(0)
    project.add(run, labels=False)

    def actuals_at(week):
        project.process(week)
        result = project("show", "churn", key(0))
        base_rate = result["performance"] and result["performance"]["metrics"]["base_rate"]["value"]
        return result["actuals"]["state"], base_rate, project.alerts()

    assert actuals_at(1) == ("pending", None, [])
    assert actuals_at(5) == ("withheld", None, ["actuals-late"])
    load(postgres, "labels", run[["id", "churned", "run"]])
    assert actuals_at(5) == ("provisional", pytest.approx(run.churned.mean()), [])
    project.sql("UPDATE labels SET churned = 1 WHERE id < 20")
    revised = pytest.approx((run.churned | (run.id < 20)).mean())
    assert actuals_at(6) == ("provisional", revised, [])
    assert actuals_at(9) == ("final", revised, [])
    project.sql("UPDATE labels SET churned = 0")
    assert actuals_at(10) == ("final", revised, [])
    assert project("show", "churn", key(0))["actuals"]["revision"] == 1
    with open_store(load_settings(tmp_path / "scorewatch.toml")) as store, store.read() as connection:
        assert snapshots.held(connection, "churn") == set()


def test_a_change_of_policy_needs_no_rows(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=2)
    project.process(1)
    project.sql("TRUNCATE scores; DROP TABLE reference")
    project.configure(more="[models.churn.columns.hours]\npsi = 0.03")
    project.process(1)
    features = project("show", "churn", key(0))["features"]
    assert (features["hours"]["thresholds"]["psi"], features["plan"]["thresholds"]["psi"]) == (0.03, 0.1)


def test_a_new_segment_is_counted_in_the_runs_that_are_still_there(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=2)
    project.process(1)
    project.sql(f"DELETE FROM scores WHERE run = '{key(0)}'")
    project.configure(model='segments = ["plan"]')
    project.process(1)
    assert [(run["gate"], list(run["segments"])) for run in project("runs", "churn")] == [
        ("pass", []),
        ("pass", ["plan"]),
    ]


def test_each_run_keeps_its_threshold_and_a_change_is_recorded(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=2, more="[models.churn.decision]\nthreshold = 0.5")
    project.process(0)
    project.configure(more="[models.churn.decision]\nthreshold = 0.4")
    project.process(1)
    assert [run["decision"]["threshold"] for run in project("runs", "churn")] == [0.5, 0.4]
    assert [entry["summary"] for entry in project("audit")] == ["Changed threshold from 0.5 to 0.4."]


def test_a_missing_run_alerts_until_one_arrives(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=4)
    project.process(5)
    assert project.alerts() == ["run-missing"]
    project.add(scored(5))
    project.process(5)
    assert project.alerts() == []


def test_one_failing_model_stops_no_other(tmp_path, postgres):
    other = '[models.other]\nid = "id"\nreference.table = "reference"\npredictions = { table = "scorse", run = "run" }'
    project = Project(tmp_path, postgres, weeks=1, more=other)
    message = project.error("process", "--as-of", key(1), code=2)
    assert "other" in message and "scorse" in message
    assert (project.gates(), project.alerts()) == (["pass"], ["monitor-failing"])


def test_failing_actuals_stop_no_gate(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=6, more=LABELS)
    project.sql("ALTER TABLE labels RENAME TO gone")
    assert project.error("process", "--as-of", key(6), code=2).count("Error:") == 1
    assert project.gates() == ["pass"] * 6
    project.sql("ALTER TABLE gone RENAME TO labels")
    assert (project.process(5)["matured"], project.alerts()) == ([key(0), key(1)], [])


def test_an_unreachable_source_fails_without_its_password(tmp_path, postgres):
    with Receiver() as heartbeat:
        project = Project(tmp_path, postgres, weeks=1, more=f'[service]\nheartbeat_url = "{heartbeat.url}"')
        project.process(0)
        project.url = f"postgresql://monitor:hunter2-secret@127.0.0.1:{free_port()}/warehouse"
        project.configure(more=f'[service]\nheartbeat_url = "{heartbeat.url}"')
        shown = project.error("process", code=1) + project.error("gate", "churn", key(0), code=1)
        assert len(heartbeat.requests) == 1
    assert project.alerts() == ["monitor-failing"]
    assert "hunter2" not in shown + str(project("alerts", "list"))


def test_corrected_labels_take_back_an_alert_and_its_request(tmp_path, postgres):
    project = Project(tmp_path, postgres, model='cadence = "365d"', more=LABELS)
    for week in range(4):
        project.add(scored(week, rows=3000))
    project.sql(f"UPDATE labels SET id = 2999 - id WHERE run = '{key(3)}'")
    project.process(7)
    assert (project.alerts(), [each["state"] for each in project("retrain", "list")]) == (
        ["performance-drop"],
        ["open"],
    )
    project.sql(f"UPDATE labels SET id = 2999 - id WHERE run = '{key(3)}'")
    project.process(7, days=4)
    assert (project.alerts(), [each["state"] for each in project("retrain", "list")]) == ([], ["cancelled"])


def test_a_challenger_with_an_unusable_reference_holds_up_no_gate(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=1)
    project.sql(
        "ALTER TABLE reference ADD v text DEFAULT 'v1'; ALTER TABLE scores ADD v text DEFAULT 'v1';"
        "INSERT INTO reference SELECT hours, plan, score, hours::int, 'v2' FROM reference;"
        "INSERT INTO scores SELECT id, hours, plan, score, run, 'v2' FROM scores"
    )
    project.configure(model='champion = "v1"', predictions='version = "v"')
    config = tmp_path / "scorewatch.toml"
    config.write_text(config.read_text().replace('label = "churned"', 'label = "churned"\nversion = "v"'))
    result = project("gate", "churn", key(0))
    assert (result["gate"], result["challengers"]["v2"]["findings"][0]["signature"]) == ("pass", "no-reference")


def test_settings_can_change_after_the_training_table_is_dropped(tmp_path, postgres):
    project = Project(tmp_path, postgres, weeks=2)
    project.process(0)
    psi = project("show", "churn", key(0))["features"]["hours"]["psi"]
    project.sql("DROP TABLE reference")
    project.configure(model='exclude = ["plan"]', more=LABELS)
    project.process(1)
    assert {name: drift["psi"] for name, drift in project("show", "churn", key(0))["features"].items()} == {
        "hours": psi
    }
    project.configure(model='features = ["hours", "plan"]')
    assert "rows are gone" in project.error("gate", "churn", key(1), code=2)


@pytest.mark.parametrize("id_type", ["bigint", "text"])
def test_the_estimate_is_the_same_whether_or_not_a_gate_read_the_run_first(tmp_path, postgres, monkeypatch, id_type):
    monkeypatch.setattr("monitor.pipeline.steps.SAMPLE_ROWS", 150)
    project = Project(tmp_path, postgres, weeks=1)
    project.sql(f"ALTER TABLE scores ALTER id TYPE {id_type}")
    project.process(0)
    unaided = project("show", "churn", key(0))
    project.configure(more='[store]\nurl = "sqlite:///other.db"')
    project("gate", "churn", key(0))
    project.process(0)
    assert unaided["outlook"]["rows"] == 150
    assert project("show", "churn", key(0))["estimated"] == unaided["estimated"]
