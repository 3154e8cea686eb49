"""States as the C++ that an Unreal programmer would write, with trailing defaults left out."""

from collections.abc import Sequence
from typing import Any

from softrhi.dialects.syntax import inexpressible, spell, spell_factors
from softrhi.dialects.unreal import enums
from softrhi.dialects.unreal.templates import (
    TARGET_PARAMETERS,
    StaticState,
    TStaticBlendState,
    TStaticBlendStateWriteMask,
    TStaticDepthStencilState,
    TStaticRasterizerState,
    TStaticSamplerState,
)
from softrhi.dialects.winding import turned
from softrhi.errors import ArgumentTypeError
from softrhi.state.blend import BlendState, TargetBlend
from softrhi.state.depth_stencil import NO_STENCIL, DepthStencilState, StencilFace
from softrhi.state.rasterizer import FrontFace, RasterizerState
from softrhi.state.render import RenderState
from softrhi.state.sampler import MAX_LOD, SamplerState

_DIALECT = "Unreal"


def to_text(state: object) -> str:
    """C++ for a state. Raises `ValidationError` naming the part that Unreal cannot express."""
    note, state = turned(state, FrontFace.CCW)
    match state:
        case BlendState():
            return _blend(state)
        case DepthStencilState():
            return _depth_stencil(state)
        case RasterizerState():
            return note + _rasterizer(state)
        case SamplerState():
            return _sampler(state)
        case RenderState():
            return note + "\n".join(f"{to_text(part)};" for part in state.parts)
    raise ArgumentTypeError(f"expected a state, not {type(state).__name__}")


def _name(what: str, enum: Any, meaning: object) -> Any:
    return spell(_DIALECT, what, meaning, ((m, m.meaning) for m in enums.members(enum)))


def _cpp(template: StaticState[Any], arguments: Sequence[Any], per_line: int = 0) -> str:
    words = [_literal(argument) for argument in arguments]
    while words and words[-1] == _literal(template.parameters[len(words) - 1].default):
        words.pop()
    if per_line and len(words) > per_line:
        lines = (", ".join(words[at : at + per_line]) for at in range(0, len(words), per_line))
        return f"{template.name}<\n    " + ",\n    ".join(lines) + ">::GetRHI()"
    return f"{template.name}<{', '.join(words)}>::GetRHI()"


def _literal(argument: object) -> str:
    if isinstance(argument, enums.ERasterizerDepthClipMode):
        return f"ERasterizerDepthClipMode::{argument.name}"
    if isinstance(argument, bool):
        return str(argument).lower()
    return f"0x{argument:02X}" if type(argument) is int and argument > 16 else repr(argument)


def _target(target: TargetBlend) -> list[Any]:
    names = {factor: factor.meaning for factor in enums.EBlendFactor}
    op, alpha_op = (
        _name("blend op", enums.EBlendOperation, op) for op in (target.op, target.alpha_op)
    )
    factors = spell_factors(_DIALECT, target, names)
    return [enums.EColorWriteMask(target.write_bits), op, *factors[:2], alpha_op, *factors[2:]]


def _blend(state: BlendState) -> str:
    if not any(target.enabled for target in state.targets) and state != BlendState():
        masks = [enums.EColorWriteMask(target.write_bits) for target in state.targets]
        return _cpp(TStaticBlendStateWriteMask, [*masks, state.alpha_to_coverage])
    arguments = [argument for target in state.targets for argument in _target(target)]
    return _cpp(TStaticBlendState, [*arguments, state.alpha_to_coverage], len(TARGET_PARAMETERS))


def _face(enabled: bool, face: StencilFace) -> list[Any]:
    face = face if enabled else NO_STENCIL
    ops = (face.fail_op, face.depth_fail_op, face.pass_op)
    test = _name("comparison", enums.ECompareFunction, face.compare)
    return [enabled, test, *(_name("stencil op", enums.EStencilOp, op) for op in ops)]


def _depth_stencil(state: DepthStencilState) -> str:
    arguments = [
        state.depth_write,
        _name("comparison", enums.ECompareFunction, state.depth_compare),
        *_face(state.uses_stencil, state.stencil_front),
        *_face(state.stencil_back != state.stencil_front, state.stencil_back),
        state.stencil_read_mask,
        state.stencil_write_mask,
    ]
    text = _cpp(TStaticDepthStencilState, arguments, per_line=7)
    if state.stencil_reference:
        return f"{text};\nRHICmdList.SetStencilRef({state.stencil_reference})"
    return text


def _rasterizer(state: RasterizerState) -> str:
    if state.depth_bias or state.depth_bias_slope_scale or state.depth_bias_clamp:
        raise inexpressible(_DIALECT, "a depth bias in a static state")
    if state.conservative:
        raise inexpressible(_DIALECT, "conservative rasterization")
    arguments = [
        _name("fill mode", enums.ERasterizerFillMode, state.fill),
        _name("cull mode", enums.ERasterizerCullMode, state.cull),
        enums.ERasterizerDepthClipMode(state.depth_clamp),
    ]
    return _cpp(TStaticRasterizerState, arguments)


def _sampler(state: SamplerState) -> str:
    border_codes = [round(part * 0xFF) for part in state.border_color]
    exact_border = tuple(code % 0x100 / 0xFF for code in border_codes) == state.border_color
    filters = (state.min_filter, state.mipmap_filter, state.max_anisotropy > 1)
    biases = next(part.numbers for part in TStaticSamplerState.parameters if part.name == "MipBias")
    for expressible, part in (
        (state.mag_filter is state.min_filter, "different min and mag filters"),
        (state.lod_bias in biases, f"the mip bias {state.lod_bias:g}"),
        ((state.lod_min_clamp, state.lod_max_clamp) == (0, MAX_LOD), "a clamp on the mip level"),
        (exact_border, "a border colour of more than 8 bits a channel"),
    ):
        if not expressible:
            raise inexpressible(_DIALECT, part)
    red, green, blue, alpha = border_codes
    axes = (state.address_mode_u, state.address_mode_v, state.address_mode_w)
    arguments = [
        _name("filters (texel, mip, anisotropic)", enums.ESamplerFilter, filters),
        *(_name("address mode", enums.ESamplerAddressMode, axis) for axis in axes),
        int(state.lod_bias),
        state.max_anisotropy,
        alpha << 24 | red << 16 | green << 8 | blue,
        _name("sampler comparison", enums.ESamplerCompareFunction, state.compare),
    ]
    return _cpp(TStaticSamplerState, arguments)
