"""Which indices or vertices a draw call covers: one range, or many."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.arrays import Array, as_numbers
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.limits import MAX_ELEMENTS
from softrhi.pipeline.linking import CALL, pack_call
from softrhi.state.values import integer


class Spans(NamedTuple):
    """`first` and `count` are integers, or arrays of one length. No span is empty."""

    first: Any
    count: Any
    instances: int
    start: int  # of them all
    end: int

    def as_calls(self, draw_offset: int, index_address: int) -> bytes:
        values = draw_offset, index_address, self.first, self.count, self.instances
        if isinstance(self.first, int):
            return pack_call(*values)
        calls = np.empty(len(self.first), CALL)
        for name, value in zip(CALL.names or (), values, strict=True):
            calls[name] = value
        return calls.tobytes()

    def used(self) -> Array:
        """Whether each element from `start` to `end` is in some span."""
        changes = np.zeros(self.end - self.start + 1, np.int64)
        np.add.at(changes, self.first - self.start, 1)
        np.subtract.at(changes, self.first + self.count - self.start, 1)
        return np.cumsum(changes[:-1]) > 0


def _counts(name: str, value: object) -> Any:
    if isinstance(value, int | np.integer):
        return integer(f"draw: {name}", value, 0, MAX_ELEMENTS)
    counts = as_numbers(f"draw: {name}", value)
    if counts.ndim > 1 or (counts.size and counts.dtype.kind not in "iu"):
        raise ArgumentTypeError(
            f"draw: {name} must be an integer or a flat array of integers, "
            f"not {counts.dtype} of shape {counts.shape}"
        )
    for extreme in (counts.min(), counts.max()) if counts.size else ():
        integer(f"draw: {name}", extreme, 0, MAX_ELEMENTS)
    return counts.astype(np.int64) if counts.ndim else int(counts)


def find_spans(
    first: object, count: object, instances: int, default_end: Callable[[], int]
) -> Spans | None:
    """None if the draw covers nothing."""
    firsts = _counts("first", first)
    if count is None:
        end, last = default_end(), firsts if isinstance(firsts, int) else firsts.max(initial=0)
        if last > end:
            raise ValidationError(f"draw: first is {last}, but there are only {end} to draw")
        count = end - firsts
    counts = _counts("count", count)
    if isinstance(firsts, int) and isinstance(counts, int):
        spans = Spans(firsts, counts, instances, firsts, firsts + counts)
        return spans if counts and instances else None
    if np.ndim(firsts) == np.ndim(counts) and len(firsts) != len(counts):
        raise ValidationError(f"draw: first has {len(firsts)} entries, but count has {len(counts)}")
    firsts, counts = np.broadcast_arrays(firsts, counts)
    firsts, counts = firsts[counts > 0], counts[counts > 0]
    if not (len(firsts) and instances):
        return None
    return Spans(firsts, counts, instances, int(firsts.min()), int((firsts + counts).max()))
