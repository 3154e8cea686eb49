"""NumPy images as the merger takes them: with a format, and with each row's pixels packed."""

from dataclasses import replace

import numpy as np

from softrhi.device.arrays import Array, as_numbers
from softrhi.device.texture import check_texels
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.state.formats import FORMATS, Format

_FORMAT_OF_DTYPE = {
    "uint8": "rgba8unorm",
    "uint16": "rgba16unorm",
    "float16": "rgba16float",
    "float32": "rgba32float",
    "float64": "rgba32float",
}


def as_image(what: str, value: object) -> Array:
    image = as_numbers(what, value)
    if image.ndim < 2 or image.shape[2:] not in [(), (1,), (2,), (3,), (4,)]:
        raise ValidationError(
            f"{what} must have shape (height, width) or (height, width, 1 to 4), not {image.shape}"
        )
    return image


def channels(image: Array) -> int:
    return image.shape[2] if image.ndim == 3 else 1


def format_of(what: str, image: Array, given: Format | None = None) -> Format:
    """The given format or the dtype's own, with the image's channels."""
    if given is None and image.dtype.name not in _FORMAT_OF_DTYPE:
        raise ArgumentTypeError(
            f"{what} is {image.dtype}, which implies no format; "
            f"convert it to one of {', '.join(_FORMAT_OF_DTYPE)}, or use blend() with format="
        )
    base = given or FORMATS[_FORMAT_OF_DTYPE[image.dtype.name]]
    count = channels(image)
    format = replace(base, bits=(base.bits + base.bits[-1:] * 3)[:count])
    if format != base:
        format = replace(format, name=f"{base.name} as {count} channels")
    if given is not None and image.size:
        check_texels(what, np.atleast_3d(image), format)
    return format


def is_packed(image: Array, format: Format) -> bool:
    """Whether native code can use the array's own memory. Rows may lie any distance apart."""
    wanted = format.pixel_bytes, format.dtype.itemsize
    pairs = zip(image.shape[1:], image.strides[1:], wanted, strict=False)
    return image.dtype == format.dtype and all(n == 1 or got == step for n, got, step in pairs)


def copy_pixels(source: Array, destination: Array) -> None:
    """NumPy is slow when its inner loop is over a few channels, so give it something longer."""
    with np.errstate(over="ignore"):
        if source.ndim == 2 or (source.flags.c_contiguous and destination.flags.c_contiguous):
            destination[...] = source
        elif source.dtype == destination.dtype and (
            source.strides[2] == destination.strides[2] == source.itemsize
        ):
            pixel = np.dtype((np.void, source.shape[2] * source.itemsize))
            destination.view(pixel)[...] = source.view(pixel)
        else:
            for channel in range(source.shape[2]):
                destination[..., channel] = source[..., channel]


def packed_copy(image: Array, format: Format) -> Array:
    copy = np.empty(image.shape, format.dtype)
    copy_pixels(image, copy)
    return copy
