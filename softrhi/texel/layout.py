"""Where a texture's texels lie in memory, and how generated code fetches them.

All levels share one block, largest first. A level is row-major, inside an apron one texel wide that
repeats the opposite edge. So a 2x2 footprint is always two runs of two texels, whatever the address
mode, and each run is one plain load: hardware gathers are slower.

A small 8-bit texture also gets a copy of twice its size, its *pairs*, in which each texel is woven
together with the one below it. There a whole footprint is one load, ready for the filter.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from softrhi.jit.flow import branch
from softrhi.jit.lanes import (
    I64,
    LANES,
    U8,
    U16,
    U32,
    Value,
    all_lanes,
    concatenate,
    deinterleave,
    lane_index,
    maximum,
)
from softrhi.jit.memory import Pointer, gather_runs, spill
from softrhi.state.formats import Encoding, Format
from softrhi.state.lazy import cached_property
from softrhi.texel.codec import decode, storage_type, widen
from softrhi.texel.tiles import BLOCK_SIZE

MAX_PAIRED_TEXELS = 256 * 256  # beyond this, the pairs would crowd the second-level cache

Array = np.ndarray[Any, Any]
Words = list[Value]  # a run of texels for each lane, as consecutive 32-bit words
Integer = TypeVar("Integer", int, Value)


def has_linear_bytes(format: Format) -> bool:
    """Whether the codes are bytes that can be filtered before they are decoded."""
    return format.encoding == Encoding.UNORM and format.dtype == U8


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

    @classmethod
    def allocate(cls, format: Format, width: int, height: int, levels: int) -> Storage:
        """Write each `image` in order, and then `fill_aprons`."""
        texels = _level_start(width, height, levels) + LANES  # a vector may overrun any row
        return cls(format, width, height, levels, np.zeros((texels, format.channels), format.dtype))

    def image(self, level: int) -> Array:
        return self._with_apron(level)[1:-1, 1:-1]

    def _with_apron(self, level: int) -> Array:
        columns, rows = (side + 2 for side in level_sizes(self.width, self.height)[level])
        start = _level_start(self.width, self.height, level)
        return self.block[start : start + rows * columns].reshape(rows, columns, -1)

    def fill_aprons(self) -> None:
        for level in map(self._with_apron, range(self.levels)):
            level[:, 0], level[:, -1] = level[:, -2], level[:, 1]
            level[0], level[-1] = level[-2], level[1]

    @property
    def can_pair(self) -> bool:
        small = self.levels == 1 and self.width * self.height <= MAX_PAIRED_TEXELS
        return small and has_linear_bytes(self.format) and self.format.channels == 4

    @cached_property
    def pairs(self) -> Array:
        """A copy in which each 16 bits of a texel are followed by those of the one below."""
        halves = self._with_apron(0).view(U16)
        return np.stack([halves[:-1], halves[1:]], axis=-1)


class Level(NamedTuple):
    """One level for each lane, or one for all."""

    width: Value
    height: Value
    start: Value | int = 0

    @property
    def pitch(self) -> Value:
        return self.width + 2

    def number(self, x: Value, y: Value) -> Value:
        """A texel's place in the block."""
        return y * self.pitch + x + (self.start + self.pitch + 1)

    def mip(self, level: Value) -> Level:
        """A smaller level, when this is level 0."""
        width, height = (maximum(side >> level, 1) for side in (self.width, self.height))
        return Level(width, height, _level_start(self.width, self.height, level))


@dataclass(frozen=True)
class Texels:
    """A block as generated code reads it. Nothing is bounds-checked here."""

    format: Format
    address: Value
    pairs_address: Value | None = None

    def fetch(self, level: Level, x: Value, y: Value) -> list[Value]:
        """The value of each stored channel of one texel."""
        size, number = self.format.pixel_bytes, level.number(x, y).splat()

        def scattered() -> Words:
            return _read(self.address, _offsets(number, size), size)

        if size % 4 or level.pitch.lanes > 1:
            return self._decode(scattered(), 0)

        def in_rows() -> Words:
            first = Pointer(self.address + number.lane(0).to(I64) * size, U32)
            rows = [first + level.pitch * (row * size // 4) for row in range(2 * BLOCK_SIZE)]
            for row in rows[BLOCK_SIZE:]:  # the block below will want these
                row.prefetch()
            return deinterleave(
                concatenate([row.load(size) for row in rows[:BLOCK_SIZE]]), size // 4
            )

        # Where texels and pixels map one for one, as in post-processing, rows load whole.
        steps = lane_index() % BLOCK_SIZE + lane_index() // BLOCK_SIZE * level.pitch
        is_copy = all_lanes(number == number.shuffle([0] * LANES) + steps)
        return self._decode(branch(is_copy, in_rows, scattered), 0)

    def footprint(self, level: Level, x: Value, y: Value) -> list[list[list[Value]]]:
        """The 2x2 texels from (x, y), which may be -1, by row, column and channel."""
        return [[self._decode(run, 0), self._decode(run, 1)] for run in self._rows(level, x, y)]

    def stacked_footprint(self, level: Level, x: Value, y: Value) -> Words:
        """The same texels undecoded. A word has 16 bits of the upper run, then of the lower."""
        if self.pairs_address is not None:
            size = 2 * self.format.pixel_bytes
            return _read(self.pairs_address, _offsets(level.number(x, y), size), 2 * size)
        words = []
        for upper, lower in zip(*self._rows(level, x, y), strict=True):
            words += [upper & 0xFFFF | lower << 16, upper >> 16 | lower & 0xFFFF0000]
        return words

    def _rows(self, level: Level, x: Value, y: Value) -> list[Words]:
        size, number = self.format.pixel_bytes, level.number(x, y)
        offsets = _offsets(number, size)
        upper = _read(self.address, offsets, 2 * size)
        if level.pitch.lanes == 1:
            return [upper, _read(self.address + level.pitch.to(I64) * size, offsets, 2 * size)]
        return [upper, _read(self.address, _offsets(number + level.pitch, size), 2 * size)]

    def _decode(self, run: Words, texel: int) -> list[Value]:
        format, size = self.format, self.format.dtype.itemsize
        codes = []
        for byte in range(texel * format.pixel_bytes, (texel + 1) * format.pixel_bytes, size):
            bits = (run[byte // 4] >> 8 * (byte % 4)).to(np.dtype(f"u{size}"))
            codes.append(widen(format, bits.view(storage_type(format))))
        return decode(format, codes)


def _offsets(number: Value, stride_bytes: int) -> list[Value]:
    """Each lane's offset in bytes, as a scalar."""
    scale = math.gcd(stride_bytes, 8)  # which an addressing mode applies for nothing
    return [index.to(I64) * scale for index in spill(number.splat() * (stride_bytes // scale))]


def _read(address: Value, offsets: list[Value], size_bytes: int) -> Words:
    starts = [Pointer(address + offset, U32) for offset in offsets]
    return gather_runs(starts, math.ceil(size_bytes / 4))
