"""Elementary functions on float32 lanes, built from IEEE arithmetic so that every CPU agrees.

Each function reduces its argument to a small interval and evaluates a polynomial there. Results are
within 4 ULP for every argument, and zeros, infinities and NaN behave as in C.

The polynomials are minimax fits of the function's relative error, found in float64 by Lawson's
reweighted least squares on 2,000 Chebyshev nodes. Leading terms that must be exact stay outside.
"""

import math
from collections.abc import Sequence

from softrhi.jit.flow import Variable, branch, count_up
from softrhi.jit.lanes import (
    F32,
    F64,
    I32,
    I64,
    Operand,
    Value,
    any_lane,
    constant,
    floor,
    fma,
    intrinsic,
    maximum,
    minimum,
    polynomial,
    select,
    sqrt,
    unify,
)
from softrhi.jit.memory import table

# (2^f - 1) / f for |f| <= 1/2
_EXP2 = (
    0.69314720286, 0.24022647914, 0.05550332471, 0.0096184373583, 0.0013398874446, 0.00015353361821,
)  # fmt: skip
# log2(1 + f) / f for sqrt(1/2) <= 1 + f <= sqrt(2), to 27 bits and to 35 bits
_LOG2 = (
    1.44269504, -0.721347352, 0.480898241, -0.360696649, 0.288567408, -0.239617403, 0.204600633,
    -0.191062775, 0.186174887, -0.109949415,
)  # fmt: skip
_LOG2_WIDE = (
    1.44269504087, -0.721347520869, 0.480898361396, -0.36067367483, 0.28853729346, -0.240453165454,
    0.206175359639, -0.180300604502, 0.158769802558, -0.143156429032, 0.144748412391,
    -0.142839438796, 0.0773705537854,
)  # fmt: skip
# (g(x) - x) / x^3 in powers of x^2, up to pi/4 for sin and up to 1 for the others
_SIN = (-0.166666535, 0.00833208346, -0.000195043172)
_SINH = (0.166667182, 0.00833021142, 0.000203774044)
_ATAN = (
    -0.333331527, 0.199937728, -0.142110551, 0.106660037, -0.0755221232, 0.0432118376,
    -0.0163679137, 0.00292068867,
)  # fmt: skip
# (cos(x) - 1) / x^2 in powers of x^2, up to pi/4
_COS = (-0.499999996, 0.0416666144, -0.00138864966, 2.43664869e-05)

# Constants as sums of float32, largest first.
_LOG2_E = (1.4426950216293335, 1.925963033500011e-08)
_HALF_PI = (1.5707963705062866, -4.371138828673793e-08, -1.7151245100058819e-15)
_TWO_OVER_PI = 0xA2F9836E4E441529FC2757D1F534DDC0DB6295993C439041F  # times 2^196

_ROUNDER = 1.5 * 2**23  # adding it rounds to an integer, which the low bits of the sum then hold
_EXPONENT_LIMIT = 250.0  # well past overflow and underflow, yet 2^(limit / 2) is a normal float
_SMALL_ANGLE = 2.0**17  # up to here the 72 bits of `_HALF_PI` suffice


def exp2(x: Value) -> Value:
    x = _limit(x, _EXPONENT_LIMIT)
    rounded = x + _ROUNDER
    return _power_of_two(_integer_of(rounded), x - (rounded - _ROUNDER))


def exp(x: Value) -> Value:
    return _power_of_two(*_in_base_two(x))


def log2(x: Value) -> Value:
    exponent, fraction = _split(x)
    return fma(fraction, polynomial(fraction, _LOG2), exponent)


def log(x: Value) -> Value:
    return log2(x) * math.log(2)


def pow(x: Value, y: Operand) -> Value:
    """Worked in float64, since y magnifies the logarithm's error. Exact powers come out exactly."""
    x, y = unify(x, y)
    exponent, fraction = (part.to(F64) for part in _split(abs(x)))
    logarithm = fma(fraction, polynomial(fraction, _LOG2_WIDE), exponent)
    product = _limit(y.to(F64) * logarithm, _EXPONENT_LIMIT)
    rounder = 1.5 * 2**52 + 1023  # leaves a biased exponent in the low bits
    rounded = product + rounder
    scale = (rounded.view(I64) << 52).view(F64)
    power = (polynomial(product - (rounded - rounder), (1, *_EXP2)) * scale).to(F32)
    power = select((y == 0) | (abs(x) == 1), 1.0, power)
    whole = floor(y) == y
    odd = whole & (floor(y * 0.5) != y * 0.5)
    undefined = (x < 0) & (x > -math.inf) & ~whole
    return select(undefined, math.nan, select(odd, _with_sign(power, x), power))


def sin(x: Value) -> Value:
    return _sine(*_quarter_turns(x))


def cos(x: Value) -> Value:
    turns, rest = _quarter_turns(x)
    return _sine(turns + 1, rest)


def tan(x: Value) -> Value:
    turns, rest = _quarter_turns(x)
    return _sine(turns, rest) / _sine(turns + 1, rest)


def asin(x: Value) -> Value:
    return _with_sign(_acute_angle(abs(x), _other_leg(x)), x)


def acos(x: Value) -> Value:
    angle = _acute_angle(_other_leg(x), abs(x))
    return select(x < 0, math.pi - angle, angle)


def atan(x: Value) -> Value:
    return _with_sign(_acute_angle(abs(x), constant(1, F32)), x)


def atan2(y: Value, x: Value) -> Value:
    y, x = unify(y, x)
    diagonal = select(x == 0, 0.0, math.pi / 4)  # 0 / 0 and inf / inf have angles too
    angle = select(abs(y) == abs(x), diagonal, _acute_angle(abs(y), abs(x)))
    return _with_sign(select(x.view(I32) < 0, math.pi - angle, angle), y)


def sinh(x: Value) -> Value:
    half = _half_exp(abs(x))
    return _with_sign(select(abs(x) < 1, _odd_series(x, _SINH), half - 0.25 / half), x)


def cosh(x: Value) -> Value:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def tanh(x: Value) -> Value:
    whole, fraction = _in_base_two(2 * minimum(10.0, abs(x)))  # from 10 on it rounds to 1
    scale = _two_to(whole)
    grown = fma(fraction * polynomial(fraction, _EXP2), scale, scale - 1)  # e^2x - 1, uncancelled
    return _with_sign(grown / (grown + 2), x)


def _limit(x: Value, bound: float) -> Value:
    """Clamp the magnitude, and keep NaN."""
    return minimum(bound, maximum(-bound, x))


def _with_sign(magnitude: Value, sign: Value) -> Value:
    return intrinsic("copysign", magnitude, sign)


def _integer_of(rounded: Value) -> Value:
    return rounded.view(I32) - constant(_ROUNDER, F32).view(I32)


def _two_to(whole: Value) -> Value:
    return ((whole + 127) << 23).view(F32)


def _power_of_two(whole: Value, fraction: Value) -> Value:
    """2^(whole + fraction). Scaling in two steps reaches the denormals and infinity."""
    half = whole >> 1
    return polynomial(fraction, (1, *_EXP2)) * _two_to(half) * _two_to(whole - half)


def _in_base_two(x: Value) -> tuple[Value, Value]:
    """The integer and the fraction that add up to log2(e^x)."""
    x = _limit(x, _EXPONENT_LIMIT * math.log(2))
    high, low = _LOG2_E
    rounded = fma(x, high, _ROUNDER)
    return _integer_of(rounded), fma(x, low, fma(x, high, _ROUNDER - rounded))


def _half_exp(x: Value) -> Value:
    whole, fraction = _in_base_two(x)
    return _power_of_two(whole - 1, fraction)


def _split(x: Value) -> tuple[Value, Value]:
    """e and a small f with x = 2^e (1 + f). Where there are none, e is the logarithm itself."""
    denormal = x < 2.0**-126
    bits = select(denormal, x * 2.0**23, x).view(I32)
    shift = (bits - constant(math.sqrt(0.5), F32).view(I32)) >> 23
    exponent = select(denormal, shift - 23, shift).to(F32)
    special = select(x == 0, -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), exponent, special), (bits - (shift << 23)).view(F32) - 1


def _odd_series(x: Value, coefficients: Sequence[float]) -> Value:
    square = x * x
    return fma(x, fma(square, polynomial(square, coefficients), 0.0), x)  # adding 0 preserves -0


def _sine(turns: Value, rest: Value) -> Value:
    """sin(turns * pi/2 + rest)."""
    cosine = polynomial(rest * rest, (1, *_COS))
    unsigned = select((turns & 1) == 0, _odd_series(rest, _SIN), cosine)
    return select((turns & 2) == 0, unsigned, -unsigned)


def _quarter_turns(x: Value) -> list[Value]:
    """An integer k, right modulo 4, and a rest within pi/4, with x = k pi/2 + rest."""
    rounded = fma(x, 2 / math.pi, _ROUNDER)
    rest = x
    for part in _HALF_PI:
        rest = fma(rounded - _ROUNDER, -part, rest)
    small = [rounded.view(I32), select(x == 0, x, rest)]
    large = abs(x) > _SMALL_ANGLE

    def either() -> list[Value]:
        return [select(large, *pair) for pair in zip(_many_quarter_turns(x), small, strict=True)]

    return branch(any_lane(large), either, lambda: small)


def _many_quarter_turns(x: Value) -> list[Value]:
    """Payne and Hanek's reduction. A float32 times 28 bits of 2/pi is exact in float64, so whole
    turns can be dropped from each such product without error."""
    pieces = [(_TWO_OVER_PI >> 196 - end) % 2**28 / 2**end for end in range(28, 197, 28)]

    def within_turn(turns: Value) -> Value:
        return fma(intrinsic("rint", turns * 0.25), -4.0, turns)

    total = Variable(constant(0, F64).splat(x.lanes))
    with count_up(0, len(pieces)) as index:
        total.value = within_turn(total.value + within_turn(x.to(F64) * table(pieces, F64)[index]))
    whole = intrinsic("rint", total.value)
    return [(whole.to(F32) + _ROUNDER).view(I32), ((total.value - whole) * (math.pi / 2)).to(F32)]


def _other_leg(x: Value) -> Value:
    return sqrt(fma(x, -x, 1.0))


def _acute_angle(rise: Value, run: Value) -> Value:
    steep = rise > run
    angle = _odd_series(select(steep, run, rise) / select(steep, rise, run), _ATAN)
    return select(steep, math.pi / 2 - angle, angle)
