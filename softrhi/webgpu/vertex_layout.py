"""Where a pipeline finds its attributes in the vertex buffers."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import wgpu

import softrhi as rhi
from softrhi.webgpu.buffer import GPUBuffer
from softrhi.webgpu.capabilities import scalar_type
from softrhi.webgpu.descriptors import REQUIRED, Members, choice, listed, whole
from softrhi.webgpu.errors import GPUValidationError, WrongStateError
from softrhi.webgpu.states import CALL

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_LAYOUT = Members(
    "VertexBufferLayout", array_stride=REQUIRED, step_mode="vertex", attributes=REQUIRED
)
_ATTRIBUTE = Members("VertexAttribute", format=REQUIRED, offset=REQUIRED, shader_location=REQUIRED)


class BufferRange(NamedTuple):
    buffer: GPUBuffer
    offset: int
    size: int


class VertexSources(NamedTuple):
    """A draw's attributes, and how far they reach."""

    by_vertex: dict[str, Any]
    by_instance: dict[str, Any]
    vertices: float
    instances: float


_NO_SOURCES = VertexSources({}, {}, math.inf, math.inf)


class _Attribute(NamedTuple):
    name: str | None  # None if the shader does not read it
    slot: int
    step_mode: str
    stride: int
    offset: int
    format: str


class VertexLayout:
    def __init__(self, device: GPUDevice, layouts: Sequence[object], entry_point: Any) -> None:
        self._limits = limits = device.limits
        self._inputs = {each.location: each for each in entry_point.inputs}
        self._attributes: dict[int, _Attribute] = {}
        layouts = listed(f"{CALL}: buffers", layouts)
        whole(f"{CALL}: the number of vertex buffers", len(layouts), limits["max-vertex-buffers"])
        for slot, layout in enumerate(layouts):
            if layout is not None:
                self._add(slot, _LAYOUT(layout))
        for location, variable in self._inputs.items():
            if location not in self._attributes:
                raise GPUValidationError(
                    f"{CALL}: no vertex buffer has `{variable.name}`, at location {location}"
                )

    def _add(self, slot: int, layout: Any) -> None:
        widest = self._limits["max-vertex-buffer-array-stride"]
        highest = self._limits["max-vertex-attributes"] - 1
        stride = whole(f"{CALL}: array_stride", layout.array_stride, widest, step=4)
        step_mode = choice(f"{CALL}: step_mode", layout.step_mode, [*wgpu.VertexStepMode])
        for given in map(_ATTRIBUTE, listed(f"{CALL}: attributes", layout.attributes)):
            location = whole(f"{CALL}: shader_location", given.shader_location, highest)
            what, variable = f"{CALL}: location {location}", self._inputs.get(location)
            format = choice(f"{what}: format", given.format, rhi.VERTEX_FORMATS)
            size = rhi.VERTEX_FORMATS[format].size
            offset = whole(f"{what}: offset", given.offset, step=min(size, 4))
            if offset + size > (stride or widest):
                raise GPUValidationError(f"{what} ends at byte {offset + size}, past its stride")
            if location in self._attributes:
                raise GPUValidationError(f"{what} is listed twice")
            if variable and variable.type != scalar_type(format):
                raise GPUValidationError(
                    f"{what} is {format}, but `{variable.name}` holds {variable.type}"
                )
            name = variable and variable.name
            self._attributes[location] = _Attribute(name, slot, step_mode, stride, offset, format)

    def sources(self, bound: Mapping[int, BufferRange]) -> VertexSources:
        if not self._attributes:
            return _NO_SOURCES
        views: dict[str, dict[str, Any]] = {"vertex": {}, "instance": {}}
        counts = {"vertex": math.inf, "instance": math.inf}
        for name, slot, step_mode, stride, offset, format in self._attributes.values():
            if slot not in bound:
                raise WrongStateError(f"draw: the pipeline needs a vertex buffer in slot {slot}")
            buffer, start, size = bound[slot]
            spare = size - offset - rhi.VERTEX_FORMATS[format].size  # after the first element
            count = 0 if spare < 0 else spare // stride + 1 if stride else math.inf
            counts[step_mode] = min(counts[step_mode], count)
            if name:
                offset = min(offset, size)
                views[step_mode][name] = buffer._view(start + offset, size - offset, format, stride)
        return VertexSources(
            views["vertex"], views["instance"], counts["vertex"], counts["instance"]
        )
