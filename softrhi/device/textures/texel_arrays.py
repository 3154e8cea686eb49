"""Checking the arrays that become a texture's or a target's texels."""

import numpy as np

from softrhi.device.arrays import Array
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.state.formats import Format
from softrhi.texel.codec import ALPHA
from softrhi.texel.rounding import rounded


def check_texels(what: str, image: Array, format: Format) -> None:
    channels = image.shape[-1]
    if channels != format.channels and (channels, format.channels) != (3, 4):
        raise ValidationError(
            f"{what} has {channels} channel(s), but {format.name} has {format.channels}"
        )
    # Bytes copied into 16-bit normalized codes, say, would silently make a black image.
    rescaled = format.is_normalized and image.dtype.name != format.dtype.name
    if rescaled or image.dtype.kind not in ("f" if format.dtype.kind == "f" else "iu"):
        raise ArgumentTypeError(f"{what} is {image.dtype}, but {format.name} takes {format.dtype}")
    if image.dtype.kind == "f":
        return
    possible = np.iinfo(image.dtype)
    for channel in range(channels):
        lowest, highest = format.code_ranges[channel]
        if possible.min < lowest or possible.max > highest:
            for code in (image[..., channel].min(), image[..., channel].max()):
                if not lowest <= int(code) <= highest:
                    raise ValidationError(
                        f"{what} has {code} in channel {channel}, "
                        f"where {format.name} holds {lowest} to {highest}"
                    )


def as_texels(what: str, array: Array, format: Format) -> Array:
    """Checked codes, with channels last. A normalized depth may also come as floats."""
    if format.depth and format.is_normalized and array.dtype.kind == "f":
        check_depths(what, array)
        array = np.rint(array.astype(np.float64) * format.max_code(0)).astype(format.dtype)
    check_texels(what, array, format)
    with np.errstate(all="ignore"):
        return rounded(format, array)


def check_depths(what: str, depths: Array) -> None:
    if depths.dtype.kind != "f":
        raise ArgumentTypeError(f"{what}: depth must be floats, not {depths.dtype}")
    if not ((depths >= 0) & (depths <= 1)).all():
        raise ValidationError(f"{what}: every depth must be from 0 to 1")


def store_texels(format: Format, texels: Array, destination: Array) -> None:
    """RGB gets opaque alpha."""
    with np.errstate(all="ignore"):  # a float that is too large becomes infinite
        if texels.shape == destination.shape:
            destination[...] = texels
            return
        for channel in range(3):  # much faster than NumPy's inner loop over three elements
            destination[..., channel] = texels[..., channel]
    destination[..., ALPHA] = format.max_code(ALPHA) if format.is_normalized else 1
