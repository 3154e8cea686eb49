"""A quick slice of each fuzzer, and proof that the harness would notice a fault."""

import ctypes
import sys

import numpy as np
import pytest

from softrhi.jit.lanes import U8
from softrhi.jit.memory import Pointer, address_of
from softrhi.jit.routines import generate
from tests.fuzz.harness import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the guards are Linux's")
CASES = {
    "unreal": 300,
    "shaderlab": 200,
    "python": 30,
    "wgsl": 60,
    "obj": 20,
    "ply": 60,
    "stl": 20,
    "gltf": 30,
    "device": 12,
}


@pytest.mark.parametrize("fuzzer", CASES)
def test_each_case_gives_a_result_or_our_own_error(fuzzer):
    outcomes, faults = run(fuzzer, range(CASES[fuzzer]))
    assert not faults
    assert outcomes["result"]


def two_arrays(size):
    """One lies against each guard."""
    return [np.zeros(size, np.uint8) for _ in range(2)]


def read_past_the_end(random, folder):
    for array in two_arrays(64):
        generate("peek", 1, lambda address: Pointer(address, U8)[0])(address_of(array) + 64)


def write_before_the_start(random, folder):
    for array in two_arrays(64):
        ctypes.memset(address_of(array) - 1, 0, 1)


def write_short_of_the_guard(random, folder):
    for array in two_arrays(60):
        ctypes.memset(address_of(array) + 60, 0, 1)


def leak_an_exception(random, folder):
    raise IndexError


@pytest.mark.parametrize(
    ("fault", "story"),
    [
        (read_past_the_end, "Segmentation fault"),
        (write_before_the_start, "Segmentation fault"),
        (write_short_of_the_guard, "Aborted"),
        (leak_an_exception, "IndexError"),
    ],
)
def test_a_deliberate_fault_is_caught(fault, story):
    _, faults = run(f"test_fuzz:{fault.__name__}", range(1))
    assert story in faults[0]
