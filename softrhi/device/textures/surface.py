"""The tiled memory behind a render target."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from softrhi.device.arrays import Array
from softrhi.jit.launch import Launcher
from softrhi.jit.memory import address_of, aligned_bytes, start_of, structure
from softrhi.jit.routines import Routine
from softrhi.merger.records import LAST_CLEAR
from softrhi.merger.transfer import TRANSFER_JOB, Reading, clear_tile, read_surface, write_surface
from softrhi.pipeline.batches import Attachment, RecordedPass, run_pass
from softrhi.state.formats import Format
from softrhi.texel.tiles import TILE_SIZE, Layout, tiles_along

_TransferJob = structure(TRANSFER_JOB)
_Floats, _WORDS = ctypes.c_float * 4, struct.Struct("=4i")
_TILES_EACH = 32  # what repays waking a thread for a plain copy


class Surface:
    def __init__(self, layout: Layout, width: int, height: int, launcher: Launcher) -> None:
        self.layout = layout
        self._width, self._height, self._launcher = width, height, launcher
        self._across = tiles_along(width)
        self._tiles = self._across * tiles_along(height)
        self._memory = aligned_bytes(self._tiles * layout.tile_bytes)
        self._address = address_of(self._memory)
        self._last_clears = np.zeros(self._tiles, LAST_CLEAR)
        self._record = Attachment(
            self._address, layout.tile_bytes, last_clears=address_of(self._last_clears)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must find its own address."""
        return Surface, (self.layout, self._width, self._height, self._launcher), self._memory

    def __setstate__(self, memory: Array) -> None:
        self._memory[:] = memory

    def attachment(self, clear: Sequence[float] | None) -> Any:
        """The record through which a pass draws here. It clears to RGBA first, if that is given."""
        attachment = Attachment.from_buffer_copy(self._record)
        attachment.origin = self, clear
        if clear is not None:
            attachment.routine = clear_tile(layout=self.layout)  # it must outlive the pass
            attachment.clear = attachment.routine.address
            if not self.layout.format.is_integer:
                clear = _WORDS.unpack(bytes(_Floats(*clear)))
            attachment.clear_value[:] = clear
        return attachment

    def attachment_as_tile(self, tile: int) -> Any:
        """For a surface of one tile, to stand for that tile in a pass that draws no other."""
        attachment = self.attachment(None)
        attachment.address -= tile * self.layout.tile_bytes
        attachment.last_clears -= tile * LAST_CLEAR.itemsize
        return attachment

    def copy(self) -> "Surface":
        copy = Surface(self.layout, self._width, self._height, self._launcher)
        copy.copy_from(self)
        return copy

    def copy_of_tile(self, x: int, y: int) -> "Surface":
        """The tile that holds a pixel, as a surface of its own."""
        copy = Surface(self.layout, TILE_SIZE, TILE_SIZE, self._launcher)
        copy._memory[:] = self._memory.reshape(self._tiles, -1)[self.tile_at(x, y)]
        return copy

    def tile_at(self, x: int, y: int) -> int:
        return y // TILE_SIZE * self._across + x // TILE_SIZE

    def clear(self, rgba: Sequence[float]) -> None:
        attachments = {0: self.attachment(rgba)}
        run_pass(self._launcher, RecordedPass(self._width, self._height, 1, attachments))

    def viewed_as(self, format: Format) -> "Surface":
        """The same memory in its sRGB twin's format."""
        twin = object.__new__(Surface)
        vars(twin).update(vars(self), layout=Layout(format, self.layout.samples))
        return twin

    def read(
        self, reading: Reading, sample: int = 0, out: Array | None = None, x: int = 0, y: int = 0
    ) -> Array:
        """`out` must have each row's pixels packed. It takes as many as it holds, from (x, y)."""
        format = reading.format
        if out is None:
            out = np.empty((self._height, self._width, format.channels), format.dtype)
        left, top = x % TILE_SIZE, y % TILE_SIZE
        if left or top:  # a sweep starts at the corner of a tile
            wider = np.empty((top + len(out), left + out.shape[1], format.channels), format.dtype)
            out[...] = self.read(reading, sample, wider, x - left, y - top)[top:, left:]
            return out
        tile = self.tile_at(x, y)
        self._transfer(read_surface(layout=self.layout, reading=reading), out, sample, tile)
        return out

    def resolve_to(self, rows: Array) -> None:
        """Into the only layer of `rows`."""
        self.read(Reading(self.layout.format, self.layout.resolves), 0, rows[0])

    def update(self, rows: Array, shown: Array | None) -> Array:
        """Read each sample into a layer of `rows`, and give what to pass as `shown` next time.

        A tile that holds the same clear as it did then is skipped.
        """
        clears = self._last_clears.copy()
        skipped = None if shown is None else (clears == shown) & (clears["holds"] != 0)
        worker = read_surface(layout=self.layout, reading=Reading(self.layout.format))
        for sample, pixels in enumerate(rows):
            self._transfer(worker, pixels, sample, 0, skipped)
        return clears

    def write(self, pixels: Array) -> None:
        self._last_clears["holds"] = False
        self._transfer(write_surface(layout=self.layout), pixels, 0, 0)

    def copy_from(self, source: "Surface") -> None:
        self._last_clears["holds"] = False
        self._memory[:] = source._memory

    def _transfer(
        self,
        worker: Routine,
        pixels: Array,
        sample: int,
        first_tile: int,
        skipped: Array | None = None,
    ) -> None:
        flags = bytearray(self._tiles) if skipped is None else skipped
        height, width, _ = pixels.shape
        job = _TransferJob(
            surface=self._address + first_tile * self._record.tile_bytes,
            array=address_of(pixels),
            pitch_bytes=pixels.strides[0],
            width=width,
            height=height,
            tiles_across=self._across,
            sample=sample,
            skipped=start_of(flags),
        )
        tiles = tiles_along(width) * tiles_along(height)
        self._launcher.run(worker, job, self._launcher.workers(tiles, _TILES_EACH))
