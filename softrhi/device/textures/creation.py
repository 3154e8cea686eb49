"""Making textures: empty, or from an array and its mipmaps."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from numpy.typing import ArrayLike

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.device.textures.parts import box_in, check_fit, triple
from softrhi.device.textures.resource import check_texel_count, make_resource
from softrhi.device.textures.texel_arrays import as_texels, store_texels
from softrhi.device.textures.texture import Texture, Triple
from softrhi.device.textures.view import DEFAULT_SAMPLER, View
from softrhi.dialects import sampler_state
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.launch import Launcher
from softrhi.limits import MAX_LAYERS, MAX_SIZE
from softrhi.state.dimension import CUBE_FACES, Dimension
from softrhi.state.formats import FORMATS, Format, find_format
from softrhi.state.values import flag, integer
from softrhi.texel.descriptor import Part
from softrhi.texel.layout import Extent

_CALL = "create_texture"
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


class TextureMaker(NamedTuple):
    """What a device gives to its textures."""

    launcher: Launcher
    reversed_z: bool

    def empty(
        self, size: Triple, format: str, dimension: str, levels: int, samples: int, sampler: object
    ) -> Texture:
        call = "create_empty_texture"
        shape = Dimension.parse(f"{call}: dimension", dimension)
        width, height, layers = triple(
            f"{call}: size", size, 1, (1, 1, CUBE_FACES if shape.is_cube else 1)
        )
        if shape is Dimension.D2 and layers > 1:
            shape = Dimension.D2_ARRAY
        extent = Extent(width, height, layers, is_volume=shape is Dimension.D3)
        extent = extent._replace(levels=integer(f"{call}: levels", levels, 1, extent.full_chain))
        chosen = find_format(f"{call}: format", format)
        return self._create(call, chosen, shape, extent, samples, sampler)

    def from_array(
        self,
        array: ArrayLike,
        format: str | None,
        mipmaps: bool | Sequence[ArrayLike],
        sampler: object,
        dimension: str,
    ) -> Texture:
        """`mipmaps` is whether to make a full chain, or a list of the levels after the first."""
        shape, what = Dimension.parse(f"{_CALL}: dimension", dimension), f"{_CALL}: the array"
        first = _as_level(what, array, shape)
        chosen = (
            _default_format(first) if format is None else find_format(f"{_CALL}: format", format)
        )
        layers, height, width, _ = first.shape
        extent = Extent(width, height, layers, is_volume=shape is Dimension.D3)
        given = {what: first}
        if isinstance(mipmaps, list | tuple):
            given |= _given_levels(mipmaps, extent, shape)
            levels = len(given)
        elif not flag(f"{_CALL}: mipmaps, unless a list of arrays,", mipmaps):
            levels = 1
        elif chosen.is_integer:
            raise ValidationError(
                f"{_CALL}: {chosen.name} holds integers, which cannot be filtered into mipmaps; "
                "give mipmaps a list of arrays"
            )
        else:
            levels = extent.full_chain
        texture = self._create(_CALL, chosen, shape, extent._replace(levels=levels), 1, sampler)
        view = texture._view
        with allocating(_CALL):
            for level, (name, images) in enumerate(given.items()):
                texels = as_texels(name, images, chosen)
                view.plane.write(box_in(_CALL, view, level), partial(store_texels, chosen, texels))
            view.plane.make_levels(range(len(given), levels))
        return texture

    def _create(
        self,
        call: str,
        format: Format,
        dimension: Dimension,
        extent: Extent,
        samples: int,
        sampler: object,
    ) -> Texture:
        state = DEFAULT_SAMPLER if sampler is None else sampler_state(sampler)
        resource = make_resource(call, format, extent, samples, self.launcher, self.reversed_z)
        samples = resource.pixels.samples
        integer(f"{call}: the number of layers", extent.layers, 1, MAX_LAYERS)
        check_fit(call, dimension, *extent.size(0))
        check_texel_count(call, extent, samples)
        if samples > 1 and (dimension, extent.levels) != (Dimension.D2, 1):
            raise ValidationError(f"{call}: a multisampled texture is 2d, with one layer and level")
        part = Part(format, dimension, range(extent.levels), range(extent.layers * samples))
        view = View(resource.pixels, part, self.reversed_z)
        return Texture(resource, {}, resource.planes, view, state)


def _as_level(what: str, value: ArrayLike, dimension: Dimension) -> Array:
    """An array by layer, row, column and channel."""
    array, axes = as_numbers(what, value), dimension.array_axes
    if array.ndim < axes or array.shape[axes:] not in [(), (1,), (2,), (3,), (4,)]:
        names = ", ".join(["layers", "height", "width"][-axes:])
        raise ValidationError(
            f"{what} must have shape ({names}) or ({names}, 1 to 4), not {array.shape}"
        )
    if not all(1 <= side <= MAX_SIZE for side in array.shape[:axes]):
        size = _in_words(array.shape[:axes][::-1])
        raise ValidationError(f"{what} is {size}; each side must be 1 to {MAX_SIZE}")
    with_channels = array if array.ndim > axes else array[..., None]
    return with_channels[(None,) * (3 - axes)]


def _in_words(size: Sequence[int]) -> str:
    return "x".join(map(str, size))


def _default_format(images: Array) -> Format:
    if images.dtype.name not in _ENCODING_OF_DTYPE:
        raise ArgumentTypeError(
            f"{_CALL}: {images.dtype} implies no format; give format=, or convert the array to one "
            f"of {', '.join(_ENCODING_OF_DTYPE)}"
        )
    channels = {1: "r", 2: "rg"}.get(images.shape[-1], "rgba")
    return FORMATS[channels + _ENCODING_OF_DTYPE[images.dtype.name]]


def _given_levels(
    arrays: Sequence[ArrayLike], extent: Extent, dimension: Dimension
) -> dict[str, Array]:
    """Each by the name that an error would give it."""
    if len(arrays) >= extent.full_chain:
        raise ValidationError(
            f"{_CALL}: mipmaps lists {len(arrays)} levels, but only {extent.full_chain - 1} can "
            "follow the array, which is level 0"
        )
    levels, axes = {}, dimension.array_axes
    for level, array in enumerate(arrays, 1):
        what = f"{_CALL}: mipmaps[{level - 1}]"
        levels[what] = _as_level(what, array, dimension)
        found, needed = levels[what].shape[2::-1][:axes], extent.size(level)[:axes]
        if found != needed:
            raise ValidationError(
                f"{what} is {_in_words(found)}, but level {level} must be {_in_words(needed)}"
            )
    return levels
