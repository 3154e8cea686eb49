"""The Numba worker that shades vertices, culls, clips and bins, one chunk of a pass at a time.

Each worker fills its own share of the arena. When a share runs out, the chunk records how far it
came, the batch ends there, and the next batch goes on from that primitive.
"""

from typing import Any

import numpy as np

from softrhi.jit.lanes import LANES
from softrhi.jit.numba_support import (
    address,
    array_at,
    call,
    elements,
    fetch_add,
    native,
    record_at,
)
from softrhi.jit.pacing import spend
from softrhi.jit.stopwatch import lap
from softrhi.raster.assembly import assemble, find_range, pad_corners
from softrhi.raster.binning import bin_primitive
from softrhi.raster.clipping import clip
from softrhi.raster.records import (
    BATCH_CHUNKS,
    CHUNK_PRIMITIVES,
    CULLED,
    FAN,
    GEOMETRY_JOB,
    GEOMETRY_SCRATCH,
    GEOMETRY_STATE,
    NEEDS_CLIPPING,
    RANGE,
    TALLY,
    Stage,
)

_SCRATCH_BYTES, _TALLY_BYTES = GEOMETRY_SCRATCH.itemsize, TALLY.itemsize


@native
def _clip_and_bin(job: Any, scratch: Any, state: Any, slot: int) -> None:
    count = clip(scratch, state, job.arena, slot)
    scratch.clipped += 1
    first, words = scratch.used, state.vertex_words
    scratch.used += count * words
    pieces = max(count - state.corners + 1, 0)
    corners = elements(scratch.corners)
    for piece in range(pieces):
        for corner in range(3):
            vertex = min(piece + corner, count - 1) if corner else 0
            corners[3 * (FAN + piece) + corner] = first + vertex * words
    pad_corners(scratch, FAN, FAN + pieces)
    call(state.cull, (address(state), address(scratch), job.arena, FAN, FAN + pieces))
    for piece in range(pieces):
        if elements(scratch.boxes)[FAN + piece] != CULLED:
            outer_sides = (piece == 0) | 0b010 | (piece == pieces - 1) << 2
            index = elements(scratch.primitive_index)[slot]
            bin_primitive(job, scratch, state, FAN + piece, index, outer_sides)


@native
def _bin_survivors(job: Any, scratch: Any, state: Any) -> int:
    """Give how many of the assembled primitives are dealt with before the arena runs out."""
    boxes, survivors = elements(scratch.boxes), elements(scratch.survivors)
    count = 0
    for slot in range(scratch.primitive_count):  # no branch: it would be mispredicted often
        survivors[count] = slot
        count += boxes[slot] != CULLED
    for survivor in range(count):
        slot = survivors[survivor]
        if boxes[slot] == NEEDS_CLIPPING:
            _clip_and_bin(job, scratch, state, slot)
        else:
            bin_primitive(job, scratch, state, slot, elements(scratch.primitive_index)[slot], 0b111)
        if scratch.used > scratch.limit:
            scratch.culled += slot - survivor
            return int(slot + 1)
    scratch.culled += scratch.primitive_count - count
    return int(scratch.primitive_count)


@native
def _process_chunk(job: Any, scratch: Any, start: int, end: int) -> int:
    """Give the first primitive that is not binned."""
    tally = record_at(scratch.tally, TALLY)
    position = start
    while position < end and job.fault.count == 0:
        scratch.range = find_range(job, position)
        state = record_at(record_at(scratch.range, RANGE).draw, GEOMETRY_STATE)
        # Vertices may take half of what is left, so that their primitives have room too.
        affordable = (scratch.limit - scratch.used) // (6 * state.vertex_words) - LANES
        if affordable <= 0:
            break
        scratch.first_vertex = scratch.used = (scratch.used + LANES - 1) & -LANES
        assemble(scratch, position, min(end, position + min(affordable, CHUNK_PRIMITIVES)))
        lap(tally, Stage.ASSEMBLY.value)
        call(state.shade_vertices, (address(state), address(scratch)))
        lap(tally, Stage.VERTEX.value)
        if job.fault.count != 0:
            break
        scratch.used += scratch.vertex_count * state.vertex_words
        call(state.cull, (address(state), address(scratch), job.arena, 0, scratch.primitive_count))
        lap(tally, Stage.CULLING.value)
        position += _bin_survivors(job, scratch, state)
        spend(scratch.pace, job.fault, LANES + scratch.primitive_count)
        lap(tally, Stage.BINNING.value)
        if scratch.used > scratch.limit:
            break
    return position


def process_geometry(job_address: int, worker: int) -> int:
    job = record_at(job_address, GEOMETRY_JOB)
    scratch = record_at(job.scratch + worker * _SCRATCH_BYTES, GEOMETRY_SCRATCH)
    share = worker * job.share_words
    scratch.job, scratch.used, scratch.limit = job_address, share, share + job.limit_words
    scratch.pace.watch, scratch.pace.worker, scratch.pace.credit = job.watch, worker, 0
    scratch.tally = job.tallies + worker * _TALLY_BYTES
    lap(record_at(scratch.tally, TALLY), Stage.WAITING.value)
    while scratch.used - share < job.target_words and not job.is_full:
        chunk = fetch_add(job_address, 1)
        start = job.start + chunk * job.chunk_primitives
        if chunk >= BATCH_CHUNKS or start >= job.end:
            break
        elements(job.bins)[chunk] = scratch.used
        scratch.bins = job.arena + 4 * scratch.used
        scratch.used += 2 * job.tiles
        for word in range(2 * job.tiles):
            array_at(scratch.bins, np.int32)[word] = 0
        end = min(start + job.chunk_primitives, job.end)
        scratch.clipped = scratch.culled = 0
        reached = elements(job.reached)[chunk] = _process_chunk(job, scratch, start, end)
        elements(job.clipped)[chunk], elements(job.culled)[chunk] = scratch.clipped, scratch.culled
        if reached < end:
            job.is_full = 1
    return 0
