"""Checks and conversions for the arrays that users pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from softrhi.errors import ArgumentTypeError, Error, OutOfMemoryError, ValidationError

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


@contextmanager
def allocating(what: str) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        if isinstance(error, Error):
            raise
        raise OutOfMemoryError(f"{what}: not enough memory ({error})") from None
