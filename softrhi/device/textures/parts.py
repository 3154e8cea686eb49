"""Checking the aspects, levels, layers and boxes that name part of a texture."""

from collections.abc import Sequence
from typing import Any

from softrhi.device.textures.plane import Box, Plane
from softrhi.device.textures.resource import Resource
from softrhi.device.textures.view import View
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.limits import MAX_SIZE
from softrhi.state.dimension import CUBE_FACES, Dimension
from softrhi.state.formats import Format, find_format
from softrhi.state.values import Choice, integer
from softrhi.texel.descriptor import Part


class Aspect(Choice):
    ALL = "all"
    DEPTH = "depth-only"
    STENCIL = "stencil-only"


def planes_of(
    call: str, resource: Resource, planes: tuple[Plane, ...], aspect: str
) -> tuple[Plane, ...]:
    """Those among `planes` that an aspect names."""
    match Aspect.parse(f"{call}: aspect", aspect):
        case Aspect.DEPTH:
            planes = tuple(plane for plane in planes if plane.format.depth)
        case Aspect.STENCIL:
            planes = tuple(plane for plane in planes if plane is resource.stencil)
    if not planes:
        raise ValidationError(f"{call}: this {resource.format.name} texture has no {aspect} aspect")
    return planes


def twin_format(call: str, own: Format, name: str | None) -> Format:
    wanted = own if name is None else find_format(f"{call}: format", name)
    if wanted.without_srgb != own.without_srgb:
        raise ValidationError(f"{call}: {own.name} cannot be seen as {wanted.name}")
    return wanted


def triple(what: str, value: Any, lowest: int, padding: Sequence[int]) -> list[int]:
    """Up to three integers, of which `padding` has those that are left out."""
    if not isinstance(value, Sequence) and getattr(value, "ndim", 0) != 1:
        raise ArgumentTypeError(f"{what} must be one to three integers, not {value!r}")
    if not 1 <= len(value) <= 3:
        raise ValidationError(f"{what} must be one to three integers, not {len(value)}")
    return [*(integer(what, each, lowest, MAX_SIZE) for each in value), *padding[len(value) :]]


def box_in(
    call: str, view: View, level: int, origin: object = (0, 0, 0), size: object = None
) -> Box:
    """In the plane's own numbers. Without a size it takes all that follows the origin."""
    part = view.part
    level = part.levels[integer(f"{call}: level", level, 0, len(part.levels) - 1)]
    width, height, layers = view.plane.extent.size(level)
    sides = range(width), range(height), range(layers)[part.layers.start : part.layers.stop]
    firsts = triple(f"{call}: origin", origin, 0, (0, 0, 0))
    room = [len(side) - first for side, first in zip(sides, firsts, strict=True)]
    counts = room if size is None else triple(f"{call}: size", size, 0, (1, 1, 1))
    if not all(0 <= count <= most for count, most in zip(counts, room, strict=True)):
        asked = "" if size is None else f"size {tuple(counts)} at "
        raise ValidationError(
            f"{call}: {asked}origin {tuple(firsts)} does not fit "
            f"in a level of size {tuple(map(len, sides))}"
        )
    return Box(level, *(side[a : a + n] for side, a, n in zip(sides, firsts, counts, strict=True)))


def misfit(dimension: Dimension, width: int, height: int, layers: int) -> str | None:
    """What a dimension needs that this size lacks."""
    if dimension is Dimension.D1 and (height, layers) != (1, 1):
        return "one row and one layer"
    if dimension is Dimension.D2 and layers != 1:
        return "one layer"
    if dimension is Dimension.CUBE and (width, layers) != (height, CUBE_FACES):
        return "six square layers"
    if dimension is Dimension.CUBE_ARRAY and (width != height or layers % CUBE_FACES):
        return "six square layers for each cube"
    return None


def check_fit(call: str, dimension: Dimension, *size: int) -> None:
    if needed := misfit(dimension, *size):
        raise ValidationError(f"{call}: dimension {dimension!r} needs {needed}, not size {size}")


def _some(what: str, whole: range, first: int, count: int | None) -> range:
    rest = whole[integer(f"view: first_{what}", first, 0, len(whole) - 1) :]
    return rest if count is None else rest[: integer(f"view: {what}s", count, 1, len(rest))]


def narrow(
    view: View,
    dimension: str | None,
    first_level: int,
    levels: int | None,
    first_layer: int,
    layers: int | None,
) -> Part:
    """The part of a view that another takes. Without a dimension it keeps its own, if that fits."""
    own, extent = view.part, view.plane.extent
    wanted = own.dimension if dimension is None else Dimension.parse("view: dimension", dimension)
    if wanted.axes != own.dimension.axes or (view.plane.samples > 1 and wanted != own.dimension):
        raise ValidationError(f"view: this {own.dimension} texture cannot be seen as {wanted}")
    chain = _some("level", own.levels, first_level, levels)
    if extent.is_volume or view.plane.samples > 1:
        integer("view: first_layer", first_layer, 0, 0)
        integer("view: layers", 1 if layers is None else layers, 1, 1)
        return own._replace(levels=chain)
    if layers is None and dimension is not None and not wanted.is_array:
        layers = CUBE_FACES if wanted.is_cube else 1
    stack = _some("layer", own.layers, first_layer, layers)
    size = extent.width, extent.height, len(stack)
    if dimension is None and misfit(wanted, *size):
        wanted = Dimension.D2 if len(stack) == 1 else Dimension.D2_ARRAY
    check_fit("view", wanted, *size)
    return Part(own.format, wanted, chain, stack)
