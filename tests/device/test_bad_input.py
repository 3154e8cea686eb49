"""Bad input raises an error that names its cause, and odd input never crashes or hangs."""

import itertools
from contextlib import suppress

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from softrhi.shader import Texture2D, fragment, mat4, vec4, vertex
from tests.raster.rig import DEVICE, SCREEN, Painted, draw, paint, painted, painter, place


@vertex
def moved(position: vec4, color: vec4, *, mvp: mat4) -> Painted:
    return Painted(mvp @ position, color)


@fragment
def textured(v: Painted, *, image: Texture2D) -> vec4:
    return image.sample(v.color.xy)


@fragment
def whole_number() -> int:
    return 1


@fragment
def two_colors() -> tuple[vec4, vec4]:
    return vec4(1.0), vec4(1.0)


def target(format="rgba8unorm", size=(8, 8), samples=1):
    return DEVICE.create_render_target(*size, format, samples)


def refused(kind, cause, call, *arguments, **named):
    with pytest.raises(rhi.Error, match=cause) as caught:
        call(*arguments, **named)
    assert isinstance(caught.value, kind)


GOOD = painted(SCREEN[None])
BUFFERS = {name: DEVICE.create_buffer(array) for name, array in GOOD.items()}
UNIFORMS = {"mvp": np.eye(4), "image": DEVICE.create_texture(np.ones((2, 2, 4), np.uint8))}
POSITION_ONLY = {"position": SCREEN}


@pytest.mark.parametrize("attributes", [GOOD, BUFFERS], ids=["arrays", "buffers"])
@pytest.mark.parametrize(
    ("change", "kind", "cause"),
    [
        ({"pipeline": "opaque"}, TypeError, "pipeline must be a Pipeline"),
        ({"pipeline": SCREEN}, TypeError, "pipeline must be a Pipeline"),
        ({"attributes": SCREEN}, TypeError, "attributes must map names"),
        ({"attributes": POSITION_ONLY}, ValueError, '"color" .* is missing'),
        ({"attributes": GOOD | {"color": np.ones((3, 3))}}, ValueError, r'"color".*\(3, 3\)'),
        ({"attributes": GOOD | {"color": np.ones((2, 4))}}, ValueError, '"color" has 2 vertices'),
        ({"attributes": GOOD | {"color": SCREEN * 1j}}, TypeError, '"color".*complex'),
        ({"attributes": GOOD | {"color": None}}, TypeError, '"color".*NoneType'),
        ({"attributes": GOOD | {"color": [[1], [1, 2]]}}, ValueError, "not rectangular"),
        ({"indices": np.array([0, 1, 3])}, ValueError, "index 3 at position 2 is past the 3"),
        ({"indices": [0, -1, 2]}, ValueError, "index -1 at position 1 is negative"),
        ({"indices": [0, 1, 2**32]}, ValueError, "index 4294967296"),
        ({"indices": np.uint64([0, 1, 2**64 - 1])}, ValueError, "index 18446744073709551615"),
        ({"indices": DEVICE.create_buffer([0, 1, 9])}, ValueError, "index 9"),
        ({"indices": [0.0, 1.0, 2.0]}, TypeError, "indices must be integers"),
        ({"indices": [[0, 1], [1, 2]]}, ValueError, r"flat or \(n, 3\)"),
        ({"indices": [0, 1, 2], "count": 6}, ValueError, "past the 3 indices"),
        ({"count": 6}, ValueError, "past the 3 vertices"),
        ({"first": 4}, ValueError, "first is 4"),
        ({"first": -1, "count": 3}, ValueError, "first must be from 0"),
        ({"count": -3}, ValueError, "count must be from 0"),
        ({"count": 3.0}, TypeError, "count must be an integer"),
        ({"first": [0, 0], "count": [3, 3, 3]}, ValueError, "first has 2 entries"),
        ({"instances": -1}, ValueError, "instances must be from 0"),
        ({"instance_attributes": {"color": SCREEN}}, ValueError, '"color" .* is given twice'),
        ({"instance_attributes": SCREEN}, TypeError, "instance_attributes must map names"),
        (
            {"attributes": POSITION_ONLY, "instance_attributes": {"color": SCREEN}, "instances": 4},
            ValueError,
            "instances is 4, past the 3 rows",
        ),
        ({"uniforms": None}, ValueError, "mvp.* missing"),
        ({"uniforms": [1]}, TypeError, "uniforms must map names"),
        ({"uniforms": {"mvp": np.eye(4)}}, ValueError, "image.* missing"),
        ({"uniforms": UNIFORMS | {"mvp": np.eye(3)}}, ValueError, "mvp"),
        ({"uniforms": UNIFORMS | {"mvp": "eye"}}, TypeError, "mvp"),
        ({"uniforms": UNIFORMS | {"image": np.eye(4)}}, TypeError, "image.* must be a texture"),
        ({"uniforms": UNIFORMS | {"image": target("r32uint")}}, ValueError, "image.* r32uint"),
        ({"pipeline": DEVICE.create_pipeline(place, whole_number)}, ValueError, "takes floats"),
        ({"pipeline": DEVICE.create_pipeline(place, two_colors)}, ValueError, "returns 2 colour"),
    ],
)
def test_a_bad_draw_is_refused_even_after_a_good_one(attributes, change, kind, cause):
    color, pipeline = target(), DEVICE.create_pipeline(moved, textured, blend="additive")
    good = {"pipeline": pipeline, "attributes": attributes, "uniforms": UNIFORMS}
    with DEVICE.render_pass([color]) as commands:
        commands.draw(**good)
        refused(kind, cause, commands.draw, **good | change)
    assert (color.read() == 1).all()


@pytest.mark.parametrize(
    ("colors", "more", "kind", "cause"),
    [
        ([], {}, ValueError, "needs a colour target or a depth target"),
        (np.zeros((8, 8, 4)), {}, TypeError, "targets must be a list"),
        ([None], {}, ValueError, "needs a colour target or a depth target"),
        (["rgba8unorm"], {}, TypeError, "target 0 must be a RenderTarget"),
        ([target() for _ in range(9)], {}, ValueError, "the limit is 8"),
        ([target()] * 2, {}, ValueError, "listed twice"),
        ([target(), target(size=(8, 9))], {}, ValueError, "same size.*8x9"),
        ([target()], {"depth": target("depth32float", samples=4)}, ValueError, "4 samples"),
        ([target("depth32float")], {}, ValueError, "needs a colour format"),
        ([], {"depth": target()}, ValueError, "needs a depth format"),
        ([target()], {"depth": target("depth32float"), "clear": 0}, ValueError, "give clear_depth"),
        ([target()], {"clear_depth": 1}, ValueError, "no depth target"),
        ([], {"depth": target("depth32float"), "clear_depth": 2}, ValueError, "from 0 to 1"),
        ([], {"depth": target("depth32float"), "clear_depth": "far"}, TypeError, "clear_depth"),
        ([], {"depth": target("depth32float"), "clear_stencil": 1}, ValueError, "has a stencil"),
        ([target()], {"clear": "red"}, TypeError, "clear"),
        ([target()], {"clear": (1, 2)}, ValueError, "must be a colour"),
        ([target()], {"clear": [(0, 0, 0, 0)] * 2}, ValueError, "2 colours for 1"),
        ([target("r8uint")], {"clear": 256}, ValueError, "from 0 to 255"),
        ([target("r8uint")], {"clear": 0.5}, ValueError, "must be integers"),
        ([target()], {"order": "dept"}, ValueError, 'did you mean "depth"'),
    ],
)
def test_a_bad_pass_is_refused(colors, more, kind, cause):
    refused(kind, cause, DEVICE.render_pass, colors, **more)


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda: rhi.Device(0), ValueError, "threads"),
        (lambda: rhi.Device(scheduler="omp"), ValueError, "scheduler"),
        (lambda: rhi.Device(specialize=True), ValueError, "specialize"),
        (lambda: target(size=(0, 1)), ValueError, "width"),
        (lambda: target(size=(1, 16385)), ValueError, "height"),
        (lambda: target(size=(1.5, 1)), TypeError, "width"),
        (lambda: target("rgba8"), ValueError, "rgba8"),
        (lambda: target(samples=3), ValueError, "1, 2, 4 or 8"),
        (lambda: target().read(sample=1), ValueError, "sample"),
        (lambda: target().read_stencil(), ValueError, "no stencil"),
        (lambda: target().write(np.zeros((8, 8, 3), "u1")), ValueError, r"\(8, 8, 4\)"),
        (lambda: target().write(np.zeros((8, 8, 4))), TypeError, "float64"),
        (lambda: target("r8uint").write(np.zeros((8, 8), bool)), TypeError, "bool"),
        (lambda: target("depth32float").write(np.full((8, 8), np.nan)), ValueError, "0 to 1"),
        (lambda: DEVICE.create_buffer("abc"), TypeError, "numbers"),
        (lambda: DEVICE.create_buffer(3), ValueError, "single number"),
        (lambda: DEVICE.create_pipeline(paint, place), TypeError, "@vertex"),
        (lambda: DEVICE.create_pipeline(place, print), TypeError, "@fragment"),
        (lambda: painter(topology="quads"), ValueError, "topology"),
        (lambda: painter(sample_mask=-1), ValueError, "sample_mask"),
        (lambda: painter(blend="Blend One One ZWrite Off"), ValueError, "ZWrite"),
    ],
)
def test_a_bad_resource_is_refused(call, kind, cause):
    refused(kind, cause, call)


def test_a_pass_with_too_many_primitives_is_refused():
    def overfill():
        with DEVICE.render_pass([color], clear=1) as commands:
            commands.draw(painter(), GOOD, first=[0] * 2000, instances=2**30)

    color = target()
    refused(ValueError, "primitives", overfill)
    assert not color.read().any()


def test_bad_commands_are_refused():
    with DEVICE.render_pass([target()]) as commands:
        refused(ValueError, "width", commands.set_viewport, 0, 0, -1, 1)
        refused(ValueError, "finite", commands.set_viewport, np.nan, 0, 1, 1)
        refused(ValueError, "max_depth", commands.set_viewport, 0, 0, 1, 1, 0, 2)
        refused(TypeError, "x must be an integer", commands.set_scissor, 0.5, 0, 1, 1)
        refused(ValueError, "four numbers", commands.set_blend_constant, (1, 1))
        refused(ValueError, "0 to 255", commands.set_stencil_reference, 256)
        with commands.occlusion_query() as query:
            refused(ValueError, "still open", commands.occlusion_query().__enter__)
        refused(ValueError, "until its pass has ended", lambda: query.samples)
    refused(ValueError, "has ended", commands.draw, painter(), GOOD)
    refused(ValueError, "has ended", commands.set_scissor, 0, 0, 1, 1)


SHAPES = [
    {},
    {"rasterizer": rhi.RasterizerState(depth_clamp=True, depth_bias_slope_scale=2)},
    {"rasterizer": rhi.RasterizerState(conservative=True)},
    {"rasterizer": rhi.RasterizerState(fill="wireframe", depth_clamp=True)},
    {"topology": "line-strip"},
    {"topology": "point-list"},
]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_corner_that_is_not_finite_drops_its_primitive(shape):
    for axis, value in itertools.product(range(4), [np.nan, np.inf, -np.inf]):
        clip = np.float32([[[0, 0, 0.5, 1], [1, 0, 0.5, 1], [0, 1, 0.5, 1]]])
        clip[0, 1 if shape.get("topology") != "point-list" else ..., axis] = value
        assert not draw(painter(**shape), painted(clip), (9, 9)).any()


def wild_frame(seed, threads):
    random, device = np.random.default_rng(seed), rhi.Device(threads)
    extremes = [0, 1e-45, 1e-38, 2.0**-100, 1e-9, 1, 1, 1e9, 3.4e38, np.inf, np.nan]
    shape = (300, 3, 4)
    clip = np.where(
        random.random(shape) < random.random(),
        random.choice(extremes, shape) * random.choice([-1, 1], shape),
        random.normal(size=shape) * 10 ** random.uniform(-1, random.choice([1, 6, 37]), shape),
    )
    size, samples = random.integers(1, 260, 2), [1, 4][seed // 6 % 2]
    color, depth = (
        device.create_render_target(*size, format, samples)
        for format in ("r32float", "depth32float")
    )
    order = "depth" if seed % 5 == 0 else "submission"
    with device.render_pass([color], depth, order=order) as commands:
        if random.random() < 0.5:
            sides = random.choice([1e-30, 0.3, 100, 16384], 2)
            commands.set_viewport(*(random.uniform(0, size) - random.random(2) * sides), *sides)
        commands.draw(painter(device, **SHAPES[seed % 6]), painted(clip))
    return np.stack([color.read(), depth.read()])


@pytest.mark.parametrize("seed", range(36))
def test_wild_vertices_give_a_repeatable_frame_with_depths_in_range(seed):
    frame = wild_frame(seed, threads=1)
    assert_array_equal(frame, wild_frame(seed, threads=3))
    assert ((frame[1] >= 0) & (frame[1] <= 1)).all()


ODD = [
    *(None, True, -1, 0, 1, 3, 2**31, 2**64, 10**400, 0.5, 1e300, np.nan, 1j, "", "keep", b"x"),
    *([], [0, 1, 2], [[0, 1, 2]], [None], (1, 0, 0, 1), [[]], [2**70] * 3, range(3), {1}, object()),
    *({}, {1: 2}, GOOD, BUFFERS, POSITION_ONLY, UNIFORMS, {"position": 1, "color": []}),
    *(np.int8(2), np.array(1), np.arange(3), np.eye(4), np.zeros((0, 4)), np.zeros((3, 0)), SCREEN),
    *(np.ones(3, bool), np.zeros((8, 8, 4), "u1"), np.ma.masked_all(4), np.array(["a"])),
    *(
        BUFFERS["color"],
        DEVICE.create_buffer([2, 1, 0]),
        DEVICE.create_buffer([]),
        UNIFORMS["image"],
    ),
    *(target(), target("depth24plus-stencil8"), painter(), paint),
]


def odd_calls(seed, rounds):
    """Swap an argument or two of good calls for odd ones. Only our own errors may come out."""
    random = np.random.default_rng(seed)

    def oddly(call, **arguments):
        for name in random.choice(list(arguments), random.integers(3)):
            arguments[name] = ODD[random.integers(len(ODD))]
        with suppress(rhi.Error):
            return call(**arguments)

    def record(**settings):
        with DEVICE.render_pass(**settings) as commands:
            oddly(commands.set_viewport, x=0, y=0, width=8, height=8, min_depth=0, max_depth=1)
            oddly(commands.set_scissor, x=0, y=0, width=8, height=8)
            oddly(commands.set_blend_constant, color=(0, 0, 0, 0))
            oddly(commands.set_stencil_reference, reference=1)
            for attributes in (
                GOOD,
                BUFFERS,
                BUFFERS,
                {name: oddly(dict, a=SCREEN)["a"] for name in GOOD},
            ):
                ranges = {"first": 0, "count": None, "instances": None, "indices": None}
                uniforms = oddly(dict, **UNIFORMS)
                inputs = {"attributes": attributes, "instance_attributes": None}
                oddly(commands.draw, pipeline=pipeline, uniforms=uniforms, **inputs, **ranges)

    pipeline = DEVICE.create_pipeline(moved, textured)
    color, depth = target(), target("depth24plus-stencil8")
    for _ in range(rounds):
        clears = {"clear": 0, "clear_depth": 1, "clear_stencil": None}
        oddly(record, targets=[color], depth=depth, order="submission", **clears)
        oddly(rhi.Device, threads=1, scheduler="threads", specialize="auto", reversed_z=False)
        oddly(DEVICE.create_render_target, width=8, height=8, format="r8unorm", samples=1)
        oddly(DEVICE.create_buffer, array=SCREEN)
        states = ("blend", "depth_stencil", "rasterizer", "state", "properties", "fragment")
        fixed = {"vertex": place, "topology": "line-list", "sample_mask": 1}
        oddly(DEVICE.create_pipeline, **fixed, **dict.fromkeys(states))
        for surface in (color, depth):
            oddly(surface.write, array=oddly(surface.read, sample=None))
            oddly(surface.write_stencil, array=np.ones((8, 8), "u1"))
            oddly(surface.with_sampler, state=rhi.SamplerState())
    return color


@pytest.mark.parametrize("seed", range(3))
def test_the_device_still_works_after_odd_calls(seed):
    color = odd_calls(seed, rounds=300)
    with DEVICE.render_pass([color], clear=0) as commands:
        commands.draw(painter(), GOOD)
    assert (color.read() == 255).all()
