"""`op(source * factor, destination * factor)`.

The sum is formed in steps of the target's format, so a normalized destination needs no scaling on
its way in or out. sRGB colour and floats have no steps, and blend as values.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from softrhi.jit.flow import Arm, switch
from softrhi.jit.lanes import (
    Value,
    clamp,
    constant,
    fma,
    is_nan,
    maximum,
    minimum,
    round_to_integer,
    select,
)
from softrhi.merger.rows import FACTOR_NUMBERS, OP_NUMBERS, BlendRow, Overflow
from softrhi.state.blend import BlendFactor, BlendOp
from softrhi.state.formats import Format
from softrhi.texel.codec import (
    ALPHA,
    clamp_to_range,
    code_to_steps,
    complete,
    decode,
    encode,
    is_srgb,
    linear_to_code,
)


class Colors(NamedTuple):
    """The RGBA values that a factor can read."""

    src: Sequence[Value]
    src1: Sequence[Value]
    constant: Sequence[Value]
    dst: Sequence[Value]


def factor_value(factor: BlendFactor, colors: Colors, channel: int, one: int = 1) -> Value:
    match factor:
        case BlendFactor.ZERO | BlendFactor.ONE:
            return constant(one if factor is BlendFactor.ONE else 0, colors.src[0].dtype)
        case BlendFactor.SRC_ALPHA_SATURATED:
            return minimum(colors.src[ALPHA], one - colors.dst[ALPHA])
    inverted, operand, of_alpha = factor.anatomy
    value: Value = getattr(colors, operand)[ALPHA if of_alpha else channel]
    return one - value if inverted else value


class Term(NamedTuple):
    value: Value
    factor: Value


def _terms(number: Value | int, colors: Colors, values: dict[int, Value]) -> list[Term]:
    """Each channel's value with the numbered factor. A Zero term is dropped, NaN or not."""

    def case(factor: BlendFactor) -> list[Value]:
        factors = [factor_value(factor, colors, channel) for channel in values]
        return [*(factors if factor is BlendFactor.ZERO else values.values()), *factors]

    possible = [f for f in BlendFactor if ALPHA not in values or f is f.on_alpha]
    parts = switch(number, {FACTOR_NUMBERS[factor]: partial(case, factor) for factor in possible})
    return list(map(Term, parts[: len(values)], parts[len(values) :]))


def _combine(op: BlendOp, source: Term, destination: Term, steps: int) -> Value:
    """Min and max ignore their factors, and take the other operand where one is NaN."""
    match op:
        case BlendOp.MIN | BlendOp.MAX:
            pick = minimum if op is BlendOp.MIN else maximum
            scaled = source.value * steps
            return select(is_nan(destination.value), scaled, pick(scaled, destination.value))
    weight, kept = source.factor * steps, destination.value * destination.factor
    match op:
        case BlendOp.SUBTRACT:
            return fma(source.value, weight, -kept)
        case BlendOp.REVERSE_SUBTRACT:
            return fma(-source.value, weight, kept)
    return fma(source.value, weight, kept)


def _blend_channels(
    format: Format,
    equation: Sequence[Value | int],
    channels: Sequence[int],
    colors: Colors,
    codes: Sequence[Value],
) -> list[Value]:
    """Codes for a normalized format, or else values."""
    op_number, src, dst, overflow = equation
    in_steps = format.is_normalized and not is_srgb(format, channels[0])
    steps = format.max_code(channels[0]) if in_steps else 1
    stored = {
        c: code_to_steps(format, c, codes[c]) if in_steps else colors.dst[c] for c in channels
    }
    sources = _terms(src, colors, {channel: colors.src[channel] for channel in channels})
    pairs = list(zip(sources, _terms(dst, colors, stored), strict=True))

    def case(op: BlendOp) -> list[Value]:
        return [_combine(op, source, destination, steps) for source, destination in pairs]

    sums = switch(op_number, {OP_NUMBERS[op]: partial(case, op) for op in BlendOp if op.is_basic})
    if not format.is_normalized:
        return sums
    clamps: dict[int, Arm] = {
        Overflow.NEVER: lambda: sums,
        Overflow.ABOVE: lambda: [minimum(total, steps) for total in sums],
        Overflow.BELOW: lambda: [maximum(total, 0) for total in sums],
    }
    inside = (
        [clamp(total, -steps, steps) for total in sums]
        if format.is_signed
        else switch(overflow, clamps)
    )
    return [round_to_integer(total) if in_steps else linear_to_code(total) for total in inside]


def blend_inputs(
    format: Format, sources: Sequence[Sequence[Value]], codes: Sequence[Value]
) -> Colors:
    """From the source, the second source, the constant and the stored codes."""
    src, src1, fixed = ([clamp_to_range(format, value) for value in color] for color in sources)
    return Colors(src, src1, fixed, complete(decode(format, codes)))


def factor_values(row: BlendRow, colors: Colors) -> tuple[list[Value], list[Value]]:
    """The RGBA of the source's factor and of the destination's."""

    def values(color: Value | int, alpha: Value | int) -> list[Value]:
        rgb = _terms(color, colors, dict(enumerate(colors.src[:ALPHA])))
        return [term.factor for term in rgb + _terms(alpha, colors, {ALPHA: colors.src[ALPHA]})]

    return values(row.src, row.alpha_src), values(row.dst, row.alpha_dst)


def blend_factors(
    format: Format, row: BlendRow, sources: Sequence[Sequence[Value]], codes: Sequence[Value]
) -> list[Value]:
    """The new codes."""
    colors = blend_inputs(format, sources, codes)
    color = row.op, row.src, row.dst, row.overflow
    results = _blend_channels(format, color, range(min(format.channels, ALPHA)), colors, codes)
    if format.channels > ALPHA:
        alpha = row.alpha_op, row.alpha_src, row.alpha_dst, row.alpha_overflow
        results += _blend_channels(format, alpha, [ALPHA], colors, codes)
    return results if format.is_normalized else encode(format, results)
