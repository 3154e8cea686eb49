"""What the dialects share: a Lark grammar built on first use, and errors that point into text."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from importlib import resources
from typing import TYPE_CHECKING, Any, TypeVar

from softrhi.errors import ParseError, ValidationError
from softrhi.limits import MAX_STATE_TEXT
from softrhi.state.blend import BlendFactor, TargetBlend
from softrhi.state.lazy import cached_property

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

Name = TypeVar("Name")
Properties = Mapping[str, Any]

_EXCERPT = 60  # characters shown on each side of a fault
_OPENINGS = {
    "comment": ("/*",),
    "string": ('"', "\u201c"),
    "bracket": ("[",),
    "program block": ("CG", "HLSL", "GLSL"),
}


class Fault(Exception):
    """A mistake at one token. It becomes a `ParseError` where the whole text is known."""

    def __init__(self, token: "Token", message: str) -> None:
        super().__init__(message)
        self.token = token

    def within(self, text: str) -> ParseError:
        return _located(text, self.token.start_pos or 0, len(self.token), str(self))


def _located(text: str, start: int, length: int, message: str) -> ParseError:
    lines = re.split(r"\r\n?|\n", text[:start].removeprefix("\ufeff"))
    before = lines[-1][-_EXCERPT:].lstrip()
    after = re.split(r"[\r\n]", text[start : start + _EXCERPT])[0]
    excerpt = "".join(letter if letter.isprintable() else " " for letter in before + after)
    marker = " " * len(before) + "^" * max(1, min(length, len(after)))
    return ParseError(
        f"line {len(lines)}, column {len(lines[-1]) + 1}: {message}\n    {excerpt}\n    {marker}"
    )


def quoted(text: object) -> str:
    """Part of the user's text, short enough for a message."""
    return repr(str(text)[:_EXCERPT])


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word, or nothing if no known word is close."""
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:_EXCERPT].lower(), spellings, n=1, cutoff=0.7)
    return f"; did you mean {spellings[close[0]]}?" if close else ""


def inexpressible(dialect: str, part: str) -> ValidationError:
    return ValidationError(f"{dialect} cannot express {part}")


def spell(dialect: str, what: str, meaning: object, names: Iterable[tuple[Name, object]]) -> Name:
    """The first of a dialect's names that has this meaning."""
    for name, candidate in names:
        if candidate == meaning:
            return name
    raise inexpressible(dialect, f"the {what} {meaning!r}")


def spell_factors(
    dialect: str, target: TargetBlend, names: Mapping[Name, BlendFactor]
) -> list[Name]:
    """The colour pair, then the alpha pair, where a colour factor can stand for its alpha."""
    on_alpha = [*names.items(), *((name, factor.on_alpha) for name, factor in names.items())]
    return [
        *(spell(dialect, "blend factor", factor, names.items()) for factor in target.color[1:]),
        *(spell(dialect, "blend factor", factor, on_alpha) for factor in target.alpha[1:]),
    ]


class Grammar:
    """The `grammar.lark` of a package.

    `terminals` says in words what a terminal is, or "" to leave it out of "expected ..." lists.
    """

    def __init__(self, package: str, lexer: str, terminals: Mapping[str, str]) -> None:
        self._package, self._lexer, self._terminals = package, lexer, terminals

    @cached_property
    def _parser(self) -> "Lark":
        from lark import Lark

        source = resources.files(self._package).joinpath("grammar.lark").read_text("utf-8")
        return Lark(source, parser="lalr", lexer=self._lexer)

    def parse(self, text: str) -> "Tree[Token]":
        from lark import UnexpectedCharacters, UnexpectedToken

        if len(text) > MAX_STATE_TEXT:
            raise ParseError(f"the text is longer than {MAX_STATE_TEXT:,} characters")
        try:
            return self._parser.parse(text)
        except UnexpectedCharacters as error:
            start = error.pos_in_stream or 0
            raise _located(text, start, 1, _stray(text[start:])) from None
        except UnexpectedToken as error:
            token = error.token
            expected = " or ".join(sorted({self._describe(name) for name in error.accepts} - {""}))
            if token.type == "$END":
                message = f"expected {expected}, but the text ends"
                raise _located(text, token.end_pos or 0, 1, message) from None
            raise Fault(token, f"expected {expected}, not {quoted(token)}").within(text) from None

    def _describe(self, terminal: str) -> str:
        if terminal == "$END":
            return ""
        if terminal in self._terminals:
            return self._terminals[terminal]
        literal = self._parser.get_terminal(terminal).pattern.value
        return self._terminals.get(literal, repr(literal))


def _stray(rest: str) -> str:
    """Why no token starts with these characters."""
    if rest[0] in "\0\ufffd":
        return "this is not UTF-8 text; save the file as UTF-8"
    for what, opening in _OPENINGS.items():
        if rest.startswith(opening):
            return f"this {what} is never closed"
    return f"unexpected character {rest[0]!r} ({unicodedata.name(rest[0], 'unnamed').lower()})"
