"""Image files that keep every bit: PNG where that is exact, and otherwise NumPy's .npy."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

import softrhi as rhi
from softrhi.scene.frame import write_atomically

Array = NDArray[Any]

SUFFIXES = (".png", ".npy")
_PICTURE_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF")
_PNG_BIT_DEPTH = 24  # the offset of that byte


def suffix_for(pixels: Array) -> str:
    if pixels.ndim == 2:
        fits = pixels.dtype in (np.bool_, np.uint8, np.uint16)
    else:
        fits = pixels.dtype == np.uint8 and pixels.shape[2:] in [(2,), (3,), (4,)]
    limit = PIL.Image.MAX_IMAGE_PIXELS or np.inf  # Pillow would not read a larger one back
    return ".png" if fits and pixels.shape[0] * pixels.shape[1] <= limit else ".npy"


def encode(pixels: Array) -> bytes:
    """The contents of a file with the suffix that `suffix_for` gives."""
    file = io.BytesIO()
    if suffix_for(pixels) == ".png":
        PIL.Image.fromarray(pixels).save(file, "PNG")
    else:
        np.save(file, pixels, allow_pickle=False)
    return file.getvalue()


def write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise rhi.FileError(f"{path.parent}: cannot make the folder: {error.strerror}") from None
    write_atomically(path, lambda file: file.write(data))


def read(path: Path) -> Array | dict[str, Array]:
    """A picture, an .npy file, or the arrays of an .npz file by name."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise rhi.FileError(f"{path}: cannot read it: {error.strerror}") from None
    if data.startswith(b"version https://git-lfs"):
        raise rhi.ParseError(f"{path} is a Git LFS pointer, not an image: run `git lfs pull`")
    try:
        return _decode(data)
    except Exception as error:  # Each decoder has its own exceptions, and neither lists them.
        raise rhi.ParseError(f"{path} is corrupt or cannot be read exactly: {error}") from None


def _decode(data: bytes) -> Array | dict[str, Array]:
    if not data:
        raise ValueError("it is empty")
    if data.startswith((b"\x93NUMPY", b"PK")):
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    try:
        # Only this reads a PNG's checksums, and it leaves the picture unusable.
        PIL.Image.open(io.BytesIO(data), formats=_PICTURE_FORMATS).verify()
    except PIL.UnidentifiedImageError:
        raise ValueError(f"it is not {', '.join(_PICTURE_FORMATS)}, .npy or .npz") from None
    with PIL.Image.open(io.BytesIO(data), formats=_PICTURE_FORMATS) as picture:
        if picture.format == "PNG" and data[_PNG_BIT_DEPTH] == 16 and picture.mode != "I;16":
            raise ValueError("Pillow drops the low bits of 16-bit colour; use an .npy file")
        if picture.format != "MPO" and getattr(picture, "is_animated", False):
            raise ValueError("it is an animation; compare its frames as an array")
        return from_pillow(picture)


def from_pillow(picture: PIL.Image.Image) -> Array:
    """Palettes and colour keys are expanded, since the indices alone say nothing."""
    if picture.mode in ("P", "PA", "RGB"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    elif picture.mode == "L" and picture.has_transparency_data:
        picture = picture.convert("LA")
    pixels = np.asarray(picture)
    return pixels.view(np.uint8) != 0 if picture.mode == "1" else pixels  # Its true is 255.
