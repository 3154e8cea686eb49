"""Pixel history, against the reference rasterizer and the float64 oracle."""

import gc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softrhi as rhi
from softrhi.shader import Depth, Texture2D, discard, dpdx, fragment, uvec4, vec2, vec4
from tests import oracle
from tests.raster import reference
from tests.raster.rig import DEVICE, SCREEN, Painted, painted, painter, place, to_clip

SIZE = (80, 70)


def layers(colors, depths=0.5):
    clip = np.tile(SCREEN, (len(colors), 1, 1))
    clip[..., 2] = np.reshape(depths, (-1, 1))
    return painted(clip, colors)


def assert_chains_to_what_is_read(history, targets):
    """Each merge starts from the one before, and the last leaves what `read` gives."""
    at = history.y, history.x
    for number, target in enumerate(targets):
        if target is None:
            continue
        assert_array_equal(history.result.colors[number], target.read()[at])
        for sample in range(target.samples):
            color = history.before[sample].colors[number]
            own = (each for each in history.fragments if each.sample == sample)
            for merge in (merge for each in own for merge in each.merges if merge.target == number):
                assert_array_equal(merge.before, color)
                color = merge.after
            assert_array_equal(color, target.read(sample)[at])
            assert_array_equal(color, history.after[sample].colors[number])


@fragment
def cut_out(v: Painted) -> vec4:
    if v.color.r < 0.2:
        discard()
    return v.color


@pytest.mark.parametrize(
    ("samples", "order", "specialize"),
    [
        (1, "submission", "always"),
        (4, "submission", "auto"),
        (1, "depth", "auto"),
        (4, "depth", "never"),
    ],
)
def test_random_draws_agree_with_the_reference(samples, order, specialize):
    random, device = np.random.default_rng(samples), rhi.Device(specialize=specialize)
    corners = random.integers(-20 * 256, 100 * 256, (6, 12, 3, 2))
    depths = random.integers(1, 40, (6, 12)) / 64
    colors = np.float32(random.random((6, 12, 4)))
    stencils, face = (
        random.integers(0, 3, SIZE[::-1]),
        ("not-equal", "keep", "invert", "increment-wrap"),
    )
    state = rhi.DepthStencilState("less", stencil_front=rhi.StencilFace(*face), stencil_reference=1)
    blend = rhi.BlendState(
        src="src-alpha", dst="one-minus-src-alpha", alpha_to_coverage=samples > 1
    )
    pipeline = device.create_pipeline(
        place, cut_out, blend=blend, depth_stencil=state, sample_mask=0b1011
    )
    color = device.create_render_target(*SIZE, "rgba8unorm", samples)
    depth = device.create_render_target(*SIZE, "depth32float-stencil8", samples)
    color.write(start := random.integers(0, 256, (*SIZE[::-1], 4), np.uint8))
    depth.write_stencil(stencils)
    clears = {"clear_depth": 0.5, "clear_stencil": "keep"}
    with device.render_pass([color], depth, **clears, order=order, capture=True) as commands:
        for draw in range(6):
            commands.set_scissor(0, 0, 41 if draw == 2 else 80, 70)
            clip = to_clip(corners[draw], SIZE, depths[draw, :, None])
            commands.draw(pipeline, painted(clip, colors[draw]))

    covers = {at: reference.covers(corners[at], SIZE, samples) for at in np.ndindex(6, 12)}
    causes, format = set(), oracle.Format("rgba8unorm")
    for x, y in [(40, 3), (41, 33), (79, 69), *random.integers(0, SIZE, (6, 2))]:
        history, expected = commands.capture.history(x, y), []
        for sample in range(samples):
            held, stencil, found = 0.5, stencils[y, x], []
            for at in (at for at, covered in covers.items() if covered[sample, y, x]):
                gates = {
                    "scissor": at[0] != 2 or x < 41,
                    "sample-mask": sample != 2,
                    "discard": colors[at][0] >= 0.2,
                    "alpha-to-coverage": samples == 1 or sample < int(colors[at][3] * 4 + 0.5),
                    "stencil": stencil != 1,
                    "depth": depths[at] < held,
                }
                cause = next((name for name, passes in gates.items() if not passes), None)
                before = held, stencil
                if order == "submission" and cause in (None, "stencil", "depth"):
                    _, stencil = oracle.stencil_test(face, stencil, gates["depth"], 1)
                    held = held if cause else depths[at]
                found.append((*at, sample, depths[at], cause, *before, held, stencil))
            if order == "depth":
                found.sort(key=lambda row: (0, 0) if row[4] else (1, -row[3]))
            expected += found
        assert [
            (
                *(each.draw, each.primitive, each.sample, each.depth, each.rejected_by),
                *(each.depth_before, each.stencil_before, each.depth_after, each.stencil_after),
            )
            for each in history.fragments
        ] == expected
        for each in history.fragments:
            causes.add(each.rejected_by)
            assert each.front_facing == (reference.area(corners[each.draw, each.primitive]) < 0)
            assert [merge.source for merge in each.merges] == (
                [] if each.rejected_by else [tuple(colors[each.draw, each.primitive])]
            )
            for merge in each.merges:
                state = oracle.Blend.of("src-alpha", "one-minus-src-alpha")
                after, before = np.array(merge.after), np.array(merge.before)
                assert oracle.merge_error(format, state, after, merge.source, before) <= 1
        assert history.before[0] == ((tuple(start[y, x]),), 0.5, stencils[y, x])
        assert history.result[1:] == (depth.read()[y, x], depth.read_stencil()[y, x])
        assert_chains_to_what_is_read(history, [color])
    assert len(causes) == (7 if samples > 1 else 5)


@pytest.mark.parametrize("name", ["rgba8unorm-srgb", "rg8snorm", "rgba16float"])
def test_the_numbers_of_every_factor_give_the_stored_result(name):
    random, format = np.random.default_rng(0), oracle.Format(name)
    device = rhi.Device(specialize="never")
    target = device.create_render_target(4, 4, name)
    factors = [str(factor) for factor in rhi.BlendFactor if "src1" not in factor]
    states = [
        oracle.Blend(
            src, *random.choice(factors, 1), "add", *random.choice(factors[:-1], 2), "subtract"
        )
        for src in factors
    ]
    colors, constant = np.float32(random.random((len(states), 4)) * 1.2), (0.25, 0.5, 2, 0.75)
    with device.render_pass([target], clear=0.5, capture=True) as commands:
        commands.set_blend_constant(constant)
        for state, color in zip(states, colors, strict=True):
            commands.draw(painter(device, rhi.BlendState(**state._asdict())), layers([color]))
    history = commands.capture.history(1, 2)
    assert_chains_to_what_is_read(history, [target])
    for state, color, each in zip(states, colors, history.fragments, strict=True):
        [merge] = each.merges
        exact, _ = oracle.blend(format, state, color, np.array(merge.before), constant)
        source = np.multiply(merge.source, merge.src_factor or 1)
        destination = np.multiply(merge.destination, merge.dst_factor or 0)
        assert_allclose(source + destination * [1, 1, 1, -1], exact, atol=1e-5, rtol=1e-5)


@fragment
def several(v: Painted) -> tuple[vec4, vec4, uvec4, vec4, vec4, Depth]:
    return v.color, v.color, uvec4(4000000000), v.color, v.color, 0.25


def test_the_table_shows_each_kind_of_merge():
    names = "rgba8unorm", None, "r32uint", "rgba16float", "r8unorm"
    targets = [name and DEVICE.create_render_target(4, 4, name) for name in names]
    depth = DEVICE.create_render_target(4, 4, "depth32float")
    blends = [
        rhi.TargetBlend("src-alpha", "one-minus-src-alpha", alpha_op="max"),
        rhi.TargetBlend(),
        rhi.TargetBlend(op="logical-xor"),
        rhi.TargetBlend(op="multiply", write_mask="rg"),
        rhi.TargetBlend(write_mask=""),
    ]
    pipeline = DEVICE.create_pipeline(place, several, blend=rhi.BlendState(blends))
    with DEVICE.render_pass(targets, depth, clear=1, clear_depth=1, capture=True) as commands:
        commands.draw(pipeline, layers([(0.25, 0, 0, 0.25)]), instances=2)
    history = commands.capture.history(3, 0)
    assert_chains_to_what_is_read(history, targets)
    assert str(history).splitlines()[2:-1] == TABLE.splitlines()


TABLE = """\
draw  instance  primitive  depth  outcome
0     0         0          0.25   passed
      depth: 1 -> 0.25
      target 0: (255, 255, 255, 255) -> (207, 191, 191, 255)
        rgb = (0.25, 0, 0) * 0.25 [src-alpha] + (1, 1, 1) * 0.75 [one-minus-src-alpha]
        a   = max(0.25, 1)
      target 2: 1 -> 4000000001
        r = logical-xor(4000000000, 1)
      target 3: (1, 1, 1, 1) -> (1, 0.75, 1, 1), write mask "rg"
        rgba = multiply((0.25, 0, 0, 0.25), (1, 1, 1, 1))
      target 4: 255 -> 255, write mask ""
        r = 0.25
0     1         0          0.25   rejected by depth: 0.25 nearer 0.25 is false"""


def test_draws_are_numbered_through_lists_multi_draws_and_empty_draws():
    target, pipeline = DEVICE.create_render_target(8, 8, "r32float"), painter()
    buffers = {name: DEVICE.create_buffer(array) for name, array in layers([1, 2, 4]).items()}
    recorded = DEVICE.command_list([target])
    with recorded as commands:
        commands.draw(pipeline, buffers, first=6)
        commands.draw(pipeline, buffers, first=6)
    with DEVICE.render_pass([target], capture=True) as commands:
        commands.draw(pipeline, layers([1]), count=0)
        with commands.occlusion_query() as query:
            commands.execute(recorded)
        commands.draw(pipeline, buffers, first=[0, 3, 0], count=[0, 6, 3])
        commands.draw(pipeline, buffers, count=3, instances=2, first_instance=5)
    history = commands.capture.history(7, 7)
    assert [
        (f.draw, f.part, f.instance, f.primitive, f.merges[0].source[0]) for f in history.fragments
    ] == [
        *[(1, 0, 0, 0, 4), (2, 0, 0, 0, 4)],
        *[(3, 1, 0, 0, 2), (3, 1, 0, 1, 4), (3, 2, 0, 0, 1)],
        *[(4, 0, 5, 0, 1), (4, 0, 6, 0, 1)],
    ]
    assert (commands.capture.draws, query.samples) == (5, 2 * 64)


@pytest.mark.parametrize("order", ["submission", "depth"])
def test_more_layers_than_the_log_or_the_sorter_holds(order):
    count, target = 9000, DEVICE.create_render_target(4, 4, "r32float")
    depths = np.random.default_rng(0).permutation(count) / count
    with DEVICE.render_pass([target], order=order, capture=True) as commands:
        commands.draw(painter(), layers(np.ones(count), depths))
    found = [each.primitive for each in commands.capture.history(2, 2).fragments]
    assert_array_equal(found, np.argsort(-depths) if order == "depth" else np.arange(count))


@fragment
def sampled(v: Painted, *, image: Texture2D) -> vec4:
    return image.sample(vec2(0.5)) * v.color + dpdx(v.position.x * v.position.x)


def test_a_capture_outlives_changes_to_all_that_the_pass_used():
    source, target = (DEVICE.create_render_target(8, 8, "r32float") for _ in range(2))
    raw, other = DEVICE.create_raw_buffer(np.float32([3])), rhi.Device()
    attributes = {"position": SCREEN, "color": raw.view(format="float32", stride=0)}
    pipeline = DEVICE.create_pipeline(place, sampled, blend="additive")
    with rhi.capture() as everything, DEVICE.capture() as passes:
        for value in (10, 100):
            source.write(np.full((8, 8), value, "f4"))
            with DEVICE.render_pass([target]) as commands:
                commands.draw(pipeline, attributes, uniforms={"image": source})
        with other.render_pass([other.create_render_target(1, 1)]):
            pass
    raw.clear()
    with DEVICE.render_pass([source, target], clear=0):
        del raw, attributes, pipeline, commands
    gc.collect()
    assert [each.history(3, 1).result.colors for each in passes] == [((36,),), ((342,),)]
    assert everything[:2] == passes
    assert str(everything[2].history(0, 0)).splitlines()[2] == "no fragments"
    assert not target.read().any()


@pytest.mark.parametrize(
    "state",
    [
        {"topology": "line-strip"},
        {"topology": "point-list"},
        {"rasterizer": rhi.RasterizerState(fill="wireframe")},
        {"topology": "triangle-strip"},
    ],
    ids=["lines", "points", "wireframe", "strip"],
)
def test_every_fragment_of_clipped_shapes_is_listed(state):
    clip = np.random.default_rng(0).uniform([-1, -1, -0.3, 0.7], [1, 1, 1.3, 1.4], (1, 90, 4))
    target = DEVICE.create_render_target(5, 3, "r32float")
    with DEVICE.render_pass([target], capture=True) as commands:
        commands.draw(painter(**state), painted(clip), instances=2)
    found = [commands.capture.history(x, y).fragments for y, x in np.ndindex(3, 5)]
    assert_array_equal([len(each) for each in found], target.read().ravel())
    for fragments in found:
        order = [(each.instance, each.primitive) for each in fragments]
        assert order == sorted(order)
        assert sum(each.instance for each in fragments) * 2 == len(fragments)
    assert any(found)


def test_a_wgpu_program_is_captured_unchanged():
    pytest.importorskip("wgpu")
    from softrhi import testing, webgpu

    device = webgpu.adapter().request_device_sync()
    module = device.create_shader_module(
        code="""
        @vertex fn v(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
            return vec4f(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0, 1);
        }
        @fragment fn f() -> @location(0) vec4f { return vec4f(1, 0, 0.2, 1); }
        """
    )
    pipeline = device.create_render_pipeline(
        layout="auto",
        vertex={"module": module},
        fragment={"module": module, "targets": [{"format": "rgba8unorm"}]},
    )
    texture = device.create_texture(size=(4, 4, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT")
    attachment = {"view": texture.create_view(), "load_op": "clear", "store_op": "store"}
    encoder = device.create_command_encoder()
    render_pass = encoder.begin_render_pass(color_attachments=[attachment])
    render_pass.set_pipeline(pipeline)
    render_pass.draw(3, 1, 0, 7)
    render_pass.end()
    with testing.capture() as passes:
        device.queue.submit([encoder.finish()])
    [only] = passes[0].history(1, 1).fragments
    assert (only.instance, only.merges[0].after) == (7, (255, 0, 51, 255))


def test_mistakes():
    target = DEVICE.create_render_target(8, 4)
    with DEVICE.render_pass([target]) as plain, pytest.raises(rhi.Error, match="has ended"):
        plain.capture  # noqa: B018
    with DEVICE.render_pass([target], capture=True) as commands:
        pass
    with pytest.raises(rhi.Error, match="y must be from 0 to 3"):
        commands.capture.history(0, 4)
