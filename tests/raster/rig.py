"""Shaders and short cuts for tests that draw geometry."""

from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.shader import Flat, fragment, vec4, vertex
from tests.raster.reference import PIXEL

DEVICE = rhi.Device()

# With an alpha of 1 or -1, this is exact on small integers, and never forgets the order of layers.
CHAINED = "Blend One SrcAlpha"
SCREEN = np.float32([[-1, -1, 0.5, 1], [3, -1, 0.5, 1], [-1, 3, 0.5, 1]])


class Painted(NamedTuple):
    position: vec4
    color: Flat[vec4]


@vertex
def place(position: vec4, color: vec4) -> Painted:
    return Painted(position, color)


@fragment
def paint(v: Painted) -> vec4:
    return v.color


def painter(device=DEVICE, blend="additive", **state):
    return device.create_pipeline(place, paint, blend=blend, **state)


def to_clip(subpixels, viewport, depth=0.5, w=1.0):
    """Clip positions that snap to the given subpixels. `viewport` may be just a size."""
    x, y, width, height = (0, 0, *viewport)[-4:]
    pixels = np.asarray(subpixels) / PIXEL
    device = 2 * (pixels[..., 0] - x) / width - 1, 1 - 2 * (pixels[..., 1] - y) / height
    return np.float32(np.stack([part * w for part in np.broadcast_arrays(*device, depth, 1)], -1))


def painted(clip, colors=1.0):
    """Attributes for primitives of shape (n, corners, 4), with a colour or a number for each."""
    colors = np.asarray(colors, np.float32)
    colors = colors[:, None] if colors.ndim == 2 else colors.reshape(-1, 1, 1)
    return {
        "position": clip.reshape(-1, 4),
        "color": np.broadcast_to(colors, clip.shape).reshape(-1, 4),
    }


def bits(count):
    """Colours whose sum shows which of up to 24 primitives covered a sample."""
    return 2.0 ** np.arange(count)


def links(random, *shape):
    """Colours for the CHAINED blend."""
    signs = random.choice([-1, 1], (*shape, 1))
    return np.float32(np.concatenate([random.integers(1, 200, (*shape, 3)), signs], axis=-1))


def every_sample(target):
    return np.stack([target.read(sample=sample) for sample in range(target.samples)])


def draw(pipeline, attributes, size, samples=1, format="r32float", view=None, cut=None, **more):
    """Every sample of one draw on zeros, with `view` for a viewport and `cut` for a scissor."""
    target = DEVICE.create_render_target(*size, format, samples)
    with DEVICE.render_pass([target]) as commands:
        if view:
            commands.set_viewport(*view)
        if cut:
            commands.set_scissor(*cut)
        commands.draw(pipeline, attributes, **more)
    return every_sample(target)
