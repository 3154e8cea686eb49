"""Images of any dtype, and their differences, as RGBA bytes for people to look at."""

import numpy as np

from softrhi.testing.comparison import Difference
from softrhi.testing.files import Array
from softrhi.testing.images import Image

_NAN = (255, 0, 255, 255)
_FAILED = (255, 59, 78)
_TOLERATED = (255, 196, 61)


def pictures_of(difference: Difference) -> dict[str, Array]:
    """Those of "expected", "actual" and "difference" that there are."""
    sides = {"expected": difference.expected, "actual": difference.actual}
    images = {side: image for side, image in sides.items() if image}
    pictures = {
        side: _picture(image, [i for i in images.values() if i.pixels.dtype == image.pixels.dtype])
        for side, image in images.items()
    }
    if difference.steps is not None and difference.failed is not None:
        pictures["difference"] = _marked(pictures["expected"], difference.steps, difference.failed)
    return pictures


def _marked(picture: Array, steps: Array, failed: Array) -> Array:
    """A dim copy, under marks that are brighter where the failure is larger."""
    marked = np.full_like(picture, 255)
    rgb = marked[..., :3]
    rgb[...] = 24 + picture[..., :3].mean(axis=-1, keepdims=True) * (picture[..., 3:] / 255) / 4
    rgb[steps != 0] = _TOLERATED
    share = np.fmin(steps[failed] / steps[np.isfinite(steps)].max(initial=1), 1)
    rgb[failed] = np.outer(0.6 + 0.4 * share, _FAILED)
    return marked


def _picture(image: Image, alike: list[Image]) -> Array:
    """Images that are alike share a scale, so that equal values look equal."""
    values = _unit_values(image)
    known = np.concatenate([_unit_values(other)[..., :3].ravel() for other in alike])
    known = known[np.isfinite(known)]
    low, high = known.min(initial=0), known.max(initial=1)
    channels = values.shape[-1]
    rgba = np.zeros((*values.shape[:2], 4))
    shown = 2 if channels == 2 else 3  # One channel is grey.
    with np.errstate(all="ignore"):
        rgba[..., :shown] = (values[..., :3] - low) / (high - low)
    rgba[..., 3] = values[..., 3] if channels == 4 and _has_alpha(image) else 1
    picture: Array = np.rint(np.nan_to_num(rgba).clip(0, 1) * 255).astype(np.uint8)
    picture[np.isnan(values).any(axis=-1)] = _NAN
    return picture


def _unit_values(image: Image) -> Array:
    """Normalized codes become 0 to 1. Other values stay, and are scaled to the range in use."""
    values, format = image.grid.astype(np.float64), image.format
    if image.pixels.dtype.kind != "f" and format and format.is_normalized:
        values /= [format.max_code(channel) for channel in range(format.channels)]
    elif image.pixels.dtype in (np.uint8, np.uint16) and not format:
        values /= np.iinfo(image.pixels.dtype).max
    return values


def _has_alpha(image: Image) -> bool:
    if image.format:
        return not image.format.is_integer
    return image.pixels.dtype.kind == "f" or image.pixels.dtype in (np.uint8, np.uint16)
