"""ShaderLab's ten classic factors: the source's go down the chart, and the destination's across.

All hundred states are rows of the device's table, so they share one compiled pipeline.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi
from softrhi.shader import fragment, vec2, vec4, vertex

FACTORS = [
    *("Zero", "One", "SrcColor", "SrcAlpha", "DstColor", "DstAlpha"),
    *("OneMinusSrcColor", "OneMinusSrcAlpha", "OneMinusDstColor", "OneMinusDstAlpha"),
]
CELL = 64
SQUARE = {"corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)]}


class Varyings(NamedTuple):
    position: vec4


@vertex
def place(corner: vec2, *, offset: float) -> Varyings:
    return Varyings(vec4(0.625 * corner + offset, 0.0, 1.0))


@fragment
def paint(*, color: vec4) -> vec4:
    return color


def render() -> np.ndarray:
    device = rhi.Device()
    target = device.create_render_target(CELL * len(FACTORS), CELL * len(FACTORS))

    def pipeline(blend: str) -> rhi.Pipeline:
        return device.create_pipeline(place, paint, blend=blend, topology="triangle-strip")

    below = {"offset": -0.25, "color": (0.2, 0.4, 0.8, 0.8)}
    above = {"offset": 0.25, "color": (1.0, 0.6, 0.2, 0.4)}
    with device.render_pass([target], clear=(0.2, 0.2, 0.2, 1)) as commands:
        for (row, src), (column, dst) in product(enumerate(FACTORS), repeat=2):
            commands.set_viewport(column * CELL, row * CELL, CELL, CELL)
            commands.draw(pipeline("Blend Off"), SQUARE, uniforms=below)
            commands.draw(pipeline(f"Blend {src} {dst}"), SQUARE, uniforms=above)
    return target.read()[..., :3]


if __name__ == "__main__":
    Image.fromarray(render()).save("shaderlab_factors.png")
