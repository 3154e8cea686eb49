"""What a pipeline leaves open, and takes from a pass, a draw and the commands between draws."""

from typing import NamedTuple

from softrhi.pipeline.fragment_key import Instruments
from softrhi.texel.descriptor import TextureKey


class PassContext(NamedTuple):
    """What a pipeline takes from a pass and its device."""

    color_formats: tuple[str | None, ...]
    depth_format: str | None
    samples: int
    is_deferred: bool
    read_only: frozenset[str]  # of "depth" and "stencil"
    reversed_z: bool
    instruments: Instruments


class InputLayout(NamedTuple):
    """How a draw's attributes and indices are laid out."""

    per_instance: tuple[str, ...] = ()
    formats: tuple[tuple[str, str], ...] = ()  # of the attributes that are views, by name
    lists_strips: bool = False  # the strips have been turned into a list


class DrawContext(NamedTuple):
    """What it takes from a draw."""

    textures: tuple[tuple[TextureKey, ...], ...]  # of each stage
    inputs: InputLayout


class DynamicState(NamedTuple):
    """What commands set between draws."""

    viewport: tuple[float, float, float, float, float, float]
    scissor: tuple[int, int, int, int]  # left, top, right and bottom, exclusive
    blend_constant: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    stencil_reference: int | None = None
    query: int = 0  # the address of an open occlusion query's count
