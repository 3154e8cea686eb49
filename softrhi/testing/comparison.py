"""Whether two images match within a tolerance, and if not, what to say about it."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.state.values import integer
from softrhi.testing.files import Array
from softrhi.testing.images import Image
from softrhi.testing.steps import steps_between


@dataclass(frozen=True)
class Tolerance:
    """Up to `pixels`, a count or a percentage, may have a channel that is off by over `steps`."""

    steps: int
    pixels: int | str

    def __post_init__(self) -> None:
        integer("steps", self.steps, 0, 2**64)
        if not isinstance(self.pixels, str):
            integer("pixels", self.pixels, 0, 2**64)
        elif not re.fullmatch(r"(100|\d?\d(\.\d+)?|\.\d+) ?%", self.pixels):
            raise rhi.ValidationError(
                f'pixels must be a count or a percentage such as "0.1%", not {self.pixels!r}'
            )

    def pixels_of(self, total: int) -> int:
        if isinstance(self.pixels, str):
            return Fraction(self.pixels.rstrip(" %")) * total // 100
        return self.pixels


class Difference(NamedTuple):
    """One image's failure. The last three are there when the two can be compared pixel by pixel."""

    name: str
    message: str
    actual: Image | None
    expected: Image | None
    steps: Array | None = None  # how far each pixel is off
    failed: Array | None = None  # a mask of those that are beyond the tolerance
    worst: tuple[int, int] | None = None  # x, y

    def __str__(self) -> str:
        return f"{self.name}: {self.message}" if self.name else self.message


def compare(name: str, actual: Image, expected: Image, tolerance: Tolerance) -> Difference | None:
    unlike = [
        f"the {fact} is {getattr(actual.pixels, fact)}, expected {getattr(expected.pixels, fact)}"
        for fact in ("shape", "dtype")
        if getattr(actual.pixels, fact) != getattr(expected.pixels, fact)
    ]
    if unlike:
        return Difference(name, "; ".join(unlike), actual, expected)
    if actual.pixels.tobytes() == expected.pixels.tobytes():
        return None

    format = actual.format or expected.format
    actual, expected = Image(actual.pixels, format), Image(expected.pixels, format)
    steps = steps_between(actual.grid, expected.grid, format).max(axis=-1)
    nans = int(np.isnan(steps).sum())
    failed = ~(steps <= tolerance.steps)
    count, allowed = int(failed.sum()), tolerance.pixels_of(steps.size)
    if count <= allowed and not nans:
        return None

    y, x = map(int, np.unravel_index(steps.argmax(), steps.shape))  # A NaN counts as the largest.
    summary = f"{count:,} of {steps.size:,} pixels differ ({100 * count / steps.size:.3g}%)"
    if tolerance.steps:
        summary += f" by more than {_steps(tolerance.steps)}"
    if allowed:
        summary += f"; {allowed:,} may"
    if nans:
        summary += f"; {nans:,} with a NaN on one side only, which no tolerance allows"
    worst = f"the worst is at {_place(actual, x, y)}"
    if np.isfinite(steps[y, x]):
        worst += f", off by {_steps(int(steps[y, x]))}"
    lines = [
        summary,
        worst,
        f"  actual   ({', '.join(map(str, actual.grid[y, x]))})",
        f"  expected ({', '.join(map(str, expected.grid[y, x]))})",
    ]
    return Difference(name, "\n".join(lines), actual, expected, steps, failed, (x, y))


def _steps(count: int) -> str:
    return f"{count:,} step{'s' * (count != 1)}"


def _place(image: Image, x: int, row: int) -> str:
    layers = len(image.pixels)
    if layers >= len(image.grid):
        return f"x={x}, y={row}"
    layer, y = divmod(row, len(image.grid) // layers)
    return f"x={x}, y={y} of layer {layer}"
