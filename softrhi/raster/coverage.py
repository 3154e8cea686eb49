"""Lists the 4x4 blocks that a page of primitives covers in one tile, with a mask for each sample.

Masks are found for 16 blocks at once, one to a lane, by stepping the edges over the 16 pixels. For
small primitives the lanes are the page's primitives, and for a large one they are its own blocks.
Neither has a branch that depends on a pixel.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from softrhi.jit.flow import Variable, branch, count_up, each_set_bit, when
from softrhi.jit.lanes import (
    F64,
    I32,
    LANES,
    U8,
    U16,
    U32,
    Value,
    bitmask,
    clamp,
    constant,
    count_ones,
    floor,
    fma,
    lane_index,
    maximum,
    minimum,
    select,
    trailing_zeros,
)
from softrhi.jit.memory import ALIGNMENT, ROW, Pointer, Record, spill, stack_array
from softrhi.jit.routines import routine
from softrhi.raster.culling import box_field
from softrhi.raster.interpolation import store_planes
from softrhi.raster.records import (
    COVERAGE,
    EDGE_SHIFT,
    GEOMETRY_STATE,
    LISTED_BLOCKS,
    PAGE,
    SUBPIXEL_BITS,
    SUBPIXELS,
)
from softrhi.raster.shapes import Box, Edge, Primitives, Shape
from softrhi.texel.tiles import BLOCK_SHIFT, BLOCK_SIZE, BLOCKS_ACROSS, TILE_SHIFT, TILE_SIZE

FULL = 0xFFFF
_SATURATED = 2.0**30  # an edge that starts beyond this keeps its sign across the tile
_SMALL = 2  # blocks a side


class _PixelEdge(NamedTuple):
    """An edge in whole pixels. `c` has its value at the tile's first pixel for each sample."""

    a: Value
    b: Value
    c: Sequence[Value]


def _in_pixels(edge: Edge, sample_offsets: Sequence[tuple[int, int]]) -> _PixelEdge:
    """Steps are whole pixels, so the low 8 bits can never change the sign, and 32 bits do."""
    exact = [fma(edge.a.to(F64), x, fma(edge.b.to(F64), y, edge.c)) for x, y in sample_offsets]
    shed = [clamp(floor(c * (1 / SUBPIXELS)), -_SATURATED, _SATURATED).to(I32) for c in exact]
    return _PixelEdge(edge.a, edge.b, shed)


def _block_masks(edges: Sequence[_PixelEdge], sample: int, x: Value, y: Value) -> Value:
    """The covered pixels of the blocks whose first pixels are (x, y)."""
    last = BLOCK_SIZE - 1
    row_ends = [edge.a * (x + last) + edge.b * (y + last) + edge.c[sample] for edge in edges]
    outside = constant(0, U32)
    for _ in range(BLOCK_SIZE):
        values = row_ends
        for _ in range(BLOCK_SIZE):
            outside = outside << 1 | reduce(or_, values).view(U32) >> 31
            values = [value - edge.a for value, edge in zip(values, edges, strict=True)]
        row_ends = [value - edge.b for value, edge in zip(row_ends, edges, strict=True)]
    return outside.view(I32) ^ FULL


def _box_masks(box: Box, x: Value, y: Value) -> Value:
    """The pixels of those blocks that lie in a box."""

    def run(first: Value, last: Value, bits_each: int) -> Value:
        start, end = (clamp(side, 0, BLOCK_SIZE) * bits_each for side in (first, last + 1))
        return (-1 << start) & ~(-1 << end)

    columns = run(box.left - x, box.right - x, 1) * 0x1111
    return columns & run(box.top - y, box.bottom - y, BLOCK_SIZE)


class _Parked:
    """Rows of vectors in memory, so that a loop can pick one primitive's lane from each."""

    def __init__(self, rows: int, columns: int) -> None:
        self._rows, self._columns = rows, columns
        self._memory = stack_array(I32, LANES * rows * columns)

    def __setitem__(self, row: Value | int, vectors: Sequence[Value]) -> None:
        for column, vector in enumerate(vectors):
            (self._memory + (row * self._columns + column) * LANES).store(vector.splat())

    def lane(self, lane: Value) -> list[list[Value]]:
        first, columns = self._memory + lane, range(self._columns)
        return [[first[(r * len(columns) + c) * LANES] for c in columns] for r in range(self._rows)]


class _BlockList:
    def __init__(self, coverage: Record, samples: int) -> None:
        self.count = Variable(constant(0, I32))
        self.blocks = coverage.at("blocks")
        self.masks = [coverage.at("masks") + s * LISTED_BLOCKS for s in range(samples)]


def _try_small(candidates: _Parked, edges: Sequence[_PixelEdge], pixels: Box) -> Value:
    """Park the number and masks of each of the 2x2 blocks from a box's corner. Give who has any."""
    first = pixels.coarse(BLOCK_SHIFT)
    any_mask = Variable(constant(0, I32).splat())
    with count_up(0, _SMALL**2) as index:
        column, row = first.left + index % _SMALL, first.top + index // _SMALL
        x, y = column * BLOCK_SIZE, row * BLOCK_SIZE
        boxed = _box_masks(pixels, x, y)
        masks = [_block_masks(edges, sample, x, y) & boxed for sample in range(len(edges[0].c))]
        candidates[index] = [row * BLOCKS_ACROSS + column, *masks]
        any_mask.value = reduce(or_, masks, any_mask.value)
    return bitmask(any_mask.value != 0)


def _list_small(out: _BlockList, candidates: Sequence[Sequence[Value]]) -> None:
    """Every candidate is written, and the empty ones are written over."""
    count = out.count.value
    for block, *masks in candidates:
        out.blocks[count] = block.to(U8)
        for stored, mask in zip(out.masks, masks, strict=True):
            stored[count] = mask.to(U16)
        count += (reduce(or_, masks) != 0).to(I32)
    out.count.value = count


def _list_large(
    out: _BlockList, edges: Sequence[_PixelEdge], blocks: Box, scissor: Box, is_whole: Value
) -> None:
    """In each row, the blocks that touch a convex shape are one run."""
    start = out.count.value
    columns = lane_index()
    in_box = bitmask((columns >= blocks.left) & (columns <= blocks.right))
    best_corners = [
        reduce(maximum, c) + (maximum(a, 0) + maximum(b, 0)) * (BLOCK_SIZE - 1) for a, b, c in edges
    ]
    reach = [
        Variable(edge.a * BLOCK_SIZE * columns + (edge.b * BLOCK_SIZE * blocks.top + best))
        for edge, best in zip(edges, best_corners, strict=True)
    ]
    with count_up(blocks.top, blocks.bottom + 1) as row:
        touched = bitmask(reduce(or_, (value.value for value in reach)) >= 0) & in_box
        first = (row * BLOCKS_ACROSS + trailing_zeros(touched)).to(U8)
        (out.blocks + out.count.value).store(columns.to(U8) + first)
        out.count.value += count_ones(touched)
        for value, edge in zip(reach, edges, strict=True):
            value.value += edge.b * BLOCK_SIZE

    is_cut = (scissor.left | scissor.top | ~(scissor.right & scissor.bottom) & TILE_SIZE - 1) != 0
    full = constant(FULL, I32)
    with count_up(start, out.count.value, LANES) as entry:
        block = (out.blocks + entry).load().to(I32)
        x, y = (
            (block & BLOCKS_ACROSS - 1) * BLOCK_SIZE,
            (block >> TILE_SHIFT - BLOCK_SHIFT) * BLOCK_SIZE,
        )
        [boxed] = branch(is_cut, lambda: [_box_masks(scissor, x, y)], lambda: [full])
        masks = branch(
            is_whole,
            lambda: [full] * len(out.masks),
            lambda: [_block_masks(edges, sample, x, y) for sample in range(len(out.masks))],
        )
        for stored, mask in zip(out.masks, masks, strict=True):
            (stored + entry).store((mask & boxed).splat().to(U16))


def _covers_tile(edges: Sequence[_PixelEdge]) -> Value:
    worst = [
        reduce(minimum, c) + (minimum(a, 0) + minimum(b, 0)) * (TILE_SIZE - 1) for a, b, c in edges
    ]
    return reduce(and_, (value >= 0 for value in worst))


def _list_blocks(
    coverage: Record, edges: Sequence[_PixelEdge], pixels: Box, scissor: Box, present: Value
) -> None:
    samples = len(edges[0].c)
    blocks = pixels.coarse(BLOCK_SHIFT)
    present &= bitmask(pixels.is_filled())
    small = bitmask(maximum(blocks.right - blocks.left, blocks.bottom - blocks.top) < _SMALL)
    hits = Variable(present)
    candidates = _Parked(_SMALL**2, 1 + samples)
    large_edges, large_boxes = _Parked(len(edges), 2 + samples), _Parked(1, 5)
    with when(present & small != 0):
        hits.value &= ~small | _try_small(candidates, edges, pixels)
    with when(present & ~small != 0):
        for index, edge in enumerate(edges):
            large_edges[index] = [edge.a, edge.b, *edge.c]
        large_boxes[0] = [*blocks, _covers_tile(edges).to(I32)]

    out = _BlockList(coverage, samples)
    covering = Variable(constant(0, I32))
    with each_set_bit(hits.value) as lane:
        before = out.count.value
        with when(small >> lane & 1 != 0):
            _list_small(out, candidates.lane(lane))
        with when(small >> lane & 1 == 0):
            own_edges = [_PixelEdge(a, b, c) for a, b, *c in large_edges.lane(lane)]
            [[*box, is_whole]] = large_boxes.lane(lane)
            _list_large(out, own_edges, Box(*box), scissor, is_whole != 0)
        coverage.at("ends")[lane] = out.count.value
        covering.value |= (out.count.value != before).to(I32) << lane
    coverage.at("listed")[0] = out.count.value
    coverage.at("covering")[0] = covering.value


def _prefetch_ahead(page: Record, arena: Pointer) -> None:
    """Another core wrote half the pages and vertices, and they lie scattered.

    So while this page is drawn, fetch the next one's vertices, and the page after that.
    """
    with when(page.next != 0):
        following = Record((arena + page.next).address, PAGE)
        for line in range(0, PAGE.itemsize + ALIGNMENT - 1, ALIGNMENT):
            ((arena + following.next).cast(U8) + line).prefetch()
        for entry in range(LANES):
            for corner in range(3):
                (arena + following.at("entries")[ROW * entry + corner]).prefetch()


@routine
def rasterize(page_address: Value, coverage_address: Value, *, shape: Shape, samples: int) -> None:
    """Fill in a COVERAGE record for a page."""
    page, coverage = Record(page_address, PAGE, fixed=True), Record(coverage_address, COVERAGE)
    state = Record(page.draw, GEOMETRY_STATE, fixed=True)
    left, top = coverage.at("tile_pixel")[0], coverage.at("tile_pixel")[1]

    entries: Pointer = page.at("entries")
    *vertices, numbers = entries.gather_rows([constant(ROW * lane, I32) for lane in range(LANES)])
    present = lane_index() < page.count
    offsets = [spill(select(present, corner, entries[0])) for corner in vertices]
    primitives = Primitives.load(shape, coverage.arena, offsets)
    primitives = primitives.moved(left << SUBPIXEL_BITS, top << SUBPIXEL_BITS)

    _prefetch_ahead(page, Pointer(coverage.arena, I32))

    edges, weights = primitives.outline(samples, (numbers.view(U32) >> EDGE_SHIFT).view(I32))
    pixels = primitives.pixels(samples)
    store_planes(coverage, state, primitives, weights, pixels)

    corners = zip(box_field(state, "scissor"), (left, top, left, top), strict=True)
    scissor = Box(*(side - origin for side, origin in corners)).meet(box_field(coverage, "window"))
    pixel_edges = [_in_pixels(edge, shape.sample_offsets(samples)) for edge in edges]
    _list_blocks(coverage, pixel_edges, pixels.meet(scissor), scissor, bitmask(present))
