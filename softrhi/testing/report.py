"""The folder that failures are written to.

Each failure has a folder of its own, with its images and its section of the page, so processes
need not talk to each other. That section also marks the folder as one that may be cleared.

The plugin makes a `Report` in every suite, so NumPy and Pillow are imported only for a failure.
"""

from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import softrhi as rhi

if TYPE_CHECKING:
    from softrhi.testing.comparison import Difference

_PAGE = "softrhi-report.html"
_SECTION = "softrhi-failure.html"
_IMAGES = ("expected.png", "expected.npy", "actual.png", "actual.npy", "difference.png")


class Report:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def clear(self) -> None:
        """Remove what an earlier run wrote, and nothing else."""
        for section in self._sections():
            with suppress(OSError):
                for name in (*_IMAGES, _SECTION):
                    section.with_name(name).unlink(missing_ok=True)
                section.parent.rmdir()
        with suppress(OSError):
            (self._folder / _PAGE).unlink()

    def add(self, test: str, difference: "Difference") -> Path:
        """Write a failure's images. Gives the folder that holds them."""
        from softrhi.testing import files, page
        from softrhi.testing.pictures import pictures_of

        folder = self._new_folder(test, difference.name)
        pictures = pictures_of(difference)
        files.write(folder / _SECTION, page.section(test, difference, pictures))
        contents = {f"{side}.png": picture for side, picture in pictures.items()}
        for side, image in (("expected", difference.expected), ("actual", difference.actual)):
            if image:  # Where a PNG can be exact, this takes the picture's place.
                contents[side + files.suffix_for(image.pixels)] = image.pixels
        for name, pixels in contents.items():
            files.write(folder / name, files.encode(pixels))
        return folder

    def finish(self) -> Path | None:
        """Write the page, if anything has failed. Gives its path."""
        if not (sections := self._sections()):
            return None
        from softrhi.testing import files, page

        files.write(self._folder / _PAGE, page.whole([path.read_bytes() for path in sections]))
        return self._folder / _PAGE

    def _sections(self) -> list[Path]:
        with suppress(OSError):
            return sorted(self._folder.glob(f"*/{_SECTION}"))
        return []

    def _new_folder(self, test: str, image: str) -> Path:
        from softrhi.testing.names import file_name

        try:
            with suppress(FileExistsError):
                self._folder.mkdir(parents=True)
                (self._folder / ".gitignore").write_bytes(b"*\n")
            for attempt in count():
                folder = self._folder / file_name(test.rpartition("/")[2], image, attempt)
                with suppress(FileExistsError):
                    folder.mkdir()
                    break
        except OSError as error:
            raise rhi.FileError(f"{self._folder}: cannot write there: {error.strerror}") from None
        return folder
