"""A Python function's syntax tree, and the values that it had captured when it was read."""

import ast
import contextlib
import copy
import inspect
import linecache
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeAlias

import numpy as np

from softrhi.shader.diagnostics import Mistake, Place, suggestion
from softrhi.shader.library import BUILTINS
from softrhi.shader.python.vocabulary import TYPE_NAMES

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_OTHER_NAMES = {
    "lerp": "mix",
    "frac": "fract",
    "rsqrt": "inversesqrt",
    "ddx": "dpdx",
    "ddy": "dpdy",
    "where": "select",
    "minimum": "min",
    "maximum": "max",
    "norm": "length",
}


@lru_cache(16)
def _functions(text: str) -> list[FunctionNode]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python gave them when it compiled the text
            return [node for node in ast.walk(ast.parse(text)) if isinstance(node, FunctionNode)]
    except SyntaxError:
        return []


def _defines(node: FunctionNode, code: CodeType) -> bool:
    if not isinstance(node, ast.Lambda):
        first = min(each.lineno for each in (node, *node.decorator_list))
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if ("<lambda>", node.lineno) != (code.co_name, code.co_firstlineno):
        return False
    # Lambdas can share a line, but only one has a body where this code's instructions are.
    body = node.body
    span = (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset)
    inside = [(line, start) for line, _, start, end in code.co_positions() if end]
    return all(span[::2] <= at < span[1::2] for at in inside)


def body_of(node: FunctionNode) -> Sequence[ast.AST]:
    return [node.body] if isinstance(node, ast.Lambda) else node.body


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` as text, if the node is only that."""
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def stored_names(nodes: Sequence[ast.AST], in_part: bool = False) -> list[str]:
    """The variables that statements assign to. `in_part` counts `v.x = 1` and `a[i] = 1` too."""

    def search(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            root = node
            while in_part and isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            yield from [root.id] if isinstance(root, ast.Name) else []
        for field, child in ast.iter_fields(node):
            private = field == "target" and isinstance(node, ast.comprehension)
            if not private and not isinstance(node, FunctionNode):
                for each in child if isinstance(child, list) else [child]:
                    yield from search(each) if isinstance(each, ast.AST) else ()

    return list(dict.fromkeys(name for node in nodes for name in search(node)))


def is_helper(thing: object) -> bool:
    return isinstance(thing, FunctionType) and thing not in BUILTINS.values()


def library_advice(name: str) -> str:
    """The end of a message, if softrhi.shader has what NumPy or HLSL calls by this name."""
    own = _OTHER_NAMES.get(name) or re.sub(r"^(float|half|fixed)(?=[234]$)", "vec", name)
    return f"; use `{own}` from softrhi.shader" if own in BUILTINS or own in TYPE_NAMES else ""


def _lines(function: FunctionType) -> list[str]:
    file = function.__code__.co_filename
    if file == "<string>" and "-c" in sys.orig_argv[:-1]:
        return sys.orig_argv[sys.orig_argv.index("-c") + 1].splitlines(keepends=True)
    linecache.checkcache(file)
    if lines := linecache.getlines(file, function.__globals__):
        return lines
    try:
        return inspect.findsource(function)[0]  # From 3.13 on, it knows what the prompt was given.
    except OSError:
        return []


def _snapshot(thing: object) -> object:
    if type(thing) in (list, tuple):
        return type(thing)(map(_snapshot, thing))  # type: ignore[call-overload, call-arg]
    return copy.copy(thing) if isinstance(thing, np.ndarray | dict) else thing


class Source:
    """`helpers` is shared by all the functions of one shader, so that each is read once."""

    def __init__(self, function: FunctionType, helpers: dict[object, "Source"]) -> None:
        self.function, self.helpers, code = function, helpers, function.__code__
        self.file = Path(code.co_filename).name
        self.lines = _lines(function)
        nodes = [node for node in _functions("".join(self.lines)) if _defines(node, code)]
        if not nodes:
            raise Mistake(
                f"cannot find the source of `{function.__name__}` in {code.co_filename}; a shader "
                "must be defined in a file or a notebook cell, not by exec(), nor before Python "
                "3.13 at the prompt, and the file must not have changed since its import"
            )
        self.node = nodes[-1] if code.co_name == "<lambda>" else nodes[0]
        helpers[function] = self
        self.captured: dict[str, object] = {}
        mentions = (dotted(node) for part in body_of(self.node) for node in ast.walk(part))
        for path in dict.fromkeys(filter(None, mentions)):
            # What is missing or unreadable now is tried again, and reported, where it is used.
            if path.partition(".")[0] not in (*code.co_varnames, *code.co_cellvars):
                with contextlib.suppress(Exception):
                    self._capture(path)

    def _capture(self, path: str) -> None:
        name, *attributes = path.split(".")
        thing = self.lookup(name)
        for attribute in attributes:
            thing = getattr(thing, attribute)
        self.captured[path] = _snapshot(thing)
        if is_helper(function := getattr(thing, "__func__", thing)):
            self.of(function)

    def of(self, function: Any) -> "Source":
        return self.helpers.get(function) or Source(function, self.helpers)

    def namespace(self) -> dict[str, Any]:
        """The names that the function sees now, but for its own."""
        function: Any = self.function
        names = function.__builtins__ | function.__globals__
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            names.pop(name, None)
            with contextlib.suppress(ValueError):  # not assigned yet
                names[name] = cell.cell_contents
        return dict(names)

    def lookup(self, name: str) -> object:
        if name in self.captured:
            return self.captured[name]
        names = self.namespace()
        if name in names:
            return names[name]
        advice = library_advice(name) or suggestion(
            name, [*self.function.__code__.co_varnames, *names]
        )
        raise Mistake(f"`{name}` is not defined{advice}")

    def place(self, node: ast.AST, function: str) -> Place:
        """The node's first line. Python counts its columns in bytes."""
        line, start, end_line, end = (getattr(node, name) for name in ast.expr._attributes)
        text = self.lines[line - 1].rstrip().encode()
        columns = (start, end if end_line == line else len(text))
        start, end = (len(text[:column].decode()) for column in columns)
        return Place(self.file, line, f"in `{function}`", text.decode(), start, end)
