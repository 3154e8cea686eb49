"""The records that the tile kernel shares with Python and with the routines that it calls."""

from softrhi.jit.lanes import F32, I32, I64, LANES
from softrhi.jit.memory import record_type
from softrhi.jit.watch import PACE
from softrhi.jit.work_queue import QUEUE
from softrhi.limits import MAX_TARGETS
from softrhi.raster.records import BATCH_CHUNKS, COVERAGE, FAULT, GEOMETRY_STATE, MAX_SAMPLES
from softrhi.texel.tiles import BLOCKS_IN_TILE

DEPTH_SURFACE, STENCIL_SURFACE, OVERDRAW_SURFACE, SURFACES = range(MAX_TARGETS, MAX_TARGETS + 4)

# The routines that merge for one use of a blend state. Both tiers give the same bytes, so these may
# change at any moment, even under a running pass.
TIER = record_type(
    shade_fragments=I64,
    merge_deferred=I64,
    is_counting=I64,
    blocks=I64,  # shaded so far, while it is counting
)

# All that a draw's routines read. Its vertex and fragment arguments follow it in memory.
DRAW = record_type(
    geometry=GEOMETRY_STATE,
    tier=I64,
    blend_rows=I64,
    table_mergers=(I64, MAX_TARGETS),
    query=I64,  # the address of an open occlusion query's count, or 0
    blend_constant=(F32, 4),
    stencil_reference=I32,
    stencil_read_mask=I32,
    stencil_write_mask=I32,
    sample_mask=I32,
    fragment_arguments=I32,  # in bytes from the start of the record
    call=I32,  # its number, in a traced pass
)

SURFACE = record_type(
    address=I64,
    tile_bytes=I64,
    clear=I64,  # a routine, or 0 to keep the contents
    clear_value=(I32, 4),
    last_clears=I64,  # a LAST_CLEAR for each tile
)

# While a tile `holds` just the value of its last clear, the same clear has nothing to do.
LAST_CLEAR = record_type(routine=I64, value=(I32, 4), holds=I32)

TILE_JOB = record_type(
    queue=QUEUE,
    claim=I64,
    fault=FAULT,
    tiles_across=I64,
    tiles=I64,
    arena=I64,
    chunks=I64,
    is_last_batch=I64,
    cleared=I64,  # a byte for each tile
    written=I64,  # a bit for each surface that some draw may change
    trace=I64,  # the address of a TRACE, if the routines are traced
    tallies=I64,
    scratch=I64,
    scratch_bytes=I64,
    samples=I64,
    fragment_bytes=I64,  # of a deferred fragment, in a pass in depth order
    depth_key_flip=I64,  # the bits to flip in a depth, so that the farthest sorts first
    surfaces=(SURFACE, SURFACES),
    bins=(I32, BATCH_CHUNKS),
)

TILE_SCRATCH = record_type(
    coverage=COVERAGE,
    job=I64,
    pace=PACE,
    tally=I64,
    tiles=(I64, SURFACES),  # the address of the current tile in each surface
    next_fragment=I64,  # where a shader leaves its next deferred fragment
)

# A shaded block that waits for its turn. A uint32 depth key for each sample of each lane follows,
# and then the shader's outputs.
FRAGMENT = record_type(
    draw=I64,
    block=I32,
    event=I32,  # in a traced pass
    serial=I64,  # in submission order
    farthest=I64,  # its lowest key
    masks=(I32, MAX_SAMPLES),  # the samples to merge now
)
UNCOVERED = 0xFFFFFFFF  # in place of a depth key
KEPT_FRAGMENTS = 2 * LANES * BLOCKS_IN_TILE

# In a pass in depth order, this follows a worker's TILE_SCRATCH, and the fragments follow it.
SORT_SCRATCH = record_type(
    by_block=(I64, KEPT_FRAGMENTS),
    by_lane=(I64, LANES * KEPT_FRAGMENTS),
    block_ends=(I64, BLOCKS_IN_TILE),
    last_keys=(I64, MAX_SAMPLES * LANES),
    cursors=(I64, LANES),
    lane_ends=(I64, LANES),
    fragments=I64,
    count=I64,
    floor=I64,
    cutoff=I64,
)
