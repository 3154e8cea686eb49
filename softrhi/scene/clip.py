"""Moving pictures: turntables and animations, as animated GIF or WebP."""

import base64
import io
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import PIL.Image

import softrhi as rhi
from softrhi import scene as scenes
from softrhi.limits import MAX_CLIP_PIXELS, MAX_FRAMES
from softrhi.scene import checks
from softrhi.scene.camera import Orbit, flattering_orbit
from softrhi.scene.frame import Frame, on_white, write_atomically
from softrhi.scene.graph import Scene
from softrhi.scene.pose import Pose, find
from softrhi.scene.settings import Settings

MAX_FPS = 50  # Browsers slow down a GIF whose frames last less than 20 ms.
_MAX_WEBP_SIDE = 16383
_TURN_SECONDS = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Frames that play in a loop."""

    frames: tuple[Frame, ...]
    fps: float

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .gif or .webp file. It appears whole or not at all."""
        output = checks.path("the output", path)
        if (write := CLIP_FORMATS.get(output.suffix.lower())) is None:
            raise rhi.ValidationError(f"{path}: a clip is saved as {' or '.join(CLIP_FORMATS)}")
        write_atomically(output, lambda file: write(self, file))

    def _milliseconds(self, tick: int) -> list[int]:
        """How long each frame shows. The ends are rounded, so that errors do not add up."""
        ends = np.round(np.arange(len(self.frames) + 1) * 1000 / (self.fps * tick))
        return [tick * int(ticks) for ticks in np.diff(ends)]

    def _repr_html_(self) -> str:
        _write_webp(self, file := io.BytesIO())
        return f'<img src="data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}">'

    def __repr__(self) -> str:
        return f"<Clip of {len(self.frames)} frames at {self.fps:g} a second>"


def _write_gif(clip: Clip, file: BinaryIO) -> None:
    # GIF's one bit of alpha would make edges ragged.
    first, *rest = (on_white(frame).quantize() for frame in clip.frames)
    durations = clip._milliseconds(10) if rest else clip._milliseconds(10)[0]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _write_webp(clip: Clip, file: BinaryIO) -> None:
    first, *rest = (PIL.Image.fromarray(frame.color) for frame in clip.frames)
    if max(first.size) > _MAX_WEBP_SIDE:
        raise rhi.ValidationError(f"a side of a WebP picture is at most {_MAX_WEBP_SIDE} pixels")
    durations = clip._milliseconds(1)
    first.save(file, "WEBP", save_all=True, append_images=rest, duration=durations, quality=90)


CLIP_FORMATS: dict[str, Callable[[Clip, BinaryIO], None]] = {
    ".gif": _write_gif,
    ".webp": _write_webp,
}


def turntable(views: int, settings: Settings | None = None) -> list[Settings]:
    """`settings` from evenly spaced sides, at one size. Its camera, an `Orbit`, is the first."""
    settings = checks.instance("settings", settings or Settings(), Settings)
    first = Orbit() if settings.camera is None else settings.camera
    first = checks.instance("a turntable's camera", first, Orbit)
    checks.number("views", checks.array("views", views, (), int), 1, 1_000_000)
    azimuths = (first.azimuth + 360 * view / views for view in range(views))
    return [replace(settings, camera=replace(first, azimuth=a, tight=False)) for a in azimuths]


@checks.calculating("render the clip")
def render_clip(
    scene: Scene,
    settings: Settings | None = None,
    *,
    play: bool | None = None,
    turn: bool | None = None,
    frames: int | None = None,
    fps: float = 25,
) -> Clip:
    """`play` an animation once through, `turn` once round the scene, or do both.

    By default it plays if there is an animation and `settings` holds no `time`, and turns if not.
    """
    settings = checks.instance("settings", settings or Settings(), Settings)
    names = [each.name for each in checks.instance("scene", scene, Scene).animations]
    if play is None:
        play = not turn and settings.time is None and (bool(names) or settings.animation != 0)
    seconds = _TURN_SECONDS
    if play:
        seconds = scene.animations[find("animation", settings.animation, names)].duration
    checks.number("fps", fps, 0.1, MAX_FPS)
    count = max(1, round(seconds * fps)) if frames is None else frames
    most = min(MAX_FRAMES, MAX_CLIP_PIXELS // (settings.size[0] * settings.size[1]))
    checks.number("at this size, frames", checks.array("frames", count, (), int), 1, most)

    turning = not play if turn is None else turn
    shots = turntable(count, settings) if turning else [settings] * count
    if play:
        shots = [replace(shot, time=seconds * i / count) for i, shot in enumerate(shots)]
    renderer = scenes.Renderer()
    return Clip(tuple(renderer.render(scene, shot) for shot in _steady(scene, shots)), fps)


def _steady(scene: Scene, shots: list[Settings]) -> list[Settings]:
    """Frame the whole motion. A camera fitted to each instant would follow it and hide it."""
    hulls, first = [], shots[0]
    for time in dict.fromkeys(shot.time for shot in shots):
        pose = Pose(scene, time, first.animation)
        if not isinstance(first.camera, Orbit) and (first.camera is not None or pose.cameras):
            return shots
        hulls.append(pose.hull)
    swept = np.concatenate(hulls)
    default = flattering_orbit(swept, scene.up)
    orbits = [shot.camera if isinstance(shot.camera, Orbit) else default for shot in shots]
    cameras = {orbit: orbit.around(swept, scene.up, first.size) for orbit in set(orbits)}
    return [replace(shot, camera=cameras[orbit]) for shot, orbit in zip(shots, orbits, strict=True)]
