"""A slow rasterizer written from Direct3D's rules, in exact integers and float64.

Corners are whole subpixels with y down, and sizes are (width, height).
"""

from fractions import Fraction
from itertools import pairwise

import numpy as np

PIXEL = 256
SAMPLES = {
    1: [(8, 8)],
    2: [(12, 12), (4, 4)],
    4: [(6, 2), (14, 6), (2, 10), (10, 14)],
    8: [(9, 5), (7, 11), (13, 9), (5, 3), (3, 13), (1, 7), (11, 15), (15, 1)],
}


def sample_points(size, samples=1):
    """x and y, each of shape (samples, height, width)."""
    rows, columns = np.indices(size[::-1], np.int64) * PIXEL
    offsets = np.array(SAMPLES[samples])[:, :, None, None] * (PIXEL // 16)
    return columns + offsets[:, 0], rows + offsets[:, 1]


def area(triangle):
    """Twice the area, positive if the picture shows it clockwise."""
    (x0, y0), (x1, y1), (x2, y2) = np.asarray(triangle).tolist()
    return (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)


def _edges(triangle, x, y):
    corners = triangle if area(triangle) > 0 else triangle[::-1]
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        dx, dy = end - start
        yield dx, dy, dx * (y - start[1]) - dy * (x - start[0])


def covers(triangle, size, samples=1):
    """The top-left rule."""
    x, y = sample_points(size, samples)
    inside = np.full(x.shape, area(triangle) != 0)
    for dx, dy, edge in _edges(triangle, x, y):
        inside &= (edge > 0) | (edge == 0) & (dy < 0 or (dy == 0 and dx > 0))
    return inside


def touches(triangle, size):
    """The pixels whose squares share some area with the triangle: no axis separates the two."""
    x, y = (centre[0] - PIXEL // 2 for centre in sample_points(size))
    (left, top), (right, bottom) = triangle.min(axis=0), triangle.max(axis=0)
    inside = (x < right) & (x + PIXEL > left) & (y < bottom) & (y + PIXEL > top)
    square_x = np.stack([x, x + PIXEL, x, x + PIXEL])
    square_y = np.stack([y, y, y + PIXEL, y + PIXEL])
    for *_, edge in _edges(triangle, square_x, square_y):
        inside &= edge.max(axis=0) > 0
    return inside & (area(triangle) != 0)


def in_rectangle(size, x, y, width, height):
    """The pixels whose centres lie in a rectangle that is given in pixels."""
    rows, columns = np.indices(size[::-1]) + 0.5
    return (x <= columns) & (columns < x + width) & (y <= rows) & (rows < y + height)


def clip_weights(clip, size, x, y):
    """Each corner's weight over w, on the last axis. Their sum is 1/w.

    This inverts the homogeneous corners, so it holds for those behind the eye too.
    """
    device = [2 * x / (PIXEL * size[0]) - 1, 1 - 2 * y / (PIXEL * size[1]), np.ones(x.shape)]
    return np.stack(device, axis=-1) @ np.linalg.inv(np.float64(clip)[:, [0, 1, 3]])


def _in_diamond(x, y):
    """A diamond owns its two lower edges and the corner between them."""
    reach = abs(x) + abs(y)
    return reach < PIXEL // 2 or (reach == PIXEL // 2 and y > 0)


def diamond_exits(start, end, size):
    """The pixels whose diamonds a segment leaves."""
    drawn = np.zeros(size[::-1], bool)
    (x0, y0), (dx, dy) = start.tolist(), (end - start).tolist()
    corner = (PIXEL // 2, 0) if abs(dy) > abs(dx) else None  # a steep line's owns this one too
    for row, column in np.ndindex(drawn.shape):
        x, y = x0 - column * PIXEL - PIXEL // 2, y0 - row * PIXEL - PIXEL // 2
        if abs(x * dy - y * dx) > PIXEL * (abs(dx) + abs(dy)):
            continue
        # Nothing changes between the places where the segment crosses the line of an edge.
        slabs = [(offset, step) for offset, step in ((x + y, dx + dy), (x - y, dx - dy)) if step]
        crossings = [Fraction(side * PIXEL // 2 - o, step) for o, step in slabs for side in (-1, 1)]
        times = sorted({0, 1, *(time for time in crossings if 0 < time < 1)})
        times = [Fraction(a + b, 2) for a, b in pairwise(times)] + times
        points = [(x + time * dx, y + time * dy) for time in times]
        *passed, ends_inside = (_in_diamond(*point) or point == corner for point in points)
        drawn[row, column] = any(passed) and not ends_inside
    return drawn
