"""Whatever a user may pass where a state belongs, turned into that state.

State objects, presets and templates cost a look-up. Other text is parsed once and remembered.
"""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from softrhi.dialects.shaderlab import reader as shaderlab
from softrhi.dialects.syntax import Properties
from softrhi.dialects.unreal import reader as unreal
from softrhi.dialects.unreal.presets import MATERIAL_PRESETS, MaterialPreset
from softrhi.dialects.unreal.templates import StaticState
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.state.blend import PRESETS, BlendState
from softrhi.state.depth_stencil import DepthStencilState
from softrhi.state.rasterizer import RasterizerState
from softrhi.state.render import RenderState
from softrhi.state.sampler import SamplerState
from softrhi.state.values import unknown

State = TypeVar("State")

_NAMED = PRESETS | {name: preset.meaning for name, preset in MATERIAL_PRESETS.items()}
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ONE_WORD = re.compile(r"[\s\ufeff]*+(?:E\w+::)?([\w-]++)\s*+")


def blend_state(spec: object, properties: Properties | None = None) -> BlendState:
    """A blend state from a preset name, ShaderLab text, or Unreal's `TStaticBlendState`.

    `properties` gives the values of ShaderLab's `[_Name]` and of C++ constants. Text that also
    sets other state is refused.
    """
    return _resolve(BlendState, spec, properties)


def depth_stencil_state(spec: object, properties: Properties | None = None) -> DepthStencilState:
    """Depth and stencil state from `ZTest`, `ZWrite`, `Stencil` or `TStaticDepthStencilState`."""
    return _resolve(DepthStencilState, spec, properties)


def rasterizer_state(spec: object, properties: Properties | None = None) -> RasterizerState:
    """Rasterizer state from `Cull`, `Offset`, `ZClip`, `Conservative` or Unreal's template."""
    return _resolve(RasterizerState, spec, properties)


def sampler_state(spec: object, properties: Properties | None = None) -> SamplerState:
    """A sampler state from Unreal's `TStaticSamplerState`."""
    return _resolve(SamplerState, spec, properties)


def render_state(spec: object, properties: Properties | None = None) -> RenderState:
    """A whole ShaderLab pass, or Unreal templates. What is left out has that engine's default."""
    return _resolve(RenderState, spec, properties)


def is_unreal(text: str) -> bool:
    """Whether text is C++ rather than ShaderLab."""
    return re.search(r"(?i)\btstatic\w*\s*<|\bTStatic", _COMMENT.sub(" ", text)) is not None


def _resolve(kind: type[State], spec: object, properties: Properties | None) -> State:
    if isinstance(spec, kind):
        return spec
    state: Any = spec
    if isinstance(spec, str | os.PathLike):
        text = spec if isinstance(spec, str) else shaderlab.read_file(spec)
        state = _read(kind, text, _cache_key(properties))  # type: ignore[arg-type]
    elif isinstance(spec, shaderlab.Shader):
        state = spec.only_pass()
    elif isinstance(spec, MaterialPreset):
        state = spec.meaning
    elif isinstance(spec, StaticState):
        state = unreal.assemble([spec.GetRHI()]) if kind is RenderState else spec.GetRHI()
    if kind is RenderState and isinstance(state, BlendState):
        state = RenderState(state)
    if not isinstance(state, kind):
        raise ArgumentTypeError(
            f"expected a {kind.__name__}, or the text of one, not {type(state).__name__}"
        )
    return state


def _cache_key(properties: Properties | None) -> tuple[tuple[str, type, Any], ...]:
    """Types are part of the key because `BF_One == BO_Subtract == 1`.

    A material's colours and textures cannot be hashed, and no state can use them.
    """
    if properties is None:
        return ()
    if not isinstance(properties, Mapping):
        raise ArgumentTypeError(f"properties must be a dict, not {type(properties).__name__}")
    return tuple(
        (name, type(value), value if isinstance(value, Real | str | np.bool_) else None)
        for name, value in properties.items()
    )


@lru_cache(maxsize=1024)
def _read(kind: type, text: str, key: tuple[tuple[str, type, Any], ...]) -> object:
    properties = {name: value for name, _, value in key}
    if text in _NAMED:
        return _NAMED[text]
    if is_unreal(text):
        return unreal.read(text, kind, properties)
    if kind in (BlendState, RenderState) and (word := _ONE_WORD.fullmatch(text)):
        if word[1] not in _NAMED:
            raise unknown("blend preset", word[1][:80], _NAMED if "_" in word[1] else PRESETS)
        return _NAMED[word[1]]
    if text.lower().endswith(".shader") and "\n" not in text:
        raise ValidationError(f"a str is read as state text; give the file as Path({text!r})")
    return shaderlab.read(text, kind, properties)
