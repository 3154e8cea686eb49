"""Files primitives under the tiles that they touch.

Each chunk has its own bins, which are linked lists of pages. So workers share nothing, a bin never
overflows, and reading the chunks in order gives submission order.
"""

from typing import Any

import numpy as np

from softrhi.jit.lanes import LANES
from softrhi.jit.numba_support import address, array_at, elements, inlined, native, record_at, wide
from softrhi.jit.pacing import spend
from softrhi.raster.records import EDGE_SHIFT, PAGE, SUBPIXELS
from softrhi.texel.tiles import TILE_SIZE

_PAGE_WORDS = PAGE.itemsize // 4
_TILE_SUBPIXELS = TILE_SIZE * SUBPIXELS
_MARGIN = 2 * SUBPIXELS  # lines and conservative triangles reach past their corners


@native
def _add_page(scratch: Any, arena: int, draw: int, tile: int) -> Any:
    ends = array_at(scratch.bins + 8 * tile, np.int32)
    if ends[1] == 0:
        ends[0] = scratch.used
    else:
        record_at(arena + 4 * ends[1], PAGE).next = scratch.used
    ends[1] = scratch.used
    scratch.used += _PAGE_WORDS
    page = record_at(arena + 4 * ends[1], PAGE)
    page.draw, page.count, page.next = draw, 0, 0
    return page


@inlined
def _append(scratch: Any, arena: int, draw: int, tile: int, entry: Any) -> None:
    last = array_at(scratch.bins, np.int32)[2 * tile + 1]
    page = record_at(arena + 4 * last, PAGE)
    if last == 0 or page.count == LANES or page.draw != draw:
        page = _add_page(scratch, arena, draw, tile)
    words, count = elements(page.entries), page.count
    for word in range(4):
        words[4 * count + word] = entry[word]
    page.count = count + 1


@native
def _columns_in_row(arena: int, entry: Any, row: int, rest_bits: int) -> tuple[int, int]:
    """The first and last tile that the primitive's outline reaches in one row of tiles."""
    words = array_at(arena, np.int32)
    top, bottom = row * _TILE_SUBPIXELS - _MARGIN, (row + 1) * _TILE_SUBPIXELS + _MARGIN
    left, right = 1e9, -1e9
    for corner in range(3):
        start, end = entry[corner], entry[(corner + 1) % 3]
        x0, y0 = words[start] >> rest_bits, words[start + 1] >> rest_bits
        x1, y1 = words[end] >> rest_bits, words[end + 1] >> rest_bits
        if min(y0, y1) <= bottom and max(y0, y1) >= top:
            slope = (x1 - x0) / (y1 - y0) if y0 != y1 else 0.0
            from_start = x0 + (min(max(y0, top), bottom) - y0) * slope
            from_end = x1 + (min(max(y1, top), bottom) - y1) * slope
            left, right = min(left, from_start, from_end), max(right, from_start, from_end)
    return int((left - _MARGIN) / _TILE_SUBPIXELS), int((right + _MARGIN) / _TILE_SUBPIXELS)


@native
def _bin_in_box(job: Any, scratch: Any, state: Any, box: int, entry: Any) -> None:
    left, top, right, bottom = box & 0xFF, box >> 8 & 0xFF, box >> 16 & 0xFF, box >> 24
    # A long diagonal would otherwise cost the square of its length.
    follow_outline = min(right - left, bottom - top) > 1 and state.corners > 1
    for row in range(top, bottom + 1):
        first, last = left, right
        if follow_outline:
            first, last = _columns_in_row(job.arena, entry, row, state.rest_bits)
        for column in range(max(first, left), min(last, right) + 1):
            _append(scratch, job.arena, address(state), row * job.tiles_across + column, entry)
    spend(scratch.pace, job.fault, bottom - top + 1)
    if job.fault.count != 0:
        scratch.limit = 0  # which ends the chunk


@inlined
def bin_primitive(job: Any, scratch: Any, state: Any, slot: int, index: int, sides: int) -> None:
    """Bin the primitive in a slot of the scratch. `sides` has a bit for each wireframe side."""
    corners, box = elements(scratch.corners), wide(elements(scratch.boxes)[slot])
    a, b, c = corners[3 * slot], corners[3 * slot + 1], corners[3 * slot + 2]
    if state.is_wireframe:
        for side in range(3):
            if sides >> side & 1:
                numbered = np.int32(index | side << EDGE_SHIFT)
                _bin_in_box(job, scratch, state, box, (a, b, c, numbered))
    elif box & 0xFFFF == box >> 16:
        tile = (box >> 24) * job.tiles_across + (box & 0xFF)
        _append(scratch, job.arena, address(state), tile, (a, b, c, np.int32(index)))
    else:
        _bin_in_box(job, scratch, state, box, (a, b, c, np.int32(index)))
