"""Runs the web app and the scheduler in one process."""

import gc
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile

import uvicorn

from monitor.config.settings import Settings
from monitor.errors import InputError, ScorewatchError
from monitor.pipeline.scheduler import Scheduler
from monitor.store.database import open_store
from monitor.web.access import tokens_of
from monitor.web.app import create_app
from monitor.web.guard import is_loopback

_GRACE_SECONDS = 3  # for requests under way

log = logging.getLogger(__name__)


def serve(settings: Settings, host: str, port: int) -> None:
    """Ends the process on SIGTERM or SIGINT."""
    if not is_loopback(host) and not tokens_of(settings):
        raise InputError(
            f"Without a token anyone could use the service on {host}. Set SCOREWATCH_TOKEN, or drop --host."
        )
    settings = _with_base_url(settings, host, port)
    store = open_store(settings)
    app = create_app(settings, store)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ScorewatchError(f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=_GRACE_SECONDS))
    for each in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once it has stopped
        signal.signal(each, server.handle_exit)

    sys.setswitchinterval(0.001)  # so that a replay in one thread does not slow the pages in the others
    gc.freeze()  # a full collection over the imported modules would add 100 ms to some pages
    scratch = tempfile.tempdir = tempfile.mkdtemp()  # removed below, since os._exit skips every other clean-up
    scheduler = Scheduler(settings, store)
    scheduler.start()
    log.info("service.started", extra={"url": settings.service.base_url, "models": len(settings.models)})
    try:
        server.run([listener])
    finally:
        scheduler.stop()
        shutil.rmtree(scratch, ignore_errors=True)
        log.info("service.stopped")
    os._exit(0)  # a scan that is under way cannot be interrupted, and Python would wait for its thread


def _with_base_url(settings: Settings, host: str, port: int) -> Settings:
    """Links in alerts lead to this server, unless the configuration says where else."""
    if "base_url" in settings.service.model_fields_set:
        return settings
    name = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    service = settings.service.model_copy(update={"base_url": f"http://{name}:{port}"})
    return settings.model_copy(update={"service": service})
