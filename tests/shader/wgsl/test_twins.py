"""The same shader gives the same bytes in WGSL as in Python, and from the disk cache."""

import os
import pickle
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import softrhi as rhi
from softrhi import shader as s
from softrhi.shader import Array, Buffer, Texture2D, fragment, mat3, mat4, vec2, vec3, vec4, vertex
from tests.shader.wgsl.rig import COVER, DEVICE, draw, module_of


class Surface(NamedTuple):
    position: vec4
    normal: vec3
    uv: vec2


class Light(NamedTuple):
    toward: vec3
    color: vec3
    power: float


@vertex
def transform(
    position: vec3, normal: vec3, *, mvp: mat4, turn: mat3, lift: Buffer[float]
) -> Surface:
    moved = position + normal * lift[s.vertex_index()]
    return Surface(
        mvp @ vec4(moved, 1), (turn @ turn) @ normal * s.determinant(turn), position.xy * 2
    )


TRANSFORM = """
struct Surface {
    @builtin(position) position: vec4f, @location(0) normal: vec3f, @location(1) uv: vec2f
}
@group(0) @binding(0) var<uniform> mvp: mat4x4f;
@group(0) @binding(1) var<uniform> turn: mat3x3f;
@group(0) @binding(2) var<storage> lift: array<f32>;
@vertex fn transform(
    @location(0) position: vec3f, @location(1) normal: vec3f, @builtin(vertex_index) index: u32
) -> Surface {
    let moved = position + normal * lift[index];
    let turned = (turn * turn) * normal * determinant(turn);
    return Surface(mvp * vec4(moved, 1), turned, position.xy * 2);
}"""


@fragment
def lit(v: Surface, *, lights: Array[Light, 6]) -> vec4:
    normal, total = s.normalize(v.normal), vec3(0.02)
    for light in lights:
        bounce = s.reflect(-s.normalize(light.toward), normal)
        shine = s.pow(max(s.dot(bounce, s.normalize(vec3(0.3, 0.5, 0.8))), 0), light.power)
        total += light.color * (s.saturate(s.dot(normal, light.toward)) + shine)
    return vec4(s.pow(total / (total + 1), vec3(1 / 2.2)), s.pow(normal.z, 2.0))


LIT = """
struct Light { toward: vec3f, color: vec3f, power: f32 }
@group(1) @binding(0) var<uniform> lights: array<Light, 6>;
@fragment fn lit(v: Surface) -> @location(0) vec4f {
    let normal = normalize(v.normal);
    var total = vec3(0.02);
    for (var i = 0; i < 6; i++) {
        let light = lights[i];
        let bounce = reflect(-normalize(light.toward), normal);
        let shine = pow(max(dot(bounce, normalize(vec3(0.3, 0.5, 0.8))), 0), light.power);
        total += light.color * (saturate(dot(normal, light.toward)) + shine);
    }
    return vec4(pow(total / (total + 1), vec3(1 / 2.2)), pow(normal.z, 2.0));
}"""


@fragment
def cut_out(v: Surface, *, image: Texture2D) -> vec4:
    texel = image.sample(v.uv * 3)
    if texel.a < 0.4:
        s.discard()
    edge = s.smoothstep(0, s.fwidth(v.uv.x) * 2, abs(s.fract(v.uv.x) - 0.5))
    return vec4(s.mix(texel.bgr, s.cross(v.normal, texel.rgb), edge), s.atan2(v.uv.y, v.uv.x))


CUT_OUT = """
@group(1) @binding(0) var image: texture_2d<f32>;
@group(1) @binding(1) var trilinear: sampler;
@fragment fn cut_out(v: Surface) -> @location(0) vec4f {
    let texel = textureSample(image, trilinear, v.uv * 3);
    let edge = smoothstep(0, fwidth(v.uv.x) * 2, abs(fract(v.uv.x) - 0.5));
    if texel.a < 0.4 { discard; }
    return vec4(mix(texel.bgr, cross(v.normal, texel.rgb), edge), atan2(v.uv.y, v.uv.x));
}"""


def distance_to(p):
    return s.length(p - vec3(0, 0, 3)) - 1.5 + 0.1 * s.sin(5 * p.x) * s.cos(p.y)


@fragment
def march(v: Surface) -> vec4:
    ray, far = s.normalize(vec3(v.uv, 1.5)), 0.0
    for step in range(48):
        gap = distance_to(ray * far)
        if gap < 1e-3:
            return vec4(s.exp(-far * ray), step)
        far += gap
        if far > 9:
            break
    return vec4(s.log2(far))


MARCH = """
fn distance_to(p: vec3f) -> f32 {
    return length(p - vec3(0, 0, 3)) - 1.5 + 0.1 * sin(5 * p.x) * cos(p.y);
}
@fragment fn march(v: Surface) -> @location(0) vec4f {
    let ray = normalize(vec3(v.uv, 1.5));
    var far = 0.0;
    for (var step = 0; step < 48; step++) {
        let gap = distance_to(ray * far);
        if gap < 1e-3 { return vec4(exp(-far * ray), f32(step)); }
        far += gap;
        if far > 9 { break; }
    }
    return vec4(log2(far));
}"""


@pytest.mark.parametrize(
    ("python", "text"),
    [(lit, LIT), (cut_out, CUT_OUT), (march, MARCH)],
    ids=["lit", "cut_out", "march"],
)
def test_twins_give_the_same_bytes(python, text):
    random = np.random.default_rng(6)
    sampler = rhi.sampler_state("TStaticSamplerState<SF_Trilinear, AM_Wrap, AM_Wrap>")
    attributes = {"position": random.uniform(-1, 1, (60, 3)), "normal": random.normal(size=(60, 3))}
    uniforms = {
        "mvp": np.diag([1, 1, 0.2, 1]) + random.uniform(0, 0.2, (4, 4)),
        "turn": random.normal(size=(3, 3)),
        "lift": random.uniform(0, 0.1, 60).astype(np.float32),
        "lights": [Light(random.normal(size=3), random.random(3), 5.5 + n) for n in range(6)],
        "image": DEVICE.create_texture(
            random.random((8, 8, 4), np.float32), mipmaps=True, sampler=sampler
        ),
        "trilinear": sampler,
    }
    images = []
    for stages in ([transform, python], [TRANSFORM + text]):
        target = DEVICE.create_render_target(48, 48, "rgba32float")
        with DEVICE.render_pass([target]) as commands:
            commands.draw(DEVICE.create_pipeline(*stages), attributes, uniforms=uniforms)
        images.append(target.read())
    assert len(np.unique(images[0])) > 500
    assert images[0].tobytes() == images[1].tobytes()


def test_a_shader_travels_by_pickle():
    shader = rhi.wgsl(module_of("return at * 2;")).shader("fragment")
    assert draw(pickle.loads(pickle.dumps(shader)))[0][0, 1].tolist() == [3, 1, 1, 2]


SCRIPT = """
import sys, softrhi as rhi
device = rhi.Device(threads=1)
target = device.create_render_target(1, 1, sys.argv[2])
with device.render_pass([target]) as commands:
    commands.draw(device.create_pipeline(sys.argv[1]), {}, count=3, uniforms={"u": (1, 2, 3, 4)})
print(target.read().sum(), "lark" in sys.modules)
"""


def test_another_process_parses_only_if_it_needs_new_machine_code():
    unseen = int.from_bytes(os.urandom(3))  # so that the shared cache cannot have it
    declarations = f"{COVER} @group(0) @binding(0) var<uniform> u: vec4f;"
    source = f"""{declarations}
    struct Out {{ @location(0) color: vec4f, @location(1) without_a_target: vec4f }}
    @fragment fn main(@builtin(position) at: vec4f) -> Out {{
        return Out(u * f32(at.x < {unseen + 1}), at);
    }}"""

    def output(format):
        command = [sys.executable, "-c", SCRIPT, source, format]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    parsed = [output(format) for format in ("rgba32float", "rgba32float", "rgba16float")]
    assert parsed == [["10.0", "True"], ["10.0", "False"], ["10.0", "True"]]
