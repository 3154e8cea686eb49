"""The draws of an open pass, as the records that native code reads."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from softrhi.device.pipeline import Pipeline
from softrhi.device.tiers import Tiered
from softrhi.device.variant import DrawContext, DynamicState, PassContext, Variant
from softrhi.errors import ValidationError
from softrhi.jit.launch import Launcher
from softrhi.jit.memory import ALIGNMENT, address_of
from softrhi.pipeline.batches import LoopOverrun, RecordedPass, run_pass
from softrhi.raster.records import RANGE

MAX_PRIMITIVES = 1 << 40  # in one pass, with every instance counted

Compiler = Callable[[Pipeline, PassContext, DrawContext], Tiered[Variant]]

_RANGE_FIELDS = ("draw", "indices", "first", "primitives", "start", "end")
assert RANGE.names == _RANGE_FIELDS


class Recording:
    def __init__(self, context: PassContext, size: tuple[int, int], compile: Compiler) -> None:
        self.size = size
        self.dynamic = DynamicState((0.0, 0.0, *size, 0.0, 1.0), (0, 0, *size))
        self.held: list[object] = []  # all that the records hold addresses of
        self._context, self._compile = context, compile
        self._variants: dict[Any, tuple[Tiered[Variant], Variant, int]] = {}
        self._states: dict[Any, bytes] = {}  # for the present dynamic state
        self._draws, self._last_draw, self._last_offset = bytearray(), b"", 0
        self._pipelines: dict[int, Pipeline] = {}  # by the offset of each draw
        self._ranges: list[int] = []
        self._primitives = 0
        self._counters = 1  # the first takes the samples that no query asked for

    def change(self, **dynamic: Any) -> None:
        self.dynamic = self.dynamic._replace(**dynamic)
        self._states.clear()

    def new_counter(self) -> int:
        self._counters += 1
        return self._counters - 1

    def state(self, pipeline: Pipeline, textures: Any, per_instance: tuple[str, ...]) -> bytes:
        """The record for a draw, up to its arguments. This compiles whatever is new."""
        key = pipeline, textures, per_instance
        state = self._states.get(key)
        if state is None:
            if key not in self._variants:
                tiered = self._compile(pipeline, self._context, DrawContext(textures, per_instance))
                self._variants[key] = tiered, tiered.current(), self.new_counter()
            _, variant, counter = self._variants[key]
            state = self._states[key] = variant.record(self.dynamic, counter)
        return state

    def add(
        self,
        draw: bytes,
        pipeline: Pipeline,
        indices: int,
        firsts: Sequence[int],
        ends: Sequence[int],
        instances: int,
    ) -> None:
        """Draws in a row with equal records share one, and so share their vectors and pages."""
        if draw != self._last_draw:
            self._last_draw, self._last_offset = draw, len(self._draws)
            self._draws += draw + bytes(-len(draw) % 8)
            self._pipelines[self._last_offset] = pipeline
        offset, start = self._last_offset, self._primitives
        corners, step = pipeline._corners, pipeline._step
        ranges: list[int] = []
        for first, end in zip(firsts, ends, strict=True):
            primitives = (end - first - corners) // step + 1
            ranges += (
                offset,
                indices,
                first,
                primitives,
                start,
                (start := start + primitives * instances),
            )
        if start > MAX_PRIMITIVES:
            raise ValidationError(
                f"draw: a pass can hold {MAX_PRIMITIVES:,} primitives, not {start:,}"
            )
        self._ranges += ranges
        self._primitives = start

    def run(self, launcher: Launcher, attachments: Mapping[int, Any]) -> Sequence[int]:
        """Draw it all, and give the counters."""
        self._draws += bytes(ALIGNMENT)  # shaders read the last uniform as a whole row
        draws = address_of(np.frombuffer(self._draws, np.uint8))
        ranges = np.array(self._ranges, np.int64)
        ranges[:: len(_RANGE_FIELDS)] += draws
        variants = [variant for _, variant, _ in self._variants.values()]
        for variant in variants:
            for target, merger in enumerate(variant.table_mergers):
                attachments[target].table_merger = merger.address
        recorded = RecordedPass(
            *self.size,
            self._context.samples,
            attachments,
            address_of(ranges),
            len(ranges) // len(_RANGE_FIELDS),
            self._primitives,
            self._counters,
            max([variant.fragment_bytes for variant in variants], default=0),
            self._context.reversed_z,
        )
        try:
            counters: list[int] = run_pass(launcher, recorded).tolist()
        except LoopOverrun as overrun:
            program, _ = self._pipelines[overrun.draw - draws]._stages[overrun.in_fragment_shader]
            raise program.loop_error(overrun.loop) from None
        for tiered, _, counter in self._variants.values():
            tiered.blocks += counters[counter]
        return counters
