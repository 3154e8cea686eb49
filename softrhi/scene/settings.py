"""What a picture may be asked for, with the defaults that give a good one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import softrhi as rhi
from softrhi.limits import MAX_SIZE
from softrhi.scene import checks, colors
from softrhi.scene.camera import Camera, Orbit, flattering_orbit
from softrhi.scene.frame import OUTPUTS
from softrhi.scene.graph import Scene
from softrhi.scene.lights import Environment, Light
from softrhi.scene.pose import Pose

TONE_MAPS = ("neutral", "aces", "reinhard", "none")


@dataclass(frozen=True, eq=False)
class Settings:
    """The arguments of `render`, checked. docs/scenes.md says what each one does."""

    size: tuple[int, int] = (800, 600)
    camera: Camera | Orbit | int | str | None = None
    samples: int = 4
    outputs: Sequence[str] = ("color",)
    lights: Sequence[Light] | None = None
    environment: Environment | str | None = "auto"
    shadows: bool = False
    tone_map: str = "neutral"
    exposure: float = 1.0
    background: Any = "transparent"
    time: float | None = None
    animation: int | str = 0
    point_size: float = 3.0

    def __post_init__(self) -> None:
        checked = vars(self)
        checked["size"] = tuple(checks.array("size", self.size, (2,), np.int64).tolist())
        for side in self.size:
            checks.number("each side of size", side, 1, MAX_SIZE)
        outputs = checks.listed(self.outputs)
        checked["outputs"] = tuple(checks.choice("an output", name, OUTPUTS) for name in outputs)
        checks.choice("samples", self.samples, (1, 2, 4, 8))
        checks.choice("tone_map", self.tone_map, TONE_MAPS)
        checks.number("exposure", self.exposure, 0)
        checks.positive("point_size", self.point_size)
        checked["background"] = colors.rgba("background", self.background)
        if self.time is not None:
            checks.number("time", self.time)
        if self.lights is not None:
            lights = checks.listed(self.lights)
            checked["lights"] = tuple(checks.instance("a light", light, Light) for light in lights)
        if not isinstance(self.environment, Environment | None) and not (
            isinstance(self.environment, str) and self.environment == "auto"
        ):
            checked["environment"] = Environment(self.environment)
        if not isinstance(self.camera, Camera | Orbit | int | np.integer | str | None):
            raise rhi.ArgumentTypeError(
                "camera must be a Camera, an Orbit, or the number or name of one of the scene's, "
                f"not {type(self.camera).__name__}"
            )

    def choose_camera(self, scene: Scene, pose: Pose) -> Camera:
        camera = self.camera
        if camera is None:
            camera = 0 if pose.cameras else flattering_orbit(pose.hull, scene.up)
        if isinstance(camera, Orbit):
            return camera.around(pose.hull, scene.up, self.size)
        return camera if isinstance(camera, Camera) else pose.camera(camera)

    def choose_lighting(self, pose: Pose, camera: Camera) -> tuple[list[Light], Environment | None]:
        """Where there are lamps, the studio dims to a fill light. Shadows need a lamp."""
        lights = list(pose.lights if self.lights is None else self.lights)
        if self.shadows and not lights and self.lights is None:
            lights = [_KEY_LIGHT.placed(camera.pose)]
        if isinstance(self.environment, str):
            return lights, _FILL if lights else _STUDIO
        return lights, self.environment


_STUDIO, _FILL = Environment("studio"), Environment("studio", 0.35)
_KEY_LIGHT = Light(direction=(0.55, -0.6, -0.58), intensity=2.4)
