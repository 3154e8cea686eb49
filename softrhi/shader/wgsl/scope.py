"""What a name means, and what a function turns out to use."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from softrhi.limits import MAX_WGSL_NESTING
from softrhi.shader.control import Step
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.wgsl.nodes import Variable
from softrhi.shader.wgsl.syntax import Fault, Node, too_deep
from softrhi.shader.wgsl.types import Attributes, Type

STAGES = ("vertex", "fragment", "compute")


@dataclass
class Usage:
    """Of a function with all that it calls. Dicts stand for sets, since their order is fixed."""

    variables: dict[Variable, None] = field(default_factory=dict)  # the module's, and overrides
    writes: list[Variable] = field(default_factory=list)  # one for each store, in order
    sampled: dict[tuple[Variable, Variable], None] = field(default_factory=dict)
    fragment_only: Node = None  # the first name that needs a fragment shader
    weight: int = 0  # in expressions
    calls: int = 0
    depth: int = 0  # of blocks and calls


@dataclass(frozen=True, eq=False)
class Function:
    name: Node
    attributes: Attributes
    parameters: dict[Variable, Attributes]
    returns: Type
    result_attributes: Attributes
    body: Step
    usage: Usage


class Scope:
    """The names inside one declaration. `outer` finds those of the module and the language."""

    def __init__(self, outer: Callable[[Node], Any]) -> None:
        self._outer = outer
        self._skipped: set[Variable] = set()
        self._order: list[Variable] = []
        self._names: ChainMap[str, Any] = ChainMap()
        self._braces = 0
        self.usage = Usage()
        self.prefix = ""

    def find(self, name: Node) -> Any:
        for names in self._names.maps:
            if name in names:
                if isinstance(names[name], Variable) and names[name] in self._skipped:
                    raise Mistake(f"a `continue` skips the declaration of `{name}`")
                return names[name]
        return self._outer(name)

    def define(self, name: Node, meaning: object) -> None:
        if name in self._names.maps[0]:
            raise Fault(name, f"`{name}` is declared twice")
        self._names[str(name)] = meaning

    def variable(self, name: str, of: Type, space: str = "") -> Variable:
        if name.startswith("__"):
            raise Mistake("a name cannot start with two underscores")
        self._order.append(Variable(str(name), f"{self.prefix}.{name}.{self.declared}", of, space))
        return self._order[-1]

    @property
    def declared(self) -> int:
        return len(self._order)

    def skip_from(self, first: int) -> None:
        """These variables may not exist in a loop's `continuing`."""
        self._skipped.update(self._order[first:])

    def reach(self, levels: int) -> None:
        """Note that translation will go this much deeper than the current block."""
        self.usage.depth = max(self.usage.depth, self._braces + levels)
        if self.usage.depth > MAX_WGSL_NESTING:
            raise too_deep()

    @contextmanager
    def block(self, is_braced: bool = True) -> Iterator[set[str]]:
        """Gives the keys of the block's own variables, once it has ended."""
        keys: set[str] = set()
        self.reach(is_braced)
        self._names, self._braces = self._names.new_child(), self._braces + is_braced
        yield keys
        keys.update(each.key for each in self._names.maps[0].values() if isinstance(each, Variable))
        self._names, self._braces = self._names.parents, self._braces - is_braced
