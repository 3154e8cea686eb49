"""From text to a tree, and from a place in the tree back to the user's line and column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources
from types import TracebackType
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from softrhi.limits import MAX_WGSL_NESTING
from softrhi.shader.diagnostics import Mistake, Place

Node: TypeAlias = Any  # a tree, a token, or None where the grammar has `[...]`

_LINE_BREAKS = "\n\v\f\r\x85\u2028\u2029"
_COMMENT = re.compile(rf"//[^{_LINE_BREAKS}]*|/\*")
_COMMENT_BRACKET = re.compile(r"/\*|\*/")
_NEW_LINE = re.compile(rf"\r\n|[{_LINE_BREAKS}]")
_EXCERPT = 160  # characters shown on each side of a fault
_TERMINALS = {"NAME": "a name", "_CLOSE": "`>`", "$END": "the end"}


class Unsupported(Mistake):
    """Valid WGSL that softrhi cannot run. It matters only to the stages that use it."""


class Fault(Exception):
    """A mistake at a token. It becomes a `ShaderError` where the text is known."""

    def __init__(self, node: Node, cause: str | Mistake) -> None:
        super().__init__(str(cause))
        self.token, self.is_unsupported = first_token(node), isinstance(cause, Unsupported)


class at:
    """Report mistakes at this node, unless one inside it has claimed them."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if isinstance(error, Mistake) and first_token(self._node) is not None:
            raise Fault(self._node, error) from None


def first_token(node: Node) -> Token | None:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Token):
            return node
        if node is not None and node.data != "attributes":
            pending += reversed(node.children)
    return None


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    def place(self, token: Token | None) -> Place:
        start, length = (token.start_pos or 0, len(token)) if token is not None else (0, 1)
        *earlier, before = _NEW_LINE.split(self.text[:start])
        after = _NEW_LINE.split(self.text[start : start + _EXCERPT], 1)[0]
        shown = before[-_EXCERPT:]
        text = "".join(letter if letter.isprintable() else " " for letter in shown + after)
        span = len(shown), len(shown) + min(length, len(after))
        return Place(self.name, len(earlier) + 1, f"column {len(before) + 1}", text, *span)


def _mark(text: str, start: int) -> Token:
    return Token("", text, start)


def _stray(character: str, start: int) -> Fault:
    return Fault(_mark(character, start), f"unexpected character {character!r}")


def _is_in_names(letters: str) -> bool:
    """Python's names and WGSL's both go on with Unicode's XID_Continue."""
    return f"_{letters}".isidentifier()


def _without_comments(text: str) -> str:
    """Spaces take their place, so that everything else keeps its own."""
    kept, end = [], 0
    while found := _COMMENT.search(text, end):
        kept.append(text[end : found.start()])
        end, depth = found.end(), int(found[0] == "/*")
        while depth:
            if not (bracket := _COMMENT_BRACKET.search(text, end)):
                raise Fault(_mark("/*", found.start()), "this comment is never closed")
            end, depth = bracket.end(), depth + (1 if bracket[0] == "/*" else -1)
        kept.append(" " * (end - found.start()))
    return "".join(kept) + text[end:]


class _Templates(PostLex):
    """The spec's template list discovery: `a<b>(c)` has a template, and `a<b || c>d` has none."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        tokens: list[Token] = []
        pending: list[tuple[Token, int]] = []  # each `<` that may yet open one, and its depth
        depth = 0
        for token in stream:
            if token.type == "NAME" and not _is_in_names(token):
                place, letter = next(each for each in enumerate(token) if not _is_in_names(each[1]))
                raise _stray(letter, (token.start_pos or 0) + place)
            while token[:1] == ">" and pending and pending[-1][1] == depth:
                pending.pop()[0].type = "_OPEN"
                start, rest = token.start_pos or 0, token[1:]
                tokens.append(Token("_CLOSE", ">", start))
                kind = {">": "GREATER", "=": "EQUALS"}.get(rest, "INFIX")
                token = Token(kind, rest, start + 1)
            text = token.value
            if text == "<" and tokens and tokens[-1].type in ("NAME", "VAR"):
                pending.append((token, depth))
            elif text in (";", "{", ":", "=") or token.type == "COMPOUND":
                pending.clear()
            elif text in (")", "]", "&&", "||"):
                while pending and pending[-1][1] >= depth:
                    pending.pop()
            depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
            if depth > MAX_WGSL_NESTING:
                raise Fault(token, too_deep())
            if text:
                tokens.append(token)
        return iter(tokens)


def too_deep() -> Mistake:
    return Mistake(f"the shader nests too deeply; the limit is {MAX_WGSL_NESTING} levels")


@cache
def _parser() -> Lark:
    grammar = resources.files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=_Templates())


def _expected(terminals: set[str]) -> str:
    if "RETURN" in terminals:
        return "a statement"
    if "FN" in terminals:
        return "a declaration"
    if "NUMBER" in terminals:
        return "an expression"
    literals = {each.name: each.pattern for each in _parser().terminals}
    operators = {"LESS", "GREATER", "MINUS", "STAR", "AMPERSAND", "DOT", "LSQB", "AT"}
    words = {
        _TERMINALS.get(name) or f"`{literals[name].value}`"
        for name in terminals - operators - {"_OPEN", "INFIX", "COMPOUND"}
    }
    return " or ".join(sorted(words))


def parse(text: str) -> Tree[Token]:
    try:
        return _parser().parse(_without_comments(text))
    except UnexpectedCharacters as error:
        raise _stray(error.char, error.pos_in_stream or 0) from None
    except UnexpectedToken as error:
        found = "but the text ends" if error.token.type == "$END" else f"not `{error.token:.60}`"
        raise Fault(error.token, f"expected {_expected(error.accepts)}, {found}") from None
