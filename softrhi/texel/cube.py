"""Cube maps: which face a direction meets, and the aprons that join the faces without a seam."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from softrhi.jit.lanes import I32, Value, fma, select
from softrhi.state.dimension import CUBE_FACES
from softrhi.state.formats import Encoding, Format
from softrhi.texel.codec import ALPHA, srgb_table
from softrhi.texel.layout import Array, Storage

# The directions of each face's u, v and normal, in the order +x, -x, +y, -y, +z, -z.
_FRAMES = np.array(
    [
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, 1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ]
)


class Face:
    """Where each lane's direction meets the cube. Ties go to z and then y, as in Direct3D."""

    def __init__(self, direction: Sequence[Value]) -> None:
        x, y, z = map(abs, direction)
        self._is_z, self._is_y = (z >= x) & (z >= y), (y >= x) & (y > z)
        self._is_negative = self._pick(*direction) < 0
        self.number = self._pick(0, 2, 4) + self._is_negative.to(I32)
        *across, distance = self._in_frame(direction)
        self._scale = 0.5 / distance
        self._from_centre = [part * self._scale for part in across]

    @property
    def uv(self) -> list[Value]:
        return [part + 0.5 for part in self._from_centre]

    def gradient(self, change: Sequence[Value]) -> list[Value]:
        """How uv follows a change of direction. Unlike a difference of uv, it holds at edges."""
        *across, outward = self._in_frame(change)
        pairs = zip(across, self._from_centre, strict=True)
        return [fma(place, -2.0 * outward, part) * self._scale for part, place in pairs]

    def _pick(self, x: Value | int, y: Value | int, z: Value | int) -> Value:
        return select(self._is_z, z, select(self._is_y, y, x))

    def _in_frame(self, vector: Sequence[Value]) -> list[Value]:
        """The product with this face's row of `_FRAMES`."""
        x, y, _ = vector
        signed = [select(self._is_negative, -part, part) for part in vector]
        u, v = self._pick(-signed[2], x, signed[0]), select(self._is_y, signed[2], -y)
        return [u, v, self._pick(*signed)]


@lru_cache(32)
def _seams(size: int) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """The face, row and column of each apron texel beside an edge, and of the texel across it."""
    along = np.arange(1 - size, size, 2)  # centres, in half texels from the middle of the cube
    beyond, face = np.full(size, size + 1), np.arange(CUBE_FACES)[:, None]
    u, v = np.hstack([along, along, -beyond, beyond]), np.hstack([-beyond, beyond, along, along])
    folded = np.stack([u.clip(-size, size), v.clip(-size, size), np.full_like(u, size - 1)], axis=1)
    seen = np.einsum("fpk,gjk->fpgj", folded @ _FRAMES, _FRAMES)  # each point from each face
    neighbour = seen[..., 2].argmax(axis=-1)
    there = seen[face, np.arange(len(u)), neighbour]

    def index(half_texels: Array) -> Array:
        return np.asarray((half_texels + size + 1) // 2)

    return (face, index(v), index(u)), (neighbour, index(there[..., 1]), index(there[..., 0]))


def join_faces(storage: Storage, level: int, first_layer: int, format: Format) -> None:
    """Fill the aprons of each whole cube from this layer on.

    Only three texels meet at a corner. Their mean stands in for the fourth, as Vulkan asks. It is
    taken in `format`, which may be the sRGB twin of the storage's.
    """
    images = storage.with_aprons(level)[first_layer:]
    cubes = images[: len(images) - len(images) % CUBE_FACES]
    cubes = cubes.reshape(-1, CUBE_FACES, *images.shape[1:])
    (face, row, column), (neighbour, its_row, its_column) = _seams(images.shape[1] - 2)
    cubes[:, face, row, column] = cubes[:, neighbour, its_row, its_column]
    ends, inner = np.array([0, -1]), np.array([1, -2])
    meeting = [(inner, inner), (inner, ends), (ends, inner)]
    three = np.stack([cubes[:, :, rows[:, None], columns] for rows, columns in meeting])
    with np.errstate(all="ignore"):
        cubes[:, :, ends[:, None], ends] = _mean(format, three)


def _mean(format: Format, codes: Array) -> Array:
    """Along the first axis, in linear light."""
    mean: Array = codes.mean(axis=0, dtype=np.float64)
    if format.encoding is Encoding.SRGB:
        curve = srgb_table()[0].astype(np.float64)
        linear = curve[codes[..., :ALPHA]].mean(axis=0)
        mean[..., :ALPHA] = np.interp(linear, curve, np.arange(len(curve)))
    return mean if format.dtype.kind == "f" else np.rint(mean)
