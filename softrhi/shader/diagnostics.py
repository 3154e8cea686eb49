"""How a mistake in a shader is reported.

Code that checks types knows what is wrong but not where, so it raises `Mistake`. The front end,
which knows the text that it was translating, turns that into a `ShaderError`.
"""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from softrhi.errors import ShaderError


class Mistake(ShaderError):
    """Something wrong in a shader, not yet tied to a place."""


@dataclass(frozen=True)
class Place:
    """Characters `start` to `end` of the line `text`."""

    file: str
    line: int
    within: str  # the function or the column, in words
    text: str
    start: int
    end: int

    def error(self, message: str) -> ShaderError:
        indent = len(self.text) - len(self.text.lstrip())
        carets = " " * (self.start - indent) + "^" * max(self.end - self.start, 1)
        return ShaderError(
            f"{self.file}, line {self.line}, {self.within}: {message}\n"
            f"    {self.text.strip()}\n    {carets}"
        )


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""
