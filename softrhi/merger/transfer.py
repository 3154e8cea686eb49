"""Clearing tiles, and moving pixels between tiles and arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from softrhi.jit.flow import branch, count_up, when
from softrhi.jit.lanes import (
    I64,
    LANES,
    U8,
    Value,
    any_lane,
    concatenate,
    constant,
    minimum,
    select,
)
from softrhi.jit.memory import Pointer, Record, record_type, stack_array
from softrhi.jit.routines import routine
from softrhi.jit.work_queue import QUEUE, claim_items
from softrhi.state.formats import Format
from softrhi.texel.blocks import Block, load_run, pack, store_run
from softrhi.texel.codec import ALPHA, complete, decode, decode_channel, encode, value_type
from softrhi.texel.tiles import (
    BLOCK_SIZE,
    BLOCKS_ACROSS,
    BLOCKS_IN_TILE,
    Layout,
    Samples,
)

TRANSFER_JOB = record_type(
    queue=QUEUE,
    surface=I64,
    tiles_across=I64,
    sample=I64,
    skipped=I64,  # the address of a flag for each tile
    array=I64,
    pitch_bytes=I64,
    width=I64,
    height=I64,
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
        self._job, self._layout, self._x = job, layout, x
        self._rows = [block_row * BLOCK_SIZE + step for step in range(BLOCK_SIZE)]
        block_x = x // BLOCK_SIZE
        tile = block_row // BLOCKS_ACROSS * job.tiles_across + block_x // BLOCKS_ACROSS
        self._tile = job.surface + tile * layout.tile_bytes
        self.is_wanted = Pointer(job.skipped, U8)[tile] == 0
        self._first = block_row % BLOCKS_ACROSS * BLOCKS_ACROSS + block_x % BLOCKS_ACROSS

    def block(self, step: Value | int) -> Samples:
        return Samples(self._layout, self._tile, self._first + step)

    def runs(self, format: Format) -> Iterator[tuple[Pointer, Value]]:
        """Where each row starts, and its length in pixels."""
        job = self._job
        for y in self._rows:
            start = job.array + y * job.pitch_bytes + self._x * format.pixel_bytes
            yield Pointer(start, U8), select(y < job.height, minimum(job.width - self._x, LANES), 0)


@contextmanager
def _each_patch(job_address: Value, worker: Value, layout: Layout) -> Iterator[_Patch]:
    job = Record(job_address, TRANSFER_JOB, fixed=True)
    block_rows = (job.height + BLOCK_SIZE - 1) // BLOCK_SIZE
    bands = (block_rows + BLOCKS_ACROSS - 1) // BLOCKS_ACROSS
    with claim_items(job.at("queue").address, worker, bands) as band:
        first = band * BLOCKS_ACROSS
        with (
            count_up(first, minimum(first + BLOCKS_ACROSS, block_rows)) as block_row,
            count_up(0, job.width, LANES) as x,
        ):
            patch = _Patch(job, layout, block_row, x)
            with when(patch.is_wanted):
                yield patch


def _mean(samples: Samples) -> list[Value]:
    """In linear light. Adding in pairs keeps equal samples exact."""
    format = samples.layout.format
    colors = [decode(format, samples[sample].codes()) for sample in range(samples.layout.samples)]
    while len(colors) > 1:
        pairs = zip(colors[::2], colors[1::2], strict=True)
        colors = [[a * 0.5 + b * 0.5 for a, b in zip(*pair, strict=True)] for pair in pairs]
    return colors[0]


class Reading(NamedTuple):
    """How pixels change on their way to an array."""

    format: Format
    resolve: bool = False
    straight_alpha: bool = False


def _read_block(samples: Samples, sample: Value, reading: Reading) -> list[Value]:
    stored = samples.layout.format
    block = samples[select(samples.are_separate(), sample, 0)]
    needs_resolve = reading.resolve and samples.are_separate()

    def convert() -> list[Value]:
        color = branch(needs_resolve, lambda: _mean(samples), lambda: decode(stored, block.codes()))
        if reading.straight_alpha:
            scale = select(color[ALPHA] > 0, 1 / minimum(color[ALPHA], 1), 1.0)
            color = [*(part * scale for part in color[:ALPHA]), color[ALPHA]]
        return pack(reading.format, encode(reading.format, complete(color)))

    needs_work = reading.format != stored or needs_resolve
    if reading.straight_alpha and reading.format == stored:
        alpha = decode_channel(stored, ALPHA, block.codes()[ALPHA])
        needs_work = any_lane((alpha > 0) & (alpha < 1)) | needs_work
    return branch(needs_work, convert, block.load)


@routine
def read_surface(job_address: Value, worker: Value, *, layout: Layout, reading: Reading) -> None:
    sample, format = Record(job_address, TRANSFER_JOB, fixed=True).sample, reading.format
    staged = stack_array(U8, BLOCK_SIZE * LANES * format.pixel_bytes)

    def staged_block(step: Value | int) -> Block:
        return Block(format, (staged + step * LANES * format.pixel_bytes).address)

    with _each_patch(job_address, worker, layout) as patch:
        with count_up(constant(0, I64), BLOCK_SIZE) as step:
            staged_block(step).store(_read_block(patch.block(step), sample, reading))
        rows = _transpose([staged_block(step).load() for step in range(BLOCK_SIZE)])
        for run, words in zip(patch.runs(format), rows, strict=True):
            store_run(format, *run, words)


@routine
def write_surface(job_address: Value, worker: Value, *, layout: Layout) -> None:
    format = layout.format
    with _each_patch(job_address, worker, layout) as patch:
        rows = [load_run(format, *run) for run in patch.runs(format)]
        for step, words in enumerate(_transpose(rows)):
            patch.block(step).fill(words)
