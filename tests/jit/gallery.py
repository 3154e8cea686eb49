"""Small frames that between them use every kind of generated code, from awkward values too.

`python -m tests.jit.gallery` prints a digest of each, to compare between machines.
"""

import hashlib
import itertools
import math

import numpy as np

import softrhi as rhi
from softrhi import shader as s
from softrhi.shader import Texture2D, fragment, ivec4, uvec4, vec4
from tests.jit.frames import ATTRIBUTES, Varyings, corner

SIZE = (96, 80)
EDGES = [0.0, -0.0, 0.5, 1, -1, 2.5, 1e-40, 6e-8, 65520, 2**31, -(2**32), 3e38, math.inf, math.nan]


def awkward(seed, dtype=np.float32):
    """An RGBA image. Floats are mostly small, with random bits and edge cases mixed in."""
    random, shape = np.random.default_rng(seed), (*SIZE[::-1], 4)
    bits = random.integers(0, 256, (*shape, np.dtype(dtype).itemsize), np.uint8).view(dtype)[..., 0]
    if bits.dtype.kind != "f":
        return bits
    with np.errstate(over="ignore"):
        edges = random.choice(EDGES, shape).astype(dtype)
    plain = (random.integers(-(2**21), 2**23, shape) / 2**22).astype(dtype)
    return np.choose(random.choice([0, 0, 1, 2], shape), [plain, bits, edges])


@fragment
def tint(v: Varyings) -> vec4:
    return v.color * 1.5 - 0.125


@fragment
def functions(v: Varyings, *, a: Texture2D, b: Texture2D) -> tuple[vec4, vec4, vec4, vec4, vec4]:
    x, y = a.load(s.ivec2(v.position.xy)), b.load(s.ivec2(v.position.xy))
    return (
        vec4(s.exp(x.x), s.log(x.y), x.z**y.z, s.atan2(x.w, y.w)),
        vec4(s.sin(x.x), s.tan(x.y), s.acos(x.z), s.tanh(x.w)),
        vec4(min(x.x, y.x), max(x.y, y.y), x.z % y.z, x.w // y.w),
        vec4(round(x.x), s.fract(x.y), s.inversesqrt(x.z), s.smoothstep(x.w, y.w, y.x)),
        vec4(s.normalize(x.xyz).x, s.fwidth(x.y), s.ceil(x.z), s.sign(x.w)),
    )


@fragment
def limits(v: Varyings, *, a: Texture2D) -> tuple[vec4, vec4, vec4]:
    """Against a constant, a CPU's own minimum and maximum differ on NaNs and zeros."""
    x = a.load(s.ivec2(v.position.xy))
    return (
        vec4(min(x.x, 0.0), max(x.y, 0.0), min(0.0, x.z), max(-0.0, x.w)),
        vec4(s.saturate(x.x), s.clamp(x.y, -1.0, 2.0), max(x.z, -0.0), float(int(x.w))),
        vec4(x.x if x.x > 1.0 else 1.0, x.y if x.y <= 0.0 else 0.0, -x.z if x.z < 0 else x.z, 1),
    )


@fragment
def integers(v: Varyings, *, a: Texture2D, b: Texture2D) -> tuple[ivec4, uvec4]:
    x, y = a.load(s.ivec2(v.position.xy)), b.load(s.ivec2(v.position.xy))
    i, j = ivec4(x), ivec4(y)
    return ivec4(i.x // j.x, i.y % j.y, i.z << j.z, i.w >> j.w), uvec4(x) ^ uvec4(vec4(uvec4(y)))


@fragment
def signs(v: Varyings, *, a: Texture2D, b: Texture2D) -> tuple[uvec4, vec4]:
    """These can see the bits of a NaN, which CPUs make differently."""
    x, y = a.load(s.ivec2(v.position.xy)), b.load(s.ivec2(v.position.xy))
    return s.float_bits_to_uint(x / y), s.copysign(vec4(1.0), x * y - x)


@fragment
def sampling(v: Varyings, *, a: Texture2D, b: Texture2D) -> tuple[vec4, vec4]:
    wild = b.load(s.ivec2(v.position.xy))
    return a.sample(v.uv), a.sample_level(wild.xy, wild.z)


def reading(kind, read):
    @fragment
    def shade(v: Varyings, *, a: kind, b: Texture2D) -> tuple[vec4, vec4]:
        return read(a, v.color * 3.0 - 1.0), read(a, b.load(s.ivec2(v.position.xy)))

    return shade


# Each dimension's shape of texels, and a shader that reads it at smooth and at wild coordinates.
DIMENSIONS = {
    "1d": ((7680,), reading(s.Texture1D, lambda a, at: a.sample(at.x))),
    "2d-array": (
        (5, 32, 48),
        reading(
            s.Texture2DArray, lambda a, at: a.gather(at.xy, 1, layer=int(at.z), offset=(1, -2))
        ),
    ),
    "cube": ((6, 32, 32), reading(s.TextureCube, lambda a, at: a.sample(at.xyz))),
    "cube-array": (
        (12, 16, 16),
        reading(s.TextureCubeArray, lambda a, at: a.sample_level(at.xyz, at.w, layer=int(at.x))),
    ),
    "3d": ((10, 24, 32), reading(s.Texture3D, lambda a, at: a.sample(at.xyz))),
}

WGSL = """
@group(0) @binding(0) var a: texture_2d<f32>;
@group(0) @binding(1) var b: texture_2d<f32>;
struct Results { @location(0) one: vec4f, @location(1) two: vec4f, @location(2) words: vec4u }
const FOLDED = sin(0.1) + pow(1.1, 2.5f) * exp(-0.3f) + 1e-40f;

@fragment fn main(@builtin(position) at: vec4f) -> Results {
    let x = textureLoad(a, vec2i(at.xy), 0);
    let y = textureLoad(b, vec2i(at.xy), 0);
    let i = vec4i(x);
    let j = vec4i(y);
    return Results(
        vec4(x.x % y.x, asinh(x.y) * FOLDED, ldexp(x.z, j.z), quantizeToF16(x.w)),
        vec4(frexp(x.x).fract, modf(x.y).fract, min(x.z, y.z), determinant(mat2x2(x.xy, y.zw))),
        vec4(
            pack4x8snorm(x) ^ pack2x16float(y.xy),
            u32(i.x / j.x) ^ u32(i.y % j.y) ^ u32(x.z),
            u32(i.z << u32(j.z)) ^ firstLeadingBit(u32(j.w)),
            bitcast<u32>(x.w / y.w),
        ),
    );
}
"""


def drawn(shader, formats, samples=1, depth=None, order="submission", texture=None, **state):
    device = rhi.Device(2, stats=order == "depth")
    colors = [device.create_render_target(*SIZE, format, samples) for format in formats]
    depths = [device.create_render_target(*SIZE, depth, samples)] if depth else []
    a, b = (device.create_texture(awkward(seed)) for seed in (1, 2))
    uniforms = {"a": device.create_texture(*texture) if texture else a, "b": b}
    pipeline = device.create_pipeline(corner, shader, **state)
    with device.render_pass(colors, *depths, order=order) as commands:
        commands.draw(pipeline, ATTRIBUTES, uniforms=uniforms, first=45, count=300)
    arrays = [target.read() for target in colors + depths]
    if device.stats.enabled:
        stats = device.stats.last
        assert stats.seconds["fragment"] > 0
        arrays.append(np.int64([stats.clipped, stats.culled, stats.shaded, stats.blended]))
    return arrays


def gallery():
    """Each frame's name and arrays."""
    yield "depth order", drawn(tint, ["rgba16float"], 4, order="depth", blend="alpha")
    yield "functions", drawn(functions, ["rgba32float"] * 5)
    yield "limits", drawn(limits, ["rgba32float"] * 3)
    yield "integers", drawn(integers, ["rgba32sint", "rgba32uint"])
    yield "signs", drawn(signs, ["rgba32uint", "rgba32float"])
    for topology, format, samples, depth in [
        ("line-list", "rgba8unorm-srgb", 1, "depth16unorm"),
        ("line-strip", "rg11b10ufloat", 4, "depth24plus-stencil8"),
        ("point-list", "rgb10a2unorm", 1, None),
        ("triangle-strip", "rgba8unorm", 8, "depth32float"),
    ]:
        yield topology, drawn(tint, [format], samples, depth, topology=topology, blend="alpha")
    for dtype, format, mipmaps, sampler in [
        (np.uint8, "rgba8unorm", False, rhi.SamplerState("linear", "repeat")),
        (np.uint8, "rgba8unorm-srgb", True, rhi.SamplerState(max_anisotropy=8)),
        (np.float16, "rgba16float", True, rhi.SamplerState("linear", "mirror-repeat")),
    ]:
        texture = awkward(3, dtype), format, mipmaps, sampler
        yield f"{format} texture", drawn(sampling, ["rgba32float"] * 2, texture=texture)
    states = [rhi.BlendState(op=op) for op in ("min", "max", "soft-light", "hsl-hue")]
    for format in ("rgba8unorm-srgb", "rgba16snorm", "rgba16float"):
        images = awkward(4), awkward(5, rhi.FORMATS[format].dtype)
        blends = [rhi.blend(*images, state, format=format) for state in ["alpha", *states[:2]]]
        yield f"{format} blends", blends
    device = rhi.Device(specialize="always")
    for dtype, state in itertools.product([np.uint8, np.float32], ["alpha", *states[2:]]):
        images = awkward(6, dtype), awkward(7, dtype)
        yield f"specialised {dtype.__name__}", [rhi.blend(*images, state, device=device)]
    yield "composite", [rhi.composite(awkward(8, np.uint8), awkward(9, np.uint8), "color-burn")]
    for dimension, (shape, shader) in DIMENSIONS.items():
        texels = awkward(10, np.uint8).reshape(-1, 4)[: math.prod(shape)].reshape(*shape, 4)
        texture = texels, "rgba8unorm-srgb", dimension != "1d", rhi.SamplerState(), dimension
        yield f"{dimension} texture", drawn(shader, ["rgba32float"] * 2, texture=texture)
    formats = ["rgba32float", "rgba32float", "rgba32uint"]
    yield "wgsl", drawn(rhi.wgsl(WGSL).shader("fragment"), formats)


def digests():
    for name, arrays in gallery():
        yield " ".join(
            [name, *(hashlib.sha256(each.tobytes()).hexdigest()[:12] for each in arrays)]
        )


if __name__ == "__main__":
    print(*digests(), sep="\n")
