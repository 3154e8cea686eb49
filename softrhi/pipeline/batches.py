"""Runs a recorded pass: geometry until the arena is full, then tiles, and so on to the end."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from softrhi.errors import OutOfMemoryError
from softrhi.jit.launch import Launcher
from softrhi.jit.memory import ALIGNMENT, address_of, aligned_bytes, start_of, structure
from softrhi.jit.routines import Routine, kernel
from softrhi.jit.work_queue import claim
from softrhi.limits import MAX_SORTED_BYTES
from softrhi.merger.records import KEPT_FRAGMENTS, SORT_SCRATCH, TILE_JOB, TILE_SCRATCH
from softrhi.raster.records import (
    BATCH_CHUNKS,
    CHUNK_PRIMITIVES,
    GEOMETRY_JOB,
    GEOMETRY_SCRATCH,
    PAGE,
    TALLY,
    Stage,
)
from softrhi.texel.tiles import tiles_along

_TARGET_WORDS = 1 << 20  # what one worker bins before tiles take over, so that it stays in cache
_CLIPPED_WORDS = 1 << 14  # room for the vertices of one clipped primitive
_ARENA_WORDS = (1 << 31) - 1  # offsets are int32
_SMALLEST_CHUNK = 512
_CHUNKS_EACH = 4  # for each thread, so that all finish at about the same time

_GeometryJob, _TileJob = structure(GEOMETRY_JOB), structure(TILE_JOB)
Attachment = type(_TileJob().surfaces[0])  # a SURFACE record


@kernel
def _geometry_kernel() -> Any:
    from softrhi.raster.geometry_kernel import process_geometry

    return process_geometry


@kernel
def _tile_kernel() -> Any:
    from softrhi.merger.tile_kernel import merge_tiles

    return merge_tiles


@kernel
def _depth_order_kernel() -> Any:
    from softrhi.merger.depth_order import merge_tiles_in_depth_order

    return merge_tiles_in_depth_order


class _Workspace:
    """Memory that a thread keeps between passes, since fresh pages cost more than a small frame."""

    def __init__(self) -> None:
        self._blocks: dict[str, tuple[np.ndarray[Any, Any], int]] = {}

    def get(self, name: str, size: int) -> int:
        """The address of at least `size` bytes. They may hold anything that was left there."""
        block, address = self._blocks.get(name, ((), 0))
        if not size <= len(block) <= 8 * size:
            block = aligned_bytes(size)
            self._blocks[name] = block, (address := address_of(block))
        return address


_idle = threading.local()  # a pass takes the workspace away, since a signal handler may draw too


class LoopOverrun(Exception):
    """A shader's loop ran past its budget. The device turns this into a `ShaderError`."""

    def __init__(self, fault: Any) -> None:
        self.draw: int = fault.draw
        self.loop: int = fault.loop
        self.in_fragment_shader = bool(fault.in_fragment_shader)


class Meter:
    """What a pass measures when its device keeps statistics."""

    def __init__(self, threads: int) -> None:
        self.tallies = np.zeros(threads, TALLY)
        self.tallies["is_timing"] = True
        self.clipped = self.culled = 0
        self.seconds = np.zeros(len(Stage))

    def share_out(self, seconds: float) -> None:
        """Split a launch's time among its stages, as its workers' ticks were."""
        ticks = self.tallies["ticks"]
        ticks[:, Stage.WAITING] = 0
        self.seconds += seconds * ticks.sum(axis=0) / max(ticks.sum(), 1)
        ticks[...] = 0


def _run(launcher: Launcher, worker: Routine, job: Any, workers: int, meter: Meter | None) -> None:
    started = time.perf_counter()
    launcher.run(worker, job, workers)
    if meter:
        meter.share_out(time.perf_counter() - started)
    if job.fault.count:
        raise LoopOverrun(job.fault)


class RecordedPass(NamedTuple):
    width: int
    height: int
    samples: int
    attachments: Mapping[int, Any]  # by surface number
    ranges: int = 0  # the address of the RANGE records
    range_count: int = 0
    primitives: int = 0
    fragment_bytes: int = 0  # of a deferred fragment, in a pass in depth order
    written: int = 0  # a bit for each surface that the draws may change
    reversed_z: bool = False
    after_batch: Callable[[], None] = lambda: None
    meter: Meter | None = None
    trace: int = 0


def _bin(
    launcher: Launcher,
    workspace: _Workspace,
    recorded: RecordedPass,
    tile_job: Any,
    start: int,
    room: int,
) -> int:
    """Bin primitives from `start` on, and give the first that did not fit."""
    left = recorded.primitives - start
    wanted = max(-(-left // (launcher.threads * _CHUNKS_EACH)), _SMALLEST_CHUNK)
    chunk_primitives = min(wanted, CHUNK_PRIMITIVES)
    if recorded.fragment_bytes:
        chunk_primitives = max(chunk_primitives, -(-left // BATCH_CHUNKS))
    chunks = min(-(-left // chunk_primitives), BATCH_CHUNKS)

    bins_words = 2 * tile_job.tiles
    limit_words = 3 * (room + bins_words)
    share_words = limit_words + bins_words * PAGE.itemsize // 4 + _CLIPPED_WORDS
    if 4 * room > MAX_SORTED_BYTES or share_words > _ARENA_WORDS:
        raise OutOfMemoryError(
            f'a pass with order="depth" has more than {MAX_SORTED_BYTES >> 30} GiB of geometry'
        )
    workers = min(launcher.workers(chunks, 1), _ARENA_WORDS // share_words)
    job = _GeometryJob(
        ranges=recorded.ranges,
        range_count=recorded.range_count,
        start=start,
        end=recorded.primitives,
        chunk_primitives=chunk_primitives,
        tiles_across=tile_job.tiles_across,
        tiles=tile_job.tiles,
        arena=workspace.get("arena", 4 * workers * share_words),
        share_words=share_words,
        limit_words=limit_words,
        target_words=room + bins_words,
        scratch=workspace.get("geometry", workers * GEOMETRY_SCRATCH.itemsize),
        tallies=tile_job.tallies,
    )
    _run(launcher, _geometry_kernel(), job, workers, recorded.meter)

    for chunk in range(min(job.next_chunk, chunks)):
        end = min(start + chunk_primitives, recorded.primitives)
        tile_job.chunks, start = chunk + 1, job.reached[chunk]
        if start < end:
            break
    if recorded.meter and (start == recorded.primitives or not recorded.fragment_bytes):
        recorded.meter.clipped += sum(job.clipped[: tile_job.chunks])
        recorded.meter.culled += sum(job.culled[: tile_job.chunks])
    tile_job.arena, tile_job.bins = job.arena, job.bins
    return start


def run_pass(launcher: Launcher, recorded: RecordedPass) -> None:
    workspace = vars(_idle).pop("workspace", None) or _Workspace()
    _run_batches(launcher, workspace, recorded)
    _idle.workspace = workspace


def _run_batches(launcher: Launcher, workspace: _Workspace, recorded: RecordedPass) -> None:
    across = tiles_along(recorded.width)
    tiles = across * tiles_along(recorded.height)
    workers = launcher.workers(tiles, 2)
    scratch_bytes = TILE_SCRATCH.itemsize
    if recorded.fragment_bytes:
        scratch_bytes += SORT_SCRATCH.itemsize + KEPT_FRAGMENTS * recorded.fragment_bytes
    scratch_bytes += 2 * ALIGNMENT - scratch_bytes % ALIGNMENT
    meter = recorded.meter
    spare_tallies = workspace.get("tallies", launcher.threads * TALLY.itemsize)
    cleared = bytearray(tiles)
    job = _TileJob(
        tiles_across=across,
        tiles=tiles,
        claim=claim().address,
        cleared=start_of(cleared),
        written=recorded.written,
        trace=recorded.trace,
        tallies=address_of(meter.tallies) if meter else spare_tallies,
        scratch=workspace.get("tiles", workers * scratch_bytes),
        scratch_bytes=scratch_bytes,
        samples=recorded.samples,
        fragment_bytes=recorded.fragment_bytes,
        depth_key_flip=0 if recorded.reversed_z else 0x7FFFFFFF,
    )
    for surface, attachment in recorded.attachments.items():
        job.surfaces[surface] = attachment

    done, room = 0, _TARGET_WORDS
    while not job.is_last_batch:
        if recorded.primitives:
            done = _bin(launcher, workspace, recorded, job, done, room)
        job.is_last_batch = done == recorded.primitives
        if recorded.fragment_bytes and not job.is_last_batch:
            done, room = 0, 4 * room  # sorting needs all of a tile's primitives at once
            continue
        worker = _depth_order_kernel() if job.fragment_bytes else _tile_kernel()
        _run(launcher, worker, job, workers, meter)
        recorded.after_batch()
