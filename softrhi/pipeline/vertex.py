"""The vertex routine: fetch, shade, project and store, 16 vertices at a time."""

from dataclasses import dataclass

from softrhi.jit.flow import count_up
from softrhi.jit.lanes import F32, I32, LANES, Value, constant, lane_index
from softrhi.jit.memory import ROW, Pointer, Record
from softrhi.jit.routines import routine
from softrhi.merger.records import DRAW
from softrhi.pipeline.arguments import Arguments
from softrhi.pipeline.fetch import fetch_formatted, fetch_words
from softrhi.pipeline.pruning import without_outputs
from softrhi.pipeline.varyings import INSTANCE, VaryingLayout
from softrhi.raster.projection import project
from softrhi.raster.records import (
    GEOMETRY_JOB,
    GEOMETRY_SCRATCH,
    GEOMETRY_STATE,
    LISTED_VERTICES,
    POSITION_WORDS,
)
from softrhi.shader.lowering import lower
from softrhi.shader.program import Field, Program, Role
from softrhi.state.vertex_formats import VERTEX_FORMATS
from softrhi.texel.descriptor import TextureKey


@dataclass(frozen=True)
class VertexKey:
    """All that a vertex routine is specialised on."""

    program: Program
    textures: tuple[TextureKey, ...]
    per_instance: tuple[str, ...]  # the attributes that go by instance
    formats: tuple[tuple[str, str], ...]  # of those that come from views, by name
    varyings: VaryingLayout
    keeps_rest: bool  # of each position, after snapping


class _Vertices(Arguments):
    """The shader's environment for the 16 listed vertices from `first` on."""

    def __init__(self, key: VertexKey, draw: Value, scratch: Record, first: Value) -> None:
        fault = Record(scratch.job, GEOMETRY_JOB).at("fault")
        arguments = draw + DRAW.itemsize
        super().__init__(
            key.program, key.textures, arguments, draw, fault, scratch.at("pace"), is_fragment=False
        )
        self._key, self._scratch, self._first = key, scratch, first
        self.active = self.covered = lane_index() < (scratch.vertex_count - first).to(I32)

    def builtin(self, name: str) -> Value:
        return (self._scratch.at(name) + self._first).load().view(I32)

    def input(self, field: Field) -> list[Value]:
        by = "instance_index" if field.name in self._key.per_instance else "vertex_index"
        binding, rows = self.binding(field), self._scratch.at(by) + self._first
        if format := dict(self._key.formats).get(field.name):
            return fetch_formatted(field, VERTEX_FORMATS[format], binding, rows)
        return fetch_words(field, binding, rows)


@routine
def shade_vertices(draw: Value, work: Value, *, key: VertexKey) -> None:
    state = Record(draw, GEOMETRY_STATE, fixed=True)
    scratch = Record(work, GEOMETRY_SCRATCH, fixed=True)
    layout = key.varyings
    unread = [
        position
        for position, field in enumerate(key.program.outputs)
        if field.role is Role.PLAIN and not layout.words(field)
    ]
    program = without_outputs(key.program, unread)
    vertices = Pointer(Record(scratch.job, GEOMETRY_JOB, fixed=True).arena, F32)
    with count_up(0, scratch.vertex_count, LANES) as first:
        environment = _Vertices(key, draw, scratch, first)
        outputs = lower(program, environment).outputs
        words = [constant(1, F32)] * layout.vertex_words  # 1 is the default point size
        for field, values in zip(key.program.outputs, outputs, strict=True):
            if field.role is Role.POSITION:
                position = [value.splat() for value in values]
                words[:POSITION_WORDS] = project(state, position, key.keeps_rest)
                for axis, value in enumerate(position):
                    (scratch.at("clip_position") + axis * LISTED_VERTICES + first).store(value)
            if field.role is Role.POINT_SIZE and layout.has_point_size:
                words[POSITION_WORDS] = values[0]
            for word, value in zip(layout.words(field), values, strict=False):
                words[word] = value.view(F32)
        for word in layout.words(INSTANCE):
            words[word] = environment.builtin("instance_index").view(F32)
        out = vertices + scratch.first_vertex + first * layout.vertex_words
        for word in range(0, layout.vertex_words, ROW):
            (out + word).scatter_rows(layout.vertex_words, words[word : word + ROW])
