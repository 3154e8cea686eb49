"""What the back end raises: errors of both wgpu-py and softrhi.

Where wgpu-native raises a built-in exception, ours is that too.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import wgpu

import softrhi as rhi


class GPUValidationError(wgpu.GPUValidationError, rhi.ValidationError):
    """A call breaks a rule of WebGPU."""


class GPUOutOfMemoryError(wgpu.GPUOutOfMemoryError, rhi.OutOfMemoryError):
    """The device still works."""


class WrongTypeError(GPUValidationError, rhi.ArgumentTypeError):
    """An argument is the wrong kind of object."""


class WrongStateError(GPUValidationError, RuntimeError):
    """An object is mapped, ended or destroyed, or should be."""


class UnsupportedError(GPUValidationError, NotImplementedError):
    def __init__(self, call: str, what: str) -> None:
        super().__init__(f"{call}: softrhi does not support {what}")


@contextmanager
def translating(call: str) -> Iterator[None]:
    """Raise the device's errors as wgpu-py's."""
    try:
        yield
    except wgpu.GPUError:
        raise
    except MemoryError as error:
        raise GPUOutOfMemoryError(f"{call}: {error}") from error
    except rhi.Error as error:
        raise GPUValidationError(f"{call}: {error}") from error
