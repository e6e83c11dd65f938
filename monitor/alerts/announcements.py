"""Queues, for each channel, the difference between an alert and what that channel was last told."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from monitor.config.channels import Channel
from monitor.config.settings import Settings
from monitor.results.alerts import Alert, Message
from monitor.results.findings import SEVERITIES, Kind
from monitor.store import alerts, outbox
from monitor.store.alerts import Incident, Notice

CHANNEL_CONDITION = "channel:"  # begins the key of the condition that a channel is failing

_PAGES = ("alert.firing", "alert.reminder")
# Alertmanager forgets its alerts when it restarts, so its messages are repeated.
_REPEAT_FIRING = timedelta(days=36500)
_REPEAT_RESOLVED = timedelta(minutes=5)


def announce(tx: Connection, settings: Settings, model: str | None, now: datetime, only: Kind | None = None) -> None:
    """An alert that opened and resolved since the last call is never sent."""
    for incident in alerts.unfinished(tx, model):
        if only in (None, incident.finding.kind):
            announce_one(tx, settings, incident, now)


def announce_one(tx: Connection, settings: Settings, incident: Incident, now: datetime) -> None:
    alert = alerts.shown(settings, incident)
    notices = alerts.told(tx, alert.id)
    clock = datetime.now(UTC)  # reminders are for people, whatever `--as-of` says
    for name, channel in settings.channels.items():
        notice = notices.get(name)
        overdue = notice is not None and clock - notice.paged_at >= settings.service.remind
        # Reminders do not pile up behind a message that has yet to arrive.
        overdue = overdue and not outbox.is_waiting(tx, name, _subject(alert))
        told = notice.alert if notice else None
        event = _news(alert, told, overdue)
        if event is None:
            continue
        if event in _PAGES:
            about_itself = incident.conditions.keys() == {CHANNEL_CONDITION + name}
            if about_itself or not channel.wants(event, alert.model, alert.severity):
                continue
        known = _tell(tx, name, channel, event, alert, told, now)
        alerts.keep_told(tx, name, Notice(known, notice.paged_at if notice and event not in _PAGES else clock))


def _news(alert: Alert, told: Alert | None, overdue: bool) -> str | None:
    if told is None:
        return "alert.firing" if alert.state == "firing" else None
    if alert.state == "firing":
        if SEVERITIES.index(alert.severity) > SEVERITIES.index(told.severity):
            return "alert.firing"
        if told.state != "firing" or (overdue and alert.severity == "critical"):
            return "alert.reminder"
    elif (alert.state, alert.silenced_until) != (told.state, told.silenced_until):
        return f"alert.{alert.state}"
    return "alert.updated" if (alert.run, alert.summary) != (told.run, told.summary) else None


def _tell(
    tx: Connection, name: str, channel: Channel, event: str, alert: Alert, told: Alert | None, now: datetime
) -> Alert:
    """Returns the alert as the channel now knows it."""
    known = alert
    if told and event != "alert.firing":
        known = alert.model_copy(update={"kind": told.kind, "severity": told.severity})
    if told and _must_reopen(channel, event, told):
        closed = told.model_copy(update={"state": "resolved", "resolved_at": now})
        _queue(tx, name, channel, "alert.resolved", closed, now)
    if channel.takes(event):
        # In Alertmanager the kind and the severity are labels, and other labels would be another alert.
        _queue(tx, name, channel, event, known if channel.type == "alertmanager" else alert, now)
    return known


def _must_reopen(channel: Channel, event: str, told: Alert) -> bool:
    """These two services page for a new alert, and not for news of one that somebody has in hand."""
    if channel.type == "pagerduty":
        return event == "alert.firing" or (event == "alert.reminder" and told.state != "firing")
    return channel.type == "alertmanager" and event == "alert.firing"


def _queue(tx: Connection, name: str, channel: Channel, event: str, alert: Alert, now: datetime) -> None:
    repeat_for = None
    if channel.type == "alertmanager" and event != "alert.silenced":
        repeat_for = _REPEAT_RESOLVED if alert.state == "resolved" else _REPEAT_FIRING
    outbox.queue(tx, name, _subject(alert), message_about(alert, event, now), repeat_for)


def _subject(alert: Alert) -> str:
    return f"alert:{alert.id}"


def message_about(alert: Alert, event: str, now: datetime) -> Message:
    headings = {"alert.resolved": "Resolved", "alert.reminder": f"Still {alert.severity}", "alert.test": "Test"}
    title = f"{headings.get(event, alert.severity.capitalize())}: {alert.kind} in {alert.model or 'Scorewatch'}"
    return Message(
        type=event,
        timestamp=now,
        data=alert.model_dump(mode="json"),
        severity=alert.severity,
        title=title if alert.run is None else f"{title}, run {alert.run}",
        text=describe(alert),
        link=alert.report_url,
    )


def describe(alert: Alert) -> str:
    """What to do comes before the evidence, which a short channel may cut off."""
    if alert.state == "resolved":
        return f"{alert.resolution}\nAlert {alert.id} was: {alert.summary}"
    lines = [alert.summary, f"First: {alert.next_step}", f"Runbook: {alert.runbook_url}"]
    lines += [f"- {sentence}" for sentence in alert.evidence]
    lines += [f"- As a result: {sentence}" for sentence in alert.symptoms]
    if alert.state == "firing" and alert.id:
        lines.append(f"To acknowledge: scorewatch alerts ack {alert.id}")
    return "\n".join(lines)
