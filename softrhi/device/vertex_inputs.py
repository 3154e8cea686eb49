"""A draw's attributes and indices. An index that got past these checks would be a native crash."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.arrays import Array, as_numbers
from softrhi.device.buffer import Buffer, check_elements
from softrhi.device.pipeline import Pipeline
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import U32
from softrhi.pipeline.arguments import pack_binding
from softrhi.shader.program import Field

MAX_ELEMENTS = 1 << 30  # vertices, indices or instances in one draw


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
        self.corners, self.step = topology.corners, topology.step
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
        if not indices.shape or indices.shape[1:] not in ((), (self.step,)):
            raise ValidationError(
                f"draw: indices must be flat or (n, {self.step}), not of shape {indices.shape}"
            )
        return indices

    def default_end(self) -> int:
        """Where a draw without a `count` ends."""
        if self._indices is not None:
            return self._indices.size
        if not self._by_vertex:
            raise ValidationError("draw: without attributes or indices, `count` is needed")
        return _common_length(self._by_vertex, "vertices")

    def default_instances(self) -> int:
        return _common_length(self._by_instance, "instances") if self._by_instance else 1

    def safe_extent(self) -> tuple[int, int] | None:
        """If all are buffers: the `end` and `instances` up to which one `bind` serves any draw."""
        indices = self._indices
        if isinstance(indices, np.ndarray) or any(
            isinstance(a.source, np.ndarray) for a in self._all
        ):
            return None
        vertices, instances = (
            min([MAX_ELEMENTS, *(len(each.source) for each in group)])
            for group in (self._by_vertex, self._by_instance)
        )
        if indices is None:
            return vertices, instances
        is_safe = indices._lowest >= 0 and indices._highest < vertices
        return (min(indices.size, MAX_ELEMENTS), instances) if is_safe else None

    def bind(self, firsts: Any, ends: Any, instances: int, held: list[object]) -> tuple[bytes, int]:
        """The attributes' bindings and the indices' address, for ranges that are not empty."""
        start, end = min(firsts), max(ends)
        if self._indices is None:
            index_address, lowest, highest = 0, start, end - 1
            for each in self._by_vertex:
                _check_length(each, end, f"first + count is {end}", "vertices")
        else:
            index_address, lowest, highest = self._bind_indices(self._indices, firsts, ends, held)
        for each in self._by_instance:
            _check_length(each, instances, f"instances is {instances}", "rows")
        rows = {False: (lowest, highest + 1), True: (0, instances)}
        bindings = (a.binding(*rows[a.field.name in self.per_instance], held) for a in self._all)
        return b"".join(bindings), index_address

    def _bind_indices(
        self, indices: Buffer | Array, firsts: Any, ends: Any, held: list[object]
    ) -> tuple[int, int, int]:
        """Their address, and the lowest and highest that the draw uses."""
        start, end = min(firsts), max(ends)
        if end > indices.size:
            raise ValidationError(f"draw: first + count is {end}, past the {indices.size} indices")
        flat = (indices._array if isinstance(indices, Buffer) else indices).reshape(-1)
        if isinstance(indices, Buffer) and end - start == indices.size:
            buffer, offset, lowest, highest = indices, 0, indices._lowest, indices._highest
        else:
            buffer, offset = Buffer(flat[start:end], "draw: indices"), start
            lowest, highest = buffer._lowest, buffer._highest
        shortest = min(self._by_vertex, key=lambda each: len(each.source), default=None)
        vertices = 1 << 32 if shortest is None else len(shortest.source)
        if lowest < 0 or highest >= vertices:
            # Indices between the ranges of a multi-draw are never read, so they may be anything.
            depth = np.zeros(end + 1, np.int64)
            np.add.at(depth, firsts, 1)
            np.subtract.at(depth, ends, 1)
            used = np.where(np.cumsum(depth[:end]) > 0, flat[:end], 0)
            bad = np.flatnonzero((used < 0) | (used >= vertices) & (np.cumsum(depth[:end]) > 0))
            if len(bad):
                index, name = int(used[bad[0]]), shortest and shortest.field.name
                limit = f'the {vertices} vertices of attribute "{name}"' if name else "32 bits"
                problem = "negative" if index < 0 else f"past {limit}"
                raise ValidationError(f"draw: index {index} at position {bad[0]} is {problem}")
            buffer, offset, lowest, highest = Buffer(used), 0, 0, int(used.max())
        held.append(buffer)
        return buffer._address_as("draw: indices", U32) - 4 * offset, lowest, highest


def _common_length(attributes: list[_Attribute], unit: str) -> int:
    first, *others = attributes
    for other in others:
        if len(other.source) != len(first.source):
            raise ValidationError(
                f"{other.what} has {len(other.source)} {unit}, "
                f'but "{first.field.name}" has {len(first.source)}'
            )
    return len(first.source)


def _check_length(attribute: _Attribute, needed: int, why: str, unit: str) -> None:
    if needed > len(attribute.source):
        raise ValidationError(
            f"draw: {why}, past the {len(attribute.source)} {unit} "
            f'of attribute "{attribute.field.name}"'
        )
