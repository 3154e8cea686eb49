"""Checking statements. Each gives a step for `control`, and the ways in which it may end."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from softrhi.shader import builder, control, ir
from softrhi.shader.control import Exit, Step, Variables, leave
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.types import BOOLEAN, Numeric
from softrhi.shader.wgsl import flow, memory, operators, references
from softrhi.shader.wgsl.constructors import check_value_type
from softrhi.shader.wgsl.expressions import Expressions
from softrhi.shader.wgsl.known import known
from softrhi.shader.wgsl.nodes import (
    Expression,
    Phase,
    constant,
    convert,
    evaluate,
    is_integer,
)
from softrhi.shader.wgsl.predeclared import Word
from softrhi.shader.wgsl.scope import Function, Scope
from softrhi.shader.wgsl.syntax import Fault, Node, at
from softrhi.shader.wgsl.types import ABSTRACT_INT, Type, common, concrete, is_data, spell

_NEXT = frozenset({Exit.NEXT})
_ASSUMED_TURNS = 4  # of an inner loop, in weighing the one around it


class Statement(NamedTuple):
    step: Step
    exits: frozenset[Exit] = _NEXT


_NOTHING = Statement(flow.go_on)


def _running(expression: Expression) -> Statement:
    return Statement(flow.action(partial(evaluate, expression)))


def _effect(emit: Callable[..., object], *operands: Expression) -> Statement:
    return _running(Expression(None, emit, operands, takes_variables=True))


def _held(key: str, of: Type) -> Expression:
    return Expression(of, lambda variables: variables[key], takes_variables=True)


def _setter(key: str) -> Callable[[Variables, object], None]:
    return lambda variables, value: variables.update({key: value})


def _sequence(statements: Sequence[Statement]) -> Statement:
    exits = _NEXT
    for statement in statements:
        exits = exits - _NEXT | statement.exits if Exit.NEXT in exits else exits
    return Statement(partial(control.sequence, [each.step for each in statements]), exits)


class Statements(Expressions):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.returns: Type = None
        self._jumps = {Exit.RETURN}  # those that have somewhere to go
        self._continues: list[int] = []  # of this loop: how many variables came before each

    def statement(self, node: Node) -> Statement:
        with at(node):
            step, exits = getattr(self, f"_{node.data}")(*node.children)
        return Statement(flow.placed(node, step), exits)

    def statements(self, nodes: Sequence[Node]) -> Statement:
        return _sequence([self.statement(node) for node in nodes if node is not None])

    def _block(self, _: Node, *nodes: Node) -> Statement:
        with self.scope.block() as declared:
            step, exits = self.statements(nodes)
        return Statement(flow.scoped(step, declared), exits)

    # Declarations.

    def initializer(self, annotation: Node, node: Node) -> tuple[Type, Expression | None]:
        """A declaration's concrete type, and its first value if it has one."""
        of = annotation and self.type(annotation)
        if node is None:
            if of is None:
                raise Mistake("this declaration needs a type or a value")
            return of, None
        value = self.value(node, of)
        return concrete(value.type), convert(value, concrete(value.type))

    def constant(self, annotation: Node, node: Node) -> Expression:
        value = self.value(node, annotation and self.type(annotation))
        if value.phase != Phase.CONST:
            raise Fault(node, "this must be a constant expression")
        return value

    def _const(self, name: Node, annotation: Node, node: Node) -> Statement:
        self.scope.define(name, self.constant(annotation, node))
        return _NOTHING

    def _const_assert(self, _: Node, node: Node) -> Statement:
        if not known(convert(self.constant(None, node), BOOLEAN)):
            raise Mistake("this assertion is false")
        return _NOTHING

    def _let(self, name: Node, annotation: Node, node: Node) -> Statement:
        of, value = self.initializer(annotation, node)
        assert value is not None
        variable = self.scope.variable(name, of)
        variable.points_into = None if is_data(of) else value.root
        self.scope.define(name, variable)
        return _effect(_setter(variable.key), value)

    def _var(self, _: Node, template: Node, name: Node, annotation: Node, node: Node) -> Statement:
        if template and list(map(self.meaning, template.children)) != [Word("function")]:
            raise Mistake("a variable in a function can only be in the `function` address space")
        of, value = self.initializer(annotation, node)
        check_value_type(of)
        self.scope.define(name, variable := self.scope.variable(name, of, "function"))
        return _effect(partial(memory.declare, variable), *filter(None, [value]))

    # Stores and calls.

    def _target(self, node: Node) -> Expression:
        target = self.reference(node)
        if not references.is_reference(target):
            is_swizzle = node.data == "field" and len(target.operands) == 1
            advice = "; write one component at a time" * is_swizzle
            raise Mistake(f"only a `var` or a part of one can be assigned to{advice}")
        if not target.type.is_writable:
            raise Mistake(f"this {target.type.space} variable is read-only")
        check_value_type(target.type.target)
        assert target.root is not None
        target.root.is_written = True
        self.usage.writes.append(target.root)
        return target

    def _assignment(self, left: Node, symbol: Node, right: Node) -> Statement:
        target = self._target(left)
        if symbol == "=":
            return _effect(memory.store, target, self.value(right, target.type.target))
        return self._update(target, symbol, symbol[:-1], self.value(right))

    def _increment(self, left: Node, symbol: Node) -> Statement:
        target = self._target(left)
        if not is_integer(target.type.target):
            raise Mistake(f"`{symbol}` needs an integer, not {spell(target.type.target)}")
        return self._update(target, symbol, symbol[0], constant(Numeric(ABSTRACT_INT), 1))

    def _update(self, target: Expression, node: Node, symbol: str, by: Expression) -> Statement:
        """The target is found just once."""
        key, of = "%target", target.type
        with at(node):
            new = convert(
                operators.binary(symbol, references.loaded(_held(key, of)), by), of.target
            )

        def update(variables: Variables, path: memory.Path) -> None:
            variables[key] = path
            memory.store(variables, path, evaluate(new, variables))
            del variables[key]

        return _effect(update, target)

    def _phony(self, _: Node, node: Node) -> Statement:
        return _running(self.value(node))

    def _call_statement(self, node: Node) -> Statement:
        call, callee = self.meaning(node), self.scope.find(name := node.children[0].children[0])
        if isinstance(callee, Function) and "must_use" in callee.attributes:
            raise Mistake(f"the result of `{name}` must be used")
        return _running(call)

    # Jumps.

    def _jump(self, keyword: Node, by: Exit, step: Step | None = None) -> Statement:
        if by not in self._jumps:
            raise Mistake(f"`{keyword}` has nowhere to go from here")
        return Statement(step or partial(leave, by), frozenset({by}))

    def _break(self, keyword: Node) -> Statement:
        return self._jump(keyword, Exit.BREAK)

    def _continue(self, keyword: Node) -> Statement:
        self._continues.append(self.scope.declared)
        return self._jump(keyword, Exit.CONTINUE)

    def _return(self, keyword: Node, node: Node) -> Statement:
        if (node is None) != (self.returns is None):
            raise Mistake(f"this function returns {spell(self.returns)}")
        result = node and self.value(node, self.returns)
        return self._jump(keyword, Exit.RETURN, partial(flow.returning, result))

    def _discard(self, keyword: Node) -> Statement:
        """The lane goes on as a helper. Like naga, we ask for no `return` after it."""
        self.usage.fragment_only = self.usage.fragment_only or keyword
        discard = flow.action(lambda _: builder.append(ir.Discard()))
        return Statement(discard, frozenset({Exit.RETURN}))

    def _with_jumps(self, jumps: set[Exit], nodes: Sequence[Node]) -> Statement:
        before, self._jumps = self._jumps, jumps
        checked = self.statements(nodes)
        self._jumps = before
        return checked

    # Branches.

    def _if(self, _: Node, *nodes: Node) -> Statement:
        *arms, last = (node.children if node and node.data == "arm" else node for node in nodes)
        checked = [(self.value(test, BOOLEAN), self.statement(body)) for test, body in arms]
        return _first_of(checked, self.statement(last) if last else _NOTHING)

    def _switch(self, _: Node, selector: Node, __: Node, *clauses: Node) -> Statement:
        value = self.value(selector)
        labels = [clause.children[:-1] for clause in clauses]
        cases = {id(n): self.constant(None, n) for own in labels for n in own if n != "default"}
        of = concrete(common(each.type for each in (value, *cases.values())))
        if not is_integer(of):
            raise Mistake(f"a `switch` needs an integer, not {spell(of)}")
        if sum(own.count("default") for own in labels) != 1:
            raise Mistake("a `switch` needs exactly one `default`")
        key, seen, arms, default = self.scope.variable("switch", of).key, set(), [], _NOTHING
        for own, clause in zip(labels, clauses, strict=True):
            with self.scope.block():
                body = self._with_jumps(self._jumps | {Exit.BREAK}, clause.children[-1:])
            test = constant(BOOLEAN, False)
            for node in (each for each in own if each != "default"):
                with at(node):
                    case = convert(cases[id(node)], of)
                    if case.value is not None and case.value in seen:
                        raise Mistake(f"the case {case.value} appears twice")
                seen.add(case.value)
                equal = operators.binary("==", _held(key, of), case)
                test = equal if test.value is False else operators.binary("||", test, equal)
            if "default" in own:
                default = body
            else:
                arms.append((test, body))
        step, exits = _sequence(
            [_effect(_setter(key), convert(value, of)), _first_of(arms, default)]
        )
        return Statement(flow.scoped(flow.landing(step, Exit.BREAK), {key}), _after_breaks(exits))

    # Loops.

    def _repeat(self, keyword: Node, test: Node, body: Sequence[Node], last: Node) -> Statement:
        weight, writes = self.usage.weight, len(self.usage.writes)
        condition = test and self.value(test, BOOLEAN)
        outer, self._continues = self._continues, []
        with self.scope.block(is_braced=keyword == "loop") as declared:
            turn = self._with_jumps(self._jumps | {Exit.BREAK, Exit.CONTINUE}, body)
            self.scope.skip_from(min(self._continues, default=self.scope.declared))
            continuing = self._with_jumps(set(), [last])
        self._continues = outer
        weight = self.usage.weight - weight + 1
        self.usage.weight += weight * _ASSUMED_TURNS
        steps, changed = (turn.step, continuing.step), self.usage.writes[writes:]
        exits = (turn.exits | continuing.exits) - {Exit.NEXT, Exit.CONTINUE}
        exits |= _NEXT if test else frozenset()
        loop = flow.Loop(keyword, condition, *steps, declared, changed, weight)
        return Statement(loop, _after_breaks(exits))

    def _loop(self, _: Node, keyword: Node, __: Node, *nodes: Node) -> Statement:
        return self._repeat(keyword, None, nodes[:-1], nodes[-1])

    def _continuing(self, attributes: Node, *nodes: Node) -> Statement:
        return self._block(attributes, *nodes)

    def _break_if(self, _: Node, test: Node) -> Statement:
        leaving = Statement(partial(leave, Exit.BREAK), frozenset({Exit.BREAK}))
        return _first_of([(self.value(test, BOOLEAN), leaving)], _NOTHING)

    def _while(self, _: Node, keyword: Node, test: Node, body: Node) -> Statement:
        return self._repeat(keyword, test, [body], None)

    def _for(self, _: Node, keyword: Node, *nodes: Node) -> Statement:
        first, test, update, body = nodes
        with self.scope.block(is_braced=False) as declared:
            start = self.statements([first])
            step, exits = _sequence([start, self._repeat(keyword, test, [body], update)])
        return Statement(flow.scoped(step, declared), exits)


def _first_of(arms: Sequence[tuple[Expression, Statement]], otherwise: Statement) -> Statement:
    step = flow.first_of([(test, arm.step) for test, arm in arms], otherwise.step)
    return Statement(step, otherwise.exits.union(*(arm.exits for _, arm in arms)))


def _after_breaks(exits: frozenset[Exit]) -> frozenset[Exit]:
    return exits - {Exit.BREAK} | _NEXT if Exit.BREAK in exits else exits
