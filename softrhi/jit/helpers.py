"""One pool of helper threads for every device, started as they are needed.

They are daemons, unlike those of `ThreadPoolExecutor`. Its threads take no work once the main
thread has ended, and would keep a program from ending while a daemon of its own is in a long frame.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import SimpleQueue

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
        # A token for each idle helper. Ctrl-C could leave a `Semaphore` locked for ever.
        self._idle: list[bool] = []

    def offer(self, task: Callable[[], object]) -> None:
        """Have a helper run `task` when one is free. If no thread can start, nobody does."""
        with suppress(RuntimeError, MemoryError):
            if len(self.threads) < self._most and not self._take_idle():
                require_memory("start a thread", THREAD_BYTES)
                thread = threading.Thread(target=self._serve, name="softrhi", daemon=True)
                thread.start()
                self.threads.add(thread)
        if self.threads:
            self._tasks.put(task)

    def _take_idle(self) -> bool:
        try:
            return self._idle.pop()
        except IndexError:
            return False

    def _serve(self) -> None:
        while True:
            with suppress(MemoryError):
                self._tasks.get()()
                if len(self.threads) < self._most:  # a full pool takes no more tokens
                    self._idle.append(True)


pool = cache(Pool)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)
