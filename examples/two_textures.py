"""Two translucent textures on a sphere. It is convex, so back faces then front is far to near."""

from typing import NamedTuple

import numpy as np
from PIL import Image

import softrhi as rhi
from softrhi.shader import Texture2D, cos, fragment, sin, vec2, vec3, vec4, vertex

TILT = 0.5


class Varyings(NamedTuple):
    position: vec4
    uv: vec2
    normal: vec3


@vertex
def sphere(uv: vec2) -> Varyings:
    around, down = 2 * np.pi * uv.x, np.pi * uv.y
    p = vec3(sin(down) * sin(around), cos(down), sin(down) * cos(around))
    p = vec3(p.x, p.y * cos(TILT) - p.z * sin(TILT), p.y * sin(TILT) + p.z * cos(TILT))
    return Varyings(vec4(0.9 * p.xy, 0.5 - 0.4 * p.z, 1.0), uv, p)


@fragment
def layers(v: Varyings, *, lower: Texture2D, upper: Texture2D) -> vec4:
    """Both textures are premultiplied, so they filter without fringes and stack with one term."""
    top = upper.sample(v.uv)
    both = top + lower.sample(v.uv) * (1.0 - top.a)
    return vec4(both.rgb * (0.65 + 0.35 * v.normal.z), both.a)


def grid(n: int) -> tuple[np.ndarray, np.ndarray]:
    """The corners of n by n squares, and their counter-clockwise triangles."""
    uv = np.dstack(np.meshgrid(*[np.linspace(0, 1, n + 1)] * 2)).reshape(-1, 2)
    first = np.arange(n * (n + 1)).reshape(n, n + 1)[:, :-1].reshape(-1, 1)
    return uv, (first + np.array([0, n + 1, 1, 1, n + 1, n + 2])).ravel()


def render() -> np.ndarray:
    device = rhi.Device()
    target = device.create_render_target(400, 400, "rgba8unorm-srgb", samples=4)
    y, x = np.indices((256, 512))[..., None]
    checks = np.where((x // 32 + y // 32) % 2, (0.0, 0.15, 0.5, 0.5), (0.0, 0.03, 0.1, 0.1))
    dots = np.where(np.hypot(x % 64 - 31.5, y % 64 - 31.5) < 16, (0.7, 0.25, 0.0, 0.7), 0.0)
    textures = {
        name: device.create_texture(image.astype(np.float32), mipmaps=True)
        for name, image in (("lower", checks), ("upper", dots))
    }
    uv, triangles = grid(96)
    with device.render_pass([target], clear=(0.02, 0.02, 0.02, 1)) as commands:
        for cull in ("front", "back"):
            side = rhi.RasterizerState(cull=cull)
            glass = device.create_pipeline(sphere, layers, blend="premultiplied", rasterizer=side)
            commands.draw(glass, {"uv": uv}, triangles, textures)
    return target.read()


if __name__ == "__main__":
    Image.fromarray(render()).save("two_textures.png")
