"""Running one native worker on several cores.

A worker is `worker(job_address, index)`, and pulls its items from atomic counters in the job. So
it does not matter how many workers really start, or when: any one of them can finish the job.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any

from softrhi import forks
from softrhi.jit.float_mode import exchange_mode, ieee_mode
from softrhi.jit.flow import Variable, call, loop, when
from softrhi.jit.headroom import NUMBA_BYTES, require_memory
from softrhi.jit.helpers import pool
from softrhi.jit.lanes import I64, Value, constant, select
from softrhi.jit.memory import Record
from softrhi.jit.routines import Routine, routine
from softrhi.jit.shelter import sheltered
from softrhi.jit.watch import WATCH, must_stop, new_watch, raise_interruption
from softrhi.jit.work_queue import new_queue
from softrhi.state.values import Choice

_in_workqueue = threading.Lock()  # a signal handler may launch in the middle of a launch
_CLOSED = 1 << 30
_SPINS = 30_000  # about a tenth of a millisecond


class Scheduler(Choice):
    THREADS = "threads"
    PRANGE = "prange"


def _may_use_numba() -> bool:
    """Its pool does not survive a fork. TBB cannot fork once a second thread has entered it, and
    the workqueue layer aborts if two are in it at once."""
    from multiprocessing import parent_process  # which sees a fork from before softrhi was imported

    if forks.is_child or parent_process() or threading.current_thread() != threading.main_thread():
        return False
    if _prange().LAYER != "workqueue":
        return True
    return threading.active_count() == 1 + len(pool().threads) and not _in_workqueue.locked()


@cache
def _prange() -> Any:
    with forks.compiler_lock, sheltered():
        require_memory("compile with Numba", NUMBA_BYTES)
        return import_module("softrhi.jit.prange")


def _enter(worker_address: Value, job: Value, worker: Value) -> None:
    callers_mode = exchange_mode(constant(ieee_mode(), I64))
    call(worker_address, job, worker)
    exchange_mode(callers_mode)


enter_worker = routine(_enter)  # for a short job on the calling thread


@routine
def _pass_gate(
    worker_address: Value, job: Value, worker: Value, watch: Value, is_patient: Value
) -> Value:
    """Run one worker. For worker 0, give whether all the others have left the job too.

    The gate counts those inside, and worker 0 closes it to latecomers. The others usually finish
    within microseconds of it, so it waits a moment: being put to sleep and woken takes far longer.
    If it is patient it waits to the end, since Numba's own wait is deaf to signals.
    """
    inside = Record(watch, WATCH).at("inside")
    with when(inside.fetch_add(1) < _CLOSED):
        _enter(worker_address, job, worker)
    left = Variable(inside.fetch_add(select(worker == 0, _CLOSED - 1, -1).to(I64)) == 1)
    tries = Variable(constant(0, I64))
    with loop() as leave_if:
        leave_if(left.value | (worker != 0))
        with when(tries.value >= _SPINS):
            leave_if(is_patient == 0)
            must_stop(watch, worker)
        left.value, tries.value = inside.fetch_add(0) == _CLOSED, tries.value + 1
    return left.value


def _help(run: Callable[[int], object], index: int, turn: threading.RLock) -> None:
    if turn.acquire(blocking=False):
        try:
            run(index)
        finally:
            turn.release()


def _end_turns(turns: Sequence[threading.RLock], watch: Any) -> None:
    """Wait for the helpers that have started, and keep the others from starting."""
    try:
        for turn in turns:
            while not turn.acquire(timeout=0.1):  # not every interrupt can break a wait
                pass
    except BaseException:  # Ctrl-C must wait too, or it would free memory that they are using
        watch.is_stopped = True
        _end_turns(turns, watch)
        raise


def _run_helped(
    lead: Callable[[], object], helper: Callable[[int], object], helpers: int, watch: Any
) -> None:
    """Run `lead` here and the helpers in the pool. `lead` may give True if they need no wait."""
    turns = [threading.RLock() for _ in range(helpers)]
    try:
        pool().offer([partial(_help, helper, index, turn) for index, turn in enumerate(turns, 1)])
        if not lead():
            _end_turns(turns, watch)
    except BaseException:
        watch.is_stopped = True
        _end_turns(turns, watch)
        raise
    finally:
        pool().withdraw()


@dataclass(frozen=True)
class Launcher:
    threads: int
    scheduler: Scheduler

    def workers(self, items: int, items_each: int) -> int:
        """Waking a thread takes time, so each must have `items_each` to do."""
        return max(min(self.threads, items // items_each), 1)

    def run(self, worker: Routine, job: ctypes.Structure, workers: int) -> None:
        """Return when the job is done and no thread is in it any more.

        The job has a QUEUE named `queue`, or else a `watch` for the address of the WATCH.
        """
        watch = new_watch()
        job_address, watch_address = ctypes.addressof(job), ctypes.addressof(watch)
        if hasattr(job, "queue"):
            job.queue = new_queue(workers, watch_address)
        else:
            job.watch = watch_address
        if workers == 1:
            _pass_gate()(worker.address, job_address, 0, watch_address, 0)
        else:
            self._run_several(worker, job_address, watch, workers)
        if watch.is_stopped:
            raise_interruption(watch)

    def _run_several(self, worker: Routine, job_address: int, watch: Any, workers: int) -> None:
        gate = _pass_gate()

        def run(index: int = 0) -> int:
            # A helper that starts late still comes to the gate, so this must keep the watch alive.
            return gate(worker.address, job_address, index, ctypes.addressof(watch), 0)

        if self.scheduler is Scheduler.PRANGE and _may_use_numba():
            addresses = gate.address, worker.address, job_address, ctypes.addressof(watch)
            run_from = partial(_prange().run_workers, *addresses, end=workers)
            if _prange().LAYER == "workqueue":  # it leaves out the caller, who must hear signals
                with _in_workqueue:
                    _run_helped(lambda: run() and False, run_from, 1, watch)
            else:
                run_from(0)
        else:
            _run_helped(run, run, workers - 1, watch)
