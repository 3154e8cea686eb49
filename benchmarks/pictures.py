"""Compares two renderers' pictures.

"Rounding" is what the Vulkan conformance suite's blend tests allow a format.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi

_FLOAT_TOLERANCES = {32: 1e-5, 16: 0.005, 11: 0.02, 10: 0.0625}
_NORMALIZED_STEPS = 4


def tolerance(format):
    """The largest difference of values that counts as rounding, for each channel."""
    if format.is_integer:
        return np.zeros(format.channels)
    if not format.is_normalized:
        return np.array([_FLOAT_TOLERANCES[bits] for bits in format.bits])
    steps = np.array([1 if bits == 2 else _NORMALIZED_STEPS for bits in format.bits])
    # Interpolation in float32 cannot hold a 24-bit depth to four steps.
    return np.maximum(steps / _scale(format), _FLOAT_TOLERANCES[32])


def _scale(format):
    """The code that stands for 1."""
    channels = range(format.channels)
    return np.array([format.max_code(c) if format.is_normalized else 1 for c in channels], float)


def errors(ours, theirs):
    """The absolute difference of each stored value."""
    return np.abs(ours.codes.astype(float) - theirs.codes) / _scale(rhi.FORMATS[ours.format])


def beyond_rounding(errors, format):
    """Which pixels differ by more than rounding. NaN does."""
    return ~(errors <= tolerance(rhi.FORMATS[format])).all(axis=-1)


class Difference(NamedTuple):
    share: float  # of pixels beyond rounding; for an occlusion count, its relative error
    worst: float  # difference in a channel, where 1 is a normalized format's whole range


def compare(ours, theirs):
    """The largest share and the worst difference over a frame's pictures."""
    each = []
    for name, picture in ours.items():
        error = errors(picture, theirs[name])
        if name == "occlusion":
            each.append((error.item() / max(picture.codes.item(), 1), 0))
        else:
            each.append((beyond_rounding(error, picture.format).mean(), error.max()))
    return Difference(*np.max(each, axis=0).tolist())


def save(pictures, stem):
    """Write each colour target as `STEM.NAME.png`, without its alpha."""
    for name, (format, codes) in pictures.items():
        if name.startswith("color"):
            values = (codes / _scale(rhi.FORMATS[format]))[..., :3]
            rgb = np.zeros((*values.shape[:2], 3), np.uint8)
            rgb[..., : values.shape[2]] = np.rint(255 * values.clip(0, 1))
            Image.fromarray(rgb).save(f"{stem}.{name}.png")
