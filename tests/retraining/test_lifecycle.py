"""Claims and submissions, on both kinds of store."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from threading import Barrier

import pytest

from monitor.errors import ConflictError, InputError, NotFoundError
from monitor.operations import retraining
from monitor.operations.session import Session
from tests.support.projects import make_settings

TRAINED = date(2026, 1, 5)


def requested(store, **policy):
    session = Session(make_settings(model={"retraining": policy, "champion": "v1"}), store, "ana")
    retraining.request(session, "churn")
    return session


def test_twenty_workers_yield_one_claim(store):
    session, start = requested(store), Barrier(20)

    def race(worker):
        start.wait()
        return retraining.claim(session, "churn", f"worker {worker}")

    with ThreadPoolExecutor(20) as pool:
        [won] = filter(None, pool.map(race, range(20)))
    again = retraining.claim(session, "churn", won.worker)
    assert (again.id, again.state) == (won.id, "claimed")
    assert retraining.renew(session, 1, won.worker).lease_expires_at > won.lease_expires_at


def test_a_dead_workers_request_returns_and_the_worker_is_then_refused(store):
    session = requested(store, lease="0.05s")
    retraining.claim(session, "churn", "dead")
    time.sleep(0.06)
    assert retraining.show(session, 1).state == "open"
    assert retraining.claim(session, "churn", "heir").worker == "heir"
    for late in (
        lambda: retraining.renew(session, 1, "dead"),
        lambda: retraining.fail(session, 1, worker="dead"),
        lambda: retraining.submit(session, 1, "v2", TRAINED, worker="dead"),
    ):
        with pytest.raises(ConflictError, match="claimed by heir"):
            late()


def test_a_second_request_joins_the_live_one(store):
    session = requested(store)
    joined = retraining.request(session, "churn", "New features")
    assert retraining.list_requests(session) == [joined]
    assert joined.reasons[-1].summary == "New features"


def test_a_submission_can_be_repeated_but_not_changed(store):
    session = requested(store)
    submitted = retraining.submit(session, 1, "v2", TRAINED, 0.3)
    assert retraining.submit(session, 1, "v2", TRAINED, 0.3) == submitted
    assert retraining.claim(session, "churn", "idle") is None
    assert retraining.champion_status(session, "churn").challenger == "v2"
    with pytest.raises(ConflictError, match="already has the challenger v2"):
        retraining.submit(session, 1, "v3", TRAINED)
    assert retraining.cancel(session, 1) == retraining.cancel(session, 1)
    with pytest.raises(ConflictError, match="it is cancelled"):
        retraining.fail(session, 1)


def test_bad_submissions_are_refused(store):
    session = requested(store)
    for arguments, error, cause in [
        ((1, "v1", TRAINED), ConflictError, "is the champion"),
        ((1, " ", TRAINED), InputError, "must be a name"),
        ((1, "v2", date(2999, 1, 1)), InputError, "in the future"),
        ((1, "v2", TRAINED, float("nan")), InputError, "finite"),
        ((10**30, "v2", TRAINED), NotFoundError, "no retraining request"),
    ]:
        with pytest.raises(error, match=cause):
            retraining.submit(session, *arguments)
    assert retraining.show(session, 1).state == "open"
