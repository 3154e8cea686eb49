"""What all encoders have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from softrhi.webgpu.errors import WrongStateError
from softrhi.webgpu.objects import DeviceObject

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice


class Encoder(DeviceObject):
    def __init__(self, device: GPUDevice, label: str) -> None:
        super().__init__(label, None, device)
        self._steps: list[Callable[..., object]] = []
        self._closed = ""  # why it takes no commands now
        self._debug_groups: list[str] = []

    def _check_open(self, call: str) -> None:
        if self._closed:
            raise WrongStateError(f"{call}: {self} {self._closed}")

    def _close(self, call: str) -> None:
        self._check_open(call)
        if self._debug_groups:
            raise WrongStateError(f"{call}: the debug group {self._debug_groups[-1]!r} is open")
        self._closed = "has ended"

    def push_debug_group(self, group_label: str) -> None:
        self._check_open("push_debug_group")
        self._debug_groups.append(group_label)

    def pop_debug_group(self) -> None:
        self._check_open("pop_debug_group")
        if not self._debug_groups:
            raise WrongStateError(f"pop_debug_group: {self} has no open debug group")
        self._debug_groups.pop()

    def insert_debug_marker(self, marker_label: str) -> None:
        self._check_open("insert_debug_marker")
