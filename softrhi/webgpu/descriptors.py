"""Every spelling that wgpu-py allows for an argument, brought to one.

A descriptor is a dict or a `wgpu.structs` object, and None is the same as leaving a member out.
"""

import re
from collections.abc import Collection, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import wgpu
from numpy.typing import NDArray

from softrhi.webgpu.errors import GPUValidationError, WrongTypeError

Bytes = NDArray[np.uint8]
Triple = tuple[int, int, int]

MAX_UINT32 = 0xFFFFFFFF
REQUIRED = object()


class Members:
    """A kind of descriptor, with the default of each member."""

    def __init__(self, name: str, **defaults: object) -> None:
        self._name, self._defaults = name, defaults
        self._required = [key for key, value in defaults.items() if value is REQUIRED]

    def __call__(self, given: object) -> Any:
        """The members as attributes."""
        values = self._defaults.copy()
        if isinstance(given, wgpu.structs.Struct):
            given = vars(given)
        elif given is None:
            given = {}
        elif not isinstance(given, dict | Mapping):
            raise WrongTypeError(f"{self._name} must be a dict or a struct, not {given!r}")
        for key, value in given.items():
            # wgpu-native reads an enum of 0 as left out, and pygfx's examples rely on it.
            if value is not None and not (type(values.get(key)) is str and value == 0):
                values[key] = value
        if len(values) > len(self._defaults):
            unknown = [key for key in values if key not in self._defaults]
            known = ", ".join(self._defaults)
            raise GPUValidationError(f"{self._name} has no member {unknown[0]!r}, only: {known}")
        for key in self._required:
            if values[key] is REQUIRED:
                raise GPUValidationError(f"{self._name} needs {key!r}")
        return SimpleNamespace(**values)


def whole(what: str, value: Any, high: int = MAX_UINT32, *, low: int = 0, step: int = 1) -> int:
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        raise WrongTypeError(f"{what} must be an integer, not {value!r}") from None
    if not low <= number <= high:
        raise GPUValidationError(f"{what} must be from {low} to {high}, not {number}")
    if number % step:
        raise GPUValidationError(f"{what} must be a multiple of {step}, not {number}")
    return number


def real(what: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise WrongTypeError(f"{what} must be a number, not {value!r}") from None


def listed(what: str, value: Any) -> list[Any]:
    try:
        if not isinstance(value, str | dict):
            return list(value)
    except TypeError:
        pass
    raise WrongTypeError(f"{what} must be a list, not {value!r}")


def choice(what: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str):
        raise WrongTypeError(f"{what} must be a str, not {value!r}")
    if value not in options:
        raise GPUValidationError(f"{what} must be one of {', '.join(options)}, not {value!r}")
    return value


@cache
def _bits(kind: Any) -> dict[str, int]:
    return {name: value for name, value in vars(kind).items() if name.isupper()}


def flags(what: str, value: object, kind: Any) -> int:
    """From a number, or from names such as "COPY_SRC | copy_dst"."""
    bits, mask = _bits(kind), 0
    if not isinstance(value, str):
        return whole(what, value, (1 << max(bits.values()).bit_length()) - 1)
    for name in filter(str.strip, value.split("|")):
        mask |= bits[choice(what, name.strip().upper(), bits)]
    return mask


def flag_names(mask: int, kind: Any) -> str:
    return " | ".join(name for name, bit in _bits(kind).items() if mask & bit)


def hyphenated(name: object) -> str:
    """A feature or a limit, which may also be in snake or camel case."""
    return re.sub("(?<=[a-z])(?=[A-Z]|[123][dD]$)|_", "-", str(name)).lower()


def _components(members: Members, value: Any) -> list[Any]:
    if isinstance(value, tuple | list | np.ndarray):
        if len(value) > len(members._defaults):
            raise GPUValidationError(f"{members._name} has too many components: {value!r}")
        value = dict(zip(members._defaults, value, strict=False))
    return list(vars(members(value)).values())


_EXTENT = Members("Extent3D", width=REQUIRED, height=1, depth_or_array_layers=1)
_ORIGIN = Members("Origin3D", x=0, y=0, z=0)
_COLOR = Members("Color", r=REQUIRED, g=REQUIRED, b=REQUIRED, a=REQUIRED)


def extent(value: object) -> Triple:
    width, height, depth = _components(_EXTENT, value)
    return whole("width", width), whole("height", height), whole("depth_or_array_layers", depth)


def origin(value: object) -> Triple:
    x, y, z = _components(_ORIGIN, value)
    return whole("origin x", x), whole("origin y", y), whole("origin z", z)


def color(value: object) -> list[float]:
    return [real("a colour's component", part) for part in _components(_COLOR, value)]


def as_bytes(what: str, data: Any) -> Bytes:
    """The memory of any contiguous buffer, without a copy."""
    try:
        return np.frombuffer(data, np.uint8)
    except TypeError:
        raise WrongTypeError(f"{what} must be bytes or an array, not {type(data)}") from None
    except (BufferError, ValueError):
        raise GPUValidationError(f"{what} must be contiguous") from None
