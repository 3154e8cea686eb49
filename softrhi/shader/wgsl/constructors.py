"""Literals, and calls of types such as `vec3f(1)`, `array(a, b)` and `bitcast<u32>(x)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softrhi.jit import lanes
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, I32, U32, Value
from softrhi.limits import MAX_COMPONENTS
from softrhi.shader import library, values
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Constant
from softrhi.shader.operators import Componentwise
from softrhi.shader.types import ArrayType, Numeric
from softrhi.shader.values import Typed
from softrhi.shader.wgsl.nodes import (
    Expression,
    constant,
    convert,
    each_component,
    fit,
    leaves,
    operation,
    refusal,
    with_dtype,
    zero,
)
from softrhi.shader.wgsl.syntax import Unsupported
from softrhi.shader.wgsl.types import (
    ABSTRACT_FLOAT,
    ABSTRACT_INT,
    Type,
    common,
    common_dtype,
    concrete,
    is_data,
    layout,
    spell,
)

_INTEGER = re.compile(r"(0|[1-9][0-9]{0,30}|0[xX][0-9a-fA-F]{1,64})([iu]?)")
_FLOAT = re.compile(
    r"((?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))(?:[eE][+-]?[0-9]+)?|0|[1-9][0-9]*"
    r"|0[xX][0-9a-fA-F.]+(?:[pP][+-]?[0-9]+)?)([fh]?)"
)
_SUFFIXES = {"i": I32, "u": U32, "f": F32}
_WHOLE_FLOATS = {I32: (-(2**31), 2**31 - 128), U32: (0, 2**32 - 256)}  # WGSL saturates at these
NO_F16 = "softrhi has no f16; use f32"


def _truncation(dtype: DType) -> Componentwise:
    def emit(x: Value) -> Value:
        number = lanes.select(lanes.is_nan(x), 0.0, x) if dtype == I32 else x
        return lanes.clamp(number, *_WHOLE_FLOATS[dtype]).to(dtype)

    return Componentwise(f"truncate to {dtype}", emit, cost=4, returns=dtype)


_TRUNCATIONS = {dtype: _truncation(dtype) for dtype in _WHOLE_FLOATS}


@dataclass(frozen=True)
class Inferred:
    """`vec3`, `mat2x2` or `array`, whose arguments decide the rest."""

    name: str
    shape: tuple[int, ...] = ()


def literal(text: str) -> Expression:
    if text in ("true", "false"):
        return constant(Numeric(BOOL), text == "true")
    number: float
    if found := _INTEGER.fullmatch(text):
        number, dtype = int(found[1], 0), _SUFFIXES.get(found[2], ABSTRACT_INT)
    elif found := _FLOAT.fullmatch(text):
        if found[2] == "h":
            raise Unsupported(NO_F16)
        try:
            number = float.fromhex(found[1]) if "x" in text.lower() else float(found[1])
        except OverflowError:
            number = float("inf")
        dtype = _SUFFIXES.get(found[2], ABSTRACT_FLOAT)
    else:
        raise Mistake(f"`{text:.60}` is not a number")
    return constant(Numeric(dtype), fit(number, dtype))


def check_value_type(of: Type) -> None:
    """Refuse what cannot be copied about whole."""
    if not is_data(of) or not layout(of).is_sized:
        raise Mistake(f"{spell(of)} cannot be held as a value")
    if max(layout(of).scalars, layout(of).size // 2) > MAX_COMPONENTS:  # `@size` can pad a lot
        raise Mistake(
            f"{spell(of)} is too large to hold as a value; the limit is {MAX_COMPONENTS:,} numbers"
        )


def construct(of: Type | Inferred, arguments: Sequence[Expression]) -> Expression:
    if isinstance(of, Inferred):
        of = _infer(of, arguments)
    check_value_type(of)
    if not arguments:
        return constant(of, zero(of))
    if isinstance(of, Numeric):
        return _numeric(of, arguments)
    if len(arguments) != len(of.members):
        raise Mistake(f"{spell(of)} takes {len(of.members)} arguments, not {len(arguments)}")
    return operation(of, list(map(convert, arguments, of.members)), _joiner(of), lambda *all: all)


def _joiner(of: Type, copies: int = 1) -> Any:
    held = concrete(of)
    return lambda *items: Typed(held, tuple(p for item in items for p in item.parts) * copies)


def _infer(of: Inferred, arguments: Sequence[Expression]) -> Type:
    types = [each.type for each in arguments]
    if of.shape and all(isinstance(each, Numeric) for each in types):
        dtype = common_dtype((each.dtype for each in types), "f" if of.shape[1:] else "biuf")
        if dtype is not None:
            return Numeric(dtype, of.shape)
    elif types and not of.shape and all(map(is_data, types)):
        return ArrayType(common(types), len(types))
    raise refusal(f"make {of.name} from", arguments)


def _numeric(of: Numeric, arguments: Sequence[Expression]) -> Expression:
    shapes = [getattr(each.type, "shape", None) for each in arguments]
    if shapes == [of.shape]:
        return _cast(arguments[0], of)
    size = len(of.dtypes)
    if len(of.shape) == 2:
        fits = shapes in ([of.shape[1:]] * of.shape[0], [()] * size)
    else:
        flat = all(shape is not None and len(shape) < 2 for shape in shapes)
        fits = flat and (shapes == [()] or sum(len(e.type.dtypes) for e in arguments) == size)
    if not fits:
        raise refusal(f"make {spell(of)} from", arguments)
    copies = size if shapes == [()] else 1

    def fold(*given: Any) -> Any:
        numbers = tuple(leaves(given)) * copies
        rows = of.shape[-1]
        return (
            tuple(numbers[i : i + rows] for i in range(0, size, rows)) if of.shape[1:] else numbers
        )

    operands = [with_dtype(each, of.dtype) for each in arguments]
    return operation(of, operands, _joiner(of, copies), fold)


def _cast(operand: Expression, to: Numeric) -> Expression:
    source, held = operand.type.dtype, concrete(to)
    if source == to.dtype or (source == ABSTRACT_INT and to.dtype != BOOL):
        return convert(operand, to)

    if source.kind == "f" and to.dtype in _WHOLE_FLOATS:
        low, high = _WHOLE_FLOATS[to.dtype]
        high = high if source == F32 else np.iinfo(to.dtype).max
        fold = each_component(lambda number: min(max(int(number), low), high))
        return operation(to, [operand], _TRUNCATIONS[to.dtype], fold)

    def emit(value: Typed) -> Typed:
        return Typed(held, values.cast(value, held.dtype))

    return operation(to, [operand], emit, lambda value: value)


def view(value: Typed, dtype: DType) -> Typed:
    """The same bits as another type."""
    source = value.parts[0].dtype
    if source != dtype and F32 in (source, dtype):
        value = (library.float_bits_to_uint if source == F32 else library.uint_bits_to_float)(value)
    return Typed(Numeric(dtype, values.numeric(value).shape), values.cast(value, dtype))


def bitcast(to: Type, arguments: Sequence[Expression]) -> Expression:
    types = [to, *(each.type for each in arguments)]
    is_plain = all(
        isinstance(of, Numeric) and of.dtype != BOOL and not of.shape[1:] for of in types
    )
    if len(types) != 2 or not is_plain or to.shape != types[1].shape:
        raise refusal(f"bitcast to {spell(to)} from", arguments)
    (operand,), source = arguments, concrete(types[1]).dtype
    if types[1].dtype == ABSTRACT_INT and min(leaves(operand.value)) >= 0:
        source = U32

    def fold(number: Any) -> Any:
        return Constant(to.dtype, Constant.of(number, source).bits).value

    # It is how shaders spell infinity and NaN, which no constant may be, so floats are not folded.
    folds = None if to.dtype == F32 else each_component(fold)
    operands = [with_dtype(operand, source)]
    return operation(to, operands, lambda value: view(value, to.dtype), folds)
