"""The launcher on Numba's own thread pool."""

import numba

from softrhi.jit.numba_support import call, default_settings


def _run_workers(enter_address: int, worker_address: int, job_address: int, workers: int) -> None:
    for index in numba.prange(workers):
        call(enter_address, (worker_address, job_address, numba.int64(index)))


with default_settings():
    run_workers = numba.njit((numba.int64,) * 4, parallel=True, nogil=True)(_run_workers)
