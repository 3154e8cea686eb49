"""Where a texture's texels lie in memory, and how generated code fetches them.

All levels share one block, largest first. A level is row-major, inside an apron one texel wide that
repeats the opposite edge. So a 2x2 footprint is always two runs of two texels, whatever the address
mode, and each run is one plain load: hardware gathers are slower.

A small texture may be *paired*: each texel is followed by a copy of the one below it. That doubles
its memory and makes a whole footprint one load.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from softrhi.jit.lanes import LANES, U32, Value, maximum
from softrhi.jit.memory import Pointer, gather_runs, spill
from softrhi.state.formats import Format
from softrhi.texel.codec import decode, storage_type, widen

MAX_SIZE = 16384  # which keeps every texel's scaled offset within an int32
MAX_PAIRED_TEXELS = 256 * 256  # beyond this, the doubled copy would crowd the second-level cache

Array = np.ndarray[Any, Any]
Words = list[Value]  # a run of texels for each lane, as consecutive 32-bit words
Integer = TypeVar("Integer", int, Value)


def level_sizes(width: int, height: int) -> list[tuple[int, int]]:
    """The width and height of each level of a full chain."""
    levels = range(max(width, height).bit_length())
    return [(max(width >> level, 1), max(height >> level, 1)) for level in levels]


def _level_start(width: Integer, height: Integer, level: Integer) -> Integer:
    """The texels before a level, by a formula, which lanes evaluate faster than they read a table.

    With its apron, level k has at most (w / 2^k + 3)(h / 2^k + 3) texels. This sums that series,
    and adds 2 for each level to cover what the shifts drop.
    """
    area, rim = 4 * width * height // 3 + 1, 6 * (width + height)
    return area - (area >> level + level) + rim - (rim >> level) + 11 * level


@dataclass(frozen=True, eq=False)
class Storage:
    """A texture's block of memory, as Python sees it."""

    format: Format
    width: int
    height: int
    levels: int
    block: Array
    paired: bool = False

    @classmethod
    def allocate(cls, format: Format, width: int, height: int, levels: int) -> Storage:
        """Write each `image` in order, and then `finish`."""
        texels = _level_start(width, height, levels) + LANES  # a vector may overrun any row
        return cls(format, width, height, levels, np.zeros((texels, format.channels), format.dtype))

    def image(self, level: int) -> Array:
        return self._with_apron(level)[1:-1, 1:-1]

    def _with_apron(self, level: int) -> Array:
        columns, rows = (side + 2 for side in level_sizes(self.width, self.height)[level])
        start = _level_start(self.width, self.height, level)
        return self.block[start : start + rows * columns].reshape(rows, columns, -1)

    def finish(self) -> Storage:
        """Fill in the aprons, and pair the texels if that pays."""
        for level in map(self._with_apron, range(self.levels)):
            level[:, 0], level[:, -1] = level[:, -2], level[:, 1]
            level[0], level[-1] = level[-2], level[1]
        small = self.levels == 1 and self.width * self.height <= MAX_PAIRED_TEXELS
        if not small or self.format.pixel_bytes != 4:
            return self
        words = self._with_apron(0).view(U32)
        return replace(self, block=np.dstack([words[:-1], words[1:]]), paired=True)


class Level(NamedTuple):
    """One level for each lane, or one for all."""

    width: Value
    height: Value
    start: Value | int = 0

    def number(self, x: Value, y: Value) -> Value:
        """A texel's place in the block."""
        pitch = self.width + 2
        return y * pitch + x + (self.start + pitch + 1)

    def mip(self, level: Value) -> Level:
        """A smaller level, when this is level 0."""
        width, height = (maximum(side >> level, 1) for side in (self.width, self.height))
        return Level(width, height, _level_start(self.width, self.height, level))


@dataclass(frozen=True)
class Texels:
    """A block as generated code reads it. Nothing is bounds-checked here."""

    format: Format
    address: Value
    paired: bool = False

    def fetch(self, level: Level, x: Value, y: Value) -> list[Value]:
        """The value of each stored channel of one texel."""
        return self.decode(self._run(level, x, y, 1), 0)

    def footprint(self, level: Level, x: Value, y: Value) -> tuple[Words, Words]:
        """The upper and lower two texels from (x, y), which may be -1."""
        if self.paired:
            words = self._run(level, x, y, 4)
            return words[0::2], words[1::2]
        return self._run(level, x, y, 2), self._run(level, x, y + 1, 2)

    def decode(self, run: Words, texel: int) -> list[Value]:
        """The value of each stored channel of one texel of a run."""
        format, size = self.format, self.format.dtype.itemsize
        codes = []
        for byte in range(texel * format.pixel_bytes, (texel + 1) * format.pixel_bytes, size):
            bits = (run[byte // 4] >> 8 * (byte % 4)).to(np.dtype(f"u{size}"))
            codes.append(widen(format, bits.view(storage_type(format))))
        return decode(format, codes)

    def _run(self, level: Level, x: Value, y: Value, texels: int) -> Words:
        stride = self.format.pixel_bytes * (2 if self.paired else 1)
        scale = math.gcd(stride, 8)  # which an addressing mode applies for nothing
        memory = Pointer(self.address, np.dtype(f"u{scale}"))
        starts = spill(level.number(x, y).splat() * (stride // scale))
        runs = [(memory + start).cast(U32) for start in starts]
        return gather_runs(runs, math.ceil(texels * self.format.pixel_bytes / 4))
