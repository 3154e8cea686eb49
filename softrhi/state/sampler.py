"""How a texture is filtered and addressed."""

from collections.abc import Sequence
from dataclasses import dataclass

from softrhi.errors import ValidationError
from softrhi.state.depth_stencil import Compare
from softrhi.state.values import Choice, flag, freeze, integer, number

MAX_ANISOTROPY = 16
MAX_LOD = 32.0


class Filter(Choice):
    NEAREST = "nearest"
    LINEAR = "linear"


class AddressMode(Choice):
    CLAMP_TO_EDGE = "clamp-to-edge"
    REPEAT = "repeat"
    MIRROR_REPEAT = "mirror-repeat"
    CLAMP_TO_BORDER = "clamp-to-border"


@dataclass(frozen=True, init=False)
class SamplerState:
    """`filter` sets all three filters and `address_mode` all three axes, except those named."""

    mag_filter: Filter
    min_filter: Filter
    mipmap_filter: Filter
    address_mode_u: AddressMode
    address_mode_v: AddressMode
    address_mode_w: AddressMode
    lod_bias: float
    lod_min_clamp: float
    lod_max_clamp: float
    max_anisotropy: int
    compare: Compare | None
    border_color: tuple[float, ...]
    round_to_codes: bool

    def __init__(
        self,
        filter: str = "linear",
        address_mode: str = "clamp-to-edge",
        *,
        mag_filter: str | None = None,
        min_filter: str | None = None,
        mipmap_filter: str | None = None,
        address_mode_u: str | None = None,
        address_mode_v: str | None = None,
        address_mode_w: str | None = None,
        lod_bias: float = 0.0,
        lod_min_clamp: float = 0.0,
        lod_max_clamp: float = MAX_LOD,
        max_anisotropy: int = 1,
        compare: str | None = None,
        border_color: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
        round_to_codes: bool = False,
    ) -> None:
        every_filter = Filter.parse("filter", filter)
        every_axis = AddressMode.parse("address_mode", address_mode)
        if not hasattr(border_color, "__len__") or len(border_color) != 4:
            raise ValidationError(f"border_color must be four numbers, not {border_color!r}")
        lowest = number("lod_min_clamp", lod_min_clamp, 0)
        freeze(
            self,
            mag_filter=Filter.parse("mag_filter", mag_filter or every_filter),
            min_filter=Filter.parse("min_filter", min_filter or every_filter),
            mipmap_filter=Filter.parse("mipmap_filter", mipmap_filter or every_filter),
            address_mode_u=AddressMode.parse("address_mode_u", address_mode_u or every_axis),
            address_mode_v=AddressMode.parse("address_mode_v", address_mode_v or every_axis),
            address_mode_w=AddressMode.parse("address_mode_w", address_mode_w or every_axis),
            lod_bias=number("lod_bias", lod_bias),
            lod_min_clamp=min(lowest, MAX_LOD),
            lod_max_clamp=min(number("lod_max_clamp", lod_max_clamp, lowest), MAX_LOD),
            max_anisotropy=integer("max_anisotropy", max_anisotropy, 1, MAX_ANISOTROPY),
            compare=None if compare is None else Compare.parse("compare", compare),
            border_color=tuple(number("border_color", part) for part in border_color),
            round_to_codes=flag("round_to_codes", round_to_codes),
        )
