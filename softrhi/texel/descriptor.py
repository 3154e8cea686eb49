"""What a shader knows of a texture and its sampler.

The two are split into a key, which generated code specialises on, and a descriptor of sizes and
numbers, which it reads at run time.
"""

from typing import NamedTuple

import numpy as np

from softrhi.jit.lanes import F32, I32, I64
from softrhi.jit.memory import address_of, record_type
from softrhi.state.depth_stencil import Compare
from softrhi.state.dimension import Dimension
from softrhi.state.formats import Encoding, Format
from softrhi.state.sampler import AddressMode, Filter, SamplerState
from softrhi.texel.codec import srgb_table
from softrhi.texel.layout import MAX_PAIRED_TEXELS, Array, Extent, Storage, has_linear_bytes

DESCRIPTOR = record_type(
    texels=I64,
    pairs=I64,
    srgb_table=I64,
    width=I32,
    height=I32,
    layers=I32,
    layer_texels=I32,
    first_level=I32,
    last_level=I32,  # counted from the first
    lod_bias=F32,
    lod_min_clamp=F32,
    lod_max_clamp=F32,
    max_anisotropy=F32,
    border_color=(I32, 4),  # the bits of each value
)


class Part(NamedTuple):
    """Some of a texture's levels and layers, and how a shader sees them."""

    format: Format
    dimension: Dimension
    levels: range
    layers: range


class TextureKey(NamedTuple):
    format: Format
    dimension: Dimension
    paired: bool
    mipmapped: bool
    mag_linear: bool
    min_linear: bool
    mipmap_linear: bool
    anisotropic: bool
    address_modes: tuple[AddressMode | None, ...]  # for each axis; a cube has none
    compare: Compare | None
    rounds: bool  # to a code, after filtering along each axis

    @property
    def wraps(self) -> bool:
        """Whether a footprint can take texels from the opposite edge."""
        return AddressMode.REPEAT in self.address_modes[:2] and (self.mag_linear or self.min_linear)


def texture_key(extent: Extent, part: Part, sampler: SamplerState, reversed_z: bool) -> TextureKey:
    """What has no effect is left out, so that such textures share their code."""
    format, dimension, mipmapped = part.format, part.dimension, len(part.levels) > 1
    mag_linear, min_linear, mipmap_linear = (
        each == Filter.LINEAR and not format.is_integer
        for each in (sampler.mag_filter, sampler.min_filter, sampler.mipmap_filter)
    )
    width, height, _ = extent.size(part.levels.start)
    is_small = dimension in (Dimension.D1, Dimension.D2) and width * height <= MAX_PAIRED_TEXELS
    can_pair = is_small and not mipmapped and has_linear_bytes(format) and format.channels == 4
    modes = sampler.address_mode_u, sampler.address_mode_v, sampler.address_mode_w
    return TextureKey(
        format,
        dimension,
        paired=can_pair and (mag_linear or min_linear),
        mipmapped=mipmapped,
        mag_linear=mag_linear,
        min_linear=min_linear,
        mipmap_linear=mipmap_linear and mipmapped,
        anisotropic=min_linear and sampler.max_anisotropy > 1,
        address_modes=(None, None) if dimension.is_cube else modes[: dimension.axes],
        compare=sampler.compare and sampler.compare.literal(reversed_z),
        rounds=sampler.round_to_codes and has_linear_bytes(format) and (mag_linear or min_linear),
    )


def describe(storage: Storage, part: Part, pairs: Array | None, sampler: SamplerState) -> Array:
    """The descriptor, which is valid while the storage and the pairs live.

    A single level is described as if it were level 0, so that its code need not look for it.
    """
    extent, levels = storage.extent, part.levels
    base = levels.start if len(levels) == 1 else 0
    table = srgb_table() if part.format.encoding is Encoding.SRGB else None
    addresses = [storage.address(base, part.layers.start)]
    addresses += [0 if array is None else address_of(array) for array in (pairs, table)]
    width, height, slices = extent.size(base)
    layers = slices if part.dimension is Dimension.D3 else len(part.layers)
    sizes = width, height, layers, extent.layer_texels
    chain = levels.start - base, len(levels) - 1
    numbers = sampler.lod_bias, sampler.lod_min_clamp, sampler.lod_max_clamp, sampler.max_anisotropy
    with np.errstate(all="ignore"):
        border = _border(part.format, np.array(sampler.border_color))
        return np.array((*addresses, *sizes, *chain, *numbers, border), DESCRIPTOR)


def _border(format: Format, color: Array) -> Array:
    """The bits of a border colour, within the format's range."""
    if format.is_integer:
        lowest, highest = np.resize(format.code_ranges, (4, 2)).T
        return np.clip(color, lowest, highest).astype(I64).astype(I32)
    if format.is_normalized:
        color = np.clip(color, -1 if format.is_signed else 0, 1)
    return color.astype(F32).view(I32)
