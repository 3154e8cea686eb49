"""How generated code reads texels from their block."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from softrhi.jit.flow import Arm, branch
from softrhi.jit.lanes import F32, I64, LANES, U32, Value, all_lanes, concatenate, lane_index
from softrhi.jit.memory import Pointer, gather_runs, spill
from softrhi.state.formats import Format
from softrhi.texel.codec import ALPHA, BYTE_CODES, decode, storage_type, widen
from softrhi.texel.layout import Level
from softrhi.texel.tiles import BLOCK_SIZE

Words = list[Value]  # a run of texels for each lane, as consecutive 32-bit words


@dataclass(frozen=True)
class Texels:
    """A block as generated code reads it. Nothing is bounds-checked here."""

    format: Format
    address: Value
    pairs_address: Value | None = None
    srgb_table: Value | None = None
    is_picture: bool = True  # a plain 2D image, which pixels often walk in step

    def fetch(self, level: Level, x: Value, y: Value) -> list[Value]:
        """The value of each stored channel of one texel."""
        [run] = self.square(level, x, y, 1)
        return self.decode(run, 0)

    def square(self, level: Level, x: Value, y: Value, side: int) -> list[Words]:
        """A run for each row of the 1x1 or 2x2 texels from (x, y), which may be -1."""
        size, number = self.format.pixel_bytes, level.number(x, y).splat()
        read: Arm = partial(self._scattered, level, number, side)
        grid = lane_index() % BLOCK_SIZE + lane_index() // BLOCK_SIZE * level.pitch
        from_first = number - number.shuffle([0] * LANES)
        if side == 1 and level.pitch.lanes == 1:  # much magnified, one texel covers a whole block
            read = partial(branch, all_lanes(from_first == 0), partial(self._shared, number), read)
        if self.is_picture and size % 4 == 0 and level.pitch.lanes == 1:
            # Post-processing moves one texel for each pixel, and filters that halve an image two.
            for step in range(1, side + 1):
                in_rows = partial(self._in_rows, level, number, side, step)
                read = partial(branch, all_lanes(from_first == grid * step), in_rows, read)
        return _split(read(), side)

    def stacked_footprint(self, level: Level, x: Value, y: Value) -> Words:
        """The 2x2 texels, so that a word has 16 bits of the upper run, then of the lower."""
        if self.pairs_address is not None:
            size = 2 * self.format.pixel_bytes
            return _read(self.pairs_address, _offsets(level.number(x, y), size), 2 * size)
        # This filter is so light that looking for a pattern in the lanes would not repay it.
        runs = _split(self._scattered(level, level.number(x, y).splat(), 2), 2)
        words = []
        for upper, lower in zip(*runs, strict=True):
            words += [upper & 0xFFFF | lower << 16, upper >> 16 | lower & 0xFFFF0000]
        return words

    def decode(self, run: Words, texel: int) -> list[Value]:
        format, size = self.format, self.format.dtype.itemsize
        codes = []
        for byte in range(texel * format.pixel_bytes, (texel + 1) * format.pixel_bytes, size):
            bits = (run[byte // 4] >> 8 * (byte % 4)).to(np.dtype(f"u{size}"))
            codes.append(widen(format, bits.view(storage_type(format))))
        return decode(format, codes)

    def look_up(self, texel: Value) -> list[Value]:
        """Decode one sRGB texel for all lanes."""
        assert self.srgb_table is not None
        table = Pointer(self.srgb_table, F32)
        return [table[(texel >> 8 * n & 0xFF) + (n == ALPHA) * BYTE_CODES] for n in range(4)]

    def _scattered(self, level: Level, number: Value, side: int) -> Words:
        size = self.format.pixel_bytes
        offsets = _offsets(number, size)
        upper = _read(self.address, offsets, side * size)
        if side == 1:
            return upper
        if level.pitch.lanes == 1:
            return upper + _read(self.address + level.pitch.to(I64) * size, offsets, 2 * size)
        return upper + _read(self.address, _offsets(number + level.pitch, size), 2 * size)

    def _shared(self, number: Value) -> Words:
        size = self.format.pixel_bytes
        texel = Pointer(self.address + number.lane(0).to(I64) * size, U32)
        return [texel[word] for word in range(math.ceil(size / 4))]

    def _in_rows(self, level: Level, number: Value, side: int, step: int) -> Words:
        """For lanes that lie on a grid: each row of them is one load."""
        words = self.format.pixel_bytes // 4
        first = Pointer(self.address, U32) + number.lane(0).to(I64) * words
        length, height = side * BLOCK_SIZE * words, step * BLOCK_SIZE

        def row(y: int) -> Pointer:
            return first + level.pitch * (y * words)

        if side == 1:  # a filter's many taps would each ask again
            for below in range(height, 2 * height):  # the block below will want these
                row(below).prefetch()
        lanes = np.ndindex(BLOCK_SIZE, BLOCK_SIZE)
        starts = [y * length + x * step * words for y, x in lanes]
        grids = [
            concatenate([row(top + y).load(length) for y in range(0, height, step)])
            for top in range(side)
        ]
        return [
            grid.shuffle([start + word for start in starts])
            for grid in grids
            for word in range(side * words)
        ]


def _split(words: Sequence[Value], rows: int) -> list[Words]:
    count = len(words) // rows
    return [list(words[row * count : (row + 1) * count]) for row in range(rows)]


def _offsets(number: Value, stride_bytes: int) -> list[Value]:
    """Each lane's offset in bytes, as a scalar."""
    scale = math.gcd(stride_bytes, 8)  # which an addressing mode applies for nothing
    scaled = number.splat().view(U32) * (stride_bytes // scale)  # MAX_TEXELS keeps it from wrapping
    return [index.to(I64) * scale for index in spill(scaled)]


def _read(address: Value, offsets: list[Value], size_bytes: int) -> Words:
    starts = [Pointer(address + offset, U32) for offset in offsets]
    return gather_runs(starts, math.ceil(size_bytes / 4))
