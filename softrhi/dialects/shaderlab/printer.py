"""States as ShaderLab commands, with Unity's defaults left out."""

from collections import Counter
from collections.abc import Iterator, Sequence

from softrhi.dialects.shaderlab import keywords
from softrhi.dialects.syntax import inexpressible, spell, spell_factors
from softrhi.dialects.winding import turned
from softrhi.errors import ArgumentTypeError
from softrhi.state.blend import BlendState, TargetBlend
from softrhi.state.depth_stencil import NO_STENCIL, DepthStencilState
from softrhi.state.rasterizer import Fill, FrontFace, RasterizerState
from softrhi.state.render import GEOMETRY_QUEUE, RenderState
from softrhi.state.sampler import SamplerState

_DIALECT = "ShaderLab"


def to_text(state: object) -> str:
    """ShaderLab for a state. Raises `ValidationError` naming the part that it cannot express."""
    note, state = turned(state, FrontFace.CW)
    return note + "\n".join(_commands(state))


def _commands(state: object) -> Iterator[str]:
    match state:
        case BlendState():
            yield from _blend(state)
        case DepthStencilState():
            yield f"ZWrite {_word(keywords.TOGGLES, state.depth_write)}"
            yield f"ZTest {_depth_test(state)}"
            if entries := list(_stencil(state)):
                yield f"Stencil {{ {' '.join(entries)} }}"
        case RasterizerState():
            yield from _rasterizer(state)
        case RenderState():
            if state.name:
                yield f'Name "{state.name}"'
            if state.queue != GEOMETRY_QUEUE:
                name, base = min(keywords.QUEUES.items(), key=lambda q: abs(q[1] - state.queue))
                offset = f"{state.queue - base:+}" if state.queue != base else ""
                yield f'Tags {{ "Queue" = "{name}{offset}" }}'
            for part in state.parts:
                yield from _commands(part)
        case SamplerState():
            raise inexpressible(_DIALECT, "a sampler state")
        case _:
            raise ArgumentTypeError(f"expected a state, not {type(state).__name__}")


def _word(choices: keywords.Keywords, meaning: object) -> str:
    return spell(_DIALECT, choices.what, meaning, choices.meanings.items())


def _blend(state: BlendState) -> Iterator[str]:
    targets = state.targets
    yield from _per_target("Blend {index} {value}", [_factors(target) for target in targets], None)
    yield from _per_target("BlendOp {index} {value}", [_ops(target) for target in targets], "Add")
    masks = [target.write_mask.upper() or "0" for target in targets]
    yield from _per_target("ColorMask {value} {index}", masks, "RGBA")
    if state.alpha_to_coverage:
        yield "AlphaToMask On"


def _per_target(form: str, values: Sequence[str], default: str | None) -> Iterator[str]:
    """One command for the commonest value, then one for each target that differs."""
    common = Counter(values).most_common(1)[0][0]
    exceptions = [(str(index), value) for index, value in enumerate(values) if value != common]
    implied = common == default or (common == "Off" and exceptions)
    for index, value in exceptions if implied else [("", common), *exceptions]:
        yield " ".join(form.format(index=index, value=value).split())


def _factors(target: TargetBlend) -> str:
    if not target.enabled:
        return "Off"
    src, dst, alpha_src, alpha_dst = spell_factors(_DIALECT, target, keywords.FACTORS.meanings)
    shared = TargetBlend(
        target.src, target.dst, target.op, alpha_op=target.alpha_op, write_mask=target.write_mask
    )
    return f"{src} {dst}" if shared == target else f"{src} {dst}, {alpha_src} {alpha_dst}"


def _ops(target: TargetBlend) -> str:
    color, alpha = (_word(keywords.OPS, op) for op in (target.op, target.alpha_op))
    return color if color == alpha or "a" not in target.write_mask else f"{color}, {alpha}"


def _depth_test(state: DepthStencilState) -> str:
    if state.depth_compare not in keywords.DEPTH_TESTS.by_number:
        raise inexpressible(
            _DIALECT,
            f"the literal depth comparison {state.depth_compare!r}: ZTest means nearer or farther",
        )
    return _word(keywords.DEPTH_TESTS, state.depth_compare)


def _stencil(state: DepthStencilState) -> Iterator[str]:
    plain = DepthStencilState()
    for key, name in keywords.STENCIL_NUMBERS.items():
        if getattr(state, name) != getattr(plain, name):
            yield f"{key} {getattr(state, name)}"
    for key, name in keywords.STENCIL_FACE.items():
        choices = keywords.STENCIL_TESTS if key == "Comp" else keywords.STENCIL_OPS
        front, back = getattr(state.stencil_front, name), getattr(state.stencil_back, name)
        for side, value in (
            {"": front} if front is back else {"Front": front, "Back": back}
        ).items():
            if value is not getattr(NO_STENCIL, name):
                yield f"{key}{side} {_word(choices, value)}"


def _rasterizer(state: RasterizerState) -> Iterator[str]:
    if state.fill is not Fill.SOLID:
        raise inexpressible(_DIALECT, "wireframe")
    if state.depth_bias_clamp:
        raise inexpressible(_DIALECT, "a clamp on the depth bias")
    yield f"Cull {_word(keywords.CULL_MODES, state.cull)}"
    if state.depth_bias or state.depth_bias_slope_scale:
        numbers = (state.depth_bias_slope_scale, state.depth_bias)
        yield f"Offset {', '.join(repr(number).removesuffix('.0') for number in numbers)}"
    if state.depth_clamp:
        yield "ZClip False"
    if state.conservative:
        yield "Conservative True"
