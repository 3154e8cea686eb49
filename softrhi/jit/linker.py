"""Loading object code into the process, and freeing it again."""

import itertools
import weakref
from functools import lru_cache
from typing import Any

import llvmlite.binding as llvm

from softrhi.jit.headroom import LINK_BYTES, require_memory
from softrhi.jit.target import has_jit_link

ENTRY = "entry"
_LINKS_EACH = 128
_numbers = itertools.count()


@lru_cache(1)
def _linker(generation: int) -> Any:
    """A linker keeps some 9 KB for all that it ever loaded, so each serves only for a while."""
    return llvm.create_lljit_compiler(use_jit_link=has_jit_link())


def _unload(library: Any, linker: Any) -> None:
    """The linker must outlive its libraries, an order that the garbage collector does not keep."""
    library.close()


class Linked:
    """Object code whose `ENTRY` is at `address` while this object lives."""

    def __init__(self, code: bytes) -> None:
        require_memory("load machine code", LINK_BYTES + 2 * len(code))
        number = next(_numbers)
        linker = _linker(number // _LINKS_EACH)
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        library = builder.export_symbol(ENTRY).link(linker, f"routine{number}")
        weakref.finalize(self, _unload, library, linker).atexit = False  # threads may still run it
        self.address: int = library[ENTRY]
