"""Draws that feed the merger chosen values: each pixel reads its source from a buffer."""

from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.shader import Buffer, SecondSource, fragment, ivec4, uvec4, vec2, vec4, vertex
from tests import oracle

WIDTH = 16
WHOLE_TARGET = {"position": np.array([[-1, -1], [3, -1], [-1, 3]], np.float32)}
COLOR_FORMATS = [name for name in rhi.FORMATS if rhi.FORMATS[name].is_color]
TIERS = ["never", "always"]


class Varyings(NamedTuple):
    position: vec4


@vertex
def place(position: vec2) -> Varyings:
    return Varyings(vec4(position, 0.5, 1.0))


def pixel(v: Varyings) -> int:
    return int(v.position.y) * WIDTH + int(v.position.x)


@fragment
def paint(*, color: vec4) -> vec4:
    return color


@fragment
def floats(v: Varyings, *, first: Buffer[vec4], second: Buffer[vec4]) -> tuple[vec4, SecondSource]:
    return first[pixel(v)], second[pixel(v)]


@fragment
def unsigned(v: Varyings, *, first: Buffer[uvec4]) -> uvec4:
    return first[pixel(v)]


@fragment
def signed(v: Varyings, *, first: Buffer[ivec4]) -> ivec4:
    return first[pixel(v)]


def state_of(*blends):
    return rhi.BlendState([rhi.TargetBlend(**blend._asdict()) for blend in blends])


def target_holding(device, format, stored):
    target = device.create_render_target(stored.shape[1], stored.shape[0], format.name)
    target.write(stored)
    return target


def read(target):
    return np.atleast_3d(target.read())


def merge(device, format, blends, source, stored, constant=(0, 0, 0, 0), second=None):
    """Draw each blend on its own band of rows, in one pass, and give the target's pixels."""
    shader = {"uint": unsigned, "sint": signed}.get(format.kind, floats)
    inputs = {"first": source, "second": source if second is None else second}
    uniforms = {name: device.create_buffer(data.reshape(-1, 4)) for name, data in inputs.items()}
    target, rows = target_holding(device, format, stored), len(stored) // len(blends)
    with device.render_pass([target]) as commands:
        commands.set_blend_constant(constant)
        for index, blend in enumerate(blends):
            commands.set_scissor(0, index * rows, WIDTH, rows)
            pipeline = device.create_pipeline(place, shader, blend=state_of(blend))
            commands.draw(pipeline, WHOLE_TARGET, uniforms=uniforms)
    return read(target)


def assert_accurate(format, blends, result, source, stored, constant=(0, 0, 0, 0), second=None):
    """Hold each band of rows to the accuracy rule."""
    images = result, source, stored, source if second is None else second
    bands = zip(*(np.split(image, len(blends)) for image in images), strict=True)
    for blend, (*band, second) in zip(blends, bands, strict=True):
        error = oracle.merge_error(format, blend, *band, constant=constant, second=second)
        assert error <= 1, f"{format.name}, {blend}: {error:.3f} of the allowed error"


def random_source(rng, format, shape):
    """RGBA for a shader to write. Some of it is out of the format's range, and some on its ends."""
    shape = (*shape, 4)
    if format.is_integer:
        dtype = np.int32 if format.kind == "sint" else np.uint32
        anything = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
        return (anything >> rng.choice([0, 32 - format.bits[0]], shape, p=[0.2, 0.8])).astype(dtype)
    values = rng.uniform(-1.1 if format.kind == "snorm" else -0.1, 1.1, shape)
    if format.is_float:
        values *= rng.choice([1, 1, 1, -1, 30, 1e-3], shape)
    ends = rng.integers(0, 2, shape)
    return np.where(rng.random(shape) < 0.1, ends, values).astype(np.float32)


def random_stored(rng, format, shape):
    if format.is_integer:
        codes = rng.integers(format.lowest, format.highest + 1, (*shape, format.channels))
        return codes.astype(format.dtype)
    return format.encode(random_source(rng, format, shape))


def random_blend(rng, format, factors=oracle.FACTORS):
    """Factors and ops for colour and alpha apart, or now and then a logic op, under any mask."""
    letters = "".join(letter for letter in "rgba" if rng.random() < 0.8)
    mask = "rgba" if format.is_shared else letters
    if format.takes_logic_ops and rng.random() < 0.2:
        return oracle.Blend.of(op=str(rng.choice(list(oracle.LOGIC_OPS))), write_mask=mask)
    choices = 2 * (factors, factors, oracle.BASIC_OPS[:3] * 2 + oracle.BASIC_OPS)
    return oracle.Blend(*(str(rng.choice(names)) for names in choices), mask)
