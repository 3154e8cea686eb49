"""Making a level from the one before it, with a box filter in linear light.

Each texel is the mean of the area that it covers. Along an even side that is two texels. Along an
odd one it is parts of three, so that nothing is dropped and the image does not shift.
"""

from collections.abc import Callable

import numpy as np

from softrhi.jit.flow import count_up
from softrhi.jit.lanes import (
    F32,
    I32,
    I64,
    LANES,
    U8,
    Value,
    interleave,
    lane_index,
    maximum,
    minimum,
)
from softrhi.jit.launch import enter_worker
from softrhi.jit.memory import Pointer, Record, address_of, record_type
from softrhi.jit.routines import routine
from softrhi.state.formats import Encoding, Format
from softrhi.texel.blocks import load_run, pack, store_run, unpack
from softrhi.texel.codec import encode, narrow, storage_type
from softrhi.texel.filtering import Color, Step, accumulate
from softrhi.texel.layout import Level, Storage, Texels

_JOB = record_type(texels=I64, width=I32, height=I32)


def downsample(storage: Storage, level: int) -> None:
    """Write a level. Whole vectors are stored, which spoils its apron and the levels after it."""
    job = np.array((address_of(storage.block), storage.width, storage.height), _JOB)
    enter_worker()(_downsample(format=storage.format).address, address_of(job), level)


def round_to_format(storage: Storage) -> None:
    """Small floats are kept as float16, which holds values that they do not."""
    if storage.format.encoding in (Encoding.UFLOAT, Encoding.SHARED_EXPONENT):
        runs = len(storage.block) // LANES  # what is left over is padding
        enter_worker()(_round(format=storage.format).address, address_of(storage.block), runs)


@routine
def _round(texels: Value, runs: Value, *, format: Format) -> None:
    with count_up(0, runs) as number:
        run = Pointer(texels, U8) + number * (LANES * format.pixel_bytes)
        codes = encode(format, unpack(format, load_run(format, run, LANES)))
        store_run(format, run, LANES, pack(format, codes))


@routine
def _downsample(job_address: Value, level: Value, *, format: Format) -> None:
    job = Record(job_address, _JOB, fixed=True)
    texels, base = Texels(format, job.texels), Level(job.width, job.height)
    large, small = base.mip(level.to(I32) - 1), base.mip(level.to(I32))
    with count_up(0, small.height) as y, count_up(0, small.width, LANES) as first:
        x = minimum(first + lane_index(), small.width - 1)

        def row(source_y: Value) -> Color:
            return _mean(format, x, large.width, lambda x: texels.fetch(large, x, source_y))

        codes = encode(format, _mean(format, y, large.height, row))
        destination = Pointer(texels.address, storage_type(format))
        destination += small.number(first, y) * format.channels
        destination.store(interleave([narrow(format, code) for code in codes]))


def _mean(format: Format, index: Value, size: Value, fetch: Callable[[Value], Color]) -> Color:
    """Filter one axis, of `size` source texels, for the destination texel at `index`."""
    odd, half = size & 1, maximum(size >> 1, 1)

    def tap(number: Value) -> Step:
        # Lengths are in units that make a source texel `half` long, and a destination texel `size`.
        before = number * half - index * odd
        through = minimum(before + half, size)
        weight = (through - before).to(F32) / through.to(F32)
        return Step(fetch(2 * index + number), weight, number + 1 < minimum(2 + odd, size))

    return accumulate(format, tap)
