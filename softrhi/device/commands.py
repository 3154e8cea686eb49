"""Recording a pass. Every check happens here, so a bad call changes no pixel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from softrhi.device.arrays import as_numbers
from softrhi.device.buffer import Buffer
from softrhi.device.pipeline import Pipeline
from softrhi.device.recording import Recording
from softrhi.device.shader_inputs import bind_uniforms
from softrhi.device.vertex_inputs import MAX_ELEMENTS, VertexInputs
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.state.values import instance, integer, number
from softrhi.texel.layout import MAX_SIZE

Arrays = Mapping[str, ArrayLike | Buffer]


class OcclusionQuery:
    """Counts the samples that pass every test."""

    def __init__(self) -> None:
        self._samples: int | None = None

    @property
    def samples(self) -> int:
        if self._samples is None:
            raise ValidationError("an occlusion query has no result until its pass has ended")
        return self._samples


class _Uploaded(NamedTuple):
    """Inputs that are all buffers, and checked once for every draw that passes them again."""

    given: tuple[Any, ...]
    inputs: VertexInputs
    end: int
    instances: int
    bindings: tuple[bytes, int]


def _counts(name: str, value: object) -> Any:
    counts = as_numbers(f"draw: {name}", value)
    if counts.ndim > 1 or (counts.size and counts.dtype.kind not in "iu"):
        raise ArgumentTypeError(
            f"draw: {name} must be an integer or a flat array of integers, "
            f"not {counts.dtype} of shape {counts.shape}"
        )
    for extreme in (counts.min(), counts.max()) if counts.size else ():
        integer(f"draw: {name}", extreme, 0, MAX_ELEMENTS)
    return counts.astype(np.int64)


class Commands:
    """What `with device.render_pass(...)` gives."""

    def __init__(self, recording: Recording) -> None:
        self._open: Recording | None = recording
        self._uploaded: _Uploaded | None = None
        self._queries: dict[int, OcclusionQuery] = {}

    def _recording(self, call: str) -> Recording:
        if self._open is None:
            raise ValidationError(f"{call}: the render pass has ended")
        return self._open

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
        given, uploaded = (pipeline, attributes, indices, instance_attributes), self._uploaded
        if uploaded is not None and type(attributes) is dict and given == uploaded.given:
            inputs = uploaded.inputs
        else:
            inputs = VertexInputs(instance("draw: pipeline", pipeline, Pipeline), *given[1:])
            uploaded = self._uploaded = _upload(given, inputs, recording.held)
        if instances is None:
            instances = inputs.default_instances()
        else:
            instances = integer("draw: instances", instances, 0, MAX_ELEMENTS)
        firsts, ends = _ranges(inputs, first, count)
        arguments, textures = bind_uniforms(pipeline, uniforms, recording.held)
        state = recording.state(pipeline, textures, inputs.per_instance)
        if not (firsts and instances):
            return
        if uploaded is not None and max(ends) <= uploaded.end and instances <= uploaded.instances:
            bindings, index_address = uploaded.bindings
        else:
            bindings, index_address = inputs.bind(firsts, ends, instances, recording.held)
        recording.add(
            state + bindings + arguments, pipeline, index_address, firsts, ends, instances
        )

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
        if recording.dynamic.sample_counter:
            raise ValidationError("occlusion_query: another query is still open")
        counter = recording.new_counter()
        recording.change(sample_counter=counter)
        try:
            yield self._queries.setdefault(counter, OcclusionQuery())
        finally:
            recording.change(sample_counter=0)


def blend_constant(what: str, color: object) -> tuple[float, ...]:
    values = as_numbers(what, color)
    if values.shape != (4,):
        raise ValidationError(f"{what} must be four numbers, not of shape {values.shape}")
    return tuple(map(float, values))


def _upload(given: tuple[Any, ...], inputs: VertexInputs, held: list[object]) -> _Uploaded | None:
    extent = inputs.safe_extent()
    if extent is None or 0 in extent:
        return None
    arrays = [array for names in given[1::2] if names for array in names.values()]
    if not all(isinstance(array, Buffer) for array in arrays):
        return None
    snapshot = tuple(dict(part) if isinstance(part, Mapping) else part for part in given)
    return _Uploaded(snapshot, inputs, *extent, inputs.bind([0], extent[:1], extent[1], held))


def _ranges(inputs: VertexInputs, first: Any, count: Any) -> tuple[list[int], list[int]]:
    """The first and the end of each range that holds a primitive, less any incomplete last one."""
    corners, step = inputs.corners, inputs.step
    if type(first) is int and type(count) is int and 0 <= first <= first + count <= MAX_ELEMENTS:
        return (
            ([first], [first + count - (count - corners) % step]) if count >= corners else ([], [])
        )
    firsts = _counts("first", first)
    if count is None:
        counts = inputs.default_end() - firsts
        if (counts < 0).any():
            raise ValidationError(
                f"draw: first is {firsts.max()}, but there are only {inputs.default_end()} to draw"
            )
    else:
        counts = _counts("count", count)
    if firsts.ndim and counts.ndim and len(firsts) != len(counts):
        raise ValidationError(f"draw: first has {len(firsts)} entries, but count has {len(counts)}")
    firsts, counts = np.broadcast_arrays(np.atleast_1d(firsts), counts)
    ends, filled = firsts + counts - (counts - corners) % step, counts >= corners
    return firsts[filled].tolist(), ends[filled].tolist()
