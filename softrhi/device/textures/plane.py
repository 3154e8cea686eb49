"""The colour, depth or stencil of a texture or a target, and where its latest contents are.

Shaders read rows, in a `Storage`, and passes draw into tiles, in a `Surface` for each image. Each
is made when it is first needed, and an image is converted only when the side that is behind is
asked for. Rows that a recorded draw still reads are copied before they change.
"""

import threading
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, Protocol
from weakref import WeakSet

from softrhi.device.arrays import Array
from softrhi.device.textures.surface import Surface
from softrhi.errors import ValidationError
from softrhi.forks import on_fork
from softrhi.jit.launch import Launcher
from softrhi.merger.transfer import Reading
from softrhi.state.dimension import CUBE_FACES
from softrhi.state.formats import Format
from softrhi.texel.cube import join_faces
from softrhi.texel.descriptor import Part, TextureKey
from softrhi.texel.layout import Extent, Storage
from softrhi.texel.mipmaps import downsample
from softrhi.texel.tiles import Layout

Image = tuple[int, int]  # a level and a layer

# Aprons wrap, or join cubes: those whose first layers leave some remainder, seen in some format.
_ApronKind = Literal["wrapped"] | tuple[int, Format]

_lock = threading.RLock()  # threads may share a texture, and each may find its rows behind


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()


on_fork(after_in_child=_after_fork)


class Box(NamedTuple):
    level: int
    columns: range
    rows: range
    layers: range

    @property
    def levels(self) -> range:
        return range(self.level, self.level + 1)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.layers), len(self.rows), len(self.columns)

    def within(self, storage: Storage) -> Array:
        level, x, y, z = self
        return storage.images(level)[z.start : z.stop, y.start : y.stop, x.start : x.stop]


class Reader(Protocol):
    storage: Storage
    part: Part

    def is_held(self) -> bool:
        """Whether a recorded draw may yet read through it."""


def _among(images: Iterable[Image], levels: range, layers: range) -> list[Image]:
    return [image for image in list(images) if image[0] in levels and image[1] in layers]


class Plane:
    """With several samples it has one image, whose rows have a layer for each sample."""

    def __init__(self, format: Format, extent: Extent, samples: int, launcher: Launcher) -> None:
        self.format, self.extent, self.samples, self.launcher = format, extent, samples, launcher
        self.version = 0  # changes with anything that a reader relies on
        self.in_pass: dict[Image, tuple[object, bool]] = {}  # its target, and whether it writes
        self._storage: Storage | None = None
        self._surfaces: dict[Image, Surface] = {}
        self._newer_in_tiles: set[Image] = set()
        self._newer_in_rows: set[Image] = set()  # of those that have tiles
        self._shown: dict[Image, Array] = {}  # what `Surface.update` last put in the rows
        self._apron_kind: _ApronKind | None = None
        self._with_aprons: set[int] = set()  # the levels whose aprons are up to date
        self._pairs: dict[Image, Array] = {}
        self._readers: WeakSet[Reader] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_readers": None, "in_pass": {}}

    def check_idle(self, call: str, levels: range, layers: range, to_sample: bool = False) -> None:
        """What a pass only reads can still be sampled."""
        for (level, layer), (target, writes) in list(self.in_pass.items()):
            if level in levels and layer in layers and (writes or not to_sample):
                raise ValidationError(f"{call}: {target} is in a render pass that has not ended")

    def begin_pass(self, image: Image, target: object, writes: bool) -> None:
        self.in_pass[image] = target, writes
        self.version += writes

    def end_pass(self, image: Image) -> None:
        _, writes = self.in_pass.get(image, (None, False))
        if writes:
            self.tiles_changed(image)
        self.in_pass.pop(image, None)  # last, so that a call that Ctrl-C stops can be made again

    def surface(self, image: Image) -> Surface:
        """An image's tiles, which may be behind until `update_tiles`."""
        if image not in self._surfaces:
            width, height, _ = self.extent.size(image[0])
            surface = Surface(Layout(self.format, self.samples), width, height, self.launcher)
            with _lock:
                if image not in self._surfaces and self._storage and self.samples == 1:
                    self._newer_in_rows.add(image)
                self._surfaces.setdefault(image, surface)
        return self._surfaces[image]

    def update_tiles(self, image: Image) -> None:
        if image in self._newer_in_rows:
            self._surfaces[image].write(self._rows().images(image[0])[image[1]])
            self._newer_in_rows.discard(image)

    def tiles_changed(self, image: Image) -> None:
        self._newer_in_rows.discard(image)
        self._newer_in_tiles.add(image)
        self.version += 1

    def read(self, box: Box, out: Array) -> None:
        """Copy texels from wherever they are. Each row of `out` must be packed."""
        drawn = _among(self._newer_in_tiles, box.levels, box.layers)
        if len(drawn) < len(box.layers):
            out[...] = box.within(self._storage) if self._storage else 0
        for image in drawn:
            pixels, corner = out[image[1] - box.layers.start], (box.columns.start, box.rows.start)
            self._surfaces[image].read(Reading(self.format), 0, pixels, *corner)

    def write(self, box: Box, fill: Callable[[Array], None]) -> None:
        """Have the rows of a box filled. No other thread copies them, or their edges, meanwhile."""
        is_whole = (len(box.columns), len(box.rows)) == self.extent.size(box.level)[:2]
        with _lock:
            storage = self._unshared(box.level, box.layers)
            for image in _among(self._surfaces, box.levels, box.layers):
                if image in self._newer_in_tiles and not is_whole:
                    self._update_rows(image)
                self._newer_in_tiles.discard(image)
                self._newer_in_rows.add(image)
                self._shown.pop(image, None)
            self.version += 1
            fill(box.within(storage))

    def make_levels(self, levels: range) -> None:
        """Filter each from the one before it. They must be the last, and not yet in use."""
        for level in levels:
            downsample(self._rows(), level)

    def prepare(self, part: Part, key: TextureKey) -> tuple[Storage, Array | None]:
        """Rows that are ready to be sampled in this way, and their pairs if the key has them."""
        with _lock:
            for image in _among(self._newer_in_tiles, part.levels, part.layers):
                self._update_rows(image)
            if part.dimension.is_cube:
                self._fill_aprons(part.levels, (part.layers.start % CUBE_FACES, part.format))
            elif key.wraps:
                self._fill_aprons(part.levels, "wrapped")
            first = part.levels.start, part.layers.start
            if key.paired and first not in self._pairs:
                self._pairs[first] = self._rows().pairs(*first)
            return self._rows(), self._pairs[first] if key.paired else None

    def add_reader(self, reader: Reader) -> None:
        with _lock:
            self._readers = self._readers or WeakSet()
            self._readers.add(reader)

    def _rows(self) -> Storage:
        if self._storage is None:
            layers = self.extent.layers * self.samples
            self._storage = Storage.allocate(self.format, self.extent._replace(layers=layers))
        return self._storage

    def _unshared(self, level: int, layers: range) -> Storage:
        """The rows, in which these images are about to change."""
        for reader in self._readers or ():
            if reader.storage is self._storage and reader.is_held():
                part = reader.part
                meet = part.layers.start < layers.stop and layers.start < part.layers.stop
                if meet and level in part.levels:
                    self._storage = self._rows().copy()
                    break
        self._with_aprons.discard(level)
        self._pairs.clear()
        return self._rows()

    def _update_rows(self, image: Image) -> None:
        level, layer = image
        images = self._unshared(level, range(layer, layer + 1)).images(level)
        rows, shown = images[layer : layer + self.samples], self._shown.pop(image, None)
        self._shown[image] = self._surfaces[image].update(rows, shown)
        self._newer_in_tiles.discard(image)

    def _fill_aprons(self, levels: range, kind: _ApronKind) -> None:
        if self._apron_kind not in (None, kind):
            self._storage = self._rows().copy()  # held or not: a thread may be about to hold them
            self._with_aprons.clear()
            self.version += 1
        self._apron_kind = kind
        for level in set(levels) - self._with_aprons:
            if kind == "wrapped":
                self._rows().wrap_aprons(level)
            else:
                join_faces(self._rows(), level, *kind)
            self._with_aprons.add(level)
            self._pairs.clear()
