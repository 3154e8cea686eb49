"""The value of one ShaderLab token: a keyword, a number, or a `[_Property]` that holds either."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from softrhi.dialects.shaderlab.keywords import MASK_BITS, TOGGLES, Keywords
from softrhi.dialects.syntax import Fault, Properties, quoted, suggestion
from softrhi.limits import MAX_TARGETS

if TYPE_CHECKING:
    from lark import Token


class Values:
    """Reads tokens against a material's properties.

    Unity loads shaders with a few kinds of flaw, so a whole shader's are noted and passed over. In
    a fragment, which someone has just typed, they are errors.
    """

    def __init__(self, properties: Properties, *, whole_shader: bool) -> None:
        self._properties, self._whole_shader = properties, whole_shader
        self.notes: dict[str, None] = {}  # an ordered set

    def tolerate(self, fault: Fault, fallback: int) -> int:
        if not self._whole_shader:
            raise fault
        self.notes[f"{fault}; using {fallback}"] = None
        return fallback

    def keyword(self, token: Token, keywords: Keywords) -> Any:
        value = self._lookup(token)
        if isinstance(value, str):
            if value.lower() in keywords.by_word:
                return keywords.by_word[value.lower()]
        elif keywords is TOGGLES:
            return value != 0
        elif 0 <= value < len(keywords.by_number):
            return keywords.by_number[int(value)]
        hint = suggestion(str(value), keywords.meanings) or f"; use {', '.join(keywords.meanings)}"
        raise self._refuse(token, f"a {keywords.what}", hint)

    def number(self, token: Token) -> float:
        if isinstance(value := self._lookup(token), str):
            raise self._refuse(token, "a number")
        return value

    def target_index(self, token: Token) -> int:
        if (index := self.number(token)) not in range(MAX_TARGETS):
            raise self._refuse(token, f"a target index from 0 to {MAX_TARGETS - 1}")
        return int(index)

    def byte(self, token: Token) -> int:
        whole = int(self.number(token))
        clamped = min(max(whole, 0), 0xFF)
        if whole != clamped:
            self.tolerate(self._refuse(token, "a number from 0 to 255"), clamped)
        return clamped

    def mask(self, token: Token) -> str:
        value = self._lookup(token)
        if isinstance(value, str):
            if value.lower() == "off":
                return ""
            if set(value.lower()) <= MASK_BITS.keys():
                return value.lower()
        elif value >= 0:
            return "".join(letter for letter, bit in MASK_BITS.items() if int(value) & bit)
        raise self._refuse(token, "0 or letters of RGBA")

    def _lookup(self, token: Token) -> float | str:
        """A finite number, or else a word."""
        value: Any = token
        if token.type == "BRACKETS":
            name = token[1:-1].strip()
            if name not in self._properties:
                return self.tolerate(Fault(token, f"the property {quoted(name)} has no value"), 0)
            value = self._properties[name]
        with suppress(TypeError, ValueError, OverflowError):
            number = float(value.rstrip("fF") if isinstance(value, str) else value)
            if math.isfinite(number):
                return number
        return str(value)

    def _refuse(self, token: Token, expected: str, hint: str = "") -> Fault:
        held = f", which is {quoted(self._lookup(token))}" if token.type == "BRACKETS" else ""
        return Fault(token, f"expected {expected}, not {quoted(token)}{held}{hint}")
