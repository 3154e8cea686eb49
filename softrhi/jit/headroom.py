"""Asking for memory on behalf of native code, which would abort the process if it found none."""

import mmap

from softrhi.errors import OutOfMemoryError

# Each is a few times what was measured.
LINK_BYTES = 4 << 20
COMPILE_BYTES, COMPILE_BYTES_EACH = 32 << 20, 80  # and so many for each character of LLVM IR
NUMBA_BYTES = 256 << 20
THREAD_BYTES = 16 << 20  # Python waits for ever for a thread that has a stack but nothing more


def require_memory(purpose: str, size: int) -> None:
    """Raise unless the process could take that many more bytes now. It touches none of them."""
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except (OSError, MemoryError):
        raise OutOfMemoryError(f"not enough memory to {purpose}: {size >> 20} MiB") from None
