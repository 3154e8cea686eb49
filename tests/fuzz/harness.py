"""Runs numbered cases in a child process, under caps on time and memory.

A fuzzer is a function of a `random.Random` and a scratch folder. It passes if it returns or raises
an `rhi.Error`. Its name and a case's number decide all that the case does.
"""

import faulthandler
import os
import pkgutil
import random
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

import softrhi as rhi

ROOT = Path(__file__).parents[2]
MEMORY_BYTES, CPU_SECONDS, WALL_SECONDS = 4 << 30, 60, 600  # the last is for a deadlock
FUZZERS = {
    "unreal": "texts:unreal",
    "shaderlab": "texts:shaderlab",
    "python": "shaders:python",
    "wgsl": "shaders:wgsl",
    "obj": "models:obj",
    "ply": "models:ply",
    "stl": "models:stl",
    "gltf": "models:gltf",
    "device": "calls:device",
}


def run(fuzzer, numbers):
    """How many cases had each outcome, and the story of each fault by its case's number."""
    name = f"tests.fuzz.{FUZZERS.get(fuzzer, fuzzer)}"
    # Python's debug allocator has canaries, for the native buffers that are not NumPy's.
    allocator = "default" if ".texts:" in name else "debug"
    outcomes, faults = Counter(), {}
    while numbers:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [name, str(numbers.start), str(numbers.stop), folder]
            child = subprocess.run(
                [sys.executable, "-m", __name__, *arguments],
                cwd=ROOT,
                env=os.environ | {"PYTHONMALLOC": allocator, "OPENBLAS_NUM_THREADS": "1"},
                capture_output=True,
                text=True,
                errors="replace",
            )
        started, *passed = child.stdout.split() or [None]
        assert started, child.stderr
        outcomes.update(passed)
        numbers = numbers[len(passed) :]
        if numbers:
            outcomes["fault"] += 1
            faults[numbers[0]] = f"exit status {child.returncode}\n{child.stderr}"
            numbers = numbers[1:]
    return outcomes, faults


def _work(name, first, stop, folder):
    import resource

    from tests.fuzz import guards

    fuzzer = pkgutil.resolve_name(name)
    guards.install()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.enable()
    for alarm in (signal.SIGPROF, signal.SIGALRM):
        faulthandler.register(alarm, chain=True)
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's, of a NaN or an overflow
    warnings.simplefilter("ignore", UserWarning)
    print("started", flush=True)
    for number in range(int(first), int(stop)):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        signal.alarm(WALL_SECONDS)
        try:
            fuzzer(random.Random(f"{name} {number}"), Path(folder))
        except rhi.Error:
            print("error", flush=True)
        else:
            print("result", flush=True)


if __name__ == "__main__":
    try:
        _work(*sys.argv[1:])
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
