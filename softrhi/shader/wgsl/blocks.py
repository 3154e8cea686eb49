"""Packing a draw's value for a `var<uniform>` or a `var<immediate>`, in WGSL's layout."""

from collections.abc import Callable
from typing import Any

import numpy as np

from softrhi.errors import ValidationError
from softrhi.shader.types import Type
from softrhi.shader.uniforms import value_packer
from softrhi.state.lazy import cached_property


class Block:
    """Takes bytes as they are, and anything else as a Python shader's uniform would.

    `of` is the variable's type as Python shaders know it, and `words` has each scalar's place.
    """

    def __init__(self, name: str, size: int, of: Type, words: Any) -> None:
        self._name, self._size, self._type, self._words = name, size, of, np.array(words, np.int32)

    @cached_property
    def _pack_tightly(self) -> Callable[[Any], bytes]:
        return value_packer(self._name, self._type)

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self._name, self._size, self._type, self._words)

    def __call__(self, value: Any) -> bytes:
        data = getattr(value, "_bytes", value)  # of a raw buffer, or a view of one
        if isinstance(data, np.ndarray) and data.dtype == np.uint8 and data.ndim == 1:
            packed = data[: self._size].tobytes()
        elif isinstance(data, bytes | bytearray | memoryview):
            packed = bytes(data)[: self._size]
        else:
            words = np.zeros(self._size // 4, np.uint32)
            words[self._words] = np.frombuffer(self._pack_tightly(value), np.uint32)
            return words.tobytes()
        if len(packed) < self._size:
            raise ValidationError(
                f'uniform "{self._name}" needs {self._size} bytes, but got {len(packed)}'
            )
        return packed
