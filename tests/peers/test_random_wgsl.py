"""WGSL gives what it gives on lavapipe. Set SOFTRHI_RANDOM_WGSL to run more programs."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.peers.process import CHECKOUT
from tests.peers.random_wgsl import HEIGHT, PRELUDE, WIDTH, random_program, random_words

PROGRAMS = int(os.environ.get("SOFTRHI_RANDOM_WGSL", "16"))


@pytest.fixture(scope="module")
def lavapipe():
    pytest.importorskip("wgpu")
    launcher = Path(os.environ.get("SOFTRHI_PEERS", CHECKOUT / ".peers")).absolute() / "lavapipe"
    if not launcher.exists():
        pytest.skip("lavapipe is not installed; run tools/install-peers")
    command = [launcher, sys.executable, "-m", "tests.peers.wgsl_peer"]
    with subprocess.Popen(
        command, cwd=CHECKOUT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as peer:

        def draw(source, words):
            pickle.dump((source, words), peer.stdin)
            peer.stdin.flush()
            answer = pickle.load(peer.stdout)
            assert isinstance(answer, bytes), answer
            return np.frombuffer(answer, np.uint32).reshape(HEIGHT, WIDTH, 4)

        yield draw


def draw(device, source, words):
    target = device.create_render_target(WIDTH, HEIGHT, "rgba32uint")
    uniforms = dict.fromkeys(["items", "rows", "whole"], words.tobytes())
    with device.render_pass([target]) as commands:
        commands.draw(device.create_pipeline(source), {}, count=3, uniforms=uniforms)
    return target.read()


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_program_agrees_with_lavapipe(device, lavapipe, seed):
    source, words = random_program(seed), random_words(seed)
    np.testing.assert_array_equal(draw(device, source, words), lavapipe(source, words), source)


# Each is a vec4f, of `x` and `y` from -2 to 2 and of the bits `w`.
ROUNDED = [
    "vec4(sin(x.x), cos(x.y), tan(x.z / 2), atan2(x.w, y.w))",
    "vec4(asin(x.x / 2), acos(x.y / 2), atan(x.z), tanh(x.w))",
    "vec4(sinh(x.x), cosh(x.y), asinh(x.z), acosh(x.w + 3))",
    "vec4(atanh(x.x / 2.1), exp(x.y), exp2(x.z), pow(x.w + 2.5, y.w))",
    "vec4(log(x.x + 3), log2(x.y + 3), sqrt(x.z + 2), inverseSqrt(x.w + 3))",
    "vec4(degrees(x.x), radians(x.y), smoothstep(-1, 1, x.z), x.w % (y.w + 3))",
    "normalize(x) * length(y) + distance(x, y)",
    "reflect(x, normalize(y)) + faceForward(x, y, x.wzyx)",
    "refract(normalize(x), normalize(y), 1.2)",
    "vec4(determinant(mat4x4(x, y, x.zxwy, y * y)), mat3x3(x.xyz, y.xyz, x.wzx) * y.wzx)",
    "frexp(x * 99).fract + vec4f(frexp(x * 99).exp) + quantizeToF16(x * 1000)",
    "unpack4x8snorm(w) + 3 * unpack4x8unorm(w)",
    "vec4(unpack2x16snorm(w), unpack2x16unorm(w))",
    "vec4(unpack2x16float(w & 0xBFFFBFFF), f32(dot4I8Packed(w, ~w)), f32(dot4U8Packed(w, ~w)))",
    "unpack4x8snorm(pack4x8snorm(x)) + 3 * unpack4x8unorm(pack4x8unorm(y))",
    "vec4(unpack2x16snorm(pack2x16snorm(x.xy)), unpack2x16unorm(pack2x16unorm(y.xy)))",
    "vec4f(unpack4xU8(pack4xU8Clamp(vec4u(abs(x) * 200))) + unpack4xU8(pack4xU8(vec4(w))))",
    "vec4(dpdxFine(x.x), dpdyFine(x.y), fwidthFine(x.z), 0)",
    "vec4(dpdxCoarse(at.x * at.x), dpdyCoarse(at.y * at.y), fwidthCoarse(at.x * at.x - at.y), 0)",
    "vec4f(vec4(vec2i(x.xy * 2e9), vec2i(vec2u(y.xy * 4e9) >> vec2(1))) & vec4(0xFFF))",
]


@pytest.mark.parametrize("group", range(0, len(ROUNDED), 5))
def test_float_functions_agree_with_lavapipe_but_for_rounding(device, lavapipe, group):
    listed = ", ".join(ROUNDED[group : group + 5])
    source = f"""{PRELUDE}
    @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4u {{
        let item = items[u32(at.y) * {WIDTH} + u32(at.x)];
        let x = vec4f(vec4(item.a, item.b) >> vec4(8)) / 0x400000 - 2;
        let y = vec4f(vec4(item.c[0], item.c[2]) >> vec4(8)) / 0x400000 - 2;
        let w = item.d;
        return bitcast<vec4u>(array({listed})[u32(at.x) % 5]);
    }}"""
    words = np.random.default_rng(group).integers(0, 2**32, 1024, np.uint32)
    ours, theirs = (
        each.view(np.float32) for each in (draw(device, source, words), lavapipe(source, words))
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=5e-4)  # the spec allows sin 2 ** -11
