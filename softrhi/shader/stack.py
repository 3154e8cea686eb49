"""Room on Python's stack for code that recurses once for each level of a shader's nesting."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from softrhi.forks import compiler_lock
from softrhi.limits import MAX_WGSL_NESTING

_FRAMES_PER_LEVEL = 40


@contextmanager
def deep_stack() -> Iterator[None]:
    """The recursion limit is the whole interpreter's, so threads take turns to raise it."""
    with compiler_lock:
        limit = sys.getrecursionlimit()
        try:
            sys.setrecursionlimit(limit + _FRAMES_PER_LEVEL * MAX_WGSL_NESTING)
            yield
        finally:
            sys.setrecursionlimit(limit)
