"""The same bytes for any threads, launcher, tier, CPU and floating-point mode, and after a fork."""

import ctypes
import ctypes.util
import multiprocessing
import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
import pytest

import softrhi as rhi
from tests.jit.frames import digest, printed_by
from tests.raster.rig import SCREEN, draw, painted, painter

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
@pytest.mark.parametrize(("cpu", "needs"), [("haswell", "avx2"), ("x86-64", "sse2")])
def test_the_cpu_changes_no_byte(expected, cpu, needs):
    if not llvm.get_host_cpu_features()[needs]:
        pytest.skip(f"this CPU lacks {needs}")
    code = PRELUDE + "print(digest())"
    assert printed_by(code, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="") == [expected]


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
