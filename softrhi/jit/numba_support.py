"""What Numba kernels need to share memory and calls with generated routines.

Kernels work on addresses and records rather than arrays. They allocate nothing and raise nothing,
so their machine code stands alone.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from softrhi.jit.emitter import word_function

Function = TypeVar("Function", bound=Callable[..., Any])

wide = cast(Callable[[Any], int], np.int64)  # in a kernel, `int()` would keep a narrow type

_OPTIONS = {"error_model": "numpy", "boundscheck": False, "_nrt": False}
_SETTINGS = {
    "DISABLE_JIT": 0,
    "BOUNDSCHECK": None,
    "OPT": type(config.OPT)(3),
    "DEBUGINFO_DEFAULT": 0,
    "EXTEND_VARIABLE_LIFETIMES": 0,
}


@contextmanager
def default_settings() -> Iterator[None]:
    """Suspend the settings that users debug their own functions with, which kernels cannot take.

    They have no equivalent for one function. The lock keeps other compiles from seeing the change.
    """
    with global_compiler_lock:
        config.reload_config()  # or a change to the environment is read in mid-compile
        theirs = {name: getattr(config, name) for name in _SETTINGS}
        vars(config).update(_SETTINGS)
        try:
            yield
        finally:
            vars(config).update(theirs)


@default_settings()
def native(function: Function, **options: bool) -> Function:
    """Compile a function that kernels call."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(nogil=True, **options, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """As `native`, for a function in an inner loop."""
    return native(function, forceinline=True)


@default_settings()
def compile_kernel(function: Callable[..., int]) -> Any:
    words = [types.int64] * function.__code__.co_argcount
    return numba.cfunc(types.int64(*words), **_OPTIONS)(function)


def builtin(define: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(define))


def _cast_address(result: Any, element: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(types.int64, element), lower


@builtin
def record_at(typing: Any, address: Any, dtype: Any) -> Any:
    """`record_at(address, DTYPE)` is the record there."""
    return _cast_address(dtype.dtype, dtype)


@builtin
def array_at(typing: Any, address: Any, element: Any) -> Any:
    """`array_at(address, np.int32)` can be indexed, without bounds checks."""
    return _cast_address(types.CPointer(element.dtype), element)


@builtin
def fetch_add(typing: Any, address: Any, amount: Any) -> Any:
    """Add atomically to the int64 at an address, and give the value from before."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter = builder.inttoptr(arguments[0], ir.PointerType(ir.IntType(64)))
        return builder.atomic_rmw("add", counter, arguments[1], "monotonic")

    return types.int64(types.int64, types.int64), lower


@builtin
def call(typing: Any, address: Any, words: Any) -> Any:
    """`call(address, (a, b))` runs the routine there."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = builder.inttoptr(arguments[0], ir.PointerType(word_function(len(words))))
        given = [builder.extract_value(arguments[1], index) for index in range(len(words))]
        return builder.call(function, given)

    return types.int64(types.int64, types.UniTuple(types.int64, len(words))), lower


@builtin
def elements(typing: Any, field: Any) -> Any:
    """An array field of a record, to be indexed without the cost of negative indices."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(field)(context, builder, arguments[0]).data

    return types.CPointer(field.dtype)(field), lower


@builtin
def address(typing: Any, place: Any) -> Any:
    """The address of a record, or of what `array_at` or `elements` gave."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], ir.IntType(64))

    return types.int64(place), lower
