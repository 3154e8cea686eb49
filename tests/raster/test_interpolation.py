"""Varyings, position and depth inside a primitive, before and after clipping."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softrhi as rhi
from softrhi.shader import Centroid, Flat, NoPerspective, PerSample, fragment, vec4, vertex
from tests.raster import reference
from tests.raster.reference import PIXEL
from tests.raster.rig import DEVICE, draw, every_sample, painted, painter, to_clip

SIZE = (83, 70)


class Ways(NamedTuple):
    position: vec4
    smooth: float
    linear: NoPerspective[float]
    flat: Flat[float]
    centroid: Centroid[float]
    sampled: PerSample[float]


@vertex
def spread(position: vec4, value: float) -> Ways:
    return Ways(position, value, value, value, value, value)


@fragment
def for_pixels(v: Ways) -> vec4:
    return vec4(v.smooth, v.linear, v.flat, v.centroid)


@fragment
def for_samples(v: Ways) -> vec4:
    return vec4(v.sampled, v.position.x, v.position.y, 1.0)


@fragment
def position_of(v: Ways) -> vec4:
    return v.position


def shade(shader, clip, values, samples=1, **state):
    pipeline = DEVICE.create_pipeline(spread, shader, **state)
    return draw(pipeline, {"position": clip, "value": values}, SIZE, samples, "rgba32float")


def plump_triangle(seed):
    random = np.random.default_rng(seed)
    corners = random.permutation([[5, 5], [78, 20], [30, 65]]) * PIXEL
    corners += random.integers(-10 * PIXEL, 10 * PIXEL, (3, 2))
    clip = to_clip(corners, SIZE, random.uniform(0, 1, 3), random.uniform(1, 4, 3))
    return corners, clip, np.float32(random.uniform(1, 2, 3))


def interpolated(clip, values, x, y):
    """With perspective, and without."""
    weights = reference.clip_weights(clip, SIZE, x, y)
    return weights @ values / weights.sum(axis=-1), weights @ (np.float64(values) * clip[:, 3])


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("seed", range(5))
def test_each_kind_of_varying_follows_its_formula(seed, samples):
    corners, clip, values = plump_triangle(seed)
    covered = reference.covers(corners, SIZE, samples)
    centres, points = reference.sample_points(SIZE), reference.sample_points(SIZE, samples)
    first = covered.argmax(axis=0)[None]
    centroids = [
        np.where(covered.all(axis=0), centre, np.take_along_axis(point, first, 0))
        for centre, point in zip(centres, points, strict=True)
    ]
    parts = (
        *interpolated(clip, values, *centres),
        values[0],
        interpolated(clip, values, *centroids)[0],
    )
    expected = np.stack(np.broadcast_arrays(*parts), axis=-1) * covered[..., None]
    assert_allclose(shade(for_pixels, clip, values, samples), expected, rtol=3e-6)


@pytest.mark.parametrize("samples", [1, 2, 8])
def test_per_sample_varyings_are_taken_at_each_sample(samples):
    corners, clip, values = plump_triangle(samples)
    x, y = reference.sample_points(SIZE, samples)
    parts = interpolated(clip, values, x, y)[0], x / PIXEL, y / PIXEL, np.ones(x.shape)
    expected = np.stack(parts, axis=-1) * reference.covers(corners, SIZE, samples)[..., None]
    assert_allclose(shade(for_samples, clip, values, samples), expected, rtol=3e-6)


def test_position_is_the_pixel_centre_the_depth_and_one_over_w():
    corners, clip, values = plump_triangle(0)
    x, y = reference.sample_points(SIZE)
    weights = reference.clip_weights(clip, SIZE, x, y)
    expected = np.stack([x / PIXEL, y / PIXEL, weights @ clip[:, 2], weights.sum(axis=-1)], axis=-1)
    covered = reference.covers(corners, SIZE)
    assert_allclose(shade(position_of, clip, values)[covered], expected[covered], atol=1e-6)


def clipped_triangles(count):
    """Each crosses a depth plane, or has a corner behind the eye, and shows a fair area."""
    random, points = np.random.default_rng(3), reference.sample_points(SIZE)
    while count:
        w = random.uniform(-1.5, 4, 3)
        clip = np.float32([*random.uniform(-3, 3, (2, 3)), (w - 0.5) * 1.2, w]).T
        weights = reference.clip_weights(clip, SIZE, *points)
        depth = weights @ clip[:, 2]
        if ((w < 0.5) | (w > 3)).any() and (
            (weights > 0).all(-1) & (abs(depth - 0.5) < 0.5)
        ).mean() > 0.1:
            count -= 1
            yield clip, np.float32(random.uniform(1, 2, 3)), weights, depth


def sure(inside):
    """The pixels that are not on a region's border, which snapping may move."""
    near = np.lib.stride_tricks.sliding_window_view(np.pad(inside[0], 1, "edge"), (3, 3))
    sure = (near.all(axis=(2, 3)) | ~near.any(axis=(2, 3)))[None]
    return sure & reference.in_rectangle(SIZE, 1, 1, SIZE[0] - 2, SIZE[1] - 2)


@pytest.mark.parametrize("depth_clamp", [False, True])
def test_clipping_changes_no_varying(depth_clamp):
    rasterizer = rhi.RasterizerState(depth_clamp=depth_clamp)
    for clip, values, weights, depth in clipped_triangles(40):
        inside = (weights > 0).all(axis=-1) & (depth_clamp | (abs(depth - 0.5) < 0.5))
        drawn = shade(for_pixels, clip, values, rasterizer=rasterizer)
        assert (drawn[..., 2] != 0)[sure(inside)].tolist() == inside[sure(inside)].tolist()
        smooth, linear = interpolated(clip, values, *reference.sample_points(SIZE))
        expected = np.stack(np.broadcast_arrays(smooth, linear, values[0], smooth), axis=-1)
        inside &= sure(inside)
        assert_allclose(drawn[inside], expected[inside], atol=2e-3)  # a subpixel's worth


@pytest.mark.parametrize("value", [0.1, 1 / 3, 16777215.0, 1e-40, 3e38, np.inf])
def test_a_value_shared_by_all_corners_is_exact(value):
    for clip, *_ in clipped_triangles(10):
        drawn = shade(for_pixels, clip, np.float32([value] * 3), samples=4)
        assert set(np.unique(drawn)) <= {0, np.float32(value)}
        assert drawn.any()


@pytest.mark.parametrize("ws", [[0.5, 1, 2, 3, 4], [1e-25, 1, 1e25]])
def test_a_shared_value_is_exact_where_one_over_w_vanishes(ws):
    random = np.random.default_rng(0)
    corners = random.integers(0, 140, (4000, 1, 2)) + random.integers(-2, 3, (4000, 3, 2))
    clip = to_clip(corners * PIXEL // 2, SIZE, w=random.choice(ws, (4000, 3))).reshape(-1, 4)
    drawn = shade(for_pixels, clip, np.full(len(clip), 0.1), samples=4)
    assert set(np.unique(drawn)) == {0, np.float32(0.1)}


def test_varyings_run_along_a_line_with_perspective():
    w, values = np.array([1.0, 5.0]), np.array([2.0, 7.0])
    clip = to_clip(np.array([[0.5, 3.5], [80.5, 3.5]]) * PIXEL, SIZE, w=w)
    drawn = shade(for_pixels, clip, values, topology="line-list")[0, 3, :80]
    along = np.stack([1 - np.arange(80) / 80, np.arange(80) / 80], axis=1)
    assert_allclose(drawn[:, 0], along @ (values / w) / (along @ (1 / w)), rtol=3e-6)
    assert_allclose(drawn[:, 1], along @ values, rtol=3e-6)
    assert (drawn[:, 2] == 2).all()


def depths(clip, format="depth32float", samples=1, limits=(0, 1), device=DEVICE, **rasterizer):
    """What a triangle stores in a depth target that was 0."""
    target = device.create_render_target(*SIZE, format, samples)
    pipeline = painter(
        device,
        depth_stencil=rhi.DepthStencilState("always"),
        rasterizer=rhi.RasterizerState(**rasterizer),
    )
    with device.render_pass([], target, clear_depth=0) as commands:
        commands.set_viewport(0, 0, *SIZE, *limits)
        commands.draw(pipeline, painted(clip[None]))
    return every_sample(target)


@pytest.mark.parametrize("limits", [(0, 1), (0.25, 0.5), (1, 0)])
def test_depth_is_linear_at_each_sample_within_the_viewport_range(limits):
    corners, clip, _ = plump_triangle(1)
    depth = reference.clip_weights(clip, SIZE, *reference.sample_points(SIZE, 4)) @ clip[:, 2]
    expected = (limits[0] + depth * (limits[1] - limits[0])) * reference.covers(corners, SIZE, 4)
    assert_allclose(depths(clip, samples=4, limits=limits), expected, atol=3e-7)


def test_depth_clamp_holds_depth_to_the_viewport_range():
    for clip, _, weights, depth in clipped_triangles(40):
        inside = (weights > 0).all(axis=-1)
        inside &= sure(inside)
        drawn = depths(clip, limits=(0.25, 0.75), depth_clamp=True)
        assert_allclose(drawn[inside], 0.25 + depth.clip(0, 1)[inside] / 2, atol=1e-3)


RAMP = np.float32([[-1, -1, 0.3, 1], [3, -1, 0.7, 1], [-1, 3, 0.4, 1]])
SLOPE = 0.2 / SIZE[0]


@pytest.mark.parametrize("reversed_z", [False, True])
@pytest.mark.parametrize(
    ("format", "state", "bias"),
    [
        ("depth32float", {"depth_bias": 4096}, 4096 * 2.0 ** (-1 - 23)),
        ("depth16unorm", {"depth_bias": -300}, -300 / 65535),
        ("depth32float", {"depth_bias_slope_scale": 3}, 3 * SLOPE),
        ("depth32float", {"depth_bias_slope_scale": 9, "depth_bias_clamp": 0.01}, 0.01),
        ("depth32float", {"depth_bias_slope_scale": -9, "depth_bias_clamp": -0.01}, -0.01),
        ("depth32float", {"depth_bias_slope_scale": -9, "depth_bias_clamp": 0.01}, -9 * SLOPE),
    ],
)
def test_depth_bias_moves_a_triangle_away(format, state, bias, reversed_z):
    device = rhi.Device(reversed_z=reversed_z)
    moved = depths(RAMP, format, device=device, **state) - depths(RAMP, format, device=device)
    step = 1 / 65535 if format == "depth16unorm" else 2.0**-23
    assert_allclose(moved, -bias if reversed_z else bias, atol=1.01 * step)


@pytest.mark.parametrize("format", ["depth16unorm", "depth24plus", "depth32float"])
@pytest.mark.parametrize("bias", [-1, 1])
def test_one_unit_of_bias_moves_every_pixel(format, bias):
    for ramp in (RAMP, np.float32(RAMP * [1, 1, 0, 1] + [0, 0, 0.5, 0])):
        moved = depths(ramp, format, depth_bias=bias) - depths(ramp, format)
        assert (np.sign(moved) == bias).all()


def test_a_flat_depth_is_exact_even_on_the_planes():
    corners, *_ = plump_triangle(2)
    for depth in (1.0, 0.3, 1e-30):
        drawn = depths(to_clip(corners, SIZE, depth, np.array([1, 2, 8])))
        assert_array_equal(drawn, np.float32(depth) * reference.covers(corners, SIZE))
