"""Checking expressions, and the types that are spelt like them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from softrhi.limits import MAX_WGSL_NESTING
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.types import BOOLEAN, UINT, ArrayType, SamplerType, TextureType
from softrhi.shader.wgsl import constructors, flow, memory, operators, references
from softrhi.shader.wgsl.constructors import Inferred
from softrhi.shader.wgsl.functions import DERIVATIVES, FUNCTIONS
from softrhi.shader.wgsl.nodes import Expression, Phase, Variable, convert, refusal, spend_on
from softrhi.shader.wgsl.predeclared import Word, instantiate
from softrhi.shader.wgsl.scope import STAGES, Function, Scope
from softrhi.shader.wgsl.syntax import Fault, Node, at, too_deep
from softrhi.shader.wgsl.textures import NEED_DERIVATIVES, TEXTURE_FUNCTIONS, call_texture_function
from softrhi.shader.wgsl.types import Pointer, Type, is_data

_MAX_WEIGHT = 1 << 20  # more says nothing, and calls could make it astronomical


def _is_type(meaning: object) -> bool:
    return is_data(meaning) or isinstance(meaning, Pointer | TextureType | SamplerType)


class Expressions:
    """Each rule of the grammar has a method of its name."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.usage = scope, scope.usage
        self._depth = 0

    def meaning(self, node: Node) -> Any:
        """An expression, a type, a function or a word."""
        self._depth += 1
        self.usage.weight += 1
        with at(node.children[1] if node.data == "field" else node):
            if self._depth > MAX_WGSL_NESTING:
                raise too_deep()
            found = getattr(self, f"_{node.data}")(*node.children)
            spend_on(getattr(found, "type", None))
        self._depth -= 1
        return found

    def reference(self, node: Node) -> Expression:
        """Any expression, not yet loaded."""
        found = self.meaning(node)
        if not isinstance(found, Expression):
            raise Fault(node, f"`{node.children[0]}` is not a value")
        if found.type is None:
            raise Fault(node, "this call gives no value")
        return found

    def value(self, node: Node, of: Type = None) -> Expression:
        found = self.reference(node)
        with at(node):
            found = references.loaded(found)
            return convert(found, of) if of else found

    def type(self, node: Node) -> Type:
        found = self.meaning(node)
        if not _is_type(found):
            advice = "needs a template list" if isinstance(found, Inferred) else "is not a type"
            raise Fault(node, f"`{node.children[0]}` {advice}")
        return found

    def _literal(self, token: Node) -> Expression:
        return constructors.literal(token)

    def _name(self, name: Node, template: Node = None) -> Any:
        found = self.scope.find(name)
        if template is not None:
            return instantiate(name, found, list(map(self.meaning, template.children)))
        if not isinstance(found, Variable):
            return found
        if found.is_global:
            self.usage.variables[found] = None
        return references.named(found)

    def _field(self, owner: Node, name: Node) -> Expression:
        return references.field(self.reference(owner), str(name))

    def _item(self, owner: Node, index: Node) -> Expression:
        return references.item(self.reference(owner), self.value(index))

    def _prefix(self, symbol: Node, operand: Node) -> Expression:
        if symbol == "&":
            return references.address_of(self.reference(operand))
        if symbol == "*":
            return references.target_of(self.value(operand))
        return operators.unary(symbol, self.value(operand))

    def _expression(self, first: Node, *rest: Node) -> Expression:
        """Operands and operators in turn, grouped by precedence."""
        operands = [self.value(first)]
        pending: list[tuple[Node, int]] = []  # operators, with the count of calls before each

        def reduce(above: int) -> None:
            while pending and operators.BINARY[pending[-1][0]].precedence >= above:
                (symbol, calls), right = pending.pop(), operands.pop()
                with at(symbol):
                    operands.append(self._binary(symbol, operands.pop(), right, calls))

        for symbol, operand in zip(rest[::2], rest[1::2], strict=True):
            reduce(operators.BINARY[symbol].precedence)
            pending.append((symbol, self.usage.calls))
            operands.append(self.value(operand))
        reduce(0)
        return operands[0]

    def _binary(self, symbol: str, left: Expression, right: Expression, calls: int) -> Expression:
        """Only a call can tell, or be worth skipping, so nothing else is short-circuited."""
        both = operators.binary(symbol, left, right)
        if symbol not in ("&&", "||") or calls == self.usage.calls:
            return both
        self.scope.reach(1)
        emit = partial(flow.short_circuit, symbol == "||", right)
        return Expression(BOOLEAN, emit, [left], takes_variables=True)

    def _call(self, callee: Node, *given: Node) -> Expression:
        name, *template = callee.children
        if template and self.scope.find(name) == Word("bitcast"):
            types = list(map(self.meaning, template[0].children))
            if len(types) != 1 or not _is_type(types[0]):
                raise Mistake("`bitcast` takes one type")
            return constructors.bitcast(types[0], list(map(self.value, given)))
        found = self.meaning(callee)
        if isinstance(found, Function):
            return self._call_function(found, given)
        arguments = [self.value(each) for each in given]
        if isinstance(found, Inferred) or _is_type(found):
            return constructors.construct(found, arguments)
        if not isinstance(found, Word):
            raise Mistake(f"`{name}` is not a function")
        if name in DERIVATIVES or name in NEED_DERIVATIVES:
            self.usage.fragment_only = self.usage.fragment_only or name
        return self._call_builtin(found.name, arguments)

    def _call_builtin(self, name: str, arguments: Sequence[Expression]) -> Expression:
        if name in FUNCTIONS:
            result: Expression = FUNCTIONS[name](name, arguments)
            return replace(result, phase=Phase.RUN) if name in DERIVATIVES else result
        if name in TEXTURE_FUNCTIONS:
            result = call_texture_function(name, arguments)
            texture, *others = (each.root for each in result.operands)
            if texture and others and others[0] and isinstance(others[0].type, SamplerType):
                self.usage.sampled[texture, others[0]] = None
            self.usage.calls += 1
            self.usage.weight += 30
            return result
        if name in references.ATOMICS:
            result = references.atomic(name, arguments)
            if name != "atomicLoad" and arguments[0].root:
                self.usage.writes.append(arguments[0].root)
            self.usage.calls += 1
            return result
        match name, [each.type for each in arguments]:
            case "arrayLength", [Pointer(target=ArrayType(count=0))]:
                return Expression(UINT, memory.array_length, arguments, takes_variables=True)
        raise refusal(f"apply `{name}` to", arguments)

    def _call_function(self, function: Function, given: Sequence[Node]) -> Expression:
        parameters, usage, inner = list(function.parameters), self.usage, function.usage
        if function.attributes.keys() & STAGES:
            raise Mistake(f"`{function.name}` is an entry point, so it cannot be called")
        if len(given) != len(parameters):
            raise Mistake(
                f"`{function.name}` takes {len(parameters)} argument(s), not {len(given)}"
            )
        pairs = zip(given, parameters, strict=True)
        arguments = [self.value(node, parameter.type) for node, parameter in pairs]
        roots = {p: each.root for p, each in zip(parameters, arguments, strict=True) if each.root}
        for parameter, root in roots.items():
            root.is_written |= parameter.is_written
            root.is_indexed |= parameter.is_indexed
        written = dict.fromkeys(each for each in inner.writes if each.is_global or each in roots)
        usage.writes += [roots.get(each, each) for each in written]
        usage.sampled |= {(roots.get(t, t), roots.get(s, s)): None for t, s in inner.sampled}
        usage.variables |= inner.variables
        usage.fragment_only = usage.fragment_only or inner.fragment_only
        usage.weight += min(inner.weight, _MAX_WEIGHT)
        usage.calls += 1
        self.scope.reach(inner.depth + self._depth // 4)
        emit = partial(flow.inline, function.body, parameters, inner.variables, function.returns)
        return Expression(function.returns, emit, arguments, takes_variables=True)
