import random
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest

from tests.support import faults
from tests.support.faults import HEALTHY_RUNS
from tests.support.programs import wait_for
from tests.support.projects import installed, scorewatch
from tests.support.receiver import HANG, Answer
from tests.support.service import serving


@pytest.fixture
def trial(tmp_path, postgres_server, store_url):
    source_url = postgres_server.new_database(f"source_{uuid.uuid4().hex}")
    with faults.trial(tmp_path, source_url, store_url) as started:
        yield started


def test_kills_during_scan_commit_and_send_lose_and_repeat_nothing(trial):
    state = faults.survive_kills(trial, ["scan", "commit", "send"], random.Random(0))
    assert len(state["requests"]) == 1
    assert [kind for kind, *_ in state["alerts"]] == ["bad-data", "bad-data", "performance-drop"]
    assert len(trial.receiver.requests) > len(state["messages"])  # the one that was being sent came twice


def test_two_replicas_a_process_and_a_gate_share_an_empty_store(trial):
    trial.add_runs(HEALTHY_RUNS + 4)
    with ExitStack() as running, ThreadPoolExecutor(4) as pool:
        started = [
            pool.submit(running.enter_context, serving(trial.folder)),
            pool.submit(running.enter_context, serving(trial.folder)),
            pool.submit(installed, trial.folder, "process"),
            pool.submit(installed, trial.folder, "gate", "churn", trial.newest, code=3),
        ]
        replicas = [each.result() for each in started][:2]
        scorewatch(trial.folder, "process")
        # Past alerts are left out: a blocked run opens none if the gate has already judged a later one.
        state = trial.assert_same_as_twin(["runs", "requests", "unsent", "messages"])
        assert len(trial.receiver.requests) == len(state["messages"])
        assert len(state["requests"]) == 1
        live = scorewatch(trial.folder, "alerts", "list", "--json")
        assert sorted(alert["kind"] for alert in live) == ["bad-data", "performance-drop"]
        assert all("Traceback" not in replica.log.read_text() for replica in replicas)


def test_one_service_outlives_a_month_away_a_bad_receiver_and_a_restart_of_postgres(trial, postgres_server):
    trial.add_runs(HEALTHY_RUNS + 1)
    for folder in (trial.folder, trial.twin):
        scorewatch(folder, "process", "--as-of", trial.newest + timedelta(days=3))
    trial.add_runs(4)
    trial.receiver.answers = [500, Answer(429, headers={"Retry-After": "1"})]
    with serving(trial.folder) as service:
        state = trial.assert_same_as_twin()
        assert [run["state"] for run in state["runs"]] == ["judged"] * trial.runs
        assert [kind for event, kind, _ in state["messages"] if event == "alert.firing"] == ["performance-drop"]
        assert len(trial.receiver.requests) == len(state["messages"]) + 2

        with trial.scan_stopped():
            postgres_server.stop()
        postgres_server.start()
        trial.assert_same_as_twin()
        wait_for(lambda: "monitor-failing" not in service.get("/api/v1/alerts").text)

        trial.receiver.answers = [HANG]
        trial.add_runs()
        wait_for(lambda: not trial.receiver.answers)
        service.process.terminate()
        assert service.process.wait(8) == 0
    scorewatch(trial.folder, "process")
    trial.assert_same_as_twin()
