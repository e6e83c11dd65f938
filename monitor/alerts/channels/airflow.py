"""Starts one Airflow DAG run for each retraining request."""

from datetime import datetime
from typing import Any

from monitor.alerts.channels import DeliveryError, http
from monitor.config.channels import Channel
from monitor.results.alerts import Message

_ALREADY_THERE = 409


def send(channel: Channel, message_id: str, message: Message) -> None:
    base, _, path = channel.address.rpartition("/api/v")
    airflow_3 = path.startswith("2/")
    credentials = _credentials(channel, base, airflow_3)
    if message.type == "alert.test":  # a test must not start a training job
        dag = http.check(http.call("GET", channel.address.removesuffix("/dagRuns"), **credentials)).json()
        if dag.get("is_paused"):
            raise DeliveryError("the DAG is paused, so its runs would not start; unpause it in Airflow")
        return
    # The time keeps a new store's request 1 apart from an old store's.
    opened_at = datetime.fromisoformat(message.data["opened_at"])
    run = {"dag_run_id": f"scorewatch-request-{message.data['id']}-{opened_at:%Y%m%dT%H%M%S}", "conf": message.data}
    # With no logical date, only the same request can conflict. Airflow 3 needs the key all the same.
    answer = http.call("POST", channel.address, json=run | ({"logical_date": None} if airflow_3 else {}), **credentials)
    if answer.status_code != _ALREADY_THERE:
        http.check(answer)


def _credentials(channel: Channel, base: str, airflow_3: bool) -> dict[str, Any]:
    token = channel.key
    if channel.username and not airflow_3:
        return {"auth": (channel.username, channel.key)}
    if channel.username:
        sign_in = {"username": channel.username, "password": channel.key}
        token = http.check(http.call("POST", f"{base}/auth/token", json=sign_in)).json()["access_token"]
    return {"headers": {"authorization": f"Bearer {token}"}} if token else {}
