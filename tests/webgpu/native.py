"""Runs the programs and the mistakes on wgpu-native, and pickles what happened to standard output.

softrhi's adapter draws in the same process, between the native one's programs.
"""

import pickle
import sys

import wgpu

import softrhi.webgpu
from tests.webgpu.mistakes import ABORT_NATIVE, MISTAKES
from tests.webgpu.programs import PROGRAMS
from tests.webgpu.rig import Rig


def is_refused(mistake, rig):
    try:
        mistake(rig)
    except (wgpu.GPUValidationError, ValueError):
        return True
    return False


if __name__ == "__main__":
    ours, native = Rig(softrhi.webgpu.adapter()), Rig(wgpu.gpu.request_adapter_sync())
    results = {
        "adapters": [rig.adapter.info["vendor"] for rig in (ours, native)],
        "keys": [{*rig.adapter.info, *rig.adapter.limits} for rig in (ours, native)],
        "programs": {name: [run(ours), run(native)] for name, run in PROGRAMS.items()},
        "refused": {
            name for name in MISTAKES if name in ABORT_NATIVE or is_refused(MISTAKES[name], native)
        },
    }
    pickle.dump(results, sys.stdout.buffer)
