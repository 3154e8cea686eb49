"""Depth and varyings inside a primitive.

Set-up is per primitive and knows nothing of the shader: it finds planes for depth and for the
weights of corners 1 and 2. A varying is then `v0 + weight1 * (v1 - v0) + weight2 * (v2 - v0)`,
which is exact where the corners agree. Planes are made in float64 and start from a pixel beside the
primitive, so float32 is enough for the steps from there.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from softrhi.jit.flow import branch, when
from softrhi.jit.halves import power_of_two_below
from softrhi.jit.lanes import (
    F32,
    F64,
    I32,
    LANES,
    Operand,
    Value,
    bitmask,
    clamp,
    constant,
    fma,
    maximum,
    select,
)
from softrhi.jit.memory import Pointer, Record, table
from softrhi.raster.records import EDGE_SHIFT, SUBPIXELS
from softrhi.raster.shapes import HALF_PIXEL, Box, Plane, Primitives
from softrhi.texel.tiles import BLOCK_SIZE, BLOCKS_ACROSS, BLOCKS_IN_TILE

# Weights must stay finite, or even a varying that is the same at every corner would be NaN.
_SMALLEST_SHARE = 2.0**-64  # of the largest 1/w among a primitive's corners
_OFF_ZERO = 2.0**-96  # a multisampled pixel's centre may be outside, where 1/w passes through 0


def _through(values: Sequence[Value], weights: Sequence[Plane]) -> Plane:
    """The plane that takes those values at the three corners."""
    first, *others = (value.to(F64) for value in values)
    rise1, rise2 = (other - first for other in others)
    value, dx, dy = (one * rise1 + two * rise2 for one, two in zip(*weights, strict=True))
    return Plane(first + value, dx, dy)


def _depth_bias(state: Record, primitives: Primitives) -> Value:
    depths = [corner.depth for corner in primitives.corners]
    plane = _through(depths, primitives.triangle_weights())
    slope = maximum(abs(plane.dx), abs(plane.dy)).to(F32) * SUBPIXELS
    magnitude = power_of_two_below(reduce(maximum, map(abs, depths)))
    bias = state.bias_constant + state.bias_by_magnitude * magnitude + state.bias_by_slope * slope
    return clamp(bias, state.at("bias_range")[0], state.at("bias_range")[1])


def store_planes(
    coverage: Record, state: Record, primitives: Primitives, weights: Sequence[Plane], pixels: Box
) -> None:
    """Set up 16 primitives, whose coordinates are relative to the tile."""

    def store(field: str, parts: Sequence[Value]) -> None:
        for index, part in enumerate(parts):
            (coverage.at(field) + index * LANES).store(part.to(F32).splat())

    corners = primitives.corners
    origin = [maximum(pixels.left, 0), maximum(pixels.top, 0)]
    x, y = (
        (pixel * SUBPIXELS + HALF_PIXEL - start).to(F64)
        for pixel, start in zip(origin, corners[0][:2], strict=True)
    )
    weights = [Plane(v + dx * x + dy * y, dx * SUBPIXELS, dy * SUBPIXELS) for v, dx, dy in weights]
    store("origin", origin)
    store("depth", _through([corner.depth for corner in corners], weights))

    # Relative to the largest, equal 1/w make the divisor exactly 1, so dividing can be skipped.
    scale = reduce(maximum, (corner.inverse_w for corner in corners))
    inverse_w = [maximum(corner.inverse_w / scale, _SMALLEST_SHARE) for corner in corners]
    store("inverse_w", inverse_w)
    store("inverse_w_scale", [scale])
    store("divisor", _through(inverse_w, weights))
    for corner, plane in enumerate(weights, 1):
        store(f"weight{corner}", [part.to(F32) * inverse_w[corner] for part in plane])
    differs = (inverse_w[0] != inverse_w[1]) | (inverse_w[0] != inverse_w[2])
    coverage.at("has_perspective")[0] = bitmask(differs)

    if not primitives.shape.has_faces:
        coverage.at("front_facing")[0] = -1
        return
    coverage.at("front_facing")[0] = bitmask(primitives.area() * state.front_sign.to(F64) > 0)
    with when(state.is_biased != 0):
        store("depth_bias", [_depth_bias(state, primitives)])


class Place(NamedTuple):
    """Sixteen points, in pixels from the centre of a primitive's origin."""

    x: Value
    y: Value

    def moved(self, x: Operand, y: Operand) -> "Place":
        return Place(self.x + x, self.y + y)


def _evaluate(plane: Sequence[Value], place: Place) -> Value:
    return fma(plane[1], place.x, fma(plane[2], place.y, plane[0]))


class Varying:
    """One component across one primitive."""

    def __init__(self, corners: Sequence[Value]) -> None:
        self.first = first = corners[0].splat()
        others = [corner.splat() for corner in corners[1:]]
        self._rises = [select(other == first, 0.0, other - first) for other in others]

    def at(self, weights: Sequence[Value]) -> Value:
        return fma(weights[0], self._rises[0], fma(weights[1], self._rises[1], self.first))


class Interpolator:
    """One primitive of a rasterized page, with lanes as pixels. Make it outside the block loop."""

    def __init__(self, coverage: Record, page: Record, lane: Value, is_biased: bool) -> None:
        def load(field: str, parts: int) -> list[Value]:
            return [(coverage.at(field) + lane)[part * LANES].splat() for part in range(parts)]

        entry = page.at("entries") + 4 * lane
        self._vertices = [Pointer(coverage.arena, F32) + entry[corner] for corner in range(3)]
        self.index = entry[3] & (1 << EDGE_SHIFT) - 1
        self.front_facing = coverage.front_facing >> lane & 1 != 0
        self._has_perspective = coverage.has_perspective >> lane & 1 != 0
        self._depth, self._divisor = load("depth", 3), load("divisor", 3)
        self._bias = load("depth_bias", 1) if is_biased else []
        self._weights = [load("weight1", 3), load("weight2", 3)]
        self._inverse_w, [self._scale] = load("inverse_w", 3), load("inverse_w_scale", 1)
        origin = load("origin", 2)
        self._origin_centre = [
            pixel + (coverage.at("tile_pixel")[axis].to(F32) + 0.5)
            for axis, pixel in enumerate(origin)
        ]
        self._first_block = Place(
            constant([lane % BLOCK_SIZE for lane in range(LANES)], F32) - origin[0],
            constant([lane // BLOCK_SIZE for lane in range(LANES)], F32) - origin[1],
        )

    def varying(self, word: int) -> Varying:
        return Varying([vertex[word] for vertex in self._vertices])

    def flat(self, word: int) -> Value:
        """The first vertex's bits."""
        return self._vertices[0].cast(I32)[word]

    def centres(self, block: Value) -> Place:
        blocks = range(BLOCKS_IN_TILE)
        x = table([number % BLOCKS_ACROSS * BLOCK_SIZE for number in blocks], F32)
        y = table([number // BLOCKS_ACROSS * BLOCK_SIZE for number in blocks], F32)
        return self._first_block.moved(x[block], y[block])

    def depth(self, place: Place) -> Value:
        """The bias is added last, where rounding cannot swallow a single step of it."""
        return sum(self._bias, _evaluate(self._depth, place))

    def position(self, place: Place) -> list[Value]:
        """x and y in the target, the depth, and 1/w."""
        xy = [along + centre for along, centre in zip(place, self._origin_centre, strict=True)]
        return [*xy, self.depth(place), _evaluate(self._divisor, place) * self._scale]

    def weights(self, place: Place) -> list[Value]:
        over_w = [_evaluate(plane, place) for plane in self._weights]

        def divide() -> list[Value]:
            w = 1 / (_evaluate(self._divisor, place) + _OFF_ZERO)
            return [weight * w for weight in over_w]

        return branch(self._has_perspective, divide, lambda: over_w)

    def screen_weights(self, place: Place) -> list[Value]:
        pairs = zip(self._weights, self._inverse_w[1:], strict=True)
        return [_evaluate(plane, place) / inverse_w for plane, inverse_w in pairs]
