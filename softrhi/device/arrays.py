"""Checks and conversions for the arrays that users pass."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from softrhi.errors import ArgumentTypeError, Error, OutOfMemoryError, ValidationError
from softrhi.jit.float_mode import is_disturbed
from softrhi.jit.routines import in_ieee_mode

Array = np.ndarray[Any, Any]


def as_numbers(what: str, value: object) -> Array:
    """An array of bools, integers or floats, without a copy where it is one already."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValidationError(f"{what} is not rectangular: {error}") from None
    if array.dtype.kind not in "buif":
        found = f"an array of {array.dtype}" if array.ndim else type(value).__name__
        raise ArgumentTypeError(f"{what} must be an array of numbers, not {found}")
    return array


def as_image(what: str, value: object) -> Array:
    image = as_numbers(what, value)
    if image.ndim < 2 or image.shape[2:] not in [(), (1,), (2,), (3,), (4,)]:
        raise ValidationError(
            f"{what} must have shape (height, width) or (height, width, 1 to 4), not {image.shape}"
        )
    return image


class allocating:
    """For a block that copies or converts arrays. It does so in the IEEE floating-point mode, and
    a lack of memory becomes an error that names the call."""

    _mode: AbstractContextManager[None] | None = None

    def __init__(self, what: str) -> None:
        self._what = what

    def __enter__(self) -> None:
        if is_disturbed():
            self._mode = in_ieee_mode()
            self._mode.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._mode:
            self._mode.__exit__(None, None, None)
        if kind and isinstance(error, MemoryError) and not isinstance(error, Error):
            raise OutOfMemoryError(f"{self._what}: not enough memory ({error})") from None
