"""The values that a front end handles while it translates, and how they change type.

A `Typed` is a type and its IR scalars, so building, splitting and swizzling cost nothing at run
time. A Python number is a literal, which takes the type of what it meets. A Python tuple holds any
values. Anything else (a texture, a function) is static, and passes through untouched.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate
from typing import TypeGuard

import numpy as np

from softrhi.jit import lanes
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, I32, U32, Value
from softrhi.shader.builder import compute
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Compute, Constant, Scalar
from softrhi.shader.types import (
    BOOLEAN,
    FLOAT,
    INT,
    SCALAR_NAMES,
    UINT,
    ArrayType,
    Numeric,
    Static,
    Struct,
    Type,
)

_RANK = {dtype: rank for rank, dtype in enumerate(SCALAR_NAMES)}

NEVER = object()  # the value of a call that does not return


@dataclass(frozen=True)
class Typed:
    type: Type
    parts: tuple[Scalar, ...]


def scalar(part: Scalar) -> Typed:
    return Typed(Numeric(part.dtype), (part,))


def zeros(of: Type) -> Typed:
    if isinstance(of, ArrayType):
        return Typed(of, zeros(of.element).parts * of.count)
    return Typed(of, tuple(Constant(dtype, 0) for dtype in of.dtypes))


def is_literal(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float)


def known(value: object) -> float | None:
    """The number that a scalar is, if that is known while compiling."""
    match value:
        case Typed(Numeric(shape=()), (Constant() as constant,)):
            return constant.value
    return value if is_literal(value) else None


def type_of(value: object) -> Type:
    match value:
        case Typed():
            return value.type
        case bool():
            return BOOLEAN
        case int() if -(2**31) <= value < 2**32:
            return INT if value < 2**31 else UINT
        case int() | float():
            return FLOAT
        case tuple():
            members, kind = tuple(map(type_of, value)), type(value)
            names = getattr(kind, "_fields", ())
            return Struct(members, names, kind.__name__, kind) if names else Struct(members)
    return Static(value)


def numeric(value: object) -> Numeric:
    of = type_of(value)
    if not isinstance(of, Numeric):
        raise Mistake(f"expected a number, a vector or a matrix, not {of}")
    return of


def members(value: object) -> Sequence[object]:
    """The components of a vector, the rows of a matrix, or the items of anything larger."""
    if isinstance(value, tuple):
        return value
    if not isinstance(value, Typed) or not value.type.members:
        raise Mistake(f"{type_of(value)} has no items")
    types = value.type.members
    ends = accumulate(len(member.dtypes) for member in types)
    return [
        unpack(Typed(member, value.parts[end - len(member.dtypes) : end]))
        for member, end in zip(types, ends, strict=True)
    ]


def unpack(value: Typed) -> object:
    """Undo what `convert` did to a tuple or a static thing."""
    match value.type:
        case Static(thing):
            return thing
        case Struct(types, names=()):
            return tuple(members(value)) if types else ()
    return value


def promote(*dtypes: DType) -> DType:
    return max(dtypes, key=_RANK.__getitem__)


def join(a: Type, b: Type) -> Type | None:
    """The narrowest type that both convert to."""
    if a == b:
        return a
    if isinstance(a, Numeric) and isinstance(b, Numeric):
        return Numeric(promote(a.dtype, b.dtype), a.shape) if a.shape == b.shape else None
    if not a.members or len(a.members) != len(b.members):
        return None
    if isinstance(a, Struct) and not a.names:
        a, b = b, a
    joined = tuple(filter(None, map(join, a.members, b.members)))
    if len(joined) < len(a.members):
        return None
    if isinstance(a, Struct):
        return replace(a, members=joined) if getattr(b, "names", ()) in (a.names, ()) else None
    element = common_type(joined)
    if isinstance(a, Numeric) and isinstance(element, Numeric):
        return Numeric(element.dtype, a.shape)
    return ArrayType(element, len(joined))


def common_type(types: Sequence[Type]) -> Type:
    def both(a: Type, b: Type) -> Type:
        if joined := join(a, b):
            return joined
        raise Mistake(f"a value chosen at run time needs one type, but may be {a} or {b}")

    return reduce(both, types)


def _cast_number(number: float, dtype: DType) -> Constant:
    if isinstance(number, float) and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        number = 0 if math.isnan(number) else min(max(number, limits.min), limits.max)
    return Constant.of(number, dtype)


def _cast_to(dtype: DType) -> Compute:
    def emit(value: Value) -> Value:
        truncates = value.dtype == F32 and dtype in (I32, U32)
        return lanes.to_integer(value, dtype) if truncates else value.to(dtype)

    return Compute(SCALAR_NAMES[dtype], emit)


CASTS = {dtype: _cast_to(dtype) for dtype in SCALAR_NAMES}


def cast(value: object, dtype: DType) -> tuple[Scalar, ...]:
    """The components as another type. Floats truncate and saturate, and integers wrap."""
    if is_literal(value):
        return (_cast_number(value, dtype),)
    if not isinstance(value, Typed):
        if not isinstance(value, tuple):
            numeric(value)
        return tuple(part for item in members(value) for part in cast(item, dtype))
    return tuple(
        part
        if part.dtype == dtype
        else _cast_number(part.value, dtype)
        if isinstance(part, Constant)
        else compute(CASTS[dtype], dtype, part)
        for part in value.parts
    )


def convert(value: object, to: Type) -> Typed:
    """The value as a type that it has, or takes on its own. A float never becomes an integer."""
    of = type_of(value)
    if isinstance(value, Typed) and of == to:
        return Typed(to, value.parts)
    if isinstance(to, Static) and of == to:
        return Typed(to, ())
    if isinstance(of, Numeric) and isinstance(to, Numeric):
        widens = promote(of.dtype, to.dtype) == to.dtype or (of.dtype, to.dtype) == (U32, I32)
        if of.shape == to.shape and widens:
            return Typed(to, cast(value, to.dtype))
        advice = f"; write {to}(...) to convert it" if of.shape == to.shape else ""
        raise Mistake(f"expected {to}, not {of}{advice}")
    if of == to == Struct(()):
        return Typed(to, ())
    names = {getattr(each, "names", ()) for each in (of, to)} - {()}
    if not to.members or len(of.members) != len(to.members) or len(names) > 1:
        raise Mistake(f"expected {to}, not {of}")
    items = map(convert, members(value), to.members)
    return Typed(to, tuple(part for item in items for part in item.parts))


def typed(value: object) -> Typed:
    return convert(value, type_of(value))


def construct(of: Numeric, *arguments: object) -> Typed:
    """`vec4(rgb, 1)` and the like. One scalar fills a vector, or the diagonal of a matrix."""
    parts, size = cast(arguments, of.dtype), len(of.dtypes)
    if not arguments:
        return zeros(of)
    source = type_of(arguments[0])
    if len(of.shape) == 2 and len(arguments) == 1 and isinstance(source, Numeric):
        cells = list(np.ndindex(of.shape))
        if not source.shape:
            zero = Constant(F32, 0)
            return Typed(of, tuple(parts[0] if row == column else zero for row, column in cells))
        if len(source.shape) == 2:
            given = dict(zip(np.ndindex(source.shape), parts, strict=True))
            return Typed(of, tuple(given.get(at, Constant.of(at[0] == at[1], F32)) for at in cells))
    if len(parts) not in (1, size):
        raise Mistake(f"{of} takes {size} component{'s' * (size > 1)}, not {len(parts)}")
    return Typed(of, parts * (size // len(parts)))


def truth(value: object) -> Scalar:
    """Whether a scalar is other than zero."""
    of = type_of(value)
    if not isinstance(of, Numeric) or of.shape:
        advice = "; use any(...) or all(...)" if isinstance(of, Numeric) else ""
        raise Mistake(f"a condition must be a scalar, not {of}{advice}")
    return cast(value, BOOL)[0]
