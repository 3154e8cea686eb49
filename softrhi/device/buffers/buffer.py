"""Buffers: immutable copies of arrays, for attributes, indices and shader resources."""

import math

import numpy as np

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, I32, U8, U32
from softrhi.jit.memory import ALIGNMENT, start_of
from softrhi.shader.program import Field

_RANGES = {U32: (0, (1 << 32) - 1), I32: (-(1 << 31), (1 << 31) - 1)}


def _padded_copy(array: Array, dtype: DType) -> tuple[Array, int]:
    """The copy and its address. Shaders may load an element and a vector past the last."""
    elements = array.size + math.prod(array.shape[1:])
    memory = np.empty(elements * dtype.itemsize + ALIGNMENT, U8)
    copy = np.ndarray(array.shape, dtype, memory)
    if array.dtype.kind == "f" and array.itemsize > 4:
        with np.errstate(all="ignore"):  # what is too large becomes infinite
            copy[...] = array
    else:
        copy[...] = array
    return copy, start_of(memory)


class Buffer:
    """An array that is uploaded once, from `Device.create_buffer`. It never changes."""

    __array_ufunc__ = None  # comparing one with an array gives False, not an array

    def __init__(self, source: object, what: str = "create_buffer: the array") -> None:
        array = as_numbers(what, source)
        if array.ndim == 0:
            raise ValidationError(f"{what} must be an array, not the single number {array}")
        self.shape: tuple[int, ...] = array.shape
        self.size = array.size
        self.dtype = array.dtype
        self._lowest = self._highest = 0
        if array.dtype.kind == "f":
            stored = F32
        else:
            if array.size and array.dtype.kind != "b":
                self._lowest, self._highest = int(array.min()), int(array.max())
            stored = array.dtype
            if stored.itemsize > 1:
                stored = U32 if self._fits(U32) else I32 if self._fits(I32) else stored
        with allocating(what):
            self._copies = {stored: _padded_copy(array, stored)}
        self._array = self._copies[stored][0]
        self._token = object()  # stands for it in caches, which must not keep its memory

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Buffer {self.shape} {self.dtype}>"

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return self._array.astype(dtype or self.dtype)

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        """A copy must find its own address."""
        return Buffer, (np.asarray(self),)

    def _fits(self, dtype: DType) -> bool:
        lowest, highest = _RANGES[dtype]
        return lowest <= self._lowest and self._highest <= highest

    def _address_as(self, what: str, dtype: DType) -> int:
        """The address of the contents as 32-bit words of that type."""
        dtype = I32 if dtype == BOOL else dtype
        if dtype not in self._copies:
            if dtype != F32 and not self._fits(dtype):
                raise ValidationError(
                    f"{what} has values from {self._lowest} to {self._highest}, beyond {dtype}"
                )
            is_color = self.dtype == U8 and dtype == F32
            with allocating(what):
                copy = _padded_copy(
                    self._array / np.float32(255) if is_color else self._array, dtype
                )
            self._copies.setdefault(dtype, copy)
        return self._copies[dtype][1]


def check_elements(what: str, array: Buffer | Array, field: Field) -> None:
    """Refuse an array whose rows are not values of the field's type."""
    rows = array.shape[1:]
    if not array.shape or (rows != field.shape and (rows, field.shape) != ((1,), ())):
        wanted = ", ".join(map(str, ("n", *field.shape))) + "," * (not field.shape)
        raise ValidationError(
            f"{what} is a {field.type}, so it needs shape ({wanted}), not {array.shape}"
        )
    if array.size and array.dtype.kind not in {"f": "fiu", "b": "b"}.get(field.dtype.kind, "iu"):
        raise ArgumentTypeError(f"{what} is a {field.type}, so it cannot take {array.dtype}")
