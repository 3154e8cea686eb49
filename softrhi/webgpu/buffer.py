"""Buffers, and mapping them."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import wgpu
from wgpu import BufferUsage, MapMode

import softrhi as rhi
from softrhi.webgpu.descriptors import as_bytes, flags, whole
from softrhi.webgpu.errors import GPUValidationError, WrongStateError, translating
from softrhi.webgpu.objects import Resource

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_MAP_USAGES = {MapMode.READ: BufferUsage.MAP_READ, MapMode.WRITE: BufferUsage.MAP_WRITE}
_MAP_PARTNERS = {
    BufferUsage.MAP_READ: BufferUsage.COPY_DST,
    BufferUsage.MAP_WRITE: BufferUsage.COPY_SRC,
}
_REMEMBERED_VIEWS = 1 << 12


class GPUBuffer(wgpu.GPUBuffer, Resource):
    _internal: rhi.RawBuffer
    _usage_flags = BufferUsage

    def __init__(
        self,
        device: GPUDevice,
        *,
        label: str = "",
        size: int,
        usage: int | str,
        mapped_at_creation: bool = False,
    ) -> None:
        largest, step = device.limits["max-buffer-size"], 4 if mapped_at_creation else 1
        size = whole("create_buffer: size", size, largest, step=step)
        usage = flags("create_buffer: usage", usage, BufferUsage)
        if not usage:
            raise GPUValidationError("create_buffer: usage must not be empty")
        if any(usage & bit and usage & ~(bit | other) for bit, other in _MAP_PARTNERS.items()):
            device._require(
                "create_buffer: a usage beside MAP_READ | COPY_DST or MAP_WRITE | COPY_SRC",
                "mappable-primary-buffers",
            )
        with translating("create_buffer"):
            raw = device._internal.create_raw_buffer(size)
        super().__init__(label, raw, device, size, usage, "unmapped")
        self._views: dict[tuple[Any, ...], rhi.BufferView] = {}
        self._lent: list[memoryview] = []
        self._map_mode, self._mapped = 0, range(size)
        if mapped_at_creation:
            self._map_state = self._unusable = "mapped"
            self._map_mode = MapMode.WRITE

    def _range(self, call: str, offset: object, size: object, step: int = 1) -> tuple[int, int]:
        """A checked offset and size. A size of None reaches to the end."""
        start = whole(f"{call}: offset", offset, step=step)
        if size is None:
            size = max(self._size - start, 0)
        length = whole(f"{call}: size", size, step=step)
        if start + length > self._size:
            raise GPUValidationError(
                f"{call}: bytes {start} to {start + length} are past the {self._size} of {self}"
            )
        return start, length

    def _view(self, *key: Any) -> rhi.BufferView:
        """The same object each time, since the device remembers the views that it has checked."""
        view = self._views.get(key)
        if view is None:
            self._check_alive("draw")
            if len(self._views) >= _REMEMBERED_VIEWS:
                self._views.clear()
            view = self._views[key] = self._internal.view(*key)
        return view

    def _map_range(self, call: str, offset: object, size: object) -> range:
        start = self._mapped.start if offset is None else whole(f"{call}: offset", offset, step=8)
        size = self._mapped.stop - start if size is None else size
        end = start + whole(f"{call}: size", size, low=1, step=4)
        if start < self._mapped.start or end > self._mapped.stop:
            raise GPUValidationError(
                f"{call}: bytes {start} to {end} are outside "
                f"{self._mapped.start} to {self._mapped.stop} of {self}"
            )
        return range(start, end)

    def map_async(
        self, mode: int | str, offset: int = 0, size: int | None = None
    ) -> wgpu.GPUPromise[None]:
        # rendercanvas uses READ_NOSYNC, which only tells wgpu-native not to flush its queue.
        mode = flags("map: mode", "READ" if mode == "READ_NOSYNC" else mode, MapMode)
        if mode not in _MAP_USAGES:
            raise GPUValidationError("map: mode must be either READ or WRITE")
        promise: wgpu.GPUPromise[None] = wgpu.GPUPromise("buffer.map", self._finish_mapping)
        if self._map_state != "unmapped":
            promise._wgpu_set_error(WrongStateError(f"map: {self} is already {self._map_state}"))
            return promise
        try:
            self._check_usage("map", _MAP_USAGES[mode])
            self._mapped = self._map_range("map", offset, size)
            self._map_mode, self._map_state, self._unusable = mode, "pending", "mapped"
        finally:
            promise._wgpu_set_input(None)
        return promise

    def _finish_mapping(self, _: None) -> None:
        if self._map_state == "pending":
            self._map_state = "mapped"

    def _check_mapped(self, call: str, mode: int, name: str) -> None:
        if self._map_state != "mapped" or not self._map_mode & mode:
            raise WrongStateError(f"{call}: {self} is not mapped{name}")

    def read_mapped(
        self, buffer_offset: int | None = None, size: int | None = None, *, copy: bool = True
    ) -> memoryview:
        self._check_mapped("read_mapped", MapMode.READ, " for reading")
        span = self._map_range("read_mapped", buffer_offset, size)
        if copy:
            return self._internal.read(span.start, len(span)).data
        with self._internal.map(span.start, len(span), write=False) as memory:
            self._lent.append(memory.data)
        return self._lent[-1]

    def write_mapped(self, data: Any, buffer_offset: int | None = None) -> None:
        self._check_mapped("write_mapped", MapMode.WRITE, " for writing")
        source = as_bytes("write_mapped: data", data)
        span = self._map_range("write_mapped", buffer_offset, len(source) + -len(source) % 4)
        self._internal.write(source, span.start)

    def unmap(self) -> None:
        self._check_mapped("unmap", MapMode.READ | MapMode.WRITE, "")
        self._end_mapping()

    def _end_mapping(self) -> None:
        self._map_state, self._unusable, self._mapped = "unmapped", "", range(self._size)
        while self._lent:
            with suppress(BufferError):  # an array still uses it, and keeps the memory alive
                self._lent.pop().release()

    def destroy(self) -> None:
        self._end_mapping()
        self._views.clear()
        Resource.destroy(self)
