"""Golden images: what the `golden_image` fixture gives."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import softrhi as rhi
from softrhi.testing import files
from softrhi.testing.comparison import Difference, Tolerance, compare
from softrhi.testing.images import Image, planes_of
from softrhi.testing.matching import ImageMismatch
from softrhi.testing.names import file_name

_HOW_TO_WRITE = "run pytest with --softrhi-update"


class GoldenImage:
    """Checks the images of one test against the files that are kept for it."""

    def __init__(
        self, folder: Path, test: Sequence[str], update: bool, on_write: Callable[[Path], None]
    ) -> None:
        self._folder, self._test, self._update, self._on_write = folder, test, update, on_write
        self._unnamed = 0
        self._names: set[str] = set()

    def __call__(
        self, image: object, name: str | None = None, *, steps: int = 0, pixels: int | str = 0
    ) -> None:
        """As `assert_images_match`, against the golden. `name` tells a test's images apart."""
        __tracebackhide__ = True
        tolerance, planes = Tolerance(steps, pixels), planes_of("golden_image: the image", image)
        stem = self._next_stem(name)
        stems = {plane: f"{stem}.{file_name(plane)}" if plane else stem for plane in planes}
        differences = []
        for plane, actual in planes.items():
            label = " ".join(filter(None, (name, plane)))
            if difference := self._check(label, stems[plane], actual, tolerance):
                differences.append(difference)
        for path in [] if "" in planes else sorted(self._folder.glob(f"{stem}.*.*")):
            if path.suffix in files.SUFFIXES and path.stem not in stems.values():
                differences += self._lost_plane(name or "", path)
        if differences:
            raise ImageMismatch("\n".join(map(str, differences)), differences)

    def _next_stem(self, name: str | None) -> str:
        if name is None:
            self._unnamed += 1
            return file_name(*self._test, *[self._unnamed] * (self._unnamed > 1))
        if not isinstance(name, str):
            raise rhi.ArgumentTypeError(
                f"golden_image: name must be a string, not {type(name).__name__}"
            )
        if name in self._names:
            raise rhi.ValidationError(f"golden_image: this test has used the name {name!r} already")
        self._names.add(name)
        return file_name(*self._test, "", name)  # No class or test is named "".

    def _check(
        self, label: str, stem: str, actual: Image, tolerance: Tolerance
    ) -> Difference | None:
        """The golden has another suffix than the image would have, if its dtype has changed."""
        own = self._folder / (stem + files.suffix_for(actual.pixels))
        kept = [path for path in (own, *map(own.with_suffix, files.SUFFIXES)) if path.exists()]
        if not self._update:
            if not kept:
                message = f"there is no golden image {own}\nto write it, {_HOW_TO_WRITE}"
                return Difference(label, message, actual, None)
            return _compare_to_file(label, actual, kept[0], tolerance)

        with suppress(rhi.Error):  # A golden that cannot be read is replaced.
            if kept and not _compare_to_file(label, actual, kept[0], tolerance):
                return None
        files.write(own, files.encode(actual.pixels))
        for outdated in set(kept) - {own}:
            outdated.unlink()
        self._on_write(own)
        return None

    def _lost_plane(self, label: str, path: Path) -> list[Difference]:
        """The golden at `path` is of an output that the image no longer has."""
        if self._update:
            path.unlink()
            return []
        message = f"the image has no output for {path}\nif that is right, {_HOW_TO_WRITE}"
        return [Difference(label, message, None, _read(path))]


def _read(path: Path) -> Image:
    image, *_ = planes_of("the golden image", path).values()
    return image


def _compare_to_file(
    label: str, actual: Image, path: Path, tolerance: Tolerance
) -> Difference | None:
    if difference := compare(label, actual, _read(path), tolerance):
        advice = f"the golden image is {path}\nif the change is right, {_HOW_TO_WRITE}"
        return difference._replace(message=f"{difference.message}\n{advice}")
    return None
