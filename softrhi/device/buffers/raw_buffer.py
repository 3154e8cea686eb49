"""Buffers of bytes that can change, and views of them.

Draws read the bytes where they lie, so a write costs no more than its own size. A recorded draw
*pins* the memory, and a write to pinned memory goes to a copy: the draw keeps what it was given.
A shader's stores count as a write at the draw's call.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from softrhi.device.arrays import Array, allocating
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.forks import on_fork
from softrhi.jit.memory import address_of, aligned_bytes
from softrhi.limits import MAX_BUFFER_BYTES
from softrhi.state.values import integer, unknown
from softrhi.state.vertex_formats import VERTEX_FORMATS, VertexFormat

EVERY_ROW = 0xFFFFFFFF  # the length of a view whose stride is 0

_lock = threading.RLock()  # a write must not be lost to a copy that another thread is making
on_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def as_bytes(what: str, data: Any) -> Array:
    """The bytes of an array or of any object with the buffer protocol, in C order."""
    if isinstance(data, RawBuffer | BufferView):
        return data._bytes
    if isinstance(data, np.ndarray) and not data.dtype.hasobject:
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8)
    try:
        memory = memoryview(data)
    except (TypeError, ValueError):
        memory = None
    if memory is None or "O" in memory.format:
        raise ArgumentTypeError(f"{what} must be bytes or a NumPy array, not {type(data).__name__}")
    return np.frombuffer(memory if memory.c_contiguous else memory.tobytes(), np.uint8)


class Pin:
    """While this lives, the memory stays where it is and no write changes it."""

    def __init__(self, memory: Array, address: int) -> None:
        self.memory, self.address = memory, address


class PendingStores:
    """While this lives, a pass is yet to store to the memory, so a copy would miss that."""


class RawBuffer:
    """Bytes that can change, from `Device.create_raw_buffer`. Offsets and sizes are in bytes."""

    def __init__(self, contents: Any) -> None:
        call = "create_raw_buffer"
        is_size = isinstance(contents, int | np.integer)
        data = None if is_size else as_bytes(f"{call}: the argument, unless a size,", contents)
        size = contents if data is None else len(data)
        self._size = integer(f"{call}: the size", size, 0, MAX_BUFFER_BYTES)
        self._open_maps = 0
        self._pending: Callable[[], PendingStores | None] = lambda: None
        self._move(call, data)

    @property
    def size(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"<RawBuffer of {self._size} bytes>"

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        """A copy must find its own address."""
        return RawBuffer, (self._bytes,)

    def write(self, data: Any, offset: int = 0) -> None:
        """Store bytes, or those of an array. Draws that are already recorded do not see them."""
        self._store("write", as_bytes("write: the data", data), offset)

    def clear(self, offset: int = 0, size: int | None = None) -> None:
        with _lock:
            self._writable("clear", offset, size)[:] = 0

    def read(self, offset: int = 0, size: int | None = None) -> Array:
        """A copy, as a uint8 array."""
        with allocating("read"):
            return self._bytes[self._range("read", offset, size)].copy()

    @contextmanager
    def map(self, offset: int = 0, size: int | None = None, write: bool = True) -> Iterator[Array]:
        """The bytes themselves as a uint8 array, for the length of a `with` block."""
        if write:
            with _lock:
                array = self._writable("map", offset, size)
                self._open_maps += 1
        else:
            array = self._bytes[self._range("map", offset, size)]
            array.flags.writeable = False
        try:
            yield array
        finally:
            with _lock:
                self._open_maps -= bool(write)
            array.flags.writeable = False

    def view(
        self,
        offset: int = 0,
        size: int | None = None,
        format: str | None = None,
        stride: int | None = None,
    ) -> BufferView:
        """A range of the bytes for a shader's buffer, or with a `format`, an attribute or indices.

        Rows are packed unless `stride` is given. With a stride of 0, every vertex reads the first.
        """
        where = self._range("view", offset, size)
        if format is None:
            if stride is not None:
                raise ValidationError("view: a stride needs a format")
            return BufferView(self, where, None, 1)
        if not isinstance(format, str) or format not in VERTEX_FORMATS:
            raise unknown("view: format", format, VERTEX_FORMATS)
        row = VERTEX_FORMATS[format]
        step = row.size if stride is None else integer("view: stride", stride, 0, MAX_BUFFER_BYTES)
        return BufferView(self, where, row, step)

    def _range(self, call: str, offset: object, size: object) -> slice:
        start = integer(f"{call}: offset", offset, 0, self._size)
        if size is None:
            return slice(start, self._size)
        end = start + integer(f"{call}: size", size, 0, MAX_BUFFER_BYTES)
        if end > self._size:
            raise ValidationError(f"{call}: bytes {start} to {end} are past the end of {self}")
        return slice(start, end)

    def _move(self, call: str, contents: Array | None) -> None:
        """Start on new memory. Shaders may load a vector past its end."""
        with allocating(call):
            memory = aligned_bytes(self._size + 1)
        if contents is not None:
            memory[:-1] = contents
        self._bytes, self._address = memory[:-1], address_of(memory)
        self._last_pin: Callable[[], Pin | None] = lambda: None
        self._token = object()  # stands for the memory in caches, which must not keep it

    def _writable(self, call: str, offset: object, size: object) -> Array:
        """The caller holds the lock."""
        where = self._range(call, offset, size)
        if self._pending():
            raise ValidationError(f"{call}: a shader stores to {self} in a pass that has not ended")
        if self._last_pin():
            self._move(call, self._bytes)
        return self._bytes[where]

    def _store(self, call: str, data: Array, offset: object) -> None:
        with _lock:
            self._writable(call, offset, len(data))[:] = data

    def _expect_stores(self) -> PendingStores:
        with _lock:
            if (pending := self._pending()) is None:
                self._writable("draw", 0, None)
                self._pending = weakref.ref(pending := PendingStores())
        return pending

    def _pin(self) -> Pin:
        with _lock:
            if (pin := self._last_pin()) is None:
                if self._open_maps:
                    raise ValidationError(f"draw: {self} is mapped for writing")
                self._last_pin = weakref.ref(pin := Pin(self._bytes, self._address))
        return pin


class BufferView:
    """A range of a raw buffer, from `RawBuffer.view`. Each draw sees what it holds at that time."""

    def __init__(
        self, buffer: RawBuffer, where: slice, format: VertexFormat | None, stride: int
    ) -> None:
        self._buffer, self._where, self._format, self._stride = buffer, where, format, stride
        self._offset: int = where.start
        self._size: int = where.stop - where.start
        spare = self._size - (format.size if format else 1)
        self._rows = 0 if spare < 0 else spare // stride + 1 if stride else EVERY_ROW
        self._layout = self._offset, self._size, self.format, stride

    @property
    def size(self) -> int:
        """In bytes."""
        return self._size

    @property
    def format(self) -> str | None:
        return self._format.name if self._format else None

    def __len__(self) -> int:
        """Its rows. The last needs only its own bytes, not a whole stride."""
        return self._rows

    def __repr__(self) -> str:
        rows = f" as {self.format}" if self._format else ""
        return f"<BufferView of bytes {self._offset} to {self._where.stop}{rows}>"

    def read(self) -> Array:
        """A copy of its bytes, as a uint8 array."""
        return self._buffer.read(self._offset, self._size)

    @property
    def _bytes(self) -> Array:
        return self._buffer._bytes[self._where]

    @property
    def _token(self) -> object:
        return self._buffer._token, self._layout

    def _bound(self, held: list[object]) -> int:
        """Its address, which stays good while `held` lives."""
        held.append(pin := self._buffer._last_pin() or self._buffer._pin())
        return pin.address + self._offset


def copy_buffer(
    source: RawBuffer, source_offset: int, destination: RawBuffer, offset: int, size: int | None
) -> None:
    for name, buffer in (("source", source), ("destination", destination)):
        if not isinstance(buffer, RawBuffer):
            raise ArgumentTypeError(f"copy_buffer: {name} must be a RawBuffer, not {buffer!r:.60}")
    data = source._bytes[source._range("copy_buffer: source", source_offset, size)]
    destination._store("copy_buffer: destination", data, offset)
