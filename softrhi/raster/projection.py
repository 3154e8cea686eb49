"""From clip space to snapped pixels.

Coordinates stay within a guard band of 2^14 pixels round the viewport's centre. So differences take
23 bits with their subpixels, and an edge function moves by less than 2^30 across a tile.
"""

import math
from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

from softrhi.jit.lanes import F32, F64, I32, LANES, Value, clamp, fma, round_to_integer, select
from softrhi.jit.memory import Pointer, Record
from softrhi.jit.routines import routine
from softrhi.raster.records import GEOMETRY_STATE

GUARD_PIXELS = 1 << 14
SMALLEST_W = 2.0**-100
ALL_PLANES, DEPTH_PLANES = 0b1111111, 0b110
NOT_FINITE = ALL_PLANES + 1
UNPROJECTED = -(1 << 31)  # the x of a vertex outside some plane; its y then has a bit for each
REST_BITS = 6  # a coordinate takes 25 of its word's bits
_REST_STEPS = 1 << REST_BITS - 1  # in a subpixel


def split(word: Value) -> tuple[Value, Value]:
    """A coordinate that `keeps_rest` gave: its subpixel, and what snapping took from it."""
    return word >> REST_BITS, ((word & 2 * _REST_STEPS - 1) - _REST_STEPS).to(F64) / _REST_STEPS


def guard_band(viewport_pixels: float) -> float:
    """A power of two, so that float32 and float64 agree on which side of it a vertex is."""
    return math.ldexp(0.5, math.frexp(2 * GUARD_PIXELS / max(viewport_pixels, 1))[1])


def plane_distances(x: Any, y: Any, z: Any, w: Any, guard_x: Any, guard_y: Any) -> tuple[Any, ...]:
    """Negative outside each clip plane. This runs both on lanes and in Numba."""
    reach_x, reach_y = guard_x * w, guard_y * w
    return w - SMALLEST_W, z, w - z, reach_x + x, reach_x - x, reach_y + y, reach_y - y


def _snap(state: Record, clip_position: Sequence[Value], keeps_rest: bool) -> list[Value]:
    *xy, z, w = clip_position
    snapped = []
    for axis, coordinate in enumerate(xy):
        guard = state.at("guard")[axis]
        device = clamp(coordinate / w, -guard, guard)
        subpixel = fma(device, state.at("scale_subpixel")[axis], state.at("centre_subpixel")[axis])
        word = round_to_integer(subpixel)
        if keeps_rest:
            rest = round_to_integer((subpixel - word.to(F32)) * _REST_STEPS)
            word = word << REST_BITS | rest + _REST_STEPS
        snapped.append(word.view(F32))
    return [*snapped, fma(z / w, state.depth_scale, state.depth_offset), 1 / w]


def project(state: Record, clip_position: Sequence[Value], keeps_rest: bool) -> list[Value]:
    """The four words that start a vertex."""
    guard = state.at("guard")
    x, y, z, w = clip_position
    distances = plane_distances(x, y, z, w, guard[0], guard[1])
    outside = reduce(or_, (select(d < 0, 1 << plane, 0) for plane, d in enumerate(distances)))
    finite = reduce(and_, (abs(part) < math.inf for part in clip_position))
    outside = select(finite, outside & state.clip_planes, NOT_FINITE)
    x, y, *rest = _snap(state, clip_position, keeps_rest)
    x = select(outside == 0, x.view(I32), UNPROJECTED)
    y = select(outside == 0, y.view(I32), outside)
    return [x.view(F32), y.view(F32), *rest]


@routine
def project_clipped(
    draw: Value, polygon_position: Value, vertices: Value, *, keeps_rest: bool
) -> None:
    """Project a clipped polygon. Rounding may leave it a hair outside, so nothing is tested."""
    state = Record(draw, GEOMETRY_STATE, fixed=True)
    position = [(Pointer(polygon_position, F32) + axis * LANES).load() for axis in range(4)]
    Pointer(vertices, F32).scatter_rows(state.vertex_words, _snap(state, position, keeps_rest))
