"""NumPy images as the merger takes them: with a format, and with each row's pixels packed."""

from dataclasses import replace
from functools import cache

import numpy as np

from softrhi.device.arrays import Array
from softrhi.device.textures.texel_arrays import check_texels
from softrhi.errors import ArgumentTypeError
from softrhi.jit.launch import Launcher
from softrhi.jit.memory import address_of, structure
from softrhi.merger.strided import COPY_JOB, copy_strided
from softrhi.state.formats import FORMATS, Format

_CopyJob = structure(COPY_JOB)
_PIXELS_EACH = 1 << 16  # what repays waking a thread
_FORMAT_OF_DTYPE: dict[type, str] = {
    np.uint8: "rgba8unorm",
    np.uint16: "rgba16unorm",
    np.float16: "rgba16float",
    np.float32: "rgba32float",
    np.float64: "rgba32float",
}


def channels(image: Array) -> int:
    return image.shape[2] if image.ndim == 3 else 1


@cache
def _with_channels(name: str, count: int) -> Format:
    base = FORMATS[name]
    if count == base.channels:
        return base
    return replace(
        base, name=f"{name} as {count} channels", bits=(base.bits + base.bits[-1:] * 3)[:count]
    )


def format_of(what: str, image: Array, given: Format | None = None) -> Format:
    """The given format or the dtype's own, with the image's channels."""
    if given is None and image.dtype.type not in _FORMAT_OF_DTYPE:
        raise ArgumentTypeError(
            f"{what} is {image.dtype}, which implies no format; "
            "convert it to uint8, uint16 or a float, or use blend() with format="
        )
    format = _with_channels(
        given.name if given else _FORMAT_OF_DTYPE[image.dtype.type], channels(image)
    )
    if given is not None and image.size:
        check_texels(what, np.atleast_3d(image), format)
    return format


def is_packed(image: Array, format: Format) -> bool:
    """Whether native code can use the array's own memory. Rows may lie any distance apart."""
    wanted = format.pixel_bytes, format.dtype.itemsize
    pairs = zip(image.shape[1:], image.strides[1:], wanted, strict=False)
    return image.dtype == format.dtype and all(n == 1 or got == step for n, got, step in pairs)


def copy_pixels(launcher: Launcher, source: Array, destination: Array) -> None:
    if source.dtype != destination.dtype or source.size < _PIXELS_EACH:
        with np.errstate(all="ignore"):
            destination[...] = source
        return
    source, destination = np.atleast_3d(source, destination)
    height, width, count = source.shape
    addresses = address_of(source), address_of(destination)
    job = _CopyJob((), height, width, *addresses, source.strides, destination.strides)
    worker = copy_strided(element=np.dtype(f"u{source.itemsize}"), channels=count)
    launcher.run(worker, job, launcher.workers(height * width, _PIXELS_EACH))


def packed_copy(launcher: Launcher, image: Array, format: Format) -> Array:
    copy = np.empty(image.shape, format.dtype)
    copy_pixels(launcher, image, copy)
    return copy
