"""`scorewatch serve` as a real process on loopback."""

import os
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.support.programs import free_port, wait_for
from tests.support.projects import INSTALLED_COMMAND


@contextmanager
def serving(folder, **environment):
    """Yields an HTTP client for the service, which also has its `process` and the path of its `log`."""
    port = free_port()
    log = folder / f"serve-{port}.log"
    with (
        log.open("w") as output,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        command = [INSTALLED_COMMAND, "serve", "--port", str(port)]
        client.process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=output, stderr=output
        )
        client.log = log

        def is_up():
            assert client.process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return client.get("/healthz").is_success

        try:
            wait_for(is_up)
            yield client
        finally:
            client.process.kill()
            client.process.wait()
