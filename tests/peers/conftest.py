import pytest

import softrhi as rhi
from benchmarks.peers import Missing
from benchmarks.peers.process import Renderer


@pytest.fixture(scope="package")
def peer():
    """A function that gives a named peer with some work done, or skips if it is not installed."""
    started = {}

    def having_done(name, work):
        renderer = started.setdefault(name, Renderer(name))
        try:
            renderer.prepare(work)
        except Missing as reason:
            pytest.skip(str(reason))
        return renderer

    yield having_done
    for renderer in started.values():
        renderer.close()


@pytest.fixture(scope="package")
def device():
    return rhi.Device()
