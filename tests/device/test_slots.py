"""Empty and masked slots, read-only depth, and clears that are skipped."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from softrhi.shader import Texture2D, fragment, ivec2, sin, uvec4, vec4, vertex
from tests.raster.rig import DEVICE, SCREEN, Painted, painted, painter, place

LAYER = painted(SCREEN[None], 0.5)


def targets(*formats, samples=1):
    return [name and DEVICE.create_render_target(70, 8, name, samples) for name in formats]


@fragment
def three(v: Painted) -> tuple[float, float, float]:
    return v.color.r, 2.0, 3.0


@pytest.mark.parametrize("order", ["submission", "depth"])
def test_an_empty_slot_drops_its_colour_and_keeps_the_others_blend_states(order):
    slots = targets(None, None, "r32float")
    blend = rhi.BlendState([rhi.TargetBlend(), rhi.TargetBlend(), rhi.TargetBlend("one", "one")])
    with DEVICE.render_pass(slots, clear=[None, 5, 10], order=order) as commands:
        commands.draw(DEVICE.create_pipeline(place, three, blend=blend), LAYER)
    assert (slots[2].read() == 13).all()


def test_wgsl_colours_go_by_location():
    source = """
    struct Out { @location(2) c: f32, @location(0) a: f32, @location(5) spare: f32 }
    @vertex fn v(@location(0) position: vec4f) -> @builtin(position) vec4f { return position; }
    @fragment fn f() -> Out { return Out(3, 1, 6); }
    """
    slots = targets("r32float", "r32float", "r32float", "r32float")
    with DEVICE.render_pass(slots, clear=9) as commands:
        commands.draw(DEVICE.create_pipeline(source), LAYER)
    assert [slot.read()[0, 0] for slot in slots] == [1, 9, 3, 9]


class Picked(NamedTuple):
    position: vec4
    pick: float


@vertex
def with_pick(position: vec4) -> Picked:
    return Picked(position, sin(position.x))


@fragment
def color_and_pick(v: Picked) -> tuple[vec4, uvec4]:
    return vec4(0.5), uvec4(int(sin(v.pick) * 99.0))


@vertex
def without_pick(position: vec4) -> vec4:
    return position


@fragment
def color_only() -> vec4:
    return vec4(0.5)


def test_a_masked_target_adds_no_instruction():
    slots = targets("rgba8unorm-srgb", "rgba16uint")
    blend = rhi.BlendState([rhi.TargetBlend(), rhi.TargetBlend(write_mask="")])
    masked = DEVICE.create_pipeline(with_pick, color_and_pick, blend=blend)
    plain = DEVICE.create_pipeline(without_pick, color_only)
    for pipeline, used in [(plain, slots[:1]), (masked, slots)]:
        with DEVICE.render_pass(used, clear=7) as commands:
            commands.draw(pipeline, LAYER)
    assert (slots[0].read() == [188, 188, 188, 128]).all()
    assert (slots[1].read() == 7).all()
    for stage in ("vertex", "fragment"):
        assert masked.assembly(stage) == plain.assembly(stage)


@pytest.mark.parametrize("samples", [1, 4])
def test_a_clear_undoes_whatever_came_since_the_last(samples):
    color, depth = targets("r32float", "depth32float-stencil8", samples=samples)
    state = rhi.DepthStencilState(stencil_front=rhi.StencilFace(pass_op="invert"))

    def drawn():
        with DEVICE.render_pass([color], depth) as commands:
            commands.set_scissor(66, 0, 2, 2)
            commands.draw(painter(depth_stencil=state), LAYER)

    def written():
        color.write(np.ones((8, 70), "f4"))
        depth.write(np.zeros((8, 70), "f4"))
        depth.write_stencil(np.ones((8, 70), "u1"))

    def cleared(value=0):
        with DEVICE.render_pass([color], depth, clear=value, clear_depth=1 - value):
            pass

    for change in (cleared, drawn, written, lambda: cleared(1), cleared):
        change()
        cleared()
        assert not np.any([color.read(), depth.read() - 1, depth.read_stencil()])


@fragment
def own_depth(v: Painted, *, depth: Texture2D) -> float:
    return depth.load(ivec2(v.position.xy)).r


@pytest.mark.parametrize(("read_only", "stencil"), [("depth", 0xFE), ("all", 1)])
def test_read_only_depth_is_tested_and_sampled_in_one_pass(read_only, stencil):
    color, depth = targets("r32float", "depth32float-stencil8")
    depth.write(before := np.random.default_rng(0).random((8, 70), "f4"))
    depth.write_stencil(np.ones((8, 70), "u1"))
    face = rhi.StencilFace(pass_op="invert", depth_fail_op="invert")
    state = rhi.DepthStencilState(stencil_front=face)
    pipeline = DEVICE.create_pipeline(place, own_depth, depth_stencil=state)
    with DEVICE.render_pass([color], depth, clear=0, read_only=read_only) as commands:
        commands.draw(pipeline, LAYER, uniforms={"depth": depth})
        with pytest.raises(rhi.ValidationError, match="has not ended"):
            depth.write(before)
    assert_array_equal(color.read(), np.where(before > 0.5, before, 0))
    assert_array_equal(depth.read(), before)
    assert (depth.read_stencil() == stencil).all()


def test_depth_and_stencil_are_cleared_or_kept_separately():
    [depth] = targets("depth32float-stencil8")
    for more, expected in [
        ({"clear_depth": 0.5, "clear_stencil": 3}, (0.5, 3)),
        ({"clear_depth": 0.25, "clear_stencil": "keep"}, (0.25, 3)),
        ({"clear_stencil": 4}, (0.25, 4)),
        ({"clear_depth": 1, "read_only": "stencil"}, (1, 4)),
    ]:
        with DEVICE.render_pass([], depth, **more):
            pass
        assert (depth.read()[7, 69], depth.read_stencil()[7, 69]) == expected
    with pytest.raises(rhi.ValidationError, match="depth is read-only"):
        DEVICE.render_pass([], depth, clear_depth=0, read_only="all")
