"""Images, and the files that they come from."""

import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.limits import MAX_MODEL_TEXELS, MAX_SIZE
from softrhi.scene import checks
from softrhi.scene.checks import Array

# Pillow hands some other formats to outside programs, which a model must not be able to start.
_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "DDS", "TGA")

K = TypeVar("K")


class Image:
    """8-bit RGBA pixels, row 0 on top. Textures that share an image share its upload."""

    def __init__(self, pixels: "ArrayLike | PIL.Image.Image") -> None:
        if isinstance(pixels, PIL.Image.Image):
            # Pillow clips 16-bit grey on conversion, where it should scale.
            deep = pixels.mode.startswith("I")
            pixels = (np.asarray(pixels) >> 8).astype(np.uint8) if deep else pixels.convert("RGBA")
            given = np.asarray(pixels)
        else:
            given = np.array(pixels)
        if given.dtype != np.uint8:
            raise rhi.ArgumentTypeError(f"an image must be uint8, not {given.dtype}")
        if not given.size or given.ndim < 2 or given.shape[2:] not in [(), (2,), (3,), (4,)]:
            raise rhi.ValidationError(
                f"an image must have shape (h, w) or (h, w, 2 to 4), not {given.shape}"
            )
        if given.shape[2:] != (4,):
            given = np.asarray(PIL.Image.fromarray(given).convert("RGBA"))
        given.flags.writeable = False
        self.pixels: Array = given

    @staticmethod
    def of(source: "Image | ArrayLike | PIL.Image.Image") -> "Image":
        return source if isinstance(source, Image) else Image(source)


@contextmanager
def _opened(name: str, data: bytes) -> Iterator[PIL.Image.Image]:
    """Pillow reads only the header until it is asked for pixels."""
    try:
        with PIL.Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS) as picture:
            if max(picture.size) > MAX_SIZE:
                raise ValueError(f"a side is longer than {MAX_SIZE} pixels")
            yield picture
    except PIL.UnidentifiedImageError:
        raise rhi.ParseError(f"texture {name!r} is not an image in a known format") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise rhi.ParseError(f"texture {name!r} cannot be decoded: {error}") from None


def decode_image(name: str, data: bytes) -> Image:
    with _opened(name, data) as picture:
        return Image(picture)


def decode_images(files: Mapping[K, tuple[str, bytes]]) -> dict[K, Image]:
    """Decode named images side by side; Pillow lets go of the GIL."""
    pixels = 0
    for file in files.values():
        with _opened(*file) as picture:
            pixels += picture.width * picture.height
    checks.at_most("pixels of textures", pixels, MAX_MODEL_TEXELS)
    with ThreadPoolExecutor() as pool:
        try:
            images = pool.map(lambda file: decode_image(*file), files.values())
        except RuntimeError:  # No thread can start: memory is short, or the main one has ended.
            images = (decode_image(*file) for file in files.values())
        return dict(zip(files, images, strict=True))


def openexr() -> Any:
    try:
        import OpenEXR
    except ImportError:
        raise rhi.FileError("EXR files need a package: pip install 'OpenEXR>=3.5'") from None
    return OpenEXR


def decode_exr(name: str, data: bytes) -> Array:
    """Linear RGB or RGBA."""
    try:
        channels = openexr().File(io.BytesIO(data)).channels()
        pixels: Array = channels["RGB" if "RGB" in channels else "RGBA"].pixels
    except (RuntimeError, ValueError, KeyError):
        raise rhi.ParseError(f"{name}: it is not a whole EXR file with R, G and B") from None
    return pixels
