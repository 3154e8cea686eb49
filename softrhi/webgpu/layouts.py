"""Bind group layouts and pipeline layouts: given, or found from the shaders."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import wgpu
from wgpu import ShaderStage

from softrhi.webgpu.descriptors import REQUIRED, Members, choice, flags, listed, whole
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError
from softrhi.webgpu.objects import DeviceObject

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_CALL = "create_bind_group_layout"
_KINDS = ("buffer", "sampler", "texture", "storage_texture", "external_texture")
_ENTRY = Members(
    "BindGroupLayoutEntry", binding=REQUIRED, visibility=REQUIRED, **dict.fromkeys(_KINDS)
)
_BUFFER = Members(
    "BufferBindingLayout", type="uniform", has_dynamic_offset=False, min_binding_size=0
)
_SAMPLER = Members("SamplerBindingLayout", type="filtering")
_TEXTURE = Members(
    "TextureBindingLayout", sample_type="float", view_dimension="2d", multisampled=False
)
_STAGES = {"vertex": ShaderStage.VERTEX, "fragment": ShaderStage.FRAGMENT}
# What else a layout may declare, where a shader needs the key.
_ALSO_FITS = {
    "float": ("unfilterable-float", "depth"),
    "unfilterable-float": ("float", "depth"),
    "filtering": ("non-filtering",),
}


class Slot(NamedTuple):
    """One entry of a layout."""

    kind: str
    type: str  # of the buffer or sampler, or the texture's sample type
    visibility: int
    is_dynamic: bool = False
    min_size: int = 0
    dimension: str = ""
    multisampled: bool = False

    def __str__(self) -> str:
        words = "multisampled" * self.multisampled, self.dimension, self.type, self.kind
        return " ".join(filter(None, words))

    @classmethod
    def described(cls, entry: Any) -> Slot:
        visibility = flags(f"{_CALL}: visibility", entry.visibility, ShaderStage)
        match [kind for kind in _KINDS if getattr(entry, kind) is not None]:
            case ["buffer"]:
                given = _BUFFER(entry.buffer)
                type = choice(f"{_CALL}: type", given.type, [*wgpu.BufferBindingType])
                if type == "storage" and visibility & ShaderStage.VERTEX:
                    raise UnsupportedError(_CALL, "writable storage in the vertex stage")
                min_size = whole(f"{_CALL}: min_binding_size", given.min_binding_size)
                return cls("buffer", type, visibility, bool(given.has_dynamic_offset), min_size)
            case ["sampler"]:
                type = _SAMPLER(entry.sampler).type
                choice(f"{_CALL}: type", type, [*wgpu.SamplerBindingType])
                return cls("sampler", type, visibility)
            case ["texture"]:
                type, dimension, multisampled = vars(_TEXTURE(entry.texture)).values()
                choice(f"{_CALL}: sample_type", type, [*wgpu.TextureSampleType])
                choice(f"{_CALL}: view_dimension", dimension, [*wgpu.TextureViewDimension])
                if multisampled and (dimension != "2d" or type == "float"):
                    raise GPUValidationError(
                        f'{_CALL}: a multisampled texture must be 2d, and not filterable ("float")'
                    )
                return cls("texture", type, visibility, False, 0, dimension, bool(multisampled))
            case [kind]:
                raise UnsupportedError(_CALL, f"{kind.replace('_', ' ')}s")
        raise GPUValidationError(f"{_CALL}: an entry needs exactly one of {', '.join(_KINDS)}")

    @classmethod
    def needed(cls, binding: Any, stage: str) -> Slot:
        """For a variable of a shader."""
        visibility = _STAGES[stage]
        match binding.kind:
            case "uniform":
                return cls("buffer", "uniform", visibility, min_size=binding.min_size)
            case "storage":
                type = "storage" if binding.writable else "read-only-storage"
                return cls("buffer", type, visibility, min_size=binding.min_size)
            case "sampler":
                return cls(
                    "sampler", "comparison" if binding.comparison else "filtering", visibility
                )
            case "texture":
                # Any float texture fits an automatic layout, since softrhi can filter them all.
                type = binding.sample_type.replace("float", "unfilterable-float")
                return cls(
                    "texture", type, visibility, False, 0, binding.dimension, binding.multisampled
                )
        raise UnsupportedError("create_render_pipeline", f"the {binding.kind} `{binding.name}`")

    def shortfall(self, needed: Slot) -> str | None:
        """Why a shader's variable does not fit here."""
        types = needed.type, *_ALSO_FITS.get(needed.type, ())
        if str(self) not in [str(needed._replace(type=type)) for type in types]:
            return f"is a {needed}, but the layout has a {self}"
        if not self.visibility & needed.visibility:
            return "is not visible to this stage"
        if 0 < self.min_size < needed.min_size:
            return f"needs {needed.min_size} bytes, but min_binding_size is {self.min_size}"
        return None


class GPUBindGroupLayout(wgpu.GPUBindGroupLayout, DeviceObject):
    def __init__(self, device: GPUDevice, label: str, slots: Mapping[int, Slot]) -> None:
        super().__init__(label, None, device)
        self._slots = dict(sorted(slots.items()))  # dynamic offsets come in this order

    @classmethod
    def described(
        cls, device: GPUDevice, *, label: str = "", entries: Iterable[object]
    ) -> GPUBindGroupLayout:
        slots, highest = {}, device.limits["max-bindings-per-bind-group"] - 1
        for entry in map(_ENTRY, listed(f"{_CALL}: entries", entries)):
            binding = whole(f"{_CALL}: binding", entry.binding, highest)
            if binding in slots:
                raise GPUValidationError(f"{_CALL}: binding {binding} is listed twice")
            slots[binding] = Slot.described(entry)
        return cls(device, label, slots)


class GPUPipelineLayout(wgpu.GPUPipelineLayout, DeviceObject):
    def __init__(
        self,
        device: GPUDevice,
        *,
        label: str = "",
        bind_group_layouts: Sequence[object],
        immediate_size: int = 0,
    ) -> None:
        super().__init__(label, None, device)
        call, limits = "create_pipeline_layout", device.limits
        layouts = listed(f"{call}: bind_group_layouts", bind_group_layouts)
        whole(f"{call}: the number of groups", len(layouts), limits["max-bind-groups"])
        self._groups = [
            GPUBindGroupLayout(device, "", {})
            if layout is None
            else self._sibling(f"{call}: each layout", layout, GPUBindGroupLayout)
            for layout in layouts
        ]
        largest = limits["max-immediate-size"]
        self._immediate_size = whole(f"{call}: immediate_size", immediate_size, largest, step=4)
        if immediate_size:
            device._require(f"{call}: immediate_size", "immediates")

    @classmethod
    def automatic(cls, device: GPUDevice, entry_points: Iterable[Any]) -> GPUPipelineLayout:
        groups: dict[int, dict[int, Slot]] = {}
        immediate_size = 0
        for entry_point in entry_points:
            for binding in entry_point.bindings:
                if binding.kind == "immediate":
                    immediate_size = max(immediate_size, binding.min_size)
                    continue
                slots = groups.setdefault(binding.group, {})
                slot = Slot.needed(binding, entry_point.stage)
                first = slots.get(binding.binding, slot)
                slots[binding.binding] = first._replace(
                    visibility=first.visibility | slot.visibility,
                    min_size=max(first.min_size, slot.min_size),
                )
        highest = device.limits["max-bind-groups"]
        count = whole(
            "create_render_pipeline: the number of groups", max(groups, default=-1) + 1, highest
        )
        layouts = [GPUBindGroupLayout(device, "", groups.get(index, {})) for index in range(count)]
        return cls(device, bind_group_layouts=layouts, immediate_size=immediate_size)

    def _check_fit(self, entry_point: Any) -> None:
        for binding in entry_point.bindings:
            problem: str | None = "is not in the pipeline's layout"
            if binding.kind == "immediate":
                fits = binding.min_size <= self._immediate_size
                problem = None if fits else f"needs an immediate_size of {binding.min_size}"
            elif binding.group < len(self._groups):
                needed = Slot.needed(binding, entry_point.stage)
                if slot := self._groups[binding.group]._slots.get(binding.binding):
                    problem = slot.shortfall(needed)
            if problem:
                raise GPUValidationError(
                    f"create_render_pipeline: `{binding.name}` of `{entry_point.name}` "
                    f"(group {binding.group}, binding {binding.binding}) {problem}"
                )
