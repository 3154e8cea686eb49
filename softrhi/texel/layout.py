"""Where a texture's texels lie in memory.

All layers share one block. The faces of a cube, the slices of a volume and the samples of a pixel
are layers too. Each layer has all its levels, largest first. A level is row-major, inside an apron
one texel wide that repeats the opposite edge, or a cube's next face. So a 2x2 footprint is always
two runs of two texels, whatever the address mode, and each run is one plain load: hardware gathers
are slower. Only those two cases give the apron any weight, so the others need not fill it.

A small 8-bit image also gets a copy of twice its size, its *pairs*, in which each texel is woven
together with the one below it. There a whole footprint is one load, ready for the filter.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from softrhi.jit.lanes import LANES, U8, U16, Value, maximum
from softrhi.jit.memory import address_of
from softrhi.state.formats import Encoding, Format

MAX_PAIRED_TEXELS = 256 * 256  # beyond this, the pairs would crowd the second-level cache

Array = np.ndarray[Any, Any]
Integer = TypeVar("Integer", int, Value)


def has_linear_bytes(format: Format) -> bool:
    """Whether the codes are bytes that can be filtered before they are decoded."""
    return format.encoding == Encoding.UNORM and format.dtype == U8


def _level_start(width: Integer, height: Integer, level: Integer) -> Integer:
    """The texels before a level, by a formula, which lanes evaluate faster than they read a table.

    With its apron, level k has at most (w / 2^k + 3)(h / 2^k + 3) texels. This sums that series,
    and adds 2 for each level to cover what the shifts drop.
    """
    area, rim = 4 * width * height // 3 + 1, 6 * (width + height)
    return area - (area >> level + level) + rim - (rim >> level) + 11 * level


class Extent(NamedTuple):
    """The shape of a whole texture. Only a volume has fewer layers in each level."""

    width: int
    height: int
    layers: int = 1
    levels: int = 1
    is_volume: bool = False

    def size(self, level: int) -> tuple[int, int, int]:
        layers = self.layers >> level if self.is_volume else self.layers
        return max(self.width >> level, 1), max(self.height >> level, 1), max(layers, 1)

    @property
    def full_chain(self) -> int:
        """The number of levels that ends in a single texel."""
        return max(self.width, self.height, self.layers if self.is_volume else 1).bit_length()

    @property
    def layer_texels(self) -> int:
        """From one layer to the next. A vector may overrun any row."""
        return _level_start(self.width, self.height, self.levels) + LANES


@dataclass(frozen=True, eq=False)
class Storage:
    """A texture's block of memory, as Python sees it."""

    format: Format
    extent: Extent
    block: Array  # by layer, texel and channel

    @classmethod
    def allocate(cls, format: Format, extent: Extent) -> Storage:
        shape = extent.layers, extent.layer_texels, format.channels
        return cls(format, extent, np.zeros(shape, format.dtype))

    def copy(self) -> Storage:
        return Storage(self.format, self.extent, self.block.copy())

    def address(self, level: int, layer: int) -> int:
        return address_of(self.with_aprons(level)[layer])

    def images(self, level: int) -> Array:
        """A level's texels, by layer, row, column and channel."""
        return self.with_aprons(level)[:, 1:-1, 1:-1]

    def with_aprons(self, level: int) -> Array:
        width, height, layers = self.extent.size(level)
        start = _level_start(self.extent.width, self.extent.height, level)
        texels = self.block[:layers, start : start + (height + 2) * (width + 2)]
        return texels.reshape(layers, height + 2, width + 2, -1)

    def wrap_aprons(self, level: int) -> None:
        images = self.with_aprons(level)
        images[:, :, 0], images[:, :, -1] = images[:, :, -2], images[:, :, 1]
        images[:, 0], images[:, -1] = images[:, -2], images[:, 1]

    def pairs(self, level: int, layer: int) -> Array:
        """A copy in which each 16 bits of a texel are followed by those of the one below."""
        halves = self.with_aprons(level)[layer].view(U16)
        return np.stack([halves[:-1], halves[1:]], axis=-1)


class Level(NamedTuple):
    """One level for each lane, or one for all, as generated code sees it."""

    width: Value
    height: Value
    layers: Value
    layer_texels: Value
    start: Value | int = 0

    @property
    def pitch(self) -> Value:
        return self.width + 2

    @property
    def sides(self) -> tuple[Value, Value, Value]:
        return self.width, self.height, self.layers

    def number(self, x: Value, y: Value) -> Value:
        """A texel's place in the block."""
        return y * self.pitch + x + (self.start + self.pitch + 1)

    def mip(self, level: Value, is_volume: bool) -> Level:
        """A smaller level, when this is level 0."""
        width, height = (maximum(side >> level, 1) for side in (self.width, self.height))
        layers = maximum(self.layers >> level, 1) if is_volume else self.layers
        start = _level_start(self.width, self.height, level)
        return Level(width, height, layers, self.layer_texels, start)

    def layer(self, number: Value | None = None) -> Level:
        """Another layer, when this is layer 0."""
        if number is None:
            return self
        return self._replace(start=number * self.layer_texels + self.start)
