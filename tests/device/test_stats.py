import time

import numpy as np
import pytest

import softrhi as rhi
from tests.raster.rig import SCREEN, painted, painter


def screen_at(depth):
    return SCREEN * [1, 1, 0, 1] + [0, 0, depth, 0]


@pytest.mark.parametrize("samples", [1, 4])
def test_a_pass_counts_its_primitives_and_fragments(samples):
    device = rhi.Device(stats="overdraw")
    color = device.create_render_target(100, 70, samples=samples)
    depth = device.create_render_target(100, 70, "depth32float", samples)
    crosses_guard_band = screen_at(0.25) * [1e6, 1e6, 1, 1] + [1e5, 1e5, 0, 0]
    triangles = [screen_at(0.5), screen_at(0.75), screen_at(0.1)[::-1], crosses_guard_band]
    pipeline = painter(device, rasterizer=rhi.RasterizerState(cull="back"))
    started = time.perf_counter()
    with device.render_pass([color], depth) as commands:
        commands.set_scissor(0, 0, 50, 70)
        commands.draw(pipeline, painted(np.array(triangles)))
    elapsed = time.perf_counter() - started

    stats, pixels = device.stats.last, 50 * 70
    assert (stats.primitives, stats.culled, stats.clipped) == (4, 1, 1)
    assert (stats.rejected, stats.blended) == (pixels * samples, 2 * pixels * samples)
    assert stats.shaded == 2 * pixels or samples > 1  # a clipped triangle has seams
    assert (stats.overdraw == np.where(np.arange(100) < 50, 2, 0)).all()
    assert stats.heat_map()[0, [0, 99]].tolist() == [[255, 255, 220], [0, 0, 0]]
    assert min(stats.seconds.values()) >= 0
    assert 0 < stats.seconds["fragment"] < elapsed


def test_layers_that_overflow_the_depth_order_store_are_counted_once():
    device = rhi.Device(stats="overdraw")
    color = device.create_render_target(64, 64)
    layers = np.array([screen_at(depth) for depth in np.linspace(0.1, 0.9, 100)])
    with device.render_pass([color], order="depth") as commands:
        commands.draw(painter(device), painted(layers))
    stats = device.stats.last
    assert (stats.blended, stats.rejected) == (100 * 64 * 64, 0)
    assert (stats.overdraw == 100).all()


def test_a_second_pass_needs_no_code_and_a_plain_device_keeps_nothing():
    for device in (plain := rhi.Device(), counting := rhi.Device(stats=True)):
        target, pipeline = device.create_render_target(8, 8), painter(device)
        for _ in range(2):
            with device.render_pass([target]) as commands:
                commands.draw(pipeline, painted(SCREEN[None]))
    last = counting.stats.last
    assert len(counting.stats.passes) == 2
    assert (last.compiled, last.cache_hits, last.seconds["compile"]) == (0, 0, 0)
    with pytest.raises(rhi.Error, match="stats=True"):
        _ = plain.stats.last


def test_a_pipeline_shows_the_code_that_it_ran():
    device = rhi.Device(specialize="always")
    pipeline = painter(device, "alpha")
    with pytest.raises(rhi.Error, match="draw first"):
        pipeline.assembly()
    with device.render_pass([device.create_render_target(8, 8)]) as commands:
        commands.draw(pipeline, painted(SCREEN[None]))
    assert "llvm.fma.v16f32" in pipeline.llvm_ir()
    assert pipeline.assembly() != pipeline.assembly("vertex")
