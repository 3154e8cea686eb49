"""A pipeline compiled for the targets of a pass and the textures of a draw."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from softrhi.device.blend_table import Rows, check_blend
from softrhi.device.pipeline import Description
from softrhi.errors import ValidationError
from softrhi.jit.memory import address_of, structure
from softrhi.merger.depth_stencil import Tests
from softrhi.merger.merge import merge_by_table
from softrhi.merger.records import DRAW
from softrhi.pipeline.arguments import vertex_argument_bytes
from softrhi.pipeline.fragment import shade_fragments
from softrhi.pipeline.fragment_key import FragmentKey, Output, second_sources
from softrhi.pipeline.output import fragment_bytes, merge_deferred
from softrhi.pipeline.varyings import VaryingLayout
from softrhi.pipeline.vertex import VertexKey, shade_vertices
from softrhi.raster.coverage import rasterize
from softrhi.raster.culling import cull
from softrhi.raster.projection import ALL_PLANES, DEPTH_PLANES, guard_band, project_clipped
from softrhi.raster.records import SUBPIXELS
from softrhi.raster.shapes import Shape
from softrhi.state.formats import FORMATS, Format
from softrhi.state.rasterizer import Cull, Fill, FrontFace
from softrhi.texel.sampling import TextureKey

_Draw = structure(DRAW)


class PassContext(NamedTuple):
    """What a pipeline takes from a pass and its device."""

    color_formats: tuple[str, ...]
    depth_format: str | None
    samples: int
    is_deferred: bool
    reversed_z: bool


class DrawContext(NamedTuple):
    """What it takes from a draw."""

    textures: tuple[tuple[TextureKey, ...], ...]  # of each stage
    per_instance: tuple[str, ...]


class DynamicState(NamedTuple):
    """What commands set between draws."""

    viewport: tuple[float, float, float, float, float, float]
    scissor: tuple[int, int, int, int]  # left, top, right and bottom, exclusive
    blend_constant: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    stencil_reference: int | None = None
    sample_counter: int = 0


def _shape(description: Description) -> Shape:
    if description.topology.corners < 3:
        return Shape.POINT if description.topology.corners == 1 else Shape.LINE
    if description.rasterizer.fill is Fill.WIREFRAME:
        return Shape.WIREFRAME
    return Shape.CONSERVATIVE if description.rasterizer.conservative else Shape.TRIANGLE


def _tests(description: Description, depth: Format | None, context: PassContext) -> Tests:
    if depth is None:
        return Tests()
    state = description.depth_stencil
    tests = Tests(state.depth_compare.literal(context.reversed_z), state.depth_write)
    if depth.stencil:
        front, back = (
            replace(face, compare=face.compare.literal(context.reversed_z))
            for face in (state.stencil_front, state.stencil_back)
        )
        tests = replace(tests, front=front, back=back)
    return tests.read_only() if context.is_deferred else tests


def _outputs(description: Description, formats: list[Format]) -> tuple[Output, ...]:
    """Pair the shader's colours with the targets. A pass without any takes just the depth."""
    program, blends = description.fragment, description.blend.targets
    if program is None or not formats:
        return ()
    colors = second_sources(program.outputs)
    left_out = blends[len(colors) : len(formats)] if colors else ()
    if len(colors) > len(formats) or any(blend.write_mask for blend in left_out):
        raise ValidationError(
            f"draw: `{program.name}` returns {len(colors)} colour(s), but the pass has "
            f"{len(formats)} colour target(s); return a tuple with one value for each target"
        )
    outputs = []
    for index, (first, second) in enumerate(colors.items()):
        what, format, field = f"draw: target {index}", formats[index], program.outputs[first]
        if (field.dtype.kind != "f") != format.is_integer:
            raise ValidationError(
                f"{what} is {format.name}, which takes "
                f"{'integers' if format.is_integer else 'floats'}, "
                f"but `{program.name}` returns a {field.type} for it"
            )
        check_blend(what, blends[index], format, second is not None)
        outputs.append(Output(format, second is not None, blends[index]))
    return tuple(outputs)


class Variant:
    """The routines of one tier, and the part of a draw's record that never changes."""

    def __init__(
        self,
        description: Description,
        context: PassContext,
        draw: DrawContext,
        blend_rows: Rows,
        is_specialised: bool,
    ) -> None:
        self.description, self._blend_rows = description, blend_rows
        depth = FORMATS[context.depth_format] if context.depth_format else None
        outputs = _outputs(description, [FORMATS[name] for name in context.color_formats])
        on_table = tuple(output._replace(blend=None) for output in outputs)
        self.table_mergers = [
            merge_by_table(format=o.format) for o in outputs if not is_specialised
        ]
        outputs = outputs if is_specialised else on_table

        shape, samples = _shape(description), context.samples
        varyings = VaryingLayout.of(description.fragment, shape is Shape.POINT)
        vertex_key = VertexKey(description.vertex, draw.textures[0], draw.per_instance, varyings)
        fragment_key = FragmentKey(
            description.fragment,
            draw.textures[-1] if description.fragment else (),
            varyings,
            samples,
            depth,
            _tests(description, depth, context),
            has_sample_mask=~description.sample_mask & (1 << samples) - 1 != 0,
            alpha_to_coverage=description.blend.alpha_to_coverage,
            outputs=on_table if context.is_deferred else outputs,
            is_deferred=context.is_deferred,
        )
        self._geometry_routines = {
            "shade_vertices": shade_vertices(key=vertex_key),
            "cull": cull(shape=shape, samples=samples),
            "project_clipped": project_clipped(),
            "rasterize": rasterize(shape=shape, samples=samples),
        }
        self._fragment_routines = {"shade_fragments": shade_fragments(key=fragment_key)}
        self.fragment_bytes = 0
        if context.is_deferred:
            self._fragment_routines["merge_deferred"] = merge_deferred(
                outputs=outputs, samples=samples
            )
            self.fragment_bytes = fragment_bytes(outputs, samples)

        state = description.depth_stencil
        self._template = _Draw(
            **{name: routine.address for name, routine in self._fragment_routines.items()},
            blend_rows=address_of(blend_rows),
            stencil_reference=state.stencil_reference,
            stencil_read_mask=state.stencil_read_mask,
            stencil_write_mask=state.stencil_write_mask,
            sample_mask=description.sample_mask,
            fragment_arguments=DRAW.itemsize + vertex_argument_bytes(description.vertex),
        )
        self._set_geometry(self._template.geometry, shape, varyings)
        self._set_bias(self._template.geometry, depth, context.reversed_z)
        self._last: tuple[Any, bytes] = (None, b"")

    def _set_geometry(self, geometry: Any, shape: Shape, varyings: VaryingLayout) -> None:
        topology, rasterizer = self.description.topology, self.description.rasterizer
        for name, routine in self._geometry_routines.items():
            setattr(geometry, name, routine.address)
        geometry.corners, geometry.step = topology.corners, topology.step
        geometry.is_wireframe = shape is Shape.WIREFRAME
        geometry.vertex_words = varyings.vertex_words
        geometry.no_perspective_start = varyings.no_perspective_start
        geometry.flat_start = varyings.flat_start
        geometry.clip_planes = ALL_PLANES & ~DEPTH_PLANES if rasterizer.depth_clamp else ALL_PLANES
        geometry.front_sign = front = 1 if rasterizer.front_face is FrontFace.CW else -1
        geometry.cull_sign = {Cull.NONE: 0, Cull.FRONT: front, Cull.BACK: -front}[rasterizer.cull]

    def _set_bias(self, geometry: Any, depth: Format | None, reversed_z: bool) -> None:
        if depth is None:
            return
        rasterizer, away = self.description.rasterizer, -1 if reversed_z else 1
        if depth.is_normalized:
            geometry.bias_constant = away * rasterizer.depth_bias / depth.max_code(0)
        else:
            geometry.bias_by_magnitude = away * rasterizer.depth_bias * 2.0**-23
        geometry.bias_by_slope = away * rasterizer.depth_bias_slope_scale
        limit = away * rasterizer.depth_bias_clamp
        geometry.bias_range = (limit if limit < 0 else -math.inf, limit if limit > 0 else math.inf)

    def record(self, dynamic: DynamicState, block_counter: int) -> bytes:
        """A draw's record, up to its arguments."""
        wanted, (made_for, record) = (dynamic, block_counter), self._last
        if wanted != made_for:
            draw = _Draw.from_buffer_copy(self._template)
            _set_viewport(draw.geometry, dynamic)
            draw.blend_constant = dynamic.blend_constant
            if dynamic.stencil_reference is not None:
                draw.stencil_reference = dynamic.stencil_reference
            draw.sample_counter, draw.block_counter = dynamic.sample_counter, block_counter
            self._last = wanted, (record := bytes(draw))
        return record


def _set_viewport(geometry: Any, dynamic: DynamicState) -> None:
    x, y, width, height, min_depth, max_depth = dynamic.viewport
    geometry.guard = guard_band(width), guard_band(height)
    geometry.scale_subpixel = width / 2 * SUBPIXELS, -height / 2 * SUBPIXELS
    geometry.centre_subpixel = (x + width / 2) * SUBPIXELS, (y + height / 2) * SUBPIXELS
    geometry.depth_offset, geometry.depth_scale = min_depth, max_depth - min_depth
    geometry.depth_range = min(min_depth, max_depth), max(min_depth, max_depth)
    # With a guard band nothing is clipped to the viewport, so it is a scissor too.
    sides = [math.ceil(side - 0.5) for side in (x, y, x + width, y + height)]
    firsts, ends = (
        map(max, sides[:2], dynamic.scissor[:2]),
        map(min, sides[2:], dynamic.scissor[2:]),
    )
    geometry.scissor = (*firsts, *(end - 1 for end in ends))
