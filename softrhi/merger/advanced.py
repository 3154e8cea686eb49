"""The 15 advanced ops of KHR_blend_equation_advanced. Inputs and result are premultiplied."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from softrhi.jit.flow import switch
from softrhi.jit.lanes import F16, F32, F64, Value, fma, maximum, minimum, select, sqrt
from softrhi.merger.rows import OP_NUMBERS
from softrhi.state.blend import BlendOp
from softrhi.state.formats import Format
from softrhi.texel.codec import ALPHA, clamp_to_range, code_to_steps, complete, decode, encode

Color = Sequence[Value]


def _hard_light(s: Value, d: Value) -> Value:
    return select(s <= 0.5, 2 * s * d, 1 - 2 * (1 - s) * (1 - d))


def _dodge(s: Value, d: Value) -> Value:
    return select(d <= 0, 0.0, select(s >= 1, 1.0, minimum(d / (1 - s), 1)))


def _burn(s: Value, d: Value) -> Value:
    return select(d >= 1, 1.0, select(s <= 0, 0.0, 1 - minimum((1 - d) / s, 1)))


def _soft_light(s: Value, d: Value) -> Value:
    lighter = select(d <= 0.25, d * fma(d, fma(d, 16.0, -12.0), 3.0), sqrt(d) - d)
    return fma(2 * s - 1, select(s <= 0.5, d * (1 - d), lighter), d)


def _luminosity(color: Color) -> Value:
    return fma(color[0], 0.30, fma(color[1], 0.59, color[2] * 0.11))


def _saturation(color: Color) -> Value:
    return reduce(maximum, color) - reduce(minimum, color)


def _with_saturation(color: Color, model: Color) -> Color:
    lowest, own = reduce(minimum, color), _saturation(color)
    scale = select(own > 0, _saturation(model) / own, 0.0)
    return [(part - lowest) * scale for part in color]


def _with_luminosity(color: Color, model: Color) -> Color:
    """Move along grey, then towards grey as far as it takes to be back in range."""
    wanted, own = _luminosity(model), _luminosity(color)
    offsets = [part - own for part in color]
    below, above = -reduce(minimum, offsets), reduce(maximum, offsets)
    scale = select((below > wanted) & (below > 0), wanted / below, 1.0)
    scale *= select((above > 1 - wanted) & (above > 0), (1 - wanted) / above, 1.0)
    return [fma(offset, scale, wanted) for offset in offsets]


def _each(formula: Callable[[Value, Value], Value]) -> Callable[[Color, Color], Color]:
    return lambda s, d: list(map(formula, s, d))


_FORMULAS: dict[BlendOp, Callable[[Color, Color], Color]] = {
    BlendOp.MULTIPLY: _each(lambda s, d: s * d),
    BlendOp.SCREEN: _each(lambda s, d: s + d - s * d),
    BlendOp.OVERLAY: _each(lambda s, d: _hard_light(d, s)),
    BlendOp.DARKEN: _each(minimum),
    BlendOp.LIGHTEN: _each(maximum),
    BlendOp.COLOR_DODGE: _each(_dodge),
    BlendOp.COLOR_BURN: _each(_burn),
    BlendOp.HARD_LIGHT: _each(_hard_light),
    BlendOp.SOFT_LIGHT: _each(_soft_light),
    BlendOp.DIFFERENCE: _each(lambda s, d: abs(d - s)),
    BlendOp.EXCLUSION: _each(lambda s, d: s + d - 2 * s * d),
    BlendOp.HSL_HUE: lambda s, d: _with_luminosity(_with_saturation(s, d), d),
    BlendOp.HSL_SATURATION: lambda s, d: _with_luminosity(_with_saturation(d, s), d),
    BlendOp.HSL_COLOR: _with_luminosity,
    BlendOp.HSL_LUMINOSITY: lambda s, d: _with_luminosity(d, s),
}


def straight(color: Color) -> list[Value]:
    """RGB with its alpha divided out. A true division, so that a part equal to alpha gives 1."""
    return [select(color[ALPHA] == 0, 0.0, part / color[ALPHA]) for part in color[:ALPHA]]


def mix_straight(op_number: Value | int | None, source: Color, destination: Color) -> list[Value]:
    """The premultiplied result for straight inputs. Without an op, the source covers."""
    (*s, s_alpha), (*d, d_alpha) = source, destination
    only_d = d_alpha * (1 - s_alpha)
    below, alpha = [part * only_d for part in d], s_alpha + only_d
    if op_number is None:  # one term for the source, so that an opaque one comes out exactly
        return [*(fma(a, s_alpha, b) for a, b in zip(s, below, strict=True)), alpha]
    cases = {OP_NUMBERS[op]: partial(formula, s, d) for op, formula in _FORMULAS.items()}
    both, only_s = s_alpha * d_alpha, s_alpha * (1 - d_alpha)
    parts = zip(switch(op_number, cases), s, below, strict=True)
    return [*(fma(f, both, fma(a, only_s, b)) for f, a, b in parts), alpha]


def blend_advanced(
    format: Format, op_number: Value | int, source: Color, codes: Sequence[Value]
) -> list[Value]:
    """The new codes.

    Dodge, burn and the HSL ops divide by differences, which magnifies float32's rounding. Formats
    that are fine enough to show that are blended in float64.
    """
    source, stored = [clamp_to_range(format, value) for value in source], decode(format, codes)
    if format.dtype != F16 and max(format.bits) >= 16:
        source, stored = ([value.to(F64) for value in color] for color in (source, stored))
        if format.is_normalized:
            steps = (code_to_steps(format, 0, code).to(F64) for code in codes)
            stored = [each / format.max_code(0) for each in steps]
    inputs = ([*straight(color), color[ALPHA]] for color in (source, complete(stored)))
    return encode(format, [value.to(F32) for value in mix_straight(op_number, *inputs)])
