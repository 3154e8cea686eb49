"""The same bytes for any threads, tier and CPU."""

import platform
import signal
import sys
import time
from contextlib import suppress

import llvmlite.binding as llvm
import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import fragment, sin
from tests.jit.frames import digest, printed_by
from tests.jit.gallery import digests
from tests.raster.rig import SCREEN, Painted, painted, painter, place

on_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)
PRELUDE = "from tests.jit.test_launch import *\n"


@pytest.fixture(scope="module")
def expected():
    return digest(rhi.Device(threads=1))


@pytest.mark.parametrize("specialize", ["never", "always"])
@pytest.mark.parametrize("threads", [1, 2, 7, 256])
def test_threads_and_tiers_change_no_byte(expected, threads, specialize):
    assert digest(rhi.Device(threads, specialize=specialize)) == expected


@on_x86_linux
def test_avx2_changes_no_byte(expected):
    if not llvm.get_host_cpu_features()["avx2"]:
        pytest.skip("this CPU lacks AVX2")
    code = PRELUDE + "print(digest())"
    assert printed_by(code, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="") == [expected]


@on_x86_linux
def test_the_oldest_cpu_draws_the_gallery_alike(expected):
    found = printed_by(PRELUDE + "print(digest(), *digests())", NUMBA_CPU_NAME="generic")
    assert found == [expected, *" ".join(digests()).split()]


def test_moving_to_a_specialised_merger_in_mid_pass_changes_no_byte():
    random = np.random.default_rng(0)
    layers = painted(np.tile(SCREEN, (4000, 1, 1)), random.random((4000, 4)) * [1, 1, 1, 0.01])

    def frame(specialize):
        device = rhi.Device(1, specialize=specialize)
        target = device.create_render_target(8192, 1, "rgba16float")
        with device.render_pass([target]) as commands:
            commands.draw(painter(device, "alpha"), layers)
        return target.read().tobytes()

    assert frame("auto") == frame("never") == frame("always")


@fragment
def slow(v: Painted, *, turns: int) -> float:
    value = v.color.r
    for _ in range(turns):
        value = sin(value) + 1.0
    return value


def changes_after_interrupts():
    """One tile takes far longer than the other, so the caller often waits for a helper."""
    device = rhi.Device(2)
    pipeline = device.create_pipeline(place, slow)
    target = device.create_render_target(256, 64, "r32float")

    def frame():
        with device.render_pass([target], clear=0) as commands:
            for left, turns in [(0, 1000), (64, 30_000)]:
                commands.set_scissor(left, 0, 64, 64)
                commands.draw(pipeline, painted(SCREEN[None]), uniforms={"turns": turns})

    frame()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    changes = 0
    for delay in (0.01, 0.02, 0.03) * 2:
        with suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, delay)
            while True:
                frame()
        left_behind = target.read()
        time.sleep(0.05)
        changes += (target.read() != left_behind).sum()
    return changes


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
def test_no_thread_goes_on_drawing_after_a_keyboard_interrupt():
    assert printed_by(PRELUDE + "print(changes_after_interrupts())") == ["0"]
