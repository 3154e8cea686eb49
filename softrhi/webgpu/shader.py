"""Shader modules."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import wgpu

import softrhi as rhi
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError, WrongTypeError, translating
from softrhi.webgpu.objects import DeviceObject, resolved

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_CALL = "create_shader_module"


class GPUShaderModule(wgpu.GPUShaderModule, DeviceObject):
    def __init__(
        self, device: GPUDevice, *, label: str = "", code: object, compilation_hints: object = ()
    ) -> None:
        if isinstance(code, bytes):
            raise UnsupportedError(_CALL, "SPIR-V; give WGSL text")
        if not isinstance(code, str):
            raise WrongTypeError(f"{_CALL}: code must be WGSL text, not {type(code).__name__}")
        if code.lstrip().startswith("#version"):
            raise UnsupportedError(_CALL, "GLSL; give WGSL text")
        with translating(_CALL):
            super().__init__(label, rhi.wgsl(code, name=label or "<wgsl>"), device)

    def _entry_point(self, stage: str, name: str | None) -> Any:
        """Without a name, the stage's only one."""
        entry_points: Mapping[str, Any] = self._internal.entry_points
        names = [each.name for each in entry_points.values() if each.stage == stage]
        if name in names or (not name and len(names) == 1):
            return entry_points[name or names[0]]
        raise GPUValidationError(
            f"create_render_pipeline: entry_point is {name!r}, "
            f"but the {stage} entry points of {self} are {names}"
        )

    def get_compilation_info_async(self) -> wgpu.GPUPromise[Any]:
        """An empty list of messages, as on wgpu-native: errors are raised."""
        return resolved("get_compilation_info", [])
