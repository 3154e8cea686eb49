"""Clearing tiles, and moving pixels between tiles and arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from softrhi.jit.flow import branch, claim_items, count_up
from softrhi.jit.lanes import I64, LANES, U8, Value, concatenate, minimum, select
from softrhi.jit.memory import Pointer, Record, record_type
from softrhi.jit.routines import routine
from softrhi.state.formats import Encoding
from softrhi.texel.blocks import load_run, pack, store_run, unpack
from softrhi.texel.codec import decode, encode, value_type
from softrhi.texel.tiles import (
    BLOCK_SIZE,
    BLOCKS_ACROSS,
    BLOCKS_IN_TILE,
    Layout,
    Samples,
)

TRANSFER_JOB = record_type(
    next_band=I64, surface=I64, array=I64, width=I64, height=I64, tiles_across=I64, sample=I64
)


@routine
def clear_tile(tile: Value, value: Value, *, layout: Layout) -> None:
    format = layout.format
    values = [Pointer(value, value_type(format), fixed=True)[channel] for channel in range(4)]
    words = pack(format, encode(format, values))
    with count_up(0, BLOCKS_IN_TILE) as block:
        Samples(layout, tile, block).fill(words)


def _transpose(groups: Sequence[Sequence[Value]]) -> list[list[Value]]:
    """Turn the words of four blocks side by side into those of their four rows, or back."""
    whole = [concatenate(word) for word in zip(*groups, strict=True)]
    return [
        [
            word.shuffle([lane // 4 * LANES + 4 * row + lane % 4 for lane in range(LANES)])
            for word in whole
        ]
        for row in range(BLOCK_SIZE)
    ]


class _Patch:
    """16x4 pixels: four blocks of a surface, and four runs of an array that may end early."""

    def __init__(self, job: Record, layout: Layout, block_row: Value, x: Value) -> None:
        pixel_bytes = layout.format.pixel_bytes
        self._format = layout.format
        block_x = x // BLOCK_SIZE
        tile = block_row // BLOCKS_ACROSS * job.tiles_across + block_x // BLOCKS_ACROSS
        first = block_row % BLOCKS_ACROSS * BLOCKS_ACROSS + block_x % BLOCKS_ACROSS
        address = job.surface + tile * layout.tile_bytes
        self.blocks = [Samples(layout, address, first + step) for step in range(4)]
        self._runs, self._lengths = [], []
        for y in (block_row * BLOCK_SIZE + step for step in range(BLOCK_SIZE)):
            self._runs.append(Pointer(job.array + (y * job.width + x) * pixel_bytes, U8))
            self._lengths.append(select(y < job.height, minimum(job.width - x, LANES), 0))

    def load_rows(self) -> list[list[Value]]:
        return [load_run(self._format, *run) for run in zip(self._runs, self._lengths, strict=True)]

    def store_rows(self, rows: Sequence[Sequence[Value]]) -> None:
        for run, length, words in zip(self._runs, self._lengths, rows, strict=True):
            store_run(self._format, run, length, words)


@contextmanager
def _each_patch(job_address: Value, layout: Layout) -> Iterator[_Patch]:
    job = Record(job_address, TRANSFER_JOB, fixed=True)
    block_rows = (job.height + BLOCK_SIZE - 1) // BLOCK_SIZE
    bands = (block_rows + BLOCKS_ACROSS - 1) // BLOCKS_ACROSS
    with claim_items(job.at("next_band"), bands) as band:
        first = band * BLOCKS_ACROSS
        with (
            count_up(0, job.width, LANES) as x,
            count_up(first, minimum(first + BLOCKS_ACROSS, block_rows)) as block_row,
        ):
            yield _Patch(job, layout, block_row, x)


def _resolve(samples: Samples) -> list[Value]:
    """The mean in linear light. Adding in pairs keeps equal samples exact."""
    format = samples.layout.format
    colors = [decode(format, samples[sample].codes()) for sample in range(samples.layout.samples)]
    while len(colors) > 1:
        pairs = zip(colors[::2], colors[1::2], strict=True)
        colors = [[a * 0.5 + b * 0.5 for a, b in zip(*pair, strict=True)] for pair in pairs]
    return pack(format, encode(format, colors[0]))


@routine
def read_surface(job_address: Value, worker: Value, *, layout: Layout, resolve: bool) -> None:
    sample = Record(job_address, TRANSFER_JOB, fixed=True).sample

    def words(samples: Samples) -> list[Value]:
        if resolve:
            return branch(samples.are_separate(), lambda: _resolve(samples), samples[0].load)
        return samples[select(samples.are_separate(), sample, 0)].load()

    with _each_patch(job_address, layout) as patch:
        patch.store_rows(_transpose([words(samples) for samples in patch.blocks]))


@routine
def write_surface(job_address: Value, worker: Value, *, layout: Layout) -> None:
    format = layout.format
    with _each_patch(job_address, layout) as patch:
        for samples, words in zip(patch.blocks, _transpose(patch.load_rows()), strict=True):
            if format.encoding in (Encoding.UFLOAT, Encoding.SHARED_EXPONENT):  # float16 holds more
                words = pack(format, encode(format, unpack(format, words)))
            samples.fill(words)
