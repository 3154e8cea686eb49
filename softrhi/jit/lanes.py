"""Typed values of generated code, with the operators and exact primitives that stages use.

A value is one scalar or a vector of lanes. Scalars and Python numbers broadcast, but types never
convert on their own. Work on values that are fixed for a whole call goes to the prologue, which
lifts it out of every loop without an optimizer pass.

Every operation gives the same bits on every CPU: IEEE arithmetic, and no fusing but `fma`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NoReturn, TypeAlias

import numpy as np
from llvmlite import ir

from softrhi.jit.emitter import DType, emitter, llvm_type
from softrhi.jit.target import target

LANES = 16
_SHARED_CONSTANTS = 4096  # llvmlite is slow to make and print a constant, but keeps its text

BOOL, F16, F32, F64 = (np.dtype(name) for name in ("?", "f2", "f4", "f8"))
I8, I16, I32, I64 = (np.dtype(f"i{size}") for size in (1, 2, 4, 8))
U8, U16, U32, U64 = (np.dtype(f"u{size}") for size in (1, 2, 4, 8))

Operand: TypeAlias = "Value | float"


def _binary(floats: str, signed: str, unsigned: str = "") -> Callable[[Operand, Operand], Value]:
    def apply(left: Operand, right: Operand) -> Value:
        a, b = unify(left, right)
        name = {"f": floats, "i": signed}.get(a.dtype.kind, unsigned or signed)
        if not name:
            raise TypeError(f"{floats or signed} is not defined on {a.dtype}")
        return compute(lambda to: getattr(to, name)(a.ir, b.ir), a.dtype, a, b)

    return apply


def _reflected(apply: Callable[[Operand, Operand], Value]) -> Callable[[Value, Operand], Value]:
    return lambda right, left: apply(left, right)


def _comparison(symbol: str) -> Callable[[Value, Any], Value]:
    floats = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"

    def apply(left: Value, right: Operand) -> Value:
        a, b = unify(left, right)
        name = {"f": floats, "i": "icmp_signed"}.get(a.dtype.kind, "icmp_unsigned")
        return compute(lambda to: getattr(to, name)(symbol, a.ir, b.ir), BOOL, a, b)

    return apply


class Value:
    """Integers wrap. `//` and `%` truncate as in C, and the divisor must be safe."""

    __slots__ = ("_broadcast", "dtype", "invariant", "ir", "is_fraction", "lanes")
    __array_ufunc__ = None  # a NumPy scalar on the left defers to the operators here

    def __init__(self, instruction: Any, dtype: DType, invariant: bool = False) -> None:
        self.ir = instruction
        self.dtype = dtype
        self.lanes: int = getattr(instruction.type, "count", 1)
        self.invariant = invariant
        self.is_fraction = False  # known to be from 0 to 1, so that clamping it can be skipped
        self._broadcast: Value | None = None

    __add__ = _binary("fadd", "add")
    __sub__ = _binary("fsub", "sub")
    __mul__ = _binary("fmul", "mul")
    __truediv__ = _binary("fdiv", "")
    __floordiv__ = _binary("", "sdiv", "udiv")
    __mod__ = _binary("", "srem", "urem")
    __and__ = _binary("", "and_")
    __or__ = _binary("", "or_")
    __xor__ = _binary("", "xor")
    __lshift__ = _binary("", "shl")
    __rshift__ = _binary("", "ashr", "lshr")
    __radd__, __rsub__, __rmul__ = _reflected(__add__), _reflected(__sub__), _reflected(__mul__)
    __rand__, __ror__, __rxor__ = _reflected(__and__), _reflected(__or__), _reflected(__xor__)
    __rlshift__, __rrshift__ = _reflected(__lshift__), _reflected(__rshift__)
    __rtruediv__, __rfloordiv__ = _reflected(__truediv__), _reflected(__floordiv__)
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")
    __eq__: Callable[[Value, Any], Value] = _comparison("==")  # type: ignore[assignment]
    __ne__: Callable[[Value, Any], Value] = _comparison("!=")  # type: ignore[assignment]

    def __neg__(self) -> Value:
        if self.dtype.kind == "f":
            return compute(lambda to: to.fneg(self.ir), self.dtype, self)
        return 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        if self.dtype.kind == "f":
            return intrinsic("fabs", self)
        return select(self < 0, -self, self)

    def __bool__(self) -> NoReturn:
        raise TypeError("a run-time value cannot steer Python; use `flow.when` or `select`")

    def to(self, dtype: DType) -> Value:
        """Convert as C does. A float must be in the integer's range: see `to_integer`."""
        source = self.dtype
        if source == dtype:
            return self
        if dtype == BOOL:
            return self != 0
        if source.kind == dtype.kind == "f":
            name = "fpext" if dtype.itemsize > source.itemsize else "fptrunc"
        elif source.kind == "f":
            name = "fptosi" if dtype.kind == "i" else "fptoui"
        elif dtype.kind == "f":
            name = "sitofp" if source.kind == "i" else "uitofp"
        elif source == BOOL or dtype.itemsize > source.itemsize:
            name = "sext" if source.kind == "i" else "zext"
        else:
            name = "trunc"  # which llvmlite omits between equal sizes
        wanted = llvm_type(dtype, self.lanes)
        return compute(lambda to: getattr(to, name)(self.ir, wanted), dtype, self)

    def view(self, dtype: DType) -> Value:
        """The same bits as another type, in as many lanes as they fill. A bool is one bit."""
        bits = [1 if each == BOOL else 8 * each.itemsize for each in (self.dtype, dtype)]
        wanted = llvm_type(dtype, self.lanes * bits[0] // bits[1])
        return compute(lambda to: to.bitcast(self.ir, wanted), dtype, self)

    def splat(self, lanes: int = LANES) -> Value:
        if self.lanes == lanes:
            return self
        assert self.lanes == 1, f"cannot broadcast {self.lanes} lanes to {lanes}"
        if isinstance(self.ir, ir.Constant):
            return Value(_repeated(self.ir, lanes), self.dtype, True)
        if self._broadcast is None or self._broadcast.lanes != lanes or not self.invariant:
            empty, zero = _undefined(self.dtype, lanes), _scalar(0, I32)
            first = compute(lambda to: to.insert_element(empty, self.ir, zero), self.dtype, self)
            self._broadcast = first.shuffle([0] * lanes)  # in the prologue, it serves every use
        return self._broadcast

    def lane(self, index: Value | int) -> Value:
        position = lift(index, I32)
        return compute(
            lambda to: to.extract_element(self.ir, position.ir), self.dtype, self, position
        )

    def shuffle(self, picks: Sequence[int], more: Value | None = None) -> Value:
        """Pick lanes by number. Those of `more` follow this value's own."""
        other = (
            Value(_undefined(self.dtype, self.lanes), self.dtype, True) if more is None else more
        )
        mask = _mask(tuple(picks))
        return compute(
            lambda to: to.shuffle_vector(self.ir, other.ir, mask), self.dtype, self, other
        )


def compute(build: Callable[[Any], Any], dtype: DType, *operands: Value) -> Value:
    """Emit one instruction without side effects, in the prologue if its operands allow."""
    invariant = all(operand.invariant for operand in operands)
    return Value(build(emitter().prologue if invariant else emitter().body), dtype, invariant)


def _scalar(value: float, dtype: DType) -> Any:
    return _shared_scalar(value, math.copysign(1, value), dtype)  # 0.0 and -0.0 are equal keys


@lru_cache(_SHARED_CONSTANTS)
def _shared_scalar(value: float, sign: float, dtype: DType) -> Any:
    scalar = llvm_type(dtype)
    if dtype.kind == "f":
        return scalar(float(value))
    assert value == int(value), f"{value} is not a {dtype}"
    return scalar(int(value) & ((1 << scalar.width) - 1))


@lru_cache(_SHARED_CONSTANTS)
def _vector(scalars: tuple[Any, ...]) -> Any:
    return ir.VectorType(scalars[0].type, len(scalars))(list(scalars))


@lru_cache(_SHARED_CONSTANTS)
def _repeated(scalar: Any, lanes: int) -> Any:
    return _vector((scalar,) * lanes)


@lru_cache(_SHARED_CONSTANTS)
def _mask(picks: tuple[int, ...]) -> Any:
    return constant(picks, I32).ir


@cache
def _undefined(dtype: DType, lanes: int) -> Any:
    return llvm_type(dtype, lanes)(ir.Undefined)


def constant(value: float | Sequence[float], dtype: DType) -> Value:
    """One number, or a vector of them. Integers wrap into the type."""
    if isinstance(value, Sequence):
        return Value(_vector(tuple(_scalar(part, dtype) for part in value)), dtype, True)
    return Value(_scalar(value, dtype), dtype, True)


def lift(operand: Operand, dtype: DType) -> Value:
    return operand if isinstance(operand, Value) else constant(operand, dtype)


def unify(*operands: Operand) -> list[Value]:
    """Give operands one type and one width. Python numbers alone become float32 or int32."""
    dtype, lanes = None, 1
    for operand in operands:
        if isinstance(operand, Value):
            assert dtype is None or operand.dtype == dtype, (dtype, operand.dtype)
            dtype, lanes = operand.dtype, max(lanes, operand.lanes)
    if dtype is None:
        dtype = F32 if any(isinstance(operand, float) for operand in operands) else I32
    return [lift(operand, dtype).splat(lanes) for operand in operands]


def intrinsic(name: str, *operands: Operand) -> Value:
    """An LLVM intrinsic whose operands and result all have one type."""
    values = unify(*operands)
    of = values[0].ir.type
    function = emitter().intrinsic(name, [of], of, [of] * len(values))
    return compute(lambda to: to.call(function, [v.ir for v in values]), values[0].dtype, *values)


def lane_index() -> Value:
    return constant(range(LANES), I32)


def select(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    a, b = unify(if_true, if_false)
    if condition.lanes > 1:
        a, b = a.splat(condition.lanes), b.splat(condition.lanes)
    if a.dtype.kind == "f" and not target().is_x86:
        # LLVM would turn some into ARM's fmaxnm, which lets a signalling NaN through.
        bits = np.dtype(f"i{a.dtype.itemsize}")
        return select(condition, a.view(bits), b.view(bits)).view(a.dtype)
    return compute(lambda to: to.select(condition.ir, a.ir, b.ir), a.dtype, condition, a, b)


def minimum(a: Operand, b: Operand) -> Value:
    """`a` if it is less than `b`, else `b`: so `b` if either is NaN. One instruction on x86."""
    a, b = unify(a, b)
    return select(a < b, a, b)


def maximum(a: Operand, b: Operand) -> Value:
    """`a` if it is greater than `b`, else `b`: so `b` if either is NaN."""
    a, b = unify(a, b)
    return select(a > b, a, b)


def clamp(value: Value, low: Operand, high: Operand) -> Value:
    """NaN becomes `low`."""
    return minimum(maximum(value, low), high)


def fma(a: Operand, b: Operand, c: Operand) -> Value:
    """`a * b + c` with one rounding."""
    return intrinsic("fma", a, b, c)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Horner's rule. The constant term comes first."""
    total = constant(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        total = fma(total, x, coefficient)
    return total


def sqrt(value: Value) -> Value:
    return intrinsic("sqrt", value)


def floor(value: Value) -> Value:
    return intrinsic("floor", value)


def is_nan(value: Value) -> Value:
    return value != value


def round_to_integer(value: Value) -> Value:
    """The nearest int32, ties to even. The value must be in range."""
    result = llvm_type(I32, value.lanes)
    function = emitter().intrinsic("lrint", [result, value.ir.type], result, [value.ir.type])
    return compute(lambda to: to.call(function, [value.ir]), I32, value)


def to_integer(value: Value, dtype: DType) -> Value:
    """Truncate any float32 to int32 or uint32: it saturates, and NaN gives 0."""
    limits = np.iinfo(dtype)
    last_exact = float(np.nextafter(np.float32(limits.max), np.float32(0)))
    inside = clamp(select(is_nan(value), 0.0, value), limits.min, last_exact).to(dtype)
    return select(value > last_exact, limits.max, inside)


def bitmask(condition: Value) -> Value:
    """An int32 whose bit i is lane i's condition."""
    return condition.splat().view(U16).to(I32)


def lanes_of(bits: Value) -> Value:
    """The condition that a `bitmask` stands for."""
    return bits.to(U16).view(BOOL)


def any_lane(condition: Value) -> Value:
    return condition if condition.lanes == 1 else bitmask(condition) != 0


def all_lanes(condition: Value) -> Value:
    return condition if condition.lanes == 1 else bitmask(condition) == (1 << LANES) - 1


def count_ones(bits: Value) -> Value:
    return intrinsic("ctpop", bits)


def trailing_zeros(bits: Value) -> Value:
    """The position of the lowest bit that is set, or the width if none is."""
    of, flag = bits.ir.type, constant(0, BOOL).ir
    function = emitter().intrinsic("cttz", [of], of, [of, flag.type])
    return compute(lambda to: to.call(function, [bits.ir, flag]), bits.dtype, bits)


def concatenate(parts: Sequence[Value]) -> Value:
    """Join vectors of one width, end to end."""
    total = sum(part.lanes for part in parts)
    joined = list(parts)
    while len(joined) > 1:
        joined += joined[-1:] * (len(joined) % 2)
        both = range(2 * joined[0].lanes)
        joined = [a.shuffle(both, b) for a, b in zip(joined[::2], joined[1::2], strict=True)]
    return joined[0] if joined[0].lanes == total else joined[0].shuffle(range(total))


def interleave(parts: Sequence[Value]) -> Value:
    """Lane 0 of each part, then lane 1 of each, and so on."""
    lanes = parts[0].lanes
    picks = [part * lanes + lane for lane in range(lanes) for part in range(len(parts))]
    return concatenate(parts).shuffle(picks)


def deinterleave(whole: Value, parts: int) -> list[Value]:
    return [whole.shuffle(range(part, whole.lanes, parts)) for part in range(parts)]
