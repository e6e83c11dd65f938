import time
from datetime import timedelta

import pytest

from monitor.errors import ConflictError, InputError, NotFoundError
from monitor.operations import alerts
from monitor.store import audit, outbox
from tests.support.alerts import START, Watch, finding

WARNING, CRITICAL = finding("bad-data"), finding("bad-data", "critical")
EAGER = {"remind": "0.001s"}


def sent(watch, receiver):
    watch.deliver()
    return [event["type"].removeprefix("alert.") for event in receiver.events()]


def test_only_a_higher_severity_pages_again(store, receiver):
    watch = Watch(store, hook=receiver.channel)
    for week, found in enumerate([WARNING, finding("bad-data", columns=["plan"]), CRITICAL, WARNING, CRITICAL]):
        watch.judge(week, found)
    watch.judge(5, cleared=["bad-data"])
    watch.announce()
    assert sent(watch, receiver) == ["firing", "firing", "resolved"]
    assert [event["data"]["severity"] for event in receiver.events("alert.firing")] == ["warning", "critical"]


def test_a_replay_announces_only_what_is_still_wrong(sqlite, receiver):
    watch = Watch(sqlite, hook=receiver.channel)
    watch.judge(1, CRITICAL, quietly=True)
    watch.judge(2, finding("feature-drift"), cleared=["bad-data"], quietly=True)
    watch.announce(only="monitor-failing")
    assert watch.queued("hook") == []
    watch.announce()
    watch.deliver()
    assert [event["data"]["kind"] for event in receiver.events()] == ["feature-drift"]


def test_channels_get_only_their_models_events_and_severities(sqlite, receiver):
    watch = Watch(
        sqlite,
        everything=receiver.channel,
        pager=receiver.channel | {"min_severity": "critical"},
        job=receiver.channel | {"events": ["retraining"]},
        other=receiver.channel | {"models": []},
    )
    watch.judge(1, WARNING, finding("feature-drift"))
    watch.judge(2, CRITICAL)
    watch.judge(3, WARNING)
    watch.judge(4, cleared=["bad-data"])
    with sqlite.write() as tx:
        words = {"subject": "request:1", "title": "", "text": "", "link": ""}
        outbox.publish(tx, watch.settings, "retraining.requested", WARNING, START, model="churn", **words)
    assert len(watch.queued("everything")) == 5
    assert watch.queued("pager") == ["alert.firing", "alert.resolved", "retraining.requested"]
    assert watch.queued("job") == ["retraining.requested"]
    assert watch.queued("other") == []


def test_a_channel_that_is_added_later_hears_of_live_alerts(sqlite, receiver):
    Watch(sqlite).judge(1, CRITICAL)
    watch = Watch(sqlite, hook=receiver.channel)
    watch.announce()
    assert sent(watch, receiver) == ["firing"]


def test_reminders_last_while_critical_and_unacknowledged_and_do_not_pile_up(sqlite, receiver):
    watch = Watch(sqlite, EAGER, hook=receiver.channel)
    watch.judge(1, CRITICAL, finding("holdout-gap-shrinking"))
    watch.deliver()
    watch.announce()
    watch.announce()
    alerts.acknowledge(watch.session, 1)
    watch.deliver()
    watch.announce()
    assert sent(watch, receiver) == ["firing", "firing", "reminder", "acknowledged"]


@pytest.mark.parametrize(
    ("handle", "state"),
    [
        (lambda session: alerts.acknowledge(session, 1), "acknowledged"),
        (lambda session: alerts.silence(session, 1, timedelta(days=1), "Known"), "silenced"),
    ],
)
def test_a_handled_alert_pages_again_only_when_it_gets_worse(sqlite, receiver, handle, state):
    watch = Watch(sqlite, EAGER, hook=receiver.channel)
    watch.judge(1, WARNING)
    handle(watch.session)
    watch.judge(2, WARNING)
    assert watch.live[0].state == state
    watch.judge(3, CRITICAL)
    assert watch.live[0].state == "firing"
    assert sent(watch, receiver) == ["firing", state, "firing"]


def test_a_silenced_alert_still_resolves_and_the_log_says_who_and_why(store, receiver):
    watch = Watch(store, hook=receiver.channel)
    watch.judge(1, CRITICAL)
    silenced = alerts.silence(watch.session, 1, timedelta(hours=2), "Reload at noon")
    assert (silenced.state, silenced.silenced_by, silenced.silence_reason) == ("silenced", "on-call", "Reload at noon")
    watch.judge(2, cleared=["bad-data"])
    assert sent(watch, receiver) == ["firing", "silenced", "resolved"]
    with store.read() as connection:
        [entry] = audit.entries(connection)
    assert (entry.actor, entry.action, entry.detail["reason"]) == ("on-call", "alert.silenced", "Reload at noon")


def test_the_end_of_a_silence_is_announced_once(sqlite, receiver):
    watch = Watch(sqlite, hook=receiver.channel)
    watch.judge(1, WARNING)
    until = alerts.silence(watch.session, 1, timedelta(seconds=0.5), "Brief").silenced_until
    time.sleep(max(0, (until - watch.session.now).total_seconds()))
    watch.announce()
    watch.announce()
    assert sent(watch, receiver) == ["firing", "silenced", "reminder"]


def test_an_alert_resolved_by_hand_returns_only_with_a_new_run(sqlite, receiver):
    watch = Watch(sqlite, hook=receiver.channel)
    watch.judge(1, CRITICAL)
    assert alerts.resolve(watch.session, 1, "Retired").resolution == "Resolved by on-call: Retired"
    watch.judge(1, CRITICAL)
    assert sent(watch, receiver) == ["firing", "resolved"]
    with pytest.raises(ConflictError, match="already resolved"):
        alerts.acknowledge(watch.session, 1)
    watch.judge(2, CRITICAL)
    assert [alert.id for alert in watch.live] == [2]


def test_bad_requests_are_refused(store):
    watch = Watch(store)
    watch.judge(1, CRITICAL)
    for unknown in (0, 2, 10**30):
        with pytest.raises(NotFoundError, match="no alert"):
            alerts.acknowledge(watch.session, unknown)
    for days, reason in [(0, "Why"), (400, "Why"), (1, " "), (1, "a\0b"), (1, "\ud800"), (1, "x" * 3000)]:
        with pytest.raises(InputError):
            alerts.silence(watch.session, 1, timedelta(days=days), reason)
    assert watch.live[0].state == "firing"
