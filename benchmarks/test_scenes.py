"""Every scene on every renderer under pytest-benchmark, for its statistics and saved histories."""

from functools import lru_cache

import pytest

from benchmarks.measure import TURN_SECONDS
from benchmarks.peers import Lacks, Missing
from benchmarks.peers.process import SETUPS, USUAL_PEERS, Renderer
from softrhi.bench.content import FULL_HD
from softrhi.bench.scenes import SCENES

ROUNDS = 7


class FrameClock:
    """Advances by what the renderer's own process measured, which leaves out the pipe to it."""

    seconds = 0.0

    @classmethod
    def now(cls):
        return cls.seconds

    @classmethod
    def take_turn(cls, renderer):
        cls.seconds += renderer.time(TURN_SECONDS)


@lru_cache(maxsize=1)
def full_hd(scene):
    return SCENES[scene].build(FULL_HD)


def cases():
    for name, scene in SCENES.items():
        work = scene.build((64, 64))
        marks = pytest.mark.benchmark(group=f"{scene.group}: {name}", timer=FrameClock.now)
        for renderer in ("softrhi", *USUAL_PEERS):
            if isinstance(work, SETUPS[renderer].takes):
                yield pytest.param(name, renderer, marks=marks)


@pytest.fixture(scope="module")
def renderers():
    started = {name: Renderer(name) for name in SETUPS}
    yield started
    for renderer in started.values():
        renderer.close()


@pytest.mark.parametrize(("scene", "name"), list(cases()))
def test_scene(benchmark, renderers, scene, name):
    renderer = renderers[name]
    try:
        renderer.prepare(full_hd(scene))
    except (Lacks, Missing) as reason:
        pytest.skip(f"{type(reason).__name__.lower()}: {reason}")
    benchmark.extra_info["version"] = renderer.version
    benchmark.pedantic(FrameClock.take_turn, (renderer,), rounds=ROUNDS, warmup_rounds=1)
