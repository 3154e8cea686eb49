"""Textures: some or all of a resource's levels and layers, with a sampler state."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.device.textures.parts import Aspect, box_in, narrow, planes_of, twin_format
from softrhi.device.textures.plane import Box, Image, Plane
from softrhi.device.textures.resource import Resource
from softrhi.device.textures.target import RenderTarget
from softrhi.device.textures.texel_arrays import as_texels, store_texels
from softrhi.device.textures.view import View
from softrhi.dialects import sampler_state
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import F32, U8
from softrhi.state.dimension import Dimension
from softrhi.state.formats import FORMATS
from softrhi.state.sampler import SamplerState
from softrhi.state.values import instance, integer
from softrhi.texel.packing import from_bytes, is_stored_as_bytes, to_words

Triple = Sequence[int]  # along x, along y, and through the layers or slices


class Texture:
    """From `Device.create_texture` or `create_empty_texture`.

    The levels and layers that its methods take count from its own first.
    """

    def __init__(
        self,
        resource: Resource,
        targets: dict[tuple[Image, str], RenderTarget],
        planes: tuple[Plane, ...],
        view: View,
        sampler: SamplerState,
    ) -> None:
        self._resource, self._targets, self._planes = resource, targets, planes
        self._view, self._sampler = view, sampler

    @property
    def width(self) -> int:
        return self.size()[0]

    @property
    def height(self) -> int:
        return self.size()[1]

    @property
    def layers(self) -> int:
        """Each face of a cube counts, and each slice of a volume."""
        return self.size()[2]

    @property
    def levels(self) -> int:
        return len(self._view.part.levels)

    @property
    def samples(self) -> int:
        return self._view.plane.samples

    @property
    def format(self) -> str:
        return self._view.part.format.name

    @property
    def dimension(self) -> str:
        return self._view.part.dimension.value

    @property
    def sampler(self) -> SamplerState:
        return self._sampler

    def __repr__(self) -> str:
        size = "x".join(map(str, self.size()[: self._view.part.dimension.array_axes]))
        kind = f" {self.dimension}" * (self.dimension != Dimension.D2)
        samples = f", {self.samples} samples" * (self.samples > 1)
        return f"<Texture {size}{kind} {self.format}, levels={self.levels}{samples}>"

    def size(self, level: int = 0) -> tuple[int, int, int]:
        """The width, height and layers of a level."""
        layers, height, width = box_in("size", self._view, level).shape
        return width, height, layers

    def with_sampler(self, state: object) -> Texture:
        """The same texels, not a copy of them, sampled another way."""
        sampler = sampler_state(state)
        return Texture(self._resource, self._targets, self._planes, self._view, sampler)

    def view(
        self,
        dimension: str | None = None,
        *,
        format: str | None = None,
        aspect: str = "all",
        first_level: int = 0,
        levels: int | None = None,
        first_layer: int = 0,
        layers: int | None = None,
    ) -> Texture:
        """Some of the same texels. `format` may add or drop "-srgb"."""
        planes = planes_of("view", self._resource, self._planes, aspect)
        own = self._view.part.format if planes[0] is self._planes[0] else FORMATS["stencil8"]
        part = narrow(self._view, dimension, first_level, levels, first_layer, layers)
        part = part._replace(format=twin_format("view", own, format))
        view = View(planes[0], part, self._resource.reversed_z)
        return Texture(self._resource, self._targets, planes, view, self._sampler)

    def target(self, level: int = 0, layer: int = 0, format: str | None = None) -> RenderTarget:
        """One image, to draw into. It is the same object each time, and has every aspect."""
        box, whole = box_in("target", self._view, level), self._resource.format
        image = box.level, box.layers[integer("target: layer", layer, 0, len(box.layers) - 1)]
        chosen = twin_format("target", self._view.part.format if whole.is_color else whole, format)
        if (key := (image, chosen.name)) not in self._targets:
            self._targets.setdefault(key, RenderTarget("target", self._resource, image, chosen))
        return self._targets[key]

    def read(self, level: int = 0, origin: Triple = (0, 0, 0), size: Triple | None = None) -> Array:
        """A copy, in the form that `create_texture` takes. Depth is float32."""
        plane, box = self._region("read", level, origin, size)
        format, axes = plane.format, self._view.part.dimension.array_axes
        if 0 in box.shape[:-axes]:
            raise ValidationError(f"read: {self} has no array for the size {box.shape[::-1]}")
        with allocating("read"):
            plane.read(box, texels := np.empty((*box.shape, format.channels), format.dtype))
            if format.depth and format.is_normalized:
                texels = (texels / format.max_code(0)).astype(F32)
        channels = (format.channels,) if format.channels > 1 else ()
        return texels.reshape(*box.shape[-axes:], *channels)

    def write(self, array: ArrayLike, level: int = 0, origin: Triple = (0, 0, 0)) -> None:
        """Replace texels, from an array such as `read` gives. Leading axes of 1 may be left out."""
        what, format = "write: the array", self._view.plane.format
        given, axes = as_numbers(what, array), self._view.part.dimension.array_axes
        texels = given[..., None] if format.channels == 1 and given.ndim <= axes else given
        if not 2 <= texels.ndim <= axes + 1:
            raise ValidationError(f"{what} has shape {given.shape}, which does not suit {self}")
        texels = texels[(None,) * (4 - texels.ndim)]
        plane, box = self._region("write", level, origin, texels.shape[2::-1])
        if texels.size:
            with allocating("write"):
                texels = as_texels(what, texels, format)
                plane.write(box, partial(store_texels, format, texels))

    def read_bytes(
        self,
        level: int = 0,
        origin: Triple = (0, 0, 0),
        size: Triple | None = None,
        aspect: str = "all",
        out: Array | None = None,
    ) -> Array:
        """WebGPU's texel bytes, as uint8 of shape (layers, height, bytes in a row)."""
        plane, box = self._region("read_bytes", level, origin, size, aspect)
        format = plane.format
        shape = *box.shape[:2], len(box.columns) * format.texel_bytes
        with allocating("read_bytes"):
            out = np.empty(shape, U8) if out is None else _as_bytes("read_bytes: out", out)
            if out.shape != shape or not out.flags.writeable:
                raise ValidationError(f"read_bytes: out must be writable, and of shape {shape}")
            if not out.size:
                return out
            stored = *box.shape, format.channels
            if is_stored_as_bytes(format) and out.strides[2] == 1:
                plane.read(box, out.view(format.dtype).reshape(stored))
            else:
                plane.read(box, texels := np.empty(stored, format.dtype))
                packed = texels if is_stored_as_bytes(format) else to_words(format, texels)
                out[...] = packed.view(U8).reshape(shape)
        return out

    def write_bytes(
        self, data: Array, level: int = 0, origin: Triple = (0, 0, 0), aspect: str = "all"
    ) -> None:
        """Replace texels, from an array such as `read_bytes` gives, with any strides."""
        layers, height, row_bytes = _as_bytes("write_bytes: the data", data).shape
        format = self._plane("write_bytes", aspect).format
        width, excess = divmod(row_bytes, format.texel_bytes)
        if excess:
            raise ValidationError(
                f"write_bytes: a row of {row_bytes} bytes is not whole texels of {format.name}"
            )
        plane, box = self._region("write_bytes", level, origin, (width, height, layers), aspect)
        if not data.size:
            return
        with allocating("write_bytes"):
            data = data if data.strides[2] == 1 else data.copy()
            plane.write(box, partial(from_bytes, format, data))

    def _plane(self, call: str, aspect: str) -> Plane:
        plane, *others = planes_of(call, self._resource, self._planes, aspect)
        if others:
            raise ValidationError(
                f"{call}: {self.format} needs aspect={Aspect.DEPTH!r} or {Aspect.STENCIL!r}"
            )
        return plane

    def _region(
        self, call: str, level: int, origin: Triple, size: Triple | None, aspect: str | None = None
    ) -> tuple[Plane, Box]:
        if self.samples > 1:
            raise ValidationError(f"{call}: {self} is multisampled; use its target()")
        plane = self._view.plane if aspect is None else self._plane(call, aspect)
        return plane, self._idle_box(call, level, origin, size)

    def _idle_box(self, call: str, level: int, origin: Triple, size: Triple | None) -> Box:
        box = box_in(call, self._view, level, origin, size)
        self._view.plane.check_idle(call, box.levels, box.layers)
        return box


def _as_bytes(what: str, array: Array) -> Array:
    if instance(what, array, np.ndarray).dtype != U8:
        raise ArgumentTypeError(f"{what} must be uint8, not {array.dtype}")
    if array.ndim != 3:
        raise ValidationError(f"{what} must have shape (layers, height, bytes), not {array.shape}")
    return array
