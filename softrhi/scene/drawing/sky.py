"""Light from all around: the radiance that a surface of some roughness reflects from a direction.

At roughness 1 the GGX lobe is the cosine lobe, so the same function gives diffuse light. The named
skies are formulas, a gradient and three round lamps, which cost far less than a texture fetch. A
panorama is blurred ahead of time, with one mip level for each roughness.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import PIL.Image

import softrhi as rhi
from softrhi.scene import transforms
from softrhi.scene.checks import Array
from softrhi.shader import Texture2D, acos, atan2, clamp, dot, mat3, mix, saturate, vec2, vec3

Triple = tuple[float, float, float]
_LEVELS = 6


class Sky(NamedTuple):
    below: Triple
    above: Triple
    directions: tuple[Triple, Triple, Triple]  # Towards each lamp: x right, y up, z at the viewer.
    sizes: Triple  # One minus the cosine of each lamp's angular radius.
    powers: tuple[Triple, Triple, Triple]  # What each lamp adds to white matte that faces it.
    follows_camera: bool


FORMULAS = {
    "studio": Sky(
        below=(0.22, 0.22, 0.22),
        above=(0.46, 0.46, 0.46),
        directions=((-0.55, 0.5, 0.67), (0.78, -0.22, 0.58), (0.35, 0.6, -0.72)),
        sizes=(0.1, 0.13, 0.06),
        powers=((0.48, 0.475, 0.46), (0.19, 0.2, 0.215), (0.3, 0.3, 0.3)),
        follows_camera=True,
    ),
    "outdoor": Sky(
        below=(0.17, 0.15, 0.11),
        above=(0.28, 0.39, 0.6),
        directions=((-0.4, 0.7, 0.6), (0.7, 0.35, 0.6), (0.2, 0.4, -0.9)),
        sizes=(0.004, 0.05, 0.08),
        powers=((0.7, 0.62, 0.46), (0.08, 0.08, 0.08), (0.1, 0.1, 0.1)),
        follows_camera=False,
    ),
}


def radiance_function(kind: str) -> Callable[[vec3, float, mat3, vec3, Texture2D], vec3]:
    """The shader helper for a named sky or for "panorama"."""
    if kind not in FORMULAS:
        return _panorama if kind == "panorama" else _uniform
    below, above, _, sizes, (key, fill, rim), _ = FORMULAS[kind]

    def formula(direction: vec3, roughness: float, axes: mat3, up: vec3, image: Texture2D) -> vec3:
        alpha = roughness * roughness
        blur = 3.3 * alpha * alpha / (1.0 + 2.3 * alpha * alpha)
        # A blurred lamp is wider, softer and dimmer, and gives the same light in all. At a width
        # of 0.6 it is close to the cosine lobe.
        width = mix(vec3(sizes), vec3(0.6), blur)
        dimming = 0.6 / width
        softness = 0.2 + 0.8 * blur * dimming
        cosines = axes @ direction
        edge = saturate(0.5 + (0.5 - (1.0 - cosines) * dimming / 1.2) / softness)
        lamps = edge * edge * (3.0 - 2.0 * edge) * dimming
        height = saturate(0.5 + dot(direction, up) * (0.5 / (0.08 + 0.92 * alpha)))
        # The first lamp spills onto its side of the sky, so that no mirror shows a flat colour.
        spill = 1.0 + cosines.x * (0.75 - 0.25 * alpha)
        gradient = mix(vec3(below), vec3(above), height) * spill
        return gradient + vec3(key) * lamps.x + vec3(fill) * lamps.y + vec3(rim) * lamps.z

    return formula


def _uniform(direction: vec3, roughness: float, axes: mat3, up: vec3, image: Texture2D) -> vec3:
    return vec3(1.0)


def _panorama(direction: vec3, roughness: float, axes: mat3, up: vec3, image: Texture2D) -> vec3:
    d = axes @ direction
    uv = vec2(0.5 + atan2(d.x, -d.z) / math.tau, acos(clamp(d.y, -1.0, 1.0)) / math.pi)
    return image.sample_level(uv, roughness * (_LEVELS - 1)).rgb


def orientation(kind: str, camera_pose: Array, upright: Array) -> dict[str, Array]:
    """The uniforms that turn a sky to the world."""
    if (sky := FORMULAS.get(kind)) is None:
        return {"sky_axes": upright[:3, :3].T.astype(np.float32)}
    frame = camera_pose if sky.follows_camera else upright
    lamps = transforms.move_directions(frame, transforms.normalize(np.array(sky.directions)))
    return {"sky_axes": lamps.astype(np.float32), "sky_up": frame[:3, 1].astype(np.float32)}


def upload_panorama(device: rhi.Device, panorama: Array) -> rhi.Texture:
    source = _resize(np.clip(panorama, 0, 6e4), 32)
    directions = _directions(32)
    solid_angles = np.sqrt(1 - np.square(directions[:, 1]))
    levels = [_resize(np.clip(panorama, 0, 6e4), 256)]
    for level in range(1, _LEVELS):
        rows = min(256 >> level, 32)
        cosines = transforms.dot(_directions(rows)[:, None], directions)
        alpha2 = np.square(np.square(np.float32(level / (_LEVELS - 1))))
        weights = solid_angles * cosines.clip(0) / np.square((1 + cosines) / 2 * (alpha2 - 1) + 1)
        sums = [(weights * channel).sum(axis=1) for channel in source.reshape(-1, 3).T]
        blurred = (sums / weights.sum(axis=1)).T.reshape(rows, -1, 3)
        levels.append(_resize(blurred, 256 >> level))
    first, *rest = (level.astype(np.float16) for level in levels)
    return device.create_texture(
        first, mipmaps=rest, sampler=rhi.SamplerState(address_mode_u="repeat")
    )


def _resize(image: Array, rows: int) -> Array:
    planes = (PIL.Image.fromarray(plane.astype(np.float32)) for plane in np.moveaxis(image, -1, 0))
    return np.dstack(
        [np.asarray(p.resize((2 * rows, rows), PIL.Image.Resampling.BILINEAR)) for p in planes]
    )


def _directions(rows: int) -> Array:
    """Where each pixel of a panorama looks. Its middle is -z."""
    sines, cosines = np.array(
        [transforms.sin_cos(180 * (i + 0.5) / rows) for i in range(2 * rows)]
    ).T
    ring, height = sines[:rows, None], cosines[:rows, None]
    parts = np.broadcast_arrays(-ring * sines, height, ring * cosines)
    return np.stack(parts, axis=-1).reshape(-1, 3).astype(np.float32)
