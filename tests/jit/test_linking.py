"""Machine code loads wherever the process has room for it."""

import mmap
import sys

import pytest

from softrhi.jit.lanes import I64
from softrhi.jit.memory import start_of, table
from softrhi.jit.routines import generate
from tests.jit.frames import printed_by


def look_up_across_a_huge_mapping():
    """Leave one free page on one side of it, and all the others on the other side."""
    generate("start the compiler", 1, lambda word: word)
    spare = mmap.mmap(-1, mmap.PAGESIZE)
    taken = [mmap.mmap(-1, 5 << 30, mmap.MAP_PRIVATE, prot=0), mmap.mmap(-1, mmap.PAGESIZE)]
    while abs(start_of(taken[-1]) - start_of(spare)) < 4 << 30:
        taken.append(mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE))
    spare.close()
    return generate("look up", 1, lambda index: table([7, 9], I64)[index])(1)


@pytest.mark.skipif(sys.platform != "linux", reason="relies on where Linux maps pages")
def test_a_routine_reaches_its_constants_in_a_process_that_holds_gigabytes():
    code = "from tests.jit.test_linking import *; print(look_up_across_a_huge_mapping())"
    assert printed_by(code) == ["9"]
