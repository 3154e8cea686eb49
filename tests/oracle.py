"""Formats, blending, depth and stencil in float64 NumPy, from the rules of Vulkan and D3D11.

It shares no code with the package: a format is read from its name, and a blend is a plain record
that is never put in a canonical form. Images are `(..., channels)`, holding what `read()` gives.
"""

import operator
import re
from typing import NamedTuple

import numpy as np

# ---------------------------------------------------------------------------------------- formats

_PACKED = {"rgb10a2": (10, 10, 10, 2), "rg11b10": (11, 11, 10), "rgb9e5": (9, 9, 9)}
_MANTISSA_BITS = {32: 23, 16: 10, 11: 6, 10: 5}


class Format:
    def __init__(self, name):
        layout, kind = re.fullmatch(r"(\w+\d)([a-z]+)(?:-srgb)?", name).groups()
        letters = layout.rstrip("0123456789")
        self.name, self.kind = name, kind
        self.bits = np.array(_PACKED.get(layout) or [int(layout[len(letters) :])] * len(letters))
        self.channels = len(self.bits)
        self.is_srgb, self.is_shared = name.endswith("-srgb"), layout == "rgb9e5"
        self.is_integer, self.is_float = kind.endswith("int"), kind.endswith("float")
        self.takes_logic_ops = not (self.is_float or self.is_srgb)
        is_signed = kind in ("snorm", "sint")
        self.highest = 2 ** (self.bits - is_signed) - 1
        self.lowest = -self.highest - 1 if is_signed else 0 * self.highest
        size = -(-self.bits.max() // 8)
        self.dtype = np.dtype(f"{'f' if self.is_float else 'i' if is_signed else 'u'}{size}")

    def clamp(self, values):
        """What a normalized target does to each input of a blend."""
        if self.is_float:
            return values
        return np.clip(np.where(np.isnan(values), 0, values), -(self.kind == "snorm"), 1)

    def decode(self, stored):
        """RGBA in linear light. Missing channels read as (0, 0, 0, 1)."""
        values = stored.astype(np.float64)
        if not self.is_float:
            values = np.maximum(values / self.highest, -1)
        if self.is_srgb:
            values[..., :3] = srgb_to_linear(values[..., :3])
        missing = np.broadcast_to([0, 0, 0, 1.0], (*values.shape[:-1], 4))[..., self.channels :]
        return np.concatenate([values, missing], axis=-1)

    def unrounded(self, rgba):
        """Where a colour lies on the scale of what is stored."""
        values = self.clamp(np.array(rgba, np.float64)[..., : self.channels])
        if self.is_srgb:
            values[..., :3] = linear_to_srgb(values[..., :3])
        if self.is_shared:
            return np.clip(values, 0, 511 / 512 * 2**16)
        if self.kind == "ufloat":
            return np.maximum(values, 0)
        return values if self.is_float else values * self.highest

    def step(self, unrounded):
        """The gap between the stored values on either side."""
        if not self.is_float:
            return np.ones_like(unrounded)
        if self.is_shared:
            largest = unrounded.max(axis=-1, keepdims=True)
            step = _gap(largest, 8, -16)
            return np.where(largest / step >= 511.5, 2 * step, step)
        mantissa = np.array([_MANTISSA_BITS[bits] for bits in self.bits])
        return _gap(unrounded, mantissa, -126 if self.bits[0] == 32 else -14)

    def encode(self, rgba):
        """The nearest stored value. Floats round ties to even, and the others away from zero."""
        if self.is_integer:
            return np.clip(rgba[..., : self.channels], self.lowest, self.highest).astype(self.dtype)
        values = self.unrounded(rgba)
        if self.is_float:
            step = self.step(values)
            return (np.rint(values / step) * step).astype(self.dtype)
        return np.trunc(values + np.copysign(0.5, values)).astype(self.dtype)

    def error(self, stored, exact, larger_term=0.0):
        """Each channel's error, as a share of what the accuracy rule allows.

        That is 0.6 of a step, or for floats half a step plus 4 float32 ULP of the larger term.
        """
        wanted = self.unrounded(exact)
        if not self.is_float:
            return np.abs(stored - wanted) / 0.6
        term = np.broadcast_to(larger_term, np.shape(exact))[..., : self.channels]
        return np.abs(stored - wanted) / (self.step(wanted) / 2 + 4 * _gap(term, 23, -126))


def _gap(values, mantissa_bits, lowest_exponent):
    exponent = np.frexp(np.maximum(np.abs(values), 2.0**lowest_exponent))[1] - 1
    return 2.0 ** (exponent - mantissa_bits)


def srgb_to_linear(x):
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(x):
    return np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)


# --------------------------------------------------------------------------------------- blending

_INVERTIBLE = [
    f"{of}{part}" for of in ("src", "dst", "constant", "src1") for part in ("", "-alpha")
]
FACTORS = ["zero", "one", "src-alpha-saturated", *_INVERTIBLE]
FACTORS += [f"one-minus-{name}" for name in _INVERTIBLE]
BASIC_OPS = ["add", "subtract", "reverse-subtract", "min", "max"]

LOGIC_OPS = {
    "logical-clear": lambda s, d: 0 * d,
    "logical-set": lambda s, d: ~(0 * d),
    "logical-copy": lambda s, d: s,
    "logical-copy-inverted": lambda s, d: ~s,
    "logical-noop": lambda s, d: d,
    "logical-invert": lambda s, d: ~d,
    "logical-and": lambda s, d: s & d,
    "logical-nand": lambda s, d: ~(s & d),
    "logical-or": lambda s, d: s | d,
    "logical-nor": lambda s, d: ~(s | d),
    "logical-xor": lambda s, d: s ^ d,
    "logical-equiv": lambda s, d: ~(s ^ d),
    "logical-and-reverse": lambda s, d: s & ~d,
    "logical-and-inverted": lambda s, d: ~s & d,
    "logical-or-reverse": lambda s, d: s | ~d,
    "logical-or-inverted": lambda s, d: ~s | d,
}


def _hard_light(s, d):
    return np.where(s <= 0.5, 2 * s * d, 1 - 2 * (1 - s) * (1 - d))


def _soft_light(s, d):
    lighter = np.where(d <= 0.25, 16 * d**3 - 12 * d**2 + 3 * d, np.sqrt(d) - d)
    return d + (2 * s - 1) * np.where(s <= 0.5, d * (1 - d), lighter)


def _luminosity(c):
    return (c * [0.30, 0.59, 0.11]).sum(axis=-1, keepdims=True)


def _with_saturation(c, of):
    own, wanted = (np.ptp(color, axis=-1, keepdims=True) for color in (c, of))
    return np.where(own > 0, (c - c.min(axis=-1, keepdims=True)) * wanted / own, 0)


def _with_luminosity(c, of):
    wanted = _luminosity(of)
    c = c + (wanted - _luminosity(c))
    low, high = c.min(axis=-1, keepdims=True), c.max(axis=-1, keepdims=True)
    c = np.where((low < 0) & (low < wanted), wanted + (c - wanted) * wanted / (wanted - low), c)
    squeezed = wanted + (c - wanted) * (1 - wanted) / (high - wanted)
    return np.where((high > 1) & (high > wanted), squeezed, c)


ADVANCED_OPS = {
    "multiply": lambda s, d: s * d,
    "screen": lambda s, d: s + d - s * d,
    "overlay": lambda s, d: _hard_light(d, s),
    "darken": np.minimum,
    "lighten": np.maximum,
    "color-dodge": lambda s, d: np.select([d <= 0, s >= 1], [0, 1], np.minimum(1, d / (1 - s))),
    "color-burn": lambda s, d: np.select([d >= 1, s <= 0], [1, 0], 1 - np.minimum(1, (1 - d) / s)),
    "hard-light": _hard_light,
    "soft-light": _soft_light,
    "difference": lambda s, d: np.abs(d - s),
    "exclusion": lambda s, d: s + d - 2 * s * d,
    "hsl-hue": lambda s, d: _with_luminosity(_with_saturation(s, d), d),
    "hsl-saturation": lambda s, d: _with_luminosity(_with_saturation(d, s), d),
    "hsl-color": _with_luminosity,
    "hsl-luminosity": lambda s, d: _with_luminosity(d, s),
}


class Blend(NamedTuple):
    """One target's state, with every part spelled out."""

    src: str = "one"
    dst: str = "zero"
    op: str = "add"
    alpha_src: str = "one"
    alpha_dst: str = "zero"
    alpha_op: str = "add"
    write_mask: str = "rgba"

    @classmethod
    def of(cls, src="one", dst="zero", op="add", write_mask="rgba"):
        """Alpha blends as colour does."""
        return cls(src, dst, op, src, dst, op, write_mask)


def _factor(name, inputs):
    """The factor for all four channels. As in D3D11, `1 - x` may reach 2 on an snorm target."""
    if name.startswith("one-minus-"):
        return 1 - _factor(name.removeprefix("one-minus-"), inputs)
    if name == "src-alpha-saturated":
        limit = np.minimum(inputs["src"][..., 3:], 1 - inputs["dst"][..., 3:])
        return np.where([True, True, True, False], limit, 1)
    if name.endswith("-alpha"):
        return inputs[name.removesuffix("-alpha")][..., 3:]
    return np.float64(1) if name == "one" else inputs[name]


def _equation(op, source_factor, destination_factor, inputs):
    s, d = inputs["src"], inputs["dst"]
    if op in ("min", "max"):
        return {"min": np.fmin, "max": np.fmax}[op](s, d), np.zeros_like(d)
    first, second = (
        np.zeros_like(d) if name == "zero" else value * _factor(name, inputs)
        for value, name in ((s, source_factor), (d, destination_factor))
    )
    signs = {"add": (1, 1), "subtract": (1, -1), "reverse-subtract": (-1, 1)}[op]
    return signs[0] * first + signs[1] * second, np.maximum(np.abs(first), np.abs(second))


def advanced(function, s, d):
    """Premultiplied in and out. It gives the result and the largest weight of its three terms."""
    source_alpha, destination_alpha = s[..., 3:], d[..., 3:]
    with np.errstate(all="ignore"):
        top = np.where(source_alpha == 0, 0, s[..., :3] / source_alpha)
        bottom = np.where(destination_alpha == 0, 0, d[..., :3] / destination_alpha)
        colors = function(top, bottom), top, bottom
    both = source_alpha * destination_alpha
    weights = both, source_alpha - both, destination_alpha - both
    rgb = sum(color * weight for color, weight in zip(colors, weights, strict=True))
    return np.concatenate([rgb, sum(weights)], axis=-1), np.max(weights, axis=0)


def blend(format, state, source, stored, constant=(0, 0, 0, 0), second=(0, 0, 0, 0)):
    """The exact RGBA of a basic or advanced op, before the write mask, and its larger term."""
    given = {"src": source, "constant": constant, "src1": second}
    inputs = {name: format.clamp(np.asarray(value, np.float64)) for name, value in given.items()}
    inputs["dst"] = format.decode(stored)
    if state.op in ADVANCED_OPS:
        return advanced(ADVANCED_OPS[state.op], inputs["src"], inputs["dst"])
    with np.errstate(invalid="ignore"):
        color = _equation(state.op, state.src, state.dst, inputs)
        alpha = _equation(state.alpha_op, state.alpha_src, state.alpha_dst, inputs)
    return tuple(
        np.where([True, True, True, False], *pair) for pair in zip(color, alpha, strict=True)
    )


def bitwise(format, state, source, stored):
    """The codes after a logic op, or after any other op on an integer target, which ignores it."""
    function = LOGIC_OPS.get(state.op, LOGIC_OPS["logical-copy"])
    bits = function(format.encode(source).astype(np.int64), stored.astype(np.int64))
    return ((bits - format.lowest) % 2**format.bits + format.lowest).astype(format.dtype)


def merge_error(format, state, result, source, stored, **inputs):
    """The worst error in a merged image, as a share of what is allowed. Above 1 is wrong."""
    if format.is_integer or state.op in LOGIC_OPS:
        error = np.where(result == bitwise(format, state, source, stored), 0, np.inf)
    else:
        error = format.error(result, *blend(format, state, source, stored, **inputs))
    is_written = [letter in state.write_mask for letter in "rgba"[: format.channels]]
    return np.where(is_written, error, np.where(result == stored, 0, np.inf)).max()


def composite(mode, top, bottom):
    """Straight alpha in and out. Where the result is transparent, its colour is NaN."""
    s, d = (np.concatenate([x[..., :3] * x[..., 3:], x[..., 3:]], axis=-1) for x in (top, bottom))
    mix = ADVANCED_OPS.get(mode, lambda s, d: s)
    result, _ = advanced(lambda *_: mix(top[..., :3], bottom[..., :3]), s, d)
    with np.errstate(invalid="ignore"):
        result[..., :3] /= result[..., 3:]
    return result


# ------------------------------------------------------------------------------ depth and stencil

COMPARES = {
    "never": lambda incoming, stored: np.zeros(np.shape(stored), bool),
    "less": operator.lt,
    "equal": operator.eq,
    "less-equal": operator.le,
    "greater": operator.gt,
    "not-equal": operator.ne,
    "greater-equal": operator.ge,
    "always": lambda incoming, stored: np.ones(np.shape(stored), bool),
}

STENCIL_OPS = {
    "keep": lambda old, reference: old,
    "zero": lambda old, reference: 0,
    "replace": lambda old, reference: reference,
    "increment-clamp": lambda old, reference: np.minimum(old + 1, 255),
    "decrement-clamp": lambda old, reference: np.maximum(old - 1, 0),
    "invert": lambda old, reference: 255 - old,
    "increment-wrap": lambda old, reference: (old + 1) % 256,
    "decrement-wrap": lambda old, reference: (old - 1) % 256,
}


def quantize_depth(name, depth):
    """What a depth format holds and compares: a code, or a float32."""
    depth = np.clip(np.asarray(depth, np.float32), 0, 1).astype(np.float64)
    return depth if "float" in name else np.floor(depth * (2 ** int(name[5:7]) - 1) + 0.5)


def stencil_test(face, stored, depth_passes, reference, read_mask=255, write_mask=255):
    """Which samples pass both tests, and the new stencil. `face` is a compare and three ops."""
    compare, *ops = face
    old = stored.astype(np.int64)
    passes = COMPARES[compare](reference & read_mask, old & read_mask)
    on_fail, on_depth_fail, on_pass = (STENCIL_OPS[op](old, reference) for op in ops)
    new = np.where(passes, np.where(depth_passes, on_pass, on_depth_fail), on_fail)
    return passes & depth_passes, old & ~write_mask | new & write_mask
