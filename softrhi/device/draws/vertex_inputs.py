"""A draw's attributes and indices together, checked against its pipeline and its ranges."""

from collections.abc import Mapping
from operator import index
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.buffers.buffer import Buffer
from softrhi.device.buffers.raw_buffer import BufferView
from softrhi.device.draws.attributes import Attribute, common_length
from softrhi.device.draws.indices import Indices, bind_scanned, checked_indices, without_restarts
from softrhi.device.draws.spans import OutOfRange, Spans, find_spans
from softrhi.device.pipelines.contexts import InputLayout
from softrhi.device.pipelines.pipeline import Pipeline
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import U32
from softrhi.limits import MAX_ELEMENTS
from softrhi.pipeline.linking import pack_shared
from softrhi.state.values import flag, integer

_LAST_WORD, _SIGN = (1 << 32) - 1, 1 << 31
_PLAIN = InputLayout()


class Reach(NamedTuple):
    """How far checked buffers let a draw move."""

    indices: tuple[int, int]  # their address and width
    base_vertices: range
    instance_rows: int


class Uploaded(NamedTuple):
    """Inputs that are all buffers or views, checked once for every draw that ends by `end`."""

    end: int
    is_whole: bool  # whether a draw without a `count` ends there too
    shared: bytes  # the SHARED record for one instance
    bindings: bytes
    layout: InputLayout
    has_views: bool
    reach: Reach

    def placed(self, instances: Any, first_instance: Any, base_vertex: Any) -> bytes | None:
        """The SHARED record for other instances or vertices, if the checks hold for them."""
        indices, base_vertices, rows = self.reach
        if instances is None and not self.layout.per_instance:
            instances = 1
        count, first, base = index(instances), index(first_instance), index(base_vertex)
        if base in base_vertices and 0 <= first <= first + count <= rows:
            return pack_shared(*indices, count, first, base)
        return None


class VertexInputs:
    """Arrays that are matched to a pipeline's attributes, but not yet to a draw's range."""

    def __init__(
        self, pipeline: Pipeline, attributes: Any, indices: Any, instance_attributes: Any
    ) -> None:
        by_vertex = attributes if type(attributes) is dict else _named("attributes", attributes)
        by_instance = _named("instance_attributes", instance_attributes)
        program, self._topology = pipeline._description.vertex, pipeline._description.topology
        self._all: list[Attribute] = []
        self._by_vertex: list[Attribute] = []
        self._by_instance: list[Attribute] = []
        self._unguarded: list[Attribute] = []  # those by vertex that an index must not pass
        layout = _PLAIN
        for field in program.inputs:
            what = f'draw: attribute "{field.name}"'
            if (is_by_vertex := field.name in by_vertex) == (field.name in by_instance):
                names = ", ".join(f'"{name}"' for name in (*by_vertex, *by_instance)) or "none"
                problem = "is given twice" if is_by_vertex else "is missing"
                raise ValidationError(f"{what} of `{program.name}` {problem}; the draw has {names}")
            given = (by_vertex if is_by_vertex else by_instance)[field.name]
            self._all.append(each := Attribute.checked(what, field, given))
            (self._by_vertex if is_by_vertex else self._by_instance).append(each)
            if each.format:
                layout = layout._replace(formats=(*layout.formats, (field.name, each.format)))
            elif is_by_vertex:
                self._unguarded.append(each)
            if not is_by_vertex:
                layout = layout._replace(per_instance=(*layout.per_instance, field.name))
        self.layout = layout
        self._indices: Indices | None = None
        if indices is not None:
            self._indices = checked_indices(indices, self._topology.step, bool(self._unguarded))
        self._instances, self._first_instance, self._base_vertex = 1, 0, 0

    def _default_end(self) -> int:
        """Where a draw without a `count` ends."""
        if self._indices is not None:
            return (
                len(self._indices) if isinstance(self._indices, BufferView) else self._indices.size
            )
        end = common_length(self._by_vertex, "vertices")
        if end is None:
            raise ValidationError("draw: without attributes or indices, `count` is needed")
        return end

    def place(self, instances: object, first_instance: object, base_vertex: object) -> None:
        self._first_instance = first = integer(
            "draw: first_instance", first_instance, 0, _LAST_WORD
        )
        self._base_vertex = integer("draw: base_vertex", base_vertex, -_SIGN, _SIGN - 1)
        if self._base_vertex and self._indices is None:
            raise ValidationError("draw: base_vertex needs indices; without them, use `first`")
        if instances is None:
            rows = common_length(self._by_instance, "instances")
            if rows is not None and first > rows:
                raise OutOfRange(f"draw: first_instance is {first}, past the {rows} instances")
            instances = 1 if rows is None else rows - first
        self._instances = integer("draw: instances", instances, 0, MAX_ELEMENTS)

    def spans(self, first: object, count: object, restarts: object) -> Spans | None:
        restarts = restarts is not False and flag("draw: primitive_restart", restarts)
        spans = find_spans(first, count, self._default_end)
        if spans is None or not self._instances:
            return None
        if self._indices is None:
            return spans
        if spans.end > (size := self._default_end()):
            raise OutOfRange(f"draw: first + count is {spans.end}, past the {size} indices")
        corners = restarts and self._topology.endswith("strip") and self._topology.corners
        if not (listed := corners and without_restarts(self._indices, spans, corners)):
            return spans
        self._indices, self.layout = listed[0], self.layout._replace(lists_strips=True)
        return listed[1]

    def uploaded(self) -> Uploaded | None:
        """For inputs that are all buffers or views, unless their indices need a look each time."""
        indices, lengths = self._indices, {len(each.source) for each in self._by_vertex}
        end, is_whole, base_vertices = min([MAX_ELEMENTS, *lengths]), len(lengths) == 1, range(1)
        is_whole &= end < MAX_ELEMENTS
        if indices is not None:
            end, is_whole, base_vertices = self._default_end(), True, range(-_SIGN, _SIGN)
            if isinstance(indices, np.ndarray):
                return None
            if isinstance(indices, Buffer):
                if not indices._fits(U32):
                    return None
                if self._unguarded:
                    vertices = min(MAX_ELEMENTS, *(len(each.source) for each in self._unguarded))
                    base_vertices = range(-indices._lowest, vertices - indices._highest)
        rows = min([MAX_ELEMENTS, *(len(each.source) for each in self._by_instance)])
        if not (0 < end <= MAX_ELEMENTS and 0 in base_vertices and rows):
            return None
        bindings, found = self._bound(Spans(0, end, 0, end), [])
        has_views = bool(self.layout.formats) or isinstance(indices, BufferView)
        reach = Reach(found, base_vertices, rows)
        return Uploaded(
            end, is_whole, pack_shared(*found, 1, 0, 0), bindings, self.layout, has_views, reach
        )

    def bind(self, spans: Spans, held: list[object]) -> tuple[bytes, bytes]:
        """The attributes' bindings, and the calls' SHARED record."""
        bindings, indices = self._bound(spans, held)
        placed = self._instances, self._first_instance, self._base_vertex
        return bindings, pack_shared(*indices, *placed)

    def _bound(self, spans: Spans, held: list[object]) -> tuple[bytes, tuple[int, int]]:
        indices, vertices = (0, 0), (spans.start, spans.end)
        if self._indices is None:
            for each in self._by_vertex:
                each.check_length("first + count", spans.end, "vertices")
        elif isinstance(self._indices, BufferView):
            indices = self._indices._bound(held), self._indices._stride
        else:
            address, vertices = bind_scanned(
                self._indices, spans, self._base_vertex, self._unguarded, held
            )
            indices = address, 4
        instances = self._first_instance, self._first_instance + self._instances
        name = "first_instance + instances" if self._first_instance else "instances"
        for each in self._by_instance:
            each.check_length(name, instances[1], "rows")
        per_instance = self.layout.per_instance
        bindings = [
            each.binding(*(instances if each.field.name in per_instance else vertices), held)
            for each in self._all
        ]
        return b"".join(bindings), indices


def _named(name: str, given: object) -> Mapping[str, object]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise ArgumentTypeError(
            f"draw: {name} must map names to arrays, not be a {type(given).__name__}"
        )
    return given
