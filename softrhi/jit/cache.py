"""Machine code on disk. The cache is disposable: any trouble with it only costs a compile."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import platformdirs

from softrhi import limits
from softrhi.jit.target import target

_GENERATORS = ("state", "jit", "texel", "shader", "raster", "merger", "pipeline")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("SOFTRHI_CACHE_DIR") or platformdirs.user_cache_dir("softrhi"))


@cache
def _toolchain() -> bytes:
    """A hash of all that decides the code for a given key."""
    digest = hashlib.sha256(f"{llvmlite.__version__} {target()} {limits.TABLE}".encode())
    for package in _GENERATORS:
        for source in sorted((Path(__file__).parents[1] / package).rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.digest()


@cache
def _prune(folder: Path) -> None:
    """Drop the oldest entries beyond the size limit, once in each process that adds any."""
    entries = [(entry.stat(), entry) for entry in folder.glob("*.code")]
    kept_bytes = 0
    for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
        kept_bytes += status.st_size
        if kept_bytes > limits.MAX_CACHE_BYTES:
            entry.unlink(missing_ok=True)


def load_code(key: str, build: Callable[[], bytes], link: Callable[[bytes], Any]) -> Any:
    """Link the object code for `key`. New code is kept only once it has linked.

    A flipped bit could draw wrong pixels, so entries are checked.
    """
    name = hashlib.sha256(_toolchain() + key.encode()).digest()
    path = cache_folder() / f"{name.hex()}.code"
    with suppress(OSError):
        entry = path.read_bytes()
        checksum, code = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if hashlib.sha256(name + code).digest() == checksum:
            return link(code)
    logging.getLogger("softrhi.compile").info("compiling %s", key)
    code = build()
    library = link(code)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _prune(path.parent)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(hashlib.sha256(name + code).digest() + code)
            draft.replace(path)
    return library
