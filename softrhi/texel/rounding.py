"""Rounding arrays to the small float formats, whose float16 storage could hold more."""

from softrhi.jit.flow import count_up
from softrhi.jit.lanes import F32, LANES, U8, Value, minimum
from softrhi.jit.launch import enter_worker
from softrhi.jit.memory import Pointer, address_of
from softrhi.jit.routines import routine
from softrhi.state.formats import Encoding, Format
from softrhi.texel.blocks import load_run, store_run
from softrhi.texel.codec import encode
from softrhi.texel.layout import Array

_FLOATS = Format("rgb32float", Encoding.FLOAT, (32, 32, 32))


def rounded(format: Format, texels: Array) -> Array:
    """From float32, as a draw does it. Going by way of float16 would round twice."""
    if format.encoding not in (Encoding.UFLOAT, Encoding.SHARED_EXPONENT):
        return texels
    copy = texels.astype(F32, order="C")
    enter_worker()(_round(format=format).address, address_of(copy), copy.size // format.channels)
    return copy


@routine
def _round(texels: Value, count: Value, *, format: Format) -> None:
    with count_up(0, count, LANES) as first:
        run = Pointer(texels, U8) + first * _FLOATS.pixel_bytes, minimum(count - first, LANES)
        store_run(_FLOATS, *run, encode(format, load_run(_FLOATS, *run)))
