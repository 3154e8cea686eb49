"""A pipeline, less its blend state, compiled for a pass's targets and a draw's textures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from softrhi.device.pipelines.contexts import DrawContext, DynamicState, PassContext
from softrhi.device.pipelines.geometry import set_bias, set_primitives, set_viewport, shape_of
from softrhi.device.pipelines.outputs import pair_outputs
from softrhi.device.pipelines.pipeline import Description
from softrhi.jit.memory import structure
from softrhi.jit.routines import Routine
from softrhi.limits import MAX_TARGETS
from softrhi.merger.depth_stencil import Tests
from softrhi.merger.merge import merge_by_table
from softrhi.merger.records import DEPTH_SURFACE, DRAW, STENCIL_SURFACE
from softrhi.pipeline.arguments import vertex_argument_bytes
from softrhi.pipeline.fragment import shade_fragments
from softrhi.pipeline.fragment_key import FragmentKey, Output, colors_by_location
from softrhi.pipeline.output import fragment_bytes, merge_deferred
from softrhi.pipeline.pruning import without_outputs
from softrhi.pipeline.varyings import VaryingLayout
from softrhi.pipeline.vertex import VertexKey, shade_vertices
from softrhi.raster.coverage import rasterize
from softrhi.raster.culling import cull
from softrhi.raster.projection import project_clipped
from softrhi.raster.shapes import Shape
from softrhi.shader.program import Program
from softrhi.state.blend import TargetBlend
from softrhi.state.formats import FORMATS, Format
from softrhi.state.lazy import cached_property

_Draw = structure(DRAW)


def _tests(description: Description, depth: Format | None, context: PassContext) -> Tests:
    if depth is None:
        return Tests()
    state = description.depth_stencil
    compare = state.depth_compare.literal(context.reversed_z)
    tests = Tests(compare, state.depth_write) if depth.depth else Tests()
    if depth.stencil:
        front, back = (
            replace(face, compare=face.compare.literal(context.reversed_z))
            for face in (state.stencil_front, state.stencil_back)
        )
        tests = replace(tests, front=front, back=back)
    if "stencil" in context.read_only:
        tests = replace(tests.read_only(), depth_write=tests.depth_write)
    return replace(tests, depth_write=False) if "depth" in context.read_only else tests


def _pruned(description: Description, outputs: Sequence[Output]) -> Program | None:
    """The fragment shader, less the colours that go nowhere."""
    program = description.fragment
    if program is None:
        return None
    colors = colors_by_location(program.outputs)
    used = {source for output in outputs for source in output.sources}
    if description.alpha_to_coverage:
        used.add(colors[min(colors)][0])
    return without_outputs(program, {part for parts in colors.values() for part in parts} - used)


class Variant:
    """The routines, and the part of a draw's record, that every blend state shares."""

    def __init__(
        self,
        description: Description,
        context: PassContext,
        draw: DrawContext,
        masked: frozenset[int],
    ) -> None:
        self.description, self.context, self.draw = description, context, draw
        depth = FORMATS[context.depth_format] if context.depth_format else None
        paired = pair_outputs(description.fragment, context.color_formats)
        self.outputs = tuple(output for output in paired if output.target not in masked)
        fragment = _pruned(description, self.outputs)

        shape, samples = shape_of(description), context.samples
        is_traced = context.instruments.is_traced
        biases = description.rasterizer.depth_bias, description.rasterizer.depth_bias_slope_scale
        is_biased = any(biases) and shape.has_faces and depth is not None
        varyings = VaryingLayout.of(fragment, shape is Shape.POINT, is_traced)
        vertex_key = VertexKey(
            description.vertex,
            draw.textures[0],
            draw.inputs.per_instance,
            draw.inputs.formats,
            varyings,
            keeps_rest=shape is Shape.UNSNAPPED,
        )
        self.geometry_routines = {
            "shade_vertices": shade_vertices(key=vertex_key),
            "cull": cull(shape=shape, samples=samples),
            "project_clipped": project_clipped(keeps_rest=vertex_key.keeps_rest),
            "rasterize": rasterize(shape=shape, samples=samples),
        }
        self._key = FragmentKey(
            fragment,
            draw.textures[-1] if fragment else (),
            varyings,
            samples,
            depth,
            _tests(description, depth, context),
            is_biased=is_biased,
            has_sample_mask=is_traced or ~description.sample_mask & (1 << samples) - 1 != 0,
            alpha_to_coverage=description.alpha_to_coverage,
            outputs=self.outputs,
            is_deferred=context.is_deferred,
            instruments=context.instruments,
        )
        self.fragment_bytes = fragment_bytes(self.outputs, samples) if context.is_deferred else 0
        surfaces = [output.target for output in self.outputs]
        surfaces += [DEPTH_SURFACE] * self._key.tests.depth_write
        surfaces += [STENCIL_SURFACE] * self._key.tests.uses_stencil
        self.written = sum(1 << surface for surface in surfaces)

        state = description.depth_stencil
        self._template = _Draw(
            stencil_reference=state.stencil_reference,
            stencil_read_mask=state.stencil_read_mask,
            stencil_write_mask=state.stencil_write_mask,
            sample_mask=description.sample_mask,
            fragment_arguments=DRAW.itemsize + vertex_argument_bytes(description.vertex),
        )
        geometry = self._template.geometry
        for name, routine in self.geometry_routines.items():
            setattr(geometry, name, routine.address)
        set_primitives(geometry, description, varyings)
        if draw.inputs.lists_strips:
            geometry.step = description.topology.corners
        if depth and is_biased:
            set_bias(geometry, description.rasterizer, depth, context.reversed_z)
        self._last: tuple[DynamicState | None, Any] = (None, None)

    def fragment_routines(self, blends: Sequence[TargetBlend | None]) -> dict[str, Routine]:
        """By their fields of a TIER record."""
        key = self._key
        outputs = tuple(each._replace(blend=blends[each.target]) for each in self.outputs)
        if not key.is_deferred:
            return {"shade_fragments": shade_fragments(key=replace(key, outputs=outputs))}
        merge = merge_deferred(outputs=outputs, samples=key.samples, instruments=key.instruments)
        return {"shade_fragments": shade_fragments(key=key), "merge_deferred": merge}

    @cached_property
    def table_tier(self) -> tuple[dict[str, Routine], list[Routine]]:
        """The fragment routines that read the table, and each target's merger."""
        mergers = [merge_by_table(format=output.format) for output in self.outputs]
        return self.fragment_routines([None] * MAX_TARGETS), mergers

    def record(self, dynamic: DynamicState) -> Any:
        """A new DRAW record, which lacks only its blend state."""
        made_for, draw = self._last
        if dynamic != made_for:
            draw = _Draw.from_buffer_copy(self._template)
            set_viewport(draw.geometry, dynamic)
            draw.blend_constant, draw.query = dynamic.blend_constant, dynamic.query
            if dynamic.stencil_reference is not None:
                draw.stencil_reference = dynamic.stencil_reference
            self._last = dynamic, draw
        return _Draw.from_buffer_copy(draw)
