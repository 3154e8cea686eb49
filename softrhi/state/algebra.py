"""Blending as mathematics: a target's equations in words, and whether draws commute under them.

`s` is the shader's output, `d` the target's value, `s1` the second output and `k` the constant.
"""

import operator
import random
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum

from softrhi.state.blend import BlendFactor, BlendOp, Equation, TargetBlend

_OPERANDS = {"src": "s", "dst": "d", "src1": "s1", "constant": "k"}

LOGIC_FORMULAS = {
    BlendOp.LOGICAL_CLEAR: "0",
    BlendOp.LOGICAL_SET: "~0",
    BlendOp.LOGICAL_COPY: "s",
    BlendOp.LOGICAL_COPY_INVERTED: "~s",
    BlendOp.LOGICAL_NOOP: "d",
    BlendOp.LOGICAL_INVERT: "~d",
    BlendOp.LOGICAL_AND: "s & d",
    BlendOp.LOGICAL_NAND: "~(s & d)",
    BlendOp.LOGICAL_OR: "s | d",
    BlendOp.LOGICAL_NOR: "~(s | d)",
    BlendOp.LOGICAL_XOR: "s ^ d",
    BlendOp.LOGICAL_EQUIV: "~(s ^ d)",
    BlendOp.LOGICAL_AND_REVERSE: "s & ~d",
    BlendOp.LOGICAL_AND_INVERTED: "~s & d",
    BlendOp.LOGICAL_OR_REVERSE: "s | ~d",
    BlendOp.LOGICAL_OR_INVERTED: "~s | d",
}

# f(S, D), on straight colours.
ADVANCED_FORMULAS = {
    BlendOp.MULTIPLY: "S * D",
    BlendOp.SCREEN: "S + D - S * D",
    BlendOp.OVERLAY: "2 * S * D if D <= 0.5 else 1 - 2 * (1 - S) * (1 - D)",
    BlendOp.DARKEN: "min(S, D)",
    BlendOp.LIGHTEN: "max(S, D)",
    BlendOp.COLOR_DODGE: "min(1, D / (1 - S))",
    BlendOp.COLOR_BURN: "1 - min(1, (1 - D) / S)",
    BlendOp.HARD_LIGHT: "2 * S * D if S <= 0.5 else 1 - 2 * (1 - S) * (1 - D)",
    BlendOp.SOFT_LIGHT: "D moved towards D * D where S < 0.5, and towards about sqrt(D) above",
    BlendOp.DIFFERENCE: "abs(D - S)",
    BlendOp.EXCLUSION: "S + D - 2 * S * D",
    BlendOp.HSL_HUE: "the hue of S with the saturation and luminosity of D",
    BlendOp.HSL_SATURATION: "the saturation of S with the hue and luminosity of D",
    BlendOp.HSL_COLOR: "the hue and saturation of S with the luminosity of D",
    BlendOp.HSL_LUMINOSITY: "the luminosity of S with the hue and saturation of D",
}


def factor_formula(factor: BlendFactor, channels: str = "rgb") -> str:
    if factor in (BlendFactor.ZERO, BlendFactor.ONE):
        return str(int(factor is BlendFactor.ONE))
    if factor is BlendFactor.SRC_ALPHA_SATURATED:
        return "min(s.a, 1 - d.a)"
    inverted, operand, of_alpha = factor.anatomy
    value = f"{_OPERANDS[operand]}.{'a' if of_alpha else channels}"
    return f"(1 - {value})" if inverted else value


def _formula(equation: Equation, channels: str) -> str:
    op, src, dst = equation
    if not op.uses_factors:
        return f"{op}(s.{channels}, d.{channels})"
    terms = [
        ""
        if factor is BlendFactor.ZERO
        else f"{operand}.{channels} * {factor_formula(factor, channels)}".removesuffix(" * 1")
        for operand, factor in (("s", src), ("d", dst))
    ]
    if op is BlendOp.ADD:
        return " + ".join(filter(None, terms)) or "0"
    first, second = terms if op is BlendOp.SUBTRACT else reversed(terms)
    return f"{first} - {second}" if first else f"-{second}"


def equations(target: TargetBlend) -> list[str]:
    """One line for each group of channels."""
    mask, op = target.write_mask, target.op
    color, lines = mask.rstrip("a"), []
    if op.is_logical:
        lines.append(f"{mask} = {LOGIC_FORMULAS[op]}, on the stored bits")
    elif op.is_advanced:
        if color:
            lines.append(f"{color} = f * s.a * d.a + s.{color} * (1 - d.a) + d.{color} * (1 - s.a)")
            lines.append(f"  f = {ADVANCED_FORMULAS[op]}; S = s.rgb / s.a, D = d.rgb / d.a")
        lines += ["a = s.a + d.a - s.a * d.a"] * ("a" in mask)
    else:
        lines += [f"{color} = {_formula(target.color, color)}"] * bool(color)
        lines += [f"a = {_formula(target.alpha, 'a')}"] * ("a" in mask)
    if kept := "".join(channel for channel in "rgba" if channel not in mask):
        lines.append(f"{kept} = d.{kept}, not written")
    return lines


class Order(IntEnum):
    """How a pixel depends on the order of the fragments blended into it, rounding aside."""

    INDEPENDENT = 0
    UNLESS_CLAMPED = 1  # independent until a normalized target clamps a result
    DEPENDENT = 2


# Each of these leaves a bit alone or applies one fixed function to it, whatever the source.
_COMMUTING_LOGIC = {
    BlendOp(f"logical-{name}")
    for name in "clear set noop invert and or xor equiv and-inverted or-inverted".split()  # noqa: SIM905
}

_COMBINE: dict[BlendOp, Callable[[float, float], float]] = {
    BlendOp.ADD: operator.add,
    BlendOp.SUBTRACT: operator.sub,
    BlendOp.REVERSE_SUBTRACT: lambda source, destination: destination - source,
    BlendOp.MIN: min,
    BlendOp.MAX: max,
}
_PROBES = 256

Pixel = Sequence[float]  # one colour channel, which stands for all three, and alpha


def order_dependence(target: TargetBlend) -> Order:
    """Any order gives one result exactly when any two fragments commute."""
    op, mask = target.op, target.write_mask
    if op.is_logical:
        return Order.INDEPENDENT if op in _COMMUTING_LOGIC else Order.DEPENDENT
    if op.is_advanced:
        # Premultiplied, screen is s + d - sd and exclusion is s + d - 2sd. Multiply is screen on
        # alpha minus colour, so it needs alpha written. Alpha itself always commutes.
        commutes = op in (BlendOp.SCREEN, BlendOp.EXCLUSION) or mask == "a"
        commutes |= op is BlendOp.MULTIPLY and "a" in mask
        return Order.INDEPENDENT if commutes else Order.DEPENDENT
    if not _commutes(target, lambda value: value):
        return Order.DEPENDENT
    clamped = _commutes(target, lambda value: min(max(value, 0.0), 1.0))
    return Order.INDEPENDENT if clamped else Order.UNLESS_CLAMPED


def _commutes(target: TargetBlend, store: Callable[[float], float]) -> bool:
    """A factor blend is a piecewise polynomial, and unequal polynomials differ almost everywhere.

    So probes at fixed random points settle what a table would need dozens of cases for, such as
    `Blend One OneMinusSrcColor`, which commutes, and colour factors that read a changing alpha.
    """
    uniform = random.Random(0).random

    def merged(first: Mapping[str, Pixel], second: Mapping[str, Pixel], pixel: Pixel) -> Pixel:
        for fragment in (first, second):
            pixel = [store(value) for value in _blend(target, {**fragment, "d": pixel})]
        return pixel

    for _ in range(_PROBES):
        k, d, *outputs = ((uniform(), uniform()) for _ in range(6))
        one, other = ({"s": s, "s1": s1, "k": k} for s, s1 in (outputs[:2], outputs[2:]))
        differences = map(operator.sub, merged(one, other, d), merged(other, one, d))
        if max(map(abs, differences)) > 1e-9:
            return False
    return True


def _blend(target: TargetBlend, operands: Mapping[str, Pixel]) -> Pixel:
    s, d = operands["s"], operands["d"]

    def weight(factor: BlendFactor) -> float:
        if factor in (BlendFactor.ZERO, BlendFactor.ONE):
            return float(factor is BlendFactor.ONE)
        if factor is BlendFactor.SRC_ALPHA_SATURATED:
            return min(s[1], 1 - d[1])
        inverted, operand, of_alpha = factor.anatomy
        value = operands[_OPERANDS[operand]][of_alpha]
        return 1 - value if inverted else value

    written = (bool(target.write_mask.rstrip("a")), "a" in target.write_mask)
    return [
        _COMBINE[op](s[at] * weight(src), d[at] * weight(dst)) if written[at] else d[at]
        for at, (op, src, dst) in enumerate((target.color, target.alpha))
    ]
