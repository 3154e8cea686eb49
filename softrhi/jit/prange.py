"""The launcher on Numba's own thread pool."""

import numba

from softrhi.jit.numba_support import call, default_settings


def _run_workers(gate: int, worker: int, job: int, watch: int, first: int, end: int) -> None:
    for index in numba.prange(first, end):
        call(gate, (worker, job, numba.int64(index), watch, numba.int64(first == 0)))


with default_settings():
    run_workers = numba.njit((numba.int64,) * 6, parallel=True, nogil=True)(_run_workers)

LAYER = numba.threading_layer()
