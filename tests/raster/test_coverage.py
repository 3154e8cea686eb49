"""Which samples a triangle covers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from tests.raster import reference
from tests.raster.reference import PIXEL
from tests.raster.rig import SCREEN, bits, draw, painted, painter, to_clip

KINDS = ["tiny", "small", "large", "thin", "huge", "on samples"]


def triangles(random, kind, size, count=24):
    centres = random.integers(-2 * PIXEL, (np.array(size) + 2) * PIXEL, (count, 1, 2))
    reach = {"tiny": 1, "small": 6, "huge": 7000, "on samples": 12}.get(kind, 200) * PIXEL
    corners = centres + random.integers(-reach, reach, (count, 3, 2))
    if kind in ("thin", "huge"):  # an edge through the target
        corners[:, 1] = 2 * centres[:, 0] - corners[:, 0]
    if kind == "thin":
        corners[:, 2] = corners[:, 1] + random.integers(-PIXEL, PIXEL, (count, 2))
    if kind == "on samples":
        grid = random.choice([16, 32, 128, 512], (count, 1, 1))
        corners = corners // grid * grid + 128
    return corners


def expected(corners, size, samples=1):
    return sum(reference.covers(each, size, samples) * 2.0**n for n, each in enumerate(corners))


@pytest.mark.parametrize("samples", [1, 2, 4, 8])
@pytest.mark.parametrize("kind", KINDS)
def test_coverage_is_exact(kind, samples):
    random = np.random.default_rng([KINDS.index(kind), samples])
    for size in [(1, 1), (3, 7), (17, 13), (64, 64), (65, 31), (201, 197)]:
        corners = triangles(random, kind, size)
        drawn = draw(painter(), painted(to_clip(corners, size), bits(24)), size, samples)
        assert_array_equal(drawn, expected(corners, size, samples))


@pytest.mark.parametrize("size", [(16384, 3), (3, 16384)])
def test_the_longest_targets_are_covered_to_their_ends(size):
    corners = np.random.default_rng(0).integers(-4, np.array(size) + 4, (12, 3, 2)) * PIXEL
    corners[0] = np.array([[0, 0], size, [0, size[1]]]) * PIXEL
    drawn = draw(painter(), painted(to_clip(corners, size), bits(12)), size)
    assert_array_equal(drawn, expected(corners, size))


@pytest.mark.parametrize("seed", range(24))
def test_viewport_and_scissor_both_cut(seed):
    random, size, samples = np.random.default_rng(seed), (150, 90), [1, 4][seed % 2]
    view = (*(random.integers(-160, 240, 2) / 4), *(random.integers(160, 900, 2) / 4))
    cut = (*random.integers(-20, 70, 2), *random.integers(0, 170, 2))
    corners = np.concatenate([triangles(random, kind, size, 8) for kind in KINDS[1:4]])
    attributes = painted(to_clip(corners, view), bits(24))
    kept = reference.in_rectangle(size, *view) & reference.in_rectangle(size, *cut)
    drawn = draw(painter(), attributes, size, samples, view=view, cut=cut)
    assert_array_equal(drawn, expected(corners, size, samples) * kept)


@pytest.mark.parametrize(
    "view", [(3, 3, 0, 5), (3, 3, 5, 0), (-32768, 0, 16384, 9), (32768, 32768, 1, 1), (9, 0, 4, 4)]
)
def test_an_empty_or_distant_viewport_draws_nothing(view):
    assert not draw(painter(), painted(SCREEN[None]), (9, 9), view=view).any()


def test_corners_snap_to_the_nearest_subpixel():
    for left, first_column in [(128.4, 0), (128.6, 1)]:
        corners = [[[left, -999], [left, 999], [9999, 0]]]
        drawn = draw(painter(), painted(to_clip(corners, (4, 1))), (4, 1))
        assert drawn.argmax() == first_column


@pytest.mark.parametrize("scale", [1e3, 1e6, 1e12])  # float64 cuts hold to 2^-52 of this
def test_an_edge_from_beyond_the_guard_band_stays_in_place(scale):
    size, random = (140, 75), np.random.default_rng(1)
    x, y = reference.sample_points(size)
    x, y = 2 * x / (PIXEL * size[0]) - 1, 1 - 2 * y / (PIXEL * size[1])
    for dx, dy in np.float32(random.normal(size=(12, 2)) * scale):
        clip = np.float32([[[dx, dy, 0.5, 1], [-dx, -dy, 0.5, 1], [-dy, dx, 0.5, 1]]])
        distance = (y * dx - x * dy) / np.hypot(float(dx), float(dy))
        clear = abs(distance) > 2 / (PIXEL * size[1])
        assert_array_equal(draw(painter(), painted(clip), size)[clear], (distance > 0)[clear])


@pytest.mark.parametrize("front_face", ["ccw", "cw"])
@pytest.mark.parametrize("cull", ["none", "front", "back"])
def test_culling_follows_the_winding_in_the_picture(cull, front_face):
    size = (40, 30)
    corners = triangles(np.random.default_rng(2), "small", size)
    is_front = np.array([(reference.area(each) > 0) == (front_face == "cw") for each in corners])
    kept = {"none": True, "front": ~is_front, "back": is_front}[cull]
    pipeline = painter(rasterizer=rhi.RasterizerState(cull=cull, front_face=front_face))
    drawn = draw(pipeline, painted(to_clip(corners, size), bits(24)), size)
    assert_array_equal(drawn, expected(corners, size).astype(int) & int((bits(24) * kept).sum()))


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_conservative_triangles_take_every_pixel_that_they_touch(kind, samples):
    size = (201, 197) if kind in ("large", "thin") else (37, 70)
    corners = triangles(np.random.default_rng(KINDS.index(kind)), kind, size)
    pipeline = painter(rasterizer=rhi.RasterizerState(conservative=True))
    drawn = draw(pipeline, painted(to_clip(corners, size), bits(24)), size, samples)
    touched = sum(reference.touches(each, size) * 2.0**n for n, each in enumerate(corners))
    assert_array_equal(drawn, np.broadcast_to(touched, drawn.shape))


def grid_triangles(rows, columns):
    at = np.arange(rows * columns).reshape(rows, columns)
    a, b, c, d = at[:-1, :-1], at[:-1, 1:], at[1:, 1:], at[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def hits(clip, indices, samples, **state):
    attributes = {"position": clip, "color": np.ones_like(clip)}
    return draw(painter(**state), attributes, (131, 77), samples, indices=indices)


@pytest.mark.parametrize("samples", [1, 8])
@pytest.mark.parametrize("seed", range(6))
def test_a_mesh_hits_each_sample_once(seed, samples):
    random, side = np.random.default_rng(seed), [4, 20, 150][seed % 3]
    points = np.indices((side, side)).reshape(2, -1).T + random.uniform(-0.2, 0.2, (side**2, 2))
    xy, w = (points / (side - 1) - 0.5) * 3, random.uniform(0.1, 10, (side**2, 1))
    clip = np.hstack([xy * w, w / 2, w])
    assert (hits(clip, random.permutation(grid_triangles(side, side)), samples) == 1).all()


@pytest.mark.parametrize("scale", [1e12, 1e20, 1e37])
def test_an_enormous_quad_hits_each_sample_once(scale):
    for dx, dy in [(scale, scale), (scale, 0), *np.random.default_rng(0).normal(0, scale, (20, 2))]:
        clip = np.float32([[dx, dy, 0, 1], [-dy, dx, 0, 1], [dy, -dx, 0, 1], [-dx, -dy, 0, 1]])
        assert (hits(clip, grid_triangles(2, 2), 1) == 1).all()


@pytest.mark.parametrize("seed", range(12))
def test_a_fan_across_the_guard_band_hits_each_sample_once(seed):
    random, spokes = np.random.default_rng(seed), 40
    angles = (np.arange(spokes) + random.uniform(0, 0.8, spokes)) * 2 * np.pi / spokes
    rim = np.stack([np.cos(angles), np.sin(angles)], 1) * 10 ** random.uniform(1, 9, (spokes, 1))
    clip = np.tile([0, 0, 0.5, 1], (spokes + 1, 1))
    clip[:, :2] = [*rim, random.uniform(-0.5, 0.5, 2)]
    fan = [(spokes, spoke, (spoke + 1) % spokes) for spoke in range(spokes)]
    assert (hits(clip, fan, 4) == 1).all()


@pytest.mark.parametrize("depth_clamp", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_closed_room_round_the_eye_hits_each_sample_once(seed, depth_clamp):
    random, rows = np.random.default_rng(seed), [3, 4, 9][seed % 3]
    tilt, turn = np.meshgrid(
        np.linspace(0, np.pi, rows), np.arange(6) * 2 * np.pi / 5, indexing="ij"
    )
    ball = np.stack([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)], -1)
    rotation, _ = np.linalg.qr(random.normal(size=(3, 3)))
    x, y, w = (ball.reshape(-1, 3).round(9) @ rotation + random.uniform(-0.2, 0.2, 3)).T
    clip = np.stack([x, y, w - 10 ** random.uniform(-5, -1.5), w], axis=1)
    rasterizer = rhi.RasterizerState(depth_clamp=depth_clamp)
    assert (hits(clip, grid_triangles(rows, 6), 4, rasterizer=rasterizer) == 1).all()
