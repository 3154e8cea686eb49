"""Memory as generated code sees it. Nothing is bounds-checked here.

A record is declared once, as a NumPy dtype, and Python, Numba kernels and generated routines all
reach its fields by name.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from softrhi.jit.emitter import DType, emitter, llvm_type
from softrhi.jit.lanes import (
    I32,
    I64,
    LANES,
    Operand,
    Value,
    compute,
    concatenate,
    constant,
    lift,
)

ROW = 4  # the elements that `gather_rows` and `scatter_rows` move for each lane
ALIGNMENT = 64  # a cache line, and the widest vector


def record_type(**fields: Any) -> DType:
    """A record with C's alignment. A field is a dtype, or a `(dtype, shape)` pair."""
    return np.dtype(list(fields.items()), align=True)


def structure(record: DType) -> Any:
    """The record as a ctypes class, which Python fills in far faster than a NumPy scalar.

    NumPy's own conversion packs records in a way that Python 3.14 deprecates.
    """
    if record.shape:
        return structure(np.dtype((record.base, record.shape[1:]))) * record.shape[0]
    if not record.names:
        return np.ctypeslib.as_ctypes_type(record)
    assert record.isalignedstruct
    fields = [(name, structure(record[name])) for name in record.names]
    return type("Record", (ctypes.Structure,), {"_fields_": fields})


def aligned_bytes(size: int) -> np.ndarray[Any, np.dtype[np.uint8]]:
    """Zeroed memory that starts on a cache line, with one more readable line after its end."""
    block = np.zeros(size + 2 * ALIGNMENT, np.uint8)
    start = -start_of(block) % ALIGNMENT
    return block[start : start + size]


def start_of(memory: Any) -> int:
    """As `address_of`, but quicker, for writable and contiguous memory that is not empty."""
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def address_of(array: np.ndarray[Any, Any]) -> int:
    return array.ctypes.data


class Pointer:
    """An array of `dtype` at an int64 address.

    `fixed` promises that the memory is readable and unchanged for the whole call, so that loads
    from it may move to the prologue.
    """

    def __init__(self, address: Value, dtype: DType, fixed: bool = False) -> None:
        self.address = address
        self.dtype = dtype
        self.fixed = fixed

    def __add__(self, elements: Value | int) -> Pointer:
        if isinstance(elements, Value):
            offset: Operand = elements.to(I64) * self.dtype.itemsize
        elif elements:
            offset = elements * self.dtype.itemsize
        else:
            return self
        return Pointer(self.address + offset, self.dtype, self.fixed)

    def cast(self, dtype: DType) -> Pointer:
        return Pointer(self.address, dtype, self.fixed)

    def __getitem__(self, index: Value | int) -> Value:
        return (self + index).load(1)

    def __setitem__(self, index: Value | int, value: Operand) -> None:
        (self + index).store(lift(value, self.dtype))

    def _ir(self, builder: Any) -> Any:
        return builder.inttoptr(self.address.ir, ir.PointerType())

    def load(self, lanes: int = LANES) -> Value:
        invariant = self.fixed and self.address.invariant
        builder = emitter().prologue if invariant else emitter().body
        loaded = builder.load(self._ir(builder), typ=llvm_type(self.dtype, lanes), align=1)
        return Value(loaded, self.dtype, invariant)

    def store(self, value: Value) -> None:
        assert value.dtype == self.dtype, f"cannot store {value.dtype} as {self.dtype}"
        body = emitter().body
        body.store(value.ir, self._ir(body), align=1)

    def copy_from(self, source: Pointer, elements: Value) -> None:
        body, pointer, no = emitter().body, ir.PointerType(), ir.IntType(1)(0)
        size = (elements.to(I64) * self.dtype.itemsize).ir
        takes = [pointer, pointer, size.type, no.type]
        memcpy = emitter().intrinsic("memcpy", takes[:3], ir.VoidType(), takes)
        body.call(memcpy, [self._ir(body), source._ir(body), size, no])

    def prefetch(self) -> None:
        """Start loading this cache line. Any address is safe."""
        body, word = emitter().body, llvm_type(I32)
        takes = [ir.PointerType(), word, word, word]
        function = emitter().intrinsic("prefetch", takes[:1], ir.VoidType(), takes)
        body.call(function, [self._ir(body), word(0), word(3), word(1)])

    def fetch_add(self, amount: Operand) -> Value:
        return self.fetch_update("add", amount)

    def fetch_update(self, operation: str, amount: Operand) -> Value:
        """Apply one of LLVM's atomic operations, and give the value from before."""
        body = emitter().body
        before = body.atomic_rmw(operation, self._ir(body), lift(amount, self.dtype).ir, "acq_rel")
        return Value(before, self.dtype)

    def gather(self, indices: Value) -> Value:
        """One element for each lane."""
        if indices.lanes == 1:
            return self[indices]
        return from_scalars([self[index] for index in spill(indices)])

    def gather_rows(self, starts: Sequence[Value]) -> list[Value]:
        """Load `ROW` elements from each of 16 scalar indices, as `ROW` vectors.

        Narrow loads and a 4x4 transpose within each 128 bits beat hardware gathers severalfold.
        """
        return gather_runs([self + start for start in starts], ROW)

    def scatter_rows(self, stride: Value | int, columns: Sequence[Value]) -> None:
        """Store lane i of `ROW` vectors side by side at element `i * stride`."""
        groups = _transpose([column.splat() for column in columns])
        for lane in range(LANES):
            first = lane // ROW * ROW
            (self + stride * lane).store(groups[lane % ROW].shuffle(range(first, first + ROW)))


def gather_runs(starts: Sequence[Pointer], count: int) -> list[Value]:
    """`count` consecutive elements for each lane, as `count` vectors. It reads whole `ROW`s."""
    columns = []
    for skipped in range(0, count, ROW):
        rows = [(start + skipped).load(ROW) for start in starts]
        columns += _transpose([concatenate(rows[first::ROW]) for first in range(ROW)])
    return columns[:count]


def from_scalars(scalars: Sequence[Value]) -> Value:
    vector = llvm_type(scalars[0].dtype, len(scalars))(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = emitter().body.insert_element(vector, scalar.ir, llvm_type(I64)(lane))
    return Value(vector, scalars[0].dtype)


def _transpose(vectors: Sequence[Value]) -> list[Value]:
    """Transpose four vectors within each group of four lanes."""

    def weave(a: Value, b: Value, pattern: tuple[int, ...]) -> Value:
        return a.shuffle([group + pick for group in range(0, LANES, ROW) for pick in pattern], b)

    a, b, c, d = vectors
    singles = [(0, LANES, 1, LANES + 1), (2, LANES + 2, 3, LANES + 3)]
    pairs = [(0, 1, LANES, LANES + 1), (2, 3, LANES + 2, LANES + 3)]
    return [weave(weave(a, b, one), weave(c, d, one), two) for one in singles for two in pairs]


class Record:
    """A record at an address. Reading an attribute loads that field; `at` points to it."""

    def __init__(self, address: Value, dtype: DType, fixed: bool = False) -> None:
        self.pointer = Pointer(address, dtype, fixed)

    def __getattr__(self, field: str) -> Value:
        return self.at(field)[0]

    def at(self, field: str) -> Pointer:
        dtype, offset = self.pointer.dtype.fields[field][:2]  # type: ignore[index]
        return Pointer(self.pointer.address + offset, dtype.base, self.pointer.fixed)

    def nested(self, field: str, index: Value | int = 0) -> Record:
        element = self.at(field) + index
        return Record(element.address, element.dtype, element.fixed)


def stack_array(dtype: DType, elements: int) -> Pointer:
    """Uninitialized memory that lasts for the call."""
    prologue = emitter().prologue
    slot = prologue.alloca(ir.ArrayType(ir.IntType(8), elements * dtype.itemsize))
    slot.align = ALIGNMENT
    return Pointer(compute(lambda to: to.ptrtoint(slot, llvm_type(I64)), I64), dtype)


def spill(vector: Value) -> list[Value]:
    """The lanes as scalars. One store and plain loads cost less than extracting each."""
    slot = stack_array(vector.dtype, vector.lanes)
    slot.store(vector)
    emitter().body.fence("acq_rel", "singlethread")  # or LLVM turns the loads into extracts
    return [slot[lane] for lane in range(vector.lanes)]


def table(values: Sequence[float], dtype: DType) -> Pointer:
    """Constants that can be indexed at run time."""
    module = emitter().module
    array = ir.Constant.literal_array([constant(value, dtype).ir for value in values])
    variable = ir.GlobalVariable(module, array.type, module.get_unique_name("table"))
    variable.initializer, variable.linkage, variable.global_constant = array, "private", True
    variable.align = ALIGNMENT
    return Pointer(Value(variable.ptrtoint(llvm_type(I64)), I64, True), dtype)
