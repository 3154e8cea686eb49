"""What each ShaderLab command does to the state of its block."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from softrhi.dialects.shaderlab import keywords
from softrhi.dialects.shaderlab.values import Values
from softrhi.dialects.syntax import Fault, quoted, suggestion
from softrhi.limits import MAX_TARGETS
from softrhi.state.blend import BlendOp, BlendState, TargetBlend
from softrhi.state.depth_stencil import NO_STENCIL, Compare, DepthStencilState, StencilFace
from softrhi.state.rasterizer import RasterizerState
from softrhi.state.render import GEOMETRY_QUEUE, RenderState

if TYPE_CHECKING:
    from lark import Token

# The state that each command belongs to.
KINDS = {
    **dict.fromkeys(("blend", "blendop", "colormask", "alphatomask"), BlendState),
    **dict.fromkeys(("zwrite", "ztest", "stencil"), DepthStencilState),
    **dict.fromkeys(("cull", "zclip", "offset", "conservative"), RasterizerState),
    "tags": RenderState,
}

_SETTINGS = {"ztest": keywords.DEPTH_TESTS, "cull": keywords.CULL_MODES}
_STENCIL_KEYS = [
    *keywords.STENCIL_NUMBERS,
    *(key + side for key in keywords.STENCIL_FACE for side in ("", "Front", "Back")),
]
_STENCIL_SPELLINGS = {key.lower(): key for key in _STENCIL_KEYS}
_QUEUES = {name.lower(): number for name, number in keywords.QUEUES.items()}


@dataclass(frozen=True)
class Settings:
    """The commands in force, with Unity's defaults. A block starts from those of its parent."""

    factors: tuple[tuple[str, ...] | None, ...] = (None,) * MAX_TARGETS
    ops: tuple[tuple[str, str], ...] = (("add", "add"),) * MAX_TARGETS
    masks: tuple[str, ...] = ("rgba",) * MAX_TARGETS
    alphatomask: bool = False
    zwrite: bool = True
    ztest: str | None = Compare.NEARER_EQUAL
    stencil: dict[str, Any] = field(default_factory=dict)
    cull: str = "back"
    zclip: bool = True
    offset: tuple[float, float] = (0.0, 0.0)
    conservative: bool = False
    name: str = ""
    queue: int = GEOMETRY_QUEUE

    def after(self, rule: str, tokens: list[Any], values: Values) -> Settings:
        """These settings with one more command, given as its rule in the grammar and its tokens."""
        command, *arguments = tokens
        change: dict[str, Any] = {}
        match rule:
            case "blend":
                index, *words = arguments
                factors = None
                if words[0].type != "OFF":
                    factors = tuple(values.keyword(word, keywords.FACTORS) for word in words)
                change["factors"] = _for_targets(self.factors, index, factors, values)
            case "blend_op":
                index, *words = arguments
                change["ops"] = _for_targets(self.ops, index, _ops(words, values), values)
            case "color_mask":
                mask, index = arguments
                change["masks"] = _for_targets(self.masks, index, values.mask(mask), values)
            case "setting":
                choices = _SETTINGS.get(command.lower(), keywords.TOGGLES)
                change[command.lower()] = values.keyword(arguments[0], choices)
            case "offset":
                change["offset"] = tuple(map(values.number, arguments))
            case "stencil":
                change["stencil"] = _stencil(arguments, values)
            case "name":
                change["name"] = arguments[0][1:-1]
            case "tags":
                for key, value in zip(arguments[::2], arguments[1::2], strict=True):
                    if key[1:-1].strip().lower() == "queue":
                        change["queue"] = _queue(value, values)
        return replace(self, **change) if change else self

    @property
    def has_idle_op(self) -> bool:
        """Whether a `BlendOp` is set while no target blends."""
        return not any(self.factors) and set(self.ops) != {("add", "add")}

    def state(self) -> RenderState:
        slope_scale, units = self.offset
        targets = map(_target, self.factors, self.ops, self.masks)
        return RenderState(
            BlendState(targets, alpha_to_coverage=self.alphatomask),
            DepthStencilState(self.ztest or Compare.ALWAYS, self.zwrite, **self.stencil),
            RasterizerState(
                cull=self.cull,
                front_face="cw",
                depth_clamp=not self.zclip,
                depth_bias=units,
                depth_bias_slope_scale=slope_scale,
                conservative=self.conservative,
            ),
            self.name,
            self.queue,
        )


@lru_cache(maxsize=1024)
def _target(factors: tuple[str, ...] | None, ops: tuple[str, str], mask: str) -> TargetBlend:
    if factors is None:
        return TargetBlend(write_mask=mask)
    return TargetBlend(factors[0], factors[1], ops[0], factors[-2], factors[-1], ops[1], mask)


def _for_targets(
    current: tuple[Any, ...], index: Token | None, value: object, values: Values
) -> tuple[Any, ...]:
    if index is None:
        return (value,) * MAX_TARGETS
    target = values.target_index(index)
    return (*current[:target], value, *current[target + 1 :])


def _ops(words: list[Token], values: Values) -> tuple[BlendOp, BlendOp]:
    color, alpha = (values.keyword(word, keywords.OPS) for word in (words[0], words[-1]))
    if color is not alpha and not (color.is_basic and alpha.is_basic):
        raise Fault(words[-1], "a logical or advanced op covers colour and alpha together")
    return color, alpha


def _stencil(tokens: list[Token], values: Values) -> dict[str, Any]:
    """`DepthStencilState`'s stencil arguments. A key without a suffix overrides one with it."""
    given: dict[str, Any] = {}
    for word, value in zip(tokens[::2], tokens[1::2], strict=True):
        key = _STENCIL_SPELLINGS.get(word.lower())
        if key is None:
            hint = suggestion(word, _STENCIL_KEYS) or f"; use {', '.join(_STENCIL_KEYS)}"
            raise Fault(word, f"expected a stencil key, not {quoted(word)}{hint}")
        if key in keywords.STENCIL_NUMBERS:
            given[key] = values.byte(value)
        else:
            choices = keywords.STENCIL_TESTS if key.startswith("Comp") else keywords.STENCIL_OPS
            given[key] = values.keyword(value, choices)

    def face(side: str) -> StencilFace:
        fields = {
            name: given[key + suffix]
            for key, name in keywords.STENCIL_FACE.items()
            for suffix in (side, "")
            if key + suffix in given
        }
        return NO_STENCIL if None in fields.values() else StencilFace(**fields)

    numbers = {name: given[key] for key, name in keywords.STENCIL_NUMBERS.items() if key in given}
    return {"stencil_front": face("Front"), "stencil_back": face("Back"), **numbers}


def _queue(token: Token, values: Values) -> int:
    tag = re.fullmatch(r"([a-z]*)([-+]?[0-9]{1,9})?", "".join(token[1:-1].lower().split()))
    if tag and (tag[1] in _QUEUES or (tag[2] and not tag[1])):
        return _QUEUES.get(tag[1], 0) + int(tag[2] or 0)
    message = f"expected a queue ({', '.join(keywords.QUEUES)}), not {quoted(token[1:-1])}"
    return values.tolerate(Fault(token, message), GEOMETRY_QUEUE)
