"""Render targets, clears, and the rules of a pass."""

import copy
import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from softrhi.shader import Texture2D, fragment, vec4
from tests.raster.rig import DEVICE, SCREEN, Painted, every_sample, painted, painter, place

RED, GREEN = (1, 0, 0, 1), (0, 1, 0, 1)


def screen(color, depth=0.5):
    return painted(SCREEN[None] * [1, 1, 2 * depth, 1], [color])


def targets(*formats, samples=1):
    return [DEVICE.create_render_target(67, 5, format, samples) for format in formats]


def only(pixels):
    """The one value that all pixels hold."""
    [value] = np.unique(pixels.reshape(-1, *pixels.shape[2:]), axis=0)
    return value.tolist()


@pytest.mark.parametrize("reversed_z", [False, True])
@pytest.mark.parametrize("format", ["depth16unorm", "depth32float", "depth24plus-stencil8"])
def test_new_targets_hold_zeros_and_the_far_plane_and_the_nearest_surface_wins(format, reversed_z):
    device = rhi.Device(reversed_z=reversed_z)
    color, depth = (device.create_render_target(67, 5, f) for f in ("rgba8unorm", format))
    assert (only(color.read()), only(depth.read())) == ([0] * 4, 0 if reversed_z else 1)
    near, far = (0.8, 0.2) if reversed_z else (0.2, 0.8)
    pipeline = painter(device, "opaque")
    with device.render_pass([color], depth) as commands:
        for attributes in (screen(RED, far), screen(GREEN, near), screen(RED, near)):
            commands.draw(pipeline, attributes)
    assert only(color.read()) == [0, 255, 0, 255]
    assert only(depth.read()) == pytest.approx(near)


@pytest.mark.parametrize(
    ("formats", "clear", "expected"),
    [
        (["rgba8unorm"], (0.2, 0.4, 2, -1), [[51, 102, 255, 0]]),
        (["bgra8unorm"], [1, 0.2, 0], [[255, 51, 0, 255]]),
        (["rgba8unorm-srgb"], np.full(4, 0.5, "f4"), [[188, 188, 188, 128]]),
        (["rgba16float", "r32float"], -2.5, [[-2.5] * 4, -2.5]),
        (["rgba8unorm", "r8unorm"], GREEN, [[0, 255, 0, 255], 0]),
        (["rgba8unorm"] * 4, RED, [[255, 0, 0, 255]] * 4),
        (["rgba8unorm", "r32uint"], [RED, 2**32 - 1], [[255, 0, 0, 255], 2**32 - 1]),
        (["rgba8unorm"] * 2, np.array([RED, GREEN]), [[255, 0, 0, 255], [0, 255, 0, 255]]),
        (["r32float", "r32sint"], [0.5, -7], [0.5, -7]),
        (["r32float", "rg32float"], [None, (1, 2)], [9, [1, 2]]),
        (["r32float"], None, [9]),
    ],
)
@pytest.mark.parametrize("samples", [1, 4])
def test_each_form_of_clear(formats, clear, expected, samples):
    colors = targets(*formats, samples=samples)
    for target in colors:
        target.write(np.full_like(target.read(), 9))
    with DEVICE.render_pass(colors, clear=clear) as commands:
        commands.set_scissor(1, 1, 1, 1)
    assert [only(np.concatenate(every_sample(target))) for target in colors] == expected


@pytest.mark.parametrize(
    ("clears", "expected"),
    [
        ({}, (0.25, 7)),
        ({"clear": RED, "clear_depth": "keep"}, (0.25, 7)),
        ({"clear_depth": 0.5}, (0.5, 0)),
        ({"clear_depth": 0, "clear_stencil": 3}, (0, 3)),
        ({"clear_stencil": 255}, (0.25, 255)),
    ],
)
def test_each_form_of_depth_and_stencil_clear(clears, expected):
    color, depth = targets("rgba8unorm", "depth32float-stencil8")
    depth.write(np.full((5, 67), 0.25))
    depth.write_stencil(np.full((5, 67), 7, np.uint8))
    with DEVICE.render_pass([color], depth, **clears):
        pass
    assert (only(depth.read()), only(depth.read_stencil())) == expected


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize(
    "format", ["r8unorm", "bgra8unorm", "rgba16float", "rg32uint", "rgba32float", "depth32float"]
)
def test_what_is_written_is_read(format, samples):
    random = np.random.default_rng(0)
    for width, height in [(1, 1), (3, 5), (64, 64), (65, 63), (517, 515), (16384, 1)]:
        target = DEVICE.create_render_target(width, height, format, samples)
        blank = target.read()
        assert blank.shape[:2] == (height, width)
        pixels = random.uniform(0, 1 if blank.dtype.kind == "f" else 256, blank.shape)
        pixels = pixels.astype(blank.dtype)[::-1]
        target.write(pixels)
        target.read()[:] = 0  # only a copy
        assert np.array_equal(target.read(), pixels)
        assert np.array_equal(target.read(sample=samples - 1), pixels)


def test_an_exception_drops_the_pass():
    color, depth = targets("rgba8unorm", "depth32float")

    def interrupted():
        with DEVICE.render_pass([color], depth, clear=RED, clear_depth=0.7) as commands:
            commands.draw(painter(), screen(GREEN))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (only(color.read()), only(depth.read())) == ([0] * 4, 1)


def test_a_refused_draw_leaves_the_others_and_each_pass_starts_afresh():
    [color] = targets("r32float")
    with DEVICE.render_pass([color]) as commands:
        commands.draw(painter(), screen(RED))
        with pytest.raises(rhi.Error):
            commands.draw(painter(), screen(RED), indices=[0, 1, 3])
        commands.draw(painter(), screen(RED))
        commands.set_viewport(0, 0, 1, 1)
        commands.set_scissor(5, 5, 0, 0)
    with DEVICE.render_pass(color) as commands:
        commands.draw(painter(), screen(RED))
    assert only(color.read()) == 3


@fragment
def copy_of(v: Painted, *, image: Texture2D) -> vec4:
    return image.sample(v.position.xy * v.color.xy)


def copied(source, target):
    with DEVICE.render_pass([target]) as commands:
        uv_scale = screen((1 / target.width, 1 / target.height, 0, 0))
        commands.draw(DEVICE.create_pipeline(place, copy_of), uv_scale, uniforms={"image": source})
    return target.read()


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("format", ["rgba8unorm", "bgra8unorm-srgb"])
def test_a_target_is_a_texture_of_its_present_contents(format, samples):
    [source], [target] = targets(format, samples=samples), targets(format)
    nearest = source.with_sampler(rhi.SamplerState(filter="nearest"))
    for seed in range(2):
        pixels = np.random.default_rng(seed).integers(0, 256, (5, 67, 4), np.uint8)
        source.write(pixels)
        assert_array_equal(copied(source, target), pixels)
        with DEVICE.render_pass([source]) as commands:
            commands.draw(painter(blend="opaque"), painted(SCREEN[None] * [0.3, 0.3, 1, 1], [RED]))
        assert_array_equal(copied(nearest, target), source.read())


def test_a_pass_keeps_alive_and_unchanged_what_its_draws_were_given():
    source, target = targets("rgba8unorm", "rgba8unorm")
    source.write(np.full((5, 67, 4), 9, np.uint8))
    with DEVICE.render_pass([target]) as commands:
        pipeline = rhi.Device().create_pipeline(place, copy_of, blend="additive")
        commands.draw(pipeline, screen(RED), uniforms={"image": source})
        with DEVICE.render_pass([source], clear=0.2):
            pass
        commands.draw(pipeline, screen(RED), uniforms={"image": source})
        del source, pipeline
        gc.collect()
    assert only(target.read()) == [9 + 51] * 4


@pytest.mark.parametrize(
    "use",
    [
        lambda target: target.read(),
        lambda target: target.write(np.zeros((5, 67, 4), np.uint8)),
        lambda target: copied(target, *targets("rgba8unorm")),
        lambda target: copied(*targets("rgba8unorm"), target),
    ],
    ids=["read", "write", "sample", "draw"],
)
def test_a_target_is_out_of_reach_inside_its_own_pass(use):
    [target] = targets("rgba8unorm")
    with DEVICE.render_pass([target], clear=RED):
        for _ in range(2):
            with pytest.raises(rhi.ValidationError, match="in a render pass that has not ended"):
                use(target)
    assert only(target.read()) == [255, 0, 0, 255]


def test_a_deep_copy_of_a_target_has_its_own_pixels():
    first, scratch = targets("rgba8unorm", "rgba8unorm")
    first.write(np.full((5, 67, 4), 9, np.uint8))
    copied(first, scratch)
    second = copy.deepcopy(first)
    with DEVICE.render_pass([first], clear=0):
        pass
    del first
    gc.collect()
    assert only(second.read()) == only(copied(second, scratch)) == [9] * 4


def test_a_pass_runs_only_once():
    [color] = targets("r32float")
    render_pass = DEVICE.render_pass([color])
    with render_pass as commands:
        commands.draw(painter(), screen(RED))
    with pytest.raises(rhi.ValidationError), render_pass as commands:
        commands.draw(painter(), screen(RED))
    assert only(color.read()) == 1


def test_a_pipeline_does_not_grow_with_the_devices_that_it_outlives():
    pipeline, [color] = painter(), targets("r32float")

    def objects_after(devices):
        for _ in range(devices):
            with rhi.Device().render_pass([color]) as commands:
                commands.draw(pipeline, screen(RED))
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(256)
    assert objects_after(1024) < before + 1024
    assert only(color.read()) == 256 + 1024
