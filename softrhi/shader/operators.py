"""Arithmetic, comparison and matrix products. Every result is defined, and nothing traps."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from softrhi.jit import lanes, maths
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, F64, I32, U32, Value
from softrhi.shader import builder
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Compute, Constant, Scalar
from softrhi.shader.types import Numeric, vector
from softrhi.shader.values import Typed, cast, known, numeric, promote, scalar, type_of

_MAX_MULTIPLIED_POWER = 64  # beyond it, the roundings of repeated squaring exceed those of `pow`


class Componentwise:
    """A function of lane values, applied to each component. Scalars broadcast.

    `name` completes "cannot ... vec3 and vec2". Arguments are promoted to one of `kinds`, which are
    NumPy's letters. Where the result is the same modulo 2**32, as `wraps` says, an integer literal
    need not fit the type that it meets. `shortcut` may offer a cheaper operation for a constant
    last operand.
    """

    def __init__(
        self,
        name: str,
        emit: Callable[..., Value],
        kinds: str = "f",
        *,
        cost: int = 1,
        returns: DType | None = None,
        wraps: bool = False,
        shortcut: Callable[[Constant], Compute | None] = lambda _: None,
    ) -> None:
        self.operation = Compute(name, emit, cost)
        self.kinds, self.returns, self.wraps, self.shortcut = kinds, returns, wraps, shortcut

    def __call__(self, *arguments: object) -> Typed:
        types = [of for of in map(type_of, arguments) if isinstance(of, Numeric)]
        shapes = {of.shape for of in types} - {()}
        if len(types) < len(arguments) or len(shapes) > 1:
            raise self._refusal(arguments)
        dtype = self._dtype(arguments, types)
        result = Numeric(self.returns or dtype, max(shapes, default=()))
        columns = broadcast([cast(argument, dtype) for argument in arguments])
        return Typed(result, tuple(self._apply(result.dtype, operands) for operands in columns))

    def _apply(self, dtype: DType, operands: Sequence[Scalar]) -> Scalar:
        cheaper = self.shortcut(operands[-1]) if isinstance(operands[-1], Constant) else None
        return builder.compute(cheaper or self.operation, dtype, *operands)

    def _dtype(self, arguments: Sequence[object], types: Sequence[Numeric]) -> DType:
        pairs = zip(arguments, types, strict=True)
        fixed = [of.dtype for argument, of in pairs if type(argument) is not int]
        dtype = promote(*fixed or [of.dtype for of in types])
        literals = [argument for argument in arguments if type(argument) is int]
        if dtype == BOOL and (literals or "b" not in self.kinds):
            dtype = I32
        if dtype.kind not in self.kinds:
            if "f" not in self.kinds:
                raise self._refusal(arguments)
            return F32
        for literal in literals if dtype != F32 and not self.wraps else ():
            if Constant.of(literal, dtype).value != literal:
                raise Mistake(f"{literal} does not fit in a 32-bit {Numeric(dtype)}")
        return dtype

    def _refusal(self, arguments: Sequence[object]) -> Mistake:
        types = " and ".join(str(type_of(each)) for each in arguments)
        advice = "; the matrix product is `@`" if self is multiply and "mat" in types else ""
        return Mistake(f"cannot {self.operation.name} {types}{advice}")


def broadcast(components: Sequence[tuple[Scalar, ...]]) -> list[tuple[Scalar, ...]]:
    """The operands of each component of a result."""
    size = max(map(len, components))
    return list(zip(*(parts * (size // len(parts)) for parts in components), strict=True))


def _divide_floats(a: Value, b: Value, precision: DType) -> tuple[Value, Value]:
    a, b = a.to(precision), b.to(precision)
    quotient = lanes.floor(a / b)

    def rest(times: Value) -> Value:
        return lanes.select(times == 0, a, lanes.fma(-times, b, a))  # 0 * inf is not 0

    left = rest(quotient)
    rounded_up = (left != 0) & ((left < 0) ^ (b < 0))
    quotient = lanes.select(rounded_up, quotient - 1, quotient)
    return quotient.to(F32), rest(quotient).to(F32)


def _divide(a: Value, b: Value) -> tuple[Value, Value]:
    """The floored quotient and its remainder. CPUs divide float64 lanes, but no integer ones."""
    if a.dtype == F32:
        return _divide_floats(a, b, F64)
    flips = (b == -1) & (a.dtype == I32)  # the one quotient that can overflow
    divisor = lanes.select((b == 0) | flips, 1, b)
    quotient = lanes.floor(a.to(F64) / divisor.to(F64)).to(a.dtype)
    signed = lanes.select(flips, -a, quotient)
    return lanes.select(b == 0, 0, signed), a - quotient * divisor


def _divide_by_positive(a: Value, b: Value) -> tuple[Value, Value]:
    """LLVM multiplies to divide by a constant. Complementing a negative `a` makes that floor."""
    sign = a >> 31 if a.dtype == I32 else 0
    quotient = ((a ^ sign).view(U32) // b.ir.constant).view(a.dtype) ^ sign
    return quotient, a - quotient * b


def _division(name: str, which: int) -> Componentwise:
    def shortcut(divisor: Constant) -> Compute | None:
        divide: Callable[[Value, Value], tuple[Value, Value]]
        if divisor.dtype != F32 and divisor.value > 0:
            divide = _divide_by_positive
        elif divisor.value >= 1 and math.frexp(divisor.value)[0] == 0.5:
            divide = partial(_divide_floats, precision=F32)  # exact for a power of two
        else:
            return None
        return Compute(f"{name} a constant", lambda a, b: divide(a, b)[which], 8)

    return Componentwise(name, lambda a, b: _divide(a, b)[which], "iuf", cost=30, shortcut=shortcut)


def _shift_left(a: Value, count: Value) -> Value:
    return lanes.select(count.view(U32) < 32, a << (count & 31), 0)


def _shift_right(a: Value, count: Value) -> Value:
    beyond = a >> 31 if a.dtype == I32 else 0
    return lanes.select(count.view(U32) < 32, a >> (count & 31), beyond)


def _shift(
    name: str, checked: Callable[..., Value], plain: Callable[..., Value]
) -> Callable[[object, object], Typed]:
    """Bits shifted out are gone, however large the count. The count's type does not matter."""
    direct = Compute(f"{name} by a constant", plain)
    apply = Componentwise(
        name, checked, "iu", wraps=True, shortcut=lambda count: direct if count.bits < 32 else None
    )

    def shift(value: object, count: object) -> Typed:
        dtype, counts = promote(numeric(value).dtype, I32), numeric(count)
        if F32 in (dtype, counts.dtype):
            return apply(value, count)
        return apply(value, Typed(Numeric(dtype, counts.shape), cast(count, dtype)))

    return shift


def _comparison(symbol: str, test: Callable[..., Value]) -> Callable[[object, object], Typed]:
    plain = Componentwise(f"apply `{symbol}` to", test, "biuf", returns=BOOL)

    def compare(a: object, b: object) -> Typed:
        if {getattr(type_of(each), "dtype", None) for each in (a, b)} != {I32, U32}:
            return plain(a, b)
        # An int against a uint: where the int is negative, the signs decide.
        signs = [each if numeric(each).dtype == I32 else 0 for each in (a, b)]
        bits = [Typed(Numeric(U32, numeric(each).shape), cast(each, U32)) for each in (a, b)]
        signed = a if numeric(a).dtype == I32 else b
        number = known(signed)
        if number is not None and number >= 0:
            return plain(*bits)
        return select(less(signed, 0), plain(*signs), plain(*bits))

    return compare


def select(condition: object, if_true: object, if_false: object) -> Typed:
    """Choose each component."""
    types = [numeric(each) for each in (condition, if_true, if_false)]
    shapes = {of.shape for of in types} - {()}
    if types[0].dtype != BOOL or len(shapes) > 1:
        raise Mistake(
            f"cannot select with a {types[0]} condition between {types[1]} and {types[2]}"
        )
    dtype = promote(types[1].dtype, types[2].dtype)
    columns = broadcast([cast(condition, BOOL), cast(if_true, dtype), cast(if_false, dtype)])
    parts = tuple(builder.select(*operands) for operands in columns)
    return Typed(Numeric(dtype, max(shapes, default=())), parts)


def _integer_power(base: Value, exponent: Value) -> Value:
    """A negative exponent gives the integer part of the true result."""
    result, square = lanes.constant(1, base.dtype), base
    for bit in range(32):
        result = lanes.select((exponent & (1 << bit)) != 0, result * square, result)
        square = square * square
    return lanes.select((exponent < 0) & (abs(base) != 1), 0, result)


def _any_power(base: Value, exponent: Value) -> Value:
    return maths.pow(base, exponent) if base.dtype == F32 else _integer_power(base, exponent)


add = Componentwise("add", operator.add, "iuf", wraps=True)
subtract = Componentwise("subtract", operator.sub, "iuf", wraps=True)
multiply = Componentwise("multiply", operator.mul, "iuf", wraps=True)
divide = Componentwise("divide", operator.truediv, cost=8)
negate = Componentwise("negate", operator.neg, "iuf")
floor_divide, modulo = _division("apply `//` to", 0), _division("apply `%` to", 1)
fma = Componentwise("apply `fma` to", lanes.fma)
sqrt = Componentwise("apply `sqrt` to", lanes.sqrt, cost=8)
bit_and = Componentwise("apply `&` to", operator.and_, "biu", wraps=True)
bit_or = Componentwise("apply `|` to", operator.or_, "biu", wraps=True)
bit_xor = Componentwise("apply `^` to", operator.xor, "biu", wraps=True)
invert = Componentwise("apply `~` to", operator.invert, "biu")
shift_left = _shift("apply `<<` to", _shift_left, operator.lshift)
shift_right = _shift("apply `>>` to", _shift_right, operator.rshift)
less, less_equal = _comparison("<", operator.lt), _comparison("<=", operator.le)
greater, greater_equal = _comparison(">", operator.gt), _comparison(">=", operator.ge)
equal, not_equal = _comparison("==", operator.eq), _comparison("!=", operator.ne)
_power = Componentwise("apply `**` to", _any_power, "iuf", cost=60)


def power(base: object, exponent: object) -> object:
    of, times = numeric(base), known(exponent)
    if isinstance(exponent, Typed) and exponent.type == of and len(set(exponent.parts)) == 1:
        each = known(scalar(exponent.parts[0]))
        times = each if each in (1, 2) else times  # which multiplying gives exactly
    if times == 0.5:
        return sqrt(base)
    if times is None or times % 1 != 0:
        return _power(base, exponent)
    dtype = F32 if times < 0 or isinstance(times, float) else promote(of.dtype, I32)
    factor = Typed(Numeric(dtype, of.shape), cast(base, dtype))
    if abs(times) > _MAX_MULTIPLIED_POWER:
        return _power(factor, exponent)
    if times == 0:
        return Typed(factor.type, cast(1, dtype) * len(factor.parts))
    result = factor
    for bit in f"{abs(int(times)):b}"[1:]:
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, factor)
    return divide(1, result) if times < 0 else result


def _sum_of_products(a: Sequence[Scalar], b: Sequence[Scalar]) -> Scalar:
    dtype = a[0].dtype

    def accumulate(total: Scalar, pair: tuple[Scalar, Scalar]) -> Scalar:
        if dtype == F32:
            return builder.compute(fma.operation, F32, *pair, total)
        product = builder.compute(multiply.operation, dtype, *pair)
        return builder.compute(add.operation, dtype, total, product)

    first = builder.compute(multiply.operation, dtype, a[0], b[0])
    return reduce(accumulate, zip(a[1:], b[1:], strict=True), first)


def matrix_product(a: object, b: object) -> Typed:
    """NumPy's `@`. The terms are fused in order, from the first."""
    left, right = numeric(a), numeric(b)
    if not left.shape or left.shape[-1:] != right.shape[:1]:
        raise Mistake(f"cannot multiply {left} and {right} with `@`")
    dtype, inner = promote(left.dtype, right.dtype, I32), right.shape[0]
    by_rows, by_columns = cast(a, dtype), cast(b, dtype)
    width = len(by_columns) // inner
    parts = tuple(
        _sum_of_products(by_rows[start : start + inner], by_columns[column::width])
        for start in range(0, len(by_rows), inner)
        for column in range(width)
    )
    return Typed(Numeric(dtype, left.shape[:-1] + right.shape[1:]), parts)


def pack(*components: Typed) -> Typed:
    """Scalars of one type as a vector."""
    parts = tuple(part for component in components for part in component.parts)
    return Typed(vector(len(parts), parts[0].dtype), parts)
