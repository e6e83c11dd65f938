"""Does all that is due for one model, once. Doing it again changes nothing."""

import logging
import time
from collections.abc import Callable
from contextlib import closing

from monitor.alerts import delivery, lifecycle
from monitor.alerts.announcements import announce
from monitor.checks.diagnosis import with_remedy
from monitor.errors import ScorewatchError, SourceError, UnfinishedError, unexpected
from monitor.pipeline import health, judging, missing_runs, weekly
from monitor.pipeline.discovery import discover
from monitor.pipeline.job import Job
from monitor.pipeline.lease import SupersededError, hold
from monitor.pipeline.results import update_alerts
from monitor.pipeline.steps import Step, Timeline
from monitor.results.status import Cycle, Failure
from monitor.retraining.review import review

# Told the number of steps done and due.
Progress = Callable[[int, int], None]

_RETRY_SECONDS = 1.0
_PASSES = 4  # a gate or an acceptance at the same moment sends a pass back to the start

log = logging.getLogger(__name__)


def run_cycle(job: Job, progress: Progress = lambda *_: None) -> Cycle | None:
    """None while another process is working on the model."""
    with hold(job.store, f"model {job.model.name}") as job.lease:
        if job.lease is None:
            return None
        cycle, retried = Cycle(), False
        for _ in range(_PASSES):
            cycle.failures = []
            try:
                _catch_up(job, cycle, progress)
            except SupersededError:
                continue
            except Exception as error:
                if isinstance(error, SourceError) and not retried:
                    retried = True
                    time.sleep(_RETRY_SECONDS)
                    continue
                _note_failure(job, cycle, error)
            try:
                health.report(job, cycle.failures)
            except SupersededError:
                return None
            return cycle
        return None


def _catch_up(job: Job, cycle: Cycle, progress: Progress) -> None:
    discover(job)
    timeline = Timeline(job)
    steps = timeline.steps()
    due = [step for step in steps if _is_due(timeline, step)]
    # A step's results can make later ones due.
    remaining = steps[steps.index(due[0]) :] if due else []
    for done, step in enumerate(remaining):
        progress(done, len(remaining))
        job.replaying_at = min(step.at, job.now) if step < due[-1] else None
        _take(timeline, step, cycle)
    job.replaying_at = None
    cycle.pending = [run.key for run in timeline.runs if run.still_since]

    with job.write() as tx:
        timeline.prune_snapshots(tx)
        delivery.prune(tx)
        judging.record_decision(job, tx)
        missing_runs.check_cadence(job, tx)
        update_alerts(job, tx)
        stalled = review(tx, job.settings, job.model, job.now)
        finding = stalled and with_remedy(stalled)
        lifecycle.set_condition(tx, job.model.name, "retraining-stalled", "", finding, job.now)
        announce(tx, job.settings, job.model.name, job.now)
        announce(tx, job.settings, None, job.now)
    weekly.publish_due(job.store, job.settings, job.model, job.now)


def _is_due(timeline: Timeline, step: Step) -> bool:
    if not timeline.runs[step.place].is_judged:
        return True
    try:
        with closing(timeline.tasks(step)) as tasks:
            return next(tasks, None) is not None
    except SourceError:
        raise
    except ScorewatchError:
        return True  # taking the step reports it


def _take(timeline: Timeline, step: Step, cycle: Cycle) -> None:
    """A run that fails holds up no other run. A source that fails stops the pass."""
    job, key, name = timeline.job, timeline.runs[step.place].key, "scan" if step.kind == "judge" else "actuals"
    try:
        with closing(timeline.tasks(step)) as tasks:
            for task in tasks:
                name, started = task.name, time.monotonic()
                task.do()
                seconds = round(time.monotonic() - started, 3)
                log.info("stage.done", extra={"model": job.model.name, "run": key, "stage": name, "seconds": seconds})
                done = cycle.judged if step.kind == "judge" else cycle.matured
                if timeline.runs[step.place].is_judged and key not in done[-1:]:
                    done.append(key)
    except (SourceError, SupersededError):
        raise
    except Exception as error:
        timeline.reload(step.place)
        _note_failure(job, cycle, error, f"Run {key}, {name} stage: ")


def _note_failure(job: Job, cycle: Cycle, error: Exception, where: str = "") -> None:
    if job.polling and isinstance(error, UnfinishedError):
        log.info("stage.waiting", extra={"model": job.model.name, "error": str(error)})
        return
    known = error if isinstance(error, ScorewatchError) else unexpected(error)
    if all(not failure.message.endswith(str(known)) for failure in cycle.failures):
        cycle.failures.append(Failure(message=f"{where}{known}", exit_code=known.exit_code))
        if job.polling or known is not error:
            extra = {"model": job.model.name, "error": str(known)}
            log.error("stage.failed", extra=extra, exc_info=None if known is error else error)
