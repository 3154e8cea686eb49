"""How vertices become primitives, and primitives become fragments."""

from dataclasses import dataclass, replace

from softrhi.state.values import Choice, flag, freeze, number


class Topology(Choice):
    POINT_LIST = "point-list"
    LINE_LIST = "line-list"
    LINE_STRIP = "line-strip"
    TRIANGLE_LIST = "triangle-list"
    TRIANGLE_STRIP = "triangle-strip"

    @property
    def corners(self) -> int:
        """The vertices of one primitive."""
        return {"point": 1, "line": 2, "triangle": 3}[self.partition("-")[0]]

    @property
    def step(self) -> int:
        """The vertices from the start of one primitive to the start of the next."""
        return 1 if self.endswith("strip") else self.corners


class Cull(Choice):
    NONE = "none"
    FRONT = "front"
    BACK = "back"


class FrontFace(Choice):
    """The winding of a front face as the picture shows it."""

    CCW = "ccw"
    CW = "cw"


class Fill(Choice):
    SOLID = "solid"
    WIREFRAME = "wireframe"


@dataclass(frozen=True, init=False)
class RasterizerState:
    """A positive depth bias moves a triangle away from the camera, on reversed-Z devices too.

    The bias is `depth_bias` steps of the depth format plus `depth_bias_slope_scale` times the
    triangle's depth slope, limited by `depth_bias_clamp` unless that is 0.
    """

    cull: Cull
    front_face: FrontFace
    fill: Fill
    depth_clamp: bool
    depth_bias: float
    depth_bias_slope_scale: float
    depth_bias_clamp: float
    conservative: bool
    rectangular_lines: bool
    unsnapped_interpolation: bool

    def __init__(
        self,
        cull: str = "none",
        front_face: str = "ccw",
        fill: str = "solid",
        depth_clamp: bool = False,
        depth_bias: float = 0.0,
        depth_bias_slope_scale: float = 0.0,
        depth_bias_clamp: float = 0.0,
        conservative: bool = False,
        rectangular_lines: bool = False,
        unsnapped_interpolation: bool = False,
    ) -> None:
        freeze(
            self,
            cull=Cull.parse("cull", cull),
            front_face=FrontFace.parse("front_face", front_face),
            fill=Fill.parse("fill", fill),
            depth_clamp=flag("depth_clamp", depth_clamp),
            depth_bias=number("depth_bias", depth_bias),
            depth_bias_slope_scale=number("depth_bias_slope_scale", depth_bias_slope_scale),
            depth_bias_clamp=number("depth_bias_clamp", depth_bias_clamp),
            conservative=flag("conservative", conservative),
            rectangular_lines=flag("rectangular_lines", rectangular_lines),
            unsnapped_interpolation=flag("unsnapped_interpolation", unsnapped_interpolation),
        )

    def with_front_face(self, front_face: str) -> "RasterizerState":
        """The state that culls the same triangles, with this winding called front."""
        winding = FrontFace.parse("front_face", front_face)
        if winding is self.front_face:
            return self
        cull = {Cull.FRONT: Cull.BACK, Cull.BACK: Cull.FRONT}.get(self.cull, Cull.NONE)
        return replace(self, front_face=winding, cull=cull)
