"""Punctual lights and their shadow maps: the table that shaders read, and the code that reads it.

Lights are rows of a buffer, so their number and kinds never make a new shader. All shadow maps are
tiles of one depth target: one for a directional light or a narrow spot, six for any other.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from softrhi.scene import transforms
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.drawing.eye import EyeSpace
from softrhi.scene.drawing.surface import unit
from softrhi.scene.lights import Light
from softrhi.shader import Buffer, Texture2D, dot, mat4, saturate, sqrt, vec2, vec3, vec4

_ATLAS_SIDE, _LARGEST_TILE = 4096, 2048
_WIDEST_SPOT = 60  # degrees from the axis that one map covers well
_MARGIN = 1.04  # keeps a filter's taps inside their own tile
_CUBE = np.array([[1.0, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])


class Lamp(NamedTuple):
    position: vec3  # Of a directional light, the direction towards it.
    local: float  # 1 if it has a position, 0 if it is directional.
    color: vec3
    inverse_range: float
    axis: vec3  # The cosine with this, plus `cone_offset`, is 0 at a spot's rim and 1 in its core.
    cone_offset: float
    first_map: float
    maps: float
    texel: float  # The width of a shadow texel, at distance 1 from a local light.


LAMP_WORDS = 15


class ShadowAtlas:
    def __init__(self, lights: Sequence[Light], hull: Array, eye: EyeSpace) -> None:
        cameras = [_shadow_cameras(light, hull) for light in lights]
        self.counts = [len(group) for group in cameras]
        across = math.isqrt(sum(self.counts) - 1) + 1
        self.tile = min(_ATLAS_SIDE // across, _LARGEST_TILE)
        self.side = across * self.tile
        size = (self.tile, self.tile)
        self.texels = [1 / group[0].intrinsics(size)[0, 0] for group in cameras]
        self.views: list[tuple[int, int, Array]] = []
        """The corner of each tile, and the matrix from eye space to its clip space."""
        lookups = []
        for index, camera in enumerate(camera for group in cameras for camera in group):
            row, column = divmod(index, across)
            to_clip = eye.to_clip(camera, size, hull)
            self.views.append((column * self.tile, row * self.tile, to_clip))
            to_tile = np.diag([0.5 / across, -0.5 / across, 1, 1])
            to_tile[:2, 3] = (column + 0.5) / across, (row + 0.5) / across
            lookups.append(transforms.multiply(to_tile, to_clip))
        self.lookups = np.array(lookups, np.float32)


def _shadow_cameras(light: Light, hull: Array) -> list[Camera]:
    up = np.array([0.0, 1.0, 0.0])
    if light.kind == "directional":
        pose = transforms.facing(np.zeros(3), light.direction, up)
        seen = transforms.move_directions(pose.T, hull)
        low, high = seen.min(axis=0), seen.max(axis=0)
        span = float((high - low).max()) or 1.0
        pose[:3, 3] = transforms.move_directions(pose, (low + high) / 2 + (0, 0, span))
        return [Camera(pose, height=_MARGIN * float((high - low)[:2].max()) or 1.0)]
    narrow = light.kind == "spot" and light.cone[1] <= _WIDEST_SPOT
    fov = _MARGIN * 2 * (max(light.cone[1], 1) if narrow else 45)
    directions = [light.direction] if narrow else _CUBE
    return [Camera(transforms.facing(light.position, d, up), fov=fov) for d in directions]


def lamp_table(lights: Sequence[Light], eye: EyeSpace, atlas: ShadowAtlas | None) -> Array:
    """One `Lamp` for each light."""
    rows, first_map = [], 0
    for index, light in enumerate(lights):
        local = light.kind != "directional"
        position = (light.position - eye.origin) / eye.unit if local else -light.direction
        color = light.color[:3] * (light.intensity / (eye.unit * eye.unit if local else 1))
        axis, offset = np.zeros(3), 1.0
        if light.kind == "spot":
            inner, outer = (transforms.sin_cos(angle)[1] for angle in light.cone)
            steepness = 1 / max(inner - outer, 1e-3)
            axis, offset = -light.direction * steepness, -outer * steepness
        maps, texel = (atlas.counts[index], atlas.texels[index]) if atlas else (0, 0.0)
        inverse_range = eye.unit / light.range if local and light.range else 0
        shadow = (first_map, maps, texel if local else texel / eye.unit)
        rows.append([*position, local, *color, inverse_range, *axis, offset, *shadow])
        first_map += maps
    return np.array(rows, np.float32)


def arriving(lamp: Lamp, offset: vec3) -> tuple[vec3, vec3]:
    """The direction towards a lamp, and the illuminance that it gives a surface facing it."""
    if lamp.local == 0.0:
        return lamp.position, lamp.color
    toward = lamp.position - offset
    distance2 = max(dot(toward, toward), 1e-12)
    direction = unit(toward)
    reach = distance2 * lamp.inverse_range * lamp.inverse_range
    cone = saturate(dot(direction, lamp.axis) + lamp.cone_offset)
    return direction, lamp.color * (saturate(1.0 - reach * reach) * cone * cone / distance2)


def unshadowed(
    lamp: Lamp, offset: vec3, normal: vec3, lookups: Buffer[mat4], atlas: Texture2D
) -> float:
    """The share of a lamp that reaches a point. Lifting it off its surface prevents acne."""
    away = offset - lamp.position
    distance = sqrt(dot(away, away)) if lamp.local > 0.0 else 1.0
    lifted = offset + normal * (2.5 * lamp.texel * distance)
    index = int(lamp.first_map)
    if lamp.maps > 1.0:
        away = lifted - lamp.position
        size = abs(away)
        if size.x >= max(size.y, size.z):
            index += int(away.x < 0.0)
        elif size.y >= size.z:
            index += 2 + int(away.y < 0.0)
        else:
            index += 4 + int(away.z < 0.0)
    place = lookups[index] @ vec4(lifted, 1.0)
    uv, depth = place.xy / place.w, place.z / place.w
    step = 0.75 / float(atlas.size().x)
    lit: float = atlas.sample_compare(uv + vec2(step, step), depth)
    lit += atlas.sample_compare(uv + vec2(-step, step), depth)
    lit += atlas.sample_compare(uv + vec2(step, -step), depth)
    lit += atlas.sample_compare(uv - vec2(step, step), depth)
    return 0.25 * lit
