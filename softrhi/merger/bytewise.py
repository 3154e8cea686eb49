"""Factor blends of 8-bit images, in 16-bit integers: all four channels of 16 pixels in one vector.

With 8-bit operands the exact result is n / 255 for an integer n, which is never near a tie. So
rounding it once here gives the very bytes that the float32 formula gives. Draws cannot do this,
because a shader's colour is not rounded to 8 bits before it is blended.
"""

from collections.abc import Sequence

from softrhi.jit.lanes import (
    BOOL,
    I32,
    LANES,
    U8,
    U16,
    U32,
    Value,
    constant,
    intrinsic,
    maximum,
    minimum,
    select,
)
from softrhi.merger.factors import Colors, factor_value
from softrhi.state.blend import BlendFactor, BlendOp, Equation, TargetBlend
from softrhi.state.formats import FORMATS, Format
from softrhi.texel.codec import ALPHA

_BYTES = range(4 * LANES)


def applies(formats: Sequence[Format], blend: TargetBlend) -> bool:
    has_constant = any("constant" in part for part in (*blend.color, *blend.alpha))
    return set(formats) == {FORMATS["rgba8unorm"]} and blend.op.is_basic and not has_constant


def _in_channels(letters: str) -> Value:
    return constant(["rgba"[byte % 4] in letters for byte in _BYTES], BOOL)


def _over_255(product: Value) -> Value:
    """The nearest integer, or 255 if that is less."""
    biased = intrinsic("uadd.sat", product, 128)
    return minimum((biased.to(U32) * 257 >> 16).to(U16), 255).to(U8)


def _equation(equation: Equation, colors: Colors) -> Value:
    op, operands, factors = equation[0], (colors.src[0], colors.dst[0]), equation[1:]
    if not op.uses_factors:
        return (minimum if op is BlendOp.MIN else maximum)(*operands)
    if op is BlendOp.REVERSE_SUBTRACT:
        operands, factors = operands[::-1], factors[::-1]
    combine = "uadd.sat" if op is BlendOp.ADD else "usub.sat"
    pairs = list(zip(operands, factors, strict=True))
    products = [value.to(U16) * factor_value(f, colors, 0, 255).to(U16) for value, f in pairs]
    if not {BlendFactor.ZERO, BlendFactor.ONE} & set(factors):
        return _over_255(intrinsic(combine, *products))
    # A whole term has nothing to round, so the other can be rounded on its own.
    terms = [
        value if factor is BlendFactor.ONE else _over_255(product)
        for (value, factor), product in zip(pairs, products, strict=True)
    ]
    return intrinsic(combine, *terms)


def blend_bytes(blend: TargetBlend, destination: Value, *sources: Value) -> Value:
    """Each of the values has one word for each pixel."""

    def channels(word: Value) -> list[Value]:
        """Item 0 is every channel in its own place, and the last is alpha in all four."""
        own = word.view(U8)
        return [own] * ALPHA + [own.shuffle([byte | ALPHA for byte in _BYTES])]

    colors = Colors(channels(sources[0]), channels(sources[-1]), [], channels(destination))
    op, factors = blend.op, blend.color[1:]
    result = _equation(blend.color, colors)
    is_alike = blend.alpha == (op, *(factor.on_alpha for factor in factors))
    if not is_alike or BlendFactor.SRC_ALPHA_SATURATED in factors:
        result = select(_in_channels("a"), _equation(blend.alpha, colors), result)
    return select(_in_channels(blend.write_mask), result, colors.dst[0]).view(I32)
