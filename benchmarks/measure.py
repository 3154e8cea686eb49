"""Times one scene on several renderers in turn.

A shared machine's speed drifts by more than the differences of interest, but slowly. So renderers
take turns, each round gives a ratio of neighbouring times, and the median of those is reported.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median

from benchmarks import pictures
from benchmarks.peers import Unavailable

# A turn is one frame, or as many as fit in this time: one short frame would mostly measure a
# process waking up with cold caches.
TURN_SECONDS = 0.02


@dataclass
class Result:
    """What one renderer did with one scene."""

    seconds: list[float] = field(default_factory=list)  # a frame, in each round
    difference: pictures.Difference | None = None  # from softrhi's picture
    unavailable: Unavailable | None = None

    @contextmanager
    def attempt(self):
        try:
            yield
        except Unavailable as reason:
            self.seconds, self.unavailable = [], reason


def measure(work, renderers, rounds, picture_stem=None):
    """A `Result` by name for each renderer of this kind of work. softrhi comes first."""
    results = {each: Result() for each in renderers if isinstance(work, each.setup.takes)}
    ours = None
    for renderer, result in results.items():
        with result.attempt():
            renderer.prepare(work)
            drawn = renderer.pictures()
            if renderer.name == "softrhi":
                ours = drawn
            elif ours:
                result.difference = pictures.compare(ours, drawn)
            if picture_stem:
                pictures.save(drawn, f"{picture_stem}.{renderer.name}")
            renderer.time(TURN_SECONDS)  # lets anything that compiles on reuse do so
    for _ in range(rounds):
        for renderer, result in results.items():
            if not result.unavailable:
                with result.attempt():
                    result.seconds.append(renderer.time(TURN_SECONDS))
    return {renderer.name: result for renderer, result in results.items()}


def against_fastest(results):
    """How many times faster softrhi is than the fastest peer, and that peer; or None."""
    ours = results["softrhi"].seconds
    ratios = [
        (median(theirs / own for theirs, own in zip(result.seconds, ours, strict=True)), name)
        for name, result in results.items()
        if name != "softrhi" and result.seconds and ours
    ]
    return min(ratios, default=None)
