"""Running out of memory is an error, and what is dropped is freed."""

import sys

import pytest

from tests.jit.frames import printed_by

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="measures and caps as Linux does")


def test_a_call_without_enough_memory_is_an_error_after_which_it_works():
    code = "from tests.jit.starving import *\nframe()\n"
    code += "print(*sorted(outcomes(6, [frame, compiling, uploads, arrays])))"
    assert printed_by(code) == ["error", "result"]


def test_the_pool_has_only_the_helpers_that_launches_want():
    code = """
import softrhi.jit.helpers as helpers, softrhi as rhi
helpers.available_cores = lambda: 64
target = rhi.Device(3).create_render_target(1024, 512)
for _ in range(2000):
    target.read()
print(len(helpers.pool().threads))
"""
    assert printed_by(code) == ["2"]


def test_frames_and_devices_that_are_dropped_leave_nothing_behind():
    code = "from tests.jit.leaks import *; print(*growth(frame, 300, 10), *growth(device, 100, 10))"
    found = [int(word) for word in printed_by(code)]
    assert max(found[0::3]) < 1024  # KiB, where one frame's target and texture take 150
    assert found[1::3] == found[2::3] == [0, 0]


def test_machine_code_that_is_dropped_is_freed():
    code = """
from softrhi.jit.routines import generate
from tests.jit.leaks import growth
print(growth(lambda number: generate("one", 1, lambda word: word + 1), 1500, 300).kibibytes)
"""
    assert int(*printed_by(code)) < 4096  # one linker would keep 13,000
