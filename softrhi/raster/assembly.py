"""Turns ranges of indices into a list of vertices to shade and the corners of each primitive."""

from typing import Any

import numpy as np

from softrhi.jit.lanes import LANES
from softrhi.jit.numba_support import address, array_at, elements, native, record_at, wide
from softrhi.raster.records import GEOMETRY_STATE, RANGE, SEEN_VERTICES

_RANGE_BYTES = RANGE.itemsize


@native
def find_range(job: Any, primitive: int) -> int:
    """The address of the range that holds a primitive."""
    low, high = 0, job.range_count - 1
    while low < high:
        middle = (low + high) // 2
        if record_at(job.ranges + middle * _RANGE_BYTES, RANGE).end <= primitive:
            low = middle + 1
        else:
            high = middle
    return int(job.ranges + low * _RANGE_BYTES)


@native
def _list_run(scratch: Any, lowest: int, count: int) -> None:
    listed = array_at(address(elements(scratch.vertex_index)) + 4 * scratch.vertex_count, np.uint32)
    for step in range(count):
        listed[step] = lowest + step
    scratch.vertex_count += count


@native
def _list_vertices(scratch: Any, words: int, source: Any, first: int, count: int, out: Any) -> None:
    """List the vertices of `count` indices, and write where each will be in the arena."""
    base, start = scratch.first_vertex, scratch.vertex_count
    if source.indices == 0:
        for step in range(count):
            out[step] = base + (start + step) * words
        _list_run(scratch, first, count)
        return

    indices = array_at(source.indices + 4 * first, np.uint32)
    if source.index_bytes == 2:
        indices, narrow = elements(scratch.widened), array_at(source.indices + 2 * first, np.uint16)
        for step in range(count):
            indices[step] = narrow[step]
    lowest = highest = indices[0]
    for step in range(count):
        lowest, highest = min(lowest, indices[step]), max(highest, indices[step])
    spread = wide(highest) - wide(lowest) + 1
    if 4 * spread <= 3 * count:  # shading the whole run beats looking each index up
        shift = base + (start - wide(lowest)) * words
        for step in range(count):
            out[step] = shift + wide(indices[step]) * words
        _list_run(scratch, wide(lowest), spread)
        return

    # A direct-mapped cache. It is never cleared: a stale slot fails the check against the list.
    listed, seen, end = elements(scratch.vertex_index), elements(scratch.seen), start
    for step in range(count):
        index = indices[step]
        slot = seen[index & (SEEN_VERTICES - 1)]
        is_new = (slot < start) | (slot >= end) | (listed[slot] != index)
        slot += (end - slot) * is_new
        listed[end] = index
        seen[index & (SEEN_VERTICES - 1)] = slot
        out[step] = base + slot * words
        end += is_new
    scratch.vertex_count = end


@native
def _assemble_instance(scratch: Any, state: Any, source: Any, first: int, count: int) -> None:
    """Add `count` primitives of one instance, from its primitive `first` on."""
    done = scratch.primitive_count
    corners = array_at(address(elements(scratch.corners)) + 12 * done, np.int32)
    is_triangle_list = state.step == 3
    places = corners if is_triangle_list else elements(scratch.unexpanded)
    indices = (count - 1) * state.step + state.corners
    _list_vertices(
        scratch, state.vertex_words, source, source.first + first * state.step, indices, places
    )
    if not is_triangle_list:  # lines and points repeat their last corner
        for step in range(count):
            at = step * state.step
            flip = (first + step) & 1 if state.corners == 3 else 0  # strips keep their winding
            corners[3 * step] = places[at]
            corners[3 * step + 1 + flip] = places[at + min(1, state.corners - 1)]
            corners[3 * step + 2 - flip] = places[at + state.corners - 1]
    numbers = elements(scratch.primitive_index)
    for step in range(count):
        numbers[done + step] = first + step
    scratch.primitive_count += count


@native
def pad_corners(scratch: Any, start: int, end: int) -> None:
    """Culling reads whole vectors, so the lanes past the last primitive need real vertices."""
    corners = elements(scratch.corners)
    for corner in range(3 * end, 3 * (end + (start - end) % LANES)):
        corners[corner] = scratch.first_vertex


@native
def assemble(scratch: Any, start: int, end: int) -> None:
    """Assemble the primitives of the pass from `start`, until `end` or until the draw changes."""
    draw = record_at(scratch.range, RANGE).draw
    state = record_at(draw, GEOMETRY_STATE)
    scratch.vertex_count = scratch.primitive_count = 0
    vertices, instances = elements(scratch.vertex_index), elements(scratch.instance_index)
    position = start
    while position < end:
        source = record_at(scratch.range, RANGE)
        if position == source.end:
            scratch.range += _RANGE_BYTES
            continue
        if source.draw != draw:
            break
        instance, first = divmod(position - source.start, source.primitives)
        count = min(source.primitives - first, end - position)
        listed = scratch.vertex_count
        _assemble_instance(scratch, state, source, first, count)
        for vertex in range(listed, scratch.vertex_count):
            instances[vertex] = source.first_instance + instance
        if source.base_vertex != 0:
            for vertex in range(listed, scratch.vertex_count):
                vertices[vertex] += source.base_vertex
        position += count

    for spare in range(scratch.vertex_count, scratch.vertex_count + LANES):
        vertices[spare], instances[spare] = vertices[0], instances[0]
    pad_corners(scratch, 0, scratch.primitive_count)
