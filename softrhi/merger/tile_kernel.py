"""The parallel output merger: a Numba worker that takes whole tiles from a shared queue.

A tile belongs to one worker from its clear to its last blend. So it stays in that core's cache,
nothing is locked, and every sample sees its primitives in submission order.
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
    inlined,
    native,
    record_at,
)
from softrhi.jit.pacing import spend
from softrhi.jit.stopwatch import lap
from softrhi.merger.records import DRAW, LAST_CLEAR, SURFACE, SURFACES, TIER, TILE_JOB, TILE_SCRATCH
from softrhi.raster.records import PAGE, TALLY, Stage
from softrhi.texel.tiles import TILE_SIZE

_SURFACE_BYTES, _TALLY_BYTES = SURFACE.itemsize, TALLY.itemsize
_LAST_CLEAR_BYTES = LAST_CLEAR.itemsize
_SURFACES_OFFSET = TILE_JOB.fields["surfaces"][1]  # type: ignore[index]


@native
def _chain_pages(job: Any, tile: int) -> int:
    """Join the tile's bins into one list, and give its first page or 0."""
    words, first = array_at(job.arena, np.int32), 0
    for chunk in range(job.chunks - 1, -1, -1):
        ends = elements(job.bins)[chunk] + 2 * tile
        if words[ends] != 0:
            record_at(job.arena + 4 * words[ends + 1], PAGE).next = first
            first = words[ends]
    return first


@inlined
def rasterize(scratch: Any, page: Any) -> int:
    """Give how many blocks the page covers."""
    call(record_at(page.draw, DRAW).geometry.rasterize, (address(page), address(scratch.coverage)))
    spend(scratch.pace, record_at(scratch.job, TILE_JOB).fault, LANES + scratch.coverage.listed)
    lap(record_at(scratch.tally, TALLY), Stage.COVERAGE.value)
    return int(scratch.coverage.listed)


@inlined
def count_blended(scratch: Any, draw: Any, samples: int) -> None:
    record_at(scratch.tally, TALLY).blended += samples
    if draw.query != 0 and samples != 0:
        fetch_add(draw.query, samples)


@inlined
def shade(scratch: Any, page: Any) -> None:
    draw = record_at(page.draw, DRAW)
    tier = record_at(draw.tier, TIER)
    count_blended(scratch, draw, call(tier.shade_fragments, (address(page), address(scratch))))
    if tier.is_counting:
        tier.blocks += scratch.coverage.listed  # workers race, which only delays a promotion
    lap(record_at(scratch.tally, TALLY), Stage.FRAGMENT.value)


@native
def set_window(scratch: Any, left: int, top: int, width: int, height: int) -> None:
    window = elements(scratch.coverage.window)
    window[0], window[1], window[2], window[3] = left, top, left + width - 1, top + height - 1


@native
def start_worker(job: Any, worker: int) -> Any:
    scratch = record_at(job.scratch + worker * job.scratch_bytes, TILE_SCRATCH)
    scratch.job, scratch.coverage.arena = address(job), job.arena
    scratch.pace.watch, scratch.pace.worker, scratch.pace.credit = job.queue.watch, worker, 0
    scratch.tally = job.tallies + worker * _TALLY_BYTES
    lap(record_at(scratch.tally, TALLY), Stage.WAITING.value)
    set_window(scratch, 0, 0, TILE_SIZE, TILE_SIZE)
    return scratch


@native
def _clear(surface: Any, tile_address: int, last: Any) -> None:
    wanted, held = elements(surface.clear_value), elements(last.value)
    last.holds &= last.routine == surface.clear  # an sRGB twin encodes the value differently
    last.routine = surface.clear
    for channel in range(4):
        last.holds &= held[channel] == wanted[channel]
        held[channel] = wanted[channel]
    if not last.holds:
        call(surface.clear, (tile_address, address(wanted)))
    last.holds = 1


@native
def take_tile(job: Any, scratch: Any) -> int:
    """Claim the next tile that has work, clear it if that is due, and give its first page or 0."""
    while job.fault.count == 0:
        tile = call(job.claim, (address(job.queue), scratch.pace.worker, job.tiles))
        if tile < 0:
            break
        first = _chain_pages(job, tile)
        if first == 0 and not job.is_last_batch:
            continue  # its clear can wait until a batch needs the tile in cache anyway
        cleared = array_at(job.cleared, np.uint8)
        for index in range(SURFACES):
            surface = record_at(address(job) + _SURFACES_OFFSET + index * _SURFACE_BYTES, SURFACE)
            start = elements(scratch.tiles)[index] = surface.address + tile * surface.tile_bytes
            if surface.address != 0:
                last = record_at(surface.last_clears + tile * _LAST_CLEAR_BYTES, LAST_CLEAR)
                if surface.clear != 0 and not cleared[tile]:
                    _clear(surface, start, last)
                if first != 0 and job.written >> index & 1:
                    last.holds = 0
        cleared[tile] = 1
        lap(record_at(scratch.tally, TALLY), Stage.CLEAR.value)
        if first != 0:
            pixel = elements(scratch.coverage.tile_pixel)
            pixel[0] = tile % job.tiles_across * TILE_SIZE
            pixel[1] = tile // job.tiles_across * TILE_SIZE
            return first
    return 0


def merge_tiles(job_address: int, worker: int) -> int:
    job = record_at(job_address, TILE_JOB)
    scratch = start_worker(job, worker)
    offset = take_tile(job, scratch)
    while offset != 0 and job.fault.count == 0:
        page = record_at(job.arena + 4 * offset, PAGE)
        if rasterize(scratch, page):
            shade(scratch, page)
        offset = page.next if page.next != 0 else take_tile(job, scratch)
    return 0
