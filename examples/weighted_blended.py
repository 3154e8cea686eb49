"""Crossing panes: weighted blended transparency on two targets (left), and the exact result.

The approximation is McGuire and Bavoil's. It averages the layers, with more weight on near ones.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi
from softrhi.shader import Texture2D, fragment, ivec2, vec2, vec3, vec4, vertex

SIZE, BACKGROUND = 320, (1, 1, 1, 1)
SQUARE = {"corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)]}
PANES = {
    "shape": [(0.8, 0.4, 0.4), (0.6, 0.6, -0.3), (0.15, 0.9, 0)],  # half size, and tilt in depth
    "color": [(1, 0, 0, 0.6), (0, 0, 1, 0.6), (0, 0.8, 0, 0.6)],
}


class Varyings(NamedTuple):
    position: vec4
    color: vec4


@vertex
def pane(corner: vec2, shape: vec3, color: vec4) -> Varyings:
    return Varyings(vec4(corner * shape.xy, 0.5 + corner.x * shape.z, 1.0), color)


@vertex
def whole_target(corner: vec2) -> Varyings:
    return Varyings(vec4(corner, 0.0, 1.0), vec4(0.0))


@fragment
def paint(v: Varyings) -> vec4:
    return v.color


@fragment
def accumulate(v: Varyings) -> tuple[vec4, vec4]:
    weight = v.color.a * max(1e-2, 3e3 * (1.0 - v.position.z) ** 3)
    return vec4(v.color.rgb, 1.0) * v.color.a * weight, vec4(v.color.a)


@fragment
def average(v: Varyings, *, sums: Texture2D, revealage: Texture2D) -> vec4:
    pixel = ivec2(v.position.xy)
    total = sums.load(pixel)
    return vec4(total.rgb / max(total.a, 1e-5), 1.0 - revealage.load(pixel).r)


def render() -> np.ndarray:
    device, strip = rhi.Device(), "triangle-strip"
    sums, revealage, weighted, exact = (
        device.create_render_target(SIZE, SIZE, format)
        for format in ("rgba16float", "r16float", "rgba8unorm", "rgba8unorm")
    )

    blend = "Blend 0 One One  Blend 1 Zero OneMinusSrcColor"
    gather = device.create_pipeline(pane, accumulate, blend=blend, topology=strip)
    with device.render_pass([sums, revealage], clear=[(0, 0, 0, 0), 1]) as commands:
        commands.draw(gather, SQUARE, instance_attributes=PANES)
    resolve = device.create_pipeline(whole_target, average, blend="alpha", topology=strip)
    with device.render_pass([weighted], clear=BACKGROUND) as commands:
        commands.draw(resolve, SQUARE, uniforms={"sums": sums, "revealage": revealage})

    over = device.create_pipeline(pane, paint, blend="alpha", topology=strip)
    with device.render_pass([exact], clear=BACKGROUND, order="depth") as commands:
        commands.draw(over, SQUARE, instance_attributes=PANES)
    return np.hstack([weighted.read(), exact.read()])


if __name__ == "__main__":
    Image.fromarray(render()).save("weighted_blended.png")
