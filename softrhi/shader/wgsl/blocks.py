"""Packing a draw's values for WGSL's variables, in WGSL's layout.

Bytes go in as they are. Anything else is what a Python shader would take, with matrices by rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import U8, U32
from softrhi.shader.types import ArrayType, Numeric, Struct, Type
from softrhi.shader.uniforms import Packer, value_packer
from softrhi.state.lazy import cached_property


@dataclass(frozen=True)
class Shape:
    """A type as Python shaders know it, and where its scalars go among `size` words."""

    type: Type
    size: int
    places: bytes  # as int32, which pickle quickly

    def spread(self, tight: bytes) -> bytes:
        """Any number of values, from the form without padding."""
        places = np.frombuffer(self.places, np.int32)
        values = np.frombuffer(tight, U32).reshape(-1, len(places))
        words = np.zeros((len(values), self.size), U32)
        words[:, places] = values
        return words.tobytes()


def shape(of: Any, size: int, word_offsets: list[int]) -> Shape:
    plain, places = _by_rows(of, np.array(word_offsets, np.int32))
    return Shape(plain, size, places.tobytes())


def _by_rows(of: Any, words: Any) -> tuple[Any, Any]:
    """Turn the type's matrices, and put the last axis of `words` in that order."""
    outer = words.shape[:-1]
    if isinstance(of, Numeric):
        turned = words.reshape(*outer, -1, of.shape[-1] if of.shape else 1).swapaxes(-1, -2)
        return Numeric(of.dtype, of.shape[::-1]), turned.reshape(words.shape)
    if isinstance(of, Struct):
        ends = np.cumsum([len(member.dtypes) for member in of.members[:-1]], dtype=int)
        types, orders = zip(*map(_by_rows, of.members, np.split(words, ends, -1)), strict=True)
        return Struct(types, of.names, of.name), np.concatenate(orders, -1)
    element, order = _by_rows(of.element, words.reshape(*outer, of.count, -1))
    return ArrayType(element, of.count), order.reshape(words.shape)


def _is_bytes(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == U8 and value.ndim == 1


class UniformPacker:
    """For a `var<uniform>` or a `var<immediate>`."""

    def __init__(self, name: str, whole: Shape) -> None:
        self._name, self._whole, self._bytes = name, whole, 4 * whole.size

    @cached_property
    def _pack_tightly(self) -> Packer:
        return value_packer(self._name, self._whole.type)

    def __reduce__(self) -> tuple[Any, ...]:
        return UniformPacker, (self._name, self._whole)

    def __call__(self, value: Any) -> bytes:
        data = getattr(value, "_bytes", value)  # of a raw buffer, or a view of one
        if _is_bytes(data):
            packed: bytes = data[: self._bytes].tobytes()
        elif isinstance(data, bytes | bytearray | memoryview):
            packed = bytes(data)[: self._bytes]
        else:
            return self._whole.spread(self._pack_tightly(value))
        if len(packed) < self._bytes:
            raise ValidationError(
                f'uniform "{self._name}" needs {self._bytes} bytes, but got {len(packed)}'
            )
        return packed


@dataclass(frozen=True)
class StoragePacker:
    """For a `var<storage>`: a whole value, or with `is_list`, any number of items."""

    name: str
    shape: Shape | None  # None if it is too large, or ends in a runtime-sized array
    is_list: bool

    def __call__(self, value: Any) -> bytes:
        if _is_bytes(value):
            return bytes(value.tobytes())
        if self.shape is None or (self.is_list and not np.iterable(value)):
            kind = "bytes or a raw buffer" if self.shape is None else "a list, an array or bytes"
            raise ArgumentTypeError(
                f'uniform "{self.name}" must be {kind}, not {type(value).__name__}'
            )
        if self.is_list and not len(value):
            return b""
        of = ArrayType(self.shape.type, len(value)) if self.is_list else self.shape.type
        return self.shape.spread(value_packer(self.name, of)(value))
