"""A draw's indices. One that got past these checks would be a native crash."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from softrhi.device.arrays import Array, as_numbers
from softrhi.device.buffers.buffer import Buffer
from softrhi.device.buffers.raw_buffer import BufferView, RawBuffer
from softrhi.device.draws.attributes import Attribute
from softrhi.device.draws.spans import OutOfRange, Spans
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import U32
from softrhi.limits import MAX_ELEMENTS
from softrhi.state.values import integer

Indices: TypeAlias = Buffer | BufferView | Array

_RAW = BufferView, RawBuffer


def checked_indices(given: object, step: int, needs_scan: bool) -> Indices:
    """A view stays one only if no attribute needs its indices to be in range."""
    if isinstance(given, _RAW):
        if isinstance(given, RawBuffer) or not _is_index_view(given):
            raise ValidationError(
                f'draw: indices must be a packed and aligned view of "uint16" or "uint32", '
                f"not {given}"
            )
        return _as_array(given) if needs_scan else given
    indices = given if isinstance(given, Buffer) else as_numbers("draw: indices", given)
    if indices.dtype.kind not in "iu" and indices.size:
        raise ArgumentTypeError(f"draw: indices must be integers, not {indices.dtype}")
    if not indices.shape or indices.shape[1:] not in ((), (step,)):
        raise ValidationError(
            f"draw: indices must be flat or (n, {step}), not of shape {indices.shape}"
        )
    return indices


def _is_index_view(view: BufferView) -> bool:
    is_packed = (view.format, view._stride) in (("uint16", 2), ("uint32", 4))
    return is_packed and view._offset % view._stride == 0


def _as_array(indices: Indices) -> Array:
    if isinstance(indices, BufferView):
        return indices._bytes[: len(indices) * indices._stride].view(indices.format)
    return indices._array if isinstance(indices, Buffer) else indices


def _flat_slice(indices: Indices, spans: Spans) -> Array:
    """Rows are cut out first, since flattening a strided array would copy all of it."""
    array, start, end = _as_array(indices), spans.start, spans.end
    width = array.size // len(array)
    return array[start // width : -(-end // width)].reshape(-1)[start % width :][: end - start]


def bind_scanned(
    indices: Buffer | Array,
    spans: Spans,
    base_vertex: int,
    attributes: Sequence[Attribute],
    held: list[object],
) -> tuple[int, tuple[int, int]]:
    """Their address as uint32, and the range of rows of those attributes that the draw uses."""
    shortest = min(attributes, key=lambda each: len(each.source), default=None)
    start, base, low, high = spans.start, 0, 0, 1 << 32
    if shortest:
        base, low = base_vertex, max(-base_vertex, 0)
        high = min(len(shortest.source) - base, high)
    if isinstance(indices, Buffer) and (
        spans.end - start == indices.size
        or (
            low <= indices._lowest <= indices._highest < high
            and all(isinstance(each.source, Buffer) for each in attributes)
        )
    ):
        buffer, start = indices, 0
    else:
        buffer = Buffer(_flat_slice(indices, spans), "draw: indices")
    if buffer._lowest < low or buffer._highest >= high:
        # Indices between the spans of a multi-draw are never read, so they may be anything.
        values, used = buffer._array.reshape(-1), spans.used()
        for position in np.flatnonzero(used & ((values < low) | (values >= high)))[:1]:
            limit = shortest.extent("vertices") if shortest else "32 bits"
            raise OutOfRange(
                f"draw: index {values[position]} at position {start + position}"
                f"{f', plus base_vertex {base},' if base else ''} "
                f"is {'negative' if values[position] < low else f'past {limit}'}"
            )
        buffer = Buffer(np.where(used, values, values[0]))
    held.append(buffer)
    address = buffer._address_as("draw: indices", U32) - 4 * start
    return address, (buffer._lowest + base, buffer._highest + base + 1)


def without_restarts(
    indices: Indices, spans: Spans, corners: int
) -> tuple[Array, Spans | None] | None:
    """Strips as one list of their primitives, with its spans. None if no index restarts one."""
    used = _flat_slice(indices, spans)
    dtype = indices.dtype if isinstance(indices, Buffer) else used.dtype
    cut = -1 if dtype.kind == "i" else (1 << 8 * dtype.itemsize) - 1
    if not (used == cut).any():
        return None
    firsts, counts, parts = np.atleast_1d(spans.first - spans.start, spans.count, spans.parts)
    pieces = (used[first : first + count] for first, count in zip(firsts, counts, strict=True))
    lists = [piece[_listed_corners(piece == cut, corners)] for piece in pieces]
    counts = np.array([len(each) for each in lists])
    integer("draw: the count, with the strips as a list,", counts.sum(), 0, MAX_ELEMENTS)
    return np.concatenate(lists), Spans.of(counts.cumsum() - counts, counts, parts)


def _listed_corners(cuts: Array, corners: int) -> Array:
    """The positions of each primitive's corners, with the winding and first corner of its strip."""
    positions = np.arange(len(cuts))
    along = positions - np.maximum.accumulate(np.where(cuts, positions + 1, 0))
    first = np.flatnonzero(along >= corners - 1) - (corners - 1)
    odd = along[first] & 1 if corners == 3 else 0
    return np.stack([first, first + 1 + odd, first + 2 - odd][:corners], axis=1).ravel()
