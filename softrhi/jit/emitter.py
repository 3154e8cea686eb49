"""The LLVM function that is being generated, and the mapping from NumPy's types to LLVM's."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

DType = np.dtype[Any]


@cache
def llvm_type(dtype: DType, lanes: int = 1) -> Any:
    if lanes > 1:
        return ir.VectorType(llvm_type(dtype), lanes)
    if dtype.kind == "f":
        return {2: ir.HalfType, 4: ir.FloatType, 8: ir.DoubleType}[dtype.itemsize]()
    return ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


def _overload_name(of: Any) -> str:
    if isinstance(of, ir.VectorType):
        return f"v{of.count}{_overload_name(of.element)}"
    return str(of.intrinsic_name)


def word_function(parameters: int) -> Any:
    """The type of every routine and kernel: 64-bit integers in, one out."""
    return ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * parameters)


class Emitter:
    """A function with two places to write: its body, and a prologue that runs once before it."""

    def __init__(self, name: str, parameters: int) -> None:
        self.module = ir.Module()
        self.function = ir.Function(self.module, word_function(parameters), name)
        self.function.attributes.add("nounwind")
        self.prologue = ir.IRBuilder(self.function.append_basic_block())
        self.body = ir.IRBuilder(self.function.append_basic_block())

    def intrinsic(self, name: str, overloads: list[Any], returns: Any, takes: list[Any]) -> Any:
        symbol = ".".join(["llvm", name, *map(_overload_name, overloads)])
        if symbol not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(returns, takes), symbol)
        return self.module.globals[symbol]


_current: ContextVar[Emitter] = ContextVar("emitter")
emitter = _current.get


@contextmanager
def emitting(name: str, parameters: int) -> Iterator[Emitter]:
    """Make a new function the one that operations on values write to."""
    new = Emitter(name, parameters)
    token = _current.set(new)
    try:
        yield new
    finally:
        _current.reset(token)
    new.prologue.branch(new.function.blocks[1])
