"""The checks that state objects apply to their fields."""

import difflib
import math
import operator
from collections.abc import Iterable
from enum import StrEnum
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np

from softrhi.errors import ArgumentTypeError, ValidationError

T = TypeVar("T")


def unknown(what: str, name: object, known: Iterable[str]) -> ValidationError:
    """The error for a name that is not among `known`, with the likeliest intended one."""
    choices = [str(choice) for choice in known]
    close = difflib.get_close_matches(str(name).lower().replace("_", "-"), choices, n=1)
    hint = f'did you mean "{close[0]}"?' if close else f"expected one of: {', '.join(choices)}"
    return ValidationError(f"{what}: {name!r} is unknown; {hint}")


class Choice(StrEnum):
    """An enum that users may spell as a plain string."""

    @classmethod
    def parse(cls, what: str, name: object) -> Self:
        try:
            return cls(name)  # type: ignore[arg-type]
        except ValueError:
            raise unknown(what, name, cls) from None

    def __repr__(self) -> str:
        return repr(self.value)


def integer(what: str, value: Any, low: int, high: int) -> int:
    try:
        whole = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{what} must be an integer, not {value!r}") from None
    if not low <= whole <= high:
        raise ValidationError(f"{what} must be from {low} to {high}, not {whole}")
    return whole


def number(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not isinstance(value, Real):
        raise ArgumentTypeError(f"{what} must be a number, not {value!r}")
    try:
        real = float(value)
    except OverflowError:
        raise ValidationError(f"{what} is too large for a float") from None
    if not math.isfinite(real):
        raise ValidationError(f"{what} must be finite, not {real}")
    if not low <= real <= high:
        raise ValidationError(f"{what} must be from {low:g} to {high:g}, not {real:g}")
    return real


def flag(what: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise ArgumentTypeError(f"{what} must be True or False, not {value!r}")
    return bool(value)


def instance(what: str, value: object, expected: type[T]) -> T:
    if not isinstance(value, expected):
        raise ArgumentTypeError(f"{what} must be a {expected.__name__}, not {type(value).__name__}")
    return value


def freeze(state: object, **fields: object) -> None:
    """Set the fields of a frozen dataclass from its own constructor."""
    state.__dict__.update(fields)
