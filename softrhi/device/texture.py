"""Textures: immutable copies of NumPy images, each with a sampler state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from softrhi.device.arrays import Array, allocating, as_image
from softrhi.dialects import sampler_state
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.memory import address_of
from softrhi.limits import MAX_SIZE
from softrhi.state.formats import FORMATS, Format, find_format
from softrhi.state.sampler import SamplerState
from softrhi.state.values import flag
from softrhi.texel.codec import ALPHA
from softrhi.texel.layout import Storage, level_sizes
from softrhi.texel.mipmaps import downsample, round_to_format
from softrhi.texel.sampling import describe, texture_key

_CALL = "create_texture"
_DEFAULT_SAMPLER = SamplerState()
_ENCODING_OF_DTYPE = {
    "uint8": "8unorm",
    "int8": "8snorm",
    "uint16": "16unorm",
    "int16": "16snorm",
    "uint32": "32uint",
    "int32": "32sint",
    "float16": "16float",
    "float32": "32float",
    "float64": "32float",
}


class Texture:
    """An image for shaders to sample, from `Device.create_texture`. It never changes."""

    def __init__(self, storage: Storage, sampler: SamplerState, reversed_z: bool) -> None:
        self._storage, self._reversed_z = storage, reversed_z
        self._sampler = sampler
        self._key = texture_key(storage, sampler, reversed_z)
        self._pairs = storage.pairs if self._key.paired else None
        self._descriptor = describe(storage, self._pairs, sampler)

    @property
    def _descriptor_address(self) -> int:
        return address_of(self._descriptor)

    @property
    def width(self) -> int:
        return self._storage.width

    @property
    def height(self) -> int:
        return self._storage.height

    @property
    def format(self) -> str:
        return self._storage.format.name

    @property
    def levels(self) -> int:
        return self._storage.levels

    @property
    def sampler(self) -> SamplerState:
        return self._sampler

    def with_sampler(self, state: object) -> Texture:
        """The same texels, not a copy of them, sampled another way."""
        return Texture(self._storage, sampler_state(state), self._reversed_z)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must describe its own texels: a descriptor holds their address."""
        return Texture, (self._storage, self._sampler, self._reversed_z)

    def __repr__(self) -> str:
        return f"<Texture {self.width}x{self.height} {self.format}, levels={self.levels}>"


def make_texture(
    array: ArrayLike,
    format: str | None = None,
    mipmaps: bool | Sequence[ArrayLike] = False,
    sampler: SamplerState | None = None,
    reversed_z: bool = False,
) -> Texture:
    """`mipmaps` is whether to make a full chain, or a list of the levels after the first."""
    images = [_as_level(f"{_CALL}: the array", array)]
    height, width, _ = images[0].shape
    chosen = (
        _default_format(images[0]) if format is None else find_format(f"{_CALL}: format", format)
    )
    check_texels(f"{_CALL}: the array", images[0], chosen)
    sizes = level_sizes(width, height)
    if isinstance(mipmaps, list | tuple):
        images += _given_levels(mipmaps, sizes, chosen)
        levels = len(images)
    elif not flag(f"{_CALL}: mipmaps, unless a list of arrays,", mipmaps):
        levels = 1
    elif chosen.is_integer:
        raise ValidationError(
            f"{_CALL}: {chosen.name} holds integers, which cannot be filtered into mipmaps; "
            "give mipmaps a list of arrays"
        )
    else:
        levels = len(sizes)
    with allocating(_CALL):
        storage = _store(images, chosen, levels)
    return Texture(storage, _DEFAULT_SAMPLER if sampler is None else sampler, reversed_z)


def _as_level(what: str, array: ArrayLike) -> Array:
    """An array of shape (height, width, channels)."""
    image = as_image(what, array)
    height, width = image.shape[:2]
    if not (1 <= width <= MAX_SIZE and 1 <= height <= MAX_SIZE):
        raise ValidationError(f"{what} is {width}x{height}; each side must be 1 to {MAX_SIZE}")
    return np.atleast_3d(image)


def _default_format(image: Array) -> Format:
    if image.dtype.name not in _ENCODING_OF_DTYPE:
        raise ArgumentTypeError(
            f"{_CALL}: {image.dtype} implies no format; give format=, or convert the array to one "
            f"of {', '.join(_ENCODING_OF_DTYPE)}"
        )
    channels = {1: "r", 2: "rg"}.get(image.shape[2], "rgba")
    return FORMATS[channels + _ENCODING_OF_DTYPE[image.dtype.name]]


def check_texels(what: str, image: Array, format: Format) -> None:
    channels = image.shape[2]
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
        highest = format.max_code(channel)
        lowest = -highest - 1 if format.is_signed else 0
        if possible.min < lowest or possible.max > highest:
            for code in (image[..., channel].min(), image[..., channel].max()):
                if not lowest <= int(code) <= highest:
                    raise ValidationError(
                        f"{what} has {code} in channel {channel}, "
                        f"where {format.name} holds {lowest} to {highest}"
                    )


def _given_levels(
    arrays: Sequence[ArrayLike], sizes: list[tuple[int, int]], format: Format
) -> list[Array]:
    if len(arrays) >= len(sizes):
        raise ValidationError(
            f"{_CALL}: mipmaps lists {len(arrays)} levels, but only {len(sizes) - 1} can follow "
            "the array, which is level 0"
        )
    images = []
    for index, (array, (width, height)) in enumerate(zip(arrays, sizes[1:], strict=False)):
        what = f"{_CALL}: mipmaps[{index}]"
        images.append(image := _as_level(what, array))
        if image.shape[:2] != (height, width):
            raise ValidationError(
                f"{what} is {image.shape[1]}x{image.shape[0]}, "
                f"but level {index + 1} must be {width}x{height}"
            )
        check_texels(what, image, format)
    return images


def _store(images: list[Array], format: Format, levels: int) -> Storage:
    """Copy the images in, and make the levels that follow them."""
    height, width, _ = images[0].shape
    storage = Storage.allocate(format, width, height, levels)
    for level, image in enumerate(images):
        _copy(image, storage.image(level), format)
    round_to_format(storage)
    for level in range(len(images), levels):
        downsample(storage, level)
    storage.fill_aprons()
    return storage


def _copy(image: Array, destination: Array, format: Format) -> None:
    with np.errstate(over="ignore", invalid="ignore"):  # a float that is too large becomes infinite
        if image.shape == destination.shape:
            destination[...] = image
            return
        for channel in range(3):  # much faster than NumPy's inner loop over three elements
            destination[..., channel] = image[..., channel]
    destination[..., ALPHA] = format.max_code(ALPHA) if format.is_normalized else 1
