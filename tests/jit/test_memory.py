"""Running out of memory is an error, and what is dropped is freed."""

import sys

import pytest

from tests.jit.frames import printed_by

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="measures and caps as Linux does")


def test_a_call_without_enough_memory_is_an_error_after_which_it_works():
    code = "from tests.jit.starving import outcomes; print(*sorted(outcomes(4)))"
    assert printed_by(code) == ["error", "result"]
