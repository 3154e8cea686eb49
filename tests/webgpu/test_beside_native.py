"""The same calls on softrhi and on lavapipe, in one process."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.webgpu.mistakes import MISTAKES
from tests.webgpu.programs import PROGRAMS

CHECKOUT = Path(__file__).parents[2]
LAVAPIPE = Path(os.environ.get("SOFTRHI_PEERS", CHECKOUT / ".peers")).absolute() / "lavapipe"


@pytest.mark.skipif(not LAVAPIPE.exists(), reason="lavapipe is missing; run tools/install-peers")
def test_lavapipe_gives_the_same_bytes_and_refuses_the_same_calls():
    command = [LAVAPIPE, sys.executable, "-m", "tests.webgpu.native"]
    results = pickle.loads(subprocess.check_output(command, cwd=CHECKOUT))
    assert results["adapters"] == ["softrhi", "llvmpipe"]
    assert results["keys"][0] == results["keys"][1]
    assert results["refused"] == MISTAKES.keys()
    for name in PROGRAMS:
        for ours, native in zip(*results["programs"][name], strict=True):
            np.testing.assert_array_equal(ours, native, name, strict=True)
