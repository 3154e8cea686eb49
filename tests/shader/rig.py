"""Running a shader over a grid of pixels, or a plain function once for each row of arguments."""

import importlib.util
import inspect
import itertools
from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.shader import Buffer, fragment, ivec4, uvec4, vec2, vec4, vertex

DEVICE = rhi.Device(threads=1)
WIDTH = 16
TRIANGLE = np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)
_KINDS = {"f": (vec4, "rgba32float"), "i": (ivec4, "rgba32sint"), "u": (uvec4, "rgba32uint")}
_module_numbers = itertools.count()


class Pixel(NamedTuple):
    position: vec4


@vertex
def cover(xy: vec2) -> Pixel:
    return Pixel(vec4(xy, 0.5, 1))


def pixel_number(v):
    return int(v.position.y) * WIDTH + int(v.position.x)


def draw(shader, formats=("rgba32float",), height=4, **uniforms):
    """What each target holds, with a row for each pixel. Targets start as zeros."""
    targets = [DEVICE.create_render_target(WIDTH, height, format) for format in formats]
    pipeline = DEVICE.create_pipeline(cover, shader)
    with DEVICE.render_pass(targets) as commands:
        commands.draw(pipeline, {"xy": TRIANGLE}, uniforms=uniforms)
    images = [target.read().reshape(WIDTH * height, -1) for target in targets]
    return images[0] if len(images) == 1 else images


def apply(function, rows, returns=None, shared=(0, 0, 0, 0)):
    """The four results of `function` for each row of four arguments.

    A function with a fifth parameter also gets `shared`, as a uniform.
    """
    takes, _ = _KINDS[rows.dtype.kind]
    gives, format = _KINDS[returns or rows.dtype.kind]
    takes_shared = len(inspect.signature(function).parameters) == 5

    @fragment
    def shader(v: Pixel, *, rows: Buffer[takes], shared: takes) -> gives:
        row = rows[pixel_number(v)]
        return function(*row, shared) if takes_shared else function(*row)

    height = -(-len(rows) // WIDTH)
    buffer = DEVICE.create_buffer(rows)
    return draw(shader, [format], height, rows=buffer, shared=shared)[: len(rows)]


def load_module(folder, text):
    path = folder / f"shaders{next(_module_numbers)}.py"
    path.write_text(text, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
