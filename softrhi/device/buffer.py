"""Buffers: immutable copies of arrays, for attributes, indices and shader resources."""

import numpy as np

from softrhi.device.arrays import Array, allocating, as_numbers
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, I32, U8, U32
from softrhi.jit.memory import address_of, aligned_bytes
from softrhi.shader.program import Field


def _padded_copy(array: Array, dtype: DType) -> Array:
    """Shaders load whole vectors, so one more element must be readable after the last."""
    element_bytes = dtype.itemsize * (array.size // max(len(array), 1))
    memory = aligned_bytes(array.size * dtype.itemsize + element_bytes)
    copy = np.ndarray(array.shape, dtype, memory)
    with np.errstate(over="ignore"):  # a float64 that is too large becomes infinite
        copy[...] = array
    return copy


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
        if array.dtype.kind in "iu" and array.size:
            self._lowest, self._highest = int(array.min()), int(array.max())
        if array.dtype.kind == "f":
            stored = F32
        elif array.dtype.itemsize == 1:
            stored = array.dtype
        else:
            stored = next((t for t in (U32, I32) if self._fits(t)), array.dtype)
        with allocating(what):
            self._array = _padded_copy(array, stored)
        self._copies = {stored: (self._array, address_of(self._array))}

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Buffer {self.shape} {self.dtype}>"

    def __reduce__(self) -> tuple[type, tuple[Array]]:
        """A copy must find its own address."""
        return Buffer, (self._array.astype(self.dtype),)

    def _fits(self, dtype: DType) -> bool:
        limits = np.iinfo(dtype)
        return bool(limits.min <= self._lowest and self._highest <= limits.max)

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
            self._copies.setdefault(dtype, (copy, address_of(copy)))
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
