"""A draw's attributes and indices. An index that got past these checks would be a native crash."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.arrays import Array, as_numbers
from softrhi.device.buffer import Buffer, check_elements
from softrhi.device.pipeline import Pipeline
from softrhi.device.spans import Spans, find_spans
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import U32
from softrhi.limits import MAX_ELEMENTS
from softrhi.pipeline.arguments import pack_binding
from softrhi.shader.program import Field
from softrhi.state.values import integer


def _checked(what: str, value: object) -> Buffer | Array:
    return value if isinstance(value, Buffer) else as_numbers(what, value)


class _Attribute(NamedTuple):
    field: Field
    source: Buffer | Array
    what: str

    def binding(self, start: int, end: int, held: list[object]) -> bytes:
        """Of a plain array, just the rows from `start` to `end` are copied."""
        buffer, field = self.source, self.field
        if isinstance(buffer, Buffer):
            start = 0
        else:
            buffer = Buffer(buffer[start:end], self.what)
        held.append(buffer)
        address = buffer._address_as(self.what, field.dtype)
        return pack_binding(address - 4 * field.components * start, 0)


class Uploaded(NamedTuple):
    """Inputs that are all buffers, checked once for every draw that ends by `end`."""

    end: int
    is_whole: bool  # whether a draw without a `count` ends there too
    bindings: bytes
    index_address: int


class VertexInputs:
    """Arrays that are matched to a pipeline's attributes, but not yet to a draw's range."""

    def __init__(
        self, pipeline: Pipeline, attributes: Any, indices: Any, instance_attributes: Any
    ) -> None:
        for name, given in (
            ("attributes", attributes),
            ("instance_attributes", instance_attributes),
        ):
            if given is not None and not isinstance(given, Mapping):
                raise ArgumentTypeError(
                    f"draw: {name} must map names to arrays, not be a {type(given).__name__}"
                )
        by_vertex, by_instance = attributes or {}, instance_attributes or {}
        program, topology = pipeline._description.vertex, pipeline.topology
        self._step = topology.step
        self._all: list[_Attribute] = []
        for field in program.inputs:
            what = f'draw: attribute "{field.name}"'
            if (field.name in by_vertex) == (field.name in by_instance):
                names = ", ".join(f'"{name}"' for name in (*by_vertex, *by_instance)) or "none"
                problem = "is given twice" if field.name in by_vertex else "is missing"
                raise ValidationError(f"{what} of `{program.name}` {problem}; the draw has {names}")
            source = _checked(
                what, (by_vertex if field.name in by_vertex else by_instance)[field.name]
            )
            check_elements(what, source, field)
            self._all.append(_Attribute(field, source, what))
        self._by_vertex = [each for each in self._all if each.field.name in by_vertex]
        self._by_instance = [each for each in self._all if each.field.name in by_instance]
        self.per_instance = tuple(each.field.name for each in self._by_instance)
        self._indices = None if indices is None else self._checked_indices(indices)

    def _checked_indices(self, given: object) -> Buffer | Array:
        indices = _checked("draw: indices", given)
        if indices.dtype.kind not in "iu" and indices.size:
            raise ArgumentTypeError(f"draw: indices must be integers, not {indices.dtype}")
        if not indices.shape or indices.shape[1:] not in ((), (self._step,)):
            raise ValidationError(
                f"draw: indices must be flat or (n, {self._step}), not of shape {indices.shape}"
            )
        return indices

    def _default_end(self) -> int:
        """Where a draw without a `count` ends."""
        if self._indices is not None:
            return self._indices.size
        if not self._by_vertex:
            raise ValidationError("draw: without attributes or indices, `count` is needed")
        return _common_length(self._by_vertex, "vertices")

    def spans(self, first: object, count: object, instances: object) -> Spans | None:
        if instances is None:
            instances = _common_length(self._by_instance, "instances") if self._by_instance else 1
        repeats = integer("draw: instances", instances, 0, MAX_ELEMENTS)
        return find_spans(first, count, repeats, self._default_end)

    def uploaded(self) -> Uploaded | None:
        """For inputs that are all buffers, unless some index is out of range."""
        indices, lengths = self._indices, {len(each.source) for each in self._all}
        end, is_whole = min([MAX_ELEMENTS, *lengths]), len(lengths) == 1
        if isinstance(indices, Buffer):
            if indices._lowest < 0 or indices._highest >= end:
                return None
            end, is_whole = indices.size, True
        if not 0 < end < MAX_ELEMENTS:
            return None
        return Uploaded(end, is_whole, *self.bind(Spans(0, end, 1, 0, end), []))

    def bind(self, spans: Spans, held: list[object]) -> tuple[bytes, int]:
        """The attributes' bindings, and the indices' address."""
        if self._indices is None:
            index_address, lowest, highest = 0, spans.start, spans.end - 1
            for each in self._by_vertex:
                _check_length(each, "first + count", spans.end, "vertices")
        else:
            index_address, lowest, highest = self._bind_indices(self._indices, spans, held)
        for each in self._by_instance:
            _check_length(each, "instances", spans.instances, "rows")
        rows = {False: (lowest, highest + 1), True: (0, spans.instances)}
        bindings = [a.binding(*rows[a.field.name in self.per_instance], held) for a in self._all]
        return b"".join(bindings), index_address

    def _bind_indices(
        self, indices: Buffer | Array, spans: Spans, held: list[object]
    ) -> tuple[int, int, int]:
        """Their address, and the lowest and highest that the draw uses."""
        start, end = spans.start, spans.end
        if end > indices.size:
            raise ValidationError(f"draw: first + count is {end}, past the {indices.size} indices")
        shortest = min(self._by_vertex, key=lambda each: len(each.source), default=None)
        vertices = 1 << 32 if shortest is None else len(shortest.source)
        all_uploaded = all(isinstance(each.source, Buffer) for each in self._by_vertex)
        if isinstance(indices, Buffer) and (
            end - start == indices.size
            or (all_uploaded and 0 <= indices._lowest <= indices._highest < vertices)
        ):
            buffer, start = indices, 0
        else:
            array = indices._array if isinstance(indices, Buffer) else indices
            buffer = Buffer(_flat_slice(array, start, end), "draw: indices")
        if buffer._lowest < 0 or buffer._highest >= vertices:
            # Indices between the spans of a multi-draw are never read, so they may be anything.
            values, used = buffer._array.reshape(-1), spans.used()
            for position in np.flatnonzero(used & ((values < 0) | (values >= vertices)))[:1]:
                name = shortest and shortest.field.name
                limit = f'the {vertices} vertices of attribute "{name}"' if name else "32 bits"
                raise ValidationError(
                    f"draw: index {values[position]} at position {start + position} "
                    f"is {'negative' if values[position] < 0 else f'past {limit}'}"
                )
            buffer = Buffer(np.where(used, values, values[0]))
        held.append(buffer)
        return buffer._address_as("draw: indices", U32) - 4 * start, buffer._lowest, buffer._highest


def _flat_slice(array: Array, start: int, end: int) -> Array:
    """Rows are cut out first, since flattening a strided array would copy all of it."""
    width = array.size // len(array)
    return array[start // width : -(-end // width)].reshape(-1)[start % width :][: end - start]


def _common_length(attributes: list[_Attribute], unit: str) -> int:
    first, *others = attributes
    for other in others:
        if len(other.source) != len(first.source):
            raise ValidationError(
                f"{other.what} has {len(other.source)} {unit}, "
                f'but "{first.field.name}" has {len(first.source)}'
            )
    return len(first.source)


def _check_length(attribute: _Attribute, name: str, needed: int, unit: str) -> None:
    if needed > len(attribute.source):
        raise ValidationError(
            f"draw: {name} is {needed}, past the {len(attribute.source)} {unit} "
            f'of attribute "{attribute.field.name}"'
        )
