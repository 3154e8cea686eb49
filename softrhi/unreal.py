"""Unreal Engine's spelling of render state: its templates, its enums and all their members.

from softrhi.unreal import BF_One, BO_Add, CW_RGB, TStaticBlendState

additive = TStaticBlendState[CW_RGB, BO_Add, BF_One, BF_One].GetRHI()
"""

from typing import Any

from softrhi.dialects.unreal import enums, presets
from softrhi.dialects.unreal.presets import EBlendMode, ESimpleElementBlendMode
from softrhi.dialects.unreal.printer import to_text
from softrhi.dialects.unreal.templates import (
    TStaticBlendState,
    TStaticBlendStateRHI,
    TStaticBlendStateWriteMask,
    TStaticDepthStencilState,
    TStaticRasterizerState,
    TStaticSamplerState,
)

_UNSCOPED = enums.ENUMS | enums.MEMBERS | presets.MATERIAL_PRESETS

__all__ = [
    "EBlendMode",
    "ESimpleElementBlendMode",
    "TStaticBlendState",
    "TStaticBlendStateRHI",
    "TStaticBlendStateWriteMask",
    "TStaticDepthStencilState",
    "TStaticRasterizerState",
    "TStaticSamplerState",
    "to_text",
]
__all__ += _UNSCOPED


def __getattr__(name: str) -> Any:
    """Enum members are unscoped, as they are in C++."""
    if name not in _UNSCOPED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _UNSCOPED[name]


def __dir__() -> list[str]:
    return __all__
