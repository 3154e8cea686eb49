"""Binding and drawing, for passes and bundles alike. Each step is a call on softrhi's `Commands`.

Bindings are matched to the pipeline at the first draw after either has changed.
"""

from __future__ import annotations

from collections.abc import Sequence
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple

from wgpu import BufferUsage

import softrhi as rhi
from softrhi.limits import MAX_ELEMENTS
from softrhi.webgpu.bind_group import GPUBindGroup
from softrhi.webgpu.buffer import GPUBuffer
from softrhi.webgpu.descriptors import as_bytes, choice, listed, whole
from softrhi.webgpu.encoder import Encoder
from softrhi.webgpu.errors import GPUValidationError, WrongStateError
from softrhi.webgpu.objects import Resource
from softrhi.webgpu.pipeline import GPURenderPipeline
from softrhi.webgpu.states import Formats
from softrhi.webgpu.vertex_layout import BufferRange, VertexSources

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_INDEX_BYTES = {"uint16": 2, "uint32": 4}


class _Indices(NamedTuple):
    view: rhi.BufferView
    format: str
    length: int


def _check_reach(call: str, unit: str, end: int, length: float) -> None:
    if end > length:
        raise GPUValidationError(f"{call}: {unit} {end - 1} is past the {length} in the buffers")


class RenderCommands(Encoder):
    def __init__(
        self, device: GPUDevice, label: str, formats: Formats, read_only: set[str]
    ) -> None:
        super().__init__(device, label)
        self._formats, self._read_only = formats, read_only
        self._used_groups: set[GPUBindGroup] = set()
        self._read: set[Resource] = set()  # other than through a group
        self._unbind()

    def _unbind(self) -> None:
        self._pipeline: GPURenderPipeline | None = None
        self._groups: dict[int, tuple[GPUBindGroup, dict[int, Any]]] = {}
        self._vertex_buffers: dict[int, BufferRange] = {}
        self._indices: _Indices | None = None
        self._immediates = bytearray(self._device._limits["max-immediate-size"])
        self._uniforms: dict[str, Any] | None = None
        self._sources: VertexSources | None = None

    def _check_fits(self, call: str, what: object, formats: Formats, writes: set[str]) -> None:
        if formats != self._formats:
            raise GPUValidationError(f"{call}: {what} is for {formats}, not for {self._formats}")
        if aspects := writes & self._read_only:
            raise GPUValidationError(
                f"{call}: {what} writes the {min(aspects)}, which is read-only"
            )

    def _use(self, group: GPUBindGroup) -> None:
        self._used_groups.add(group)

    def set_pipeline(self, pipeline: object) -> None:
        self._check_open("set_pipeline")
        ours = self._sibling("set_pipeline: pipeline", pipeline, GPURenderPipeline)
        self._check_fits("set_pipeline", ours, ours._formats, ours._writes)
        if ours is not self._pipeline:
            self._pipeline, self._uniforms, self._sources = ours, None, None

    def set_bind_group(
        self,
        index: int,
        bind_group: object,
        dynamic_offsets_data: Sequence[int] = (),
        dynamic_offsets_data_start: int | None = None,
        dynamic_offsets_data_length: int | None = None,
    ) -> None:
        self._check_open("set_bind_group")
        index = whole("set_bind_group: index", index, self._device._limits["max-bind-groups"] - 1)
        offsets, self._uniforms = listed("set_bind_group: the offsets", dynamic_offsets_data), None
        if dynamic_offsets_data_start is not None or dynamic_offsets_data_length is not None:
            start = whole("set_bind_group: the offsets' start", dynamic_offsets_data_start)
            length = whole("set_bind_group: the offsets' length", dynamic_offsets_data_length)
            offsets = offsets[start : start + length]
        if bind_group is None:
            self._groups.pop(index, None)
            return
        group = self._sibling("set_bind_group: bind_group", bind_group, GPUBindGroup)
        if group not in self._used_groups:
            self._use(group)
        self._groups[index] = group, group._shifted(offsets) if group._dynamic or offsets else {}

    def set_immediates(
        self, range_offset: int, data: Any, data_offset: int = 0, data_size: int | None = None
    ) -> None:
        self._check_open("set_immediates")
        source = as_bytes("set_immediates: data", data)
        source = source[whole("set_immediates: data_offset", data_offset, len(source)) :]
        given = len(source) if data_size is None else data_size
        size = whole("set_immediates: data_size", given, len(source), step=4)
        start = whole("set_immediates: range_offset", range_offset, step=4)
        room = self._pipeline._layout._immediate_size if self._pipeline else len(self._immediates)
        if start + size > room:
            raise GPUValidationError(
                f"set_immediates: bytes {start} to {start + size} are past the layout's {room}"
            )
        self._immediates[start : start + size], self._uniforms = source[:size].data, None

    def _buffer_range(
        self, call: str, given: object, usage: int, offset: int, size: object
    ) -> BufferRange:
        self._check_open(call)
        buffer = self._sibling(f"{call}: buffer", given, GPUBuffer)
        buffer._check_usage(call, usage)
        self._read.add(buffer)
        return BufferRange(buffer, *buffer._range(call, offset, size))

    def set_vertex_buffer(
        self, slot: int, buffer: object, offset: int = 0, size: int | None = None
    ) -> None:
        call, self._sources = "set_vertex_buffer", None
        slot = whole(f"{call}: slot", slot, self._device._limits["max-vertex-buffers"] - 1)
        if buffer is None:
            self._vertex_buffers.pop(slot, None)
            return
        offset = whole(f"{call}: offset", offset, step=4)
        bound = self._buffer_range(call, buffer, BufferUsage.VERTEX, offset, size or None)
        self._vertex_buffers[slot] = bound

    def set_index_buffer(
        self, buffer: object, index_format: str, offset: int = 0, size: int | None = None
    ) -> None:
        call = "set_index_buffer"
        step = _INDEX_BYTES[choice(f"{call}: index_format", index_format, _INDEX_BYTES)]
        offset = whole(f"{call}: offset", offset, step=step)
        ours, offset, size = self._buffer_range(
            call, buffer, BufferUsage.INDEX, offset, size or None
        )
        view = ours._view(offset, size - size % step, index_format)
        self._indices = _Indices(view, index_format, size // step)

    def _bound(self, call: str) -> tuple[rhi.Pipeline, VertexSources, dict[str, Any]]:
        self._check_open(call)
        if (pipeline := self._pipeline) is None:
            raise WrongStateError(f"{call}: no pipeline is set")
        if self._sources is None:
            self._sources = pipeline._vertex_layout.sources(self._vertex_buffers)
        if self._uniforms is None:
            uniforms: dict[str, Any] = {
                name: bytes(self._immediates) for name in pipeline._immediates
            }
            for demand in pipeline._demands:
                if demand.index not in self._groups:
                    raise WrongStateError(
                        f"{call}: {pipeline} needs a bind group at index {demand.index}"
                    )
                group, shifted = self._groups[demand.index]
                uniforms |= group._uniforms(demand, shifted)
            self._uniforms = uniforms
        return pipeline._internal, self._sources, self._uniforms

    def _bound_indices(self, call: str) -> _Indices:
        if self._indices is None or self._pipeline is None:
            raise WrongStateError(f"{call}: no index buffer is set")
        if (needed := self._pipeline._strip_index_format) not in (None, self._indices.format):
            raise GPUValidationError(
                f"{call}: the indices are {self._indices.format}, but the pipeline's are {needed}"
            )
        return self._indices

    def _draw(
        self, call: str, count: int, instances: int, first: int, first_instance: int, **indexed: Any
    ) -> None:
        pipeline, sources, uniforms = self._bound(call)
        count = whole("draw: the count", count, MAX_ELEMENTS)
        instances = whole("draw: instance_count", instances, MAX_ELEMENTS)
        first = whole("draw: the first vertex or index", first, MAX_ELEMENTS)
        first_instance = whole("draw: first_instance", first_instance, MAX_ELEMENTS)
        indices = self._bound_indices(call) if indexed else None
        unit, length = ("index", indices.length) if indices else ("vertex", sources.vertices)
        _check_reach(call, unit, first + count, length)
        _check_reach(call, "instance", first_instance + instances, sources.instances)
        if count and instances:
            step = methodcaller(
                "draw",
                pipeline,
                sources.by_vertex,
                indices and indices.view,
                uniforms,
                first=first,
                count=count,
                instances=instances,
                instance_attributes=sources.by_instance,
                first_instance=first_instance,
                primitive_restart=indices is not None and pipeline.topology.endswith("strip"),
                **indexed,
            )
            self._steps.append(step)

    def draw(
        self,
        vertex_count: int,
        instance_count: int = 1,
        first_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        self._draw("draw", vertex_count, instance_count, first_vertex, first_instance)

    def draw_indexed(
        self,
        index_count: int,
        instance_count: int = 1,
        first_index: int = 0,
        base_vertex: int = 0,
        first_instance: int = 0,
    ) -> None:
        base = whole("draw_indexed: base_vertex", base_vertex, MAX_ELEMENTS, low=-MAX_ELEMENTS)
        counts = index_count, instance_count, first_index, first_instance
        self._draw("draw_indexed", *counts, base_vertex=base)

    def _indirect_range(self, call: str, buffer: object, offset: int, size: int) -> BufferRange:
        offset = whole(f"{call}: offset", offset, step=4)
        return self._buffer_range(call, buffer, BufferUsage.INDIRECT, offset, size)

    def _draw_indirect(
        self,
        call: str,
        buffer: object,
        offset: int,
        count: int = 1,
        counter: BufferRange | None = None,
    ) -> None:
        """`count` draws, or as many as `counter` holds when the pass runs, if that is fewer."""
        pipeline, sources, uniforms = self._bound(call)
        indices, stride = (self._bound_indices(call).view, 20) if "indexed" in call else (None, 16)
        arguments = self._indirect_range(
            call, buffer, offset, whole(f"{call}: count", count) * stride
        )

        def step(commands: rhi.Commands) -> None:
            limit = counter and int(counter.buffer._internal.read(counter.offset, 4).view("<u4")[0])
            for start in range(0, arguments.size, stride)[:limit]:
                commands.draw_indirect(
                    pipeline,
                    arguments.buffer._view(arguments.offset + start, stride),
                    sources.by_vertex,
                    indices,
                    uniforms,
                    instance_attributes=sources.by_instance,
                    primitive_restart=indices is not None and pipeline.topology.endswith("strip"),
                )

        self._steps.append(step)

    def draw_indirect(self, indirect_buffer: object, indirect_offset: int) -> None:
        self._draw_indirect("draw_indirect", indirect_buffer, indirect_offset)

    def draw_indexed_indirect(self, indirect_buffer: object, indirect_offset: int) -> None:
        self._draw_indirect("draw_indexed_indirect", indirect_buffer, indirect_offset)
