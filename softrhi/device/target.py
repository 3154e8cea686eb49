"""Render targets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.device.surface import Surface
from softrhi.device.texture import Texture, check_texels, make_texture
from softrhi.dialects import sampler_state
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.launch import Launcher
from softrhi.merger.depth_stencil import STENCIL_FORMAT
from softrhi.raster.shapes import SAMPLE_POSITIONS
from softrhi.state.formats import Format, find_format
from softrhi.state.sampler import SamplerState
from softrhi.state.values import integer
from softrhi.texel.layout import MAX_SIZE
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

    def read(self, sample: int | None = None) -> Array:
        """A copy of the pixels: `(height, width, channels)`, or `(height, width)` for one channel.

        Depth is float32. Multisampled colour is resolved unless `sample` is given; depth and
        integers give sample 0.
        """
        pixels = self._read("read", self._pixels, sample)
        if self._format.depth and self._format.is_normalized:
            return pixels.astype(np.float32) / np.float32(self._format.max_code(0))
        return pixels

    def read_stencil(self, sample: int | None = None) -> Array:
        return self._read("read_stencil", self._stencil_surface("read_stencil"), sample)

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

    def _read(self, call: str, surface: Surface, sample: int | None) -> Array:
        self._check_idle(call)
        if sample is not None:
            sample = integer(f"{call}: sample", sample, 0, self.samples - 1)
        elif self.samples == 1 or self._format.is_integer or not self._format.is_color:
            sample = 0
        with allocating(call):
            pixels = surface.read(sample)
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
            pixels = self._read(what, self._pixels, None)
            self._texture = make_texture(pixels, self.format, reversed_z=self._reversed_z)
        return self._texture


class SampledTarget(NamedTuple):
    """A render target with a sampler state. Each draw sees what the target holds at that time."""

    target: RenderTarget
    sampler: SamplerState
