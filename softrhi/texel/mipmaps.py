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
    Value,
    interleave,
    lane_index,
    maximum,
    minimum,
)
from softrhi.jit.launch import enter_worker
from softrhi.jit.memory import Pointer, Record, address_of, record_type
from softrhi.jit.routines import routine
from softrhi.state.formats import Format
from softrhi.texel.codec import encode, narrow, storage_type
from softrhi.texel.fetch import Texels
from softrhi.texel.filtering import Color, Step, accumulate
from softrhi.texel.layout import Level, Storage

_JOB = record_type(texels=I64, width=I32, height=I32, layers=I32, layer_texels=I32)


def downsample(storage: Storage, level: int) -> None:
    """Write a level. Whole vectors are stored, which spoils its apron and the levels after it."""
    extent = storage.extent
    job = np.array((address_of(storage.block), *extent.size(0), extent.layer_texels), _JOB)
    worker = _downsample(format=storage.format, is_volume=extent.is_volume)
    enter_worker()(worker.address, address_of(job), level)


@routine
def _downsample(job_address: Value, level: Value, *, format: Format, is_volume: bool) -> None:
    job = Record(job_address, _JOB, fixed=True)
    texels = Texels(format, job.texels)
    base = Level(job.width, job.height, job.layers, job.layer_texels)
    large, small = base.mip(level.to(I32) - 1, is_volume), base.mip(level.to(I32), is_volume)
    with (
        count_up(0, small.layers) as z,
        count_up(0, small.height) as y,
        count_up(0, small.width, LANES) as first,
    ):
        x = minimum(first + lane_index(), small.width - 1)

        def area(source_z: Value) -> Color:
            image = large.layer(source_z)

            def row(source_y: Value) -> Color:
                return _mean(format, x, large.width, lambda x: texels.fetch(image, x, source_y))

            return _mean(format, y, large.height, row)

        codes = encode(format, _mean(format, z, large.layers, area) if is_volume else area(z))
        destination = Pointer(texels.address, storage_type(format))
        destination += small.layer(z).number(first, y).to(I64) * format.channels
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
