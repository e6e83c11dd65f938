import json
import signal
import subprocess

from tests.support.business import Project, channel, key, scored, today
from tests.support.programs import ROOT, program, wait_for
from tests.support.projects import installed
from tests.support.receiver import Receiver
from tests.support.service import serving


def test_serve_picks_up_a_new_run_alerts_and_stops_cleanly(tmp_path, postgres):
    with Receiver() as receiver, Receiver() as heartbeat:
        more = f'{channel(receiver)}[service]\npoll = "1s"\nheartbeat_url = "{heartbeat.url}"'
        project = Project(
            tmp_path, postgres, weeks=1, model='cadence = "9999d"', predictions='settle = "1s"', more=more
        )
        with serving(tmp_path) as service:
            wait_for(lambda: heartbeat.requests)
            project.add(scored(1, today()).assign(hours=lambda run: run.hours * 60))
            [event] = wait_for(lambda: receiver.events("alert.firing"))
            alert = event["data"]
            assert (alert["kind"], alert["run"]) == ("bad-data", str(today()))
            assert "Diagnosis" in service.get(alert["runbook_url"]).text
            assert "hours" in service.get(alert["report_url"]).text

            assert service.get("/api/v1/models/churn/runs").json() == project("runs", "churn")
            assert service.get("/api/v1/alerts").json() == [alert]
            gated = service.post(f"/api/v1/models/churn/runs/{today()}/gate").json()
            assert (gated["gate"], gated["last_usable_run"]) == ("block", key(0))
            [status] = service.get("/api/v1/models").json()
            assert (status["gate"], status["last_usable_run"], status["worst_alert"]) == ("block", key(0), "critical")

            metrics = service.get("/metrics").text
            assert 'scorewatch_last_run_gate{gate="block",model="churn"} 1.0' in metrics
            subprocess.run(
                [program("promtool", "prometheus"), "check", "metrics"], input=metrics, text=True, check=True
            )

            service.process.send_signal(signal.SIGTERM)
            assert service.process.wait(timeout=20) == 0
    events = [json.loads(line)["event"] for line in service.log.read_text().splitlines()]
    assert {"service.started", "stage.done", "service.stopped"} <= set(events)


def test_the_example_rules_are_valid():
    checked = subprocess.run(
        [program("promtool", "prometheus"), "check", "rules", ROOT / "deploy/prometheus-rules.yml"]
    )
    assert checked.returncode == 0


def test_without_a_token_it_binds_only_to_loopback(tmp_path):
    (tmp_path / "scorewatch.toml").touch()
    assert "SCOREWATCH_TOKEN" in installed(tmp_path, "serve", "--host", "0.0.0.0", code=2, timeout=60).stderr
