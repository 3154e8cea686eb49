"""Every primitive as a few half-planes, and two weights that interpolate across it.

Lanes are primitives here. Coordinates are subpixels with y down. Their products are exact in
float64, which every CPU has in vectors where it lacks 64-bit integer multiplies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from typing import NamedTuple

from softrhi.jit.lanes import (
    F32,
    F64,
    I32,
    Value,
    clamp,
    constant,
    floor,
    fma,
    maximum,
    minimum,
    round_to_integer,
    select,
    sqrt,
)
from softrhi.jit.memory import Pointer
from softrhi.limits import MAX_POINT_SIZE
from softrhi.raster.projection import UNPROJECTED, split
from softrhi.raster.records import POSITION_WORDS, SUBPIXEL_BITS, SUBPIXELS

HALF_PIXEL = SUBPIXELS // 2

# The standard positions, in sixteenths of a pixel from its top-left corner.
SAMPLE_POSITIONS = {
    1: ((8, 8),),
    2: ((12, 12), (4, 4)),
    4: ((6, 2), (14, 6), (2, 10), (10, 14)),
    8: ((9, 5), (7, 11), (13, 9), (5, 3), (3, 13), (1, 7), (11, 15), (15, 1)),
}


class Shape(Enum):
    TRIANGLE = "triangle"
    UNSNAPPED = "unsnapped"  # a triangle that interpolates from its corners before snapping
    CONSERVATIVE = "conservative"
    WIREFRAME = "wireframe"
    LINE = "line"
    RECTANGULAR_LINE = "rectangular line"
    POINT = "point"

    @property
    def has_faces(self) -> bool:
        return self not in (Shape.LINE, Shape.RECTANGULAR_LINE, Shape.POINT)

    @property
    def is_plain(self) -> bool:
        return self in (Shape.TRIANGLE, Shape.UNSNAPPED)

    def sample_offsets(self, samples: int) -> list[tuple[int, int]]:
        """In subpixels. A conservative triangle takes or leaves each pixel whole."""
        positions = SAMPLE_POSITIONS[samples]
        if self is Shape.CONSERVATIVE:
            positions = SAMPLE_POSITIONS[1] * samples
        return [(x * SUBPIXELS // 16, y * SUBPIXELS // 16) for x, y in positions]


class Corner(NamedTuple):
    x: Value
    y: Value
    depth: Value
    inverse_w: Value


class Box(NamedTuple):
    """Inclusive on every side."""

    left: Value
    top: Value
    right: Value
    bottom: Value

    def meet(self, other: "Box") -> "Box":
        return Box(*map(maximum, self[:2], other[:2]), *map(minimum, self[2:], other[2:]))

    def coarse(self, shift: int) -> "Box":
        return Box(*(side >> shift for side in self))

    def is_filled(self) -> Value:
        return (self.left <= self.right) & (self.top <= self.bottom)


class Edge(NamedTuple):
    """The points where `a * x + b * y + c >= 0`. All three are integers; `c` is a float64."""

    a: Value
    b: Value
    c: Value

    def widened(self, amount: Value) -> "Edge":
        return Edge(self.a, self.b, self.c + amount.to(F64))


class Plane(NamedTuple):
    """A float64 function of position: its value at some point, and its steps in x and y."""

    value: Value
    dx: Value
    dy: Value


@dataclass
class Primitives:
    """Sixteen primitives of one shape."""

    shape: Shape
    corners: Sequence[Corner]
    radius: Value | None  # of points, in subpixels
    rests: Sequence[tuple[Value, Value]] = ()  # from each corner to where it was before snapping

    @classmethod
    def load(cls, shape: Shape, arena: Value, vertices: Sequence[Sequence[Value]]) -> "Primitives":
        """`vertices` has the 16 offsets of each corner."""
        words = Pointer(arena, F32)
        rows = [words.gather_rows(offsets) for offsets in vertices]
        corners = [Corner(x.view(I32), y.view(I32), z, inverse_w) for x, y, z, inverse_w in rows]
        if shape is Shape.UNSNAPPED:
            corners, rests = map(list, zip(*map(_with_rest, corners), strict=True))
            return cls(shape, corners, None, rests)
        if shape is not Shape.POINT:
            return cls(shape, corners, None)
        size = (words + POSITION_WORDS).gather_rows(vertices[0])[0]
        return cls(shape, corners, round_to_integer(clamp(size, 0, MAX_POINT_SIZE) * HALF_PIXEL))

    def moved(self, left: Value, top: Value) -> "Primitives":
        corners = [c._replace(x=c.x - left, y=c.y - top) for c in self.corners]
        return Primitives(self.shape, corners, self.radius, self.rests)

    def spans(self) -> list[Value]:
        """x and y from corner 0 to corner 1, and to corner 2."""
        first, *others = self.corners
        return [step.to(F64) for c in others for step in (c.x - first.x, c.y - first.y)]

    def area(self) -> Value:
        """Twice the area: positive for a triangle that the picture shows clockwise."""
        x1, y1, x2, y2 = self.spans()
        return x1 * y2 - x2 * y1

    def extent(self) -> Box:
        """Subpixels that bound the covered samples: right and bottom are already outside."""
        xs, ys = [c.x for c in self.corners], [c.y for c in self.corners]
        margins = {Shape.CONSERVATIVE: HALF_PIXEL, Shape.POINT: self.radius}
        margin = 0 if self.shape.is_plain else margins.get(self.shape, SUBPIXELS)
        assert margin is not None
        lows = [reduce(minimum, axis) - margin for axis in (xs, ys)]
        return Box(*lows, *(reduce(maximum, axis) + margin for axis in (xs, ys)))

    def pixels(self, samples: int) -> Box:
        """The pixels with a sample inside the extent."""
        xs, ys = zip(*self.shape.sample_offsets(samples), strict=True)
        left, top, right, bottom = self.extent()
        firsts = left + (SUBPIXELS - 1 - max(xs)), top + (SUBPIXELS - 1 - max(ys))
        return Box(*firsts, right - (1 + min(xs)), bottom - (1 + min(ys))).coarse(SUBPIXEL_BITS)

    def triangle_weights(self) -> list[Plane]:
        """The weights of corners 1 and 2, from corner 0."""
        spans, area = self.spans(), self.area()
        if not self.rests:
            return _weights(spans, area)
        first, *others = self.rests
        moves = [rest - start for other in others for rest, start in zip(other, first, strict=True)]
        x1, y1, x2, y2 = exact = [span + move for span, move in zip(spans, moves, strict=True)]
        # A sliver that owes most of its area to snapping would have weights without bound.
        is_sound = (exact_area := x1 * y2 - x2 * y1) / area > 0.5
        spans = [select(is_sound, *pair) for pair in zip(exact, spans, strict=True)]
        x, y = (select(is_sound, rest, 0.0) for rest in first)
        planes = _weights(spans, select(is_sound, exact_area, area))
        return [Plane(-(dx * x + dy * y), dx, dy) for _, dx, dy in planes]

    def outline(self, samples: int, side: Value) -> tuple[list[Edge], list[Plane]]:
        """The edges, and the weights of corners 1 and 2 from corner 0.

        `side` says which side of its triangle a wireframe entry is, and is 0 for a line.
        """
        match self.shape:
            case Shape.TRIANGLE | Shape.UNSNAPPED:
                return self._triangle_edges(None), self.triangle_weights()
            case Shape.CONSERVATIVE:
                edges = self._triangle_edges(False) + _box_edges(self.extent(), False)
                grown = [
                    edge.widened((abs(edge.a) + abs(edge.b)) * HALF_PIXEL) for edge in edges[:3]
                ]
                return grown + edges[3:], self.triangle_weights()
            case Shape.POINT:
                return _box_edges(self.extent(), None), [Plane(*[constant(0, F64)] * 3)] * 2
        start, end = (self._corner((side + step) % 3) for step in (0, 1))
        is_rectangle = samples > 1 or self.shape is Shape.RECTANGULAR_LINE
        edges = _rectangle_edges(start, end) if is_rectangle else _diamond_edges(start, end)
        along = _along(start, end, self.corners[0])
        weights = []
        for corner in (1, 2):
            leaves = (side == corner).to(F64)
            sign = (side == corner - 1).to(F64) - leaves
            weights.append(Plane(fma(along.value, sign, leaves), along.dx * sign, along.dy * sign))
        return edges, weights

    def _corner(self, number: Value) -> Corner:
        parts = zip(*self.corners, strict=True)
        return Corner(*(select(number == 0, a, select(number == 1, b, c)) for a, b, c in parts))

    def _triangle_edges(self, closed: bool | None) -> list[Edge]:
        clockwise = self.area() > 0
        edges = []
        for start, end in zip(self.corners, [*self.corners[1:], self.corners[0]], strict=True):
            a, b = (select(clockwise, step, -step) for step in (start.y - end.y, end.x - start.x))
            edges.append(_edge(a, b, start.x, start.y, closed))
        return edges


def _with_rest(packed: Corner) -> tuple[Corner, tuple[Value, Value]]:
    (x, rest_x), (y, rest_y) = split(packed.x), split(packed.y)
    x, y = (select(packed.x == UNPROJECTED, *pair) for pair in ((packed.x, x), (packed.y, y)))
    return packed._replace(x=x, y=y), (rest_x, rest_y)


def _weights(spans: Sequence[Value], area: Value) -> list[Plane]:
    x1, y1, x2, y2 = spans
    zero, scale = constant(0, F64), 1 / area
    return [Plane(zero, y2 * scale, -x2 * scale), Plane(zero, -y1 * scale, x1 * scale)]


def _edge(a: Value, b: Value, x: Value, y: Value, closed: Value | bool | None = None) -> Edge:
    """The side of a line through (x, y) that (a, b) points to.

    `closed` says whether the line itself is inside. By default that is the top-left rule.
    """
    if closed is None:
        closed = (a > 0) | (a == 0) & (b > 0)
    bias = closed.to(I32) - 1 if isinstance(closed, Value) else constant(closed - 1, I32)
    return Edge(a, b, bias.to(F64) - a.to(F64) * x.to(F64) - b.to(F64) * y.to(F64))


def _box_edges(box: Box, closed: bool | None) -> list[Edge]:
    zero, one = (constant(number, I32).splat() for number in (0, 1))
    corners = [(box.left, box.top)] * 2 + [(box.right, box.bottom)] * 2
    inwards = [(one, zero), (zero, one), (-one, zero), (zero, -one)]
    return [_edge(*way, *at, closed) for way, at in zip(inwards, corners, strict=True)]


def _along(start: Corner, end: Corner, origin: Corner) -> Plane:
    """0 at `start` and 1 at `end`, from `origin`."""
    x, y = (end.x - start.x).to(F64), (end.y - start.y).to(F64)
    scale = 1 / maximum(x * x + y * y, 1)
    ahead = (origin.x - start.x).to(F64) * x + (origin.y - start.y).to(F64) * y
    return Plane(ahead * scale, x * scale, y * scale)


def _rectangle_edges(start: Corner, end: Corner) -> list[Edge]:
    """A line as a rectangle one pixel wide, as every multisampled one is."""
    x, y = end.x - start.x, end.y - start.y
    half_width = floor(sqrt(x.to(F64) * x.to(F64) + y.to(F64) * y.to(F64)) * HALF_PIXEL)
    sides = [_edge(a, b, start.x, start.y).widened(half_width) for a, b in ((-y, x), (y, -x))]
    return [*sides, _edge(x, y, start.x, start.y), _edge(-x, -y, end.x, end.y)]


def _diamond_edges(start: Corner, end: Corner) -> list[Edge]:
    """A line without multisampling: the pixels whose diamonds it leaves, as Direct3D defines it.

    That is one pixel for each step along the major axis. An end inside a pixel's diamond counts as
    lying at that pixel's centre, and the start is included where the end is not.
    """
    x, y = end.x - start.x, end.y - start.y
    x_major = abs(x) >= abs(y)
    forward = select(select(x_major, x, y) > 0, 1, -1)
    ahead = select(x_major, forward, 0), select(x_major, 0, forward)

    def stop(corner: Corner) -> tuple[Value, Value]:
        # A pixel owns its bottom side here, as a diamond owns its bottom corner.
        off_x, off_y = (HALF_PIXEL - (-part & SUBPIXELS - 1) for part in (corner.x, corner.y))
        inside = abs(off_x) + abs(off_y) < HALF_PIXEL + (off_y > 0).to(I32)
        return corner.x - select(inside, off_x, 0), corner.y - select(inside, off_y, 0)

    turn = select(x_major, forward, -forward)  # so that (a, b) points down, or to the right
    a, b = -y * turn, x * turn
    half_width = maximum(abs(x), abs(y)) * HALF_PIXEL
    return [
        _edge(a, b, start.x, start.y, True).widened(half_width),
        _edge(-a, -b, start.x, start.y, False).widened(half_width),
        _edge(ahead[0], ahead[1], *stop(start), closed=True),
        _edge(-ahead[0], -ahead[1], *stop(end), closed=False),
    ]
