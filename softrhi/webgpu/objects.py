"""What all of a device's objects have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

import wgpu

from softrhi.webgpu.descriptors import flag_names
from softrhi.webgpu.errors import GPUValidationError, WrongStateError, WrongTypeError

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

T = TypeVar("T")
Kind = TypeVar("Kind", bound="DeviceObject")


def resolved(title: str, value: T) -> wgpu.GPUPromise[T]:
    """All work is done by the time that a call returns, so no promise is ever pending."""
    promise: wgpu.GPUPromise[T] = wgpu.GPUPromise(title, None)
    promise._wgpu_set_input(value)
    return promise


class DeviceObject(wgpu.GPUObjectBase):
    _device: GPUDevice
    _internal: Any

    def __del__(self) -> None:
        if hasattr(self, "_uid"):  # it has none if its descriptor was refused
            super().__del__()

    def __str__(self) -> str:
        name = type(self).__name__
        return f'{name} "{self._label}"' if self._label else f"{name} {self._uid}"

    def _sibling(self, what: str, value: object, kind: type[Kind]) -> Kind:
        """An argument that must be an object of the same device."""
        if not isinstance(value, kind):
            raise WrongTypeError(f"{what} must be a {kind.__name__} of softrhi's, not {value!r}")
        if value._device is not self._device:
            raise GPUValidationError(f"{what}: {value} belongs to another device")
        return value


class Resource(DeviceObject):
    """A buffer, texture or query set."""

    _unusable = ""  # why the queue cannot use it now
    _usage_flags: Any
    usage: int

    def _check_usable(self, call: str) -> None:
        if self._unusable:
            raise WrongStateError(f"{call}: {self} is {self._unusable}")

    def _check_alive(self, call: str) -> None:
        if self._unusable == "destroyed":
            self._check_usable(call)

    def _check_usage(self, call: str, needed: int) -> None:
        if not self.usage & needed:
            raise GPUValidationError(
                f"{call}: {self} needs the usage {flag_names(needed, self._usage_flags)}, "
                f"but has only {flag_names(self.usage, self._usage_flags)}"
            )
        self._check_alive(call)

    def destroy(self) -> None:
        self._unusable, self._internal = "destroyed", None
