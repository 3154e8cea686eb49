"""Light: from points and directions, in glTF's units, and from all around."""

import os
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import softrhi as rhi
from softrhi.scene import checks, colors
from softrhi.scene.checks import Array
from softrhi.scene.images import Image, decode_exr, decode_image
from softrhi.scene.transforms import move_directions, move_points, normalize

SKIES = ("studio", "outdoor", "uniform")


@dataclass(frozen=True, eq=False)
class Light:
    """A "directional" light in lux, or a "point" or "spot" light in candela.

    It shines along `direction`. A white matte surface that faces 3.14 lux shows as 1. A spot fades
    between its two `cone` angles, in degrees from its axis.
    """

    kind: str = "directional"
    _: KW_ONLY
    color: Any = (1.0, 1.0, 1.0)
    intensity: float = 3.0
    position: Any = (0.0, 0.0, 0.0)
    direction: Any = (0.0, 0.0, -1.0)
    range: float | None = None
    cone: tuple[float, float] = (0.0, 45.0)

    def __post_init__(self) -> None:
        checks.choice("a light's kind", self.kind, ("directional", "point", "spot"))
        checks.number("intensity", self.intensity, 0)
        inner, outer = checks.array("cone", self.cone, (2,))
        checks.number("the inner cone angle", inner, 0, checks.number("cone", outer, 0, 90.001))
        if self.range is not None:
            checks.positive("range", self.range)
        vars(self).update(
            color=colors.rgba("color", self.color),
            position=checks.array("position", self.position, (3,)),
            direction=normalize(checks.array("direction", self.direction, (3,))),
        )
        if not self.direction.any():
            raise rhi.ValidationError("a light's direction must not be zero")

    def placed(self, matrix: Array) -> Self:
        """This light inside a node with the world matrix `matrix`."""
        direction = move_directions(matrix, self.direction)
        return replace(
            self,
            position=move_points(matrix, self.position),
            direction=direction if direction.any() else self.direction,
        )


@dataclass(frozen=True, eq=False)
class Environment:
    """Light from all around, times `color` and `intensity`. It is not drawn as a background.

    `sky` is "studio" (soft boxes that follow the camera), "outdoor" (sun and sky, fixed in the
    world), "uniform" (plain ambient light), or an equirectangular panorama: linear floats or
    sRGB bytes.
    """

    sky: Any = "studio"
    intensity: float = 1.0
    color: Any = (1.0, 1.0, 1.0)

    def __post_init__(self) -> None:
        checks.number("intensity", self.intensity, 0)
        vars(self)["color"] = colors.rgba("color", self.color)
        if isinstance(self.sky, str):
            checks.choice("environment", self.sky, SKIES)
            return
        floats = getattr(self.sky, "dtype", None) in ("f2", "f4", "f8")
        linear = self.sky if floats else colors.decode_bytes(Image.of(self.sky).pixels)
        panorama = checks.array("a panorama", linear[..., :3], (None, None, 3), "f4")
        if not panorama.size:
            raise rhi.ValidationError("a panorama must not be empty")
        vars(self)["sky"] = panorama

    @classmethod
    def load(cls, path: str | os.PathLike[str], intensity: float = 1.0) -> Self:
        """A panorama from an EXR file, or from an 8-bit image such as a JPEG."""
        file = checks.path("the panorama", path)
        try:
            data = file.read_bytes()
        except OSError as error:
            raise rhi.FileError(f"{path}: {error.strerror}") from None
        is_exr = file.suffix.lower() == ".exr"
        return cls((decode_exr if is_exr else decode_image)(str(path), data), intensity)
