"""The tile kernel for a pass in depth order: exact transparency in bounded memory.

A worker shades a window of its tile into a fixed store, then merges each block's fragments far to
near. A window that overflows the store is halved. If one block still does, the block is drawn
several times, each time keeping only the next slab of depth.

A sample's *key* is its depth above its fragment's number, so ties keep submission order.
"""

from typing import Any

import numpy as np

from softrhi.jit.lanes import LANES
from softrhi.jit.memory import ALIGNMENT
from softrhi.jit.numba_support import (
    address,
    array_at,
    call,
    elements,
    inlined,
    native,
    record_at,
    wide,
)
from softrhi.jit.stopwatch import lap
from softrhi.merger.records import (
    DRAW,
    FRAGMENT,
    KEPT_FRAGMENTS,
    SORT_SCRATCH,
    TIER,
    TILE_JOB,
    TILE_SCRATCH,
    UNCOVERED,
)
from softrhi.merger.tile_kernel import (
    count_blended,
    rasterize,
    set_window,
    shade,
    start_worker,
    take_tile,
)
from softrhi.raster.records import MAX_SAMPLES, PAGE, TALLY, Stage
from softrhi.texel.tiles import BLOCK_SIZE, BLOCKS_ACROSS, BLOCKS_IN_TILE

_HEADER_BYTES = FRAGMENT.itemsize
_TILE_SCRATCH_BYTES, _SORT_SCRATCH_BYTES = TILE_SCRATCH.itemsize, SORT_SCRATCH.itemsize
_NUMBER = 0xFFFFFFFF  # the low half of a key
_NO_CUTOFF = (1 << 63) - 1


@native
def _sort(keys: Any, start: int, end: int) -> None:
    """Shell's sort, which is plain insertion for the few keys that most blocks have."""
    gap = 1
    while gap < (end - start) // 4:
        gap = gap * 9 // 4 + 1
    while gap > 0:
        for index in range(start + gap, end):
            key, place = keys[index], index
            while place - gap >= start and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
        gap = (4 * (gap - 1) + 8) // 9


@inlined
def _fragment(job: Any, store: Any, key: int) -> Any:
    return record_at(store.fragments + (key & _NUMBER) * job.fragment_bytes, FRAGMENT)


@inlined
def _depths(fragment: Any) -> Any:
    return array_at(address(fragment) + _HEADER_BYTES, np.uint32)


@inlined
def _key(depth: Any, number: int) -> int:
    return wide(depth) << 32 | number


@native
def _merge(scratch: Any, fragment: Any, sample: int, lanes: int) -> None:
    """Merge some lanes of one sample, or of every sample if that is -1."""
    for each in range(MAX_SAMPLES):
        elements(fragment.masks)[each] = lanes if sample in (each, -1) else 0
    draw = record_at(fragment.draw, DRAW)
    merge = record_at(draw.tier, TIER).merge_deferred
    count_blended(scratch, draw, call(merge, (address(fragment), address(scratch))))


@native
def _one_order_fits(job: Any, store: Any, start: int, end: int) -> bool:
    """Whether the order of a block's fragments is right for each of its samples."""
    last, misplaced = elements(store.last_keys), 0
    for index in range(job.samples * LANES):
        last[index] = -1
    for entry in range(start, end):
        number = elements(store.by_block)[entry] & _NUMBER
        depths = _depths(_fragment(job, store, number))
        for index in range(job.samples * LANES):
            key = _key(depths[index], number)  # negative if it is uncovered
            misplaced += (key >= 0) & (key < last[index])
            last[index] = max(last[index], key)
    return misplaced == 0


@native
def _merge_crossing(job: Any, scratch: Any, store: Any, start: int, end: int, sample: int) -> None:
    """Sort each lane on its own. Lanes that want the same fragment next still merge together."""
    keys, cursors, ends = (
        elements(store.by_lane),
        elements(store.cursors),
        elements(store.lane_ends),
    )
    count = 0
    for lane in range(LANES):
        cursors[lane] = count
        for entry in range(start, end):
            number = elements(store.by_block)[entry] & _NUMBER
            keys[count] = _key(
                _depths(_fragment(job, store, number))[sample * LANES + lane], number
            )
            count += keys[count] >= 0
        ends[lane] = count
        _sort(keys, cursors[lane], count)
    for leader in range(LANES):
        while cursors[leader] < ends[leader]:
            number, lanes = keys[cursors[leader]] & _NUMBER, 0
            for lane in range(leader, LANES):
                if cursors[lane] < ends[lane] and keys[cursors[lane]] & _NUMBER == number:
                    lanes |= 1 << lane
                    cursors[lane] += 1
            _merge(scratch, _fragment(job, store, number), sample, lanes)


@native
def _merge_store(job: Any, scratch: Any, store: Any) -> None:
    keys, ends = elements(store.by_block), elements(store.block_ends)
    for block in range(BLOCKS_IN_TILE):
        ends[block] = 0
    for number in range(store.count):
        ends[_fragment(job, store, number).block] += 1
    total = 0
    for block in range(BLOCKS_IN_TILE):
        ends[block], total = total, total + ends[block]
    for number in range(store.count):
        fragment = _fragment(job, store, number)
        keys[ends[fragment.block]] = _key(fragment.farthest, number)
        ends[fragment.block] += 1

    start = 0
    for block in range(BLOCKS_IN_TILE):
        end = ends[block]
        _sort(keys, start, end)
        if end - start < 2 or _one_order_fits(job, store, start, end):
            for entry in range(start, end):
                _merge(scratch, _fragment(job, store, keys[entry]), -1, -1)
        else:
            for sample in range(job.samples):
                _merge_crossing(job, scratch, store, start, end, sample)
        start = end


@native
def _keep(job: Any, store: Any, start: int, end: int) -> None:
    """End the store with fragments `start` to `end`, less their samples outside the slab."""
    store.count = start
    for number in range(start, end):
        fragment = _fragment(job, store, number)
        depths, farthest = _depths(fragment), np.uint32(UNCOVERED)
        if store.floor > 0 or store.cutoff != _NO_CUTOFF:
            for index in range(job.samples * LANES):
                if not store.floor <= _key(depths[index], fragment.serial) < store.cutoff:
                    depths[index] = UNCOVERED
        for index in range(job.samples * LANES):
            farthest = min(farthest, depths[index])
        fragment.farthest = farthest
        if farthest != UNCOVERED:
            if store.count != number:
                moved = array_at(address(_fragment(job, store, store.count)), np.int64)
                for word in range(job.fragment_bytes // 8):
                    moved[word] = array_at(address(fragment), np.int64)[word]
            store.count += 1


@native
def _drop_nearer_half(job: Any, store: Any) -> None:
    keys = elements(store.by_block)
    for number in range(store.count):
        fragment = _fragment(job, store, number)
        keys[number] = _key(fragment.farthest, fragment.serial)
    _sort(keys, 0, store.count)
    store.cutoff = keys[store.count // 2]
    _keep(job, store, 0, store.count)


@native
def _shade_slab(job: Any, scratch: Any, store: Any, offset: int, is_one_block: bool) -> bool:
    """Fill the store from a list of pages. Give False if the window must be split."""
    store.count, store.cutoff, serial = 0, _NO_CUTOFF, 0
    while offset != 0 and job.fault.count == 0:
        page = record_at(job.arena + 4 * offset, PAGE)
        offset = page.next
        if store.count + rasterize(scratch, page) * job.samples > KEPT_FRAGMENTS:
            if not is_one_block:
                return False
            _drop_nearer_half(job, store)
        scratch.next_fragment = address(_fragment(job, store, store.count))
        shade(scratch, page)
        end = (scratch.next_fragment - store.fragments) // job.fragment_bytes
        for number in range(store.count, end):
            _fragment(job, store, number).serial = serial
            serial += 1
        _keep(job, store, store.count, end)
    return True


def merge_tiles_in_depth_order(job_address: int, worker: int) -> int:
    job = record_at(job_address, TILE_JOB)
    scratch = start_worker(job, worker)
    tally = record_at(scratch.tally, TALLY)
    store = record_at(address(scratch) + _TILE_SCRATCH_BYTES, SORT_SCRATCH)
    store.fragments = (address(store) + _SORT_SCRATCH_BYTES + ALIGNMENT - 1) & -ALIGNMENT
    pages = take_tile(job, scratch)
    while pages != 0:
        first, blocks, store.floor = 0, BLOCKS_IN_TILE, 0
        while first < BLOCKS_IN_TILE:
            top, left = divmod(first, BLOCKS_ACROSS)
            width, height = min(blocks, BLOCKS_ACROSS), max(blocks // BLOCKS_ACROSS, 1)
            size = BLOCK_SIZE
            set_window(scratch, left * size, top * size, width * size, height * size)
            covered = tally.covered
            fits = _shade_slab(job, scratch, store, pages, blocks == 1)
            if not fits or store.floor != 0:  # its samples are counted on another round
                tally.covered = covered
            if not fits:
                blocks //= 2
                continue
            _merge_store(job, scratch, store)
            lap(tally, Stage.SORTING.value)
            store.floor = 0 if store.cutoff == _NO_CUTOFF else store.cutoff
            if store.floor == 0:
                first += blocks
                if store.count < KEPT_FRAGMENTS // 4 and first % (2 * blocks) == 0:
                    blocks *= 2
        pages = take_tile(job, scratch)
    return 0
