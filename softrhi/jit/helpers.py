"""One pool of helper threads for every device, started as they are needed.

They are daemons, unlike those of `ThreadPoolExecutor`. Its threads take no work once the main
thread has ended, and would keep a program from ending while a daemon of its own is in a long frame.
"""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import SimpleQueue

from softrhi.forks import on_fork
from softrhi.jit.headroom import THREAD_BYTES, require_memory
from softrhi.limits import MAX_THREADS


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, MAX_THREADS)


class Pool:
    def __init__(self) -> None:
        self.threads: set[threading.Thread] = set()
        self._most = available_cores()
        self._tasks: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._demand: dict[int, int] = {}  # the helpers that each thread in a launch wants

    def offer(self, tasks: Sequence[Callable[[], object]]) -> None:
        """Have helpers run the tasks when they are free. If no thread can start, nobody does.

        The pool grows with the launches that are under way, and not when no helper looks idle:
        one that is slow to come back from the last launch would make it creep.
        """
        self._demand[threading.get_ident()] = len(tasks)
        with suppress(RuntimeError, MemoryError):
            while len(self.threads) < min(sum(self._demand.copy().values()), self._most):
                require_memory("start a thread", THREAD_BYTES)
                thread = threading.Thread(target=self._serve, name="softrhi", daemon=True)
                thread.start()
                self.threads.add(thread)
        for task in tasks if self.threads else ():
            self._tasks.put(task)

    def withdraw(self) -> None:
        """This thread's launch is ending."""
        self._demand.pop(threading.get_ident(), None)

    def _serve(self) -> None:
        while True:
            with suppress(MemoryError):
                self._tasks.get()()


pool = cache(Pool)

on_fork(after_in_child=pool.cache_clear)
