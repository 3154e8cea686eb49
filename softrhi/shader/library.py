"""The built-in functions. Every public function here is one: adding a definition adds it.

One marked `_componentwise` is written on lane values. The others combine those, over `Typed`.
"""

import builtins as _python
import math as _math
from collections.abc import Callable, Sequence
from functools import reduce, wraps
from typing import Any

import numpy as np

from softrhi.jit import lanes, maths, quads
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, I32, U32, Value
from softrhi.shader import access, builder, ir, operators, values
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import FALSE, TRUE
from softrhi.shader.operators import Componentwise, add, divide, multiply, negate, subtract
from softrhi.shader.program import Stage
from softrhi.shader.types import Numeric
from softrhi.shader.values import Typed, members, numeric

Builtin = Callable[..., Any]


def _componentwise(kinds: str = "f", **options: Any) -> Callable[[Callable[..., Value]], Builtin]:
    def declare(emit: Callable[..., Value]) -> Builtin:
        apply = Componentwise(f"apply `{emit.__name__}` to", emit, kinds, **options)

        @wraps(emit, assigned=("__name__", "__qualname__", "__doc__"))
        def function(*arguments: object) -> Typed:
            return apply(*arguments)

        return function

    return declare


def _unary(name: str, emit: Callable[[Value], Value], kinds: str = "f", **options: Any) -> Builtin:
    def of(x: Value) -> Value:
        return emit(x)

    of.__name__ = of.__qualname__ = name
    return _componentwise(kinds, **options)(of)


def _bits(x: Value) -> Value:
    """CPUs disagree on the sign and payload of a NaN that they make."""
    return lanes.select(lanes.is_nan(x), 0x7FC00000, x.view(U32))


# Functions of one component.

_elementary = _componentwise(cost=25)
exp, exp2, log, log2 = map(_elementary, (maths.exp, maths.exp2, maths.log, maths.log2))
sin, cos, tan = map(_elementary, (maths.sin, maths.cos, maths.tan))
asin, acos, _atan = map(_elementary, (maths.asin, maths.acos, maths.atan))
sinh, cosh, tanh = map(_elementary, (maths.sinh, maths.cosh, maths.tanh))
atan2 = _elementary(maths.atan2)
log10 = _unary("log10", lambda x: maths.log2(x) * _math.log10(2), cost=25)
sqrt = _unary("sqrt", lanes.sqrt, cost=8)
inversesqrt = _unary("inversesqrt", lambda x: 1 / lanes.sqrt(x), cost=16)
floor = _unary("floor", lanes.floor)
ceil = _unary("ceil", lambda x: lanes.intrinsic("ceil", x))
trunc = _unary("trunc", lambda x: lanes.intrinsic("trunc", x))
round = _unary("round", lambda x: lanes.intrinsic("rint", x))
fract = _unary("fract", lambda x: x - lanes.floor(x))
saturate = _unary("saturate", lambda x: lanes.clamp(x, 0, 1))
radians = _unary("radians", lambda x: x * (_math.pi / 180))
degrees = _unary("degrees", lambda x: x * (180 / _math.pi))
abs = _unary("abs", _python.abs, "iuf")
isnan = _unary("isnan", lanes.is_nan, returns=BOOL)
isinf = _unary("isinf", lambda x: _python.abs(x) == _math.inf, returns=BOOL)
isfinite = _unary("isfinite", lambda x: _python.abs(x) < _math.inf, returns=BOOL)
bit_count = _unary("bit_count", lanes.count_ones, "iu")
float_bits_to_uint = _unary("float_bits_to_uint", _bits, returns=U32)
uint_bits_to_float = _unary("uint_bits_to_float", lambda x: x.view(F32), "iu", returns=F32)
_lesser = Componentwise("apply `min` to", lambda a, b: lanes.minimum(b, a), "iuf")
_greater = Componentwise("apply `max` to", lambda a, b: lanes.maximum(b, a), "iuf")


@_componentwise("iuf")
def sign(x: Value) -> Value:
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@_componentwise()
def copysign(x: Value, y: Value) -> Value:
    return lanes.select(_bits(y).view(I32) < 0, -_python.abs(x), _python.abs(x))


@_componentwise("iuf", cost=2)
def clamp(x: Value, low: Value, high: Value) -> Value:
    return lanes.clamp(x, low, high)


@_componentwise(cost=2)
def mix(a: Value, b: Value, t: Value) -> Value:
    """Exactly `a` where t is 0, and `b` where it is 1."""
    return lanes.fma(t, b, lanes.fma(-t, a, a))


@_componentwise(cost=2)
def step(edge: Value, x: Value) -> Value:
    return lanes.select(x < edge, 0.0, 1.0)


@_componentwise(cost=14)
def smoothstep(low: Value, high: Value, x: Value) -> Value:
    t = lanes.clamp((x - low) / (high - low), 0, 1)
    return t * t * lanes.fma(t, -2, 3)


def atan(y: Any, x: Any = None) -> Any:
    return _atan(y) if x is None else atan2(y, x)


def pow(x: Any, y: Any) -> Any:
    return operators.power(_floats(x), y)


def fma(a: Any, b: Any, c: Any) -> Any:
    return operators.fma(a, b, c)


def mod(x: Any, y: Any) -> Any:
    return operators.modulo(x, y)


def _candidates(first: object, others: Sequence[object]) -> Sequence[object]:
    if candidates := (first, *others) if others else members(first):
        return candidates
    raise Mistake("an empty tuple has no least or greatest item")


def min(first: Any, *others: Any) -> Any:
    return reduce(_lesser, _candidates(first, others))


def max(first: Any, *others: Any) -> Any:
    return reduce(_greater, _candidates(first, others))


def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """The arguments are in the order of `numpy.where`."""
    return operators.select(condition, if_true, if_false)


# Functions of whole vectors.


def _floats(x: object) -> Typed:
    return Typed(Numeric(F32, numeric(x).shape), values.cast(x, F32))


def any(x: Any) -> Any:
    return values.scalar(
        reduce(lambda a, b: builder.select(a, TRUE, b), values.cast(x, BOOL), FALSE)
    )


def all(x: Any) -> Any:
    return values.scalar(
        reduce(lambda a, b: builder.select(a, b, FALSE), values.cast(x, BOOL), TRUE)
    )


def dot(a: Any, b: Any) -> Any:
    shape = numeric(a).shape
    if shape != numeric(b).shape or len(shape) > 1:
        raise Mistake(f"cannot take the dot product of {numeric(a)} and {numeric(b)}")
    return operators.matrix_product(a, b) if shape else multiply(a, b)


def cross(a: Any, b: Any) -> Any:
    """Unfused, so that the cross product of a vector with itself is exactly zero."""
    if not numeric(a).shape == numeric(b).shape == (3,):
        raise Mistake(f"cannot take the cross product of {numeric(a)} and {numeric(b)}")
    a_yzx, a_zxy, b_yzx, b_zxy = (access.field(v, s) for v in (a, b) for s in ("yzx", "zxy"))
    return subtract(multiply(a_yzx, b_zxy), multiply(a_zxy, b_yzx))


def length(x: Any) -> Any:
    return sqrt(dot(_floats(x), _floats(x))) if numeric(x).shape else abs(_floats(x))


def distance(a: Any, b: Any) -> Any:
    return length(subtract(_floats(a), b))


def normalize(x: Any) -> Any:
    return multiply(x, divide(1, length(x)))


def reflect(incident: Any, normal: Any) -> Any:
    return fma(multiply(dot(normal, incident), -2), normal, incident)


def refract(incident: Any, normal: Any, eta: Any) -> Any:
    """Zero on total internal reflection."""
    cosine = dot(normal, incident)
    squared = fma(multiply(eta, eta), fma(cosine, cosine, -1), 1)
    bent = fma(negate(fma(eta, cosine, sqrt(squared))), normal, multiply(eta, incident))
    return select(operators.less(squared, 0), 0, bent)


def faceforward(normal: Any, incident: Any, reference: Any) -> Any:
    return select(operators.less(dot(reference, incident), 0), normal, negate(normal))


# Functions of matrices.


def _cells(matrix: object) -> np.ndarray[Any, Any]:
    of = numeric(matrix)
    if len(of.shape) != 2:
        raise Mistake(f"expected a matrix, not {of}")
    return np.array(values.cast(matrix, F32), object).reshape(of.shape)


def _cofactor(cells: np.ndarray[Any, Any], row: int, column: int) -> Typed:
    minor = _determinant(np.delete(np.delete(cells, row, 0), column, 1))
    return negate(minor) if (row + column) % 2 else minor


def _determinant(cells: np.ndarray[Any, Any]) -> Typed:
    """Along the first row. The builder shares the minors that repeat."""
    first = operators.pack(*map(values.scalar, cells[0]))
    if len(cells) == 1:
        return first
    cofactors = operators.pack(*(_cofactor(cells, 0, column) for column in range(len(cells))))
    return operators.matrix_product(first, cofactors)


def transpose(matrix: Any) -> Any:
    cells = _cells(matrix).T
    return Typed(Numeric(F32, cells.shape), tuple(cells.flat))


def determinant(matrix: Any) -> Any:
    return _determinant(_cells(matrix))


def inverse(matrix: Any) -> Any:
    cells = _cells(matrix)
    cofactors = tuple(_cofactor(cells, column, row) for row, column in np.ndindex(cells.shape))
    adjugate = values.construct(numeric(matrix), cofactors)
    return multiply(adjugate, divide(1, _determinant(cells)))


# What the pipeline knows.

_dpdx, _dpdy = map(_componentwise(cost=3), (quads.dpdx, quads.dpdy))


def dpdx(x: Any) -> Any:
    builder.require_stage("fragment", "dpdx")
    return _dpdx(x)


def dpdy(x: Any) -> Any:
    builder.require_stage("fragment", "dpdy")
    return _dpdy(x)


def fwidth(x: Any) -> Any:
    builder.require_stage("fragment", "fwidth")
    return add(abs(_dpdx(x)), abs(_dpdy(x)))


def _system_value(name: str, dtype: DType, stage: Stage) -> Callable[[], Any]:
    def read() -> Typed:
        builder.require_stage(stage, name)
        return values.scalar(ir.SystemValue(dtype, name))

    read.__name__ = read.__qualname__ = name
    return read


vertex_index = _system_value("vertex_index", I32, "vertex")
instance_index = _system_value("instance_index", I32, "vertex")
primitive_index = _system_value("primitive_index", I32, "fragment")
sample_index = _system_value("sample_index", I32, "fragment")
front_facing = _system_value("front_facing", BOOL, "fragment")


def discard() -> Any:
    """Drop this fragment. It still helps its neighbours to take derivatives."""
    builder.require_stage("fragment", "discard")
    builder.append(ir.Discard())
    return values.NEVER


BUILTINS: dict[str, Builtin] = {
    name: value
    for name, value in globals().items()
    if getattr(value, "__module__", None) == __name__ and not name.startswith("_")
}
