"""Filling in the GEOMETRY_STATE of a draw's record, which is all that the rasterizer reads."""

import math
from typing import Any

from softrhi.device.pipelines.contexts import DynamicState
from softrhi.device.pipelines.pipeline import Description
from softrhi.pipeline.varyings import VaryingLayout
from softrhi.raster.projection import ALL_PLANES, DEPTH_PLANES, REST_BITS, guard_band
from softrhi.raster.records import SUBPIXELS
from softrhi.raster.shapes import Shape
from softrhi.state.formats import Format
from softrhi.state.rasterizer import Cull, Fill, FrontFace, RasterizerState


def shape_of(description: Description) -> Shape:
    if description.topology.corners < 3:
        line = Shape.RECTANGULAR_LINE if description.rasterizer.rectangular_lines else Shape.LINE
        return Shape.POINT if description.topology.corners == 1 else line
    if description.rasterizer.fill is Fill.WIREFRAME:
        return Shape.WIREFRAME
    if description.rasterizer.conservative:
        return Shape.CONSERVATIVE
    return Shape.UNSNAPPED if description.rasterizer.unsnapped_interpolation else Shape.TRIANGLE


def set_primitives(geometry: Any, description: Description, varyings: VaryingLayout) -> None:
    topology, rasterizer = description.topology, description.rasterizer
    shape = shape_of(description)
    geometry.corners, geometry.step = topology.corners, topology.step
    geometry.is_wireframe = shape is Shape.WIREFRAME
    geometry.rest_bits = REST_BITS if shape is Shape.UNSNAPPED else 0
    geometry.vertex_words = varyings.vertex_words
    geometry.no_perspective_start = varyings.no_perspective_start
    geometry.flat_start = varyings.flat_start
    geometry.clip_planes = ALL_PLANES & ~DEPTH_PLANES if rasterizer.depth_clamp else ALL_PLANES
    geometry.front_sign = front = 1 if rasterizer.front_face is FrontFace.CW else -1
    geometry.cull_sign = {Cull.NONE: 0, Cull.FRONT: front, Cull.BACK: -front}[rasterizer.cull]


def set_bias(geometry: Any, rasterizer: RasterizerState, depth: Format, reversed_z: bool) -> None:
    geometry.is_biased = True
    away = -1 if reversed_z else 1
    if depth.is_normalized:
        # One float32 rounding more, so that a step always changes the code, even at a tie.
        steps = rasterizer.depth_bias / depth.max_code(0)
        geometry.bias_constant = away * (steps and steps + math.copysign(2.0**-24, steps))
    else:
        geometry.bias_by_magnitude = away * rasterizer.depth_bias * 2.0**-23
    geometry.bias_by_slope = away * rasterizer.depth_bias_slope_scale
    limit = away * rasterizer.depth_bias_clamp
    geometry.bias_range = (limit if limit < 0 else -math.inf, limit if limit > 0 else math.inf)


def set_viewport(geometry: Any, dynamic: DynamicState) -> None:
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
