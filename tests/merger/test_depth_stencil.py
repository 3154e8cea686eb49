"""The depth and stencil tests against the oracle."""

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import Buffer, Depth, discard, fragment, vec2, vec4, vertex
from tests import oracle
from tests.merger import rig
from tests.merger.rig import WIDTH, Varyings, pixel

DEPTH_FORMATS = [name for name in rhi.FORMATS if name.startswith("depth")]
COUNTER_CLOCKWISE, CLOCKWISE = [0, 1, 2], [0, 2, 1]
ROWS = 32


@vertex
def at_depth(position: vec2, *, z: float) -> Varyings:
    return Varyings(vec4(position, z, 1.0))


@fragment
def white() -> vec4:
    return vec4(1.0)


@fragment
def with_depth(v: Varyings, *, depths: Buffer[float]) -> tuple[vec4, Depth]:
    return vec4(1.0), depths[pixel(v)]


@fragment
def with_holes(v: Varyings) -> vec4:
    if pixel(v) % 3 == 0:
        discard()
    return vec4(1.0)


def draw(device, depth, state, shader=white, indices=None, viewport=(0, 1), **uniforms):
    """Cover the target once. It gives the pixels that took colour, having checked their count."""
    color = device.create_render_target(depth.width, depth.height, "r8unorm", depth.samples)
    pipeline = device.create_pipeline(at_depth, shader, depth_stencil=state)
    with device.render_pass([color], depth) as commands, commands.occlusion_query() as query:
        commands.set_viewport(0, 0, depth.width, depth.height, *viewport)
        commands.draw(pipeline, rig.WHOLE_TARGET, indices, {"z": 0.5} | uniforms)
    drawn = color.read() == 255
    assert query.samples == drawn.sum() * depth.samples
    return drawn


def depth_target(device, name, depths, samples=1):
    target = device.create_render_target(WIDTH, ROWS, name, samples)
    target.write(np.broadcast_to(np.float32(depths), (ROWS, WIDTH)))
    return target


def near(rng, name, centre):
    """Depths within a few steps of the centre, so that rounding decides the test."""
    step = 2.0**-16 if "16" in name else 2.0**-24
    return (centre + rng.integers(-4, 5, (ROWS, WIDTH)) * step / 2).astype(np.float32)


def check_depth(name, target, drawn, compare, incoming, stored, writes=True):
    incoming, stored = (oracle.quantize_depth(name, depth) for depth in (incoming, stored))
    passes = oracle.COMPARES[compare](incoming, stored)
    assert np.array_equal(drawn, passes)
    kept = np.where(passes & writes, incoming, stored)
    assert np.array_equal(oracle.quantize_depth(name, target.read()), kept)


@pytest.mark.parametrize("compare", oracle.COMPARES)
@pytest.mark.parametrize("name", ["depth16unorm", "depth24plus", "depth32float"])
def test_every_compare(name, compare):
    device, z = rhi.Device(), np.float32(0.3)
    stored = near(np.random.default_rng(0), name, z)
    target = depth_target(device, name, stored)
    drawn = draw(device, target, rhi.DepthStencilState(compare), z=z)
    check_depth(name, target, drawn, compare, z, stored)


@pytest.mark.parametrize("name", DEPTH_FORMATS)
def test_shader_depth_is_rounded_and_clamped_to_the_viewport(name):
    device, rng = rhi.Device(), np.random.default_rng(1)
    centres = rng.uniform(0.01, 0.99, (ROWS, WIDTH))
    incoming, stored = near(rng, name, centres), near(rng, name, centres)
    incoming[0, :4] = -1, 2, -np.inf, np.inf
    target = depth_target(device, name, stored)
    state, depths = rhi.DepthStencilState("less-equal"), device.create_buffer(incoming.ravel())
    drawn = draw(device, target, state, with_depth, viewport=(0.125, 0.875), depths=depths)
    check_depth(name, target, drawn, "less-equal", incoming.clip(0.125, 0.875), stored)


@pytest.mark.parametrize("name", DEPTH_FORMATS)
def test_depth_survives_a_read_and_a_write(name):
    device = rhi.Device()
    given = np.random.default_rng(2).random((ROWS, WIDTH), np.float32)
    first = depth_target(device, name, given).read()
    assert np.array_equal(oracle.quantize_depth(name, first), oracle.quantize_depth(name, given))
    assert np.array_equal(depth_target(device, name, first).read(), first)


def test_a_test_without_writes_leaves_depth_alone():
    device, stored = rhi.Device(), near(np.random.default_rng(3), "depth32float", 0.5)
    target = depth_target(device, "depth32float", stored)
    drawn = draw(device, target, rhi.DepthStencilState(depth_write=False))
    check_depth("depth32float", target, drawn, "less", 0.5, stored, writes=False)


@pytest.mark.parametrize(
    ("state", "usually", "when_reversed"),
    [
        (None, "less", "greater"),
        ("ZTest LEqual", "less-equal", "greater-equal"),
        ("TStaticDepthStencilState<true, CF_DepthFarther>", "greater", "less"),
        ("TStaticDepthStencilState<true, CF_Greater>", "greater", "greater"),
    ],
)
@pytest.mark.parametrize("reversed_z", [False, True])
def test_reversed_z(reversed_z, state, usually, when_reversed):
    device, name = rhi.Device(reversed_z=reversed_z), "depth32float"
    assert device.create_render_target(1, 1, name).read() == (0 if reversed_z else 1)
    stored = near(np.random.default_rng(4), name, 0.5)
    target = depth_target(device, name, stored)
    drawn = draw(device, target, state)
    check_depth(name, target, drawn, when_reversed if reversed_z else usually, 0.5, stored)


def stencil_target(device, name="depth24plus-stencil8", samples=1):
    """Each stencil value twice: in the top half a depth of 0.5 fails, and below it passes."""
    passes = np.repeat([False, True], 256).reshape(ROWS, WIDTH)
    target = depth_target(device, name, np.where(passes, 1, 0), samples)
    target.write_stencil(np.arange(512).astype(np.uint8).reshape(ROWS, WIDTH))
    return target, passes


@pytest.mark.parametrize("turn", range(8))
@pytest.mark.parametrize(("name", "samples"), [(DEPTH_FORMATS[2], 1), (DEPTH_FORMATS[4], 4)])
def test_two_sided_stencil(name, samples, turn):
    """Over the turns, each side has every compare, and every op for each of the three outcomes."""
    compares, ops = list(oracle.COMPARES), list(oracle.STENCIL_OPS)
    front = compares[turn], ops[turn], ops[turn - 3], ops[turn - 6]
    back = compares[turn - 4], ops[turn - 1], ops[turn - 2], ops[turn - 5]
    device, rng = rhi.Device(), np.random.default_rng(turn)
    for reference, *masks in [
        (128, 255, 255),
        (0, 255, 255),
        (255, 255, 255),
        *rng.integers(0, 256, (3, 3)),
    ]:
        faces = rhi.StencilFace(*front), rhi.StencilFace(*back)
        state = rhi.DepthStencilState("less", True, *faces, *masks, reference)
        for face, indices in ((front, COUNTER_CLOCKWISE), (back, CLOCKWISE)):
            target, depth_passes = stencil_target(device, name, samples)
            stored = target.read_stencil()
            passes, stencil = oracle.stencil_test(face, stored, depth_passes, reference, *masks)
            assert np.array_equal(draw(device, target, state, indices=indices), passes)
            assert np.array_equal(target.read_stencil(samples - 1), stencil)
            assert np.allclose(target.read(), np.where(passes, 0.5, depth_passes))


def test_a_discarded_fragment_changes_neither_depth_nor_stencil():
    device, face = rhi.Device(), ("less", "invert", "increment-wrap", "replace")
    target, depth_passes = stencil_target(device)
    stored, is_kept = target.read_stencil(), np.arange(512).reshape(ROWS, WIDTH) % 3 != 0
    state = rhi.DepthStencilState(stencil_front=rhi.StencilFace(*face), stencil_reference=100)
    passes, stencil = oracle.stencil_test(face, stored, depth_passes, 100)
    assert np.array_equal(draw(device, target, state, with_holes), passes & is_kept)
    assert np.array_equal(target.read_stencil(), np.where(is_kept, stencil, stored))
    assert np.allclose(target.read(), np.where(passes & is_kept, 0.5, depth_passes))


def test_the_reference_of_a_pass_overrides_that_of_a_pipeline():
    device = rhi.Device()
    target = device.create_render_target(3, 1, "depth24plus-stencil8")
    state = "ZWrite Off Stencil { Ref 7 Pass Replace }"
    pipeline = device.create_pipeline(rig.place, depth_stencil=state)
    with device.render_pass(depth=target) as commands:
        for x, reference in enumerate([200, 0, None]):
            commands.set_scissor(x, 0, 1, 1)
            commands.set_stencil_reference(reference)
            commands.draw(pipeline, rig.WHOLE_TARGET)
    assert target.read_stencil().tolist() == [[200, 0, 7]]


def test_a_format_without_stencil_passes_the_stencil_test():
    device = rhi.Device()
    state = rhi.DepthStencilState(stencil_front=rhi.StencilFace("never"))
    assert draw(device, depth_target(device, "depth32float", 1), state).all()


def test_each_query_counts_its_own_draws_across_tiles():
    device = rhi.Device()
    depth = device.create_render_target(301, 203, "depth32float")
    pipeline, counts = device.create_pipeline(at_depth), []
    with device.render_pass(depth=depth) as commands:
        for width, z in [(100, 0.5), (301, 0.75), (301, 0.9), (7, 0.1)]:
            commands.set_scissor(0, 0, width, 203)
            with commands.occlusion_query() as query:
                commands.draw(pipeline, rig.WHOLE_TARGET, uniforms={"z": z})
            counts.append(query)
    assert [query.samples for query in counts] == [100 * 203, 201 * 203, 0, 7 * 203]
