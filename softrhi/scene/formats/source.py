"""A model's bytes, and the only door through which it reaches other files."""

import json
import os
import re
import unicodedata
from pathlib import Path, PureWindowsPath

import softrhi as rhi


def decode_text(data: bytes) -> str:
    """UTF-8, or the encoding that a byte-order mark announces."""
    return data.decode(json.detect_encoding(data), errors="replace")


class Source:
    def __init__(self, path: Path, root: Path | None, materials: bool) -> None:
        self.name = path.stem
        self.materials = materials
        self.data = _read(path)
        if not self.data:
            raise rhi.ParseError("the file is empty")
        self.folder = path.parent.resolve()
        self._roots = [self.folder] if root is None else [self.folder, root.resolve()]

    def find(self, what: str, reference: str, folder: Path | None = None) -> Path:
        """The file that `reference` names, starting from `folder` or else the model's own."""
        if re.match(r"\w\w+://", reference):
            raise rhi.FileError(f"{what} {reference!r} is a URL; a model may read only local files")
        start, written = folder or self.folder, PureWindowsPath(reference.replace("\0", "?"))
        candidates = [start / written.as_posix()]
        if written.anchor:  # Exporters write paths of the author's disk; the file travels along.
            candidates.append(start / written.name)
        if written.drive.startswith("\\\\") and not self._allows(candidates[0]):
            candidates.pop(0)  # On Windows, even resolving it would call on another machine.
        paths = [Path(os.path.realpath(path)) for path in candidates]
        for path in filter(self._allows, paths):
            found = Path(os.path.realpath(_as_spelled_on_disk(path)))
            if self._allows(found) and os.path.isfile(found):
                return found
        if self._allows(paths[0]):
            raise rhi.FileError(f"{what} {reference!r} is missing")
        raise rhi.FileError(
            f"{what} {reference!r} is outside the model's folder; "
            "name a folder that holds it with root= or --root"
        )

    def read(self, what: str, reference: str, folder: Path | None = None) -> bytes:
        path = self.find(what, reference, folder)
        try:
            return _read(path)
        except OSError as error:
            raise rhi.FileError(f"{what} {reference!r}: {error.strerror or error}") from None

    def _allows(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self._roots)


def _read(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise rhi.FileError("it is not a regular file")
    if (data := path.read_bytes()).startswith(b"version https://git-lfs.github.com/"):
        raise rhi.FileError("it is only a Git LFS pointer; run `git lfs pull`")
    return data


def _as_spelled_on_disk(path: Path) -> Path:
    """Match names as Windows and macOS do: without regard to case or to how accents are coded."""

    def fold(name: str) -> str:
        return unicodedata.normalize("NFC", name).lower()

    found = Path(path.anchor)
    for part in path.parts[1:]:
        if os.path.isdir(found) and not os.path.exists(found / part):
            # A letter from an old code page was decoded as U+FFFD, and may be any accented one.
            pattern = re.escape(fold(part)).replace("\ufffd", r"[^\x00-\x7f]")
            alike = [name for name in os.listdir(found) if re.fullmatch(pattern, fold(name))]
            part = alike[0] if len(alike) == 1 else part
        found /= part
    return found
