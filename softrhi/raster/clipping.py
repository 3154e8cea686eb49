"""Homogeneous clipping of the rare primitive that crosses the guard band or a depth plane.

An edge is always cut from its inner end, by the same planes in the same order. So two triangles
that share it get the same new vertex, and no crack opens.
"""

from typing import Any

import numpy as np

from softrhi.jit.lanes import LANES
from softrhi.jit.numba_support import address, array_at, call, elements, native, wide
from softrhi.raster.projection import SMALLEST_W, plane_distances
from softrhi.raster.records import POSITION_WORDS

_plane_distances = native(plane_distances)
_PLANES = 7


@native
def _distance(state: Any, vertex: Any, plane: int) -> Any:
    guard = elements(state.guard)
    return _plane_distances(vertex[0], vertex[1], vertex[2], vertex[3], guard[0], guard[1])[plane]


@native
def _cut(state: Any, inner: Any, outer: Any, plane: int, new: Any) -> None:
    """Both ends are weighted, so that the nearer one keeps its precision if the other is huge."""
    inside, outside = _distance(state, inner, plane), -_distance(state, outer, plane)
    for part in range(6):
        new[part] = (inner[part] * outside + outer[part] * inside) / (inside + outside)
    if plane == 0:
        new[3] = SMALLEST_W
    elif plane <= 2:
        new[2] = new[3] * (plane - 1)
    else:
        axis, is_positive = divmod(plane - 3, 2)
        new[axis] = (2 * is_positive - 1) * elements(state.guard)[axis] * new[3]


@native
def _clip_to_plane(state: Any, plane: int, source: Any, count: int, result: Any) -> int:
    """One step of Sutherland and Hodgman's. A line has no edge from its end back to its start."""
    kept = 0
    for index in range(count):
        vertex, following = source[index], source[(index + 1) % count]
        is_inside = _distance(state, vertex, plane) >= 0
        if is_inside and kept < LANES:
            for part in range(6):
                result[kept, part] = vertex[part]
            kept += 1
        crosses = is_inside != (_distance(state, following, plane) >= 0)
        if crosses and kept < LANES and (state.corners == 3 or index == 0):
            inner, outer = (vertex, following) if is_inside else (following, vertex)
            _cut(state, inner, outer, plane, result[kept])
            kept += 1
    return kept


@native
def _write_varyings(state: Any, arena: int, corners: Any, weights: Any, vertex: int) -> None:
    """`weights` has those of corners 1 and 2 with perspective, then without."""
    values, bits = array_at(arena, np.float32), array_at(arena, np.int32)
    for word in range(POSITION_WORDS, state.vertex_words):
        bits[vertex + word] = bits[corners[0] + word]
        if word < state.flat_start:
            first = total = np.float64(values[corners[0] + word])
            for corner in range(1, 3):
                if values[corners[corner] + word] != first:
                    weight = weights[corner - 1 + 2 * (word >= state.no_perspective_start)]
                    total += weight * (values[corners[corner] + word] - first)
            values[vertex + word] = total


@native
def clip(scratch: Any, state: Any, arena: int, primitive: int) -> int:
    """Write what is left of a primitive as new vertices at `scratch.used`, and give their count."""
    corners = array_at(address(elements(scratch.corners)) + 12 * primitive, np.int32)
    polygon, spare = scratch.polygon[0], scratch.polygon[1]
    for corner in range(3):
        slot = (corners[corner] - scratch.first_vertex) // state.vertex_words
        for axis in range(4):
            polygon[corner, axis] = scratch.clip_position[axis, slot]
        polygon[corner, 4], polygon[corner, 5] = corner == 1, corner == 2
    w1, w2 = polygon[1, 3], polygon[2, 3]

    count = wide(state.corners)
    for plane in range(_PLANES):
        if state.clip_planes >> plane & 1:
            count = _clip_to_plane(state, plane, polygon, count, spare)
            polygon, spare = spare, polygon
    if count < state.corners:
        return 0

    for index in range(count):
        for axis in range(4):
            scratch.polygon_position[axis, index] = polygon[index, axis]
    positions = address(elements(scratch.polygon_position))
    call(state.project_clipped, (address(state), positions, arena + 4 * scratch.used))
    for index in range(count):
        w, weight1, weight2 = polygon[index, 3], polygon[index, 4], polygon[index, 5]
        weights = weight1, weight2, weight1 * w1 / w, weight2 * w2 / w
        _write_varyings(state, arena, corners, weights, scratch.used + index * state.vertex_words)
    return count
