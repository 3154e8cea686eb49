"""Between what a format stores and what shaders and blending compute with.

A stored *element* widens to a *code*: an int32 for integer and normalized formats, a float32 for
the others. A code decodes to a *value*: float32 in linear light, or int32 for integer formats.
"""

import math
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from softrhi.jit.emitter import DType
from softrhi.jit.flow import count_up
from softrhi.jit.halves import (
    float_to_half,
    half_to_float,
    power_of_two_below,
    round_mantissa,
    round_to_step,
)
from softrhi.jit.lanes import (
    F16,
    F32,
    F64,
    I32,
    LANES,
    U16,
    U32,
    Value,
    clamp,
    constant,
    fma,
    is_nan,
    lane_index,
    maximum,
    minimum,
    round_to_integer,
    select,
)
from softrhi.jit.launch import enter_worker
from softrhi.jit.memory import Pointer, address_of
from softrhi.jit.routines import routine
from softrhi.state.formats import FORMATS, Encoding, Format
from softrhi.texel.srgb import linear_to_srgb, srgb_to_linear

ALPHA = 3
BYTE_CODES = 256
_ROUNDER = 1.5 * 2**23  # adding it leaves an integer in a float32's low bits


def storage_type(format: Format) -> DType:
    return U16 if format.dtype == F16 else format.dtype


def value_type(format: Format) -> DType:
    return I32 if format.is_integer else F32


def widen(format: Format, element: Value) -> Value:
    if format.dtype == F16:
        return half_to_float(element)
    return element if format.dtype == F32 else element.to(I32)


def narrow(format: Format, code: Value) -> Value:
    return float_to_half(code) if format.dtype == F16 else code.to(format.dtype)


def complete(values: Sequence[Value]) -> list[Value]:
    """Fill in missing channels from (0, 0, 0, 1)."""
    missing = range(len(values), 4)
    return [*values, *(constant(channel == ALPHA, values[0].dtype) for channel in missing)]


def is_srgb(format: Format, channel: int) -> bool:
    return format.encoding is Encoding.SRGB and channel != ALPHA


def clamp_to_range(format: Format, value: Value, one: float = 1) -> Value:
    """Bring a value into a normalized format's range, with NaN as 0. Other formats have none."""
    if value.is_fraction:
        return value
    if format.encoding is Encoding.SNORM:
        return clamp(select(is_nan(value), 0.0, value), -one, one)
    return clamp(value, 0, one) if format.is_normalized else value


def code_to_steps(format: Format, channel: int, code: Value) -> Value:
    """A normalized code as a float. The lowest signed code means the same as its neighbour."""
    return (maximum(code, -format.max_code(channel)) if format.is_signed else code).to(F32)


def decode_channel(format: Format, channel: int, code: Value) -> Value:
    if not format.is_normalized:
        return code
    steps = code_to_steps(format, channel, code)
    if is_srgb(format, channel):
        return srgb_to_linear(steps)
    # A reciprocal in two parts gives the correctly rounded quotient without a division.
    step = 1 / format.max_code(channel)
    leading = float(np.float32(step))
    value = fma(steps, leading, steps * (step - leading))
    value.is_fraction = not format.is_signed
    return value


def decode(format: Format, codes: Sequence[Value]) -> list[Value]:
    return [decode_channel(format, channel, code) for channel, code in enumerate(codes)]


@cache
def srgb_table() -> np.ndarray[Any, Any]:
    """What `decode` gives for each 8-bit code: a row for colour, and one for alpha."""
    table = np.empty((2, BYTE_CODES), F32)
    enter_worker()(_fill_srgb_table().address, address_of(table), 0)
    return table


@routine
def _fill_srgb_table(table: Value, worker: Value) -> None:
    with count_up(0, BYTE_CODES, LANES) as first:
        for row, channel in enumerate((0, ALPHA)):
            values = decode_channel(FORMATS["rgba8unorm-srgb"], channel, first + lane_index())
            (Pointer(table, F32) + first + row * BYTE_CODES).store(values)


def linear_to_code(linear: Value) -> Value:
    """The sRGB code for linear light from 0 to 1."""
    return round_to_integer(linear_to_srgb(linear))


def encode_channel(format: Format, channel: int, value: Value) -> Value:
    bits, top = format.bits[channel], format.max_code(channel)
    match format.encoding:
        case Encoding.UINT:
            return minimum(value.view(U32), top).view(I32)
        case Encoding.SINT:
            return clamp(value, -top - 1, top)
        case Encoding.FLOAT:
            return select(is_nan(value), math.nan, value)
        case Encoding.UFLOAT:
            return select(is_nan(value), math.nan, round_mantissa(maximum(value, 0), bits - 5))
    value = clamp_to_range(format, value)
    if is_srgb(format, channel):
        return linear_to_code(value)
    if bits > 22:
        return round_to_integer(value.to(F64) * top)
    return fma(value, top, _ROUNDER).view(I32) - constant(_ROUNDER, F32).view(I32)


def _share_exponent(values: Sequence[Value], bits: int) -> list[Value]:
    """Round each channel to the step that the largest one needs."""
    inside = [clamp(value, 0, (2**bits - 1) * 2.0 ** (16 - bits)) for value in values]

    def step_for(largest: Value) -> Value:
        return maximum(power_of_two_below(largest), 2.0**-16) * 2.0 ** (1 - bits)

    largest = reduce(maximum, inside)
    step = step_for(round_to_step(largest, step_for(largest)))
    return [round_to_step(value, step) for value in inside]


def encode(format: Format, values: Sequence[Value]) -> list[Value]:
    """The nearest codes. Values beyond the format's channels are dropped."""
    kept = values[: format.channels]
    if format.encoding is Encoding.SHARED_EXPONENT:
        return _share_exponent(kept, format.bits[0])
    return [encode_channel(format, channel, value) for channel, value in enumerate(kept)]
