"""Recording a pass. Every check happens here, so a bad call changes no pixel."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from operator import index
from typing import Any

from numpy.typing import ArrayLike

from softrhi.device.arrays import allocating
from softrhi.device.buffers.buffer import Buffer
from softrhi.device.buffers.raw_buffer import BufferView, RawBuffer
from softrhi.device.draws.recording import Recording
from softrhi.device.draws.shader_inputs import bind_uniforms
from softrhi.device.draws.spans import OutOfRange, Spans, indirect_draws
from softrhi.device.draws.vertex_inputs import Uploaded, VertexInputs
from softrhi.device.history.capture import Capture
from softrhi.device.passes.query import OcclusionQuery
from softrhi.device.pipelines.blend_checks import blend_constant
from softrhi.device.pipelines.pipeline import Pipeline
from softrhi.errors import ValidationError
from softrhi.limits import MAX_ELEMENTS, MAX_SIZE
from softrhi.pipeline.linking import pack_call
from softrhi.state.values import instance, integer, number

Source = ArrayLike | Buffer | BufferView
Arrays = Mapping[str, Source]

_NOTHING: Arrays = {}
_ZERO = 0


class Commands:
    """What `with device.render_pass(...)` gives."""

    def __init__(self, recording: Recording) -> None:
        self._open: Recording | None = recording
        # Of the last usual draw: its inputs, all else that made its record, and where that is.
        self._held: object = None
        self._last: tuple[Any, ...] = ()
        self._offset = 0
        self._queries: list[OcclusionQuery] = []
        self._capture: Capture | None = None

    @property
    def capture(self) -> Capture:
        """The pass that these commands made, for its pixel history."""
        if self._capture is None:
            raise ValidationError("capture: it needs a pass with capture=True that has ended")
        return self._capture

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
        indices: Source | None = None,
        uniforms: Mapping[str, Any] | None = None,
        *,
        first: ArrayLike = 0,
        count: ArrayLike | None = None,
        instances: int | None = None,
        instance_attributes: Arrays | None = None,
        base_vertex: int = 0,
        first_instance: int = 0,
        primitive_restart: bool = False,
    ) -> None:
        """Draw `count` indices from `first`, or vertices if there are no indices.

        Arrays for `first` and `count` make many draws in one call. `instances` defaults to the rest
        of the instance attributes, or to 1. `base_vertex` is added to each index. With
        `primitive_restart`, an index with every bit set starts a new strip.
        """
        recording = self._open or self._recording("draw")

        # Programs make thousands of draws of one range of buffers in a frame. So the pipeline
        # remembers the buffers that it has checked.
        try:
            by_name = _NOTHING if attributes is None else attributes
            buffers: list[Any] = [*by_name.values()]
            key = [indices is None or indices._token, *by_name]  # type: ignore[union-attr]
            if instance_attributes is not None:
                buffers += instance_attributes.values()
                key += None, *instance_attributes
            for buffer in buffers:
                key.append(buffer._token)
            known: Any = pipeline._uploaded.get(tokens := tuple(key))
            if known is None:
                inputs = VertexInputs(pipeline, attributes, indices, instance_attributes)
                known = pipeline._uploaded.remember(tokens, inputs.uploaded())
            start = index(first)  # type: ignore[arg-type]
            length = known.end - start if count is None and known.is_whole else index(count)  # type: ignore[arg-type]
            # Python's small integers are singletons, and any other 0 is checked at more length.
            if instances is None is instance_attributes and base_vertex is _ZERO is first_instance:
                shared = known.shared
            else:
                shared = known.placed(instances, first_instance, base_vertex)
            is_usual = (
                shared
                and primitive_restart is False
                and 0 <= start <= start + length <= known.end
                and (known is self._held or self._hold(known, [indices, *buffers], key, recording))
            )
        except (AttributeError, TypeError, ValueError):  # the long way says what is wrong
            is_usual = False

        if not is_usual:
            instance("draw: pipeline", pipeline, Pipeline)
            inputs = VertexInputs(pipeline, attributes, indices, instance_attributes)
            if not (
                instances is None is instance_attributes and base_vertex is _ZERO is first_instance
            ):
                inputs.place(instances, first_instance, base_vertex)
            spans = inputs.spans(first, count, primitive_restart)
            _record(recording, pipeline, uniforms, inputs, spans)
            return

        if pipeline._takes_uniforms or (pipeline, known, recording.dynamic) != self._last:
            arguments, textures = bind_uniforms(pipeline, uniforms, recording.held)
            state = recording.state(pipeline, textures, known.layout)
            self._offset = recording.offset_of(state + known.bindings + arguments, pipeline)
            self._last = pipeline, known, recording.dynamic
        recording.calls += pack_call(self._offset, start, length, shared)

    def _hold(
        self, known: Uploaded, sources: list[Any], tokens: list[object], recording: Recording
    ) -> bool:
        """False if another thread's write has moved a raw buffer since `tokens` were taken."""
        recording.held.append(sources)
        if known.has_views:
            for view in sources:
                if isinstance(view, BufferView):
                    view._bound(recording.held)
                    if view._token not in tokens:
                        return False
        self._held = known
        return True

    def draw_indirect(
        self,
        pipeline: Pipeline,
        arguments: RawBuffer | BufferView,
        attributes: Arrays | None = None,
        indices: Source | None = None,
        uniforms: Mapping[str, Any] | None = None,
        *,
        draws: int = 1,
        instance_attributes: Arrays | None = None,
        primitive_restart: bool = False,
    ) -> None:
        """Draw with numbers that lie in a raw buffer, in WebGPU's layout.

        Each of the `draws` is the 32-bit words count, instances, first, base_vertex if there are
        indices, and first_instance. One that reaches past its indices or attributes is skipped.
        """
        self._recording("draw_indirect")
        draw = partial(
            self.draw,
            pipeline,
            attributes,
            indices,
            uniforms,
            instance_attributes=instance_attributes,
            primitive_restart=primitive_restart,
        )
        for numbers in indirect_draws(arguments, indices is not None, draws):
            try:
                draw(**numbers)
            except OutOfRange:
                draw(count=0, instances=0)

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


def _record(
    recording: Recording,
    pipeline: Pipeline,
    uniforms: Any,
    inputs: VertexInputs,
    spans: Spans | None,
) -> None:
    """A draw of nothing leaves a call too, so that a capture can number the draws."""
    arguments, textures = bind_uniforms(pipeline, uniforms, recording.held)
    state = recording.state(pipeline, textures, inputs.layout)
    bindings, shared = inputs.bind(spans, recording.held) if spans else (b"", b"")
    offset = recording.offset_of(state + bindings + arguments, pipeline)
    recording.calls += spans.as_calls(offset, shared) if spans else pack_call(offset, 0, 0, shared)


class CommandList:
    """Draws that are recorded once, from `Device.command_list`."""

    def __init__(self, recording: Recording) -> None:
        self._commands = Commands(recording)
        self._closed: Recording | None = None

    def __enter__(self) -> Commands:
        self._commands._recording("command_list")
        self._guard = allocating("command_list")
        self._guard.__enter__()
        return self._commands

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._guard.__exit__(kind, error, traceback)
        recording = self._commands._close()
        if kind is None:
            if self._commands._queries:
                raise ValidationError("command_list: it cannot hold an occlusion query")
            if recording.writes_buffers:
                raise ValidationError("command_list: it cannot hold a draw that stores to a buffer")
            self._closed = recording

    def __deepcopy__(self, memo: object) -> CommandList:
        """Its records hold addresses, and once made they never change."""
        return self
