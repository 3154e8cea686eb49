"""Keeping a pass, so that any of its pixels can be explained after it has ended."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from softrhi.device.arrays import allocating
from softrhi.device.draws.recording import Recording
from softrhi.device.history.replay import Replay
from softrhi.device.history.results import Fragment, Numbers, PixelHistory, Stored
from softrhi.device.textures.surface import Surface
from softrhi.device.textures.target import RenderTarget
from softrhi.errors import ArgumentTypeError
from softrhi.jit.launch import Launcher
from softrhi.merger.records import DEPTH_SURFACE, STENCIL_SURFACE
from softrhi.merger.transfer import Reading
from softrhi.state.formats import FORMATS
from softrhi.state.values import integer
from softrhi.texel.tiles import TILE_SIZE

if TYPE_CHECKING:
    from softrhi.device.device import Device

_USUAL_FRAGMENTS = 256

# The open `capture` blocks: for each, the launcher of its device if it has one, and its list.
listeners: dict[object, tuple[Launcher | None, list[Capture]]] = {}


@contextmanager
def capture(device: Device | None = None) -> Iterator[list[Capture]]:
    """Gives a list, to which each pass that ends in the block is added, from any thread.

    Without `device`, it takes the passes of every device.
    """
    if device is not None and not hasattr(device, "_launcher"):
        raise ArgumentTypeError(f"capture: device must be a Device, not {type(device).__name__}")
    passes: list[Capture] = []
    listeners[key := object()] = None if device is None else device._launcher, passes
    try:
        yield passes
    finally:
        del listeners[key]


class Capture:
    """A pass that has ended, with its draws and what its targets held before it."""

    def __init__(
        self,
        targets: tuple[RenderTarget | None, ...],
        depth: RenderTarget | None,
        recording: Recording,
        attachments: Mapping[int, Any],
        launcher: Launcher,
    ) -> None:
        self.targets, self.depth = targets, depth
        self.width, self.height = recording.size
        self._recording, self._launcher = recording, launcher
        self._starts: dict[int, tuple[Surface, Any]] = {}  # with the colour that each is cleared to
        for number, attachment in attachments.items():
            surface, clear = attachment.origin
            self._starts[number] = surface.copy() if clear is None else surface, clear

    def __repr__(self) -> str:
        formats = ", ".join(target.format for target in (*self.targets, self.depth) if target)
        return f"<Capture of {self.draws} draw(s) into {self.width}x{self.height} {formats}>"

    @property
    def draws(self) -> int:
        return len({call.draw for call in self._recording.recorded_calls()})

    def history(self, x: int, y: int) -> PixelHistory:
        """Every fragment that touched the pixel in column `x` of row `y`."""
        x = integer("history: x", x, 0, self.width - 1)
        y = integer("history: y", y, 0, self.height - 1)
        samples = range(self._recording.context.samples)
        with allocating("history"):
            replay, tiles = Replay(self._recording, x, y), self._tiles(x, y)
            before = tuple(self._stored(tiles, x, y, sample) for sample in samples)
            fragments: list[Fragment] = []
            number = next(iter(self._starts.values()))[0].tile_at(x, y)
            for sample in samples:
                found: Any = _USUAL_FRAGMENTS
                while isinstance(found, int):
                    tiles = self._tiles(x, y)
                    surfaces = {key: tile.attachment_as_tile(number) for key, tile in tiles.items()}
                    found = replay.run(self._launcher, surfaces, sample, found)
                fragments += replay.fragments(found, sample)
            after = tuple(self._stored(tiles, x, y, sample) for sample in samples)
            return PixelHistory(
                x, y, before, tuple(fragments), after, self._stored(tiles, x, y, None)
            )

    def _tiles(self, x: int, y: int) -> dict[int, Surface]:
        """The pixel's tile of each surface, as the pass's first draw found it."""
        tiles = {}
        for number, (surface, clear) in self._starts.items():
            tiles[number] = tile = surface.copy_of_tile(x, y)
            if clear is not None:
                tile.clear(clear)
        return tiles

    def _stored(self, tiles: Mapping[int, Surface], x: int, y: int, sample: int | None) -> Stored:
        def read(number: int) -> Numbers:
            format = tiles[number].layout.format
            resolves = sample is None and tiles[number].layout.resolves
            reading = Reading(FORMATS["depth32float"] if format.depth else format, resolves)
            pixels = tiles[number].read(reading, sample or 0)
            return tuple(pixels[y % TILE_SIZE, x % TILE_SIZE].tolist())

        has_depth = self.depth is not None and FORMATS[self.depth.format].depth
        return Stored(
            tuple(read(number) if target else None for number, target in enumerate(self.targets)),
            read(DEPTH_SURFACE)[0] if has_depth else None,
            int(read(STENCIL_SURFACE)[0]) if STENCIL_SURFACE in tiles else None,
        )
