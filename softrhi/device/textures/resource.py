"""The memory that a texture, its views and its targets share."""

import math
from typing import NamedTuple

from softrhi.device.textures.plane import Plane
from softrhi.errors import ValidationError
from softrhi.jit.launch import Launcher
from softrhi.limits import MAX_TEXELS
from softrhi.merger.depth_stencil import STENCIL_FORMAT
from softrhi.raster.shapes import SAMPLE_POSITIONS
from softrhi.state.formats import Format
from softrhi.state.values import integer
from softrhi.texel.layout import Extent


class Resource(NamedTuple):
    format: Format
    pixels: Plane  # colour or depth, or the stencil of a format that has nothing else
    stencil: Plane | None
    reversed_z: bool

    @property
    def planes(self) -> tuple[Plane, ...]:
        return (self.pixels, self.stencil) if self.stencil and self.format.depth else (self.pixels,)


def make_resource(
    call: str, format: Format, extent: Extent, samples: int, launcher: Launcher, reversed_z: bool
) -> Resource:
    """All zeros. It takes no memory until it is used."""
    samples = integer(f"{call}: samples", samples, 1, max(SAMPLE_POSITIONS))
    if samples not in SAMPLE_POSITIONS:
        raise ValidationError(f"{call}: samples must be 1, 2, 4 or 8, not {samples}")
    stencil = Plane(STENCIL_FORMAT, extent, samples, launcher) if format.stencil else None
    pixels = stencil if stencil and not format.depth else Plane(format, extent, samples, launcher)
    return Resource(format, pixels, stencil, reversed_z)


def check_texel_count(call: str, extent: Extent, samples: int) -> None:
    chain = sum(math.prod(extent.size(level)[:2]) for level in range(extent.levels))
    if (texels := chain * extent.layers * samples) > MAX_TEXELS:
        raise ValidationError(f"{call}: {texels:,} texels; a texture's limit is {MAX_TEXELS:,}")
