"""float16, and the smaller floats that share its exponent."""

from functools import cache

from softrhi.jit.lanes import F16, F32, I32, U16, Value, clamp, is_nan, minimum, select
from softrhi.jit.memory import Pointer
from softrhi.jit.routines import generated_assembly

_EXPONENT = 0x7F800000
_SMALLEST_NORMAL = 2.0**-14
_REBIAS = 2.0 ** (127 - 15)


@cache
def _in_hardware() -> bool:
    """Without the instructions LLVM calls a library that is not there, so ask it what it emits."""

    def convert(address: Value) -> None:
        Pointer(address, F16)[0] = Pointer(address, F32)[0].to(F16)

    return "truncsfhf2" not in generated_assembly(1, convert)


def power_of_two_below(magnitude: Value) -> Value:
    return (magnitude.view(I32) & _EXPONENT).view(F32)


def round_to_step(value: Value, step: Value) -> Value:
    """The nearest multiple of a power of two, ties to even, for values from 0 to 2^23 steps."""
    shift = step * 2.0**23
    return (value + shift) - shift


def round_mantissa(magnitude: Value, bits: int) -> Value:
    """The nearest float with a 5-bit exponent and that many mantissa bits, ignoring overflow."""
    scale = clamp(power_of_two_below(magnitude), _SMALLEST_NORMAL, 2.0**16)
    return round_to_step(magnitude, scale * 2.0**-bits)


def float_to_half(value: Value) -> Value:
    """The bits of the nearest float16. Overflow gives infinity."""
    if _in_hardware():
        return value.to(F16).view(U16)
    finite = minimum((round_mantissa(abs(value), 10) / _REBIAS).view(I32) >> 13, 0x7C00)
    return (select(is_nan(value), 0x7E00, finite) | (value.view(I32) >> 16) & 0x8000).to(U16)


def half_to_float(bits: Value) -> Value:
    if _in_hardware():
        return bits.view(F16).to(F32)
    word = bits.to(I32)
    magnitude = word & 0x7FFF
    rebiased = ((magnitude << 13).view(F32) * _REBIAS).view(I32)
    special = select(magnitude >= 0x7C00, _EXPONENT, 0)
    return (rebiased | special | (word ^ magnitude) << 16).view(F32)
