"""A texture and its sampler, as a shader uses them.

This module chooses layers, levels and anisotropic taps, and `filtering` does each. Levels and taps
are run-time loops, so a call in a shader compiles the fetch only once. Every shape comes down to 2D
images: a line is one row, a cube picks a layer, and a volume mixes two.

The level of detail is found for each lane, and rounded to 1/256 of a level.
"""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from itertools import zip_longest
from typing import NamedTuple

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import (
    F32,
    I32,
    U32,
    Value,
    clamp,
    constant,
    floor,
    fma,
    intrinsic,
    maximum,
    minimum,
    round_to_integer,
    select,
    sqrt,
)
from softrhi.jit.maths import log2
from softrhi.jit.memory import Record
from softrhi.jit.quads import dpdx, dpdy
from softrhi.state.dimension import CUBE_FACES, Dimension
from softrhi.texel.codec import clamp_to_range, complete, value_type
from softrhi.texel.comparison import holds
from softrhi.texel.cube import Face
from softrhi.texel.descriptor import DESCRIPTOR, TextureKey
from softrhi.texel.fetch import Texels
from softrhi.texel.filtering import (
    FRACTION_BITS,
    STEPS,
    Color,
    Position,
    Step,
    Test,
    accumulate,
    as_weight,
    bilinear,
    locate,
    mix,
    mix_codes,
    nearest,
)
from softrhi.texel.layout import Level

Vector = Sequence[Value]

_VECTOR_ARGUMENTS = ("at", "dx", "dy", "offset")
_GATHER_ORDER = ((0, 1), (1, 1), (1, 0), (0, 0))  # columns and rows of the footprint


class _Lookup(NamedTuple):
    """One place to sample, in any level."""

    uv: Vector
    layer: Value | None
    offset: Vector
    test: Test


class SampledTexture:
    """Colours are four values: float32, or int32 for an integer format."""

    def __init__(self, key: TextureKey, descriptor_address: Value) -> None:
        self.key = key
        self._descriptor = fields = Record(descriptor_address, DESCRIPTOR, fixed=True)
        pairs = fields.pairs if key.paired else None
        is_picture = key.dimension is Dimension.D2
        self._texels = Texels(key.format, fields.texels, pairs, fields.srgb_table, is_picture)
        self._base = Level(fields.width, fields.height, fields.layers, fields.layer_texels)
        self._needs_lod = key.mipmapped or key.anisotropic or key.mag_linear != key.min_linear

    def call(self, method: str, arguments: Mapping[str, Vector], dtype: DType) -> list[Value]:
        """One of the public methods, from the components of each argument."""
        named = {
            name: parts if name in _VECTOR_ARGUMENTS else parts[0]
            for name, parts in arguments.items()
        }
        return [value.view(dtype) for value in getattr(self, method)(**named)]

    def sample(
        self,
        at: Vector,
        *,
        layer: Value | None = None,
        offset: Vector = (),
        reference: Value | None = None,
        lod: Value | None = None,
        bias: Value | None = None,
        dx: Vector = (),
        dy: Vector = (),
    ) -> Color:
        """With a `reference`, the filtered share of texels for which `reference OP texel` holds."""
        lookup = _Lookup(at, layer, offset, self._test(reference))
        if not self._needs_lod:
            color = self._within_level(self._project(lookup), self._base, self.key.min_linear)
        elif lod is not None:
            color = self._across_levels(lookup, self._settle(lod))
        else:
            dx, dy = dx or [dpdx(part) for part in at], dy or [dpdy(part) for part in at]
            color = self._by_gradients(lookup, dx, dy, bias)
        return complete(color)

    def gather(
        self,
        at: Vector,
        *,
        layer: Value | None = None,
        offset: Vector = (),
        reference: Value | None = None,
        channel: Value | None = None,
    ) -> list[Value]:
        """One channel of each texel that a bilinear filter would mix in the first level."""
        lookup = self._project(_Lookup(at, layer, offset, self._test(reference)))
        level = self._level(constant(0, I32))
        sides = [side.to(F32) for side in (level.width, level.height)]
        firsts = [
            floor(intrinsic("rint", fma(part, side * STEPS, -STEPS / 2)) * (1 / STEPS))
            for part, side in zip(lookup.uv, sides, strict=True)
        ]

        def texel(corner: tuple[int, int]) -> Color:
            places = [(a + step, side) for a, step, side in zip(firsts, corner, sides, strict=True)]
            if self.key.dimension.is_cube:
                x, y = (clamp(place, -1, side).to(I32) for place, side in places)
                return nearest(self._texels, level.layer(lookup.layer), x, y, lookup.test)
            centre = [(place + 0.5) / side for place, side in places]
            return self._within_level(lookup._replace(uv=centre), level, False)

        def wanted(color: Color) -> Value:
            if channel is None:
                return color[0]
            return reduce(lambda rest, n: select(channel == n, color[n], rest), (1, 2, 3), color[0])

        return [wanted(complete(texel(corner))) for corner in _GATHER_ORDER]

    def load(self, at: Vector, level: Value, layer: Value | None = None) -> Color:
        """One texel, unfiltered. Its stored channels are 0 if there is no such texel."""
        number = self._existing(level)
        indices = [*at, constant(0, I32)] if len(at) == 1 else [*at]
        indices += [] if layer is None else [layer]
        source, exists = self._level(number), number == level
        for index, size in zip(indices, source.sides, strict=False):
            exists &= index.view(U32) < size.view(U32)
        x, y, *z = (select(exists, index, 0) for index in indices)
        texel = self._texels.fetch(source.layer(*z), x, y)
        return complete([select(exists, value, 0) for value in texel])

    def size(self, level: Value) -> Vector:
        """The sides of the nearest level that exists."""
        return self._level(self._existing(level)).sides[: self.key.dimension.axes]

    def level_count(self) -> Vector:
        return [self._descriptor.last_level + 1]

    def layer_count(self) -> Vector:
        """A whole cube counts as one."""
        layers = self._base.layers
        return [layers // CUBE_FACES if self.key.dimension.is_cube else layers]

    def _test(self, reference: Value | None) -> Test:
        if reference is None:
            return None
        compare, limited = self.key.compare, clamp_to_range(self.key.format, reference)
        assert compare is not None, "a draw checks its samplers"
        return lambda texel: [select(holds(compare, limited, texel[0]), 1.0, 0.0)]

    def _project(self, lookup: _Lookup) -> _Lookup:
        """From a shader's coordinates to a layer that exists, and a place in it."""
        uv, layer = lookup.uv, lookup.layer
        if layer is not None:
            layer = clamp(layer, 0, self.layer_count()[0] - 1)
        if self.key.dimension.is_cube:
            face = Face(uv)
            uv, layer = face.uv, face.number if layer is None else face.number + layer * CUBE_FACES
        return lookup._replace(uv=uv, layer=layer)

    def _existing(self, level: Value) -> Value:
        return clamp(level, 0, self._descriptor.last_level)

    def _level(self, number: Value) -> Level:
        if not self.key.mipmapped:
            return self._base
        is_volume = self.key.dimension is Dimension.D3
        return self._base.mip(number + self._descriptor.first_level, is_volume)

    def _settle(self, lod: Value) -> Value:
        """Apply the sampler's bias and clamps, and round to steps."""
        sampler = self._descriptor
        lod = clamp(lod + sampler.lod_bias, sampler.lod_min_clamp, sampler.lod_max_clamp)
        return round_to_integer(lod * STEPS)

    def _by_gradients(self, lookup: _Lookup, dx: Vector, dy: Vector, bias: Value | None) -> Color:
        in_image = Face(lookup.uv).gradient if self.key.dimension.is_cube else list
        x_squared, y_squared = (self._squared_length(in_image(each)) for each in (dx, dy))
        along_x = x_squared > y_squared
        longer = select(along_x, x_squared, y_squared)

        def lod_of(squared_length: Value) -> Value:
            return self._settle(fma(log2(squared_length), 0.5, 0.0 if bias is None else bias))

        if not self.key.anisotropic:
            return self._across_levels(lookup, lod_of(longer))

        # Taps closer together than a texel would add nothing.
        shorter = maximum(select(along_x, y_squared, x_squared), 1.0)
        ratio = clamp(sqrt(longer / shorter), 1.0, self._descriptor.max_anisotropy)
        lod = lod_of(longer / (ratio * ratio))
        taps = -floor(1 / 64 - ratio)  # rounds up, but not for a rounding error's sake
        axis = [select(taps > 1, select(along_x, *d), 0.0) for d in zip(dx, dy, strict=True)]

        def tap(number: Value) -> Step:
            index = number.to(F32)
            offset = (index + 0.5) / taps - 0.5
            moved = [fma(step, offset, start) for start, step in zip(lookup.uv, axis, strict=True)]
            weight = select(index < taps, 1 / (index + 1), 0.0)  # a running mean
            color = self._across_levels(lookup._replace(uv=moved), lod)
            return Step(color, weight, index + 1 < taps)

        return accumulate(self.key.format, tap)

    def _squared_length(self, gradient: Vector) -> Value:
        """In texels of the first level."""
        sides = self._level(constant(0, I32)).sides
        *others, last = (part * side.to(F32) for part, side in zip(gradient, sides, strict=False))
        return reduce(lambda total, part: fma(part, part, total), others, last * last)

    def _across_levels(self, lookup: _Lookup, lod: Value) -> Color:
        key, lookup = self.key, self._project(lookup)
        linear: Value | bool = key.min_linear
        if key.mag_linear != key.min_linear:
            linear = lod > 0 if key.min_linear else lod <= 0
        if not key.mipmap_linear:
            closest = self._existing(lod + STEPS // 2 >> FRACTION_BITS)
            return self._within_level(lookup, self._level(closest), linear)
        lod = minimum(lod, self._descriptor.last_level << FRACTION_BITS)
        fraction = lod & STEPS - 1

        def level(number: Value) -> Step:
            source = self._level(lod + number * (STEPS - 1) >> FRACTION_BITS)  # floor, then ceiling
            color = self._within_level(lookup, source, linear)
            return Step(color, as_weight(fraction), (fraction != 0) & (number == 0))

        return accumulate(key.format, level)

    def _within_level(self, lookup: _Lookup, level: Level, linear: Value | bool) -> Color:
        format, test = self.key.format, lookup.test
        sides = level.sides[: len(lookup.uv)]
        axes = zip_longest(lookup.uv, sides, self.key.address_modes, lookup.offset)
        places = [locate(part, side, mode, linear, shift) for part, side, mode, shift in axes]
        only_row = Position(constant(0, I32), constant(0, I32), None)
        x, y = [*places, only_row][:2]

        def image(layer: Value | None) -> Color:
            if linear is False:
                return nearest(self._texels, level.layer(layer), x.texel, y.texel, test)
            return bilinear(self._texels, level.layer(layer), x, y, test, self.key.rounds)

        if self.key.dimension is not Dimension.D3:
            color = image(lookup.layer)
        elif linear is False:
            color = image(places[2].texel)
        else:  # slices have no apron, so the two that are mixed wrap here
            z, last = places[2], level.layers - 1
            front = select(z.texel < 0, last, z.texel)
            back = select(z.texel < last, z.texel + 1, 0)
            between = mix_codes if self.key.rounds and test is None else partial(mix, format)
            color = between(image(front), image(back), as_weight(z.fraction))

        stored = self._descriptor.at("border_color").cast(value_type(format))
        for outside in (place.outside for place in places):
            if outside is not None:
                border = (test or list)([stored[channel] for channel in range(format.channels)])
                faded = color if linear is False else mix(format, color, border, outside)
                color = [select(outside == 1, *pair) for pair in zip(border, faded, strict=True)]
        return color
