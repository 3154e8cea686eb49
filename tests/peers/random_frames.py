"""Seeded random frames whose result the APIs define, so that two renderers must agree.

What the APIs leave open is kept out of the frames, rather than allowed for by a tolerance:

- Vertices lie on the 1/256-pixel grid, so snapping moves none. Clipping makes new ones that it
  does move; `undefined_samples` finds the samples that this could affect.
- Each primitive has a band of depth to itself, or one exact depth, so no test hangs on rounding.
- A source that is used as an integer, or as coverage, is one exact value for the whole primitive.
- A line has one colour and one depth, since APIs allow several ways to interpolate along it.
"""

from dataclasses import replace

import numpy as np

import softrhi as rhi
from softrhi.bench.work import Draw, Frame, Mesh, Target

SIZE = WIDTH, HEIGHT = 83, 70  # crosses a tile's edge both ways, and is no multiple of a block

# In sixteenths of a pixel, from the Vulkan specification.
SAMPLE_POSITIONS = {
    1: [(8, 8)],
    4: [(6, 2), (14, 6), (2, 10), (10, 14)],
    8: [(9, 5), (7, 11), (13, 9), (5, 3), (3, 13), (1, 7), (11, 15), (15, 1)],
}

COLORS = [f for f in rhi.FORMATS.values() if f.is_color and f.name != "rgb9e5ufloat"]
BLENDABLE = [f.name for f in COLORS if not f.is_integer]
UNSIGNED = [f.name for f in COLORS if f.is_integer and not f.is_signed and 2 not in f.bits]
SIGNED = [f.name for f in COLORS if f.is_integer and f.is_signed]
UNORM = [name for name in BLENDABLE if name.endswith("unorm")]
BYTES = [name for name in UNORM if "8" in name]
DEPTHS = [f.name for f in rhi.FORMATS.values() if f.depth]

COMPARES = [
    "never",
    "less",
    "equal",
    "less-equal",
    "greater",
    "not-equal",
    "greater-equal",
    "always",
]
STENCIL_OPS = ["keep", "zero", "replace", "invert"]
STENCIL_OPS += ["increment-clamp", "decrement-clamp", "increment-wrap", "decrement-wrap"]

# A layout is what costs a compilation: the shader, the formats, the samples and the tests.
KINDS = ["one", "one", "four", "eight", "dual", "integers", "logic", "advanced", "coverage"]
KINDS += ["depth", "depth", "depth", "clipped", "lines"]
FRAMES_PER_LAYOUT = 5


class Dice:
    def __init__(self, *seed):
        self.random = np.random.default_rng(seed)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))


def random_frame(seed):
    number = seed // FRAMES_PER_LAYOUT
    kind = KINDS[number % len(KINDS)]
    layout, dice = Dice(0, number), Dice(1, seed)
    shader, formats = _outputs(layout, kind)
    tested = kind in ("depth", "clipped") or layout.chance(0.3)
    frame = Frame(
        SIZE,
        (),
        tuple(Target(format, _clear(dice, format, kind)) for format in formats),
        depth_format=layout.pick(DEPTHS) if tested else None,
        clear_depth=dice.pick([0.0, 0.5, 1.0, 1.0]),
        samples=layout.pick({"coverage": [4, 8], "lines": [1]}.get(kind, [1, 1, 4, 8])),
        viewport=_viewport(dice),
        scissor=_rectangle(dice) if dice.chance(0.3) else None,
        blend_constant=tuple(dice.random.random(4).tolist()),
        occlusion_query=kind not in ("clipped", "lines"),
    )
    bands = iter(dice.random.permutation([0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]))
    draws = []
    for last in (False, True):
        clipped = kind == "clipped" and last
        topology = layout.pick(_topologies(kind))
        draw = Draw(
            _mesh(dice, frame, kind, topology, bands, clipped),
            _blend(dice, kind, len(formats)),
            shader,
            depth_stencil=_tests(layout, dice, frame),
            rasterizer=_rasterizer(layout, dice, frame, topology),
            sample_mask=dice.between(0, 255)
            if frame.samples > 1 and dice.chance(0.3)
            else 2**32 - 1,
        )
        if clipped:  # its depth is steep: it crosses every band, and moves with the snapping
            tests = replace(draw.depth_stencil, depth_compare="always", depth_write=False)
            draw = replace(draw, depth_stencil=tests)
        draws.append(draw)
    return replace(frame, draws=tuple(draws))


def _outputs(layout, kind):
    def some(count, formats=BLENDABLE):
        return [layout.pick(formats) for _ in range(count)]

    match kind:
        case "four":
            return "four-targets", some(4)
        case "eight":
            return "eight-targets", some(8)
        case "dual":
            return "dual-source", some(1)
        case "integers":
            return "integers", some(1) + some(1, UNSIGNED) + some(1, SIGNED)
        case "logic":
            return "integers", some(1, UNORM) + some(1, UNSIGNED) + some(1, SIGNED)
        case "advanced":
            return "color", some(1, ["rgba8unorm", "rgba16unorm", "rgba16float", "rgba32float"])
        case "clipped":
            return "color", some(1, BYTES)
        case "depth":
            return layout.pick(["color", "color", "cutout", "depth"]), some(1)
    return layout.pick(["color", "color", "cutout", "per-sample"]), some(1)


def _topologies(kind):
    if kind == "lines":
        return ["line-list", "line-strip", "point-list"]
    return ["triangle-list"] * 3 + ["triangle-strip"]


def _clear(dice, format, kind):
    if rhi.FORMATS[format].is_integer:
        return tuple(dice.between(0, 127) for _ in range(4))
    color = dice.random.integers(0, 256, 4) / 255
    if kind == "advanced":
        color[:3] *= color[3]
    return tuple(color.tolist())


def _rectangle(dice):
    x, y = dice.between(0, 20), dice.between(0, 20)
    return x, y, dice.between(40, WIDTH - x), dice.between(40, HEIGHT - y)


def _viewport(dice):
    rectangle = _rectangle(dice) if dice.chance(0.3) else (0, 0, *SIZE)
    return *rectangle, *dice.pick([(0.0, 1.0), (0.0, 1.0), (0.25, 0.75), (0.125, 0.875)])


def _blend(dice, kind, targets):
    factors = [str(f) for f in rhi.BlendFactor if kind == "dual" or "src1" not in f]
    basic = [op for op in rhi.BlendOp if op.is_basic] + ["add"] * 2
    whole = {
        "logic": dice.pick([op for op in rhi.BlendOp if op.is_logical]),
        "advanced": dice.pick([op for op in rhi.BlendOp if op.is_advanced]),
    }

    def equation():
        return dice.pick(factors), dice.pick(factors), dice.pick(basic)

    def target():
        mask = "".join(c for c in "rgba" if dice.chance(0.6)) if dice.chance(0.4) else "rgba"
        if kind in whole:
            return rhi.TargetBlend(op=whole[kind], write_mask=mask)
        if dice.chance(0.1):
            return rhi.TargetBlend(write_mask=mask)
        return rhi.TargetBlend(*equation(), *equation(), mask)

    return rhi.BlendState([target() for _ in range(targets)], alpha_to_coverage=kind == "coverage")


def _tests(layout, dice, frame):
    def face():
        return rhi.StencilFace(
            layout.pick([*COMPARES, "always", "always"]),
            *(layout.pick(STENCIL_OPS) for _ in range(3)),
        )

    stencil = {}
    if frame.depth_format and rhi.FORMATS[frame.depth_format].stencil:
        stencil = {
            "stencil_front": face(),
            "stencil_back": face(),
            "stencil_read_mask": layout.pick([255, layout.between(0, 255)]),
            "stencil_write_mask": layout.pick([255, layout.between(0, 255)]),
            "stencil_reference": dice.pick([0, 1, 255, dice.between(0, 255)]),
        }
    compare = layout.pick([*COMPARES, "less", "less-equal", "greater", "always"])
    return rhi.DepthStencilState(compare, layout.chance(0.8), **stencil)


def _rasterizer(layout, dice, frame, topology):
    bias = {}
    if frame.depth_format and topology.startswith("triangle") and layout.chance(0.4):
        # Under a tenth of the gap between bands, and far over the tolerance.
        steps = 2 ** min(rhi.FORMATS[frame.depth_format].bits[0], 24) // 500
        bias = {
            "depth_bias": dice.between(-steps, steps),
            "depth_bias_slope_scale": dice.between(-4, 4),
            "depth_bias_clamp": dice.pick([0.0, 0.0, 0.001, -0.001]),
        }
    return rhi.RasterizerState(
        cull=layout.pick(["none", "none", "front", "back"]),
        front_face=layout.pick(["ccw", "cw"]),
        depth_clamp=layout.chance(0.2),
        **bias,
    )


def _corners(dice, topology, extent, margin):
    """Pixel positions in the viewport. Coarse grids put edges on samples, for the fill rule."""
    count = {"triangle-list": 3, "triangle-strip": 4, "line-list": 2}.get(topology, 4)
    while True:
        grid = dice.pick([2, 16, 256]) if topology.startswith("triangle") else 256
        xy = np.rint(dice.random.uniform(-margin, np.add(extent, margin), (count, 2)) * grid) / grid
        edges = np.diff(xy, axis=0)
        areas = (edges[:-1, 0] * edges[1:, 1] - edges[:-1, 1] * edges[1:, 0]) / 2
        folded = (areas[1:] * areas[:-1] > 0).any()  # such a strip would tie with itself in depth
        large = np.abs(areas).min(initial=np.inf) > np.prod(extent) / 8
        if not topology.startswith("triangle") or (large and not folded):
            return xy


def _mesh(dice, frame, kind, topology, bands, clipped):
    extent = frame.viewport[2:4]
    positions, colors = [], []
    for _ in range(1 if topology.endswith("strip") else 2):
        margin = dice.pick([-2, 30, 300]) if clipped else -2
        xy = _corners(dice, topology, extent, margin) / extent * (2, -2) + (-1, 1)
        slope = dice.random.uniform(-0.005, 0.005, 2) * (kind != "lines")
        z = next(bands) + xy @ slope
        w = dice.random.uniform(0.5, 3, len(xy)) if dice.chance(0.6) else np.ones(len(xy))
        if clipped:
            z = dice.random.uniform(-0.5, 1.5, len(xy))
        elif dice.chance(0.3):
            z, w = np.full(len(xy), 0.5), np.ones(len(xy))
        position = np.column_stack([xy, z, np.ones(len(xy))]) * w[:, None]
        if clipped and dice.chance(0.3):
            position[0, 2:] = -1.0, -0.5  # behind the eye
        positions.append(position)
        colors.append(_colors(dice, kind, len(xy)))
    position = np.concatenate(positions, dtype=np.float32)
    indices = np.arange(len(position), dtype=np.uint32)
    color = np.concatenate(colors, dtype=np.float32)
    return Mesh(position, color, np.zeros((len(position), 2), np.float32), indices, topology)


def _colors(dice, kind, count):
    if kind in ("integers", "logic", "lines"):
        return np.tile(dice.random.integers(0, 256, 4) / 255, (count, 1))
    color = dice.random.random((count, 4))
    if kind == "advanced":
        color[:, :3] *= color[:, 3:]
    elif kind == "coverage":
        color[:, 3] = dice.pick([-0.1, 1.1, 1.1])
    elif dice.chance(0.25):
        color = 1.5 * color - 0.25  # past the range that a normalized target clamps to
    return color


def primitives(mesh):
    """The indices of each primitive's corners."""
    shape, _, joining = mesh.topology.partition("-")
    count = {"point": 1, "line": 2, "triangle": 3}[shape]
    for first in range(0, len(mesh.indices) - count + 1, 1 if joining == "strip" else count):
        corners = mesh.indices[first : first + count]
        yield corners[[0, 2, 1]] if mesh.topology == "triangle-strip" and first % 2 else corners


def undefined_samples(frame):
    """A (samples, height, width) mask of the samples whose coverage no API fixes."""
    offsets = np.array(SAMPLE_POSITIONS[frame.samples])[:, None, None] / 16
    samples = np.stack(np.meshgrid(range(WIDTH), range(HEIGHT)), axis=-1) + offsets
    origin, extent = np.array(frame.viewport[:2]), np.array(frame.viewport[2:4])
    undefined = np.zeros(samples.shape[:-1], bool)
    for draw in frame.draws:
        x, y, z, w = draw.mesh.position.astype(float).T
        homogeneous = np.column_stack(
            [np.column_stack([w + x, w - y]) / 2 * extent + origin * w[:, None], w]
        )
        inside = (abs(x) <= w) & (abs(y) <= w) & (z >= 0) & (z <= w)
        for corners in primitives(draw.mesh):
            if len(corners) == 3 and not inside[corners].all():
                undefined |= _near_clipped_edges(samples, homogeneous[corners], z[corners])
            elif len(corners) == 2:
                undefined |= _near_line_ties(samples, *homogeneous[corners, :2] / w[corners, None])
    return undefined


def _near_clipped_edges(samples, homogeneous, z):
    """Within two steps of the snapping grid of an edge, or of a cut by the near or far plane."""
    edges = np.linalg.inv(homogeneous)  # each column is a line, on which one corner's weight is 0
    lines = np.column_stack([edges, edges @ z, edges @ (homogeneous[:, 2] - z)])
    distances = np.abs(samples @ lines[:2] + lines[2])
    return (distances < 2 / 256 * np.hypot(*lines[:2])).any(axis=-1)


def _near_line_ties(samples, start, end):
    """Where line rules differ: at the ends, and where it passes half-way between two centres."""
    direction, offset = end - start, samples - start
    across = np.abs(offset[..., 0] * direction[1] - offset[..., 1] * direction[0])
    tied = np.abs(across / np.abs(direction).max() - 0.5) < 2 / 256
    return tied | (np.abs(offset).max(axis=-1) < 1) | (np.abs(samples - end).max(axis=-1) < 1)
