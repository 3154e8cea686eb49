"""A pass with order="depth", against a stable sort of each sample's fragments."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from softrhi.shader import Depth, discard, fragment, sample_index, vec4
from tests.raster import reference
from tests.raster.reference import PIXEL
from tests.raster.rig import (
    CHAINED,
    DEVICE,
    SCREEN,
    Painted,
    every_sample,
    links,
    paint,
    painted,
    painter,
    place,
    to_clip,
)


def sorted_blend(covered, depths, colors, kept, reversed_z=False):
    """Layers are on the first axis. Each adds its colour to `kept` times what is behind it."""
    total = np.zeros((*covered.shape[1:], 4))
    for layer in np.argsort(depths if reversed_z else -depths, axis=0, kind="stable"):
        is_covered = np.take_along_axis(covered, layer[None], 0)[0, ..., None]
        total = np.where(is_covered, colors[layer] + total * kept[layer, None], total)
    return total


class Layers:
    """Crossing triangles. Depths are short binary fractions, so they and their ties are exact."""

    def __init__(self, seed, count, size, samples):
        random = np.random.default_rng(seed)
        legs = random.choice([-256, -32, -8, 8, 32, 256], (count, 1, 1)) * [[0, 0], [1, 0], [0, 1]]
        corners = (random.integers(0, size, (count, 1, 2)) - legs // 4 + legs) * PIXEL
        base = 0.5 + random.integers(-4, 5, (count, 1)) / 512
        slopes = random.integers(-2, 3, (count, 2, 1)) / (4096 * PIXEL)
        self.clip = to_clip(corners, size, base + (corners @ slopes)[..., 0])
        self.colors = links(random, count)
        x, y = reference.sample_points(size, samples)
        self.depths = np.stack(
            [b + x * dx + y * dy for b, (dx, dy) in zip(base, slopes, strict=True)]
        )
        self.covered = np.stack([reference.covers(each, size, samples) for each in corners])
        self.attributes = painted(self.clip, self.colors)

    def expected(self, reversed_z=False):
        return sorted_blend(self.covered, self.depths, self.colors, self.colors[:, 3], reversed_z)


@pytest.mark.parametrize(
    ("count", "size", "samples", "reversed_z"),
    [
        (40, (128, 70), 1, False),
        (40, (67, 33), 4, False),
        (40, (67, 33), 4, True),
        (30, (20, 20), 8, False),
        (400, (70, 64), 1, True),  # a tile overflows the store
        (1500, (16, 12), 4, False),
    ],
)
def test_crossing_and_tied_layers_blend_far_to_near(count, size, samples, reversed_z):
    device, layers = rhi.Device(reversed_z=reversed_z), Layers(count, count, size, samples)
    target = device.create_render_target(*size, "rgba32float", samples)
    with device.render_pass([target], order="depth") as commands, commands.occlusion_query() as q:
        commands.draw(painter(device, CHAINED), layers.attributes)
    assert_array_equal(every_sample(target), layers.expected(reversed_z))
    assert q.samples == layers.covered.sum()


@pytest.mark.parametrize("samples", [1, 2])
@pytest.mark.parametrize("tilt", [0, 1], ids=["level", "crossing"])
def test_one_block_with_more_fragments_than_the_store(tilt, samples):
    random, count, size = np.random.default_rng(tilt), 20000, (4, 4)
    base = 0.5 + random.integers(-40, 40, (count, 1)) / 1024
    slope = random.integers(-8, 9, (count, 1)) * tilt / (1024 * PIXEL)
    corners = np.array([[0, 0], [8, 0], [0, 8]]) * PIXEL
    clip = to_clip(np.tile(corners, (count, 1, 1)), size, base + slope * corners[:, 0])
    colors, (x, _) = links(random, count), reference.sample_points(size, samples)
    depths = (base + slope * x.ravel()).reshape(count, *x.shape)
    target = DEVICE.create_render_target(*size, "rgba32float", samples)
    with DEVICE.render_pass([target], order="depth") as commands, commands.occlusion_query() as q:
        commands.draw(painter(blend=CHAINED), painted(clip, colors))
    assert_array_equal(every_sample(target), sorted_blend(depths > 0, depths, colors, colors[:, 3]))
    assert q.samples == depths.size


def test_more_geometry_than_one_batch_holds():
    random, size, count = np.random.default_rng(0), (64, 64), 100
    pixels = np.indices(size)[::-1].reshape(2, -1).T[:, None] * PIXEL
    depths, colors = random.integers(0, 64, (count, 4096)) / 64, links(random, count)
    corners = np.add(pixels, [[64, 64], [250, 100], [100, 250]])
    clip = to_clip(corners, size, depths[..., None]).reshape(-1, 3, 4)
    device = rhi.Device(threads=1)
    target = device.create_render_target(*size, "rgba32float")
    with device.render_pass([target], order="depth", clear=0) as commands:
        commands.draw(painter(device, CHAINED), painted(clip, np.repeat(colors, 4096, axis=0)))
    expected = sorted_blend(depths >= 0, depths, colors, colors[:, 3])
    assert_array_equal(target.read().reshape(-1, 4), expected)


@fragment
def twice(v: Painted) -> tuple[vec4, vec4]:
    return v.color, v.color


@pytest.mark.parametrize("specialize", ["never", "always"])
def test_draws_keep_their_own_blends_and_queries_behind_a_read_only_depth(specialize):
    device, size = rhi.Device(specialize=specialize), (40, 30)
    layers, blends = Layers(5, 30, size, 1), [CHAINED, "Blend One One", "Blend One Zero"]
    pipelines = [
        device.create_pipeline(place, twice, blend=f"{blend}\nBlend 1 One SrcAlpha")
        for blend in blends
    ]
    targets = [device.create_render_target(*size, "rgba32float") for _ in range(2)]
    depth, queries = device.create_render_target(*size, "depth32float"), []
    depth.write(wall := np.full(size[::-1], 0.5 + 1 / 256, np.float32))
    with device.render_pass(targets, depth, order="depth") as commands:
        for index in range(30):
            with commands.occlusion_query() as query:
                commands.draw(pipelines[index % 3], layers.attributes, first=3 * index, count=3)
            queries.append(query)
    layers.covered &= layers.depths < wall
    kept = np.choose(np.arange(30) % 3, [layers.colors[:, 3], 1, 0])
    mixed = sorted_blend(layers.covered, layers.depths, layers.colors, kept)
    assert_array_equal(every_sample(targets[0]), mixed)
    assert_array_equal(every_sample(targets[1]), layers.expected())
    assert [query.samples for query in queries] == layers.covered.sum(axis=(1, 2, 3)).tolist()
    assert_array_equal(depth.read(), wall)


@fragment
def all_but_sample_2(v: Painted) -> vec4:
    if sample_index() == 2:
        discard()
    return v.color


def test_samples_that_are_shaded_one_by_one_are_sorted_too():
    size = (64, 40)
    layers = Layers(6, 60, size, 4)
    target = DEVICE.create_render_target(*size, "rgba32float", 4)
    pipelines = [DEVICE.create_pipeline(place, s, blend=CHAINED) for s in (all_but_sample_2, paint)]
    with DEVICE.render_pass([target], order="depth") as commands:
        commands.draw(pipelines[0], layers.attributes, count=150)
        commands.draw(pipelines[1], layers.attributes, first=150)
    layers.covered[:50, 2] = False
    assert_array_equal(every_sample(target), layers.expected())


@fragment
def at_depth(v: Painted, *, depth: float) -> tuple[vec4, Depth]:
    return v.color, depth


@pytest.mark.parametrize("reversed_z", [False, True])
def test_the_shader_s_depth_decides_once_it_is_clamped(reversed_z):
    device, depths = rhi.Device(reversed_z=reversed_z), np.array([0.5, -0.0, 7, 0, 1, -3, 0.25])
    colors = links(np.random.default_rng(7), len(depths))
    pipeline = device.create_pipeline(place, at_depth, blend=CHAINED)
    target = device.create_render_target(1, 1, "rgba32float")
    with device.render_pass([target], order="depth") as commands:
        for color, depth in zip(colors, depths, strict=True):
            commands.draw(pipeline, painted(SCREEN[None], color[None]), uniforms={"depth": depth})
    clamped = depths.clip(0, 1)[:, None]
    expected = sorted_blend(clamped >= 0, clamped, colors, colors[:, 3], reversed_z)
    assert_array_equal(target.read()[0], expected)
