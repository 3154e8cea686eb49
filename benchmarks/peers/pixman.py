"""Merges arrays with the system's pixman."""

import ctypes
import weakref
from ctypes import c_char_p, c_int, c_void_p

from benchmarks.peers import Lacks, Missing
from softrhi.bench import scenes
from softrhi.bench.work import Composite, Job, Picture

try:
    library = ctypes.CDLL("libpixman-1.so.0")
except OSError as error:
    raise Missing(f"{error}; run tools/install-peers") from None
library.pixman_version_string.restype = c_char_p
library.pixman_image_create_bits.restype = c_void_p
library.pixman_image_create_bits.argtypes = c_int, c_int, c_int, c_void_p, c_int
library.pixman_image_composite32.argtypes = c_int, *[c_void_p] * 3, *[c_int] * 8
library.pixman_image_unref.argtypes = (c_void_p,)
version = library.pixman_version_string().decode()

# pixman's own order, which has all its fast paths. These ops treat red and blue alike.
_A8R8G8B8 = 0x20028888
_OPS = {
    scenes.OPAQUE: 0x01,
    scenes.PREMULTIPLIED: 0x03,
    scenes.ADDITIVE: 0x0C,
    scenes.MULTIPLY: 0x30,
}


class _Image:
    def __init__(self, array):
        self.array = array
        self.handle = library.pixman_image_create_bits(
            _A8R8G8B8, *array.shape[1::-1], array.ctypes.data, array.strides[0]
        )
        weakref.finalize(self, library.pixman_image_unref, self.handle)


def prepare(work):
    if isinstance(work, Composite):
        raise Lacks("straight alpha")
    op, size = _OPS[work.blend], work.source.shape[1::-1]
    source, out = _Image(work.source), _Image(work.destination.copy())
    return Job(
        lambda: library.pixman_image_composite32(
            op, source.handle, None, out.handle, *[0] * 6, *size
        ),
        lambda: {"color0": Picture("rgba8unorm", out.array)},
    )
