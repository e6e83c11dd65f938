"""The time and peak memory of a whole process."""

import subprocess
import sys
from dataclasses import dataclass

# Linux charges a child with its parent's peak memory, so a small process must stand between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\\n{time.perf_counter() - started} {usage.ru_utime + usage.ru_stime} {peak / 1e6}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float | None = None  # the process's own, without the server's
    megabytes: float | None = None
    output: str = ""


def measure(*command, folder=None):
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{command[0]} exited with {done.returncode}:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
    return Measured(*map(float, done.stderr.splitlines()[-1].split()), output=done.stdout)


def median_of(repeats, once):
    return sorted((once() for _ in range(repeats)), key=lambda measured: measured.seconds)[repeats // 2]
