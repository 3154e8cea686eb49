"""ShaderLab text to the state of each pass. State flows inwards, and the innermost command wins."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from softrhi.dialects.shaderlab.commands import KINDS, Settings
from softrhi.dialects.shaderlab.values import Values
from softrhi.dialects.syntax import Fault, Grammar, Properties, quoted
from softrhi.dialects.winding import turned_back
from softrhi.errors import ArgumentTypeError, FileError, ParseError, ValidationError
from softrhi.limits import MAX_BLOCK_NESTING, MAX_STATE_TEXT, MAX_TARGETS
from softrhi.state.render import RenderState
from softrhi.state.sampler import SamplerState
from softrhi.state.values import instance, integer, unknown

_COMMANDS = (
    *("BLOCK", "PASS", "NAME", "TAGS", "PROPERTIES", "BLEND", "BLEND_OP", "COLOR_MASK", "OFFSET"),
    *("SETTING", "STENCIL", "ALPHA_TEST", "IGNORED_VALUE", "IGNORED_GROUP", "PROGRAM"),
)
_GRAMMAR = Grammar(
    __package__,
    lexer="basic",
    terminals={
        **dict.fromkeys(_COMMANDS, "a ShaderLab command"),
        **dict.fromkeys(("WORD", "OFF"), "a keyword"),
        **dict.fromkeys(("SIGN", ";"), ""),
        "BRACKETS": "a [_Property]",
        "NUMBER": "a number",
        "STRING": "a quoted string",
    },
)


@dataclass(frozen=True)
class Shader:
    """The render state of a `.shader` file. `shader[0]` and `shader["Name"]` give one pass."""

    name: str
    passes: tuple[RenderState, ...]  # of every SubShader, in the file's order
    properties: Mapping[str, Any]  # the file's numeric defaults, under the values that were given
    notes: tuple[str, ...]  # flaws that were passed over, such as a property with no value

    def __getitem__(self, key: int | str) -> RenderState:
        if not isinstance(key, str):
            count = len(self.passes)
            return self.passes[integer("the index of a pass", key, -count, count - 1)]
        for state in self.passes:
            if state.name.lower() == key.lower():
                return state
        raise unknown("pass", key, (state.name for state in self.passes if state.name))

    def __iter__(self) -> Iterator[RenderState]:
        return iter(self.passes)

    def only_pass(self) -> RenderState:
        if len(self.passes) != 1:
            raise ValidationError(
                f"the shader has {len(self.passes)} passes, and one belongs here; "
                f"choose it with softrhi.shaderlab.parse(text)[index or name], or load(path)[...]"
            )
        return self.passes[0]


def read_file(path: str | os.PathLike[str]) -> str:
    """Comments and labels come in every code page, and no state depends on them."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"expected the path of a .shader file, not {type(path).__name__}")
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_STATE_TEXT + 1)  # enough to refuse one that is too long
    except (OSError, ValueError) as error:
        raise FileError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def load(path: str | os.PathLike[str], properties: Properties | None = None) -> Shader:
    """Read a `.shader` file. `properties` overrides the defaults of its `Properties` block."""
    try:
        return parse(read_file(path), properties)
    except ParseError as error:
        raise ParseError(f"{path}, {error}") from None


def parse(text: str, properties: Properties | None = None) -> Shader:
    """Read the text of a `.shader` file, or of any part of one."""
    given = instance("properties", properties or {}, Mapping)  # type: ignore[type-abstract]
    return _Reading(instance("text", text, str), given).shader


def read(text: str, kind: type, properties: Properties) -> object:
    """The state of the text's only pass, or the part of it whose type is `kind`."""
    if kind is SamplerState:
        raise ParseError(f"expected TStaticSamplerState<...>, not {quoted(text)}")
    reading = _Reading(text, properties)
    state = reading.shader.only_pass()
    for note in reading.shader.notes:
        warnings.warn(note, stacklevel=5)
    if kind is RenderState:
        return state
    for command in reading.commands:
        if KINDS[command.lower()] is not kind:
            message = (
                f"{command} is not part of a {kind.__name__}; "
                f"create_pipeline(state=...) takes a whole pass"
            )
            raise Fault(command, message).within(text)
    return next(part for part in state.parts if isinstance(part, kind))


class _Reading:
    """One walk over a parsed text."""

    def __init__(self, text: str, given: Properties) -> None:
        items: list[Any] = _GRAMMAR.parse(text).children
        if not items:
            raise ParseError("line 1, column 1: expected a ShaderLab command, but there is none")
        shaders = [item for item in items if item.children[0].lower() == "shader"]
        contents = shaders[0].children[1:] if shaders else items
        name = contents[0][1:-1] if contents and isinstance(contents[0], str) else ""
        properties = {**dict(_defaults(contents)), **given}

        self.commands: list[Any] = []  # the first token of each command that sets state
        self._whole_shader = bool(shaders)
        self._values = Values(properties, whole_shader=self._whole_shader)
        try:
            passes = tuple(
                turned_back(each, text) for each in self._passes("", items, Settings(), 0)
            )
        except Fault as fault:
            raise fault.within(text) from None
        self.shader = Shader(name, passes, properties, tuple(self._values.notes))

    def _passes(
        self, block: str, items: list[Any], settings: Settings, depth: int
    ) -> Iterator[RenderState]:
        for item in items:
            first = item.children[0]
            if first.type != "PROGRAM" and first.lower() in KINDS:
                self.commands.append(first)
            if not (item.data == "tags" and block == "pass"):  # a pass has no queue of its own
                settings = settings.after(item.data, item.children, self._values)

        inner = [item for item in items if item.data == "block" or _is_surface(block, item)]
        if not inner and (block == "pass" or not self._whole_shader):
            yield self._state(settings if block else self._implying_blend(settings))
        for item in inner:
            if item.data == "program":
                yield self._state(settings)
                continue
            keyword, *contents = item.children
            if depth == MAX_BLOCK_NESTING:
                raise Fault(keyword, f"blocks nest at most {MAX_BLOCK_NESTING} deep")
            contents = [part for part in contents if not isinstance(part, str)]
            yield from self._passes(keyword.lower(), contents, settings, depth + 1)

    def _implying_blend(self, settings: Settings) -> Settings:
        """Outside any block, a `BlendOp` with no `Blend` can only be meant to take effect."""
        commands = {command.lower(): command for command in self.commands}
        if "blend" in commands:
            return settings
        if any(op.endswith("subtract") for pair in settings.ops for op in pair):
            raise Fault(commands["blendop"], "a subtraction needs factors; add `Blend One One`")
        return replace(settings, factors=(("one", "zero"),) * MAX_TARGETS)

    def _state(self, settings: Settings) -> RenderState:
        if settings.has_idle_op:
            self._values.notes["BlendOp has no effect without Blend; add `Blend One One`"] = None
        return settings.state()


def _is_surface(block: str, item: Any) -> bool:
    """A program outside any pass is a surface shader, which counts as one pass."""
    return block == "subshader" and item.data == "program" and "PROGRAM" in item.children[0][:11]


def _defaults(items: list[Any]) -> Iterator[tuple[str, float]]:
    for item in items:
        if getattr(item, "data", None) == "properties":
            for entry in item.children:
                if not isinstance(entry, str):
                    name, *_, default = entry.children
                    if getattr(default, "type", None) == "NUMBER":
                        yield str(name), float(default.rstrip("fF"))
