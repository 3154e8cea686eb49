"""Keeping Ctrl-C out of Numba.

It imports much of itself as it first compiles, and an import that is cut short breaks it for the
rest of the process.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def sheltered() -> Iterator[None]:
    """Ctrl-C takes effect as the block ends. A second one does not wait."""
    usual, is_due = signal.getsignal(signal.SIGINT), False
    if not callable(usual) or threading.current_thread() != threading.main_thread():
        yield
        return

    def postpone(number: int, frame: FrameType | None) -> None:
        nonlocal is_due
        is_due = True
        signal.signal(signal.SIGINT, usual)

    try:
        signal.signal(signal.SIGINT, postpone)
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if is_due:
            usual(signal.SIGINT, None)
