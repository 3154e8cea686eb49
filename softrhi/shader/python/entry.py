"""The decorators, which read a function's signature as the shader's interface."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType
from typing import Any

from softrhi.errors import ArgumentTypeError, ShaderError
from softrhi.shader.builder import building
from softrhi.shader.control import Variables
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.interface import Interface
from softrhi.shader.program import Program, Shader, Stage
from softrhi.shader.python.annotations import Declared, enclosing_names
from softrhi.shader.python.expressions import Function
from softrhi.shader.python.source import Source
from softrhi.shader.python.statements import Call
from softrhi.shader.stack import deep_stack
from softrhi.shader.types import ResourceType, Static
from softrhi.shader.values import NEVER, convert, type_of


def vertex(function: Callable[..., Any]) -> Shader:
    """Positional parameters are attributes. Keyword-only ones are uniforms and resources."""
    return _shader("vertex", function)


def fragment(function: Callable[..., Any]) -> Shader:
    """Positional parameters are varyings. Keyword-only ones are uniforms and resources."""
    return _shader("fragment", function)


@contextmanager
def _reporting(function: FunctionType) -> Iterator[None]:
    """For what goes wrong outside any statement, and so has no line of its own."""
    try:
        yield
    except Mistake as mistake:
        raise ShaderError(str(mistake)) from None
    except RecursionError:
        raise ShaderError(f"`{function.__name__}` nests too deeply to compile") from None


def _shader(stage: Stage, function: object) -> Shader:
    function = function.__func__ if isinstance(function, staticmethod) else function
    if not isinstance(function, FunctionType):
        raise ArgumentTypeError(f"@{stage} takes a Python function, not {type(function).__name__}")
    with _reporting(function):
        source = Source(function, {})
    translate = partial(_translate, stage, source, enclosing_names(function))
    return Shader(stage, function.__name__, translate)


@deep_stack()
def _translate(stage: Stage, source: Source, enclosing: Variables) -> Program:
    with _reporting(source.function):
        call = Call(Function.of(source), enclosing)
    interface, node = Interface(stage), source.node
    returns = getattr(node, "returns", None)
    with building(stage) as body, call.at(node):
        try:
            arguments = _parameters(call, interface)
            with call.at(returns or node):
                call.returns = returns and _declared(call, "return", returns)
                result = call.run(arguments)
                of = call.returns.type if call.returns else type_of(result)
                if isinstance(of, ResourceType):
                    raise Mistake(f"a shader cannot return {of}")
                value = None if result is None or result is NEVER else convert(result, of)
                interface.output(value, call.returns.mark if call.returns else None)
            return interface.program(source.function.__name__, body)
        except RecursionError:
            raise Mistake("the shader nests too deeply to compile") from None


def _declared(call: Call, name: str, annotation: ast.expr | None) -> Declared:
    if annotation is None:
        raise Mistake(f"`{name}` needs a type, as in `{name}: vec3`")
    return call.annotations.declared(call.annotation(name, annotation))


def _parameters(call: Call, interface: Interface) -> Variables:
    spec, arguments = call.function.node.args, {}
    if spec.vararg or spec.kwarg:
        raise Mistake("a shader takes no *args or **kwargs")
    for parameter in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs):
        name = parameter.arg
        with call.at(parameter):
            if name in call.function.defaults:
                raise Mistake(f"`{name}` comes from the draw, so it cannot have a default")
            of, mark = _declared(call, name, parameter.annotation)
            if isinstance(of, Static):
                raise Mistake(f"`{name}` cannot be {of}")
            if parameter in spec.kwonlyargs:
                arguments[name] = interface.binding(name, of)
            elif isinstance(of, ResourceType):
                raise Mistake(f"a {of} must be keyword-only: put it after `*`")
            else:
                arguments[name] = interface.input(name, of, mark)
    return arguments
