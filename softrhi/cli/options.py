"""The options that say how a model is read and pictured, which `render` and `warm` share."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from softrhi.scene import Camera, Orbit, Scene, Settings
    from softrhi.scene.checks import Array


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Numbers in one word, as `example` shows them."""

    def __init__(self, name: str, example: str, kind: type = float, optional: int = 0) -> None:
        self.name, self.example, self.kind, self.optional = name, example, kind, optional

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words, wanted = (re.split(r"\s*[,xX\u00d7]\s*", text) for text in (value, self.example))
        with suppress(ValueError):
            if 0 <= len(wanted) - len(words) <= self.optional:
                return tuple(map(self.kind, words))
        raise click.BadParameter(
            f"{value!r} is not {self.name}, such as {self.example}", ctx, param
        )


def _number_or_name(text: str) -> int | str:
    return int(text) if str(text).isdecimal() else text


_POINT = Numbers("X,Y,Z", "1,2.5,-3")
_CHOICE: dict[str, Any] = {"type": _number_or_name, "metavar": "NUMBER|NAME"}
_VIEW = ("orbit", "eye", "target", "fov", "orthographic")
_LIGHTING = ("suns", "environment", "environment_intensity")
_OPTIONS = [
    click.option("--size", type=Numbers("WIDTHxHEIGHT", "800x600", int), default="800x600"),
    click.option("--samples", type=click.Choice([1, 2, 4, 8]), default=4, help="Anti-aliasing."),
    click.option("--camera", help="One of the model's cameras.  [default: its first]", **_CHOICE),
    click.option("--orbit", type=Numbers("AZIMUTH,ELEVATION", "30,20"), help="Frame it from here."),
    click.option("--eye", type=_POINT, help="Put the camera here."),
    click.option("--target", type=_POINT, help="Look at this point.  [default: the middle]"),
    click.option("--fov", type=float, help="The vertical field of view in degrees.  [default: 30]"),
    click.option("--orthographic", is_flag=True, help="Draw without perspective."),
    click.option("--up", type=click.Choice(list("xyz"), False), help="[default: y, but z for STL]"),
    click.option(
        "--light",
        "suns",
        type=Numbers("X,Y,Z[,LUX]", "1,2,1,3", optional=1),
        multiple=True,
        help="A distant light from this direction, in place of the model's. Repeat it for more.",
    ),
    click.option(
        "--environment", default="auto", help="studio, outdoor, uniform, none or a panorama file."
    ),
    click.option("--environment-intensity", type=float, help="[default: 1]"),
    click.option("--shadows", is_flag=True, help="Lights cast shadows."),
    click.option("--tone-map", default="neutral", help="neutral, aces, reinhard or none."),
    click.option("--exposure", type=float, default=1.0, help="Multiplies all light."),
    click.option(
        "--background", default="transparent", help='A colour, such as white or "#203040".'
    ),
    click.option(
        "--time", type=float, help="Seconds into the animation.  [default: the rest pose]"
    ),
    click.option("--animation", default=0, help="The animation to play.", **_CHOICE),
    click.option("--point-size", type=float, default=3.0, help="In pixels."),
    click.option("--root", type=Path, help="Another folder whose files the model may read."),
    click.option(
        "--materials/--no-materials", default=True, help="Without them, it is plain grey."
    ),
]


def picture_options(command: Callable[..., None]) -> Callable[..., None]:
    return reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), command)


class Picture:
    """What those options ask for. It pickles, so that workers can `load` with it."""

    def __init__(self, root: Path | None, materials: bool, up: str | None, **options: Any) -> None:
        self._root, self._materials, self._up = root and root.absolute(), materials, up
        self._view = {name: options.pop(name) for name in _VIEW}
        self._lighting = [options.pop(name) for name in _LIGHTING]
        self._plain = options
        self._new_camera = any(v is not None and v is not False for v in self._view.values())
        if self._new_camera and options["camera"] is not None:
            raise click.UsageError("--camera cannot go with options that make a new camera")

    def load(self, model: Path | None) -> "Scene":
        from softrhi.scene import load, showcase

        scene = load(model, root=self._root, materials=self._materials) if model else showcase()
        if self._up:
            scene.up = _axis(self._up)
        return scene

    def settings(self, outputs: Sequence[str], scene: "Scene | None" = None) -> "Settings":
        """Without a `scene`, the settings are for any model."""
        from softrhi.scene import Settings

        settings = self._plain | _lighting(*self._lighting)
        if self._new_camera:
            settings["camera"] = self._camera(scene, **self._view)
        return Settings(outputs=outputs, **settings)

    def _camera(
        self,
        scene: "Scene | None",
        orbit: Any,
        eye: Any,
        target: Any,
        fov: float | None,
        orthographic: bool,
    ) -> "Camera | Orbit":
        from softrhi.scene import Camera, Orbit, bounds

        fov = Orbit.fov if fov is None else fov
        if eye is None:
            return Orbit(
                *orbit or (), target=target, fov=fov, orthographic=orthographic, tight=True
            )
        if orbit or orthographic:
            raise click.UsageError("--eye cannot go with --orbit or --orthographic")
        if scene is not None:
            return Camera.look_at(eye, target or bounds(scene).mean(axis=0), scene.up, fov=fov)
        if not (target and self._up):
            raise click.UsageError("with several models, --eye needs --target and --up")
        return Camera.look_at(eye, target, _axis(self._up), fov=fov)


def _axis(name: str) -> "Array":
    import numpy as np

    return np.array([axis == name for axis in "xyz"], float)


def models_in(paths: Sequence[Path]) -> list[Path]:
    """Each model once, with a folder standing for the models in it."""
    from softrhi.scene import find_models

    models = []
    for path in paths:
        if not (found := find_models(path) if path.is_dir() else [path]):
            raise click.ClickException(f"{path}: it holds no glTF, GLB, OBJ, PLY or STL file")
        models += found
    return list(dict.fromkeys(Path(os.path.abspath(model)) for model in models))


def _lighting(suns: Any, sky: str, intensity: float | None) -> dict[str, Any]:
    from softrhi.scene import Environment, Light

    lights = [
        Light(direction=(-x, -y, -z), intensity=lux[0] if lux else Light.intensity)
        for x, y, z, *lux in suns
    ]
    environment: Any = None if sky == "none" else sky
    if sky != "none" and (sky != "auto" or intensity is not None):
        make = Environment.load if Path(sky).suffix else Environment
        environment = make(
            "studio" if sky == "auto" else sky, 1 if intensity is None else intensity
        )
    return {"lights": lights or None, "environment": environment}
