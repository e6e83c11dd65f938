import socket
import threading

import httpx
import pytest
import uvicorn

from monitor.config.load import load_settings
from monitor.store.database import open_store
from monitor.web.app import create_app


@pytest.fixture(autouse=True)
def no_weekly_reports(monkeypatch):
    """Drawing one at every step of the clock would take most of these tests' time."""
    monkeypatch.setattr("monitor.pipeline.weekly.publish_due", lambda *_: None)


@pytest.fixture
def api():
    """Serves a folder's project on loopback. There is no scheduler, so `process --as-of` keeps the clock."""
    endings = []

    def start(folder):
        settings = load_settings(folder / "scorewatch.toml")
        store, listener = open_store(settings), socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(create_app(settings, store), log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        client = httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}/api/v1", trust_env=False)
        endings.extend([client.close, lambda: setattr(server, "should_exit", True), thread.join, store.close])
        return client

    yield start
    for end in endings:
        end()
