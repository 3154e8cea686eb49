"""`softrhi render`: one model to one file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click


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


@click.command(context_settings={"show_default": True})
@click.argument("model", required=False, type=Path)
@click.option(
    "-o", "--output", type=Path, default="out.png", help="A .png, .jpg, .npz or .exr file."
)
@click.option("--size", type=Numbers("WIDTHxHEIGHT", "800x600", int), default="800x600")
@click.option("--samples", type=click.Choice([1, 2, 4, 8]), default=4, help="Anti-aliasing.")
@click.option("--outputs", metavar="NAME,...", help="What an .npz or .exr holds.  [default: all]")
@click.option("--camera", help="One of the model's cameras.  [default: its first]", **_CHOICE)
@click.option("--orbit", type=Numbers("AZIMUTH,ELEVATION", "30,20"), help="Frame it from here.")
@click.option("--eye", type=_POINT, help="Put the camera here.")
@click.option("--target", type=_POINT, help="Look at this point.  [default: the middle]")
@click.option("--fov", type=float, help="The vertical field of view in degrees.  [default: 30]")
@click.option("--orthographic", is_flag=True, help="Draw without perspective.")
@click.option("--up", type=click.Choice(list("xyz"), False), help="[default: y, but z for STL]")
@click.option(
    "--light",
    "suns",
    type=Numbers("X,Y,Z[,LUX]", "1,2,1,3", optional=1),
    multiple=True,
    help="A distant light from this direction, in place of the model's. Repeat it for more.",
)
@click.option(
    "--environment", default="auto", help="studio, outdoor, uniform, none or a panorama file."
)
@click.option("--environment-intensity", type=float, help="[default: 1]")
@click.option("--shadows", is_flag=True, help="Lights cast shadows.")
@click.option("--tone-map", default="neutral", help="neutral, aces, reinhard or none.")
@click.option("--exposure", type=float, default=1.0, help="Multiplies all light.")
@click.option("--background", default="transparent", help='A colour, such as white or "#203040".')
@click.option("--time", type=float, help="Seconds into the animation.  [default: the rest pose]")
@click.option("--animation", default=0, help="The animation to play.", **_CHOICE)
@click.option("--point-size", type=float, default=3.0, help="In pixels.")
@click.option("--root", type=Path, help="Another folder whose files the model may read.")
@click.option("--materials/--no-materials", default=True, help="Without them, it is plain grey.")
def render(
    model: Path | None,
    output: Path,
    outputs: str | None,
    root: Path | None,
    materials: bool,
    up: str | None,
    **options: Any,
) -> None:
    """Draw MODEL, a glTF, GLB, OBJ, PLY or STL file, or else a built-in scene of blend states."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    from softrhi import scene as scenes
    from softrhi.scene.frame import file_format

    storable = file_format(output).outputs
    wanted = storable if outputs is None else [name.strip() for name in outputs.split(",")]
    if misfits := [name for name in wanted if name not in storable]:
        raise click.UsageError(f"{output} can hold {', '.join(storable)}, but not {misfits[0]!r}")
    view = {name: options.pop(name) for name in ("orbit", "eye", "target", "fov", "orthographic")}
    options |= _lighting(
        *(options.pop(name) for name in ("suns", "environment", "environment_intensity"))
    )
    # Images are decoded while the compiler is imported.
    with ThreadPoolExecutor(1) as pool:
        loading = model and pool.submit(scenes.load, model, root=root, materials=materials)
        draw = scenes.render
        scene = loading.result() if loading else scenes.showcase()
    if up:
        scene.up = np.eye(3)["xyz".index(up)]
    if any(value is not None and value is not False for value in view.values()):
        if options["camera"] is not None:
            raise click.UsageError("--camera cannot go with options that make a new camera")
        options["camera"] = _camera(scene, **view)
    draw(scene, outputs=wanted, **options).save(output)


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


def _camera(
    scene: Any, orbit: Any, eye: Any, target: Any, fov: float | None, orthographic: bool
) -> Any:
    from softrhi.scene import Camera, Orbit, bounds

    fov = Orbit.fov if fov is None else fov
    if eye is None:
        return Orbit(*orbit or (), target=target, fov=fov, orthographic=orthographic, tight=True)
    if orbit or orthographic:
        raise click.UsageError("--eye cannot go with --orbit or --orthographic")
    return Camera.look_at(eye, target or bounds(scene).mean(axis=0), scene.up, fov=fov)
