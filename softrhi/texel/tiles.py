"""How a render target lies in memory.

Tiles of 64x64 pixels run row by row, and so do the 4x4 blocks in a tile. A block's samples lie side
by side. A multisampled tile ends with one flag for each block: while it is clear, all the block's
samples are equal and only sample 0 is stored. So clears, and the insides of triangles, cost what
they cost without multisampling.
"""

from dataclasses import dataclass

from softrhi.jit.flow import when
from softrhi.jit.lanes import BOOL, I64, LANES, U8, Value, constant, lift
from softrhi.jit.memory import Pointer
from softrhi.state.formats import Format
from softrhi.state.lazy import cached_property
from softrhi.texel.blocks import Block

BLOCK_SHIFT, TILE_SHIFT = 2, 6
BLOCK_SIZE, TILE_SIZE = 1 << BLOCK_SHIFT, 1 << TILE_SHIFT  # pixels a side
BLOCKS_ACROSS = TILE_SIZE // BLOCK_SIZE
BLOCKS_IN_TILE = BLOCKS_ACROSS**2


def tiles_along(pixels: int) -> int:
    return -(-pixels // TILE_SIZE)


@dataclass(frozen=True)
class Layout:
    format: Format
    samples: int

    @cached_property
    def resolves(self) -> bool:
        """Whether a pixel is the mean of its samples. Depth and integers take sample 0."""
        return self.samples > 1 and self.format.is_color and not self.format.is_integer

    @property
    def sample_bytes(self) -> int:
        return LANES * self.format.pixel_bytes

    @property
    def block_bytes(self) -> int:
        return self.samples * self.sample_bytes

    @property
    def tile_bytes(self) -> int:
        return BLOCKS_IN_TILE * (self.block_bytes + (self.samples > 1))


class Samples:
    """All the samples of one block of a tile."""

    def __init__(self, layout: Layout, tile_address: Value, block: Value) -> None:
        self.layout = layout
        self._address = tile_address + block.to(I64) * layout.block_bytes
        self._flag = Pointer(tile_address + BLOCKS_IN_TILE * layout.block_bytes, U8) + block

    def __getitem__(self, sample: Value | int) -> Block:
        offset = lift(sample, I64).to(I64) * self.layout.sample_bytes
        return Block(self.layout.format, self._address + offset)

    def are_separate(self) -> Value:
        return self._flag[0] != 0 if self.layout.samples > 1 else constant(False, BOOL)

    def separate(self) -> None:
        """Give every sample its own storage, before they come to differ."""
        if self.layout.samples > 1:
            with when(self._flag[0] == 0):
                shared = self[0].load()
                for sample in range(1, self.layout.samples):
                    self[sample].store(shared)
                self._flag[0] = 1

    def fill(self, words: list[Value]) -> None:
        """Make every sample hold `words`."""
        self[0].store(words)
        if self.layout.samples > 1:
            self._flag[0] = 0
