"""Keeps a fork from catching a compiler at work, which would hang the child's first compile.

This loads with the package, since a program may first draw in a child. So it imports no compiler,
and takes the locks of only those that the program has loaded.
"""

import logging  # noqa: F401  (compilers log, so its fork handler must come after the one here)
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from operator import attrgetter

compiler_lock = threading.RLock()
is_child = False

# In the order in which a compile takes them. Freeing machine code takes only the last.
_THEIR_LOCKS = {
    "numba.core.compiler_lock": attrgetter("global_compiler_lock"),
    "llvmlite.binding.ffi": attrgetter("lib._lock"),
}
_held = ExitStack()


def on_fork(**handlers: Callable[[], object]) -> None:
    """`os.register_at_fork`, where the platform can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)


def _pause_compilers() -> None:
    _held.enter_context(compiler_lock)
    for module, lock_in in _THEIR_LOCKS.items():
        with suppress(KeyError, AttributeError):  # not imported, or not yet in full
            _held.enter_context(lock_in(sys.modules[module]))


def _resume() -> None:
    _held.pop_all().close()  # emptied first, since another thread may be waiting to fork


def _resume_in_child() -> None:
    global is_child
    is_child = True
    _resume()


on_fork(before=_pause_compilers, after_in_parent=_resume, after_in_child=_resume_in_child)
