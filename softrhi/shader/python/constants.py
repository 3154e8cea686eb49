"""Python objects as the values of a shader."""

from typing import Any

import numpy as np

from softrhi.jit.lanes import BOOL, F32, I32, U32
from softrhi.limits import MAX_COMPONENTS
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Constant
from softrhi.shader.types import ArrayType, Numeric, Type
from softrhi.shader.values import Typed

MAX_INTEGER_BITS = 1000  # every such integer converts to a Python float


def check_size(components: int) -> None:
    if components > MAX_COMPONENTS:
        raise Mistake(
            f"an array holds at most {MAX_COMPONENTS:,} numbers, not {components:,}; "
            "use a Buffer or a texture"
        )


def as_value(thing: object) -> object:
    """A list becomes a tuple, and a NumPy array a vector, a matrix, or an array of those."""
    match thing:
        case int() if thing.bit_length() > MAX_INTEGER_BITS:
            raise Mistake("this integer is too large for a shader")
        case np.ndarray() | np.generic() if thing.dtype.kind in "biuf":
            return _from_numpy(np.asarray(thing))
        case tuple() if hasattr(thing, "_fields"):
            return tuple.__new__(type(thing), map(as_value, thing))
        case tuple() | list():
            check_size(len(thing))
            return tuple(map(as_value, thing))
    return thing


def _from_numpy(array: np.ndarray[Any, Any]) -> object:
    check_size(array.size)
    if not array.size:
        return ()
    dtype = {"b": BOOL, "f": F32}.get(array.dtype.kind, I32)
    if dtype == I32 and (array.dtype == U32 or int(array.max()) >= 2**31):
        dtype = U32
    if not array.shape and array.dtype != U32:
        return float(array) if dtype == F32 else array.item()
    numbers = array.ravel().tolist()
    if dtype in (I32, U32) and not np.array_equal(array.astype(dtype), array):
        raise Mistake("the array holds integers that do not fit in 32 bits")
    parts = tuple(Constant.of(number, dtype) for number in numbers)
    return Typed(_array_type(dtype, array.shape), parts)


def _array_type(dtype: np.dtype[Any], shape: tuple[int, ...]) -> Type:
    small = all(2 <= size <= 4 for size in shape)
    if small and (len(shape) < 2 or (dtype == F32 and shape == shape[:1] * 2)):
        return Numeric(dtype, shape)
    return ArrayType(_array_type(dtype, shape[1:]), shape[0])
