"""Whatever a test compares, as arrays.

A scene's frame and a depth-stencil target hold several images. Each is a plane with a name, and a
lone image is the plane named "".
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

import softrhi as rhi
from softrhi.scene.frame import OUTPUTS, Frame
from softrhi.state.formats import Format
from softrhi.testing import files
from softrhi.testing.files import Array


class Image(NamedTuple):
    pixels: Array
    format: Format | None = None  # known for a target or a texture

    @property
    def grid(self) -> Array:
        """The pixels as (rows, columns, channels), with any layers one below another."""
        pixels = self.pixels
        has_channels = pixels.ndim == 4 or (pixels.ndim == 3 and pixels.shape[2] <= 4)
        if not (self.format.channels > 1 if self.format else has_channels):
            pixels = pixels[..., np.newaxis]
        return pixels.reshape(-1, *pixels.shape[-2:])


def planes_of(what: str, source: Any) -> dict[str, Image]:
    if isinstance(source, str | os.PathLike):
        what, source = str(source), files.read(Path(source))
        if isinstance(source, dict) and _is_saved_frame(source):
            source = {name: source[name] for name in OUTPUTS if name in source}
    if isinstance(source, Frame):
        source = source.arrays
    if isinstance(source, Mapping) and source:
        return {str(name): _image(f"{what}: {name}", plane) for name, plane in source.items()}
    image = _image(what, source)
    if image.format and image.format.stencil and hasattr(source, "read_stencil"):
        stencil = Image(source.read_stencil())
        return {"depth": image, "stencil": stencil} if image.format.depth else {"": stencil}
    return {"": image}


def _is_saved_frame(arrays: Mapping[str, Array]) -> bool:
    """Such a file has the camera and the objects' names beside the images."""
    return "objects" in arrays and arrays["objects"].dtype.kind == "U"


def _image(what: str, source: Any) -> Image:
    format = None
    if isinstance(source, PIL.Image.Image):
        source = files.from_pillow(source)
    elif hasattr(source, "read") and getattr(source, "format", None) in rhi.FORMATS:
        source, format = source.read(), rhi.FORMATS[source.format]
    try:
        pixels = np.asarray(source)
    except ValueError as error:
        raise rhi.ValidationError(f"{what} is not an image: {error}") from None
    if pixels.dtype.kind not in "buif" or pixels.itemsize > 8:
        given = pixels.dtype if isinstance(source, np.ndarray) else type(source).__name__
        raise rhi.ArgumentTypeError(
            f"{what} must be an array of real numbers, a render target, a texture, a frame or a "
            f"path, not {given}"
        )
    if not (1 <= pixels.ndim <= 4 and pixels.size):
        raise rhi.ValidationError(
            f"{what} must have pixels, in the shape (height, width), (height, width, channels) or "
            f"(layers, height, width, channels), not {pixels.shape}"
        )
    return Image(np.array(pixels, pixels.dtype.newbyteorder("="), order="C"), format)
