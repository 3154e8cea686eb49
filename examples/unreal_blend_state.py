"""The blend state from Epic's page for TStaticBlendState, pasted as it stands.

It mixes colour by the source's alpha, and leaves the target's alpha alone.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi
from softrhi.shader import fragment, vec2, vec4, vertex

BLEND = "TStaticBlendState<BO_Add,BF_SourceAlpha,BF_InverseSourceAlpha,BO_Add,BF_Zero,BF_One>"


class Varyings(NamedTuple):
    position: vec4
    color: vec4


@vertex
def place(corner: vec2, offset: vec2, color: vec4) -> Varyings:
    return Varyings(vec4(corner + offset, 0.0, 1.0), color)


@fragment
def paint(v: Varyings) -> vec4:
    return v.color


def render() -> np.ndarray:
    device = rhi.Device()
    target = device.create_render_target(400, 400)
    pipeline = device.create_pipeline(place, paint, blend=BLEND, topology="triangle-strip")
    square = {"corner": [(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5)]}
    each = {
        "offset": [(-0.3, 0.3), (0, 0), (0.3, -0.3)],
        "color": [(1, 0, 0, 0.6), (0, 1, 0, 0.6), (0, 0, 1, 0.6)],
    }
    with device.render_pass([target], clear=(1, 1, 1, 1)) as commands:
        commands.draw(pipeline, square, instance_attributes=each)
    return target.read()


if __name__ == "__main__":
    Image.fromarray(render()).save("unreal_blend_state.png")
