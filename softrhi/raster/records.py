"""The records that the rasterizer's kernels and routines share, and their sizes.

Vertices, bins and pages live in one *arena* of 32-bit words, and refer to each other by word
offset. A vertex is its snapped x and y, its depth and 1/w, and then its varyings.
"""

from enum import IntEnum

from softrhi.jit.lanes import F32, F64, I32, I64, LANES, U8, U16, U32
from softrhi.jit.memory import record_type
from softrhi.jit.watch import PACE
from softrhi.texel.tiles import BLOCKS_IN_TILE

SUBPIXEL_BITS = 8
SUBPIXELS = 1 << SUBPIXEL_BITS
MAX_SAMPLES = 8
POSITION_WORDS = 4  # at the start of each vertex

CHUNK_PRIMITIVES = 16384  # the most that one worker takes at a time
BATCH_CHUNKS = 512

# Culling gives each primitive a box of tiles, one byte each for left, top, right and bottom.
# These two have left > right, so no real box equals them.
CULLED, NEEDS_CLIPPING = 1, 2

EDGE_SHIFT = 30  # a wireframe entry has its edge's number above its primitive index

GEOMETRY_STATE = record_type(
    shade_vertices=I64,  # the addresses of four routines
    cull=I64,
    project_clipped=I64,
    rasterize=I64,
    corners=I32,  # of a primitive
    step=I32,  # indices from one primitive to the next
    is_wireframe=I32,
    rest_bits=I32,  # below the subpixels of a vertex's x and y
    vertex_words=I32,
    no_perspective_start=I32,  # a vertex's varyings are smooth, then no-perspective, then flat
    flat_start=I32,
    clip_planes=I32,  # a bit for each of `plane_distances`
    guard=(F32, 2),  # the guard band, in units of w
    scale_subpixel=(F32, 2),
    centre_subpixel=(F32, 2),
    depth_scale=F32,
    depth_offset=F32,
    depth_range=(F32, 2),
    scissor=(I32, 4),  # left, top, right and bottom pixel, inclusive
    front_sign=F32,  # of a front face's area
    cull_sign=F32,  # of a culled face's area, or 0
    is_biased=I32,
    bias_constant=F32,
    bias_by_magnitude=F32,  # times the power of two below the primitive's largest depth
    bias_by_slope=F32,
    bias_range=(F32, 2),
)

# Consecutive primitives of one draw. The primitives of a pass are numbered through all its ranges.
RANGE = record_type(
    draw=I64,  # the address of a record that starts with a GEOMETRY_STATE
    indices=I64,  # their address, or 0
    index_bytes=I32,  # 2 or 4
    base_vertex=I32,
    first_instance=U32,
    first=I32,
    primitives=I64,  # in each instance
    start=I64,
    end=I64,
)

# Up to 16 primitives of one draw in one tile's bin.
PAGE = record_type(
    entries=(I32, (LANES, 4)),  # three vertices and the primitive's index
    draw=I64,
    count=I32,
    next=I32,
)


class Stage(IntEnum):
    WAITING = 0
    ASSEMBLY = 1
    VERTEX = 2
    CULLING = 3
    BINNING = 4
    CLEAR = 5
    COVERAGE = 6
    FRAGMENT = 7
    SORTING = 8


# One worker's statistics.
TALLY = record_type(
    is_timing=I64,
    last_tick=I64,
    ticks=(I64, len(Stage)),
    covered=I64,  # samples
    shaded=I64,  # runs of the fragment shader
    blended=I64,  # samples
    padding=(I64, 10),  # so that no two workers share a cache line
)

# Any count ends the job. The rest tells Python which shader's loop ran past its budget.
FAULT = record_type(count=I64, draw=I64, loop=I64, in_fragment_shader=I64)

GEOMETRY_JOB = record_type(
    next_chunk=I64,
    is_full=I64,
    watch=I64,
    fault=FAULT,
    ranges=I64,
    range_count=I64,
    start=I64,
    end=I64,
    chunk_primitives=I64,
    tiles_across=I64,
    tiles=I64,
    arena=I64,
    share_words=I64,  # each worker's part of the arena
    limit_words=I64,  # of that part: the rest is slack for one primitive
    target_words=I64,  # beyond this a worker takes no new chunk
    scratch=I64,
    tallies=I64,
    bins=(I32, BATCH_CHUNKS),  # for each chunk, its first and last page in every tile
    clipped=(I64, BATCH_CHUNKS),
    culled=(I64, BATCH_CHUNKS),
    reached=(I64, BATCH_CHUNKS),  # for each chunk, the first primitive that it did not bin
)

FAN = CHUNK_PRIMITIVES + LANES  # the triangles of a clipped polygon go after the chunk's own
SEEN_VERTICES = 1 << 14
_PRIMITIVES = FAN + LANES
LISTED_VERTICES = 3 * CHUNK_PRIMITIVES + LANES

GEOMETRY_SCRATCH = record_type(
    vertex_index=(U32, LISTED_VERTICES),
    instance_index=(U32, LISTED_VERTICES),
    clip_position=(F32, (4, LISTED_VERTICES)),
    widened=(U32, LISTED_VERTICES),  # 16-bit indices
    corners=(I32, 3 * _PRIMITIVES),
    unexpanded=(I32, 2 * _PRIMITIVES),
    primitive_index=(I32, _PRIMITIVES),
    boxes=(U32, _PRIMITIVES),
    survivors=(I32, _PRIMITIVES),
    seen=(I32, SEEN_VERTICES),
    polygon=(F64, (2, LANES, 6)),  # clip position, and the weights of corners 1 and 2
    polygon_position=(F32, (4, LANES)),
    pace=PACE,
    job=I64,
    tally=I64,
    clipped=I64,
    culled=I64,
    range=I64,
    bins=I64,
    used=I64,
    limit=I64,
    first_vertex=I64,
    vertex_count=I64,
    primitive_count=I64,
)

LISTED_BLOCKS = LANES * BLOCKS_IN_TILE + 2 * LANES
_PLANE = (F32, (3, LANES))  # its value at the primitive's origin, and its steps in x and y

# One page, rasterized in one tile. Each per-primitive field has a lane for each entry of the page.
COVERAGE = record_type(
    origin=(F32, (2, LANES)),  # a pixel of the tile, near the primitive
    depth=_PLANE,
    depth_bias=(F32, LANES),
    weight1=_PLANE,  # corner 1's share, over w
    weight2=_PLANE,
    divisor=_PLANE,  # 1/w
    inverse_w=(F32, (3, LANES)),  # of each corner; it and the three planes are relative to...
    inverse_w_scale=(F32, LANES),  # ...the largest of them
    ends=(I32, LANES),  # where each primitive's part of the list ends
    masks=(U16, (MAX_SAMPLES, LISTED_BLOCKS)),
    blocks=(U8, LISTED_BLOCKS),
    listed=I32,  # how many blocks
    covering=I32,  # a bit for each primitive that has any
    front_facing=I32,
    has_perspective=I32,
    arena=I64,
    tile_pixel=(I32, 2),
    window=(I32, 4),  # the pixels of the tile to draw: left, top, right and bottom
)
