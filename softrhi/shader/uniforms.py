"""Checking a draw's uniforms and packing them as consecutive 32-bit words.

This runs for every draw, so each type's packer is chosen once, and tries the usual case first.
The words are not padded: whoever stores them leaves a row's worth of readable memory after them.
"""

from array import array as PlainArray
from collections.abc import Callable, Mapping, Sequence
from struct import Struct as Layout
from typing import Any

import numpy as np

from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import BOOL, F32, I32, U32
from softrhi.shader.program import Program
from softrhi.shader.types import FLOAT, ArrayType, Struct, Type, numpy_shape

Packer = Callable[[Any], bytes]

_FLOAT32_MAX = float(np.finfo(F32).max)
_pack_float = Layout("f").pack


def uniform_packer(program: Program) -> Callable[[Mapping[str, Any]], bytes]:
    packers = [(f.name, f.packer or value_packer(f.name, f.type)) for f in program.uniforms]

    def pack(uniforms: Mapping[str, Any]) -> bytes:
        words = []
        for name, packer in packers:
            if name not in uniforms:
                given = ", ".join(f'"{each}"' for each in uniforms) or "none"
                raise ValidationError(
                    f'uniform "{name}" of `{program.name}` is missing; the draw has {given}'
                )
            words.append(packer(uniforms[name]))
        return b"".join(words)

    return pack


def _holds_structs(of: Type) -> bool:
    return _holds_structs(of.element) if isinstance(of, ArrayType) else isinstance(of, Struct)


def value_packer(name: str, of: Type) -> Packer:
    if _holds_structs(of):
        return _member_packer(name, of)
    general = _array_packer(name, of)
    if of != FLOAT:
        return general
    return lambda value: (
        _pack_float(value) if type(value) is float and abs(value) < _FLOAT32_MAX else general(value)
    )


def _member_packer(name: str, of: Type) -> Packer:
    """A struct comes as a mapping, as an object with its fields, or as a sequence."""
    names: tuple[str, ...] = getattr(of, "names", ())
    paths = [f"{name}.{each}" for each in names] or [f"{name}[{i}]" for i in range(len(of.members))]
    packers = list(map(value_packer, paths, of.members))

    def items(value: Any) -> Sequence[Any] | np.ndarray[Any, Any]:
        if isinstance(value, np.void) and value.dtype.names:
            value = {each: value[each] for each in value.dtype.names}
        if names and (isinstance(value, Mapping) or hasattr(value, "_fields")):
            fields = value if isinstance(value, Mapping) else value._asdict()
            if missing := [each for each in names if each not in fields]:
                raise ValidationError(f'uniform "{name}" lacks the field "{missing[0]}" of {of}')
            return [fields[each] for each in names]
        if names and all(hasattr(value, each) for each in names):
            return [getattr(value, each) for each in names]
        if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
            raise ArgumentTypeError(f'uniform "{name}" must be {of}, not {type(value).__name__}')
        if len(value) != len(packers):
            raise ValidationError(f'uniform "{name}" is {of}, but got {len(value)} items')
        return list(value)

    return lambda value: b"".join(
        [packer(item) for packer, item in zip(packers, items(value), strict=True)]
    )


def _array_packer(name: str, of: Type) -> Packer:
    dtype, shape = of.dtypes[0], numpy_shape(of)
    kinds = "fiub" if dtype == F32 else "iub"
    low, high = {I32: (-(2**31), 2**31 - 1), U32: (0, 2**32 - 1)}.get(dtype, (0, 1))

    def pack(value: Any) -> bytes:
        try:
            array = np.asarray(value)
        except (ValueError, TypeError):
            raise ValidationError(f'uniform "{name}" must be {of}, but is ragged') from None
        if array.dtype.kind not in kinds:
            given = array.dtype.name if isinstance(value, np.ndarray) else f"{value!r:.60}"
            raise ArgumentTypeError(f'uniform "{name}" must be {of}, not {given}')
        if array.shape != shape:
            raise ValidationError(
                f'uniform "{name}" is {of}, so its shape must be {shape}, not {array.shape}'
            )
        if dtype == F32:
            if array.dtype == F32:
                return array.tobytes()
            if array.size <= 16:  # quicker than silencing NumPy's overflow warning
                return PlainArray("f", array.ravel().tolist()).tobytes()
            with np.errstate(all="ignore"):
                return array.astype(F32).tobytes()
        extremes = array if array.size <= 16 else np.array([array.min(), array.max()])
        for number in extremes.ravel().tolist():
            if not low <= number <= high:
                raise ValidationError(f'uniform "{name}" is {of}, which cannot hold {number}')
        return array.astype(U32 if dtype == BOOL else dtype).tobytes()

    return pack
