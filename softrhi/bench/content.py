"""Seeded meshes and images. Counts are for 1920x1080 and scale with the area of other sizes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softrhi.bench.work import Mesh, Size

FULL_HD = (1920, 1080)

_CORNERS = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
_QUAD = np.array([0, 1, 2, 0, 2, 3])


def scaled(count: int, size: Size) -> int:
    return max(1, count * size[0] * size[1] // (FULL_HD[0] * FULL_HD[1]))


def _mesh(xy: Any, z: Any, w: Any, uv: Any, indices: Any, topology: str = "triangle-list") -> Mesh:
    """A randomly coloured mesh from positions after the perspective divide."""
    x, y, z, w = np.broadcast_arrays(xy[..., 0], xy[..., 1], z, w)
    position = np.stack([x * w, y * w, z * w, w], axis=-1).reshape(-1, 4)
    return Mesh(
        position.astype(np.float32),
        np.random.default_rng(1).uniform(0.05, 0.95, position.shape).astype(np.float32),
        np.broadcast_to(uv, xy.shape).reshape(-1, 2).astype(np.float32),
        np.ravel(indices).astype(np.uint32),
        topology,
    )


def _quads(xy: Any, z: Any = 0.5, w: Any = 1.0, repeats: float = 1.0) -> Mesh:
    uv = (_CORNERS * (0.5, -0.5) + 0.5) * repeats
    return _mesh(xy, z, w, uv, 4 * np.arange(len(xy))[:, None] + _QUAD)


def layers(
    count: int, *, perspective: bool = False, depths: tuple[float, float] = (0.5, 0.5)
) -> Mesh:
    """Full-screen quads, each corner at a random depth in `depths`."""
    random = np.random.default_rng(2)
    w = random.uniform(1, 4, (count, 4)) if perspective else 1.0
    return _quads(np.tile(_CORNERS, (count, 1, 1)), random.uniform(*depths, (count, 4)), w)


def floors(count: int) -> Mesh:
    """Full-screen quads that recede to eight times their distance and repeat their texture."""
    w = np.array([1.0, 1.0, 8.0, 8.0]) * np.linspace(1, 2, count)[:, None]
    return _quads(np.tile(_CORNERS, (count, 1, 1)), w=w, repeats=4.0)


def particles(count: int, side: int, size: Size, *, rotated: bool = True) -> Mesh:
    """Squares of `side` pixels, each at its own depth."""
    random = np.random.default_rng(3)
    angle = random.uniform(0, 2 * np.pi, (count, 1)) * rotated
    turned = (_CORNERS[:, 0] + 1j * _CORNERS[:, 1]) * np.exp(1j * angle)
    offsets = np.stack([turned.real, turned.imag], axis=-1) * side / size
    centres = random.uniform(-1, 1, (count, 1, 2))
    return _quads(centres + offsets, (random.permutation(count)[:, None] + 0.5) / count)


def windows(count: int, size: Size) -> Mesh:
    """Rectangles of half the width and height, on whole pixels and wholly in view."""
    half = np.array(size) // 2
    origins = np.random.default_rng(4).integers(0, half + 1, (count, 1, 2))
    return _quads((origins + (_CORNERS + 1) / 2 * half) / size * 2 - 1)


def with_quad_alpha(mesh: Mesh, choices: list[float]) -> Mesh:
    color = mesh.color.copy()
    color[:, 3] = np.random.default_rng(5).choice(choices, len(color) // 4).repeat(4)
    return replace(mesh, color=color)


def lines(count: int, length: int, size: Size) -> Mesh:
    random = np.random.default_rng(6)
    angle = random.uniform(0, 2 * np.pi, (count, 1))
    offsets = np.stack([np.cos(angle), np.sin(angle)], axis=-1) * [[-length], [length]] / size
    xy = random.uniform(-1, 1, (count, 1, 2)) + offsets
    return _mesh(xy, 0.5, 1.0, 0.0, np.arange(2 * count), "line-list")


def slivers(count: int, size: Size) -> Mesh:
    """Triangles between random points of the picture, at most two pixels wide."""
    random = np.random.default_rng(8)
    xy = random.uniform(-1, 1, (count, 2, 2))[:, [0, 1, 1]]
    xy[:, 2] += random.uniform(-2.8, 2.8, (count, 2)) / size
    return _mesh(xy, 0.5, 1.0, 0.0, np.arange(3 * count))


def stack(depths: NDArray[Any]) -> Mesh:
    """A full-screen quad at each depth."""
    return _quads(np.tile(_CORNERS, (len(depths), 1, 1)), depths[:, None])


def shuffled(mesh: Mesh) -> Mesh:
    triangles = np.random.default_rng(9).permutation(mesh.indices.reshape(-1, 3))
    return replace(mesh, indices=triangles.ravel())


def points(count: int) -> Mesh:
    xy = np.random.default_rng(7).uniform(-1, 1, (count, 2))
    return _mesh(xy, 0.5, 1.0, 0.0, np.arange(count), "point-list")


def torus(triangles: int, size: Size) -> Mesh:
    """A bumpy torus, tilted and in perspective, that spans most of the height."""
    around_tube = max(3, round((triangles / 4) ** 0.5))
    around_axis = 2 * around_tube
    row, column = np.mgrid[:around_axis, :around_tube]
    u, v = row / around_axis, column / around_tube
    ring, tube = 2 * np.pi * u, 2 * np.pi * v
    radius = 0.4 + 0.03 * np.sin(24 * ring) * np.sin(12 * tube)
    reach = 1 + radius * np.cos(tube)
    tilted = (reach * np.sin(ring) + 1j * radius * np.sin(tube)) * np.exp(-1j)
    distance = 3.2 - tilted.imag
    near, far, focal_length = 1.0, 6.0, 2.4
    xy = np.stack([reach * np.cos(ring) * size[1] / size[0], tilted.real + 0.15], axis=-1)
    cell = [
        (row + down) % around_axis * around_tube + (column + across) % around_tube
        for down, across in ((0, 0), (1, 0), (1, 1), (0, 1))
    ]
    return _mesh(
        xy * focal_length / distance[..., None],
        far * (distance - near) / ((far - near) * distance),
        distance,
        np.stack([u, v], axis=-1),
        np.stack(cell, axis=-1)[..., _QUAD],
    )


def noise(size: Size, seed: int) -> NDArray[Any]:
    return np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 4), dtype=np.uint8)


def waves(size: Size, cycles: int) -> NDArray[Any]:
    """A smooth image that tiles, on which the filters that APIs leave open come out alike."""
    y, x = np.ogrid[: size[1], : size[0]]
    phases = [x / size[0] * a + y / size[1] * b for a, b in ((1, 0), (0, 1), (1, 1), (1, -1))]
    values = 0.5 + 0.45 * np.sin(2 * np.pi * cycles * np.stack(phases, axis=-1))
    return np.asarray(np.rint(255 * values), np.uint8)


def premultiplied(image: NDArray[Any]) -> NDArray[Any]:
    result = image.copy()
    result[..., :3] = (image[..., :3].astype(np.uint16) * image[..., 3:] + 127) // 255
    return result


def with_premultiplied_color(mesh: Mesh) -> Mesh:
    color = mesh.color.copy()
    color[:, :3] *= color[:, 3:]
    return replace(mesh, color=color)
