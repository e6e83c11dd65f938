"""The programs and public data that some tests need."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC_DATA = Path(os.environ.get("SCOREWATCH_TEST_DATA", ROOT.parent / "shared" / "data"))


def program(name, package):
    """Its path. A missing one skips the test, or fails it where SCOREWATCH_TEST_STRICT is set."""
    # Debian keeps Postgres's server programs off PATH.
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, versions)])):
        return found
    give_up = pytest.fail if os.environ.get("SCOREWATCH_TEST_STRICT") else pytest.skip
    return give_up(f"{name} is not installed; on Debian or Ubuntu: apt-get install {package}")


def public_data(name):
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"the public data set {name} is absent; SCOREWATCH_TEST_DATA names its folder")
    return PUBLIC_DATA / name


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value
