"""What a renderer is asked to do, in terms that OpenGL and WebGPU can follow too."""

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

import softrhi as rhi

Size = tuple[int, int]  # width, height
Color = tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Mesh:
    position: NDArray[Any]  # float32 (n, 4), in clip space
    color: NDArray[Any]  # float32 (n, 4)
    uv: NDArray[Any]  # float32 (n, 2)
    indices: NDArray[Any]  # uint32, flat
    topology: str = "triangle-list"

    @property
    def attributes(self) -> dict[str, NDArray[Any]]:
        return {"position": self.position, "color": self.color, "uv": self.uv}


@dataclass(frozen=True, eq=False)
class Texture:
    texels: NDArray[Any]
    format: str = "rgba8unorm"
    mipmaps: bool = False
    sampler: rhi.SamplerState = field(default_factory=rhi.SamplerState)


@dataclass(frozen=True, eq=False)
class Draw:
    mesh: Mesh
    blend: rhi.BlendState = field(default_factory=rhi.BlendState)
    shader: str = "color"  # a key of `shaders.SHADERS`
    texture: Texture | None = None
    depth_stencil: rhi.DepthStencilState = field(default_factory=rhi.DepthStencilState)
    rasterizer: rhi.RasterizerState = field(default_factory=rhi.RasterizerState)
    sample_mask: int = 0xFFFFFFFF
    pieces: int = 1  # the indices are drawn as this many equal ranges, one call for each
    multi_draw: bool = False  # or one call for all the ranges

    @property
    def ranges(self) -> list[tuple[int, int]]:
        """The first index and the index count of each piece."""
        count = len(self.mesh.indices) // self.pieces
        return [(piece * count, count) for piece in range(self.pieces)]


class Target(NamedTuple):
    format: str = "rgba8unorm"
    clear: Color = (0.2, 0.4, 0.6, 1.0)


@dataclass(frozen=True, eq=False)
class Frame:
    """One pass: clear, draw, resolve if multisampled, and wait for the end."""

    size: Size
    draws: tuple[Draw, ...]
    targets: tuple[Target, ...] = (Target(),)
    depth_format: str | None = None
    clear_depth: float = 1.0
    samples: int = 1
    viewport: tuple[int, int, int, int, float, float] | None = None
    scissor: tuple[int, int, int, int] | None = None
    blend_constant: Color | None = None
    order: Literal["submission", "depth"] = "submission"
    occlusion_query: bool = False  # the frame also fetches the count of samples that passed
    read_back: bool = False  # the frame also copies its targets to arrays
    replayed: bool = False  # softrhi records the draws once, as a command list
    unseen_blend: bool = False  # each frame makes its pipelines, from the next of `unseen_draws`

    def unseen_draws(self) -> Iterator[tuple[Draw, ...]]:
        """The draws under thousands of blend states in turn, always in the same order."""
        factors = ["one", "src-alpha", "one-minus-src-alpha", "dst-alpha", "one-minus-dst-alpha"]
        factors += ["constant"]
        color_factors = [*factors, "src", "one-minus-src", "dst", "one-minus-dst"]
        color_factors += ["one-minus-constant", "src-alpha-saturated"]
        ops = ["add", "subtract", "reverse-subtract"]
        colors = itertools.product(color_factors, color_factors[:-1], ops)
        alphas = itertools.product(factors, factors, ops)
        equations = list(itertools.product(colors, alphas))
        random.Random(0).shuffle(equations)
        for color, alpha in equations:
            blend = rhi.BlendState([rhi.TargetBlend(*color, *alpha)])
            yield tuple(replace(draw, blend=blend) for draw in self.draws)


@dataclass(frozen=True, eq=False)
class Blend:
    """One premultiplied RGBA8 image merged into another, in place."""

    source: NDArray[Any]
    destination: NDArray[Any]
    blend: rhi.BlendState


@dataclass(frozen=True, eq=False)
class Composite:
    """A new RGBA8 image from two with straight alpha."""

    top: NDArray[Any]
    bottom: NDArray[Any]
    mode: str = "normal"


Work = Frame | Blend | Composite


class Picture(NamedTuple):
    format: str
    codes: NDArray[Any]  # the stored values, with a last axis of channels in RGBA order


class Job(NamedTuple):
    """Work that one renderer has uploaded and is ready to repeat.

    `pictures` gives "color0", "color1" and so on, and "occlusion" if there is a query. `samples`
    gives a frame's colour targets, "depth" and "stencil" unresolved, with a first axis of samples.
    """

    run: Callable[[], object]
    pictures: Callable[[], dict[str, Picture]]
    samples: Callable[[], dict[str, Picture]] | None = None
