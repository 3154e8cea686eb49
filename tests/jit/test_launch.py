"""The same bytes for any threads, launcher, tier, CPU and floating-point mode, and after a fork."""

import ctypes
import ctypes.util
import multiprocessing
import os
import platform
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import llvmlite.binding as llvm
import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import fragment, sin
from tests.jit.frames import digest, printed_by
from tests.jit.gallery import digests
from tests.raster.rig import SCREEN, Painted, draw, painted, painter, place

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


def digest_in_mode(bits):
    """Draw with some bits of MXCSR set, which threads that start later inherit."""
    libm, state = ctypes.CDLL(ctypes.util.find_library("m")), (ctypes.c_uint32 * 8)()
    libm.fegetenv(state)
    state[7] |= bits
    libm.fesetenv(state)
    result = digest()
    libm.fegetenv(state)
    assert state[7] & 0xE040 == bits, "the caller's mode must be restored"
    return result


@on_x86_linux
def test_the_floating_point_mode_changes_no_byte_of_code_or_pixels(expected, tmp_path):
    code = PRELUDE + "print(digest_in_mode(0xE040))"  # no denormals, and rounding towards zero
    assert printed_by(code, SOFTRHI_CACHE_DIR=str(tmp_path)) == [expected]


DEVICES = [rhi.Device(3, scheduler=scheduler) for scheduler in ("threads", "prange")]


def on_shared_device(number):
    return digest(DEVICES[number % 2])


def digests_everywhere():
    """Here, in four threads, in workers that are forked meanwhile, and in a spawned one."""
    found = [*map(on_shared_device, range(2))]
    with ThreadPoolExecutor(4) as threads:
        meanwhile = threads.map(on_shared_device, range(16))
        for method, processes in [("fork", 2), ("spawn", 1)]:
            with multiprocessing.get_context(method).Pool(processes) as pool:
                found += pool.map_async(on_shared_device, range(2 * processes - 1)).get(100)
        return [*found, *meanwhile]


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_forks_and_threads_under_each_numba_layer(expected, layer):
    pytest.importorskip(
        "numba.np.ufunc." + {"omp": "omppool", "tbb": "tbbpool"}.get(layer, layer),
        exc_type=ImportError,
    )
    found = printed_by(PRELUDE + "print(*digests_everywhere())", NUMBA_THREADING_LAYER=layer)
    assert found == [expected] * 22


def test_a_cold_start_in_several_threads_with_numba_set_for_debugging(expected, tmp_path):
    code = """
with ThreadPoolExecutor(4) as threads:
    print(*threads.map(on_shared_device, range(4)))
from numba import config
print(config.DISABLE_JIT, config.BOUNDSCHECK, int(config.OPT), config.DEBUGINFO_DEFAULT)
"""
    settings = {"DISABLE_JIT": "1", "BOUNDSCHECK": "1", "OPT": "0", "DEBUGINFO": "1"}
    environment = {f"NUMBA_{name}": value for name, value in settings.items()}
    found = printed_by(PRELUDE + code, SOFTRHI_CACHE_DIR=str(tmp_path), **environment)
    assert found == [expected] * 4 + list(settings.values())


def test_a_thread_may_draw_after_the_main_one_has_ended(expected):
    code = """
import threading
def late():
    threading.main_thread().join()
    print(digest())
digest()
threading.Thread(target=late).start()
"""
    assert printed_by(PRELUDE + code) == [expected]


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


def fresh_frame(sample_count):
    return draw(painter(), painted(SCREEN[None]), (130, 130), sample_count, "rg16float").mean()


def forks_while_compiling():
    found = []
    with ThreadPoolExecutor(2) as threads:
        compiling = [threads.submit(fresh_frame, samples) for samples in (1, 2, 4, 8)]
        while not found or not compiling[-1].done():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                found.append(pool.apply_async(fresh_frame, [8]).get(60))
    return {*found, *(frame.result() for frame in compiling)}


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_fork_while_other_threads_compile(expected):
    """The kernels are loaded first. Then the cache is put out of reach."""
    code = f"digest(); import os; os.environ['SOFTRHI_CACHE_DIR'] = {os.devnull!r}\n"
    assert printed_by(PRELUDE + code + "print(*forks_while_compiling())") == ["1.0"]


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
