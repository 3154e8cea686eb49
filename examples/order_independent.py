"""Additive (left) and multiplicative (right) transparency. Each row is drawn in its own order.

Sums and products commute, so the rows are alike but for the rounding after each blend.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi
from softrhi.shader import fragment, length, smoothstep, vec2, vec3, vec4, vertex

SIZE, DISCS = 256, 24
KINDS = [("Blend One One", (0, 0, 0, 1)), ("Blend Zero OneMinusSrcColor", (1, 1, 1, 1))]


class Varyings(NamedTuple):
    position: vec4
    corner: vec2
    color: vec3


@vertex
def place(corner: vec2, centre: vec2, color: vec3) -> Varyings:
    return Varyings(vec4(centre + 0.3 * corner, 0.0, 1.0), corner, color)


@fragment
def disc(v: Varyings) -> vec4:
    coverage = 1.0 - smoothstep(0.95, 1.0, length(v.corner))
    return vec4(v.color * coverage, coverage)


def panel(device: rhi.Device, blend: str, background: tuple, discs: dict) -> np.ndarray:
    target = device.create_render_target(SIZE, SIZE, "rgba16unorm")
    pipeline = device.create_pipeline(place, disc, blend=blend, topology="triangle-strip")
    square = {"corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)]}
    with device.render_pass([target], clear=background) as commands:
        commands.draw(pipeline, square, instance_attributes=discs)
    return np.rint(target.read()[..., :3] / 257).astype(np.uint8)


def render() -> np.ndarray:
    device, rng = rhi.Device(), np.random.default_rng(1)
    centres, colors = rng.uniform(-0.65, 0.65, (DISCS, 2)), rng.uniform(0, 0.5, (DISCS, 3))
    rows = []
    for order in (np.arange(DISCS), rng.permutation(DISCS)):
        discs = {"centre": centres[order], "color": colors[order]}
        rows.append(np.hstack([panel(device, *kind, discs) for kind in KINDS]))
    return np.vstack(rows)


if __name__ == "__main__":
    Image.fromarray(render()).save("order_independent.png")
