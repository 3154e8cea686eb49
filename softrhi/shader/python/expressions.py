"""Evaluating expressions, within one call of a function."""

from __future__ import annotations

import ast
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import MethodType
from typing import Any

from softrhi.errors import ShaderError
from softrhi.shader import access, builder, control, library, resources
from softrhi.shader.control import Conflict, Exit, Exits, Variables
from softrhi.shader.diagnostics import Mistake, suggestion
from softrhi.shader.ir import FALSE, TRUE, Constant, Scalar
from softrhi.shader.python import semantics
from softrhi.shader.python.annotations import SCALAR_TYPES, Annotations, is_struct
from softrhi.shader.python.constants import as_value
from softrhi.shader.python.source import (
    FunctionNode,
    Source,
    body_of,
    dotted,
    is_helper,
    library_advice,
    stored_names,
)
from softrhi.shader.python.vocabulary import GenericName, NumericName
from softrhi.shader.types import Numeric, Struct
from softrhi.shader.values import (
    NEVER,
    Typed,
    construct,
    convert,
    is_literal,
    scalar,
    truth,
    type_of,
    zeros,
)

RESULT = "<result>"  # the variable that carries a value out of a branch or a function
_UNSUPPORTED = {
    ast.Dict: "a dict",
    ast.DictComp: "a dict",
    ast.Set: "a set",
    ast.SetComp: "a set",
    ast.JoinedStr: "an f-string",
    ast.Starred: "`*` here",
    ast.ClassDef: "`class`",
    ast.Delete: "`del`",
    ast.ImportFrom: "`import`",
}


@dataclass(frozen=True, eq=False)
class Function:
    """One to inline. `around` is the call that defined it, if a shader did."""

    source: Source
    node: FunctionNode
    defaults: dict[str, object]
    around: Expressions | None = None

    @property
    def __name__(self) -> str:
        return getattr(self.node, "name", "<lambda>")

    @classmethod
    def of(cls, source: Source) -> Function:
        parameters = inspect.signature(source.function, follow_wrapped=False).parameters.values()
        return cls(
            source, source.node, {p.name: p.default for p in parameters if p.default is not p.empty}
        )


def unsupported(node: ast.AST) -> Mistake:
    what = _UNSUPPORTED.get(type(node), f"`{type(node).__name__.lower()}`")
    return Mistake(f"a shader cannot use {what}")


def checked(value: object, what: str) -> object:
    if isinstance(value, Conflict):
        raise Mistake(
            f"{what} is {value.first} on one path and {value.second} on another; "
            "a value chosen at run time needs one type"
        )
    return value


def bind(name: str, signature: inspect.Signature, *args: object, **keywords: object) -> Any:
    try:
        return signature.bind(*args, **keywords)
    except TypeError as error:
        raise Mistake(f"cannot call `{name}`: {error}") from None


class Expressions(ABC):
    def __init__(self, function: Function, annotations: Annotations) -> None:
        self.function, self.source, self.annotations = function, function.source, annotations
        node = function.node
        parameters = [each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)]
        self.locals = {*parameters, *stored_names(body_of(node))}
        self.variables: Variables = {}
        self.finished = False

    @abstractmethod
    def inline(self, function: Function, args: Sequence[object], keywords: Variables) -> object: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: object) -> None: ...

    @contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        """Report mistakes at this node, unless one inside it has claimed them."""
        try:
            yield
        except Mistake as mistake:
            raise self.source.place(node, self.function.__name__).error(str(mistake)) from None

    def evaluate(self, node: ast.expr) -> object:
        with self.at(node):
            builder.spend()
            return self._evaluate(node)

    def _evaluate(self, node: ast.expr) -> object:
        match node:
            case ast.Constant():
                return as_value(node.value)
            case ast.Name(name):
                return self.read(name)
            case ast.Attribute(owner, name):
                path = dotted(node)
                if path in self.source.captured and not self.scope_of(path.partition(".")[0]):
                    return as_value(self.source.captured[path])
                return _attribute(self.evaluate(owner), name, self.call)
            case ast.Subscript(owner, index):
                value, key = self.evaluate(owner), self.evaluate(index)
                return (
                    value[key] if isinstance(value, GenericName) else semantics.get_item(value, key)
                )
            case ast.Slice(lower, upper, step):
                return slice(*(each and self.evaluate(each) for each in (lower, upper, step)))
            case ast.Tuple(elements) | ast.List(elements):
                return tuple(self.spread(elements))
            case ast.UnaryOp(ast.Not(), operand):
                return _as_bool(builder.negate(self.condition(operand)))
            case ast.UnaryOp(op, operand):
                return semantics.operate(type(op), self.evaluate(operand))
            case ast.BinOp(base, ast.Pow(), ast.UnaryOp(ast.USub(), exponent)):
                # Python makes `2 ** -i` a float, which the exponent's type alone cannot tell.
                value = semantics.operate(ast.Mult, self.evaluate(base), 1.0)
                return semantics.operate(
                    ast.Pow, value, semantics.operate(ast.Mult, self.evaluate(exponent), -1.0)
                )
            case ast.BinOp(left, op, right):
                return semantics.operate(type(op), self.evaluate(left), self.evaluate(right))
            case ast.BoolOp(op, operands):
                return self.short_circuit(op, operands, self.evaluate)
            case ast.Compare(left, ops, others):
                return self.compare(self.evaluate(left), ops, others)
            case ast.IfExp(test, body, other):
                arms = (partial(self.evaluate, arm) for arm in (body, other))
                return self.choose(self.condition(test), *arms)
            case ast.NamedExpr(target, value_node):
                self.assign(target, value := self.evaluate(value_node))
                return value
            case ast.Call(function, args, keywords):
                callee, given = self.evaluate(function), self.spread(args)
                if not all(keyword.arg for keyword in keywords):
                    raise Mistake("a shader cannot use `**` in a call")
                named = {str(keyword.arg): self.evaluate(keyword.value) for keyword in keywords}
                try:
                    return self.call(callee, given, named)
                except ShaderError as error:
                    error.add_note(f"called from {self.source.file}, line {node.lineno}")
                    raise
            case ast.Lambda():
                return self.define(node)
            case ast.ListComp(element, generators) | ast.GeneratorExp(element, generators):
                return self.comprehension(element, generators)
        raise unsupported(node)

    def scope_of(self, name: str) -> Expressions | None:
        if name in self.locals or name in self.variables:
            return self
        return self.function.around and self.function.around.scope_of(name)

    def read(self, name: str) -> object:
        scope = self.scope_of(name)
        if scope is None:
            return as_value(self.source.lookup(name))
        if name not in scope.variables:
            raise Mistake(f"`{name}` is read before it is assigned")
        value = checked(scope.variables[name], f"`{name}`")
        if scope.finished and not semantics.is_static(value):
            raise Mistake(f"`{name}` belongs to `{scope.function.__name__}`, which has returned")
        return value

    def spread(self, nodes: Sequence[ast.expr]) -> list[object]:
        values: list[object] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += semantics.items(self.evaluate(node.value))
            else:
                values.append(self.evaluate(node))
        return values

    def define(self, node: FunctionNode) -> Function:
        spec = node.args
        positional = zip(
            reversed(spec.posonlyargs + spec.args), reversed(spec.defaults), strict=False
        )
        pairs = [*positional, *zip(spec.kwonlyargs, spec.kw_defaults, strict=True)]
        defaults = {arg.arg: self.evaluate(default) for arg, default in pairs if default}
        return Function(self.source, node, defaults, self)

    def comprehension(self, element: ast.expr, clauses: Sequence[ast.comprehension]) -> object:
        def generate(clause: ast.comprehension, *inner: ast.comprehension) -> Iterator[object]:
            for item in semantics.items(self.evaluate(clause.iter)):
                self.assign(clause.target, item)
                tests = [self.condition(test) for test in clause.ifs]
                if not all(isinstance(test, Constant) for test in tests):
                    raise Mistake("the `if` of a comprehension must be a constant")
                if FALSE not in tests:
                    yield from generate(*inner) if inner else [self.evaluate(element)]

        own, outer = stored_names([clause.target for clause in clauses]), dict(self.variables)
        result = tuple(generate(*clauses))
        self.variables = {name: value for name, value in self.variables.items() if name not in own}
        self.variables |= {name: outer[name] for name in own if name in outer}
        return result

    def condition(self, node: ast.expr) -> Scalar:
        with self.at(node):
            if isinstance(node, ast.BoolOp):  # whose operands then need not share a type
                each = self.short_circuit(
                    node.op, node.values, lambda n: _as_bool(self.condition(n))
                )
                return _truth(each)
            return _truth(self.evaluate(node))

    def choose(self, condition: Scalar, *arms: Callable[[], object]) -> object:
        before = self.variables

        def run(arm: Callable[[], object]) -> Exits:
            self.variables = dict(before)
            value = arm()
            return (
                {} if value is NEVER else control.leave(Exit.NEXT, self.variables | {RESULT: value})
            )

        exits = control.branch(condition, *(partial(run, arm) for arm in arms))
        self.variables = exits[Exit.NEXT].variables if exits else before | {RESULT: NEVER}
        return checked(self.variables.pop(RESULT), "this")

    def short_circuit(
        self, op: ast.boolop, operands: Sequence[ast.expr], evaluate: Callable[[ast.expr], object]
    ) -> object:
        first = evaluate(operands[0])
        if len(operands) == 1:
            return first
        is_or, test = isinstance(op, ast.Or), _truth(first)
        decided = is_or if type_of(first) == type_of(True) else first
        arms = [lambda: decided, lambda: self.short_circuit(op, operands[1:], evaluate)]
        return self.choose(test, *(arms if is_or else arms[::-1]))

    def compare(self, left: object, ops: Sequence[ast.cmpop], others: Sequence[ast.expr]) -> object:
        right = self.evaluate(others[0])
        holds = semantics.operate(type(ops[0]), left, right)
        if len(ops) == 1:
            return holds
        return self.choose(
            _truth(holds), lambda: self.compare(right, ops[1:], others[1:]), lambda: False
        )

    def call(self, callee: Any, args: Sequence[object], keywords: Variables) -> object:
        if callee is semantics.replace_fields:
            return callee(*args, **keywords)
        if isinstance(callee, partial):
            earlier = {name: as_value(value) for name, value in callee.keywords.items()}
            return self.call(callee.func, [*map(as_value, callee.args), *args], earlier | keywords)
        if isinstance(callee, MethodType) and not isinstance(callee.__self__, resources.Texture):
            return self.call(callee.__func__, [callee.__self__, *args], keywords)
        if isinstance(callee, Function):
            return self.inline(callee, args, keywords)
        if is_helper(callee):
            return self.inline(Function.of(self.source.of(callee)), args, keywords)
        if is_struct(callee):
            bound = bind(callee.__name__, inspect.signature(callee), *args, **keywords)
            bound.apply_defaults()
            return _make_struct(self.annotations.named_tuple(callee), bound.args)
        if isinstance(callee, NumericName | GenericName) or callee in (float, int, bool):
            return self.construct(callee, args, keywords)
        return _call_builtin(callee, args, keywords)

    def construct(self, name: Any, args: Sequence[object], keywords: Variables) -> object:
        of = self.annotations.data(name)
        if keywords:
            raise Mistake(f"{of} takes no keyword arguments")
        if name in SCALAR_TYPES and (folded := semantics.fold(name, args)) is not None:
            return folded
        if isinstance(of, Numeric):
            return construct(of, *args)
        whole = len(args) == 1 and len(of.members) > 1
        return convert(args[0] if whole else tuple(args), of) if args else zeros(of)


def _as_bool(condition: Scalar) -> object:
    return condition.value if isinstance(condition, Constant) else scalar(condition)


def _truth(value: object) -> Scalar:
    if isinstance(value, Typed):
        return truth(value)
    if hasattr(value, "__array__"):
        raise Mistake("a condition must be a scalar, not an array")
    if any(value is builtin for builtin in library.BUILTINS.values()):
        raise Mistake("a function is always true; to call it, add ()")
    return TRUE if value else FALSE


def _make_struct(of: Struct, values: Sequence[object]) -> Typed:
    parts: list[Scalar] = []
    for name, member, value in zip(of.names, of.members, values, strict=True):
        try:
            parts += convert(as_value(value), member).parts
        except Mistake as mistake:
            raise Mistake(f"field `{name}` of {of}: {mistake}") from None
    return Typed(of, tuple(parts))


def _call_builtin(callee: Any, args: Sequence[object], keywords: Variables) -> object:
    name = getattr(callee, "__name__", str(type_of(callee)))
    standard = [own for key, own in semantics.STANDARD_FUNCTIONS.items() if key is callee]
    if standard:
        on_numbers = args and all(map(is_literal, args)) and callee is not range and not keywords
        if on_numbers and (folded := semantics.fold(callee, args)) is not None:
            return folded
        callee = standard[0]
    elif not isinstance(callee, MethodType) and not any(
        callee is f for f in library.BUILTINS.values()
    ):
        advice = library_advice(name) or "; compute constants outside it, or write a plain function"
        raise Mistake(f"a shader cannot call `{name}`{advice}")
    bound = bind(name, inspect.signature(callee), *args, **keywords)
    return callee(*bound.args, **bound.kwargs)


def _attribute(value: Any, name: str, call: Callable[..., object]) -> object:
    if not isinstance(value, Typed):
        hidden = isinstance(value, resources.Buffer) or is_literal(value) or type(value) is tuple
        try:
            return as_value(getattr(None if hidden else value, name))
        except AttributeError:
            if hasattr(value, "with_sampler") and not isinstance(value, resources.Texture):
                raise Mistake(
                    "a texture cannot be captured; make it a parameter, as in `*, tex: Texture2D`"
                ) from None
            known = [each for each in dir(value) if not each.startswith("_") and not hidden]
            raise Mistake(f"{type_of(value)} has no `{name}`{suggestion(name, known)}") from None
        except Exception as error:
            raise Mistake(f"reading `{name}` raised {error!r}") from None
    of = value.type
    if name == "T" and isinstance(of, Numeric):
        return library.transpose(value)
    if isinstance(of, Struct) and name not in of.names:
        if name == "_replace":
            return partial(semantics.replace_fields, value)
        member = inspect.getattr_static(of.declaration, name, None)
        if isinstance(member, property):
            return call(member.fget, [value], {})
        if is_helper(member):
            return MethodType(member, value)
    return access.field(value, name)
