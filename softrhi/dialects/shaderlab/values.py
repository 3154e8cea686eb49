"""The value of one ShaderLab token: a keyword, a number, or a `[_Property]` that holds either."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from softrhi.dialects.shaderlab.keywords import MASK_BITS, TOGGLES, Keywords
from softrhi.dialects.syntax import Fault, Properties, quoted, suggestion

if TYPE_CHECKING:
    from lark import Token


class Values:
    """Reads tokens against a material's properties.

    A whole shader may use a global that the engine sets. One that has no value reads as 0, as in
    Unity, and is noted in `unset`. In a fragment of a shader it is an error.
    """

    def __init__(self, properties: Properties, *, allow_unset: bool) -> None:
        self._properties, self._allow_unset = properties, allow_unset
        self.unset: dict[str, None] = {}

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

    def integer(self, token: Token, what: str, count: int) -> int:
        value = self._lookup(token)
        if isinstance(value, str) or not 0 <= value < count:
            raise self._refuse(token, f"{what} from 0 to {count - 1}")
        return int(value)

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
            if name in self._properties:
                value = self._properties[name]
            elif self._allow_unset:
                self.unset[name] = None
                return 0.0
            else:
                hint = suggestion(name, map(str, self._properties))
                raise Fault(token, f"{quoted(name)} has no value in properties={hint}")
        with suppress(TypeError, ValueError, OverflowError):
            number = float(value.rstrip("fF") if isinstance(value, str) else value)
            if math.isfinite(number):
                return number
        return str(value)

    def _refuse(self, token: Token, expected: str, hint: str = "") -> Fault:
        held = f", which is {quoted(self._lookup(token))}" if token.type == "BRACKETS" else ""
        return Fault(token, f"expected {expected}, not {quoted(token)}{held}{hint}")
