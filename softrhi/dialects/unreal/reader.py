"""Pasted C++ to states: evaluate each argument as the compiler would, then apply the template."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import TYPE_CHECKING, Any

from softrhi.dialects.syntax import Fault, Grammar, Properties, quoted, suggestion
from softrhi.dialects.unreal.enums import ENUMS, MEMBERS, EColorWriteMask
from softrhi.dialects.unreal.templates import (
    TEMPLATES,
    MisplacedArgument,
    TStaticBlendState,
    TStaticDepthStencilState,
    TStaticRasterizerState,
)
from softrhi.dialects.winding import turned_back
from softrhi.errors import ParseError, ValidationError
from softrhi.limits import MAX_NESTING
from softrhi.state.depth_stencil import DepthStencilState
from softrhi.state.render import RenderState

if TYPE_CHECKING:
    from lark import Token, Tree

_GRAMMAR = Grammar(
    __package__,
    lexer="contextual",
    terminals={
        **dict.fromkeys(("TEMPLATE", "REFERENCE", "_LEAD", "_OTHER"), "a TStatic...State<...>"),
        **dict.fromkeys(("NAME", "NUMBER", "PREFIX", "CAST", "STATIC_CAST"), "a value"),
        **dict.fromkeys(("|", "&", "?", "<<", "::", "("), ""),
    },
)
_KNOWN = MEMBERS | {"true": True, "false": False}
_METHODS = ("GetRHI", "CreateRHI", "GetStaticState")
_PREFIXES: dict[str, Any] = {"-": operator.neg, "~": operator.invert, "!": operator.not_}
_DEFAULTS = (TStaticBlendState, TStaticDepthStencilState, TStaticRasterizerState)
_TYPE_NAME = r"E[A-Z][a-z]\w*|u?int\d*|bool"


def read(text: str, kind: type, properties: Properties) -> object:
    """The one state of type `kind` in the text, or a `RenderState` made of all of them."""
    states = parse(text, properties)
    if kind is RenderState:
        return turned_back(assemble(states), text)
    if others := [type(state).__name__ for state in states if not isinstance(state, kind)]:
        raise ParseError(
            f"only a {kind.__name__} belongs here, but the text sets a {others[0]}; "
            f"create_pipeline(state=...) takes blend, depth-stencil and rasterizer state together"
        )
    return turned_back(states[0], text)


def assemble(states: Iterable[object]) -> RenderState:
    """States of different kinds as one, with the templates' defaults for the rest."""
    parts: dict[type, Any] = {type(template.GetRHI()): template.GetRHI() for template in _DEFAULTS}
    for state in states:
        if type(state) not in parts:
            raise ValidationError(f"a {type(state).__name__} belongs to a texture, not a pipeline")
        parts[type(state)] = state
    return RenderState(*parts.values())


def parse(text: str, properties: Properties) -> list[Any]:
    """The states that the text sets: at least one, and at most one of each kind."""
    states: dict[type, Any] = {}
    statements: list[Any] = _GRAMMAR.parse(text).children
    try:
        for statement in statements:
            if statement.data == "state":
                state = _instantiate(statement, properties)
                if type(state) in states:
                    raise Fault(_start(statement), f"this is a second {type(state).__name__}")
                states[type(state)] = state
        for statement in statements:
            if statement.data == "reference":
                reference = _integer(statement.children[1], properties, 0)
                if reference not in range(0x100):
                    raise Fault(_start(statement), "a stencil reference is from 0 to 255")
                tests = states.get(DepthStencilState, TStaticDepthStencilState.GetRHI())
                states[DepthStencilState] = replace(tests, stencil_reference=reference)
    except Fault as fault:
        raise fault.within(text) from None
    return list(states.values())


def _instantiate(statement: Tree[Token], properties: Properties) -> object:
    children: list[Any] = statement.children
    name, *arguments = children
    if name not in TEMPLATES:
        raise Fault(name, f"{quoted(name)} is not a state template{suggestion(name, TEMPLATES)}")
    method = arguments.pop() if arguments and isinstance(arguments[-1], str) else "GetRHI"
    if method not in _METHODS:
        raise Fault(children[-1], f"expected {' or '.join(_METHODS)}, not {quoted(method)}")
    values = [_evaluate(argument, properties, 0) for argument in arguments]
    try:
        return TEMPLATES[name](*values).GetRHI()
    except MisplacedArgument as error:
        value = values[error.index]
        hint = _undefined(value) if isinstance(value, str) else ""
        raise Fault(_start(arguments[error.index]), f"{error}{hint}") from None


def _start(node: Any) -> Token:
    while not isinstance(node, str):
        node = node.children[0]
    return node  # type: ignore[return-value]


def _undefined(name: str) -> str:
    return suggestion(name, _KNOWN) or "; give a constant's value in properties="


def _evaluate(node: Any, properties: Properties, depth: int) -> Any:
    """An enum member or an integer. An undefined name stays text, for the template to refuse."""
    if depth > MAX_NESTING:
        raise Fault(_start(node), f"expressions nest at most {MAX_NESTING} deep")

    def integer(operand: Any) -> Any:
        return _integer(operand, properties, depth + 1)

    parts = node.children
    match node.data:
        case "number":
            digits = parts[0].lower().rstrip("ul")
            return int(digits, 8 if re.fullmatch("0[0-7]+", digits) else _base(digits))
        case "name":
            value = properties.get("::".join(parts), properties.get(parts[-1], str(parts[-1])))
            return _KNOWN.get(value, value) if isinstance(value, str) else value
        case "choice":
            return _evaluate(parts[1] if integer(parts[0]) else parts[2], properties, depth + 1)
        case "either":
            return reduce(operator.or_, map(integer, parts))
        case "both":
            return reduce(operator.and_, map(integer, parts))
        case "shift":
            if (bits := int(integer(parts[1]))) not in range(32):
                raise Fault(_start(parts[1]), "a shift is from 0 to 31 bits")
            return int(integer(parts[0])) << bits
        case "prefixed":
            return _PREFIXES[parts[0]](integer(parts[1]))
        case "call" if len(parts) > 2 or not re.fullmatch(_TYPE_NAME, _start(node)):
            return _evaluate(parts[0], properties, depth + 1)  # a macro stands for one value
        case _:
            return _cast(_start(node), integer(parts[1]))


def _base(digits: str) -> int:
    return {"0x": 16, "0b": 2}.get(digits[:2], 10)


def _integer(node: Any, properties: Properties, depth: int) -> Any:
    """An operand. Write masks stay masks under `|`, `&` and `~`; other enums decay, as in C++."""
    value = _evaluate(node, properties, depth)
    if not isinstance(value, Integral):
        raise Fault(_start(node), f"{quoted(value)} is not an integer{_undefined(str(value))}")
    return value if isinstance(value, EColorWriteMask) else int(value)


def _cast(token: Token, value: int) -> Any:
    target = re.findall(r"\w+", token)[-1]
    if target == "bool":
        return bool(value)
    if width := re.fullmatch(r"uint(8|16|32)", target):
        return int(value) % (1 << int(width[1]))
    if re.fullmatch(r"u?int\d*", target):
        return int(value)
    if target not in ENUMS:
        raise Fault(token, f"{quoted(target)} is not one of Unreal's state enums; write its value")
    if value not in range(max(ENUMS[target].__members__.values()) + 1):
        raise Fault(token, f"{target} has no value {int(value)}")
    return ENUMS[target](int(value))
