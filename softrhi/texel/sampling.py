"""A texture and its sampler, as a shader uses them.

The two are split into a key, which generated code specialises on, and a descriptor of sizes and
numbers, which it reads at run time. This module chooses levels and anisotropic taps, and
`filtering` does each. Both are run-time loops, so a call in a shader compiles the fetch only once.

The level of detail is found for each lane, and rounded to 1/256 of a level.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softrhi.errors import ValidationError
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import (
    F32,
    I32,
    I64,
    U32,
    Value,
    clamp,
    floor,
    fma,
    maximum,
    minimum,
    round_to_integer,
    select,
    sqrt,
)
from softrhi.jit.maths import log2
from softrhi.jit.memory import Record, address_of, record_type
from softrhi.jit.quads import dpdx, dpdy
from softrhi.state.depth_stencil import Compare
from softrhi.state.formats import Format
from softrhi.state.sampler import AddressMode, Filter, SamplerState
from softrhi.texel.codec import clamp_to_range, complete, value_type
from softrhi.texel.comparison import holds
from softrhi.texel.filtering import (
    FRACTION_BITS,
    STEPS,
    Color,
    Step,
    Test,
    accumulate,
    as_weight,
    bilinear,
    locate,
    mix,
)
from softrhi.texel.layout import Array, Level, Storage, Texels

Pair = Sequence[Value]

DESCRIPTOR = record_type(
    texels=I64,
    pairs=I64,
    width=I32,
    height=I32,
    last_level=I32,
    lod_bias=F32,
    lod_min_clamp=F32,
    lod_max_clamp=F32,
    max_anisotropy=F32,
    border_color=(I32, 4),  # the bits of each value
)


@dataclass(frozen=True)
class TextureKey:
    format: Format
    paired: bool
    mipmapped: bool
    mag_linear: bool
    min_linear: bool
    mipmap_linear: bool
    anisotropic: bool
    address_modes: tuple[AddressMode, AddressMode]
    compare: Compare | None


def texture_key(storage: Storage, sampler: SamplerState, reversed_z: bool) -> TextureKey:
    """What has no effect is left out, so that such textures share their code."""
    mag_linear, min_linear, mipmap_linear = (
        each == Filter.LINEAR and not storage.format.is_integer
        for each in (sampler.mag_filter, sampler.min_filter, sampler.mipmap_filter)
    )
    return TextureKey(
        storage.format,
        paired=storage.can_pair and (mag_linear or min_linear),
        mipmapped=storage.levels > 1,
        mag_linear=mag_linear,
        min_linear=min_linear,
        mipmap_linear=mipmap_linear and storage.levels > 1,
        anisotropic=min_linear and sampler.max_anisotropy > 1,
        address_modes=(sampler.address_mode_u, sampler.address_mode_v),
        compare=sampler.compare and sampler.compare.literal(reversed_z),
    )


def describe(storage: Storage, pairs: Array | None, sampler: SamplerState) -> Array:
    """The descriptor, which is valid while the storage and the pairs live."""
    addresses = address_of(storage.block), 0 if pairs is None else address_of(pairs)
    sizes = storage.width, storage.height, storage.levels - 1
    lods = sampler.lod_bias, sampler.lod_min_clamp, sampler.lod_max_clamp
    with np.errstate(over="ignore"):
        border = _border(storage.format, np.array(sampler.border_color))
        return np.array((*addresses, *sizes, *lods, sampler.max_anisotropy, border), DESCRIPTOR)


def _border(format: Format, color: Array) -> Array:
    """The bits of a border colour, within the format's range."""
    if format.is_integer:
        highest = np.resize([format.max_code(channel) for channel in range(format.channels)], 4)
        lowest = -highest - 1 if format.is_signed else 0
        return np.clip(color, lowest, highest).astype(I64).astype(I32)
    if format.is_normalized:
        color = np.clip(color, -1 if format.is_signed else 0, 1)
    return color.astype(F32).view(I32)


class SampledTexture:
    """Colours are four values: float32, or int32 for an integer format."""

    def __init__(self, key: TextureKey, descriptor_address: Value) -> None:
        self.key = key
        self._descriptor = descriptor = Record(descriptor_address, DESCRIPTOR, fixed=True)
        self._texels = Texels(
            key.format, descriptor.texels, descriptor.pairs if key.paired else None
        )
        self._base = Level(descriptor.width, descriptor.height)
        self._needs_lod = key.mipmapped or key.anisotropic or key.mag_linear != key.min_linear

    def call(self, method: str, arguments: dict[str, list[Value]], dtype: DType) -> list[Value]:
        at, given = arguments.get("at", []), {k: v[0] for k, v in arguments.items()}
        if method == "size":
            return self.size(given["level"])
        if method == "load":
            color = self.load(at, given["level"])
        elif "reference" in given:
            return [self.sample_compare(at, given["reference"])]
        elif "lod" in given:
            color = self.sample_level(at, given["lod"])
        elif "dx" in given:
            color = self.sample_grad(at, arguments["dx"], arguments["dy"])
        else:
            color = self.sample(at, given.get("bias"))
        return [value.view(dtype) for value in color]

    def sample(self, uv: Pair, bias: Value | None = None) -> Color:
        return complete(self._sample(uv, *_derivatives(uv), bias))

    def sample_grad(self, uv: Pair, dx: Pair, dy: Pair) -> Color:
        return complete(self._sample(uv, dx, dy))

    def sample_level(self, uv: Pair, lod: Value) -> Color:
        return complete(self._across_levels(uv, self._settle(lod), None))

    def sample_compare(self, uv: Pair, reference: Value) -> Value:
        """The filtered share of texels for which `reference OP texel` holds."""
        format, compare = self.key.format, self.key.compare
        assert compare is not None, "a draw checks its samplers"
        if format.is_integer:
            raise ValidationError(f"sample_compare cannot compare the integers of {format.name}")
        reference = clamp_to_range(format, reference)

        def test(texel: Color) -> Color:
            return [select(holds(compare, reference, texel[0]), 1.0, 0.0)]

        return self._sample(uv, *_derivatives(uv), test=test)[0]

    def load(self, xy: Pair, level: Value) -> Color:
        """One texel, unfiltered. Its stored channels are 0 if there is no such texel or level."""
        x, y = xy
        number = self._existing(level)
        source = self._level(number)
        exists = number == level
        for index, size in ((x, source.width), (y, source.height)):
            exists &= index.view(U32) < size.view(U32)
        texel = self._texels.fetch(source, select(exists, x, 0), select(exists, y, 0))
        return complete([select(exists, value, 0) for value in texel])

    def size(self, level: Value) -> list[Value]:
        """The width and height of the nearest level that exists."""
        source = self._level(self._existing(level))
        return [source.width, source.height]

    def _existing(self, level: Value) -> Value:
        return clamp(level, 0, self._descriptor.last_level)

    def _level(self, number: Value) -> Level:
        return self._base.mip(number) if self.key.mipmapped else self._base

    def _settle(self, lod: Value) -> Value:
        """Apply the sampler's bias and clamps, and round to steps."""
        sampler = self._descriptor
        lod = clamp(lod + sampler.lod_bias, sampler.lod_min_clamp, sampler.lod_max_clamp)
        return round_to_integer(lod * STEPS)

    def _sample(
        self, uv: Pair, dx: Pair, dy: Pair, bias: Value | None = None, test: Test = None
    ) -> Color:
        if not self._needs_lod:
            return self._within_level(uv, self._base, self.key.min_linear, test)
        x_squared, y_squared = self._squared_length(dx), self._squared_length(dy)
        along_x = x_squared > y_squared
        longer = select(along_x, x_squared, y_squared)

        def lod_of(squared_length: Value) -> Value:
            return self._settle(fma(log2(squared_length), 0.5, 0.0 if bias is None else bias))

        if not self.key.anisotropic:
            return self._across_levels(uv, lod_of(longer), test)

        # Taps closer together than a texel would add nothing.
        shorter = maximum(select(along_x, y_squared, x_squared), 1.0)
        ratio = clamp(sqrt(longer / shorter), 1.0, self._descriptor.max_anisotropy)
        lod = lod_of(longer / (ratio * ratio))
        taps = -floor(1 / 64 - ratio)  # rounds up, but not for a rounding error's sake
        axis = [select(taps > 1, select(along_x, *d), 0.0) for d in zip(dx, dy, strict=True)]

        def tap(number: Value) -> Step:
            index = number.to(F32)
            offset = (index + 0.5) / taps - 0.5
            moved = [fma(step, offset, start) for start, step in zip(uv, axis, strict=True)]
            weight = select(index < taps, 1 / (index + 1), 0.0)  # a running mean
            return Step(self._across_levels(moved, lod, test), weight, index + 1 < taps)

        return accumulate(self.key.format, tap)

    def _squared_length(self, derivative: Pair) -> Value:
        u, v = derivative[0] * self._base.width.to(F32), derivative[1] * self._base.height.to(F32)
        return fma(u, u, v * v)

    def _across_levels(self, uv: Pair, lod: Value, test: Test) -> Color:
        key = self.key
        linear: Value | bool = key.min_linear
        if key.mag_linear != key.min_linear:
            linear = lod > 0 if key.min_linear else lod <= 0
        if not key.mipmap_linear:
            nearest = self._existing(lod + STEPS // 2 >> FRACTION_BITS)
            return self._within_level(uv, self._level(nearest), linear, test)
        lod = minimum(lod, self._descriptor.last_level << FRACTION_BITS)
        fraction = lod & STEPS - 1

        def level(number: Value) -> Step:
            source = self._level(lod + number * (STEPS - 1) >> FRACTION_BITS)  # floor, then ceiling
            color = self._within_level(uv, source, linear, test)
            return Step(color, as_weight(fraction), (fraction != 0) & (number == 0))

        return accumulate(key.format, level)

    def _within_level(self, uv: Pair, level: Level, linear: Value | bool, test: Test) -> Color:
        format, modes = self.key.format, self.key.address_modes
        x = locate(uv[0], level.width, modes[0], linear)
        y = locate(uv[1], level.height, modes[1], linear)
        if linear is False:
            color = (test or list)(self._texels.fetch(level, x.texel, y.texel))
        else:
            color = bilinear(self._texels, level, x, y, test)
        stored = self._descriptor.at("border_color").cast(value_type(format))
        for outside in (x.outside, y.outside):
            if outside is not None:
                border = (test or list)([stored[channel] for channel in range(format.channels)])
                faded = color if linear is False else mix(format, color, border, outside)
                color = [select(outside == 1, *pair) for pair in zip(border, faded, strict=True)]
        return color


def _derivatives(uv: Pair) -> tuple[Pair, Pair]:
    return [dpdx(part) for part in uv], [dpdy(part) for part in uv]
