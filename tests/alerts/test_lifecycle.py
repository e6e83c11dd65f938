import random
from datetime import timedelta

import pytest
from sqlalchemy.exc import IntegrityError

from monitor.alerts import lifecycle
from monitor.store import alerts
from tests.support.alerts import START, Watch, finding

DRIFT = finding("feature-drift")
BAD = finding("bad-data", "critical")


def states(watch, kind, story):
    """Each letter is a run: Found, Clear or unknown. Returns "!" for each run after which an alert is live."""
    seen = ""
    for week, letter in enumerate(story):
        watch.judge(week, *[finding(kind)] * (letter == "F"), cleared=[kind] * (letter == "C"))
        seen += "!" if watch.live else "."
    return seen


@pytest.mark.parametrize(
    ("kind", "story", "expected", "opened"),
    [
        ("feature-drift", "CC??C", ".....", 0),
        ("feature-drift", "CFFFCCC", ".!!!!..", 1),
        ("feature-drift", "FCFCFCF", "!!!!!!!", 1),
        ("feature-drift", "F?????", "!!!!!!", 1),
        ("feature-drift", "FC?C", "!!!.", 1),
        ("feature-drift", "FCCFCC", "!!.!!.", 2),
        ("feature-drift", "FCCCFCCCFCCCFCCCC", "!!..!!..!!!!!!!!.", 3),
        ("bad-data", "FFCFC", "!!.!.", 2),
        ("bad-data", "F??", "!!!", 1),
    ],
)
def test_alerts_follow_the_runs_without_flapping(sqlite, kind, story, expected, opened):
    watch = Watch(sqlite)
    assert states(watch, kind, story) == expected
    assert len(watch.every) == opened


def test_an_incident_is_one_alert_over_runs_and_columns(store):
    watch = Watch(store)
    watch.judge(1, finding("bad-data", columns=["plan"], summary="Plan holds \0."))
    watch.judge(2, finding("bad-data", "critical", columns=["plan", "region"], symptoms=[DRIFT]))
    [alert] = watch.every
    assert (alert.first_run, alert.run, alert.severity) == ("w1", "w2", "critical")
    assert (alert.columns, alert.symptoms) == (["plan", "region"], [DRIFT.summary])
    assert alert.opened_at == START + timedelta(weeks=1)
    assert alert.report_url.endswith("/models/churn/runs/w2#bad-data")


@pytest.mark.parametrize("model", ["churn", None])
def test_the_database_refuses_a_second_live_alert(store, model):
    with store.write() as tx:
        alerts.save(tx, alerts.Incident(model, BAD, START))
    with pytest.raises(IntegrityError), store.write() as tx:
        alerts.save(tx, alerts.Incident(model, BAD, START))


def test_info_findings_never_alert(sqlite):
    watch = Watch(sqlite)
    watch.judge(1, finding("feature-drift", "info"))
    with sqlite.write() as tx:
        lifecycle.set_condition(tx, "churn", "run-missing", "", finding("run-missing", "info"), START)
    assert watch.every == []


def test_corrected_labels_resolve_the_alert_that_their_run_raised(store):
    watch = Watch(store)
    watch.judge(1, finding("performance-drop", "critical"))
    watch.judge(1, cleared=["performance-drop"])
    assert [alert.resolution for alert in watch.every] == ["Run w1 was judged again, and is clear."]


def test_older_clear_runs_do_not_resolve_an_alert_whose_run_is_withheld(sqlite):
    watch = Watch(sqlite)
    states(watch, "performance-drop", "CCF")
    watch.judge(2)
    assert len(watch.live) == 1


def test_revoking_an_acceptance_raises_the_alert_again(sqlite):
    watch = Watch(sqlite)
    watch.judge(1, BAD)
    watch.judge(1, DRIFT, cleared=["bad-data"])
    assert [alert.kind for alert in watch.live] == ["feature-drift"]
    watch.judge(1, finding("bad-data", "critical", symptoms=[DRIFT]))
    assert "bad-data" in [alert.kind for alert in watch.live]


def test_only_the_newest_run_counts_whatever_the_order_of_judging(store):
    watch = Watch(store)
    watch.judge(5, cleared=["bad-data"])
    watch.judge(3, BAD)
    assert watch.every == []
    watch.judge(6, BAD)
    watch.judge(4, cleared=["bad-data"])
    assert [alert.run for alert in watch.live] == ["w6"]


def test_an_old_finding_does_not_return_when_the_run_that_cleared_it_is_withdrawn(sqlite):
    watch = Watch(sqlite)
    states(watch, "bad-data", "FC")
    watch.judge(1)
    assert watch.live == []


def test_a_symptom_of_bad_data_neither_raises_nor_resolves_its_own_alert(sqlite):
    watch = Watch(sqlite)
    watch.judge(1, DRIFT)
    for week in (2, 3, 4):
        watch.judge(week, finding("bad-data", symptoms=[DRIFT, finding("joint-drift")]))
    assert [(alert.kind, alert.run) for alert in watch.every] == [("feature-drift", "w1"), ("bad-data", "w4")]


@pytest.mark.parametrize("order", [("score-drift", "feature-drift"), ("feature-drift", "score-drift")])
def test_drift_of_score_and_features_is_one_alert_and_one_page(sqlite, receiver, order):
    watch = Watch(sqlite, hook=receiver.channel)
    for week, kind in enumerate(order):
        watch.judge(week, finding(kind))
    watch.judge(2, finding("feature-drift", symptoms=[finding("score-drift")]))
    assert [alert.kind for alert in watch.every] == ["feature-drift"]
    for week in (3, 4):
        watch.judge(week, cleared=order)
    assert watch.queued("hook") == ["alert.firing", "alert.resolved"]


def test_the_end_of_shared_drift_does_not_revive_its_earlier_part(sqlite):
    watch = Watch(sqlite)
    watch.judge(0, finding("score-drift"))
    watch.judge(1, DRIFT)
    for week in (2, 3):
        watch.judge(week, cleared=["feature-drift"])
    assert [alert.state for alert in watch.every] == ["resolved"]


def test_shared_drift_stays_one_alert_when_only_its_leading_part_ends(sqlite, receiver):
    watch = Watch(sqlite, hook=receiver.channel)
    watch.judge(0, finding("performance-at-risk", symptoms=[DRIFT]))
    for week in (1, 2, 3):
        watch.judge(week, DRIFT, cleared=["performance-at-risk"])
    assert [(alert.kind, alert.run) for alert in watch.every] == [("feature-drift", "w3")]
    assert watch.queued("hook") == ["alert.firing"]


def test_an_alert_gives_way_to_its_cause_and_returns_only_if_it_outlasts_it(sqlite):
    watch, shift = Watch(sqlite), finding("base-rate-shift")
    watch.judge(0, shift)
    watch.judge(1, finding("performance-drop", "critical", symptoms=[shift]))
    assert "symptom of performance-drop" in watch.every[0].resolution
    watch.judge(2, shift, cleared=["performance-drop"])
    assert [alert.kind for alert in watch.live] == ["performance-drop"]
    watch.judge(3, shift, cleared=["performance-drop"])
    assert [alert.kind for alert in watch.live] == ["base-rate-shift"]


def test_a_critical_alert_does_not_give_way_to_a_milder_cause(sqlite):
    watch, losing = Watch(sqlite), finding("holdout-gap-shrinking", "critical")
    watch.judge(0, losing)
    watch.judge(1, finding("feedback-loop", symptoms=[losing]))
    assert len(watch.live) == 2


def test_an_old_version_raises_only_what_is_not_about_the_model(sqlite):
    watch = Watch(sqlite)
    watch.judge(1, finding("performance-drop"), finding("guardrail-breached"))
    with sqlite.write() as tx:
        tx.execute(alerts.alerts.delete())
    watch.judge(2, version="v2")
    assert [alert.kind for alert in watch.live] == ["guardrail-breached"]


def test_runs_scored_before_a_promotion_do_not_reopen_what_it_answered(store):
    watch, shrinking = Watch(store), finding("holdout-gap-shrinking")
    watch.judge(1, shrinking)
    watch.judge(2)
    with store.write() as tx:
        alerts.resolve_kinds(tx, "churn", [shrinking.kind], "v2 is the champion.", START)
    watch.judge(2, shrinking)
    assert watch.live == []
    watch.judge(3, shrinking)
    assert len(watch.live) == 1
    watch.judge(3, cleared=[shrinking.kind])
    assert watch.live == []


def test_conditions_share_an_alert_until_the_last_is_lifted(store):
    watch = Watch(store)

    def condition(key, summary):
        with store.write() as tx:
            found = summary and finding("monitor-failing", "critical", summary=summary)
            lifecycle.set_condition(tx, None, "monitor-failing", key, found, START)

    condition("source", "The source is down.")
    condition("stage", "A stage failed.")
    assert [(each.summary, each.evidence) for each in watch.live] == [("The source is down.", ["A stage failed."])]
    condition("source", None)
    assert [each.summary for each in watch.live] == ["A stage failed."]
    condition("stage", None)
    assert [(each.model, each.state) for each in watch.every] == [(None, "resolved")]


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_verdicts_and_revisions_settles_at_once_and_pairs_its_messages(sqlite, receiver, seed):
    rng, watch = random.Random(seed), Watch(sqlite, hook=receiver.channel)
    kinds = ["bad-data", "performance-drop", "feature-drift", "score-drift", "performance-at-risk"]
    for step in range(60):
        said = {kind: rng.choice("FCCC?") for kind in kinds}
        found = [finding(kind) for kind in kinds if said[kind] == "F"]
        watch.judge(step // 2 - rng.choice([0, 0, 0, 1, 3]), *found, cleared=[k for k in kinds if said[k] == "C"])
        before = watch.every
        with sqlite.write() as tx:
            lifecycle.reconcile(tx, "churn", "v1", START)
        assert watch.every == before
        assert sum(alert.kind in kinds[2:] for alert in watch.live) <= 1
    queued = watch.queued("hook")
    assert queued.count("alert.firing") == len(watch.every)
    assert queued.count("alert.resolved") == len(watch.every) - len(watch.live)
