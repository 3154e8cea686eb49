"""Recorded draws, as the records that native code reads."""

from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.buffers.raw_buffer import PendingStores
from softrhi.device.pipelines.contexts import DrawContext, DynamicState, InputLayout, PassContext
from softrhi.device.pipelines.merger import Merger
from softrhi.device.pipelines.pipeline import Pipeline
from softrhi.errors import ValidationError
from softrhi.jit.launch import Launcher
from softrhi.jit.memory import ALIGNMENT, start_of, structure
from softrhi.limits import MAX_PRIMITIVES
from softrhi.merger.records import DRAW
from softrhi.pipeline.batches import LoopOverrun, Meter, RecordedPass, run_pass
from softrhi.pipeline.fragment_key import Instruments
from softrhi.pipeline.linking import CALL, link_calls
from softrhi.raster.records import RANGE

_Draw = structure(DRAW)

FindMerger = Callable[[Pipeline, PassContext, DrawContext], Merger]


class _Part(NamedTuple):
    """A run of a recording's own calls, or of a command list's."""

    calls: bytearray
    draws: bytearray
    origins: dict[int, tuple[Pipeline, DynamicState]]  # by the offset of each DRAW record


class RecordedCall(NamedTuple):
    """A CALL record, with what its DRAW record was made from."""

    draw: int  # counted through the pass
    part: int
    pipeline: Pipeline
    context: DrawContext
    dynamic: DynamicState
    arguments: bytes
    record: Any

    def with_record(self, draw_offset: int) -> bytes:
        call = self.record.copy()
        call["draw_offset"] = draw_offset
        return bytes(call.tobytes())


class Recording:
    """`calls` has a CALL record for each draw, and each refers to a DRAW record by its offset."""

    def __init__(self, context: PassContext, size: tuple[int, int], find: FindMerger) -> None:
        self.context, self.size = context, size
        self.dynamic = DynamicState((0.0, 0.0, *size, 0.0, 1.0), (0, 0, *size))
        self.held: list[object] = []  # all that the records hold addresses of
        self.calls = bytearray()
        self.writes_buffers = False
        self._find = find
        self._mergers: set[Merger] = set()
        self._states: dict[Any, bytes] = {}  # for the present dynamic state
        self._draws, self._last_draw, self._last_offset = bytearray(), b"", 0
        self._origins: dict[int, tuple[Pipeline, DynamicState]] = {}
        self._parts = [_Part(self.calls, self._draws, self._origins)]

    def change(self, **dynamic: Any) -> None:
        self.dynamic = self.dynamic._replace(**dynamic)
        self._states.clear()

    def state(self, pipeline: Pipeline, textures: Any, inputs: InputLayout) -> bytes:
        """The record for a draw, up to its arguments. This compiles whatever is new."""
        key = pipeline, textures, inputs
        state = self._states.get(key)
        if state is None:
            merger = self._find(pipeline, self.context, DrawContext(textures, inputs))
            self._mergers.add(merger)
            self.writes_buffers |= pipeline._writes_buffers
            if not self.context.instruments.is_traced:
                pipeline._last_drawn = merger
            state = self._states[key] = merger.record(self.dynamic)
        return state

    def offset_of(self, draw: bytes, pipeline: Pipeline) -> int:
        """Draws in a row with equal records share one, and so share their vectors and pages."""
        if draw != self._last_draw:
            self._last_draw, self._last_offset = draw, len(self._draws)
            self._draws += draw + bytes(-len(draw) % 8)
            self._origins[self._last_offset] = pipeline, self.dynamic
        return self._last_offset

    def close(self) -> None:
        self._draws += bytes(ALIGNMENT)  # shaders read the last uniform as a whole row
        if self.writes_buffers:  # a capture may keep the rest for long
            self.held = [each for each in self.held if not isinstance(each, PendingStores)]

    def include(self, other: "Recording") -> None:
        """Draw all of a closed recording at this point."""
        self.held.append(other.held)
        self._mergers |= other._mergers
        self.calls = bytearray()
        for part in other._parts:
            if self.dynamic.query:
                part = part._replace(draws=bytearray(part.draws))
                for offset in part.origins:
                    _Draw.from_buffer(part.draws, offset).query = self.dynamic.query
            self._parts.append(part)
        self._parts.append(_Part(self.calls, self._draws, self._origins))

    def recorded_calls(self) -> Iterator[RecordedCall]:
        """Those of a closed recording, in the order that they are drawn."""
        contexts = {merger.tier_address: merger.variant.draw for merger in self._mergers}
        number = -1
        for calls, draws, origins in self._parts:
            ends = dict(pairwise([*origins, len(draws)]))
            for call in np.frombuffer(calls, CALL):
                number, offset = number + (not call["follows"]), int(call["draw_offset"])
                pipeline, dynamic = origins[offset]
                context = contexts[_Draw.from_buffer(draws, offset).tier]
                arguments = bytes(draws[offset + DRAW.itemsize : ends[offset]])
                yield RecordedCall(
                    number, int(call["part"]), pipeline, context, dynamic, arguments, call
                )

    def for_tracing(self) -> "Recording":
        """An empty recording for the same targets, whose routines have probes."""
        context = self.context._replace(instruments=Instruments(keeps_stats=False, is_traced=True))
        return Recording(context, self.size, self._find)

    def _promote(self) -> None:
        for merger in self._mergers:
            merger.promote_if_due()

    def run(
        self, launcher: Launcher, surfaces: Mapping[int, Any], meter: Meter | None, trace: int = 0
    ) -> int:
        """Draw it all, and give the number of primitives."""
        count = sum([len(part.calls) for part in self._parts]) // CALL.itemsize
        ranges = bytearray(count * RANGE.itemsize + 1)
        free = first = start_of(ranges)
        primitives = fragment_bytes = written = 0
        for calls, draws, _ in self._parts:
            if own := len(calls) // CALL.itemsize:
                primitives = link_calls()(start_of(calls), own, start_of(draws), free, primitives)
                free += own * RANGE.itemsize
        for merger in self._mergers:
            fragment_bytes = max(fragment_bytes, merger.variant.fragment_bytes)
            written |= merger.variant.written
        if primitives > MAX_PRIMITIVES:
            raise ValidationError(f"render_pass: it has more than {MAX_PRIMITIVES:,} primitives")
        recorded = RecordedPass(
            *self.size,
            self.context.samples,
            surfaces,
            first,
            count,
            primitives,
            fragment_bytes,
            written,
            self.context.reversed_z,
            self._promote,
            meter,
            trace,
        )
        if self.writes_buffers:  # Tiles share the buffer, so only one worker gives a fixed order.
            launcher = Launcher(1, launcher.scheduler)
        try:
            run_pass(launcher, recorded)
        except LoopOverrun as overrun:
            parts = (part for part in self._parts if part.calls)
            found = (part.origins.get(overrun.draw - start_of(part.draws)) for part in parts)
            pipeline, _ = next(filter(None, found))
            program, _ = pipeline._stages[overrun.in_fragment_shader]
            raise program.loop_error(overrun.loop) from None
        return primitives
