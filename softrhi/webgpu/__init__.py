"""A back end for wgpu-py's render API. docs/webgpu.md is its manual.

Each class fills in the wgpu-py class of the same name, and keeps its softrhi object in `_internal`.
Input is checked at the call that brings it. Encoders record steps, and `queue.submit` runs them.
wgpu-py is an extra, so it loads at the first call.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import softrhi as rhi

if TYPE_CHECKING:
    import wgpu

__all__ = ["adapter", "device_of", "install", "is_installed"]


class MissingExtraError(rhi.Error, ImportError):
    def __init__(self) -> None:
        super().__init__(
            "the WebGPU back end needs wgpu-py: pip install 'wgpu==0.33.*' 'rendercanvas==3.1.*'"
        )


def _import_wgpu() -> None:
    try:
        import wgpu  # noqa: F401
    except ModuleNotFoundError:
        raise MissingExtraError from None


def install(device: rhi.Device | None = None) -> None:
    """Make softrhi the only back end of wgpu-py in this process. It draws on `device`, if given."""
    _import_wgpu()
    from softrhi.webgpu.registration import register

    register(device)


def is_installed() -> bool:
    """Whether every way of asking wgpu-py for an adapter leads to softrhi."""
    if "softrhi.webgpu.registration" not in sys.modules:
        return False
    from softrhi.webgpu.registration import is_registered

    return is_registered()


def adapter(device: rhi.Device | None = None) -> wgpu.GPUAdapter:
    """An adapter that leaves wgpu-py's own back end alone. It draws on `device`, if given."""
    _import_wgpu()
    from softrhi.webgpu.gpu import GPUAdapter

    return GPUAdapter(device)


def device_of(device: wgpu.GPUDevice) -> rhi.Device:
    """The softrhi device that a wgpu-py device draws on."""
    found = getattr(device, "_internal", None)
    if not isinstance(found, rhi.Device):
        raise rhi.ArgumentTypeError(f"device_of: {device!r} is not a GPUDevice of softrhi's")
    return found
