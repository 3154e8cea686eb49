"""Command encoders. Each step is a function that the queue calls."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import wgpu
from wgpu import BufferUsage, TextureUsage

from softrhi.webgpu.buffer import GPUBuffer
from softrhi.webgpu.copies import BUFFER_LAYOUT, Box, Rows
from softrhi.webgpu.descriptors import whole
from softrhi.webgpu.encoder import Encoder
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError
from softrhi.webgpu.objects import DeviceObject, Resource
from softrhi.webgpu.queries import GPUQuerySet
from softrhi.webgpu.render_pass import GPURenderPassEncoder

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_ROW_ALIGNMENT = _RESOLVE_ALIGNMENT = 256
_IN_PASS = "has a pass that has not ended"


class GPUCommandBuffer(wgpu.GPUCommandBuffer, DeviceObject):
    def __init__(self, encoder: GPUCommandEncoder, label: str) -> None:
        super().__init__(label, None, encoder._device)
        self._steps, self._used, self._is_submitted = encoder._steps, encoder._used, False


class GPUComputePassEncoder(Encoder, wgpu.GPUComputePassEncoder):
    """Only an empty one works. Programs such as pygfx open one in every frame."""

    def __init__(self, encoder: GPUCommandEncoder, label: str) -> None:
        super().__init__(encoder._device, label)
        self._encoder = encoder

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise UnsupportedError("a compute pass", "compute shaders")

    set_pipeline = set_bind_group = set_immediates = _refuse
    dispatch_workgroups = dispatch_workgroups_indirect = _refuse

    def end(self) -> None:
        self._close("end")
        self._encoder._closed = ""


class GPUCommandEncoder(Encoder, wgpu.GPUCommandEncoder):
    def __init__(self, device: GPUDevice, label: str) -> None:
        super().__init__(device, label)
        self._used: set[Resource] = set()

    def _record(self, step: Callable[[], object], *used: Resource) -> None:
        self._steps.append(step)
        self._used.update(used)

    def _buffer(self, call: str, given: object, usage: int) -> GPUBuffer:
        self._check_open(call)
        buffer = self._sibling(f"{call}: a buffer", given, GPUBuffer)
        buffer._check_usage(call, usage)
        return buffer

    def begin_render_pass(self, **descriptor: Any) -> GPURenderPassEncoder:
        self._check_open("begin_render_pass")
        render_pass, self._closed = GPURenderPassEncoder(self, **descriptor), _IN_PASS
        return render_pass

    def begin_compute_pass(
        self, *, label: str = "", timestamp_writes: object = None
    ) -> GPUComputePassEncoder:
        self._check_open("begin_compute_pass")
        if timestamp_writes is not None:
            raise UnsupportedError("begin_compute_pass", "timestamp queries")
        self._closed = _IN_PASS
        return GPUComputePassEncoder(self, label)

    def clear_buffer(self, buffer: object, offset: int = 0, size: int | None = None) -> None:
        ours = self._buffer("clear_buffer", buffer, BufferUsage.COPY_DST)
        self._record(
            partial(ours._internal.clear, *ours._range("clear_buffer", offset, size, 4)), ours
        )

    def copy_buffer_to_buffer(
        self,
        source: object,
        source_offset: int,
        destination: object,
        destination_offset: int,
        size: int | None = None,
    ) -> None:
        call, copy = "copy_buffer_to_buffer", self._device._internal.copy_buffer
        first = self._buffer(call, source, BufferUsage.COPY_SRC)
        second = self._buffer(call, destination, BufferUsage.COPY_DST)
        if first is second:
            raise GPUValidationError(f"{call}: {first} is both the source and the destination")
        start, size = first._range(call, source_offset, size, 4)
        end, _ = second._range(call, destination_offset, size, 4)
        self._record(
            partial(copy, first._internal, start, second._internal, end, size), first, second
        )

    def _copy_rows(self, call: str, given: object, box: Box, into_texture: bool) -> None:
        layout, texel_bytes = BUFFER_LAYOUT(given), box.texel_bytes(into_texture)
        usage = BufferUsage.COPY_SRC if into_texture else BufferUsage.COPY_DST
        buffer, rows = (
            self._buffer(call, layout.buffer, usage),
            Rows.of(call, layout, box, texel_bytes),
        )
        whole(f"{call}: bytes_per_row", layout.bytes_per_row or 0, step=_ROW_ALIGNMENT)
        whole(
            f"{call}: offset", rows.offset, step=texel_bytes if box.texture._facts.is_color else 4
        )
        buffer._range(call, rows.offset, rows.size)

        def copy() -> None:
            with buffer._internal.map(rows.offset, rows.size, write=not into_texture) as memory:
                (box.write if into_texture else box.read)(rows.within(memory))

        self._record(copy, buffer, box.texture)

    def copy_buffer_to_texture(
        self, source: object, destination: object, copy_size: object
    ) -> None:
        call = "copy_buffer_to_texture"
        self._copy_rows(
            call, source, Box(self, call, destination, copy_size, TextureUsage.COPY_DST), True
        )

    def copy_texture_to_buffer(
        self, source: object, destination: object, copy_size: object
    ) -> None:
        call = "copy_texture_to_buffer"
        self._copy_rows(
            call, destination, Box(self, call, source, copy_size, TextureUsage.COPY_SRC), False
        )

    def copy_texture_to_texture(
        self, source: object, destination: object, copy_size: object
    ) -> None:
        call = "copy_texture_to_texture"
        self._check_open(call)
        first = Box(self, call, source, copy_size, TextureUsage.COPY_SRC)
        second = Box(self, call, destination, copy_size, TextureUsage.COPY_DST)
        kinds = {
            (box.texture.format.removesuffix("-srgb"), box.texture.sample_count)
            for box in (first, second)
        }
        if len(kinds) > 1:
            raise GPUValidationError(
                f"{call}: the formats and sample counts differ: {sorted(kinds)}"
            )
        if {first.aspect, second.aspect} != {first.texture._whole_aspect}:
            raise GPUValidationError(f"{call}: it copies every aspect")
        if first.overlaps(second):
            raise GPUValidationError(
                f"{call}: it would read and write one image of {first.texture}"
            )
        if all(first.size):
            step = partial(
                self._device._internal.copy_texture,
                first.texture._internal,
                second.texture._internal,
                first.size,
                source_level=first.level,
                source_origin=first.origin,
                destination_level=second.level,
                destination_origin=second.origin,
            )
            self._record(step, first.texture, second.texture)

    def resolve_query_set(
        self,
        query_set: object,
        first_query: int,
        query_count: int,
        destination: object,
        destination_offset: int,
    ) -> None:
        call = "resolve_query_set"
        queries = self._sibling(f"{call}: query_set", query_set, GPUQuerySet)
        buffer = self._buffer(call, destination, BufferUsage.QUERY_RESOLVE)
        first = whole(f"{call}: first_query", first_query, queries.count - 1)
        count = whole(f"{call}: query_count", query_count, queries.count - first)
        offset = whole(f"{call}: destination_offset", destination_offset, step=_RESOLVE_ALIGNMENT)
        buffer._range(call, offset, 8 * count)
        self._record(
            lambda: buffer._internal.write(queries._samples(first, count), offset), buffer, queries
        )

    def finish(self, *, label: str = "") -> GPUCommandBuffer:
        self._close("finish")
        return GPUCommandBuffer(self, label)
