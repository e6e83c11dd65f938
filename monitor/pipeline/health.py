"""Says when the monitor itself is failing, and when it is well."""

import logging
from datetime import UTC, datetime

from sqlalchemy import Connection

from monitor.alerts import lifecycle
from monitor.alerts.announcements import announce
from monitor.checks.diagnosis import with_remedy
from monitor.config.settings import Settings
from monitor.pipeline.job import Job
from monitor.results.findings import Finding
from monitor.results.status import Failure
from monitor.store import state

_HEARTBEAT_SECONDS = 10
_MOST_MESSAGES = 5

log = logging.getLogger(__name__)


def set_failing(job: Job, tx: Connection, key: str, messages: list[str]) -> None:
    """No messages means that this part works again."""
    finding = None
    if messages:
        first, *others = messages[:_MOST_MESSAGES]
        finding = with_remedy(Finding(kind="monitor-failing", severity="critical", summary=first, evidence=others))
    lifecycle.set_condition(tx, job.model.name, "monitor-failing", key, finding, job.now)
    # Nothing else: history that was only half replayed is not news.
    announce(tx, job.settings, job.model.name, job.now, only="monitor-failing")


def report(job: Job, failures: list[Failure]) -> None:
    with job.write() as tx:
        set_failing(job, tx, "cycle", [failure.message for failure in failures])
        if not failures:
            set_failing(job, tx, "gate", [])
            state.keep(tx, job.model.name, state.LAST_GOOD_CYCLE, datetime.now(UTC).isoformat())


def send_heartbeat(settings: Settings) -> None:
    if not (url := settings.service.heartbeat_url):
        return
    import httpx

    try:
        status = httpx.get(url.get_secret_value(), timeout=_HEARTBEAT_SECONDS).status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        log.warning("heartbeat.failed", extra={"error": type(error).__name__})  # its text may quote the URL
    else:
        if status >= 300:
            log.warning("heartbeat.failed", extra={"status": status})
