"""The timers of `serve`. They only ask; the store says what is due."""

import logging
import threading
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from monitor.alerts.delivery import keep_delivering
from monitor.config.model import Model
from monitor.config.settings import Settings
from monitor.errors import ScorewatchError
from monitor.pipeline.cycle import run_cycle
from monitor.pipeline.health import send_heartbeat
from monitor.pipeline.job import Job
from monitor.store.database import Store

_MODELS_AT_ONCE = 8  # a source that hangs holds one thread until it times out
_SENDER_GRACE_SECONDS = 2

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._well: set[str] = set()  # models with a good cycle since the last heartbeat
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._sender = threading.Thread(target=keep_delivering, args=(store, settings, self._stopping), daemon=True)
        self._timer = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(_MODELS_AT_ONCE)},
            job_defaults={"misfire_grace_time": None, "coalesce": True, "max_instances": 1},
        )

    def start(self) -> None:
        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a tick during a long scan is skipped by design
        seconds = self._settings.service.poll.total_seconds()
        for model in self._settings.models.values():
            self._timer.add_job(self._poll, "interval", [model], seconds=seconds, next_run_time=datetime.now(UTC))
        self._timer.start()
        self._sender.start()

    def stop(self) -> None:
        """A cycle that is under way commits each step whole or not at all, so it is not waited for."""
        self._stopping.set()
        self._timer.shutdown(wait=False)
        self._sender.join(_SENDER_GRACE_SECONDS)

    def _poll(self, model: Model) -> None:
        try:
            cycle = run_cycle(Job(self._settings, self._store, model, datetime.now(UTC), polling=True))
        except ScorewatchError as error:  # the store is down: the missing heartbeat and /readyz say so
            log.error("poll.failed", extra={"model": model.name, "error": str(error)})
            return
        with self._lock:
            if cycle and cycle.failures:
                self._well.discard(model.name)
            elif cycle:
                self._well.add(model.name)
            if all_well := len(self._well) == len(self._settings.models):
                self._well.clear()
        if all_well:
            send_heartbeat(self._settings)
