"""A frame that uses most of the device, and a way to run it in another process."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.shader import Centroid, NoPerspective, Texture2D, fragment, sin, vec2, vec4, vertex

ROOT = Path(__file__).parents[2]
RANDOM = np.random.default_rng(0)
SIZE = (200, 150)
ATTRIBUTES = {
    "position": np.float32(RANDOM.uniform([-2, -2, -0.3, -0.2], [2, 2, 1.5, 2], (1800, 4))),
    "color": RANDOM.random((1800, 4), np.float32),
}
SMALL = ATTRIBUTES["position"][90:]
SMALL[:] = SMALL / 32 + SMALL[::3].repeat(3, axis=0)
TEXELS = RANDOM.integers(0, 256, (16, 16, 4), np.uint8)


class Varyings(NamedTuple):
    position: vec4
    color: Centroid[vec4]
    uv: NoPerspective[vec2]


@vertex
def corner(position: vec4, color: vec4) -> Varyings:
    return Varyings(position, color, color.xy * 3.0)


@fragment
def shade(v: Varyings, *, image: Texture2D) -> tuple[vec4, vec4, vec4]:
    color = v.color * image.sample(v.uv)
    return color, sin(color * 9.0), vec4(color.rgb * 2.0**-130, color.a)  # denormals


def digest(device=None):
    device = device or rhi.Device(threads=3)
    formats = ["rgba8unorm-srgb", "rgba16float", "rgba32float", "depth32float"]
    *colors, depth = targets = [device.create_render_target(*SIZE, f, 2) for f in formats]
    pipeline = device.create_pipeline(corner, shade, blend="alpha")
    uniforms = {"image": device.create_texture(TEXELS, mipmaps=True)}
    with device.render_pass(colors, depth, clear=(0.25, 0, 0, 1), clear_depth=1) as commands:
        commands.draw(pipeline, ATTRIBUTES, uniforms=uniforms)
    return hashlib.sha256(b"".join(target.read().tobytes() for target in targets)).hexdigest()


def printed_by(code, **environment):
    """The words that some Python code prints in a new process."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()
