"""Every sample sees its primitives in order, however a pass is cut into chunks and batches."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from tests.raster.reference import PIXEL
from tests.raster.rig import CHAINED, SCREEN, links, painted, painter, to_clip

DOT = np.array([[64, 64], [250, 100], [100, 250]])  # round one pixel's centre


@pytest.fixture(params=[1, 5], ids=["1 thread", "5 threads"])
def device(request):
    return rhi.Device(request.param)


def chained(layers):
    total = np.zeros(layers.shape[1:])
    for layer in layers:
        total = layer + total * layer[..., 3:]
    return total


def dots(size, layers):
    """Layers with a small triangle on each pixel, in a new order each time, and their picture."""
    random, pixels = np.random.default_rng(layers), size[0] * size[1]
    colors = links(random, layers, pixels)
    order = random.permuted(np.tile(np.arange(pixels), (layers, 1)), axis=1)
    corners = np.indices(size[::-1])[::-1].reshape(2, -1).T[:, None] * PIXEL + DOT
    shuffled = np.take_along_axis(colors, order[..., None], axis=1).reshape(-1, 4)
    attributes = painted(to_clip(corners, size)[order.ravel()], shuffled)
    return attributes, chained(colors).reshape(*size[::-1], 4)


@pytest.mark.parametrize(("size", "layers"), [((5, 3), 9000), ((320, 200), 16)])
def test_crowds_of_small_triangles(device, size, layers):
    attributes, expected = dots(size, layers)
    target = device.create_render_target(*size, "rgba32float")
    target.write(np.ones_like(expected))
    with device.render_pass([target], clear=0) as commands:
        commands.draw(painter(device, CHAINED), attributes)
    assert_array_equal(target.read(), expected)


@pytest.mark.parametrize("reach", [1, 1e6], ids=["unclipped", "clipped"])
def test_thousands_of_triangles_that_reach_every_tile(device, reach):
    size, count = (16384, 1), 6000
    colors = links(np.random.default_rng(0), count)
    target = device.create_render_target(*size, "rgba32float")
    clip = np.float32([[-1, -1, 0, 1], [1, -1, 0, 1], [0, 1e3, 0, 1]]) * [reach, reach, 1, 1]
    with device.render_pass([target], clear=0) as commands, commands.occlusion_query() as query:
        commands.set_scissor(64, 0, size[0] - 128, 1)
        commands.draw(painter(device, CHAINED), painted(np.tile(clip, (count, 1, 1)), colors))
    assert (target.read()[:, 64:-64] == chained(colors)).all()
    assert query.samples == count * (size[0] - 128)


def test_many_tiny_draws_with_changing_state(device):
    random, size, count = np.random.default_rng(1), (70, 9), 3000
    colors, expected = links(random, count), np.zeros((9, 70, 4))
    buffers = painted(np.tile(SCREEN, (count, 1, 1)), colors)
    buffers = {name: device.create_buffer(array) for name, array in buffers.items()}
    pipelines = [painter(device, blend) for blend in (CHAINED, "additive")]
    target = device.create_render_target(*size, "rgba32float")
    with device.render_pass([target]) as commands:
        for index, (x, y, adds) in enumerate(random.integers(0, [70, 9, 2], (count, 3)).tolist()):
            commands.set_scissor(x, y, 9, 5)
            commands.draw(pipelines[adds], buffers, first=3 * index, count=3)
            part = expected[y : y + 5, x : x + 9]
            part[:] = colors[index] + part * (adds or colors[index, 3])
    assert_array_equal(target.read(), expected)
