"""Drawing a recorded pass again, through traced routines, for the sake of one pixel."""

import ctypes
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import numpy as np

from softrhi.device.arrays import Array
from softrhi.device.draws.recording import RecordedCall, Recording
from softrhi.device.history.results import Fragment, Merge, Numbers, Rejection
from softrhi.errors import ValidationError
from softrhi.jit.lanes import F32, I32, U32
from softrhi.jit.launch import Launcher
from softrhi.jit.memory import address_of, record_type, structure
from softrhi.merger.records import DRAW
from softrhi.pipeline.trace import EVENT, MERGE, TRACE
from softrhi.state.blend import TargetBlend
from softrhi.state.formats import FORMATS, Format
from softrhi.texel.tiles import BLOCK_SIZE

_Draw, _Trace = structure(DRAW), structure(TRACE)
_REJECTIONS: tuple[Rejection, ...] = get_args(Rejection)  # after the first, they follow `Gate`


class Replay:
    """Each call is cut down to the pixel's 2x2 quad, which is all that its shader can see.

    Where the scissor leaves the pixel out, the call is drawn there with no sample enabled, so that
    its fragments are still found.
    """

    def __init__(self, original: Recording, x: int, y: int) -> None:
        self._lane = y % BLOCK_SIZE * BLOCK_SIZE + x % BLOCK_SIZE
        self._calls, self._x, self._y = list(original.recorded_calls()), x, y
        self._recording = recording = original.for_tracing()
        left, top = x & ~1, y & ~1
        for number, call in enumerate(self._calls):
            if call.pipeline._writes_buffers:
                raise ValidationError(
                    f"history: draw {call.draw} stores to a buffer, so the pass cannot be replayed"
                )
            scissor, is_scissored = call.dynamic.scissor, self._is_scissored(call)
            quad = *map(max, scissor, (left, top)), *map(min, scissor[2:], (left + 2, top + 2))
            pixels = (x, y, x + 1, y + 1) if is_scissored else quad
            recording.change(**call.dynamic._asdict() | {"scissor": pixels, "query": 0})
            draw = _Draw.from_buffer_copy(recording.state(call.pipeline, *call.context))
            draw.call, draw.sample_mask = number, 0 if is_scissored else draw.sample_mask
            offset = recording.offset_of(bytes(draw) + call.arguments, call.pipeline)
            recording.calls += call.with_record(offset)
        recording.close()

    def _is_scissored(self, call: RecordedCall) -> bool:
        left, top, right, bottom = call.dynamic.scissor
        return not (left <= self._x < right and top <= self._y < bottom)

    def run(
        self, launcher: Launcher, surfaces: Mapping[int, Any], sample: int, room: int
    ) -> Array | int:
        """The events of one sample, or how many there are if they do not fit in `room`."""
        targets = len(self._recording.context.color_formats)
        events = np.zeros(room + 1, record_type(event=EVENT, merges=(MERGE, (targets,))))
        trace = _Trace(self._lane, sample, address_of(events), events.itemsize, room)
        self._recording.run(launcher, surfaces, None, ctypes.addressof(trace))
        return int(trace.count) if trace.count > room else events[: trace.count]

    def fragments(self, events: Array, sample: int) -> Iterator[Fragment]:
        rows = list(events)
        if self._recording.context.is_deferred:  # it may shade a fragment often, but merges it once
            rows.sort(key=lambda row: int(row["event"]["turn"]))
            rows = list({int(row["event"]["entry"]): row for row in rows}.values())
            rows.sort(key=lambda row: int(row["event"]["turn"]))
        return (self._fragment(row["event"], row["merges"], sample) for row in rows)

    def _fragment(self, event: Any, merges: Any, sample: int) -> Fragment:
        context, call = self._recording.context, self._calls[event["call"]]
        depth = FORMATS[context.depth_format] if context.depth_format else None
        depths = event["stored_depth"].tolist() if depth and depth.depth else (None, None)
        stencils = event["stored_stencil"].tolist() if depth and depth.stencil else (None, None)
        gate, reference = (
            0 if self._is_scissored(call) else event["stopped_by"],
            call.dynamic.stencil_reference,
        )
        formats, blends = context.color_formats, call.pipeline.blend.targets
        return Fragment(
            draw=call.draw,
            part=call.part,
            instance=int(event["instance"]),
            primitive=int(event["primitive"]),
            sample=sample,
            front_facing=bool(event["front_facing"]),
            depth=float(event["depth"]),
            rejected_by=_REJECTIONS[gate] if event["stopped_by"] else None,
            depth_before=depths[0],
            depth_after=depths[1],
            stencil_before=stencils[0],
            stencil_after=stencils[1],
            stencil_reference=call.pipeline.depth_stencil.stencil_reference
            if reference is None
            else reference,
            merges=tuple(
                _merge(target, FORMATS[name], blends[target], merges[target])
                for target, name in enumerate(formats)
                if name and merges[target]["is_used"]
            ),
            pipeline=call.pipeline,
        )


def _merge(target: int, format: Format, blend: TargetBlend, record: Any) -> Merge:
    def values(part: str) -> Numbers:
        return tuple(record[part].view(F32).tolist())

    def codes(part: str) -> Numbers:
        is_float = not (format.is_integer or format.is_normalized)
        words = record[part].view(F32 if is_float else I32 if format.is_signed else U32)
        return tuple(words[: format.channels].tolist())

    if format.is_integer and not blend.op.is_logical:  # it ignores arithmetic
        blend = TargetBlend(write_mask=blend.write_mask)
    takes_codes = format.is_integer or blend.op.is_logical
    has_factors = blend.enabled and (blend.op.uses_factors or blend.alpha_op.uses_factors)
    return Merge(
        target,
        blend,
        codes("encoded") if takes_codes else values("source"),
        values("src_factor") if has_factors else None,
        codes("before") if takes_codes else values("destination"),
        values("dst_factor") if has_factors else None,
        codes("before"),
        codes("after"),
    )
