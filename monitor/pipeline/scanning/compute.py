"""Runs a function over the parts of a scan: on threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

from monitor.config.settings import Compute
from monitor.errors import InputError, ScorewatchError
from monitor.sources.datasets import Part

T = TypeVar("T")
U = TypeVar("U")
Work = Callable[[Part, Path], T]  # reads the part, and may write a file at the path

_MOST_THREADS = 4  # each holds a connection and a chunk
_PARTS_PER_DASK_THREAD = 2
_DASK_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Workers(Generic[T]):
    parts: int  # how many to split a run into
    run: Callable[[Work[T], Sequence[Part], Sequence[Path]], Iterator[T]]


def thread_count(compute: Compute | None = None) -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return (compute and compute.threads) or min(usable, _MOST_THREADS)


def on_threads(threads: int, function: Callable[..., U], *arguments: Iterable[Any]) -> Iterator[U]:
    pool = ThreadPoolExecutor(threads, thread_name_prefix="scan")
    try:
        yield from pool.map(function, *arguments)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def workers(compute: Compute) -> Iterator[Workers[Any]]:
    if not compute.dask:
        yield Workers(thread_count(compute), partial(on_threads, thread_count(compute)))
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("[compute] dask needs the extra: pip install 'scorewatch[dask]'") from None
    try:
        client = Client(compute.dask, timeout=_DASK_WAIT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f'[compute] dask is not an address like "tcp://scheduler:8786": {error}') from None
    except OSError:
        raise ScorewatchError(
            f"The Dask scheduler at {compute.dask} does not answer. Start it, or remove [compute] dask."
        ) from None
    with client:
        _await_a_worker(client)
        yield Workers(_PARTS_PER_DASK_THREAD * sum(client.nthreads().values()), partial(_on_dask, client))


def _await_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_DASK_WAIT_SECONDS)
    except TimeoutError:
        raise ScorewatchError("The Dask cluster has no workers. Start some, or remove [compute] dask.") from None


def _on_dask(client: Any, work: Work[T], parts: Sequence[Part], paths: Sequence[Path]) -> Iterator[T]:
    """A part counts only once its whole result is here, so Dask may run it again after losing a worker."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    futures = client.map(partial(_with_file, work), parts, pure=False)
    for future, path in zip(futures, paths, strict=True):
        try:
            result, written = _awaited(client, future)
        except (KilledWorker, CancelledError) as error:
            raise ScorewatchError(f"The Dask cluster lost a part of the scan; see its logs. {error}") from None
        future.release()
        if written:
            path.write_bytes(written)
        yield result


def _awaited(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever on a cluster that has lost all its workers."""
    while True:
        try:
            return future.result(timeout=_DASK_WAIT_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
            _await_a_worker(client)


def _with_file(work: Work[T], part: Part) -> tuple[T, bytes]:
    """A worker may not share our disk, so its file comes back with its result."""
    with TemporaryDirectory(prefix="scorewatch-") as folder:
        path = Path(folder) / "part"
        return work(part, path), path.read_bytes() if path.exists() else b""
