"""Lines, wireframes and points."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softrhi as rhi
from softrhi.shader import fragment, vec4, vertex
from tests.raster import reference
from tests.raster.reference import PIXEL
from tests.raster.rig import DEVICE, bits, draw, painted, painter, to_clip

SIZE = (19, 14)
WIREFRAME = rhi.RasterizerState(fill="wireframe")


def off_diamonds(random, *shape, size=SIZE):
    """x + y is odd, so that none of these points is on a diamond's edge."""
    points = random.integers(-PIXEL, (np.array(size) + 1) * PIXEL, (*shape, 2)) & ~1
    points[..., 0] += 1
    return points


def lines(ends, size=SIZE, samples=1, colors=1.0):
    return draw(painter(topology="line-list"), painted(to_clip(ends, size), colors), size, samples)


@pytest.mark.parametrize("seed", range(8))
def test_a_line_draws_the_diamonds_that_it_leaves(seed):
    random = np.random.default_rng(seed)
    ends = off_diamonds(random, 24, 2)
    if seed % 2:
        ends[:, 1] = ends[:, 0] + 2 * random.integers(-150, 150, (24, 2))
    if seed >= 4:  # along edges and through corners
        ends = ends // 64 * 64
    exits = [reference.diamond_exits(*line, SIZE) * 2.0**n for n, line in enumerate(ends)]
    assert_array_equal(lines(ends, colors=bits(24))[0], sum(exits))


@pytest.mark.parametrize("step", [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1)])
def test_a_line_between_centres_leaves_out_its_last_pixel(step):
    pixels = 7 + np.arange(6)[:, None] * step
    drawn = lines(pixels[None, [0, -1]] * PIXEL + PIXEL // 2)[0]
    assert sorted(np.argwhere(drawn.T).tolist()) == sorted(pixels[:-1].tolist())


def test_a_line_between_pixels_takes_the_upper_or_left_ones():
    across, down = np.array([[[0, 3], [19, 3]], [[5, 0], [5, 14]]]) * PIXEL
    for way in (1, -1):
        assert set(np.nonzero(lines(across[None, ::way])[0])[0]) == {2}
        assert set(np.nonzero(lines(down[None, ::way])[0])[1]) == {4}


@pytest.mark.parametrize("reach", [1, 1e7])
def test_a_long_line_has_one_pixel_in_each_column(reach):
    for slope in np.linspace(-0.9, 0.9, 7):
        clip = np.float32([[[-1.1, -1.1 * slope, 0, 1], [1.1, 1.1 * slope, 0, 1]]])
        clip[..., :2] *= reach
        drawn = draw(painter(topology="line-list"), painted(clip), (400, 333))[0]
        assert (drawn.sum(axis=0) == 1).all()
        heights = (1 - slope * ((np.arange(400) + 0.5) / 200 - 1)) * 333 / 2
        assert_allclose(drawn.argmax(axis=0) + 0.5, heights, atol=0.5 + 1 / PIXEL)


def test_a_line_strip_is_its_segments():
    points = off_diamonds(np.random.default_rng(0), 20)
    strip = draw(
        painter(topology="line-strip"), painted(to_clip(points[:, None], SIZE), bits(20)), SIZE
    )
    assert_array_equal(strip, lines(np.stack([points[:-1], points[1:]], 1), colors=bits(19)))


def test_a_multisampled_line_is_a_rectangle_one_pixel_wide():
    x, y = reference.sample_points(SIZE, 4)
    for start, end in off_diamonds(np.random.default_rng(1), 20, 2):
        length = np.hypot(*(end - start))
        dx, dy = (end - start) / length
        along, aside = (
            (x - start[0]) * dx + (y - start[1]) * dy,
            (x - start[0]) * dy - (y - start[1]) * dx,
        )
        inside = (along > 0) & (along < length) & (abs(aside) < PIXEL / 2)
        assert_array_equal(lines([[start, end]], samples=4), inside)


@pytest.mark.parametrize("way", [1, -1])
def test_a_line_ends_at_the_depth_planes(way):
    clip = to_clip(
        np.array([[[0, 0.5], [16, 0.5]]]) * PIXEL, (16, 1), depth=np.array([-0.45, 1.55])
    )
    drawn = draw(painter(topology="line-list"), painted(clip[:, ::way]), (16, 1))
    assert np.flatnonzero(drawn).tolist() == list(range(3, 11) if way == 1 else range(4, 12))


@pytest.mark.parametrize("samples", [1, 4])
def test_a_wireframe_is_the_sides_of_the_triangles_that_are_not_culled(samples):
    size = (210, 200)
    corners = off_diamonds(np.random.default_rng(2), 20, 3, size=size)
    sides = np.stack([corners, np.roll(corners, -1, axis=1)], axis=2).reshape(-1, 2, 2)
    colors = (np.arange(20) + 1) * [reference.area(each) < 0 for each in corners]
    pipeline = painter(rasterizer=rhi.RasterizerState(fill="wireframe", cull="back"))
    drawn = draw(pipeline, painted(to_clip(corners, size), np.arange(20) + 1), size, samples)
    assert_array_equal(drawn, lines(sides, size, samples, np.repeat(colors, 3)))


def test_clipping_adds_no_diagonals_to_a_wireframe():
    clip = np.float32([[[-0.5, -1e6, 0.5, 1], [1e6, 0, 0.5, 1], [-0.5, 1e6, 0.5, 1]]])
    drawn = draw(painter(rasterizer=WIREFRAME), painted(clip), (18, 18))[0]
    assert_array_equal(drawn, np.broadcast_to(np.arange(18) == 4, (18, 18)))


class Sized(NamedTuple):
    position: vec4
    point_size: float
    value: float


@vertex
def sized(position: vec4, side: float, value: float) -> Sized:
    return Sized(position, side, value)


@fragment
def value_of(v: Sized) -> float:
    return v.value


def squares(centres, sides, size, samples):
    x, y = reference.sample_points(size, samples)
    total = np.zeros(x.shape)
    for n, ((cx, cy), half) in enumerate(zip(centres, sides * PIXEL / 2, strict=True)):
        total += ((cx - half <= x) & (x < cx + half) & (cy - half <= y) & (y < cy + half)) * 2.0**n
    return total


@pytest.mark.parametrize("samples", [1, 4])
def test_a_point_is_a_square_of_its_size(samples):
    random, size = np.random.default_rng(samples), (150, 70)
    centres = random.integers(0, np.array(size) * 8, (24, 2)) * 32
    clip, sides = to_clip(centres, size), random.choice([0, 0.5, 1, 2, 3.25, 9, 140], 24)
    pipeline = DEVICE.create_pipeline(sized, value_of, blend="additive", topology="point-list")
    drawn = draw(pipeline, {"position": clip, "side": sides, "value": bits(24)}, size, samples)
    assert_array_equal(drawn, squares(centres, sides, size, samples))

    unculled = painter(topology="point-list", rasterizer=rhi.RasterizerState(cull="back"))
    drawn = draw(unculled, painted(clip[:, None], bits(24)), size, samples)
    assert_array_equal(drawn, squares(centres, np.ones(24), size, samples))


def test_odd_point_sizes_draw_nothing_or_the_largest_square():
    pipeline = DEVICE.create_pipeline(sized, value_of, blend="additive", topology="point-list")
    sides = np.array([np.nan, -3, -np.inf, np.inf, 1e30])
    attributes = {"position": np.tile([0, 0, 0.5, 1], (5, 1)), "side": sides, "value": bits(5)}
    assert (draw(pipeline, attributes, (70, 70)) == 8 + 16).all()
