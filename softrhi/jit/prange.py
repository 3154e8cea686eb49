"""The launcher on Numba's own thread pool."""

import numba

from softrhi.jit.numba_support import call


@numba.njit(parallel=True, nogil=True)  # type: ignore[untyped-decorator]
def run_workers(enter_address: int, worker_address: int, job_address: int, workers: int) -> None:
    for index in numba.prange(workers):
        call(enter_address, (worker_address, job_address, numba.int64(index)))
