"""All the fixed-function state of a draw, as one value."""

from dataclasses import dataclass, field, replace

from softrhi.state.blend import BlendState
from softrhi.state.depth_stencil import DepthStencilState
from softrhi.state.rasterizer import RasterizerState
from softrhi.state.values import instance

GEOMETRY_QUEUE = 2000


@dataclass(frozen=True)
class RenderState:
    """`name` and `queue` are labels for whoever orders the draws, and take no part in `==`."""

    blend: BlendState = field(default_factory=BlendState)
    depth_stencil: DepthStencilState = field(default_factory=DepthStencilState)
    rasterizer: RasterizerState = field(default_factory=RasterizerState)
    name: str = field(default="", compare=False)
    queue: int = field(default=GEOMETRY_QUEUE, compare=False)

    def __post_init__(self) -> None:
        instance("blend", self.blend, BlendState)
        instance("depth_stencil", self.depth_stencil, DepthStencilState)
        instance("rasterizer", self.rasterizer, RasterizerState)

    @property
    def parts(self) -> tuple[BlendState, DepthStencilState, RasterizerState]:
        return self.blend, self.depth_stencil, self.rasterizer

    def with_front_face(self, front_face: str) -> "RenderState":
        """The state that culls and stencils the same triangles, with this winding called front."""
        rasterizer = self.rasterizer.with_front_face(front_face)
        if rasterizer is self.rasterizer:
            return self
        tests = self.depth_stencil
        return replace(
            self,
            rasterizer=rasterizer,
            depth_stencil=replace(
                tests, stencil_front=tests.stencil_back, stencil_back=tests.stencil_front
            ),
        )
