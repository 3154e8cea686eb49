"""What each pass did, for people who benchmark."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from softrhi.device.arrays import Array
from softrhi.errors import ValidationError
from softrhi.jit.routines import compile_log
from softrhi.pipeline.batches import Meter
from softrhi.raster.records import Stage
from softrhi.state.values import flag

KEPT_PASSES = 1000
_HEAT = np.array([(0, 0, 0), (40, 30, 140), (190, 40, 110), (250, 150, 30), (255, 255, 220)])


@dataclass(frozen=True)
class PassStats:
    """`seconds` has the wall time of each stage. Blending is part of "fragment"."""

    primitives: int
    clipped: int
    culled: int
    shaded: int  # runs of the fragment shader
    rejected: int  # covered samples that a mask, a test or `discard` dropped
    blended: int  # samples that reached the merger
    seconds: dict[str, float]
    compiled: int  # routines
    cache_hits: int  # routines that came from the disk cache
    overdraw: Array | None = field(default=None, repr=False, compare=False)

    def heat_map(self, most: float | None = None) -> Array:
        """The overdraw as an RGB image, from black for none to white for `most` layers."""
        if self.overdraw is None:
            raise ValidationError('heat_map: make the device with stats="overdraw"')
        stops = np.linspace(0, most or max(self.overdraw.max(), 1), len(_HEAT))
        ramps = [np.interp(self.overdraw, stops, channel) for channel in _HEAT.T]
        return np.stack(ramps, axis=-1).round().astype(np.uint8)


class Stats:
    """`device.stats`. `passes` has the figures of the latest passes, oldest first."""

    def __init__(self, level: bool | Literal["overdraw"]) -> None:
        self._overdraw = isinstance(level, str) and level == "overdraw"
        self._enabled = self._overdraw or flag('Device: stats, unless "overdraw",', level)
        self.passes: deque[PassStats] = deque(maxlen=16 if self._overdraw else KEPT_PASSES)

    @property
    def enabled(self) -> bool:
        return self._enabled

    @property
    def last(self) -> PassStats:
        if not self.passes:
            cause = "no pass has ended" if self.enabled else "make the device with stats=True"
            raise ValidationError(f"stats: {cause}")
        return self.passes[-1]

    def __repr__(self) -> str:
        return f"<Stats of {len(self.passes)} passes>" if self.enabled else "<Stats, off>"


class PassWatch:
    """Measures one pass, from the start of its block."""

    def __init__(self, threads: int) -> None:
        self.meter = Meter(threads)
        self._started = time.perf_counter()
        self._before = compile_log.seconds, compile_log.routines, compile_log.compiled

    def finish(self, primitives: int, overdraw: Array | None) -> PassStats:
        meter, (seconds, routines, compiled) = self.meter, self._before
        stages = {stage.name.lower(): float(meter.seconds[stage]) for stage in Stage if stage}
        stages["compile"] = compile_log.seconds - seconds
        python = time.perf_counter() - self._started - sum(stages.values())
        covered, shaded, blended = (
            int(meter.tallies[name].sum()) for name in ("covered", "shaded", "blended")
        )
        compiled = compile_log.compiled - compiled
        return PassStats(
            primitives,
            meter.clipped,
            meter.culled,
            shaded,
            covered - blended,
            blended,
            {"python": max(python, 0.0), **stages},
            compiled,
            compile_log.routines - routines - compiled,
            overdraw,
        )
