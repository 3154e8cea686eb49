"""Forks, spawns and threads give the same bytes and never hang, whatever else the program does."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import softrhi as rhi
from tests.jit.frames import digest, printed_by
from tests.raster.rig import SCREEN, draw, painted, painter

forks = pytest.mark.skipif(sys.platform != "linux", reason="forks")
PRELUDE = "from tests.jit.test_processes import *\n"
DEVICES = [rhi.Device(3, scheduler=scheduler) for scheduler in ("threads", "prange")]
LIBRARIES = {"LD_LIBRARY_PATH": str(Path(sys.prefix, "lib"))}  # where pip puts TBB

# A program of the user's, with a parallel function of its own.
THEIR_POOL = """
import numba

@numba.njit(parallel=True, nogil=True)
def their_sum(count):
    total = 0.0
    for number in numba.prange(count):
        total += number**0.5
    return total

their_sum(10)
"""


@pytest.fixture(scope="module")
def expected():
    return digest(rhi.Device(threads=1))


def under(layer, code):
    module = {"omp": "omppool", "tbb": "tbbpool"}.get(layer, layer)
    probe = f"try: import numba.np.ufunc.{module}\nexcept ImportError: exit(print('absent'))\n"
    found = printed_by(probe + THEIR_POOL + code, NUMBA_THREADING_LAYER=layer, **LIBRARIES)
    return pytest.skip(f"Numba finds no {layer}") if found == ["absent"] else found


@contextmanager
def meanwhile(work):
    """Another thread repeats `work` for the length of the block."""

    def repeat():
        while not has_ended.is_set():
            work()

    has_ended = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        repeating = thread.submit(repeat)
        try:
            yield
        finally:
            has_ended.set()
    repeating.result()


def on_shared_device(number):
    return digest(DEVICES[number % 2])


def digests_everywhere(their_work):
    """Here, beside their work, in four threads, in workers forked meanwhile, and spawned."""
    found = [*map(on_shared_device, range(2))]
    with meanwhile(their_work):
        found += map(on_shared_device, [1] * 4)
    with ThreadPoolExecutor(4) as threads:
        drawing = threads.map(on_shared_device, range(16))
        for method, processes in [("fork", 2), ("spawn", 1)]:
            with multiprocessing.get_context(method).Pool(processes) as pool:
                found += pool.map_async(on_shared_device, range(2 * processes - 1)).get(100)
        return [*found, *drawing]


@forks
@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_forks_and_threads_under_each_numba_layer(expected, layer):
    code = """
import multiprocessing
def first_import(results):
    from tests.jit.test_processes import on_shared_device
    results.put(on_shared_device(1))
fork = multiprocessing.get_context("fork")
fork.Process(target=first_import, args=[results := fork.Queue()]).start()
print(results.get(timeout=100))
from tests.jit.test_processes import digests_everywhere
print(*digests_everywhere(lambda: their_sum(10**7)))
"""
    # TBB prints a warning of its own at a fork, since their thread has used it.
    assert [word for word in under(layer, code) if len(word) == 64] == [expected] * 27


def beside_their_pool(number):
    exec(THEIR_POOL, {})
    return on_shared_device(number)


@pytest.mark.skipif("SOFTRHI_CLUSTERS" not in os.environ, reason="slow; set SOFTRHI_CLUSTERS=1")
@pytest.mark.parametrize("layer", ["workqueue", "omp", "tbb"])
def test_dask_and_xdist_workers_under_each_numba_layer(expected, layer, tmp_path):
    (tests := tmp_path / "test_frames.py").write_text(f"""
import pytest
from tests.jit.test_processes import beside_their_pool

@pytest.mark.parametrize("number", range(6))
def test_frame(number):
    assert beside_their_pool(number) == {expected!r}
""")
    code = f"""
import pytest
from tests.jit.test_processes import beside_their_pool
from tests.scene.workers import dask_cluster
with dask_cluster() as cluster, cluster.get_client() as client:
    print(*client.gather(client.map(beside_their_pool, range(6))))
exit(pytest.main(["-q", "-n2", "-c", "pyproject.toml", {str(tests)!r}]))
"""
    assert under(layer, code)[:6] == [expected] * 6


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


def fresh_frame(sample_count):
    return draw(painter(), painted(SCREEN[None]), (130, 130), sample_count, "rg16float").mean()


def forks_while_compiling():
    """The kernels are loaded first. Then the cache is put out of reach."""
    digest()
    os.environ["SOFTRHI_CACHE_DIR"], found = os.devnull, []
    with ThreadPoolExecutor(2) as threads:
        compiling = [threads.submit(fresh_frame, samples) for samples in (1, 2, 4, 8)]
        while not found or not compiling[-1].done():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                found.append(pool.apply_async(fresh_frame, [8]).get(60))
    return {*found, *(frame.result() for frame in compiling)}


@forks
def test_a_fork_while_other_threads_compile():
    assert printed_by(PRELUDE + "print(*forks_while_compiling())") == ["1.0"]


@forks
def test_a_first_frame_in_a_child_and_here_while_the_program_compiles_with_numba(expected):
    code = """
import softrhi
import multiprocessing, numba, threading

def compile_for_ever():
    while True:
        numba.njit(lambda x: x + 1)(1)
        has_begun.set()

def frame(number):
    numba.njit(lambda: number)()
    from tests.jit.frames import digest
    return digest()

has_begun = threading.Event()
threading.Thread(target=compile_for_ever, daemon=True).start()
has_begun.wait()
with multiprocessing.get_context("fork").Pool(3) as pool:
    print(*pool.map_async(frame, range(3)).get(100), frame(3), flush=True)
import os; os._exit(0)
"""
    assert printed_by(code) == [expected] * 4


def test_a_thread_may_draw_after_the_main_one_has_ended(expected):
    code = """
def late():
    threading.main_thread().join()
    print(digest())
digest()
threading.Thread(target=late).start()
"""
    assert printed_by(PRELUDE + code) == [expected]


def test_an_exit_handler_may_draw(expected):
    code = "import atexit; digest(); atexit.register(lambda: print(digest()))"
    assert printed_by(PRELUDE + code) == [expected]


@pytest.mark.parametrize("frame", ["fill", "fragment loop"])
def test_a_program_ends_while_a_daemon_thread_is_in_a_frame_of_hours(frame):
    code = f"""
import time
from tests.jit.test_interrupts import *
frame = frames(rhi.Device(3))[{frame!r}]
frame(False)
threading.Thread(target=frame, args=[True], daemon=True).start()
print(time.sleep(0.2) or "ended")
"""
    assert printed_by(code) == ["ended"]
