"""From shadow to champion, and back."""

import pandas as pd
import pytest

from tests.support.business import channel, key
from tests.support.programs import public_data
from tests.support.receiver import Receiver
from tests.support.versions import ROWS, Versions, decayed

DECISION = "[models.churn.decision]\nthreshold = 0.4\n"


def champion(project):
    status = project("champion", "churn")
    return status["version"], status["threshold"]


def test_a_challenger_passes_is_promoted_and_is_rolled_back(tmp_path):
    with Receiver() as receiver:
        project = decayed(tmp_path, more=DECISION + channel(receiver))
        project.submit("--threshold", 0.3)
        assert receiver.events("retraining.submitted")  # without waiting for the next `process`
        early = project.score(1, "v1", "v2", changed=True).process()("compare", "churn", "--challenger", "v2")
        assert (early["verdict"], early["rows"], early["shadow"]["shared_rows"]) == ("wait", 0, ROWS)
        assert key(8) in early["summary"]
        assert "has not passed" in project.text("promote", "churn", "v2", code=2)

        assert project.score(1, "v1", "v2", changed=True).process().states() == ["passed"]
        assert "Rank agreement" in project.text("compare", "churn", "--challenger", "v2")
        assert project("promote", "churn", "v2") == project("promote", "churn", "v2")
        assert (champion(project), project.states(), project.alerts()) == (("v2", 0.3), ["promoted"], [])

        # The scoring job is a week late to switch, and the old version's runs go on maturing.
        project.score(1, "v1", changed=True).score(6, "v2", changed=True).process()
        runs = [(run["version"], run["decision"]["threshold"]) for run in project("runs", "churn")]
        assert runs[8:11] == [("v1", 0.4), ("v1", 0.4), ("v2", 0.3)]
        assert (champion(project), project.states(), project.alerts()) == (("v2", 0.3), ["promoted"], [])
        assert project("compare", "churn", "--challenger", "v2")["champion"] == "v1"

        project("rollback", "churn", "--reason", "A drill")
        assert champion(project.process()) == ("v1", 0.4)
        assert project.states() == ["promoted", "open"]  # v1 is as wrong as it was
        assert "no earlier champion" in project.text("rollback", "churn", code=2)
        sent = [event["type"].removeprefix("retraining.") for event in receiver.events("retraining")]
    assert sent == ["requested", "submitted", "verdict", "promoted", "rolled_back", "requested"]
    assert project.actions()[-4:-1] == ["retraining.promoted", "champion.promoted", "champion.rolled_back"]


def test_a_worse_challenger_is_rejected_by_the_requests_criteria_and_can_be_forced(tmp_path):
    project = Versions(tmp_path, more=DECISION).score(1, "v1").process()
    project("retrain", "request", "churn")
    project.configure(more=f"{DECISION}[models.churn.retraining]\nmin_gain = -1")
    project.submit("--threshold", 0.3)
    assert project.score(2, "v1", "v2").process().states() == ["rejected"]
    assert project("compare", "churn", "--challenger", "v2")["criteria"][0]["passed"] is False

    assert "--reason" in project.text("promote", "churn", "v2", "--force", code=2)
    assert "Did you mean" in project.text("promote", "churn", "v22", "--force", "--reason", "x", code=2)
    term = project("promote", "churn", "v2", "--force", "--reason", "Legal asked")["history"][-1]
    assert (term["how"], term["reason"], champion(project)) == ("forced", "Legal asked", ("v2", 0.3))
    project.configure(more=DECISION.replace("0.4", "0.5"))
    assert champion(project) == ("v2", 0.5)


def test_only_sound_runs_after_the_training_data_are_compared(tmp_path):
    def broken(rows):
        return rows.assign(score=rows["score"].where(rows["version"] == "v1", 0.5))

    project = Versions(tmp_path, model='champion = "v1"').score(2, "v1", "v2", changed=True).process()
    assert project("compare", "churn", "--challenger", "v2")["runs"] == [key(0)]
    project("retrain", "request", "churn")
    project.submit()
    project.score(1, "v1", "v2", changed=True, edit=broken).score(2, "v1", "v2", changed=True).process()
    comparison = project("compare", "churn", "--challenger", "v2")
    assert (comparison["runs"], list(comparison["left_out"])) == ([key(3)], [key(0), key(1), key(2), key(4)])
    assert project("show", "churn", key(2))["gate"] == "pass"


def test_promoting_a_version_that_nobody_submitted_answers_the_request(tmp_path):
    project = Versions(tmp_path, model='champion = "v1"').score(2, "v1", "v2", changed=True).process()
    project("retrain", "request", "churn")
    project("promote", "churn", "v2")
    assert project.states() == ["promoted"]


def test_a_canary_has_no_paired_rows(tmp_path):
    def split(rows):
        return rows[(rows["id"] % 5 == 0) == (rows["version"] == "v2")]

    project = Versions(tmp_path, model='champion = "v1"').score(2, "v1", "v2", edit=split).process()
    comparison = project("compare", "churn", "--challenger", "v2")
    assert (comparison["verdict"], comparison["rows"]) == ("wait", 0)
    assert "canary" in comparison["summary"]


def test_a_replacement_is_followed_and_ends_what_was_said_of_the_old_version(tmp_path):
    project = decayed(tmp_path).score(2, "v9", changed=True).process()
    status = project("champion", "churn")
    assert (status["version"], status["has_reference"], status["history"][-1]["how"]) == ("v9", False, "followed")
    assert project.states() == ["cancelled"]
    assert "performance-drop" not in project.alerts()
    assert "no reference" in project.text("champion", "churn")


def test_a_replay_announces_only_the_last_replacement(tmp_path):
    with Receiver() as receiver:
        project = Versions(tmp_path, more=channel(receiver)).score(1, "v1").score(1, "v2").score(1, "v3")
        assert project.process().process().actions() == ["champion.replaced"] * 2
        [event] = receiver.events("retraining")
    assert (event["type"], event["data"]["version"]) == ("retraining.replaced", "v3")


def test_a_challenger_does_not_take_over_because_the_champion_missed_a_run(tmp_path):
    project = decayed(tmp_path)
    project.submit()
    project.score(1, "v2", changed=True).process().score(1, "v1", "v2", changed=True).process()
    assert (champion(project)[0], project.states()) == ("v1", ["shadow"])


def test_a_first_run_with_two_versions_needs_the_champions_name(tmp_path):
    assert 'champion = "v1"' in Versions(tmp_path).score(1, "v1", "v2").text("process", code=2)


def test_compare_gives_the_published_delong_interval(tmp_path):
    asah = pd.read_csv(next(public_data("asah").glob("*.csv")))
    patients = pd.DataFrame({"id": asah.index, "run": key(0), "churned": (asah["outcome"] == "Poor").astype(int)})
    scores = [patients.assign(version=name, score=asah[name] / 5, age=asah["age"]) for name in ("s100b", "wfns")]
    project = Versions(tmp_path, model='champion = "s100b"')
    pd.concat(scores).drop(columns=["id", "run", "churned"]).to_parquet(tmp_path / "reference.parquet")
    pd.concat(scores).drop(columns="churned").to_parquet(tmp_path / "scores" / "0.parquet")
    patients.to_parquet(tmp_path / "labels" / "0.parquet")
    project("process")
    auc = project("compare", "churn", "--challenger", "wfns")["differences"]["auc"]
    assert list(auc.values()) == pytest.approx([0.092310, 0.010406, 0.174214], abs=1e-6)
