"""softrhi as a driver, so that it is run and timed exactly as the peers are."""

import importlib.metadata
import os
from functools import partial

import softrhi as rhi
from softrhi.bench import renderer

version = (
    f"{importlib.metadata.version('softrhi')} for {os.environ.get('NUMBA_CPU_NAME', 'this CPU')}"
)
prepare = partial(renderer.prepare, rhi.Device())
