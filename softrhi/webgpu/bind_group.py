"""Bind groups, and how they become a draw's uniforms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import wgpu
from wgpu import BufferUsage, TextureUsage

from softrhi.webgpu.buffer import GPUBuffer
from softrhi.webgpu.capabilities import is_filterable, scalar_type
from softrhi.webgpu.descriptors import REQUIRED, Members, listed, whole
from softrhi.webgpu.errors import GPUValidationError
from softrhi.webgpu.layouts import GPUBindGroupLayout, Slot
from softrhi.webgpu.objects import DeviceObject, Resource
from softrhi.webgpu.sampler import GPUSampler
from softrhi.webgpu.texture import GPUTextureView, default_view

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_ENTRY = Members("BindGroupEntry", binding=REQUIRED, resource=REQUIRED)
_RANGE = Members("BufferBinding", buffer=REQUIRED, offset=0, size=None)


class Demand:
    """What a pipeline takes from one of its groups."""

    def __init__(self, index: int, layout: GPUBindGroupLayout) -> None:
        self.index, self.layout = index, layout
        self.variables: dict[str, Any] = {}  # the shaders' bindings, by their names in a draw


class _Range(NamedTuple):
    buffer: GPUBuffer
    offset: int
    size: int
    alignment: int


def _sample_types(view: GPUTextureView) -> list[str]:
    if view._aspect == "stencil-only":
        return ["uint"]
    if not view._texture._facts.is_color:
        return ["depth", "unfilterable-float"] if view._aspect == "depth-only" else []
    floats = ["float"] * is_filterable(view._format, view._device.features) + ["unfilterable-float"]
    return {"f32": floats, "u32": ["uint"], "i32": ["sint"]}[scalar_type(view._format)]


class GPUBindGroup(wgpu.GPUBindGroup, DeviceObject):
    def __init__(
        self, device: GPUDevice, *, label: str = "", layout: object, entries: Iterable[object]
    ) -> None:
        super().__init__(label, None, device)
        self._layout = self._sibling("create_bind_group: layout", layout, GPUBindGroupLayout)
        self._read: set[Resource] = set()
        self._written: set[Resource] = set()
        self._views: list[GPUTextureView] = []
        self._ranges: dict[int, _Range] = {}
        self._values: dict[int, Any] = {}  # what a draw takes for each binding
        self._named: WeakKeyDictionary[Demand, dict[str, Any]] = WeakKeyDictionary()

        slots = self._layout._slots
        given = [_ENTRY(entry) for entry in listed("create_bind_group: entries", entries)]
        bindings = [whole("create_bind_group: binding", entry.binding) for entry in given]
        if sorted(bindings) != list(slots):
            raise GPUValidationError(
                f"create_bind_group: {layout} has the bindings {list(slots)}, not {bindings}"
            )
        binders = {"buffer": self._buffer, "sampler": self._sampler, "texture": self._texture}
        for binding, entry in zip(bindings, given, strict=True):
            what, slot = f"create_bind_group: binding {binding}", slots[binding]
            value = binders[slot.kind](what, slot, entry.resource)
            if isinstance(value, _Range):
                self._ranges[binding], value = value, value.buffer._view(value.offset, value.size)
            self._values[binding] = value
        self._dynamic = [binding for binding, slot in slots.items() if slot.is_dynamic]

    def _buffer(self, what: str, slot: Slot, resource: object) -> _Range:
        given = _RANGE(
            {"buffer": resource} if isinstance(resource, wgpu.GPUObjectBase) else resource
        )
        buffer = self._sibling(what, given.buffer, GPUBuffer)
        space = "uniform" if slot.type == "uniform" else "storage"
        buffer._check_usage(what, getattr(BufferUsage, space.upper()))
        alignment = self._device.limits[f"min-{space}-buffer-offset-alignment"]
        whole(f"{what}: offset", given.offset, step=alignment)
        offset, size = buffer._range(what, given.offset, given.size)
        largest = self._device.limits[f"max-{space}-buffer-binding-size"]
        step = 4 if space == "storage" else 1
        whole(f"{what}: the size of a {slot}", size, largest, low=slot.min_size or 1, step=step)
        (self._written if slot.type == "storage" else self._read).add(buffer)
        return _Range(buffer, offset, size, alignment)

    def _sampler(self, what: str, slot: Slot, resource: object) -> object:
        sampler = self._sibling(what, resource, GPUSampler)
        type = "filtering" if sampler._is_filtering else "non-filtering"
        type = type if sampler._internal.compare is None else "comparison"
        if type != slot.type and (type, slot.type) != ("non-filtering", "filtering"):
            raise GPUValidationError(f"{what} takes a {slot}, but {sampler} is {type}")
        return sampler._internal

    def _texture(self, what: str, slot: Slot, resource: object) -> object:
        view = self._sibling(what, default_view(resource), GPUTextureView)
        view._check_usage(what, TextureUsage.TEXTURE_BINDING)
        samples, types = view._texture.sample_count, _sample_types(view)
        if (view._dimension, samples > 1) != (slot.dimension, slot.multisampled):
            raise GPUValidationError(
                f"{what} takes a {slot}, but {view} is {view._dimension} with {samples} sample(s)"
            )
        if slot.type not in types:
            raise GPUValidationError(
                f"{what} takes a {slot}, but {view._format} is sampled as "
                + (" or ".join(types) or "one aspect at a time")
            )
        self._read.add(view._texture)
        self._views.append(view)
        return view._sampled()

    def _shifted(self, offsets: Sequence[int]) -> dict[int, Any]:
        """The values of the bindings that have dynamic offsets."""
        if len(offsets) != len(self._dynamic):
            raise GPUValidationError(
                f"set_bind_group: {self} takes {len(self._dynamic)} dynamic offset(s), "
                f"not {len(offsets)}"
            )
        values = {}
        for binding, given in zip(self._dynamic, offsets, strict=True):
            buffer, offset, size, alignment = self._ranges[binding]
            room = buffer.size - offset - size
            shift = whole("set_bind_group: a dynamic offset", given, room, step=alignment)
            values[binding] = buffer._view(offset + shift, size)
        return values

    def _uniforms(self, demand: Demand, shifted: dict[int, Any]) -> dict[str, Any]:
        named = self._named.get(demand)
        if named is None:
            self._check_meets(demand)
            named = {name: self._values[each.binding] for name, each in demand.variables.items()}
            self._named[demand] = named
        if not shifted:
            return named
        return {
            name: shifted.get(each.binding, named[name]) for name, each in demand.variables.items()
        }

    def _check_meets(self, demand: Demand) -> None:
        ours, theirs = self._layout._slots, demand.layout._slots
        for binding in sorted(ours.keys() | theirs.keys()):
            if ours.get(binding) != theirs.get(binding):
                raise GPUValidationError(
                    f"draw: {self} lacks the layout of the pipeline's group {demand.index}: "
                    f"binding {binding} is {ours.get(binding)!r}, not {theirs.get(binding)!r}"
                )
        for variable in demand.variables.values():
            bound = self._ranges.get(variable.binding)
            if bound and bound.size < variable.min_size:
                raise GPUValidationError(
                    f"draw: `{variable.name}` needs {variable.min_size} bytes, "
                    f"but binding {variable.binding} of {self} has {bound.size}"
                )
