"""Polygons to triangles, for the formats that have them."""

import numpy as np

from softrhi.scene.checks import Array
from softrhi.scene.mesh import area_normals
from softrhi.scene.transforms import dot


def runs(lengths: Array) -> tuple[Array, Array]:
    """For items laid out in runs of these lengths: each item's run, and its place in the run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]


def triangulate(positions: Array, vertices: Array, sides: Array) -> tuple[Array, Array]:
    """Split the polygons whose corners, one polygon after another, are at `positions[vertices]`.

    Gives triangles that index those corners, in the polygons' order, and each one's polygon. A fan
    is right unless one of its triangles faces backwards; such polygons go to earcut.
    """
    polygon, step = runs(sides - 2)
    first = np.cumsum(sides) - sides
    triangles = first[polygon, None] + np.stack([0 * step, step + 1, step + 2], axis=-1)
    if len(triangles) == len(sides):
        return triangles, polygon
    normals = area_normals(positions, vertices[triangles])
    starts = np.flatnonzero(step == 0)
    overall = np.add.reduceat(normals, starts)
    for index in np.unique(polygon[dot(normals, overall[polygon]) < 0]):
        outline = positions[vertices[first[index] : first[index] + sides[index]]]
        pieces = triangles[starts[index] : starts[index] + sides[index] - 2]
        ears = _clip_ears(outline, overall[index])[: len(pieces)]
        pieces[:] = first[index]  # Corners in a line make fewer ears; the rest have no area.
        pieces[: len(ears)] += ears
    return triangles, polygon


def strip_triangles(indices: Array) -> Array:
    """The triangles of strips with -1 between them. Those that only join strips are left out."""
    place = np.arange(len(indices))
    step = place - np.maximum.accumulate(np.where(indices < 0, place, -1)) - 1
    third = np.flatnonzero(step >= 2)
    odd = step[third] % 2
    triangles = indices[np.column_stack([third - 2 + odd, third - 1 - odd, third])]
    return np.compress((triangles != np.roll(triangles, 1, axis=1)).all(axis=1), triangles, axis=0)


def _clip_ears(outline: Array, normal: Array) -> Array:
    import mapbox_earcut

    flat = np.ascontiguousarray(np.delete(outline, np.argmax(abs(normal)), axis=1), np.float64)
    ears = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)
    backwards = dot(area_normals(outline, ears), normal) < 0
    return np.where(backwards[:, None], ears[:, ::-1], ears)
