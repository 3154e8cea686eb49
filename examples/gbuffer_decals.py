"""Decals on a G-buffer. Write masks let each change only the properties that it has.

The picture shows albedo, normals and the material (roughness in red, metalness in green).
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi
from softrhi.shader import floor, fragment, length, normalize, smoothstep, vec2, vec3, vec4, vertex

SIZE = 256
SQUARE = {"corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)]}
DECALS = [  # paint, a dent, and a puddle that changes roughness but not metalness
    ((-0.5, 0.5), "ColorMask RGB 0"),
    ((0.5, 0.5), "ColorMask RGB 1"),
    ((0.0, -0.5), "ColorMask R 2"),
]


class Varyings(NamedTuple):
    position: vec4
    corner: vec2


@vertex
def place(corner: vec2, *, centre: vec2, radius: float) -> Varyings:
    return Varyings(vec4(centre + radius * corner, 0.0, 1.0), corner)


@fragment
def tiles(v: Varyings) -> tuple[vec4, vec4, vec4]:
    cell = floor(4.0 * v.corner)
    odd = (cell.x + cell.y) % 2.0
    albedo, normal, material = vec3(0.4 + 0.2 * odd), vec3(0.5, 0.5, 1.0), vec3(0.8, 0.6 * odd, 0.0)
    return vec4(albedo, 1.0), vec4(normal, 1.0), vec4(material, 1.0)


@fragment
def decal(v: Varyings) -> tuple[vec4, vec4, vec4]:
    alpha = 1.0 - smoothstep(0.9, 1.0, length(v.corner))
    normal = 0.5 + 0.5 * normalize(vec3(-v.corner, 1.0))
    return vec4(1.0, 0.8, 0.0, alpha), vec4(normal, alpha), vec4(0.2, 1.0, 1.0, alpha)


def render() -> np.ndarray:
    device, strip = rhi.Device(), "triangle-strip"
    gbuffer = [device.create_render_target(SIZE, SIZE) for _ in range(3)]
    with device.render_pass(gbuffer) as commands:
        ground = device.create_pipeline(place, tiles, topology=strip)
        commands.draw(ground, SQUARE, uniforms={"centre": (0, 0), "radius": 1})
        for centre, mask in DECALS:
            blend = f"Blend SrcAlpha OneMinusSrcAlpha  ColorMask 0  {mask}"
            stamp = device.create_pipeline(place, decal, blend=blend, topology=strip)
            commands.draw(stamp, SQUARE, uniforms={"centre": centre, "radius": 0.4})
    return np.hstack([target.read() for target in gbuffer])


if __name__ == "__main__":
    Image.fromarray(render()).save("gbuffer_decals.png")
