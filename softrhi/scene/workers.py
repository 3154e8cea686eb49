"""Where a batch's tasks run: in this thread, in processes of our own, or on a user's executor."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import softrhi as rhi
from softrhi.scene import checks, tasks

MAX_PROCESSES = 61 if os.name == "nt" else 1024  # Windows can wait for no more


class Workers(NamedTuple):
    executor: Executor
    in_flight: int
    threads: int | None  # for each frame
    spool: Path | None


class _Inline(Executor):
    def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*arguments, **keywords))
        return future


class _RestartingPool(Executor):
    """A process pool that is replaced when a death has broken it."""

    def __init__(self, processes: int) -> None:
        self._processes = processes
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(self._processes, initializer=_follow_parent)

    def submit(self, function: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
        try:
            return self._pool.submit(function, *arguments, **keywords)
        except BrokenExecutor:
            self._pool.shutdown()
            self._start()
            return self._pool.submit(function, *arguments, **keywords)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._pool.shutdown(wait, cancel_futures=cancel_futures)


def _follow_parent() -> None:
    """End quietly on Ctrl-C, and with a killed parent, whose pool would otherwise live on."""

    def watch(parent: Any) -> None:
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, args=[multiprocessing.parent_process()], daemon=True).start()


@contextmanager
def hire(executor: Executor | None, processes: int | None, in_flight: int) -> Iterator[Workers]:
    checks.number("in_flight", in_flight, 1)
    if executor is None and processes is None:
        try:
            yield Workers(_Inline(), 1, None, None)
        finally:
            tasks.release()
        return
    if executor is not None and processes is not None:
        raise rhi.ValidationError("give an executor or a number of processes, not both")
    with ExitStack() as stack:
        spool, threads = None, 1
        if executor is None or isinstance(executor, ProcessPoolExecutor):
            # A process pool hangs if a worker dies part of the way through a long reply, so its
            # pictures come back in files.
            spool = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="softrhi-")))
        if executor is None:
            count = int(checks.array("processes", processes, (), int))
            checks.number("processes", count, 1, MAX_PROCESSES)
            executor = stack.enter_context(_RestartingPool(count))
            in_flight, threads = 2 * count, max(1, rhi.Device().threads // count)
        yield Workers(checks.instance("executor", executor, Executor), in_flight, threads, spool)


@contextmanager
def cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the Dask scheduler at `address`, and how many threads its workers have."""
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise rhi.ValidationError("a cluster needs Dask: pip install distributed") from None
    try:
        # A client that is handed a malformed address hangs while it closes.
        client = Client(resolve_address(address), timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise rhi.ValidationError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())
