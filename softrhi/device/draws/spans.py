"""Which indices or vertices a draw call covers: one range, or many."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.arrays import Array, as_numbers
from softrhi.device.buffers.raw_buffer import as_bytes
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import I32, U32
from softrhi.jit.memory import record_type
from softrhi.limits import MAX_ELEMENTS
from softrhi.pipeline.linking import CALL, pack_call
from softrhi.state.values import integer

_ARGUMENTS = record_type(count=U32, instances=U32, first=U32, first_instance=U32)
_INDEXED_ARGUMENTS = record_type(
    count=U32, instances=U32, first=U32, base_vertex=I32, first_instance=U32
)


class OutOfRange(ValidationError):
    """A draw reaches past its indices, vertices or instances."""


class Spans(NamedTuple):
    """`first` and `count` are integers, or arrays of one length. No span is empty."""

    first: Any
    count: Any
    start: int  # of them all
    end: int
    parts: Any = 0  # where each was in the caller's arrays

    @classmethod
    def of(cls, firsts: Array, counts: Array, parts: Array) -> "Spans | None":
        """Those that are not empty."""
        firsts, counts, parts = (each[counts > 0] for each in (firsts, counts, parts))
        if not len(firsts):
            return None
        return cls(firsts, counts, int(firsts.min()), int((firsts + counts).max()), parts)

    def as_calls(self, draw_offset: int, shared: bytes) -> bytes:
        if isinstance(self.first, int):
            return pack_call(draw_offset, self.first, self.count, shared)
        calls = np.frombuffer(pack_call(draw_offset, 0, 0, shared), CALL).repeat(len(self.first))
        calls["first"], calls["count"], calls["part"] = self.first, self.count, self.parts
        calls["follows"][1:] = True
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


def indirect_draws(arguments: object, is_indexed: bool, draws: object) -> list[dict[str, Any]]:
    """The keywords of `draw` that the bytes stand for."""
    record = _INDEXED_ARGUMENTS if is_indexed else _ARGUMENTS
    data = as_bytes("draw_indirect: arguments", arguments)
    needed = record.itemsize * integer("draw_indirect: draws", draws, 0, MAX_ELEMENTS)
    if len(data) < needed:
        raise ValidationError(
            f"draw_indirect: it needs {needed} bytes of arguments, not {len(data)}"
        )
    rows = data[:needed].view(record).copy()
    largest = np.maximum.reduce([rows["count"], rows["first"], rows["instances"]])
    rows[largest > MAX_ELEMENTS] = 0  # out of any range
    return [dict(zip(record.names or (), row, strict=True)) for row in rows.tolist()]


def find_spans(first: object, count: object, default_end: Callable[[], int]) -> Spans | None:
    """None if the draw covers nothing."""
    firsts = _counts("first", first)
    if count is None:
        end, last = default_end(), firsts if isinstance(firsts, int) else firsts.max(initial=0)
        if last > end:
            raise ValidationError(f"draw: first is {last}, but there are only {end} to draw")
        count = end - firsts
    counts = _counts("count", count)
    if isinstance(firsts, int) and isinstance(counts, int):
        return Spans(firsts, counts, firsts, firsts + counts) if counts else None
    if np.ndim(firsts) == np.ndim(counts) and len(firsts) != len(counts):
        raise ValidationError(f"draw: first has {len(firsts)} entries, but count has {len(counts)}")
    firsts, counts = np.broadcast_arrays(firsts, counts)
    return Spans.of(firsts, counts, np.arange(len(firsts)))
