"""Draws that are recorded once and executed in later passes."""

import copy
import gc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from tests.raster.rig import CHAINED, DEVICE, SCREEN, links, painted, painter

COLORS = links(np.random.default_rng(0), 4)


def layer(commands, number):
    commands.draw(painter(blend=CHAINED), painted(SCREEN[None], COLORS[number, None]))


@pytest.mark.parametrize("order", ["submission", "depth"])
def test_a_list_draws_in_its_turn_with_its_own_state(order):
    direct, listed = (DEVICE.create_render_target(70, 9, "rgba32float") for _ in range(2))
    with DEVICE.render_pass([direct], order=order) as commands:
        for number, width in [(0, 50), (1, 70), (2, 20), (3, 50), (1, 70), (2, 20)] * 2:
            commands.set_scissor(0, 0, width, 9)
            layer(commands, number)

    recorded = DEVICE.command_list([listed], order=order)
    with recorded as commands:
        layer(commands, 1)
        commands.set_scissor(0, 0, 20, 9)
        layer(commands, 2)
    gc.collect()
    with DEVICE.render_pass([listed], order=order) as commands:
        commands.set_scissor(0, 0, 50, 9)
        for number in (0, 3, 0, 3):
            layer(commands, number)
            commands.execute(recorded)
        del recorded
        gc.collect()
    assert_array_equal(listed.read(), direct.read())


def test_a_list_is_refused_unless_it_is_complete_and_fits():
    small, large = (DEVICE.create_render_target(side, side) for side in (8, 80))
    recorded = DEVICE.command_list([large])
    with DEVICE.render_pass([small]) as commands:
        with pytest.raises(rhi.ValidationError, match="not been completed"):
            commands.execute(recorded)
        with recorded as inner:
            layer(inner, 0)
        with pytest.raises(rhi.ValidationError, match=r"is for \(80, 80\)"):
            commands.execute(recorded)
    assert not small.read().any()


def test_deep_copies_of_a_used_pipeline_and_a_list_outlive_the_originals():
    pipeline, target = painter(), DEVICE.create_render_target(8, 8, "r32float")
    recorded = DEVICE.command_list([target])
    with recorded as commands:
        commands.draw(pipeline, painted(SCREEN[None], 2))
    pipeline, recorded = copy.deepcopy((pipeline, recorded))
    gc.collect()
    with DEVICE.render_pass([target]) as commands:
        commands.execute(recorded)
        commands.draw(pipeline, painted(SCREEN[None], 1))
    assert (target.read() == 3).all()


def test_pipelines_that_share_buffers_each_keep_their_state():
    device = rhi.Device()
    target = device.create_render_target(8, 8, "r32float")
    buffers = {name: device.create_buffer(a) for name, a in painted(SCREEN[None], 3).items()}
    add, multiply = (painter(device, blend) for blend in ("additive", "multiply"))
    with device.render_pass([target]) as commands:
        for pipeline in (add, multiply, add, add, multiply):
            commands.draw(pipeline, buffers)
    assert (target.read() == (3 * 3 + 3 + 3) * 3).all()
