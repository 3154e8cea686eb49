"""Faults that other renderers have shipped, each as a small input with its right answer."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import fragment, vec4
from tests.merger.rig import TIERS, WHOLE_TARGET, paint, place


@pytest.fixture(params=TIERS)
def device(request):
    return rhi.Device(specialize=request.param)


def blended(device, source, destination, blend, format="rgba8unorm"):
    """One pixel, with both colours given as bytes."""
    target = device.create_render_target(4, 4, format)
    pipeline = device.create_pipeline(place, paint, blend=blend)
    with device.render_pass([target], clear=np.divide(destination, 255)) as commands:
        commands.draw(pipeline, WHOLE_TARGET, uniforms={"color": np.divide(source, 255)})
    return tuple(target.read()[0, 0].tolist())


def test_the_alpha_preset_does_not_square_alpha(device):
    red, blue = (255, 0, 0, 0.4 * 255), (0, 0, 255, 255)
    assert blended(device, red, blue, "alpha") == (102, 0, 153, 255)
    assert blended(device, red, blue, "Blend SrcAlpha OneMinusSrcAlpha") == (102, 0, 153, 194)


def test_blending_rounds_and_does_not_truncate(device):
    below = (10, 20, 30, 255)
    for alpha, right in {88: (76, 48, 37, 255), 0: below, 255: (200, 100, 50, 255)}.items():
        assert blended(device, (200, 100, 50, alpha), below, "alpha") == right


def test_subtraction_goes_the_right_way(device):
    def subtracted(op, format="rgba8unorm"):
        return blended(device, [50] * 4, [150] * 4, f"Blend One One BlendOp {op}", format)

    assert subtracted("RevSub") == (100,) * 4
    assert subtracted("Sub") == (0,) * 4
    assert subtracted("Sub", "rgba32float") == pytest.approx((-100 / 255,) * 4)


@fragment
def fifty_on_eight() -> tuple[vec4, vec4, vec4, vec4, vec4, vec4, vec4, vec4]:
    c = vec4(50 / 255)
    return c, c, c, c, c, c, c, c


def check_a_state_that_differs_only_on_target_7(device, order=1):
    for blend, last in [("opaque", 50), ("Blend 7 One One", 150)][::order]:
        targets = [device.create_render_target(4, 4) for _ in range(8)]
        with device.render_pass(targets, clear=100 / 255) as commands:
            commands.draw(device.create_pipeline(place, fifty_on_eight, blend=blend), WHOLE_TARGET)
        assert [np.unique(target.read()).tolist() for target in targets] == [[50]] * 7 + [[last]]


def flat(red, green):
    @fragment
    def shade() -> vec4:
        return vec4(red, green, 0.0, 1.0)

    return shade


def check_closures_from_one_factory(device, order=1):
    target = device.create_render_target(4, 4)
    for red, green in [(1.0, 0.0), (0.0, 1.0)][::order]:
        with device.render_pass([target]) as commands:
            commands.draw(device.create_pipeline(place, flat(red, green)), WHOLE_TARGET)
        assert (target.read() == (255 * red, 255 * green, 0, 255)).all()


CACHE_CHECKS = [check_a_state_that_differs_only_on_target_7, check_closures_from_one_factory]


@pytest.mark.parametrize("check", CACHE_CHECKS)
def test_caches_tell_pipelines_apart(device, check):
    check(device)


def test_the_disk_cache_tells_them_apart_in_a_second_process(tmp_path):
    def run(order):
        script = (
            "from tests.test_cases import CACHE_CHECKS, TIERS, rhi\n"
            f"[check(rhi.Device(specialize=t), {order}) for check in CACHE_CHECKS for t in TIERS]"
        )
        environment = os.environ | {"SOFTRHI_CACHE_DIR": str(tmp_path)}
        root = Path(__file__).parents[1]
        subprocess.run([sys.executable, "-c", script], cwd=root, env=environment, check=True)
        return {entry.name: entry.stat().st_mtime_ns for entry in tmp_path.glob("*.code")}

    cold = run(order=1)
    assert cold
    assert run(order=-1) == cold


def test_write_masks_do_not_stop_a_clear(device):
    color = device.create_render_target(8, 8)
    depth = device.create_render_target(8, 8, "depth24plus-stencil8")
    state = "ColorMask 0 ZWrite Off Cull Off Stencil { WriteMask 0 Pass Replace }"
    masked = device.create_pipeline(place, paint, state=state)
    for value, stencil in [(0.2, 9), (1.0, None)]:
        clears = {"clear": value, "clear_depth": value, "clear_stencil": stencil}
        with device.render_pass([color], depth, **clears) as commands:
            commands.draw(masked, WHOLE_TARGET, uniforms={"color": (0.5, 0.5, 0.5, 0.5)})
        assert (color.read() == 255 * value).all()
        assert np.allclose(depth.read(), value)
        assert (depth.read_stencil() == (stencil or 0)).all()


@pytest.mark.parametrize("winding", [1, -1])
@pytest.mark.parametrize("triangles", [[[0, 1, 2], [0, 2, 3]], [[0, 1, 3], [1, 2, 3]]])
def test_a_square_on_pixel_centres_has_no_crack_and_no_double_hit(device, triangles, winding):
    corners = np.array([[1.5, 1.5], [6.5, 1.5], [6.5, 6.5], [1.5, 6.5]])
    square, indices = {"position": (corners / 4 - 1) * (1, -1)}, np.array(triangles)[:, ::winding]
    target = device.create_render_target(8, 8)
    pipeline = device.create_pipeline(place, paint, blend="additive")
    with device.render_pass([target]) as commands:
        commands.draw(pipeline, square, indices, {"color": np.full(4, 1 / 255)})
    expected = np.zeros((8, 8, 4))
    expected[1:6, 1:6] = 1
    assert np.array_equal(target.read(), expected)


def test_alpha_to_coverage_needs_no_colour_write(device):
    color = device.create_render_target(12, 4, samples=4)
    depth = device.create_render_target(12, 4, "depth32float", samples=4)
    pipeline = device.create_pipeline(place, paint, blend="ColorMask 0 AlphaToMask On")
    with device.render_pass([color], depth) as commands:
        for strip, alpha in enumerate([0, 0.5, 1]):
            commands.set_scissor(4 * strip, 0, 4, 4)
            commands.draw(pipeline, WHOLE_TARGET, uniforms={"color": (1, 1, 1, alpha)})
    taken = sum(depth.read(sample) == 0.5 for sample in range(4))
    assert (taken == np.repeat([0, 2, 4], 4)).all()
    assert not color.read().any()
