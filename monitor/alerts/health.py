"""Whether each channel's messages arrive, and the alert that says so when they do not."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from monitor.alerts.announcements import CHANNEL_CONDITION, announce
from monitor.alerts.lifecycle import set_condition
from monitor.config.settings import Settings
from monitor.results.alerts import ChannelHealth
from monitor.results.findings import Finding
from monitor.store import alerts, outbox

PATIENCE = timedelta(seconds=30)  # a shorter outage of a channel pages nobody


def channel_health(connection: Connection, settings: Settings) -> list[ChannelHealth]:
    return [_health(connection, name, channel.type) for name, channel in settings.channels.items()]


def _health(connection: Connection, name: str, channel_type: str) -> ChannelHealth:
    success = outbox.last_success(connection, name)
    failures = outbox.failures(connection, name)
    standing = [each for each in failures if not (each.given_up and success and success > each.last_at)]
    failing = any(each.given_up or each.last_at - each.first_at >= PATIENCE for each in standing)
    return ChannelHealth(
        name=name,
        type=channel_type,
        state="failing" if failing else "retrying" if standing else "working" if success else "unused",
        waiting=outbox.count(connection, name, "waiting"),
        failed=outbox.count(connection, name, "failed"),
        last_success=success,
        last_error=failures[0].error if failures else None,
    )


def watch_channels(tx: Connection, settings: Settings) -> None:
    """Raises `monitor-failing` for each failing channel, and lifts it when the channel works or is removed."""
    incident = alerts.live(tx, None).get("monitor-failing")
    raised = {key for key in incident.conditions if key.startswith(CHANNEL_CONDITION)} if incident else set()
    changes: dict[str, Finding | None] = dict.fromkeys(raised)
    for health in channel_health(tx, settings):
        key = CHANNEL_CONDITION + health.name
        if health.state == "failing":
            changes[key] = _finding(settings, health)
        elif health.state == "retrying":
            changes.pop(key, None)
    if changes:
        now = datetime.now(UTC)
        # Raising first keeps the alert open while one channel's trouble replaces another's.
        for key in sorted(changes, key=lambda key: changes[key] is None):
            set_condition(tx, None, "monitor-failing", key, changes[key], now)
        announce(tx, settings, None, now)


def _finding(settings: Settings, health: ChannelHealth) -> Finding:
    return Finding(
        kind="monitor-failing",
        severity="critical",
        summary=f"Messages to the channel {health.name} do not arrive: {health.last_error}.",
        signature="channel",
        runbook=settings.runbook_url("monitor-failing"),
        action="investigate",
        next_step="See what it missed with `scorewatch alerts list`. Repair the channel, then run "
        f"`scorewatch alerts test {health.name}` and `scorewatch alerts resend`.",
    )
