"""Drops primitives that cannot be seen, 16 at a time, and finds the tiles of the others."""

from functools import reduce
from operator import and_, or_

from softrhi.jit.flow import count_up
from softrhi.jit.lanes import F64, I32, LANES, U32, Value, select
from softrhi.jit.memory import Record
from softrhi.jit.routines import routine
from softrhi.raster.projection import NOT_FINITE, UNPROJECTED
from softrhi.raster.records import CULLED, GEOMETRY_SCRATCH, GEOMETRY_STATE, NEEDS_CLIPPING
from softrhi.raster.shapes import Box, Primitives, Shape
from softrhi.texel.tiles import TILE_SHIFT


def box_field(record: Record, field: str) -> Box:
    return Box(*(record.at(field)[side] for side in range(4)))


def _tile_box(state: Record, primitives: Primitives, samples: int) -> Value:
    pixels = primitives.pixels(samples).meet(box_field(state, "scissor"))
    visible = pixels.is_filled()
    if primitives.shape.has_faces:
        area = primitives.area()
        visible &= (area != 0) & (area * state.cull_sign.to(F64) <= 0)
    tiles = reduce(or_, (side << 8 * byte for byte, side in enumerate(pixels.coarse(TILE_SHIFT))))

    outside = [select(corner.x == UNPROJECTED, corner.y, 0) for corner in primitives.corners]
    any_outside, all_outside = reduce(or_, outside), reduce(and_, outside)
    hopeless = (all_outside | any_outside & NOT_FINITE) != 0
    unprojected = select(hopeless, CULLED, NEEDS_CLIPPING)
    return select(any_outside == 0, select(visible, tiles, CULLED), unprojected).view(U32)


@routine
def cull(
    draw: Value, work: Value, arena: Value, start: Value, end: Value, *, shape: Shape, samples: int
) -> None:
    """Fill in the scratch's `boxes` from its `corners`, for the primitives in a range."""
    state = Record(draw, GEOMETRY_STATE, fixed=True)
    scratch = Record(work, GEOMETRY_SCRATCH)
    with count_up(start.to(I32), end.to(I32), LANES) as first:
        corners = scratch.at("corners") + first * 3
        vertices = [[corners[3 * lane + corner] for lane in range(LANES)] for corner in range(3)]
        primitives = Primitives.load(shape, arena, vertices)
        (scratch.at("boxes") + first).store(_tile_box(state, primitives, samples))
