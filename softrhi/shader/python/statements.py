"""Running statements and calls. A statement gives the ways in which it can end: see `control`."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Sequence
from functools import partial
from inspect import Parameter

from softrhi.shader import access, control, operators, resources
from softrhi.shader.control import Exit, Exits, Variables, leave
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Scalar
from softrhi.shader.python import semantics
from softrhi.shader.python.annotations import Annotations, Declared
from softrhi.shader.python.constants import as_value
from softrhi.shader.python.expressions import (
    RESULT,
    Expressions,
    Function,
    bind,
    checked,
    unsupported,
)
from softrhi.shader.python.semantics import Range, operate
from softrhi.shader.python.source import body_of, stored_names
from softrhi.shader.types import (
    FLOAT,
    UINT,
    ResourceType,
    SamplerType,
    Static,
    TextureType,
    Type,
)
from softrhi.shader.values import (
    NEVER,
    Typed,
    common_type,
    convert,
    is_literal,
    truth,
    type_of,
    unpack,
    zeros,
)

_MAX_UNROLLED = (
    4  # a longer sequence of like items is indexed by a real loop, to keep the code small
)


def _is_resource(value: object, of: ResourceType) -> bool:
    if isinstance(of, TextureType):
        return isinstance(value, resources.Texture) and value._type.dimension == of.dimension
    return isinstance(value, resources.Sampler if isinstance(of, SamplerType) else resources.Buffer)


def conform(value: object, declared: Declared | None) -> object:
    """The value as its annotation says. A literal stays one, so that it can still steer an `if`."""
    if declared is None or value is NEVER:
        return value
    of = declared.type
    if isinstance(of, ResourceType):
        if not _is_resource(value, of):
            raise Mistake(f"expected {of}, not {type_of(value)}")
        return value
    converted = unpack(convert(value, of))
    if is_literal(value) and of in (FLOAT, type_of(value)):
        return float(value) if of == FLOAT else value
    return converted


def _signature(function: Function) -> inspect.Signature:
    spec = function.node.args
    kinds = {
        Parameter.POSITIONAL_ONLY: spec.posonlyargs,
        Parameter.POSITIONAL_OR_KEYWORD: spec.args,
        Parameter.VAR_POSITIONAL: [spec.vararg] if spec.vararg else [],
        Parameter.KEYWORD_ONLY: spec.kwonlyargs,
    }
    return inspect.Signature(
        [
            Parameter(arg.arg, kind, default=function.defaults.get(arg.arg, Parameter.empty))
            for kind, args in kinds.items()
            for arg in args
        ]
    )


class Call(Expressions):
    """One inlined call of a function."""

    def __init__(
        self, function: Function, enclosing: Variables, caller: Call | None = None
    ) -> None:
        super().__init__(function, Annotations(function.source.namespace() | enclosing))
        self.enclosing = enclosing
        self.stack: tuple[Function, ...] = (*(caller.stack if caller else ()), function)
        self.returns: Declared | None = None

    def annotation(self, name: str, node: ast.expr | None) -> object:
        """As Python evaluated it, if it did."""
        evaluated = {} if self.function.around else self.source.function.__annotations__
        return evaluated[name] if name in evaluated else node and ast.unparse(node)

    def hint(self, name: str, node: ast.expr | None) -> Declared | None:
        """A helper's annotations are optional, so one that is no shader type says nothing."""
        try:
            return self.annotations.declared(self.annotation(name, node)) if node else None
        except Mistake:
            return None

    def inline(self, function: Function, args: Sequence[object], keywords: Variables) -> object:
        name, node = function.__name__, function.node
        if any((each.node, each.source) == (node, function.source) for each in self.stack):
            raise Mistake(f"`{name}` calls itself, and a shader cannot recurse; use a loop")
        bound = bind(name, _signature(function), *args, **keywords)
        bound.apply_defaults()
        callee = Call(function, self.enclosing, self)
        callee.returns = callee.hint("return", getattr(node, "returns", None))
        for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            value, hint = (
                as_value(bound.arguments[parameter.arg]),
                callee.hint(parameter.arg, parameter.annotation),
            )
            try:
                bound.arguments[parameter.arg] = value if value is None else conform(value, hint)
            except Mistake as mistake:
                raise Mistake(f"argument `{parameter.arg}` of `{name}`: {mistake}") from None
        result = callee.run(dict(bound.arguments))
        changed = stored_names(body_of(node), in_part=True)
        if result is None and (lost := [each for each in changed if each in bound.arguments]):
            raise Mistake(
                f"`{name}` changes only its own copy of `{lost[0]}`; return the new value"
            )
        return result

    def run(self, arguments: Variables) -> object:
        node = self.function.node
        with self.at(node):
            if isinstance(node, ast.AsyncFunctionDef):
                raise Mistake("a shader cannot use `async`")
            if isinstance(node, ast.Lambda):
                self.variables = arguments
                result = self.evaluate(node.body)
            else:
                exits = control.divert(self.block(node.body, arguments), Exit.NEXT, self.fall_off)
                result = exits[Exit.RETURN].variables[RESULT] if exits else NEVER
            self.finished = True
            if (
                result is NEVER
                and self.returns
                and not isinstance(self.returns.type, Static | ResourceType)
            ):
                return unpack(zeros(self.returns.type))
            return checked(result, "the result")

    def fall_off(self, _: Variables) -> Exits:
        if self.returns and self.returns.type != Static(None):
            raise Mistake(f"the function can end without returning {self.returns.type}")
        return leave(Exit.RETURN, {RESULT: None})

    def block(self, statements: Sequence[ast.stmt], variables: Variables) -> Exits:
        return control.sequence([partial(self.execute, each) for each in statements], variables)

    def execute(self, statement: ast.stmt, variables: Variables) -> Exits:
        self.variables = dict(variables)
        with self.at(statement):
            exits = self._execute(statement)
        return leave(Exit.NEXT, self.variables) if exits is None else exits

    def _execute(self, statement: ast.stmt) -> Exits | None:
        match statement:
            case ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Expr(expression):
                if self.evaluate(expression) is NEVER:
                    return {}
                if isinstance(expression, ast.Name | ast.Attribute):
                    raise Mistake("this does nothing; to call a function, add ()")
            case ast.Assign(targets, expression):
                value = self.evaluate(expression)
                for target in targets:
                    self.assign(target, value)
            case ast.AnnAssign(target, annotation, ast.expr() as expression):
                self.assign(target, conform(self.evaluate(expression), self.hint("", annotation)))
            case ast.AugAssign(target, op, expression):
                self.assign(
                    target, operate(type(op), self.evaluate(target), self.evaluate(expression))
                )
            case ast.FunctionDef(name, decorator_list=[]):
                self.variables[name] = self.define(statement)
            case ast.Return(expression):
                value = expression and self.evaluate(expression)
                with self.at(expression or statement):
                    result = conform(value, self.returns)
                return {} if value is NEVER else leave(Exit.RETURN, {RESULT: result})
            case ast.Break():
                return leave(Exit.BREAK, self.variables)
            case ast.Continue():
                return leave(Exit.CONTINUE, self.variables)
            case ast.If(test, body, other):
                condition = self.condition(test)
                arms = [partial(self.block, arm, self.variables) for arm in (body, other)]
                return control.branch(condition, *arms)
            case ast.While(test):
                return self.repeat(statement, lambda: self.condition(test), lambda: None)
            case ast.For():
                return self.iterate(statement)
            case _:
                raise unsupported(statement)
        return None

    def assign(self, target: ast.expr, value: object) -> None:
        with self.at(target):
            match target:
                case ast.Name(name):
                    self.variables[name] = value
                case ast.Tuple(targets) | ast.List(targets):
                    for each, item in zip(targets, _unpacked(targets, value), strict=True):
                        self.assign(each.value if isinstance(each, ast.Starred) else each, item)
                case ast.Attribute(owner, name):
                    whole = self.owned(owner)
                    if not isinstance(whole, Typed):
                        raise Mistake(f"cannot assign to a field of {type_of(whole)}")
                    self.assign(owner, access.with_field(whole, name, value))
                case ast.Subscript(owner, index):
                    self.assign(
                        owner, semantics.set_item(self.owned(owner), self.evaluate(index), value)
                    )
                case _:
                    raise Mistake("only a variable, or a part of one, can be assigned to")

    def owned(self, node: ast.expr) -> object:
        """A value that is about to be changed in part."""
        if isinstance(node, ast.Name) and node.id not in self.locals:
            raise Mistake(
                f"`{node.id}` is captured, so it is constant; assign it to a variable first"
            )
        return self.evaluate(node)

    def iterate(self, loop: ast.For) -> Exits:
        iterable = self.evaluate(loop.iter)
        if isinstance(iterable, range):
            iterable = Range(iterable.start, iterable.stop, iterable.step)
        if isinstance(iterable, Range):
            return self.count(loop, iterable, lambda number: number)
        if isinstance(iterable, resources.Buffer):
            return self.count(loop, Range(iterable.length()), iterable.item)
        with self.at(loop.iter):
            items = tuple(semantics.items(iterable))
        if len(items) > _MAX_UNROLLED and _alike(items):
            return self.count(loop, Range(len(items)), partial(access.item, items))

        def iteration(item: object, variables: Variables) -> Exits:
            self.variables = dict(variables)
            self.assign(loop.target, item)
            return control.land(self.block(loop.body, self.variables), Exit.CONTINUE)

        exits = control.sequence([partial(iteration, item) for item in items], self.variables)
        return self.conclude(loop, exits)

    def count(self, loop: ast.For, over: Range, item_at: Callable[[object], object]) -> Exits:
        """The number of iterations is found first, so that no bound can make the index wrap."""
        counter, total = f"<counter {loop.lineno}>", over.iterations()
        self.variables[counter] = zeros(UINT)
        current: list[object] = []

        def test() -> Scalar:
            # Counting here, ahead of any divergent jump, keeps the counter one scalar.
            current[:] = [self.variables[counter]]
            self.variables[counter] = operators.add(current[0], 1)
            return truth(operators.less(current[0], total))

        return self.repeat(
            loop, test, lambda: self.assign(loop.target, item_at(over.at(current[0]))), counter
        )

    def repeat(
        self,
        loop: ast.For | ast.While,
        test: Callable[[], Scalar],
        begin: Callable[[], None],
        *counters: str,
    ) -> Exits:
        def iteration(variables: Variables) -> Exits:
            self.variables = dict(variables)
            condition, tested = test(), self.variables

            def body() -> Exits:
                self.variables = dict(tested)
                begin()
                return control.land(self.block(loop.body, self.variables), Exit.CONTINUE)

            ended = Exit.ASIDE if loop.orelse else Exit.BREAK
            return control.branch(condition, body, lambda: leave(ended, tested))

        place = self.source.place(loop, self.function.__name__)
        exits = control.loop(
            iteration, self.variables, [*counters, *stored_names([loop], in_part=True)], place
        )
        return self.conclude(loop, control.land(exits, Exit.ASIDE))

    def conclude(self, loop: ast.For | ast.While, exits: Exits) -> Exits:
        """Run a loop's `else` where it ended on its own, and take back the lanes that broke out.

        A `break` in the `else` belongs to the loop around this one.
        """
        exits = {Exit.ASIDE if by is Exit.BREAK else by: path for by, path in exits.items()}
        exits = control.divert(exits, Exit.NEXT, partial(self.block, loop.orelse))
        return control.land(exits, Exit.ASIDE)


def _alike(items: Sequence[object]) -> bool:
    """Whether the items are data of one type."""

    def is_data(of: Type) -> bool:
        return not isinstance(of, Static) and all(map(is_data, of.members))

    try:
        return is_data(common_type([type_of(item) for item in items]))
    except Mistake:
        return False


def _unpacked(targets: Sequence[ast.expr], value: object) -> Sequence[object]:
    items = semantics.items(value)
    stars = [at for at, target in enumerate(targets) if isinstance(target, ast.Starred)]
    if stars and len(items) >= len(targets) - 1:
        end = stars[0] + len(items) - len(targets) + 1
        return [*items[: stars[0]], tuple(items[stars[0] : end]), *items[end:]]
    if len(items) != len(targets):
        raise Mistake(f"cannot unpack {type_of(value)} into {len(targets)} variables")
    return items
