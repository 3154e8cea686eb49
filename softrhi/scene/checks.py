"""Checks on what users hand to a scene. Each gives back the value in the one form used inside."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

import softrhi as rhi

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")


@contextmanager
def calculating(what: str) -> Iterator[None]:
    """Work that does not depend on the thread's floating-point settings, or on NumPy's.

    What overflows becomes infinite, and is then refused by a check or dropped by the device.
    """
    try:
        with rhi.in_ieee_mode(), np.errstate(all="ignore"):
            yield
    except rhi.Error:
        raise
    except MemoryError:
        raise rhi.OutOfMemoryError(f"there is too little memory to {what}") from None


def array(
    what: str, value: Any, shape: tuple[int | None, ...], dtype: DTypeLike = np.float64
) -> Array:
    """A read-only copy of `value`, with finite elements. None in `shape` stands for any length."""
    whole = np.dtype(dtype).kind in "iu"
    try:
        given = np.asarray(value)
    except ValueError:
        raise rhi.ValidationError(f"{what} has rows of unequal length") from None
    if given.size and given.dtype.kind not in ("iu" if whole else "iuf"):
        shown = repr(value) if given.ndim == 0 else given.dtype
        raise rhi.ArgumentTypeError(
            f"{what} takes {'integers' if whole else 'numbers'}, not {shown}"
        )
    if given.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, given.shape, strict=True)
    ):
        expected = str(shape).replace("None", "n")
        raise rhi.ValidationError(f"{what} must have shape {expected}, not {given.shape}")
    with np.errstate(all="ignore"):
        copy = given.astype(dtype, order="C")
    if not whole and not np.isfinite(copy).all():
        raise rhi.ValidationError(f"{what} must be finite, but holds NaN or infinity")
    copy.flags.writeable = False
    return copy


def indices(what: str, value: Any, shape: tuple[int | None, ...], count: int, of: str) -> Array:
    """Indices into `count` things, which messages call `of`."""
    given = array(what, value, shape, np.int64)
    if (outside := given[(given < 0) | (given >= count)]).size:
        raise rhi.ValidationError(f"{what}: index {outside[0]} is outside the {count} {of}")
    return array(what, given, shape, np.uint32)


def number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    real = float(array(what, value, ()))
    if not low <= real <= high:
        raise rhi.ValidationError(f"{what} must be from {low:g} to {high:g}, not {real:g}")
    return real


def positive(what: str, value: Any) -> float:
    if (real := number(what, value)) <= 0:
        raise rhi.ValidationError(f"{what} must be above 0, not {real:g}")
    return real


def at_most(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise rhi.ValidationError(f"{count:,} {what} are past the limit of {limit:,}")


def listed(value: Any) -> list[Any]:
    """One thing stands for a list of one."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def path(what: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise rhi.ArgumentTypeError(f"{what} must be a path, not {type(value).__name__}")
    if "\0" in str(value):
        raise rhi.ValidationError(f"{what} must not hold a null character")
    return Path(value)


def choice(what: str, value: T, known: Collection[T]) -> T:
    if value not in list(known):
        names = ", ".join(map(repr, known))
        raise rhi.ValidationError(f"{what} must be one of {names}, not {value!r}")
    return value


def instance(what: str, value: object, expected: type[T]) -> T:
    if not isinstance(value, expected):
        found = type(value).__name__
        raise rhi.ArgumentTypeError(f"{what} must be a {expected.__name__}, not {found}")
    return value
