"""Every benchmark scene, as a function from a size to the work.

The fill, geometry and latency groups carry the headline figures. The features group has a scene
for each remaining part of the pipeline, so that none can be slow unnoticed.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.bench import content
from softrhi.bench.content import scaled
from softrhi.bench.work import Blend, Composite, Draw, Frame, Size, Target, Texture, Work

OPAQUE = rhi.BlendState()
OVER = rhi.BlendState(src="src-alpha", dst="one-minus-src-alpha", alpha_src="one")
PREMULTIPLIED = rhi.BlendState(src="one", dst="one-minus-src-alpha")
ADDITIVE = rhi.BlendState(src="one", dst="one")
MULTIPLY = rhi.BlendState(op="multiply")


class Scene(NamedTuple):
    group: str
    build: Callable[[Size], Work]


def _layers(
    size: Size,
    count: int = 8,
    format: str = "rgba8unorm",
    blend: rhi.BlendState = OVER,
    shader: str = "color",
    **frame: Any,
) -> Frame:
    return Frame(size, (Draw(content.layers(count), blend, shader),), (Target(format),), **frame)


def _perspective(size: Size) -> Frame:
    return Frame(size, (Draw(content.layers(32, perspective=True), OVER),))


def _four_targets(size: Size) -> Frame:
    return replace(_layers(size, shader="four-targets"), targets=(Target(),) * 4)


def _eight_targets(size: Size) -> Frame:
    blends = {
        "rgba8unorm": OVER.targets[0],
        "rgba8unorm-srgb": rhi.TargetBlend("src-alpha", "one-minus-src-alpha", write_mask="rgb"),
        "bgra8unorm": rhi.TargetBlend("one-minus-dst", "src", write_mask="rga"),
        "rgba16float": rhi.TargetBlend("src-alpha", "src", "subtract", write_mask="gba"),
        "rgba32float": rhi.TargetBlend(op="max", write_mask="rb"),
        "r8unorm": rhi.TargetBlend("src", "one-minus-src", write_mask="r"),
        "rg16float": rhi.TargetBlend(op="min", write_mask="g"),
        "rgb10a2unorm": rhi.TargetBlend(write_mask="gb"),
    }
    frame = _layers(size, blend=rhi.BlendState(blends.values()), shader="eight-targets")
    return replace(frame, targets=tuple(map(Target, blends)))


def _particles(size: Size, count: int = 40_000, **draw: Any) -> Frame:
    return Frame(size, (Draw(content.particles(scaled(count, size), 32, size), OVER, **draw),))


def _textured_particles(size: Size) -> Frame:
    return _particles(size, shader="tinted-texture", texture=Texture(content.waves((64, 64), 4)))


def _mesh(size: Size, triangles: int = 1_000_000, fill: str = "solid", **frame: Any) -> Frame:
    torus = content.torus(scaled(triangles, size), size)
    draw = Draw(torus, rasterizer=rhi.RasterizerState(cull="back", fill=fill))
    return Frame(size, (draw,), depth_format="depth32float", **frame)


def _draws(size: Size, multi_draw: bool = False) -> Frame:
    count = scaled(5_000, size)
    quads = content.particles(count, 16, size, rotated=False)
    return Frame(size, (Draw(quads, OVER, pieces=count, multi_draw=multi_draw),))


def _test_sized(_: Size, **frame: Any) -> Frame:
    return _layers((64, 64), 1, read_back=True, **frame)


def _array(size: Size, blend: rhi.BlendState = PREMULTIPLIED) -> Blend:
    source, destination = (content.premultiplied(content.noise(size, seed)) for seed in (1, 2))
    return Blend(source, destination, blend)


def _composite(size: Size, mode: str = "normal") -> Composite:
    return Composite(content.noise(size, 1), content.noise(size, 2), mode)


def _compositor(size: Size) -> Frame:
    """Unscaled, premultiplied windows with no tint or depth: what llvmpipe's linear path takes."""
    image = content.premultiplied(content.noise((size[0] // 2, size[1] // 2), 1))
    texture = Texture(image, sampler=rhi.SamplerState("nearest"))
    return Frame(size, (Draw(content.windows(32, size), PREMULTIPLIED, "texture", texture),))


def _logic_op(size: Size) -> Frame:
    # Whole codes, since one step of rounding in a source would flip high bits of the result.
    quads = content.layers(8)
    color = np.rint(quads.color[::4].repeat(4, axis=0) * 255) / np.float32(255)
    return Frame(size, (Draw(replace(quads, color=color), rhi.BlendState(op="logical-xor")),))


def _advanced_op(size: Size, op: str) -> Frame:
    quads = content.with_premultiplied_color(content.layers(8))
    return Frame(size, (Draw(quads, rhi.BlendState(op=op)),))


def _stencil(size: Size) -> Frame:
    """Particles count their overlaps, then layers draw where the count is odd."""
    tally = rhi.DepthStencilState("always", False, rhi.StencilFace(pass_op="increment-wrap"))
    odd = rhi.DepthStencilState("always", False, rhi.StencilFace("not-equal"), stencil_read_mask=1)
    particles = content.particles(scaled(5_000, size), 32, size)
    draws = (
        Draw(particles, rhi.BlendState(write_mask=""), depth_stencil=tally),
        Draw(content.layers(8), OVER, depth_stencil=odd),
    )
    return Frame(size, draws, depth_format="depth24plus-stencil8")


def _depth_bias(size: Size) -> Frame:
    """A decal over the whole of a mesh, which only its bias lets through."""
    frame = _mesh(size, 100_000)
    torus = frame.draws[0].mesh
    nearer = rhi.RasterizerState(cull="back", depth_bias=-64, depth_bias_slope_scale=-1)
    decal = Draw(replace(torus, color=1 - torus.color), OVER, rasterizer=nearer)
    return replace(frame, draws=(*frame.draws, decal))


def _depth_clamp(size: Size) -> Frame:
    draw = Draw(
        content.layers(8, depths=(-0.5, 1.5)),
        OVER,
        depth_stencil=rhi.DepthStencilState("less-equal"),
        rasterizer=rhi.RasterizerState(depth_clamp=True),
    )
    return Frame(size, (draw,), depth_format="depth32float")


def _occlusion_count(size: Size) -> Frame:
    return replace(_particles(size, 10_000), depth_format="depth32float", occlusion_query=True)


def _multisampled_particles(size: Size, samples: int) -> Frame:
    return replace(_particles(size, 10_000), samples=samples)


def _alpha_to_coverage(size: Size) -> Frame:
    # APIs leave the thresholds open. Just under a quarter, every renderer here picks one count.
    quads = content.particles(scaled(10_000, size), 32, size)
    quads = content.with_quad_alpha(quads, [0.23, 0.48, 0.73, 0.98])
    return Frame(size, (Draw(quads, rhi.BlendState(alpha_to_coverage=True)),), samples=4)


def _minified(size: Size, max_anisotropy: int = 1) -> Frame:
    side = 1 << (size[1] - 1).bit_length() - 1
    sampler = rhi.SamplerState(address_mode="repeat", max_anisotropy=max_anisotropy)
    texture = Texture(content.waves((side, side), side // 64), mipmaps=True, sampler=sampler)
    return Frame(size, (Draw(content.floors(4), OVER, "tinted-texture", texture),))


def _comparison(size: Size) -> Frame:
    depths = content.waves((256, 256), 4)[..., 2].astype(np.uint16) * 257
    texture = Texture(depths, "depth16unorm", sampler=rhi.SamplerState(compare="less"))
    return Frame(size, (Draw(content.layers(8, perspective=True), OVER, "shadow", texture),))


def _overdraw(size: Size, first: float, last: float) -> Frame:
    texture = Texture(content.waves((64, 64), 4))
    draw = Draw(content.stack(np.linspace(first, last, 32)), OPAQUE, "tinted-texture", texture)
    return Frame(size, (draw,), depth_format="depth32float")


def _slivers(size: Size) -> Frame:
    return Frame(size, (Draw(content.slivers(scaled(5_000, size), size), OVER),))


def _shuffled_mesh(size: Size) -> Frame:
    frame = _mesh(size, 250_000)
    [draw] = frame.draws
    return replace(frame, draws=(replace(draw, mesh=content.shuffled(draw.mesh)),))


def _lines(size: Size) -> Frame:
    return Frame(size, (Draw(content.lines(scaled(50_000, size), 32, size), OVER),))


def _points(size: Size) -> Frame:
    return Frame(size, (Draw(content.points(scaled(500_000, size)), OVER),))


def _depth_order(size: Size) -> Frame:
    return Frame(size, (Draw(content.layers(8, depths=(0.1, 0.9)), OVER),), order="depth")


_GROUPS: dict[str, dict[str, Callable[[Size], Work]]] = {
    "fill": {
        **{
            f"layers-{format}": partial(_layers, count=32, format=format)
            for format in ("rgba8unorm", "rgba8unorm-srgb", "rgba16float", "rgba32float")
        },
        "perspective": _perspective,
        "targets-4": _four_targets,
        "targets-8-mixed": _eight_targets,
        "layers-4x": partial(_layers, samples=4),
    },
    "geometry": {
        "particles": _particles,
        "particles-textured": _textured_particles,
        "mesh": _mesh,
        "mesh-4x": partial(_mesh, samples=4),
    },
    "latency": {
        "draws": _draws,
        "draws-multi": partial(_draws, multi_draw=True),
        "draws-replayed": lambda size: replace(_draws(size), replayed=True),
        "array": _array,
        "test-sized": _test_sized,
        "test-sized-unseen": partial(_test_sized, unseen_blend=True),
    },
    "features": {
        "compositor": _compositor,
        "dual-source": partial(
            _layers, blend=rhi.BlendState(src="src1", dst="one-minus-src1"), shader="dual-source"
        ),
        "blend-constant": partial(
            _layers,
            blend=rhi.BlendState(src="constant", dst="one-minus-constant"),
            blend_constant=(0.4, 0.6, 0.8, 0.4),
        ),
        "logic-op": _logic_op,
        "advanced-overlay": partial(_advanced_op, op="overlay"),
        "advanced-luminosity": partial(_advanced_op, op="hsl-luminosity"),
        **{
            f"format-{format}": partial(_layers, format=format)
            for format in (
                *("r8unorm", "rgba8snorm", "rgba16unorm", "rgb10a2unorm"),
                *("rg11b10ufloat", "r16float", "r32float"),
            )
        },
        "stencil": _stencil,
        "depth-bias": _depth_bias,
        "depth-clamp": _depth_clamp,
        "shader-depth": partial(_layers, shader="depth", depth_format="depth32float"),
        "occlusion-count": _occlusion_count,
        **{f"msaa-{n}x": partial(_multisampled_particles, samples=n) for n in (2, 4, 8)},
        "alpha-to-coverage": _alpha_to_coverage,
        "per-sample": partial(_layers, count=4, shader="per-sample", samples=4),
        "trilinear": _minified,
        "anisotropic": partial(_minified, max_anisotropy=8),
        "comparison": _comparison,
        "discard": partial(_layers, shader="cutout"),
        "branching": partial(_layers, count=1, shader="branching"),
        "front-to-back": partial(_overdraw, first=0.1, last=0.9),
        "back-to-front": partial(_overdraw, first=0.9, last=0.1),
        "slivers": _slivers,
        "mesh-shuffled": _shuffled_mesh,
        "read-back": partial(_layers, count=1, read_back=True),
        "lines": _lines,
        "points": _points,
        "wireframe": partial(_mesh, triangles=40_000, fill="wireframe"),
        "conservative": partial(
            _particles, count=10_000, rasterizer=rhi.RasterizerState(conservative=True)
        ),
        "depth-order": _depth_order,
        "array-copy": partial(_array, blend=OPAQUE),
        "array-additive": partial(_array, blend=ADDITIVE),
        "array-multiply": partial(_array, blend=MULTIPLY),
        "composite": _composite,
        "composite-multiply": partial(_composite, mode="multiply"),
    },
}

SCENES = {
    name: Scene(group, build) for group, scenes in _GROUPS.items() for name, build in scenes.items()
}
