"""Samplers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import wgpu

import softrhi as rhi
from softrhi.webgpu.descriptors import Members, choice, whole
from softrhi.webgpu.errors import GPUValidationError, translating
from softrhi.webgpu.objects import DeviceObject

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_FILTERS = ("mag_filter", "min_filter", "mipmap_filter")
_SAMPLER = Members(
    "create_sampler",
    **dict.fromkeys(("address_mode_u", "address_mode_v", "address_mode_w"), "clamp-to-edge"),
    **dict.fromkeys(_FILTERS, "nearest"),
    lod_min_clamp=0,
    lod_max_clamp=32,
    compare=None,
    max_anisotropy=1,
)
_MAX_ANISOTROPY = 16


class GPUSampler(wgpu.GPUSampler, DeviceObject):
    _internal: rhi.SamplerState

    def __init__(self, device: GPUDevice, *, label: str = "", **descriptor: Any) -> None:
        given = vars(_SAMPLER(descriptor))
        filters = {choice(f"create_sampler: {k}", given[k], [*wgpu.FilterMode]) for k in _FILTERS}
        anisotropy = whole("create_sampler: max_anisotropy", given["max_anisotropy"], low=1)
        if anisotropy > 1 and "nearest" in filters:
            raise GPUValidationError("create_sampler: max_anisotropy needs all filters linear")
        given["max_anisotropy"] = min(anisotropy, _MAX_ANISOTROPY)
        given["compare"] = given["compare"] or None
        with translating("create_sampler"):
            # Golden images of wgpu-py programs come from lavapipe, which filters in 8 bits.
            super().__init__(label, rhi.SamplerState(**given, round_to_codes=True), device)
        self._is_filtering = "linear" in filters
