"""Calls a texture's methods in fragment shaders, with different arguments in each pixel."""

from functools import cache
from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.shader import Texture2D, fragment, ivec2, ivec4, vec2, vec4, vertex

SIDE = 16
DEVICE = rhi.Device()


class Varyings(NamedTuple):
    position: vec4
    uv: vec2


@vertex
def cover(uv: vec2) -> Varyings:
    return Varyings(vec4(2.0 * uv.x - 1.0, 1.0 - 2.0 * uv.y, 0.0, 1.0), uv)


@fragment
def stretch(v: Varyings, *, tex: Texture2D) -> vec4:
    return tex.sample(v.uv)


@fragment
def sample(v: Varyings, *, tex: Texture2D, first: Texture2D) -> vec4:
    arguments = first.load(ivec2(v.position.xy))
    return tex.sample(arguments.xy, bias=arguments.z)


@fragment
def sample_level(v: Varyings, *, tex: Texture2D, first: Texture2D) -> vec4:
    arguments = first.load(ivec2(v.position.xy))
    return tex.sample_level(arguments.xy, arguments.z)


@fragment
def sample_grad(v: Varyings, *, tex: Texture2D, first: Texture2D, second: Texture2D) -> vec4:
    pixel = ivec2(v.position.xy)
    steps = second.load(pixel)
    return tex.sample_grad(first.load(pixel).xy, steps.xy, steps.zw)


@fragment
def sample_compare(v: Varyings, *, tex: Texture2D, first: Texture2D) -> vec4:
    arguments = first.load(ivec2(v.position.xy))
    return vec4(tex.sample_compare(arguments.xy, arguments.z))


@fragment
def load(v: Varyings, *, tex: Texture2D, first: Texture2D) -> vec4:
    arguments = ivec4(first.load(ivec2(v.position.xy)))
    return tex.load(arguments.xy, arguments.z)


@fragment
def size(v: Varyings, *, tex: Texture2D, first: Texture2D) -> vec4:
    return vec4(vec2(tex.size(int(first.load(ivec2(v.position.xy)).x))), 0.0, 0.0)


@cache
def _pipeline(device, shader):
    return device.create_pipeline(cover, shader)


def draw(shader, width, height, format="rgba32float", device=DEVICE, **uniforms):
    target = device.create_render_target(width, height, format)
    corners = np.float32([[0, 0], [2, 0], [0, 2]])
    with device.render_pass([target]) as commands:
        commands.draw(_pipeline(device, shader), {"uv": corners}, uniforms=uniforms)
    return target.read()


def call(shader, texture, first, second=0, device=DEVICE):
    """`first` and `second` are (height, width, up to 4) arrays of arguments."""
    height, width, count = np.shape(first)
    arguments = np.zeros((2, height, width, 4), np.float32)
    arguments[0, ..., :count], arguments[1] = first, second
    first, second = map(device.create_texture, arguments)
    return draw(shader, width, height, device=device, tex=texture, first=first, second=second)


def read_level(texture, level):
    y, x = np.indices((max(texture.height >> level, 1), max(texture.width >> level, 1)))
    return call(load, texture, np.dstack([x, y, np.full_like(x, level)]))


def random_codes(random, format, *size):
    shape = *size[::-1], format.channels
    if format.dtype.kind == "f":
        return (random.integers(0, 64, shape) / 64).astype(format.dtype)  # which all of them hold
    limits = 2 ** (np.array(format.bits) - (format.dtype.kind == "i"))
    return random.integers(-limits * (format.dtype.kind == "i"), limits, shape).astype(format.dtype)
