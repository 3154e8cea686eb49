"""The built-in functions that WGSL has and `library` lacks, or defines otherwise."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from softrhi.jit import halves, lanes, quads
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import F32, F64, I32, I64, U16, U32, Value, select
from softrhi.shader import library, operators
from softrhi.shader.ir import Compute
from softrhi.shader.operators import Componentwise
from softrhi.shader.types import Numeric
from softrhi.shader.values import Typed, cast, members
from softrhi.shader.wgsl.nodes import Function


def _lanewise(kinds: str = "f", **options: Any) -> Callable[[Callable[..., Value]], Componentwise]:
    return lambda emit: Componentwise(f"apply {emit.__qualname__} to", emit, kinds, **options)


def _extreme(name: str, pick: Callable[..., Value], keeps: Callable[..., Value]) -> Componentwise:
    """Of a NaN and a number, it gives the number. Shaders test for NaN that way."""

    def emit(a: Value, b: Value) -> Value:
        return select(lanes.is_nan(a), b, pick(b, a)) if a.dtype == F32 else pick(b, a)

    direct = Compute(f"{name} a number", lambda a, b: select(keeps(a, b), a, b))
    return Componentwise(
        name, emit, "iuf", cost=2, shortcut=lambda b: direct if b.value == b.value else None
    )


minimum = _extreme("take the lesser of", lanes.minimum, lambda a, b: a <= b)
maximum = _extreme("take the greater of", lanes.maximum, lambda a, b: a >= b)


def _log1p(x: Any) -> Any:
    """The ratio undoes the rounding of 1 + x."""
    total = operators.add(x, 1)
    kept = operators.subtract(total, 1)
    scaled = operators.multiply(library.log(total), operators.divide(x, kept))
    exact = operators.bit_or(operators.equal(kept, 0), library.isinf(x))
    return library.select(exact, x, scaled)


def _far_or(x: Any, near: Any) -> Any:
    """asinh and acosh are both log(2x) before x * x overflows."""
    far = operators.add(library.log(x), 0.6931471805599453)
    return library.select(operators.greater(x, 2.0**24), far, near)


def asinh(x: Any) -> Any:
    size, square = library.abs(x), operators.multiply(x, x)
    rest = operators.divide(square, operators.add(library.sqrt(operators.add(square, 1)), 1))
    return library.copysign(_far_or(size, _log1p(operators.add(size, rest))), x)


def acosh(x: Any) -> Any:
    above = operators.subtract(x, 1)
    root = operators.multiply(library.sqrt(above), library.sqrt(operators.add(x, 1)))
    return _far_or(x, _log1p(operators.add(above, root)))


def atanh(x: Any) -> Any:
    size = library.abs(x)
    ratio = operators.divide(operators.add(size, size), operators.subtract(1, size))
    return library.copysign(operators.multiply(_log1p(ratio), 0.5), x)


@_lanewise(cost=8)
def ldexp(x: Value, exponent: Value) -> Value:
    """In float64, which scales any float32 exactly."""
    biased = lanes.clamp(exponent, -300, 300).to(I32).to(I64) + 1023
    return (x.to(F64) * (biased << 52).view(F64)).to(F32)


@_lanewise(returns=I32, cost=6)
def _exponent(x: Value) -> Value:
    biased = ((x.to(F64).view(I64) >> 52) & 0x7FF).to(I32)
    return select((biased == 0) | (biased == 0x7FF), 0, biased - 1022)


def frexp(x: Typed) -> tuple[Typed, Typed]:
    return ldexp(x, operators.negate(_exponent(x))), _exponent(x)


def modf(x: Typed) -> tuple[Typed, Typed]:
    return operators.subtract(x, library.trunc(x)), library.trunc(x)


@_lanewise(cost=4)
def quantize_to_f16(x: Value) -> Value:
    return halves.half_to_float(halves.float_to_half(x))


# Bits.


def _leading_zeros(x: Value) -> Value:
    bits = x.view(U32)
    for step in (1, 2, 4, 8, 16):
        bits = bits | bits >> step
    return lanes.count_ones(~bits).view(x.dtype)


count_leading_zeros = _lanewise("iu", cost=16)(_leading_zeros)
count_trailing_zeros = _lanewise("iu", cost=8)(lanes.trailing_zeros)


@_lanewise("iu", cost=18)
def first_leading_bit(x: Value) -> Value:
    return 31 - _leading_zeros(x ^ x >> 31 if x.dtype == I32 else x)


@_lanewise("iu", cost=10)
def first_trailing_bit(x: Value) -> Value:
    return select(x == 0, -1, lanes.trailing_zeros(x))


@_lanewise("iu", cost=8)
def reverse_bits(x: Value) -> Value:
    return lanes.intrinsic("bitreverse", x)


def _bit_range(offset: Value, count: Value) -> tuple[Value, Value]:
    """Cut to the word. An offset of 32 leaves no bits, so it may wrap."""
    first = lanes.minimum(offset.view(U32), 32)
    return first & 31, lanes.minimum(count.view(U32), 32 - first)


@_lanewise("iu", cost=8)
def _extract_bits(x: Value, offset: Value, count: Value) -> Value:
    first, bits = (each.view(x.dtype) for each in _bit_range(offset, count))
    return select(bits == 0, 0, (x << (32 - bits - first & 31)) >> (32 - bits & 31))


@_lanewise("iu", cost=10)
def _insert_bits(x: Value, new: Value, offset: Value, count: Value) -> Value:
    first, bits = _bit_range(offset, count)
    mask = select(bits == 0, 0, (0xFFFFFFFF >> (32 - bits & 31)) << first).view(x.dtype)
    return x & ~mask | new << first.view(x.dtype) & mask


def _as_first(function: Function) -> Function:
    def apply(x: Typed, *others: Typed) -> Any:
        dtype = x.parts[0].dtype
        shapes = [getattr(each.type, "shape", ()) for each in others]
        pairs = zip(shapes, others, strict=True)
        return function(x, *(Typed(Numeric(dtype, shape), cast(e, dtype)) for shape, e in pairs))

    return apply


extract_bits, insert_bits = _as_first(_extract_bits), _as_first(_insert_bits)


# Packing. Each format is its name in WGSL, less `pack` or `unpack`.


class Packing:
    """`count` fields of a word. Floats are normalized, unless they are halves."""

    def __init__(self, name: str, count: int, dtype: DType, is_signed: bool) -> None:
        self.type = Numeric(dtype, (count,))
        self._name, self._bits, self._is_signed = name, 32 // count, is_signed
        self._largest = (1 << self._bits - is_signed) - 1

    def _encode(self, x: Value) -> Value:
        if self._name.endswith("float"):
            return select(lanes.is_nan(x), 0x7E00, halves.float_to_half(x).to(U32))
        if x.dtype == F32:
            x = lanes.clamp(x, -1 if self._is_signed else 0, 1)
            x = lanes.floor(x * self._largest + 0.5).to(I32)
        elif self._name.endswith("Clamp"):
            x = lanes.clamp(x, ~self._largest if self._is_signed else 0, self._largest)
        return x.view(U32) & (1 << self._bits) - 1

    def _decode(self, word: Value, first: Value) -> Value:
        top = (word << 32 - self._bits - first).view(I32 if self._is_signed else U32)
        code = top >> 32 - self._bits
        if self._name.endswith("float"):
            return halves.half_to_float(code.to(U16))
        if self.type.dtype == F32:
            return lanes.maximum(code.view(I32).to(F32) / self._largest, -1.0)
        return code

    def pack(self, vector: Typed) -> Any:
        encode = Componentwise(f"pack{self._name}", self._encode, "iuf", cost=6, returns=U32)
        codes = enumerate(members(encode(vector)))
        return reduce(operators.bit_or, (operators.shift_left(c, i * self._bits) for i, c in codes))

    def unpack(self, word: Typed) -> Typed:
        dtype = self.type.dtype
        decode = Componentwise(f"unpack{self._name}", self._decode, "u", cost=6, returns=dtype)
        return operators.pack(*(decode(word, first) for first in range(0, 32, self._bits)))


PACKINGS = {
    name: Packing(name, int(name[0]), dtype, "snorm" in name or dtype == I32)
    for dtype, names in {
        F32: ("4x8snorm", "4x8unorm", "2x16snorm", "2x16unorm", "2x16float"),
        I32: ("4xI8", "4xI8Clamp"),
        U32: ("4xU8", "4xU8Clamp"),
    }.items()
    for name in names
}


def packed_dot(packing: Packing) -> Function:
    return lambda a, b: library.dot(packing.unpack(a), packing.unpack(b))


# Derivatives that are one for a whole quad. Those of `library` are the fine ones.

dpdx_coarse, dpdy_coarse = map(_lanewise(cost=3), (quads.dpdx_coarse, quads.dpdy_coarse))


def fwidth_coarse(x: Typed) -> Typed:
    return operators.add(library.abs(dpdx_coarse(x)), library.abs(dpdy_coarse(x)))
