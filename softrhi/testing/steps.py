"""How far apart two images are, in steps: the gaps between the values that a format can hold."""

import numpy as np

from softrhi.state.formats import Encoding, Format
from softrhi.testing.files import Array

_HALF_BITS = 15  # without the sign
_SHARED_EXPONENT_LEAST = -15


def steps_between(first: Array, second: Array, format: Format | None) -> Array:
    """The distance at each channel of two arrays of one shape and dtype, as float64.

    It is 0 only for the same bits or two NaNs, so 0 and -0 are a step apart. It is infinite
    between an infinity and anything else, and NaN where just one side is NaN.
    """
    if first.dtype.kind != "f":
        return _gap(first, second)
    with np.errstate(all="ignore"):
        steps = np.maximum(np.ceil(_float_steps(first, second, format)), 1)
    steps[np.isinf(first) | np.isinf(second)] = np.inf
    steps[np.isnan(first) | np.isnan(second)] = np.nan
    steps[(_bits(first) == _bits(second)) | (np.isnan(first) & np.isnan(second))] = 0
    return steps


def _float_steps(first: Array, second: Array, format: Format | None) -> Array:
    """Some formats are read as floats that are finer than what they store."""
    steps = _gap(_rank(first), _rank(second))
    if format is None or format.encoding is Encoding.FLOAT:
        return steps
    pair = np.array([first, second], np.float64)
    if format.is_normalized:
        steps = np.ptp(np.rint(pair * format.max_code(0)), axis=0)
    elif format.encoding is Encoding.UFLOAT:
        steps /= 2.0 ** (_HALF_BITS - np.array(format.bits))
    elif format.encoding is Encoding.SHARED_EXPONENT:
        _, exponent = np.frexp(pair.max(axis=-1, keepdims=True).min(axis=0))
        step = 2.0 ** (np.maximum(exponent, _SHARED_EXPONENT_LEAST) - format.bits[0])
        steps = np.ptp(pair, axis=0) / step
    return steps


def _bits(floats: Array) -> Array:
    return floats.view(f"i{floats.itemsize}")


def _rank(floats: Array) -> Array:
    """Integers that count the floats in order, out from zero."""
    magnitude = _bits(floats) & np.iinfo(_bits(floats).dtype).max
    return np.where(np.signbit(floats), -magnitude, magnitude)


def _gap(first: Array, second: Array) -> Array:
    """An unsigned subtraction is exact even where a signed one would overflow."""
    unsigned = f"u{first.itemsize}"
    gap: Array = np.maximum(first, second).view(unsigned) - np.minimum(first, second).view(unsigned)
    return gap.astype(np.float64)
