"""Python and generated code agree on where each field of a record is."""

import ctypes

import numpy as np
import pytest

from softrhi.jit.memory import record_type, structure


@pytest.mark.filterwarnings("error")
def test_a_structure_is_laid_out_as_its_dtype():
    inner = record_type(flag=np.uint8, address=np.int64, tail=np.int16)
    outer = record_type(first=np.int8, grid=(np.float32, (2, 3)), parts=(inner, 2), last=np.int32)
    filled = structure(outer)(first=1, last=2)
    filled.grid[1][2], filled.parts[1].address, filled.parts[1].tail = 3, 4, 5
    expected = np.zeros(1, outer)
    expected["first"], expected["last"], expected["grid"][0, 1, 2] = 1, 2, 3
    expected["parts"]["address"][0, 1], expected["parts"]["tail"][0, 1] = 4, 5
    assert ctypes.sizeof(filled) == outer.itemsize
    assert bytes(filled) == expected.tobytes()
