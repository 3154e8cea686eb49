"""Compiled code on disk. The cache is disposable: any trouble with it only costs a compile.

What it holds gets run. So an entry counts only if its checksum is right, since a flipped bit could
draw wrong pixels, and only if no other user could have written it.
"""

import gc
import hashlib
import logging
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import llvmlite
import platformdirs

from softrhi import limits
from softrhi.forks import compiler_lock
from softrhi.jit.target import target

Loaded = TypeVar("Loaded")

_GENERATORS = ("state", "jit", "texel", "shader", "raster", "merger", "pipeline")
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_SUFFIX = ".code"
_room_bytes: dict[Path, int] = {}  # what this process may add to a folder before it looks again


def cache_folder() -> Path:
    try:
        chosen = os.environ.get("SOFTRHI_CACHE_DIR") or platformdirs.user_cache_dir("softrhi")
        return Path(chosen).expanduser()
    except RuntimeError:  # a user without a home, as in many containers
        user = os.getuid() if hasattr(os, "getuid") else "cache"
        return Path(tempfile.gettempdir(), f"softrhi-{user}")


@cache
def _toolchain() -> bytes:
    """A hash of all that decides the code for a given key."""
    package = Path(__file__).parents[1]
    files = sorted(path for name in _GENERATORS for path in (package / name).rglob("*.*"))
    sources = [path.read_bytes() for path in files if path.suffix in (".py", ".lark")]
    if not sources:
        raise FileNotFoundError("without its sources, a frozen program cannot tell stale code")
    settings = f"{llvmlite.__version__} {target()} {limits.TABLE}"
    return hashlib.sha256(b"".join([settings.encode(), *sources])).digest()


def _place(key: str) -> Path:
    name = hashlib.sha256(_toolchain() + key.encode(errors="surrogatepass")).hexdigest()
    return cache_folder() / (name + _SUFFIX)


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + code).digest()


def _open_plainly(path: str, flags: int) -> int:
    """Follow no link, and wait for no pipe."""
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0))


def _is_private(entry: os.stat_result) -> bool:
    """Root's entries count too, for a container image that has them built in."""
    if not hasattr(os, "geteuid"):  # Windows keeps each user's cache folder private
        return True
    return entry.st_uid in (os.geteuid(), 0) and not entry.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _read(path: Path) -> bytes:
    with open(path, "rb", opener=_open_plainly) as file:
        if not _is_private(entry := os.fstat(file.fileno())):
            raise PermissionError(f"another user could have written {path}")
        checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    if checksum != _checksum(path, code):
        raise OSError(f"{path} is damaged")
    with suppress(OSError):
        os.utime(path, ns=(time.time_ns(), entry.st_mtime_ns))  # many disks keep no access times
    return code


def _make_room(folder: Path, needed_bytes: int) -> None:
    """Drop the entries that were used longest ago.

    Listing the folder is slow, so each listing frees an eighth of the cache for what follows.
    """
    if _room_bytes.get(folder, 0) < needed_bytes:
        _room_bytes[folder] = max(limits.MAX_CACHE_BYTES // 8, needed_bytes)
        entries, taken_bytes = [], _room_bytes[folder]
        for path in folder.glob("*" + _SUFFIX):
            with suppress(OSError):  # another process dropped it first
                entries.append((path.lstat(), path))
        for entry, path in sorted(entries, key=lambda pair: -pair[0].st_atime):
            taken_bytes += entry.st_size
            if taken_bytes > limits.MAX_CACHE_BYTES:
                with suppress(OSError):
                    path.unlink()
    _room_bytes[folder] -= needed_bytes


def _write(path: Path, code: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _make_room(path.parent, _CHECKSUM_BYTES + len(code))
    # A draft has the suffix too, so that one left by a killed process is dropped in its turn.
    descriptor, draft = tempfile.mkstemp(_SUFFIX, "draft-", path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(_checksum(path, code) + code)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A compile makes up to a million objects that all die at its end. Collecting meanwhile would
    free none, and would age them until only a sweep of the program's whole heap could."""
    with compiler_lock:
        resume = gc.enable if gc.isenabled() else gc.disable
        try:
            gc.disable()
            yield
        finally:
            resume()


def load_code(key: str, build: Callable[[], bytes], link: Callable[[bytes], Loaded]) -> Loaded:
    """What `link` makes of the code for `key`. New code is kept only once it has linked."""
    with suppress(Exception):  # an entry that is missing, damaged or of no use any more
        return link(_read(_place(key)))
    logging.getLogger("softrhi.compile").info("compiling %s", key)
    with _collector_paused():
        code = build()
    loaded = link(code)
    with suppress(OSError):
        _write(_place(key), code)
    return loaded
