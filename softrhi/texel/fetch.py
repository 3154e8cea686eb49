"""How generated code reads texels from their block."""

import math
from dataclasses import dataclass

import numpy as np

from softrhi.jit.flow import branch
from softrhi.jit.lanes import (
    I64,
    LANES,
    U32,
    Value,
    all_lanes,
    concatenate,
    deinterleave,
    lane_index,
)
from softrhi.jit.memory import Pointer, gather_runs, spill
from softrhi.state.formats import Format
from softrhi.texel.codec import decode, storage_type, widen
from softrhi.texel.layout import Level
from softrhi.texel.tiles import BLOCK_SIZE

Words = list[Value]  # a run of texels for each lane, as consecutive 32-bit words


@dataclass(frozen=True)
class Texels:
    """A block as generated code reads it. Nothing is bounds-checked here."""

    format: Format
    address: Value
    pairs_address: Value | None = None
    is_picture: bool = True  # a plain 2D image, which pixels often walk in step

    def fetch(self, level: Level, x: Value, y: Value) -> list[Value]:
        """The value of each stored channel of one texel."""
        size, number = self.format.pixel_bytes, level.number(x, y).splat()

        def scattered() -> Words:
            return _read(self.address, _offsets(number, size), size)

        if size % 4 or level.pitch.lanes > 1 or not self.is_picture:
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
    scaled = number.splat().view(U32) * (stride_bytes // scale)  # MAX_TEXELS keeps it from wrapping
    return [index.to(I64) * scale for index in spill(scaled)]


def _read(address: Value, offsets: list[Value], size_bytes: int) -> Words:
    starts = [Pointer(address + offset, U32) for offset in offsets]
    return gather_runs(starts, math.ceil(size_bytes / 4))
