"""The worker's side of a batch: one picture, from a scene that the worker keeps.

An executor cannot be told to send something to every worker, and workers come and go. So a task
names its scene by a key, a worker that lacks it says so, and the task comes again with the scene.
"""

import io
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import softrhi as rhi
from softrhi import scene as scenes
from softrhi.scene.frame import file_format
from softrhi.scene.settings import Settings


class Missing(Exception):
    """The worker does not hold a parcel, and the task did not bring it."""


@dataclass(frozen=True)
class Failure:
    cause: str
    whole_model: bool = False


@dataclass(frozen=True)
class Parcel:
    """Something large that many tasks share: a `value`, or a way to `read` it, or only its key."""

    key: str
    value: Any = None
    read: Callable[[], Any] | None = None


# Each thread holds the parcels of its latest task, and the process's other threads share them.
_latest = threading.local()
_shared: WeakValueDictionary[str, Any] = WeakValueDictionary()
_opening: WeakValueDictionary[str, Any] = WeakValueDictionary()  # a lock for each key in use


def _open(role: str, parcel: Parcel) -> Any:
    held = vars(_latest)
    with _opening.setdefault(parcel.key, threading.Lock()):
        value = held[role] = _shared.get(parcel.key)  # frees the last one before the next is read
        if value is None:
            if (value := parcel.read() if parcel.read else parcel.value) is None:
                raise Missing
            held[role] = _shared[parcel.key] = value
    return value


def release() -> None:
    """Let go of what this thread holds."""
    vars(_latest).clear()


@cache
def _renderer(threads: int | None) -> "scenes.Renderer":
    return scenes.Renderer(threads)


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, rhi.Error) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class Task:
    scene: Parcel
    environment: Parcel | None
    settings: Settings
    name: str  # of the file, which chooses its format
    threads: int | None
    spool: Path | None

    def run(self) -> bytes | Path | Failure | Missing:
        """The file's bytes, or the `spool` that now holds them. Errors are results too, so that an
        exception from an executor always means trouble with a worker."""
        scene = None
        try:
            scene, settings = _open("scene", self.scene), self.settings
            if self.environment:
                settings = replace(settings, environment=_open("sky", self.environment))
            frame = _renderer(self.threads).render(scene, settings)
            file_format(self.name).write(frame, file := io.BytesIO())
            if self.spool:
                self.spool.write_bytes(file.getvalue())
            return self.spool or file.getvalue()
        except Missing:
            return Missing()
        except Exception as error:
            return Failure(describe(error), whole_model=scene is None)
