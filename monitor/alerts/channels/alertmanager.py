"""Prometheus Alertmanager's API v2."""

from datetime import UTC, datetime, timedelta

from monitor.alerts.channels import http
from monitor.config.channels import Channel
from monitor.results.alerts import Alert, Message

# Alertmanager resolves an alert that is not sent again in time. A monitor that is down, or that runs
# from a weekly cron job, must not look like a recovery.
_LIFETIME = timedelta(days=8)
_TEST_LIFETIME = timedelta(minutes=2)


def send(channel: Channel, message_id: str, message: Message) -> None:
    alert = Alert.model_validate(message.data)
    api = channel.address.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2"
    now = datetime.now(UTC)
    if message.type == "alert.silenced":
        _silence(api, alert, now)
        return
    lifetime = {"alert.resolved": timedelta(0), "alert.test": _TEST_LIFETIME}.get(message.type, _LIFETIME)
    posted = {
        "labels": _labels(alert),
        "annotations": {
            "summary": alert.summary,
            "description": message.text,
            "runbook_url": alert.runbook_url,
            "report_url": alert.report_url,
        },
        "startsAt": min(alert.opened_at, now).isoformat(),
        "endsAt": (now + lifetime).isoformat(),
        "generatorURL": alert.report_url,
    }
    http.check(http.call("POST", f"{api}/alerts", json=[posted]))


def _labels(alert: Alert) -> dict[str, str]:
    labels = {"alertname": alert.kind, "service": "scorewatch", "severity": alert.severity, "alert_id": str(alert.id)}
    return labels | ({"model": alert.model} if alert.model else {})


def _silence(api: str, alert: Alert, now: datetime) -> None:
    if alert.silenced_until and alert.silenced_until > now:
        silence = {
            "matchers": [{"name": name, "value": value, "isRegex": False} for name, value in _labels(alert).items()],
            "startsAt": now.isoformat(),
            "endsAt": alert.silenced_until.isoformat(),
            "createdBy": alert.silenced_by,
            "comment": alert.silence_reason,
        }
        http.check(http.call("POST", f"{api}/silences", json=silence))
