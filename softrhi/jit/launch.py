"""Running one native worker on several cores.

A worker is `worker(job_address, index)`, and pulls its items from an atomic counter in the job. So
it does not matter how many workers really start, or when: any one of them can finish the job.
"""

import ctypes
import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from softrhi.jit.float_mode import exchange_mode, ieee_mode
from softrhi.jit.flow import call
from softrhi.jit.lanes import I64, Value, constant
from softrhi.jit.routines import Routine, routine
from softrhi.state.values import Choice

MAX_THREADS = 256


class Scheduler(Choice):
    THREADS = "threads"
    PRANGE = "prange"


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MAX_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    """One pool for every device."""
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="softrhi")


_prange_is_free = threading.Lock()  # Numba's workqueue layer aborts if two threads enter it


def _after_fork() -> None:
    _pool.cache_clear()
    _prange_is_free.acquire(blocking=False)  # for good: Numba's pool does not survive a fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@routine
def enter_worker(worker_address: Value, job: Value, worker: Value) -> None:
    callers_mode = exchange_mode(constant(ieee_mode(), I64))
    call(worker_address, job, worker)
    exchange_mode(callers_mode)


def _run(worker: Routine, job: ctypes.Structure, index: int) -> None:
    enter_worker()(worker.address, ctypes.addressof(job), index)


@dataclass(frozen=True)
class Launcher:
    threads: int
    scheduler: Scheduler

    def workers(self, items: int, items_each: int) -> int:
        """Waking a thread takes time, so each must have `items_each` to do."""
        return max(min(self.threads, items // items_each), 1)

    def run(self, worker: Routine, job: ctypes.Structure, workers: int) -> None:
        """Return when the job is done and no thread is in it any more."""
        if workers == 1:
            _run(worker, job, 0)
        elif self.scheduler is Scheduler.PRANGE and _prange_is_free.acquire(blocking=False):
            try:
                from softrhi.jit.prange import run_workers

                run_workers(enter_worker().address, worker.address, ctypes.addressof(job), workers)
            finally:
                _prange_is_free.release()
        else:
            helpers = []
            try:
                with suppress(RuntimeError):  # pools close when the main thread ends
                    for index in range(1, workers):
                        helpers.append(_pool().submit(_run, worker, job, index))
                _run(worker, job, 0)
            finally:
                wait([helper for helper in helpers if not helper.cancel()])
