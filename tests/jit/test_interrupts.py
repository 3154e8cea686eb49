"""Ctrl-C stops any frame, and the device goes on working.

Each frame here would take hours, so a test passes only by being stopped.
"""

import _thread
import itertools
import signal
import sys
import threading

import numpy as np
import pytest

import softrhi as rhi
from softrhi.jit.launch import Launcher
from softrhi.shader import fragment, sin, vec4, vertex
from tests.jit.frames import printed_by
from tests.raster.rig import SCREEN, Painted, paint, painted, painter, place


def churn(value, turns):
    for _ in range(turns):
        value = sin(value) + 1.0
    return value


@fragment
def slow(v: Painted, *, turns: int) -> float:
    return churn(v.color.r, turns)


@vertex
def slow_place(position: vec4, color: vec4, *, turns: int) -> Painted:
    return Painted(position, vec4(churn(color.r, turns)))


def frames(device):
    """Each takes whether to be endless."""
    target = device.create_render_target(512, 64, "r32float")

    def frame(pipeline, order="submission", left=0, width=512, instances=10**8):
        def run(is_endless):
            with device.render_pass([target], clear=0, order=order) as commands:
                commands.set_scissor(left, 0, width, 64)
                commands.draw(
                    pipeline,
                    painted(SCREEN[None]),
                    uniforms={"turns": 10**6 if is_endless else 1},
                    instances=instances if is_endless else 2,
                )
            return target.read().tobytes()

        return run

    shading = device.create_pipeline(place, slow)
    return {
        "fill": frame(painter(device), instances=10**9),
        "depth order": frame(shading, "depth", instances=10**5),
        "fragment loop": frame(shading),
        "one worker's tile": frame(shading, left=448, width=64),
        "vertex loop": frame(device.create_pipeline(slow_place, paint)),
    }


def interrupted(run):
    timer = threading.Timer(0.05, _thread.interrupt_main)
    try:
        timer.start()
        run()
    except KeyboardInterrupt:
        return True
    finally:
        timer.cancel()
    return False


def stops_and_recovers(device):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, frame in frames(device).items():
        before = frame(False)
        assert interrupted(lambda frame=frame: frame(True)), name
        assert frame(False) == before, name
    return True


@pytest.mark.parametrize("threads", [1, 3])
def test_any_frame_stops(threads):
    assert stops_and_recovers(rhi.Device(threads))


@pytest.mark.parametrize("layer", ["workqueue", "omp"])
def test_any_frame_stops_on_numbas_pool(layer):
    pytest.importorskip("numba.np.ufunc." + layer.replace("omp", "omppool"), exc_type=ImportError)
    code = "from tests.jit.test_interrupts import *\n"
    code += "print(stops_and_recovers(rhi.Device(2, scheduler='prange')))"
    assert printed_by(code, NUMBA_THREADING_LAYER=layer) == ["True"]


def test_blending_arrays_stops():
    row = np.zeros((1, 1 << 14, 4), np.float32)
    out = np.lib.stride_tricks.as_strided(row.copy(), (1 << 26, 1 << 14, 4), (0, 16, 4))
    source = np.broadcast_to(row, out.shape)
    rhi.blend(row, row, "alpha", device=(device := rhi.Device(specialize="never")))
    assert interrupted(lambda: rhi.blend(source, source, "alpha", out=out, device=device))


def test_a_pass_that_is_stopped_as_it_begins_lets_its_targets_go(monkeypatch):
    device = rhi.Device()
    written = device.create_empty_texture((4, 4, 1))
    targets = [device.create_render_target(4, 4), written.target()]
    written.write(np.full((4, 4, 4), 7, np.uint8))  # so the pass must convert it first
    with monkeypatch.context() as patch:
        patch.setattr(Launcher, "run", lambda *_: signal.default_int_handler(2, None))
        with pytest.raises(KeyboardInterrupt), device.render_pass(targets):
            pass
    assert [target.read().max() for target in targets] == [0, 7]


def is_stopped_at_call(number, work):
    """Python runs signal handlers as each function starts."""
    calls = itertools.count()

    def interrupt(frame, event, _):
        if event == "call" and next(calls) == number:
            raise KeyboardInterrupt

    try:
        sys.setprofile(interrupt)
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return next(calls) > number  # or Python dropped the exception, as it does in a finalizer


def stop_at_each_call():
    device = rhi.Device(2, specialize="never")
    target, pipeline = device.create_render_target(512, 512), device.create_pipeline(place, paint)
    depth = device.create_render_target(512, 512, "depth32float-stencil8")

    def frame():
        with device.render_pass([target], depth, clear=0, clear_depth=1) as commands:
            commands.draw(pipeline, painted(SCREEN[None]))

    frame()
    number = 0
    while is_stopped_at_call(number, frame):
        frame()
        assert target.read().min() == 255
        number += 1
    return number


def test_ctrl_c_anywhere_in_a_short_frame_leaves_nothing_locked():
    [calls] = printed_by("from tests.jit.test_interrupts import *; print(stop_at_each_call())")
    assert int(calls) > 50


def test_ctrl_c_in_the_first_compile_leaves_numba_working(tmp_path):
    code = """
import _thread, sys, pytest
from softrhi.jit.routines import kernel

def press(event, arguments):
    if event == "import" and arguments[0] == "numba.core.types" and not presses:
        presses.append(_thread.interrupt_main())

presses, double = [], kernel(lambda: lambda word: 2 * word)
sys.addaudithook(press)
pytest.raises(KeyboardInterrupt, double)
print(double()(21))
"""
    assert printed_by(code, SOFTRHI_CACHE_DIR=str(tmp_path)) == ["42"]


def test_a_handler_that_does_not_raise_lets_the_frame_go_on_and_may_draw():
    device, seen = rhi.Device(2), []
    own = frames(device)["fill"]
    expected = own(False)

    def handler(*_):
        seen.append(own(False))
        if len(seen) == 2:
            raise KeyboardInterrupt
        threading.Timer(0.01, _thread.interrupt_main).start()

    endless = frames(device)["fragment loop"]
    endless(False)
    usual = signal.signal(signal.SIGINT, handler)
    try:
        assert interrupted(lambda: endless(True))
    finally:
        signal.signal(signal.SIGINT, usual)
    assert seen == [expected] * 2
