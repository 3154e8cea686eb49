"""The entry point and the adapter."""

from collections.abc import Iterable, Mapping
from importlib.metadata import version
from typing import Any, NoReturn

import wgpu

import softrhi as rhi
from softrhi.webgpu.capabilities import FEATURES, LIMITS
from softrhi.webgpu.descriptors import Members, choice, hyphenated, listed, whole
from softrhi.webgpu.device import GPUDevice
from softrhi.webgpu.errors import UnsupportedError, WrongTypeError
from softrhi.webgpu.objects import resolved

_QUEUE = Members("QueueDescriptor", label="")


def check_device(device: rhi.Device | None) -> None:
    if device is not None and (not isinstance(device, rhi.Device) or device.reversed_z):
        raise WrongTypeError(f"the back end draws on a Device without reversed_z, not {device!r}")


class GPUAdapter(wgpu.GPUAdapter):
    def __init__(self, device: rhi.Device | None) -> None:
        info = wgpu.GPUAdapterInfo(
            vendor="softrhi",
            architecture="",
            device="softrhi",
            description=f"softrhi {version('softrhi')}",
            stackgroup_min_size=0,  # so wgpu-py spells the sizes of a subgroup
            stackgroup_max_size=0,
            vendor_id=0,
            device_id=0,
            adapter_type="CPU",
            backend_type="softrhi",
        )
        super().__init__(device, set(FEATURES), dict(LIMITS), info)
        check_device(device)

    def request_device_async(
        self,
        *,
        label: str = "",
        required_features: Iterable[str] = (),
        required_limits: Mapping[str, int | None] | None = None,
        default_queue: object = None,
    ) -> wgpu.GPUPromise[wgpu.GPUDevice]:
        names = listed("request_device: required_features", required_features)
        features, limits = set(map(hyphenated, names)), dict(LIMITS)
        if not isinstance(required_limits or {}, Mapping):
            raise WrongTypeError("request_device: required_limits must be a dict")
        if missing := features - FEATURES:
            raise UnsupportedError("request_device", f"the feature {min(missing)!r}")
        for name, value in (required_limits or {}).items():
            name = choice("request_device: a limit", hyphenated(name), LIMITS)
            # Programs copy whole tables of limits. Those of what softrhi lacks stay 0.
            if value is not None and LIMITS[name]:
                low, high = (LIMITS[name], 256) if name.startswith("min") else (0, LIMITS[name])
                limits[name] = whole(f"request_device: {name}", value, high, low=low)
        device = GPUDevice(self, label, features, limits, _QUEUE(default_queue).label)
        return resolved("request_device", device)


class GPU(wgpu.GPU):
    """The inherited `_sync` methods would ask wgpu-native, so these are all overridden."""

    def __init__(self, device: rhi.Device | None) -> None:
        check_device(device)
        self._device = device

    def request_adapter_sync(self, **options: Any) -> wgpu.GPUAdapter:
        return GPUAdapter(self._device)

    def request_adapter_async(self, **options: Any) -> wgpu.GPUPromise[wgpu.GPUAdapter]:
        return resolved("request_adapter", self.request_adapter_sync())

    def enumerate_adapters_sync(self) -> list[wgpu.GPUAdapter]:
        return [self.request_adapter_sync()]

    def enumerate_adapters_async(self) -> wgpu.GPUPromise[list[wgpu.GPUAdapter]]:
        return resolved("enumerate_adapters", self.enumerate_adapters_sync())

    def get_canvas_context(self, present_info: object) -> NoReturn:
        """Only a canvas that presents to a native surface comes here."""
        raise UnsupportedError(
            "get_canvas_context",
            'native window surfaces; use an offscreen canvas, or present_method="bitmap"',
        )
