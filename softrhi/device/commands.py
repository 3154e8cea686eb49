"""Recording a pass. Every check happens here, so a bad call changes no pixel."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import index
from typing import Any

from numpy.typing import ArrayLike

from softrhi.device.arrays import as_numbers
from softrhi.device.buffer import Buffer
from softrhi.device.pipeline import Pipeline
from softrhi.device.recording import Recording
from softrhi.device.shader_inputs import bind_uniforms
from softrhi.device.vertex_inputs import VertexInputs
from softrhi.errors import ValidationError
from softrhi.limits import MAX_ELEMENTS, MAX_SIZE
from softrhi.pipeline.linking import pack_call
from softrhi.state.values import instance, integer, number

Arrays = Mapping[str, ArrayLike | Buffer]


class OcclusionQuery:
    """Counts the samples that pass every test."""

    def __init__(self) -> None:
        self._count, self._has_ended = ctypes.c_int64(), False

    @property
    def samples(self) -> int:
        if not self._has_ended:
            raise ValidationError("an occlusion query has no result until its pass has ended")
        return self._count.value


class Commands:
    """What `with device.render_pass(...)` gives."""

    def __init__(self, recording: Recording) -> None:
        self._open: Recording | None = recording
        self._last: tuple[object, object, object, int] = (
            None,
            None,
            None,
            0,
        )  # what `_repeat` last recorded
        self._queries: list[OcclusionQuery] = []

    def _recording(self, call: str) -> Recording:
        if self._open is None:
            raise ValidationError(f"{call}: the `with` block of these commands has ended")
        return self._open

    def _close(self) -> Recording:
        recording, self._open = self._recording("render_pass"), None
        recording.close()
        return recording

    def draw(
        self,
        pipeline: Pipeline,
        attributes: Arrays | None = None,
        indices: ArrayLike | Buffer | None = None,
        uniforms: Mapping[str, Any] | None = None,
        *,
        first: ArrayLike = 0,
        count: ArrayLike | None = None,
        instances: int | None = None,
        instance_attributes: Arrays | None = None,
    ) -> None:
        """Draw `count` indices from `first`, or vertices if there are no indices.

        Arrays for `first` and `count` make many draws in one call. `instances` defaults to the
        length of the instance attributes, or to 1.
        """
        recording = self._open or self._recording("draw")
        if instances is None is instance_attributes and self._repeat(
            recording, pipeline, attributes, indices, uniforms, first, count
        ):
            return
        instance("draw: pipeline", pipeline, Pipeline)
        inputs = VertexInputs(pipeline, attributes, indices, instance_attributes)
        arguments, textures = bind_uniforms(pipeline, uniforms, recording.held)
        state = recording.state(pipeline, textures, inputs.per_instance)
        if spans := inputs.spans(first, count, instances):
            bindings, index_address = inputs.bind(spans, recording.held)
            offset = recording.offset_of(state + bindings + arguments, pipeline)
            recording.calls += spans.as_calls(offset, index_address)

    def _repeat(
        self,
        recording: Recording,
        pipeline: Pipeline,
        attributes: Any,
        indices: Any,
        uniforms: Any,
        first: Any,
        count: Any,
    ) -> bool:
        """Record the usual draw, one range of buffers, or give False.

        Programs make thousands of these in a frame, so the pipeline remembers the buffers that it
        has checked.
        """
        try:
            buffers, key = [*attributes.values()], [indices is None or indices._token, *attributes]
            for buffer in buffers:
                key.append(buffer._token)
            uploaded = pipeline._uploaded.get(tokens := tuple(key)) or pipeline._uploaded.remember(
                tokens, VertexInputs(pipeline, attributes, indices, None).uploaded()
            )
            if uploaded is None:
                return False
            end, is_whole, bindings, index_address = uploaded
            first = index(first)
            count = end - first if count is None and is_whole else index(count)
        except (AttributeError, TypeError):  # the long way handles it, or says what is wrong
            return False
        if not 0 <= first <= first + count <= end:
            return False
        last_pipeline, last_uploaded, last_dynamic, offset = self._last
        if uploaded is not last_uploaded:
            recording.held += buffers, indices
        if (
            pipeline._takes_uniforms
            or pipeline is not last_pipeline
            or uploaded is not last_uploaded
            or recording.dynamic is not last_dynamic
        ):
            arguments, textures = bind_uniforms(pipeline, uniforms, recording.held)
            offset = recording.offset_of(
                recording.state(pipeline, textures, ()) + bindings + arguments, pipeline
            )
            self._last = pipeline, uploaded, recording.dynamic, offset
        recording.calls += pack_call(offset, index_address, first, count, 1)
        return True

    def execute(self, commands: CommandList) -> None:
        """Draw all of a command list. It has its own viewport, scissor, constant and reference."""
        recording = self._recording("execute")
        recorded = instance("execute: the argument", commands, CommandList)._closed
        if recorded is None:
            raise ValidationError("execute: the command list's `with` block has not been completed")
        if (recorded.size, recorded.context) != (recording.size, recording.context):
            raise ValidationError(
                f"execute: the command list is for {recorded.size} pixels and {recorded.context}, "
                f"but this is for {recording.size} and {recording.context}"
            )
        if recording.dynamic.query:
            raise ValidationError("execute: an occlusion query cannot count a command list")
        recording.include(recorded)

    def set_viewport(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        min_depth: float = 0.0,
        max_depth: float = 1.0,
    ) -> None:
        """Where clip space lands, in pixels from the top left. It may reach past the target."""
        self._recording("set_viewport").change(
            viewport=(
                number("set_viewport: x", x, -2 * MAX_SIZE, 2 * MAX_SIZE),
                number("set_viewport: y", y, -2 * MAX_SIZE, 2 * MAX_SIZE),
                number("set_viewport: width", width, 0, MAX_SIZE),
                number("set_viewport: height", height, 0, MAX_SIZE),
                number("set_viewport: min_depth", min_depth, 0, 1) + 0.0,  # never -0
                number("set_viewport: max_depth", max_depth, 0, 1) + 0.0,
            )
        )

    def set_scissor(self, x: int, y: int, width: int, height: int) -> None:
        """Draw only inside this rectangle. It may reach past the target."""
        recording = self._recording("set_scissor")
        left = integer("set_scissor: x", x, -MAX_ELEMENTS, MAX_ELEMENTS)
        top = integer("set_scissor: y", y, -MAX_ELEMENTS, MAX_ELEMENTS)
        right = left + integer("set_scissor: width", width, 0, 2 * MAX_ELEMENTS)
        bottom = top + integer("set_scissor: height", height, 0, 2 * MAX_ELEMENTS)
        sides = zip((left, top, right, bottom), recording.size * 2, strict=True)
        recording.change(scissor=tuple(min(max(side, 0), limit) for side, limit in sides))

    def set_blend_constant(self, color: Sequence[float]) -> None:
        """The RGBA of the constant factors. Each pass starts with zeros."""
        constant = blend_constant("set_blend_constant: the colour", color)
        self._recording("set_blend_constant").change(blend_constant=constant)

    def set_stencil_reference(self, reference: int | None) -> None:
        """Use this in place of each pipeline's own reference, or None to go back to those."""
        if reference is not None:
            reference = integer("set_stencil_reference: the reference", reference, 0, 0xFF)
        self._recording("set_stencil_reference").change(stencil_reference=reference)

    @contextmanager
    def occlusion_query(self) -> Iterator[OcclusionQuery]:
        """Count the samples of the draws in this block. Read `.samples` after the pass."""
        recording = self._recording("occlusion_query")
        if recording.dynamic.query:
            raise ValidationError("occlusion_query: another query is still open")
        self._queries.append(query := OcclusionQuery())
        recording.change(query=ctypes.addressof(query._count))
        try:
            yield query
        finally:
            recording.change(query=0)


class CommandList:
    """Draws that are recorded once, from `Device.command_list`."""

    def __init__(self, recording: Recording) -> None:
        self._commands = Commands(recording)
        self._closed: Recording | None = None

    def __enter__(self) -> Commands:
        self._commands._recording("command_list")
        return self._commands

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        recording = self._commands._close()
        if kind is None:
            if self._commands._queries:
                raise ValidationError("command_list: it cannot hold an occlusion query")
            self._closed = recording

    def __deepcopy__(self, memo: object) -> CommandList:
        """Its records hold addresses, and once made they never change."""
        return self


def blend_constant(what: str, color: object) -> tuple[float, ...]:
    values = as_numbers(what, color)
    if values.shape != (4,):
        raise ValidationError(f"{what} must be four numbers, not of shape {values.shape}")
    return tuple([float(value) + 0.0 for value in values])  # -0 would equal a remembered 0
