"""PagerDuty's Events API v2."""

from typing import Any

from monitor.alerts.channels import http
from monitor.config.channels import Channel
from monitor.results.alerts import Alert, Message
from monitor.words import shorten

_SUMMARY_LENGTH = 1024
_ACTIONS = {
    "alert.firing": ["trigger"],
    "alert.reminder": ["trigger"],
    "alert.acknowledged": ["acknowledge"],
    "alert.silenced": ["acknowledge"],
    "alert.resolved": ["resolve"],
    "alert.test": ["trigger", "resolve"],
}


def send(channel: Channel, message_id: str, message: Message) -> None:
    alert = Alert.model_validate(message.data)
    # The time keeps apart the alerts of two stores that share an integration.
    dedup_key = f"scorewatch-{alert.id}-{alert.opened_at:%Y%m%dT%H%M%S}"
    for action in _ACTIONS[message.type]:
        event = {"routing_key": channel.key, "event_action": action, "dedup_key": dedup_key}
        details = _details(alert, message) if action == "trigger" else {}
        http.check(http.call("POST", channel.address, json=event | details))


def _details(alert: Alert, message: Message) -> dict[str, Any]:
    return {
        "payload": {
            "summary": shorten(f"{message.title}. {alert.summary}", _SUMMARY_LENGTH),
            "source": alert.model or "scorewatch",
            "severity": alert.severity,
            "timestamp": message.timestamp.isoformat(),
            "class": alert.kind,
            "custom_details": alert.model_dump(include={"id", "run", "columns", "evidence", "symptoms", "next_step"}),
        },
        "links": [{"href": alert.runbook_url, "text": "Runbook"}, {"href": alert.report_url, "text": "Report"}],
        "client": "Scorewatch",
        "client_url": alert.report_url,
    }
