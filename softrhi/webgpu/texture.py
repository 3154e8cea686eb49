"""Textures and their views."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import wgpu
from wgpu import TextureUsage

import softrhi as rhi
from softrhi.webgpu.capabilities import (
    aspects_of,
    is_renderable,
    is_storable,
    sample_counts,
)
from softrhi.webgpu.descriptors import Triple, choice, extent, flag_names, flags, listed, whole
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError, translating
from softrhi.webgpu.objects import DeviceObject, Resource

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_VIEW_DIMENSIONS = {"1d": ["1d"], "2d": ["2d", "2d-array", "cube", "cube-array"], "3d": ["3d"]}
_FIXED_LAYERS = {"1d": 1, "2d": 1, "3d": 1, "cube": 6}


def _largest(device: GPUDevice, dimension: str) -> Triple:
    side = device.limits[f"max-texture-dimension-{dimension}"]
    layers = device.limits["max-texture-array-layers"]
    return {"1d": (side, 1, 1), "2d": (side, side, layers), "3d": (side, side, side)}[dimension]


def _broken_rule(device: GPUDevice, info: dict[str, Any]) -> str | None:
    size, dimension, format = info["size"], info["dimension"], info["format"]
    is_attachment = info["usage"] & TextureUsage.RENDER_ATTACHMENT
    largest = _largest(device, dimension)
    levels = 1 if dimension == "1d" else max(size[: int(dimension[0])]).bit_length()
    if not all(0 < side <= limit for side, limit in zip(size, largest, strict=True)):
        return f"the size of a {dimension} texture is from (1, 1, 1) to {largest}, not {size}"
    if info["mip_level_count"] > levels:
        return f"mip_level_count is at most {levels} for a {dimension} texture of size {size}"
    if not info["usage"]:
        return "usage must not be empty"
    if dimension != "2d" and not rhi.FORMATS[format].is_color:
        return f"a {format} texture must be 2d"
    if is_attachment and (dimension == "1d" or not is_renderable(format, device.features)):
        return f"a {dimension} {format} texture cannot have the usage RENDER_ATTACHMENT"
    if info["usage"] & TextureUsage.STORAGE_BINDING and not is_storable(format, device.features):
        return f"a {format} texture cannot have the usage STORAGE_BINDING"
    counts = sample_counts(format, device.features)
    if info["sample_count"] not in counts:
        return f"sample_count must be one of {counts} for {format}, not {info['sample_count']}"
    if info["sample_count"] > 1 and (
        (dimension, size[2], info["mip_level_count"]) != ("2d", 1, 1)
        or not is_attachment
        or info["usage"] & TextureUsage.STORAGE_BINDING
    ):
        return "a multisampled texture must be a 2d RENDER_ATTACHMENT with one layer and one level"
    return None


class GPUTexture(wgpu.GPUTexture, Resource):
    _internal: rhi.Texture
    _usage_flags = TextureUsage

    def __init__(
        self,
        device: GPUDevice,
        *,
        label: str = "",
        size: object,
        mip_level_count: int = 1,
        sample_count: int = 1,
        dimension: str = "2d",
        format: str,
        usage: int | str,
        view_formats: Sequence[str] = (),
        texture_binding_view_dimension: str | None = None,
    ) -> None:
        info: dict[str, Any] = {
            "size": extent(size),
            "mip_level_count": whole("create_texture: mip_level_count", mip_level_count or 1),
            "sample_count": whole("create_texture: sample_count", sample_count or 1),
            "dimension": choice("create_texture: dimension", dimension, _VIEW_DIMENSIONS),
            "format": device._format("create_texture: format", format),
            "usage": flags("create_texture: usage", usage, TextureUsage),
            "texture_binding_view_dimension": texture_binding_view_dimension,
        }
        if rule := _broken_rule(device, info):
            raise GPUValidationError(f"create_texture: {rule}")
        view_formats = listed("create_texture: view_formats", view_formats or ())
        self._facts, self._view_formats = rhi.FORMATS[format], [format, *view_formats]
        for other in view_formats:
            device._format("create_texture: a view format", other)
            if other.removesuffix("-srgb") != format.removesuffix("-srgb"):
                raise GPUValidationError(f"create_texture: {format} cannot be viewed as {other}")
        self._aspects = [f"{aspect}-only" for aspect in aspects_of(format)]
        self._whole_aspect = self._aspects[0] if len(self._aspects) == 1 else "all"
        self._layers = info["size"][2] if dimension == "2d" else 1
        with translating("create_texture"):
            texture = device._internal.create_empty_texture(
                info["size"],
                format,
                dimension,
                levels=info["mip_level_count"],
                samples=info["sample_count"],
            )
        super().__init__(label, texture, device, info)

    def _level_size(self, level: int) -> Triple:
        width, height, depth = self.size
        depth = max(depth >> level, 1) if self.dimension == "3d" else depth
        return max(width >> level, 1), max(height >> level, 1), depth

    def _aspect(self, call: str, given: object) -> str:
        if given == "all":
            return self._whole_aspect
        return choice(f"{call}: the aspect of {self.format}", given, ["all", *self._aspects])

    def create_view(self, **descriptor: Any) -> GPUTextureView:
        return GPUTextureView(self, **descriptor)

    destroy = Resource.destroy


class GPUTextureView(wgpu.GPUTextureView, DeviceObject):
    _texture: GPUTexture

    def __init__(
        self,
        texture: GPUTexture,
        *,
        label: str = "",
        format: str | None = None,
        dimension: str | None = None,
        usage: int | str = 0,
        aspect: str = "all",
        base_mip_level: int = 0,
        mip_level_count: int | None = None,
        base_array_layer: int = 0,
        array_layer_count: int | None = None,
        swizzle: str = "rgba",
    ) -> None:
        call = "create_view"
        texture._check_alive(call)
        if swizzle != "rgba":
            raise UnsupportedError(call, "swizzles")
        self._aspect = texture._aspect(call, aspect or "all")
        self._format = self._checked_format(texture, format or texture.format)
        self._dimension = choice(
            f"{call}: dimension",
            dimension or texture.dimension,
            ["2d"] if texture.sample_count > 1 else _VIEW_DIMENSIONS[texture.dimension],
        )
        self._usage = flags(f"{call}: usage", usage or texture.usage, TextureUsage)
        if extra := self._usage & ~texture.usage:
            texture._check_usage(call, extra)
        self._levels = _span("mip_level", base_mip_level, mip_level_count, texture.mip_level_count)
        fixed = _FIXED_LAYERS.get(self._dimension)
        layers = _span("array_layer", base_array_layer, array_layer_count or fixed, texture._layers)
        if len(layers) != (fixed or len(layers)) or ("cube" in self._dimension and len(layers) % 6):
            raise GPUValidationError(f"{call}: a {dimension} view cannot have {len(layers)} layers")
        if "cube" in self._dimension and texture.width != texture.height:
            raise GPUValidationError(f"{call}: a cube's faces must be square, not {texture.size}")
        self._layers = layers
        super().__init__(label, None, texture._device, texture, texture.size)

    def _checked_format(self, texture: GPUTexture, format: str) -> str:
        """One aspect of a depth-stencil format may go by its own name."""
        own = {"depth-only": texture.format.partition("-")[0], "stencil-only": "stencil8"}
        if format == own.get(self._aspect):
            return str(texture.format)
        return choice("create_view: format, given the view_formats,", format, texture._view_formats)

    def _check_usage(self, call: str, needed: int) -> None:
        self._texture._check_usage(call, needed)
        if not self._usage & needed:
            name = flag_names(needed, TextureUsage)
            raise GPUValidationError(f"{call}: {self} needs the usage {name}")

    def _sampled(self) -> rhi.Texture:
        if self._internal is None:
            self._internal = self._texture._internal.view(
                dimension=self._dimension,
                format=self._format if self._texture._facts.is_color else None,
                aspect=self._aspect,
                first_level=self._levels.start,
                levels=len(self._levels),
                first_layer=self._layers.start,
                layers=None if self._dimension == "3d" else len(self._layers),
            )
        return self._internal  # type: ignore[no-any-return]

    def _overlaps(self, other: GPUTextureView) -> bool:
        pairs = (self._levels, other._levels), (self._layers, other._layers)
        return self._texture is other._texture and all(
            ours.start < theirs.stop and theirs.start < ours.stop for ours, theirs in pairs
        )


def default_view(resource: object) -> object:
    """A texture may stand for its default view."""
    return resource.create_view() if isinstance(resource, GPUTexture) else resource


def _span(name: str, base: object, count: object, total: int) -> range:
    first = whole(f"create_view: base_{name}", base, total - 1)
    return range(
        first, first + whole(f"create_view: {name}_count", count or total - first, total - first)
    )
