"""Another library may leave a thread flushing denormals, or rounding in another direction."""

import ctypes
import ctypes.util
import hashlib
import platform
import sys
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest

import softrhi as rhi
from softrhi import scene
from softrhi.shader import Texture2D, fragment, vec4
from tests.jit import frames, gallery

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets x86-64's MXCSR"
)
FLUSH, DOWN, UP = 0x8040, 0x2000, 0x4000
DOUBLES = np.random.default_rng(0).random((16, 16, 4)) * [1, 1, 1e-40, 1]
ATTRIBUTES = {"position": frames.ATTRIBUTES["position"][:90] / np.float64(3)}
ATTRIBUTES["color"] = DOUBLES.reshape(-1, 4)[:90]
SCENE = scene.Scene(scene.Mesh(DOUBLES[0, :15, :3] + DOUBLES[1, :15, 3:]))
WEIGHTED = rhi.BlendState(src="constant", dst="one")
CONSTANTS = """
@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return vec4(0.1, 1.0 / 3.0, 1e-40, sqrt(0.7f)) * at.x;
}"""


@contextmanager
def mode(bits):
    """Set some bits of MXCSR, which threads that start later inherit."""
    libm, state = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    libm.fegetenv(state)
    state[7] |= bits
    libm.fesetenv(state)
    try:
        yield
    finally:
        libm.fegetenv(state)
        found, state[7] = state[7], state[7] & ~bits
        libm.fesetenv(state)
    assert found & (FLUSH | DOWN | UP) == bits, "the caller's mode must be restored"


@fragment
def scaled(v: frames.Varyings, *, image: Texture2D, gain: float, tint: vec4) -> vec4:
    return v.color * gain + tint * image.sample(v.uv)


def from_doubles():
    """Every way in for a float64, which must be rounded to float32."""
    device, color = rhi.Device(), tuple(DOUBLES[0, 0].tolist())
    target, depth = (
        device.create_render_target(16, 16, f) for f in ("rgba32float", "depth32float")
    )
    sampler = rhi.SamplerState("linear", "clamp-to-border", border_color=color, lod_bias=0.1)
    image = device.create_texture(DOUBLES, mipmaps=True, sampler=sampler)
    image.write(DOUBLES[:4, :4], level=1)
    pipeline = device.create_pipeline(
        frames.corner,
        scaled,
        blend=WEIGHTED,
        rasterizer=rhi.RasterizerState(depth_bias_slope_scale=0.1),
    )

    def record(commands, attributes):
        commands.set_viewport(0.1, 0.3, 15.7, 15.9, 0.1, 0.9)
        commands.set_blend_constant(color)
        commands.draw(pipeline, attributes, uniforms={"image": image, "gain": 0.3, "tint": color})

    with (recorded := device.command_list([target], depth)) as commands:
        record(commands, {name: device.create_buffer(each) for name, each in ATTRIBUTES.items()})
    for draw in (lambda commands: record(commands, ATTRIBUTES), lambda c: c.execute(recorded)):
        with device.render_pass([target], depth, clear=color, clear_depth=0.9) as commands:
            draw(commands)
        yield from (target.read(), depth.read())
    with device.render_pass([target]) as commands:
        commands.draw(device.create_pipeline(frames.corner, rhi.wgsl(CONSTANTS)), ATTRIBUTES)
    yield target.read()
    target.write(DOUBLES)
    yield target.read()
    yield rhi.blend(DOUBLES, DOUBLES[::-1], WEIGHTED, constant=color)
    yield from scene.render(SCENE, (16, 16), outputs=["depth", "normal"]).arrays.values()


def digests():
    found = [hashlib.sha256(array.tobytes()).hexdigest() for array in from_doubles()]
    return [*found, frames.digest()]


def test_code_that_is_compiled_in_another_mode_draws_the_same(tmp_path):
    code = "from tests.jit.test_float_mode import *\nwith mode(FLUSH | UP): print(*digests())"
    assert frames.printed_by(code, SOFTRHI_CACHE_DIR=str(tmp_path)) == digests()


@pytest.mark.parametrize("bits", [FLUSH, DOWN, UP, DOWN | UP])
def test_the_mode_changes_no_byte(bits, monkeypatch):
    monkeypatch.setattr(gallery, "awkward", cache(gallery.awkward))  # made in the usual mode
    expected = [*digests(), *gallery.digests()]
    with mode(bits):
        assert [*digests(), *gallery.digests()] == expected


def test_numpy_set_to_raise_changes_nothing():
    expected = digests()
    with np.errstate(all="raise"):
        assert digests() == expected
