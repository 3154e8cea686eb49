"""Render targets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.device.surface import Surface
from softrhi.device.texture import Texture, check_texels
from softrhi.dialects import sampler_state
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.launch import Launcher
from softrhi.limits import MAX_SIZE
from softrhi.merger.depth_stencil import STENCIL_FORMAT
from softrhi.merger.transfer import Reading
from softrhi.raster.shapes import SAMPLE_POSITIONS
from softrhi.state.formats import FORMATS, Format, find_format
from softrhi.state.sampler import SamplerState
from softrhi.state.values import flag, integer
from softrhi.texel.layout import Storage
from softrhi.texel.tiles import Layout


class RenderTarget:
    """An image that passes draw into, from `Device.create_render_target`."""

    def __init__(
        self,
        width: int,
        height: int,
        format: str,
        samples: int,
        launcher: Launcher,
        reversed_z: bool,
    ) -> None:
        call = "create_render_target"
        self._size = (
            integer(f"{call}: width", width, 1, MAX_SIZE),
            integer(f"{call}: height", height, 1, MAX_SIZE),
        )
        self._format = find_format(f"{call}: format", format)
        self._samples = integer(f"{call}: samples", samples, 1, max(SAMPLE_POSITIONS))
        if self._samples not in SAMPLE_POSITIONS:
            raise ValidationError(f"{call}: samples must be 1, 2, 4 or 8, not {samples}")
        self._reversed_z = reversed_z
        self._resolves = self._samples > 1 and self._format.is_color and not self._format.is_integer
        self._in_pass = False
        self._texture: Texture | None = None  # of the present contents, once a shader has asked

        def surface(of: Format) -> Surface:
            with allocating(call):
                return Surface(Layout(of, self._samples), *self._size, launcher)

        self._pixels = surface(self._format)
        self._stencil = surface(STENCIL_FORMAT) if self._format.stencil else None
        if self._format.depth and not reversed_z:
            self._pixels.fill(1.0)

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
        samples = f", {self.samples} samples" * (self.samples > 1)
        return f"<RenderTarget {self.width}x{self.height} {self.format}{samples}>"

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
        if wanted != own and any(f.is_integer or not f.is_color for f in (own, wanted)):
            raise ValidationError(f"read: {own.name} cannot be converted to {wanted.name}")
        if flag("read: straight_alpha", straight_alpha) and (own.is_integer or own.channels < 4):
            raise ValidationError(f"read: {own.name} has no alpha to divide by")
        if own.depth and own.is_normalized:
            wanted = FORMATS["depth32float"]
        reading = Reading(wanted, sample is None and self._resolves, bool(straight_alpha))
        return self._read("read", self._pixels, reading, sample)

    def read_stencil(self, sample: int | None = None) -> Array:
        surface = self._stencil_surface("read_stencil")
        return self._read("read_stencil", surface, Reading(STENCIL_FORMAT), sample)

    def write(self, array: ArrayLike) -> None:
        """Replace every sample of every pixel, from an array such as `read` gives."""
        pixels = as_numbers("write: the array", array)
        if self._format.depth:
            if pixels.dtype.kind != "f":
                raise ArgumentTypeError(f"write: depth must be floats, not {pixels.dtype}")
            if not ((pixels >= 0) & (pixels <= 1)).all():
                raise ValidationError("write: every depth must be from 0 to 1")
            if self._format.is_normalized:
                steps = pixels.astype(np.float64) * self._format.max_code(0)
                pixels = np.rint(steps).astype(self._format.dtype)
        self._write("write", self._pixels, pixels)

    def write_stencil(self, array: ArrayLike) -> None:
        pixels = as_numbers("write_stencil: the array", array)
        self._write("write_stencil", self._stencil_surface("write_stencil"), pixels)

    def with_sampler(self, state: object) -> SampledTarget:
        """This target as a texture that is sampled in another way than linearly and clamped."""
        return SampledTarget(self, sampler_state(state))

    def _stencil_surface(self, call: str) -> Surface:
        if self._stencil is None:
            raise ValidationError(f"{call}: {self.format} has no stencil")
        return self._stencil

    def _check_idle(self, call: str) -> None:
        if self._in_pass:
            raise ValidationError(f"{call}: {self} is in a render pass that has not ended")

    def _read(self, call: str, surface: Surface, reading: Reading, sample: int | None) -> Array:
        self._check_idle(call)
        sample = 0 if sample is None else integer(f"{call}: sample", sample, 0, self.samples - 1)
        with allocating(call):
            pixels = surface.read(reading, sample)
        return pixels if pixels.shape[2] > 1 else pixels.reshape(pixels.shape[:2])

    def _write(self, call: str, surface: Surface, pixels: Array) -> None:
        self._check_idle(call)
        format = surface.layout.format
        shape = (self.height, self.width, format.channels)
        expected = shape if format.channels > 1 else shape[:2]
        if pixels.shape not in (shape, expected):
            raise ValidationError(f"{call}: {self} takes shape {expected}, not {pixels.shape}")
        check_texels(f"{call}: the array", pixels.reshape(shape), format)
        with allocating(call), np.errstate(over="ignore"):
            surface.write(np.ascontiguousarray(pixels, format.dtype))
        self._texture = None

    def _as_texture(self, what: str) -> Texture:
        self._check_idle(what)
        if self._texture is None:
            with allocating(what):
                storage = Storage.allocate(self._format, *self._size, levels=1)
            self._pixels.read(Reading(self._format, self._resolves), out=storage.image(0))
            storage.fill_aprons()
            self._texture = Texture(storage, SamplerState(), self._reversed_z)
        return self._texture


class SampledTarget(NamedTuple):
    """A render target with a sampler state. Each draw sees what the target holds at that time."""

    target: RenderTarget
    sampler: SamplerState
