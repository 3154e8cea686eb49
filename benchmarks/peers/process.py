"""Starts a renderer's process on first use, and talks to it."""

import os
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import Failed, Missing, Unavailable
from softrhi.bench.work import Blend, Composite, Frame, Work

CHECKOUT = Path(__file__).parents[2]

# With its disk cache, Mesa would have met the "unseen" states in an earlier run.
_MESA = {"MESA_SHADER_CACHE_DISABLE": "true"}
# A glGetError after every call would be charged to the peer.
_GL = _MESA | {"PYOPENGL_PLATFORM": "egl", "PYOPENGL_ERROR_CHECKING": "false"}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


class Setup(NamedTuple):
    driver: str  # the module in this package
    takes: type  # the kinds of work that it is for
    launcher: str | None = None  # from tools/install-peers
    environment: dict[str, str] = {}  # noqa: RUF012 (never changed)


SETUPS = {
    "softrhi": Setup("ours", Work),
    "llvmpipe": Setup("opengl", Frame, "llvmpipe", _GL),
    "llvmpipe-512": Setup("opengl", Frame, "llvmpipe", _GL | {"LP_NATIVE_VECTOR_WIDTH": "512"}),
    "lavapipe": Setup("webgpu", Frame, "lavapipe", _MESA),
    "swiftshader": Setup("webgpu", Frame, "swiftshader"),
    "pixman": Setup("pixman", Blend | Composite),
    "skia": Setup("skia", Blend | Composite),
    "pillow": Setup("pillow", Blend | Composite),
}
PEERS = [name for name in SETUPS if name != "softrhi"]
USUAL_PEERS = [name for name in PEERS if name != "llvmpipe-512"]  # which crashes on some CPUs


class Renderer:
    """One job at a time: `prepare` it, then `time` it or fetch its `pictures`.

    Any call may raise `Unavailable`. After a crash, the next call starts a new process.
    """

    def __init__(self, name, environment=None):
        self.name = name
        self.setup = SETUPS[name]
        self.version = None
        self._environment = os.environ | self.setup.environment | (environment or {})
        self._process = None

    def prepare(self, work):
        """Upload the work and do it once."""
        self._call("prepare", work)

    def time(self, at_least=0.0):
        """The median seconds of a frame, by the process's own clock, over `at_least` seconds."""
        return self._call("time", at_least)

    def pictures(self):
        return self._call("pictures")

    def samples(self):
        return self._call("samples")

    def close(self):
        if self._process:
            self._connection.close()
            self._process.kill()
            self._process.wait()
            self._process = None

    def _start(self):
        launcher = []
        if self.setup.launcher:
            folder = Path(os.environ.get("SOFTRHI_PEERS", CHECKOUT / ".peers")).absolute()
            launcher = [folder / self.setup.launcher]
            if not launcher[0].exists():
                raise Missing(f"{self.name} is not in {folder}; run tools/install-peers")
        self._connection, theirs = Pipe()
        worker = ["-m", "benchmarks.peers.worker", self.setup.driver, str(theirs.fileno())]
        with theirs:
            self._process = subprocess.Popen(
                [*launcher, sys.executable, *worker],
                cwd=CHECKOUT,
                env=self._environment,
                pass_fds=[theirs.fileno()],
            )

    def _call(self, *request):
        if not self._process:
            self._start()
            try:
                self.version = self._call("open")
            except Unavailable:
                self.close()
                raise
        try:
            self._connection.send(request)
            reply = self._connection.recv()
        except (EOFError, ConnectionError):
            status = self._process.wait()
            self.close()
            raise Failed(f"{self.name}'s process ended with status {status}") from None
        if isinstance(reply, Unavailable):
            raise reply
        return reply
