"""Between stored texels, which have an element for each channel, and WebGPU's texel bytes."""

from itertools import accumulate

import numpy as np

from softrhi.jit.flow import count_up
from softrhi.jit.lanes import F16, I64, LANES, U8, U16, U32, Value, minimum
from softrhi.jit.launch import enter_worker
from softrhi.jit.memory import Pointer, address_of
from softrhi.jit.routines import routine
from softrhi.state.formats import Encoding, Format
from softrhi.texel.blocks import load_run, pack, store_run, unpack
from softrhi.texel.codec import encode
from softrhi.texel.layout import Array

_HALF_BITS = 15  # a small unsigned float is the top of a float16, after its sign
_SMALLEST_STEP = 2.0**-24  # of a shared exponent, which is also float16's


def is_stored_as_bytes(format: Format) -> bool:
    """Whether its texel bytes are what is stored."""
    return format.bits[0] == 8 * format.dtype.itemsize and not _is_bgra(format)


def _is_bgra(format: Format) -> bool:
    return format.name.startswith("bgra")


def _fields(format: Format) -> list[tuple[int, int]]:
    """The lowest bit and the width of each channel, in a texel of 32 bits."""
    fields = list(zip(accumulate(format.bits, initial=0), format.bits, strict=False))
    return [fields[channel] for channel in (2, 1, 0, 3)] if _is_bgra(format) else fields


def to_words(format: Format, texels: Array) -> Array:
    """A uint32 for each texel of a format that is not stored as its bytes."""
    words = np.zeros(texels.shape[:-1], U32)
    if format.encoding is Encoding.SHARED_EXPONENT:
        steps = (texels.astype(np.float64) / _SMALLEST_STEP).astype(I64)
        exponent = np.maximum(np.frexp(steps.max(axis=-1))[1] - format.bits[0], 0)
        texels, words = steps >> exponent[..., None], exponent.astype(U32) << sum(format.bits)
    for channel, (first, bits) in enumerate(_fields(format)):
        codes = texels[..., channel]
        if format.encoding is Encoding.UFLOAT:
            codes = codes.view(U16) >> _HALF_BITS - bits & (1 << bits) - 1
        words |= codes.astype(U32) << first
    return words


def from_words(format: Format, words: Array, texels: Array) -> None:
    """Undo `to_words`, into `texels`."""
    for channel, (first, bits) in enumerate(_fields(format)):
        codes = words >> first & (1 << bits) - 1
        if format.encoding is Encoding.UFLOAT:
            codes = (codes << _HALF_BITS - bits).astype(U16).view(F16)
        elif format.encoding is Encoding.SHARED_EXPONENT:
            codes = np.ldexp(codes * _SMALLEST_STEP, (words >> sum(format.bits)).astype(np.intc))
        texels[..., channel] = codes


def rounded(format: Format, texels: Array) -> Array:
    """Small floats are kept as float16, which holds values that they do not."""
    if format.encoding not in (Encoding.UFLOAT, Encoding.SHARED_EXPONENT):
        return texels
    copy = texels.astype(F16, order="C")
    enter_worker()(_round(format=format).address, address_of(copy), copy.size // format.channels)
    return copy


@routine
def _round(texels: Value, count: Value, *, format: Format) -> None:
    with count_up(0, count, LANES) as first:
        run = Pointer(texels, U8) + first * format.pixel_bytes, minimum(count - first, LANES)
        codes = encode(format, unpack(format, load_run(format, *run)))
        store_run(format, *run, pack(format, codes))
