"""`assert_images_match`."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from softrhi.testing.comparison import Difference, Tolerance, compare
from softrhi.testing.images import Image, planes_of
from softrhi.testing.report import Report


class ImageMismatch(AssertionError):
    """Images do not match. A test that fails with this gets its pictures in the report."""

    def __init__(self, message: str, differences: Sequence[Difference] = ()) -> None:
        super().__init__(message)
        self.differences = differences


def assert_images_match(
    actual: object,
    expected: object,
    *,
    steps: int = 0,
    pixels: int | str = 0,
    report: str | os.PathLike[str] | None = None,
) -> None:
    """Raise `ImageMismatch` unless two arrays, targets, textures, frames or files are the same.

    A channel may be off by `steps` of its format, which for floats are ULPs, and `pixels`, a count
    or a percentage such as "0.1%", may be off by more. Outside pytest, `report` names a folder for
    the pictures and the HTML report of a failure.
    """
    __tracebackhide__ = True
    tolerance = Tolerance(steps, pixels)
    planes = planes_of("actual", actual), planes_of("expected", expected)
    differences = list(_differences(*planes, tolerance))
    message = "\n".join(map(str, differences))
    if report is not None:
        folder = _report_in(Path(report).absolute())
        for difference in differences:
            folder.add("assert_images_match", difference)
        if differences:
            message += f"\nreport: {folder.finish()}"
    if differences:
        raise ImageMismatch(message, differences)


@cache
def _report_in(folder: Path) -> Report:
    """A process is one run: its failures add up, and those of the last run go."""
    report = Report(folder)
    report.clear()
    return report


def _differences(
    actual: dict[str, Image], expected: dict[str, Image], tolerance: Tolerance
) -> Iterator[Difference]:
    if "" in actual or "" in expected:
        actual, expected = {"": _main_plane(actual)}, {"": _main_plane(expected)}
    for name in actual | expected:
        if name not in actual or name not in expected:
            message = f"only the {'actual' if name in actual else 'expected'} image has it"
            yield Difference(name, message, actual.get(name), expected.get(name))
        elif difference := compare(name, actual[name], expected[name], tolerance):
            yield difference


def _main_plane(planes: dict[str, Image]) -> Image:
    """What a frame or a depth-stencil target stands for, beside a lone image."""
    return planes.get("color") or next(iter(planes.values()))
