"""Between stored texels, which have an element for each channel, and WebGPU's texel bytes."""

import numpy as np

from softrhi.jit.lanes import F16, I64, U16, U32
from softrhi.state.formats import Encoding, Format
from softrhi.texel.layout import Array

_HALF_BITS = 15  # a small unsigned float is the top of a float16, after its sign
_SMALLEST_STEP = 2.0**-24  # of a shared exponent, which is also float16's


def is_stored_as_bytes(format: Format) -> bool:
    """Whether its texel bytes are what is stored."""
    return format.bits[0] == 8 * format.dtype.itemsize and not format.is_bgra


def to_words(format: Format, texels: Array) -> Array:
    """A uint32 for each texel of a format that is not stored as its bytes."""
    words = np.zeros(texels.shape[:-1], U32)
    if format.encoding is Encoding.SHARED_EXPONENT:
        steps = (texels.astype(np.float64) / _SMALLEST_STEP).astype(I64)
        exponent = np.maximum(np.frexp(steps.max(axis=-1))[1] - format.bits[0], 0)
        texels, words = steps >> exponent[..., None], exponent.astype(U32) << sum(format.bits)
    for channel, (first, bits) in enumerate(format.bit_fields):
        codes = texels[..., channel]
        if format.encoding is Encoding.UFLOAT:
            codes = codes.view(U16) >> _HALF_BITS - bits & (1 << bits) - 1
        words |= codes.astype(U32) << first
    return words


def from_bytes(format: Format, rows: Array, texels: Array) -> None:
    """Fill `texels`. The bytes of each row must be packed."""
    if is_stored_as_bytes(format):
        texels[...] = rows.view(format.dtype).reshape(texels.shape)
        return
    words = rows.view(U32)
    for channel, (first, bits) in enumerate(format.bit_fields):
        codes = words >> first & (1 << bits) - 1
        if format.encoding is Encoding.UFLOAT:
            codes = (codes << _HALF_BITS - bits).astype(U16).view(F16)
        elif format.encoding is Encoding.SHARED_EXPONENT:
            codes = np.ldexp(codes * _SMALLEST_STEP, (words >> sum(format.bits)).astype(np.intc))
        texels[..., channel] = codes
