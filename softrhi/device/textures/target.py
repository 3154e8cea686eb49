"""Render targets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.device.textures.plane import Box, Image, Plane
from softrhi.device.textures.resource import Resource, check_texel_count, make_resource
from softrhi.device.textures.surface import Surface
from softrhi.device.textures.texel_arrays import as_texels, check_depths
from softrhi.device.textures.view import View
from softrhi.dialects import sampler_state
from softrhi.errors import ValidationError
from softrhi.jit.launch import Launcher
from softrhi.limits import MAX_SIZE
from softrhi.merger.depth_stencil import STENCIL_FORMAT
from softrhi.merger.transfer import Reading
from softrhi.state.dimension import Dimension
from softrhi.state.formats import FORMATS, Format, find_format
from softrhi.state.sampler import SamplerState
from softrhi.state.values import flag, instance, integer
from softrhi.texel.descriptor import Part
from softrhi.texel.layout import Extent


def make_target(
    width: int, height: int, format: str, samples: int, launcher: Launcher, reversed_z: bool
) -> RenderTarget:
    call = "create_render_target"
    extent = Extent(
        integer(f"{call}: width", width, 1, MAX_SIZE),
        integer(f"{call}: height", height, 1, MAX_SIZE),
    )
    chosen = find_format(f"{call}: format", format)
    resource = make_resource(call, chosen, extent, samples, launcher, reversed_z)
    target = RenderTarget(call, resource, (0, 0), chosen)
    if chosen.depth and not reversed_z:
        target._pixels.clear([1.0] * 4)
        resource.pixels.tiles_changed((0, 0))
    return target


class TargetKind(NamedTuple):
    """All that decides which passes a target fits."""

    width: int
    height: int
    format: str
    samples: int

    def __str__(self) -> str:
        samples = f", {self.samples} samples" * (self.samples > 1)
        return f"<RenderTarget {self.width}x{self.height} {self.format}{samples}>"


class RenderTarget:
    """An image that passes draw into, from `Device.create_render_target` or `Texture.target`."""

    def __init__(self, call: str, resource: Resource, image: Image, format: Format) -> None:
        self._resource, self._image, self._format = resource, image, format
        self._planes, plane = resource.planes, resource.pixels
        self._size, self._samples = plane.extent.size(image[0])[:2], plane.samples
        self._kind = TargetKind(*self._size, format.name, self._samples)
        self._is_twin = format.name != resource.format.name
        self._view: View | None = None
        self._resolved: tuple[RenderTarget, int] | None = None  # and the version that it shows
        with allocating(call):
            self._surface = plane.surface(image)
            self._stencil = resource.stencil.surface(image) if resource.stencil else None
        self._resolves = self._surface.layout.resolves

    @property
    def width(self) -> int:
        return self._size[0]

    @property
    def height(self) -> int:
        return self._size[1]

    @property
    def format(self) -> str:
        return self._format.name

    @property
    def samples(self) -> int:
        return self._samples

    def __repr__(self) -> str:
        return str(self._kind)

    def read(
        self, sample: int | None = None, *, format: str | None = None, straight_alpha: bool = False
    ) -> Array:
        """A copy of the pixels: `(height, width, channels)`, or `(height, width)` for one channel.

        Depth is float32. Multisampled colour is resolved unless `sample` is given; depth and
        integers give sample 0. `straight_alpha` divides premultiplied colour by its alpha, as image
        files want it, and `format` converts the result.
        """
        own = self._format
        wanted = own if format is None else find_format("read: format", format)
        if wanted.name != own.name and any(f.is_integer or not f.is_color for f in (own, wanted)):
            raise ValidationError(f"read: {own.name} cannot be converted to {wanted.name}")
        divides = straight_alpha is not False and flag("read: straight_alpha", straight_alpha)
        if divides and (own.is_integer or own.channels < 4):
            raise ValidationError(f"read: {own.name} has no alpha to divide by")
        if own.depth and own.is_normalized:
            wanted = FORMATS["depth32float"]
        reading = Reading(wanted, sample is None and self._resolves, divides)
        return self._read("read", self._pixels, reading, sample)

    def read_stencil(self, sample: int | None = None) -> Array:
        surface = self._stencil_plane("read_stencil").surface(self._image)
        return self._read("read_stencil", surface, Reading(STENCIL_FORMAT), sample)

    def write(self, array: ArrayLike) -> None:
        """Replace every sample of every pixel, from an array such as `read` gives."""
        pixels = as_numbers("write: the array", array)
        if self._format.depth:
            check_depths("write", pixels)
        self._write("write", self._resource.pixels, pixels)

    def write_stencil(self, array: ArrayLike) -> None:
        pixels = as_numbers("write_stencil: the array", array)
        self._write("write_stencil", self._stencil_plane("write_stencil"), pixels)

    def resolve(self, into: RenderTarget) -> None:
        """Put what `read` would give into a target of the same size and format, with one sample."""
        instance("resolve: into", into, RenderTarget)
        if (into._size, into._format, into._samples) != (self._size, self._format, 1):
            raise ValidationError(
                f"resolve: {self} needs a target of its size and format with 1 sample, not {into}"
            )
        self._check_idle("resolve")
        into._check_idle("resolve")
        if into._surface is not self._surface:
            self._resolve("resolve", into, into._planes)

    def with_sampler(self, state: object) -> SampledTarget:
        """This target as a texture that is sampled in another way than linearly and clamped."""
        return SampledTarget(self, sampler_state(state))

    @property
    def _pixels(self) -> Surface:
        return self._surface.viewed_as(self._format) if self._is_twin else self._surface

    def _stencil_plane(self, call: str) -> Plane:
        if self._resource.stencil is None:
            raise ValidationError(f"{call}: {self.format} has no stencil")
        return self._resource.stencil

    def _check_idle(self, call: str) -> None:
        if self._image in self._resource.pixels.in_pass:
            raise ValidationError(f"{call}: {self} is in a render pass that has not ended")

    def _update_tiles(self) -> None:
        for plane in self._planes:
            plane.update_tiles(self._image)

    def _begin_pass(self, read_only: frozenset[str]) -> None:
        self._update_tiles()
        for plane in self._planes:
            aspect = "stencil" if plane is self._resource.stencil else "depth"
            is_kept = aspect in read_only and not self._format.is_color
            plane.begin_pass(self._image, self, writes=not is_kept)

    def _end_pass(self) -> None:
        for plane in self._planes:
            plane.end_pass(self._image)

    def _resolve(self, call: str, into: RenderTarget, planes: tuple[Plane, ...]) -> None:
        (level, layer), (width, height) = into._image, self._size
        whole = Box(level, range(width), range(height), range(layer, layer + 1))
        self._update_tiles()
        with allocating(call):
            for surface, plane in zip((self._pixels, self._stencil), planes, strict=False):
                assert surface is not None
                plane.write(whole, surface.resolve_to)

    def _read(self, call: str, surface: Surface, reading: Reading, sample: int | None) -> Array:
        self._check_idle(call)
        sample = 0 if sample is None else integer(f"{call}: sample", sample, 0, self.samples - 1)
        self._update_tiles()
        with allocating(call):
            pixels = surface.read(reading, sample)
        return pixels if pixels.shape[2] > 1 else pixels.reshape(pixels.shape[:2])

    def _write(self, call: str, plane: Plane, pixels: Array) -> None:
        self._check_idle(call)
        format = plane.format
        shape = (self.height, self.width, format.channels)
        expected = shape if format.channels > 1 else shape[:2]
        if pixels.shape not in (shape, expected):
            raise ValidationError(f"{call}: {self} takes shape {expected}, not {pixels.shape}")
        with allocating(call), np.errstate(all="ignore"):
            texels = as_texels(f"{call}: the array", pixels.reshape(shape), format)
            plane.surface(self._image).write(np.ascontiguousarray(texels, format.dtype))
        plane.tiles_changed(self._image)

    def _as_view(self, what: str, wants_samples: bool) -> View:
        """A shader that does not ask for the samples gets a resolved copy."""
        plane, reversed_z = self._resource.pixels, self._resource.reversed_z
        if self._samples > 1 and not wants_samples:
            plane.check_idle(what, range(1), range(1), to_sample=True)
            copy, version = self._resolved or (
                make_target(*self._size, self.format, 1, plane.launcher, reversed_z),
                None,
            )
            if version != plane.version:
                self._resolve(what, copy, copy._planes[:1])
                self._resolved = copy, plane.version
            return copy._as_view(what, False)
        if self._view is None:
            check_texel_count(what, plane.extent, self._samples)
            level, layer = self._image
            levels, layers = range(level, level + 1), range(layer, layer + self._samples)
            self._view = View(plane, Part(self._format, Dimension.D2, levels, layers), reversed_z)
        return self._view


class SampledTarget(NamedTuple):
    """A render target with a sampler state. Each draw sees what the target holds at that time."""

    target: RenderTarget
    sampler: SamplerState
