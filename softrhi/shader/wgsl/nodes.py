"""Checked expressions, their constant values, and how they write themselves as IR.

A constant is a Python number, or a tuple of constants. A fold is the Python twin of an operation.
Where the two could round differently, as for `normalize`, the folded value serves only array sizes
and assertions, and the operation still runs: so a shader gives the bytes of its twin in Python.
It runs in f32, so the fold stands where an abstract operand is out of that range.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import F32, I32, U32
from softrhi.shader import builder
from softrhi.shader.control import Variables
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Constant
from softrhi.shader.types import ArrayType, Numeric
from softrhi.shader.values import Typed
from softrhi.shader.wgsl.types import (
    ABSTRACT_INT,
    Record,
    Type,
    concrete,
    converts,
    item_type,
    layout,
    spell,
)

Function = Callable[..., Any]

_SCALARS_IN_AN_OPERATION = 48
_RANGES = {I32: (-(2**31), 2**31), U32: (0, 2**32), ABSTRACT_INT: (-(2**63), 2**63)}


class Phase(IntEnum):
    """When a value is first known."""

    CONST = 0
    OVERRIDE = 1
    RUN = 2


@dataclass(eq=False, slots=True)
class Variable:
    """A name whose value is not a constant.

    `space` is a `var`'s address space, "handle", "override", or empty for a `let` or a parameter.
    """

    name: str
    key: str  # among the `Variables`, where one name may hide another
    type: Type
    space: str = ""
    is_writable: bool = True
    needs: tuple[Variable, ...] = ()  # the overrides that its first value uses
    points_into: Variable | None = None  # of a `let` that holds a pointer or a handle
    is_written: bool = False
    is_indexed: bool = False  # at run time

    @property
    def is_global(self) -> bool:
        return self.space not in ("", "function")


@dataclass(slots=True)
class Expression:
    type: Type
    emit: Function  # of the operands' values
    operands: Sequence[Expression] = ()
    phase: Phase = Phase.RUN
    value: Any = None  # the constant, if it is known
    fold: Function | None = None  # only an exact one
    takes_variables: bool = False  # as `emit`'s first argument, which it may change
    root: Variable | None = None  # what a pointer, a reference or a texture comes from


def spend_on(of: Type) -> None:
    """Copying a big value writes no IR but takes time, so it counts towards the shader's size."""
    if isinstance(of, ArrayType | Record):
        builder.spend(layout(of).scalars // _SCALARS_IN_AN_OPERATION)


def evaluate(expression: Expression, variables: Variables) -> Any:
    """Write the IR. First operands are followed in a loop, so a long sum needs no deep stack."""
    spine = [expression]
    while spine[-1].operands:
        spine.append(spine[-1].operands[0])
    builder.spend(len(spine) // 2)
    values: list[Any] = []
    for node in reversed(spine):
        spend_on(node.type)
        for operand in node.operands[1:]:
            values.append(evaluate(operand, variables))
        if node.takes_variables:
            values = [node.emit(variables, *values)]
        else:
            values = [_folded(node, values) or node.emit(*values)]
    return values[0]


def _folded(node: Expression, operands: Sequence[Any]) -> Typed | None:
    """Overrides, `let`s and the counters of unrolled loops turn out to be constants only now."""
    if node.fold and all(isinstance(each.parts[0], Constant) for each in operands):
        with suppress(Mistake):  # such as dividing by zero, which is no mistake at run time
            value = _run_fold(node.type, node.fold, [each.parts[0].value for each in operands])
            return materialize(node.type, value)
    return None


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def materialize(of: Type, value: Any) -> Typed:
    of = concrete(of)
    return Typed(of, tuple(map(Constant.of, leaves(value), of.dtypes)))


def constant(of: Type, value: Any) -> Expression:
    return Expression(of, _Literal(of, value), (), Phase.CONST, value)


class _Literal:
    def __init__(self, of: Type, value: Any) -> None:
        self._type, self._value = of, value
        self._typed: Typed | None = None

    def __call__(self) -> Typed:
        self._typed = self._typed or materialize(self._type, self._value)
        return self._typed


def zero(of: Type) -> Any:
    if isinstance(of, Record):
        return tuple(map(zero, of.members))
    if of.members:
        return (zero(item_type(of)),) * len(of.members)
    return of.dtype.type(0).item()


def fit(number: Any, dtype: DType, wraps: bool = False) -> Any:
    """The number as a type holds it. Only arithmetic on concrete integers may wrap."""
    if dtype.kind == "b":
        return bool(number)
    if dtype.kind == "f":
        rounded = array("f", [number])[0] if dtype == F32 else float(number)
        if math.isfinite(rounded):
            return rounded
    else:
        low, end = _RANGES[dtype]
        if low <= number < end or (wraps and dtype != ABSTRACT_INT):
            return (int(number) - low) % (end - low) + low
    raise Mistake(f"{spell(Numeric(dtype))} cannot hold {number}")


def each_component(fold: Function) -> Function:
    """A fold of scalars, as one of vectors and matrices. Scalars broadcast."""

    def apply(*values: Any) -> Any:
        size = max((len(each) for each in values if isinstance(each, tuple)), default=0)
        spread = (each if isinstance(each, tuple) else (each,) * size for each in values)
        return tuple(map(apply, *spread)) if size else fold(*values)

    return apply


def _fitted(value: Any, of: Type, wraps: bool) -> Any:
    if isinstance(of, Record):
        return value
    if isinstance(value, tuple):
        item = item_type(of)
        return tuple(_fitted(each, item, wraps) for each in value)
    return fit(value, of.dtype, wraps)


def _run_fold(of: Type, fold: Function, values: Sequence[Any]) -> Any:
    try:
        value = fold(*values)
        return _fitted(value, of, wraps=True) if isinstance(of, Numeric) else value
    except Mistake:
        raise
    except (ArithmeticError, ValueError):
        raise Mistake("this constant expression has no finite value") from None


def _is_scalar(of: Type) -> bool:
    return isinstance(of, Numeric) and not of.shape


def _is_in_f32_range(number: float) -> bool:
    return number == 0 or 2.0**-149 <= abs(number) < 2.0**128


def operation(
    of: Type,
    operands: Sequence[Expression],
    emit: Function,
    fold: Function | None = None,
    *,
    is_exact: bool = True,
) -> Expression:
    """An expression without side effects. It stays abstract only if its value is known."""
    phase, values = max(each.phase for each in operands), [each.value for each in operands]
    if fold and None not in values:
        value = _run_fold(of, fold, values)
        is_rounded = not is_exact or any(each.operands for each in operands)
        has_floats = not isinstance(of, Numeric) or of.dtype.kind == "f"
        if is_rounded and has_floats and all(map(_is_in_f32_range, leaves(tuple(values)))):
            return Expression(of, emit, operands, phase, value)
        return constant(of, value)
    operands = [convert(each, concrete(each.type)) for each in operands]
    folds_late = is_exact and all(_is_scalar(each) for each in (of, *(o.type for o in operands)))
    return Expression(concrete(of), emit, operands, phase, fold=fold if folds_late else None)


def convert(expression: Expression, to: Type) -> Expression:
    """The conversions that need no call: from abstract numbers, which must fit."""
    if expression.type == to:
        return expression
    if not converts(expression.type, to):
        raise Mistake(f"expected {spell(to)}, not {spell(expression.type)}")
    value = _fitted(expression.value, to, wraps=False)
    if expression.operands:
        return Expression(to, expression.emit, expression.operands, expression.phase, value)
    return constant(to, value)


def with_dtype(expression: Expression, dtype: DType) -> Expression:
    of = expression.type
    return expression if of.dtype == dtype else convert(expression, Numeric(dtype, of.shape))


def refusal(what: str, operands: Sequence[Expression]) -> Mistake:
    types = " and ".join(spell(each.type) for each in operands) or "no arguments"
    return Mistake(f"cannot {what} {types}")


def is_integer(of: Type) -> bool:
    return _is_scalar(of) and of.dtype.kind in "iu"
