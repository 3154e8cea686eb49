"""A NumPy allocator that puts each array between two pages that cannot be touched.

Arrays lie against the first guard and against the second by turns. The rest of their pages holds a
canary, which is checked when they are freed. A block is laid out as

    [size][guard][ canary | array ][guard]      or      [size][guard][ array | canary ][guard]

It is compiled, because NumPy may free an array while an exception is on its way.
"""

import ctypes
import mmap

import numba
import numpy as np
from numba import carray, int64
from numba.extending import register_jitable

from softrhi.jit.numba_support import array_at

PAGE, CANARY = mmap.PAGESIZE, 0xA5
USABLE, PRIVATE = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
SET_HANDLER = 304  # the place of PyDataMem_SetHandler in NumPy's C API


def from_libc(name, parameters):
    return numba.types.ExternalFunction(name, int64(*[int64] * parameters))


map_pages, protect, unmap = from_libc("mmap", 6), from_libc("mprotect", 3), from_libc("munmap", 2)
fill, copy, abort = from_libc("memset", 3), from_libc("memcpy", 3), from_libc("abort", 0)


@register_jitable
def calloc(turns, count, each):
    size = max(count * each, 1)
    room = -(-size // PAGE) * PAGE
    block = map_pages(0, room + 3 * PAGE, USABLE, PRIVATE, -1, 0)
    if block == -1:
        return 0
    first = block + 2 * PAGE
    protect(first - PAGE, PAGE, 0)
    protect(first + room, PAGE, 0)
    array_at(block, np.int64)[0] = size
    array_at(turns, np.int64)[0] += 1
    start = first + array_at(turns, np.int64)[0] % 2 * ((room - size) & -16)  # aligned as malloc's
    fill(first, CANARY, start - first)
    fill(start + size, CANARY, first + room - start - size)
    return start


@register_jitable
def malloc(turns, size):
    """What was never written differs from one array to the next."""
    start = calloc(turns, size, 1)
    if start:
        fill(start, array_at(turns, np.int64)[0], min(size, 1 << 20))
    return start


@register_jitable
def free(turns, start, stated_size):
    if start:
        first = start & -PAGE
        size = array_at(first - 2 * PAGE, np.int64)[0]
        room = -(-size // PAGE) * PAGE
        pages, damage = carray(array_at(first, np.uint8), room), 0
        for byte in pages[: start - first]:
            damage |= byte ^ CANARY
        for byte in pages[start - first + size :]:
            damage |= byte ^ CANARY
        if damage:
            abort()
        unmap(first - 2 * PAGE, room + 3 * PAGE)
    return 0


@register_jitable
def realloc(turns, old, size):
    new = malloc(turns, size)
    if new and old:
        copy(new, old, min(size, array_at((old & -PAGE) - 2 * PAGE, np.int64)[0]))
        free(turns, old, 0)
    return new


class Handler(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context_and_functions", ctypes.c_void_p * 5),
    )


TURNS, CAPSULE_NAME = ctypes.c_int64(), b"mem_handler"
FUNCTIONS = [
    numba.cfunc(int64(*[int64] * function.__code__.co_argcount), cache=True)(function)
    for function in (malloc, calloc, realloc, free)
]
HANDLER = Handler(b"guarded", 1, (ctypes.addressof(TURNS), *(each.address for each in FUNCTIONS)))


def install():
    """Guard the arrays that this thread makes from now on. Leave by `os._exit` afterwards."""
    thing, address, text = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p
    python = ctypes.pythonapi
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(address), thing, text)
    wrap = ctypes.PYFUNCTYPE(thing, address, text, address)
    api = unwrap(("PyCapsule_GetPointer", python))(np._core._multiarray_umath._ARRAY_API, None)
    capsule = wrap(("PyCapsule_New", python))(ctypes.addressof(HANDLER), CAPSULE_NAME, None)
    ctypes.PYFUNCTYPE(thing, thing)(api[SET_HANDLER])(capsule)
