"""WGSL's operators: which types they take, and where they differ from Python's."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from softrhi.jit import lanes
from softrhi.jit.lanes import BOOL, F32, F64, I32, U32, Value
from softrhi.shader import builder, operators
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Compute, Constant
from softrhi.shader.operators import Componentwise
from softrhi.shader.types import Numeric
from softrhi.shader.values import Typed, cast
from softrhi.shader.wgsl.nodes import (
    Expression,
    Function,
    each_component,
    fit,
    leaves,
    operation,
    refusal,
    with_dtype,
)
from softrhi.shader.wgsl.types import ABSTRACT_INT, common_dtype, concrete, dtype_converts


def _quotient_and_rest(a: Value, b: Value) -> tuple[Value, Value]:
    """Truncated. Where an integer quotient does not exist, the spec divides by 1."""
    if a.dtype == F32:
        return a / b, a - b * lanes.intrinsic("trunc", a / b)
    overflows = (a == -(2**31)) & (b == -1) & (a.dtype == I32)
    divisor = lanes.select((b == 0) | overflows, 1, b)
    quotient = (a.to(F64) / divisor.to(F64)).to(a.dtype)
    return quotient, a - quotient * divisor


def _division(name: str, which: int, plain: Callable[..., Value]) -> Componentwise:
    direct = Compute(f"{name} by a constant", plain, 4)  # which LLVM turns into a multiplication

    def shortcut(divisor: Constant) -> Compute | None:
        return direct if divisor.dtype != F32 and divisor.value > 0 else None

    return Componentwise(
        name, lambda a, b: _quotient_and_rest(a, b)[which], "iuf", cost=20, shortcut=shortcut
    )


_quotient = _division("truncate the quotient of", 0, operator.floordiv)
_remainder = _division("take the remainder of", 1, operator.mod)


def _divide(a: Typed, b: Typed) -> Typed:
    return (operators.divide if a.parts[0].dtype == F32 else _quotient)(a, b)


def _fold_divide(a: Any, b: Any) -> Any:
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _fold_remainder(a: Any, b: Any) -> Any:
    return math.fmod(a, b) if isinstance(a, float) else a - b * _fold_divide(a, b)


def _shift(name: str, plain: Callable[..., Value]) -> Function:
    apply = Componentwise(name, lambda a, count: plain(a, count & 31), "iu")
    return lambda a, count: apply(a, Typed(a.type, cast(count, a.parts[0].dtype)))


class _Operator(NamedTuple):
    precedence: int
    kinds: str
    emit: Function
    fold: Function


_COMPARISONS = {
    "==": _Operator(6, "biuf", operators.equal, operator.eq),
    "!=": _Operator(6, "biuf", operators.not_equal, operator.ne),
    "<": _Operator(7, "iuf", operators.less, operator.lt),
    "<=": _Operator(7, "iuf", operators.less_equal, operator.le),
    ">": _Operator(7, "iuf", operators.greater, operator.gt),
    ">=": _Operator(7, "iuf", operators.greater_equal, operator.ge),
}
_SHIFTS = {
    "<<": _Operator(8, "iu", _shift("shift left", operator.lshift), operator.lshift),
    ">>": _Operator(8, "iu", _shift("shift right", operator.rshift), operator.rshift),
}
_ARITHMETIC = {
    "+": _Operator(9, "iuf", operators.add, operator.add),
    "-": _Operator(9, "iuf", operators.subtract, operator.sub),
    "*": _Operator(10, "iuf", operators.multiply, operator.mul),
    "/": _Operator(10, "iuf", _divide, _fold_divide),
    "%": _Operator(10, "iuf", _remainder, _fold_remainder),
}
# The spec wants brackets where `&&`, `||` and bit operators mix. Like naga, we take C's order.
BINARY = {
    "||": _Operator(1, "b", operators.bit_or, operator.or_),
    "&&": _Operator(2, "b", operators.bit_and, operator.and_),
    "|": _Operator(3, "biu", operators.bit_or, operator.or_),
    "^": _Operator(4, "iu", operators.bit_xor, operator.xor),
    "&": _Operator(5, "biu", operators.bit_and, operator.and_),
    **_COMPARISONS,
    **_SHIFTS,
    **_ARITHMETIC,
}


def _not(value: Typed) -> Typed:
    return Typed(value.type, tuple(map(builder.negate, value.parts)))


_UNARY: dict[str, tuple[str, Function, Function]] = {
    "-": ("if", operators.negate, operator.neg),
    "~": ("iu", operators.invert, operator.invert),
    "!": ("b", _not, operator.not_),
}


def unary(symbol: str, operand: Expression) -> Expression:
    (kinds, emit, fold), of = _UNARY[symbol], operand.type
    if not isinstance(of, Numeric) or of.dtype.kind not in kinds:
        raise refusal(f"apply `{symbol}` to", [operand])
    return operation(of, [operand], emit, each_component(fold))


def binary(symbol: str, left: Expression, right: Expression) -> Expression:
    a, b = left.type, right.type
    result = None
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        result = (_shifted if symbol in _SHIFTS else _combined)(symbol, left, right)
    if result is None:
        raise refusal(f"apply `{symbol}` to", [left, right])
    return result


def _shifted(symbol: str, value: Expression, count: Expression) -> Expression | None:
    _, kinds, emit, fold = BINARY[symbol]
    of, by = value.type, count.type
    if of.dtype.kind not in kinds or of.shape != by.shape or not dtype_converts(by.dtype, U32):
        return None
    count = with_dtype(count, U32)
    of = concrete(of) if count.value is None else of
    bits = 64 if of.dtype == ABSTRACT_INT else 32

    def checked(number: int, places: int) -> Any:
        if places >= bits:
            raise Mistake(f"cannot shift {bits} bits by {places}")
        return fit(fold(number, places), of.dtype, wraps=True)

    for places in leaves(count.value or ()):
        checked(0, places)
    return operation(of, [value, count], emit, each_component(checked))


def _combined(symbol: str, left: Expression, right: Expression) -> Expression | None:
    _, kinds, emit, fold = BINARY[symbol]
    a, b = left.type.shape, right.type.shape
    if (dtype := common_dtype([left.type.dtype, right.type.dtype], kinds)) is None:
        return None
    operands = [with_dtype(left, dtype), with_dtype(right, dtype)]
    if 2 in (len(a), len(b)):
        if symbol == "*" and a and b:
            return _matrix_product(*operands)
        if symbol != "*" and (symbol not in ("+", "-") or a != b):
            return None
    elif (a != b and (symbol not in _ARITHMETIC or (a and b))) or (kinds == "b" and a):
        return None
    if symbol in ("/", "%") and dtype.kind != "f" and 0 in leaves(right.value):
        raise Mistake("cannot divide an integer by zero")
    of = Numeric(BOOL if symbol in _COMPARISONS else dtype, a or b)
    is_exact = symbol != "%" or dtype.kind != "f"
    return operation(of, operands, emit, each_component(fold), is_exact=is_exact)


def fold_dot(a: Any, b: Any) -> Any:
    if isinstance(a[0], tuple):
        return tuple(fold_dot(row, b) for row in a)
    if isinstance(b[0], tuple):
        return tuple(fold_dot(a, column) for column in zip(*b, strict=True))
    return sum(map(operator.mul, a, b))


def _matrix_product(left: Expression, right: Expression) -> Expression | None:
    """Matrices are held transposed, so the factors change places."""
    a, b = left.type.shape, right.type.shape
    if b[-1] != a[0]:
        return None
    return operation(
        Numeric(left.type.dtype, b[:-1] + a[1:]),
        [left, right],
        lambda a, b: operators.matrix_product(b, a),
        lambda a, b: fold_dot(b, a),
        is_exact=False,
    )
