"""Render bundles. A pass repeats their steps, so they see its viewport and later writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import wgpu

from softrhi.webgpu.capabilities import aspects_of
from softrhi.webgpu.descriptors import listed, whole
from softrhi.webgpu.objects import DeviceObject
from softrhi.webgpu.render_commands import RenderCommands
from softrhi.webgpu.states import Formats

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice


class GPURenderBundleEncoder(RenderCommands, wgpu.GPURenderBundleEncoder):
    def __init__(
        self,
        device: GPUDevice,
        *,
        label: str = "",
        color_formats: Sequence[str | None],
        depth_stencil_format: str | None = None,
        sample_count: int = 1,
        depth_read_only: bool = False,
        stencil_read_only: bool = False,
    ) -> None:
        call = "create_render_bundle_encoder"
        samples = whole(f"{call}: sample_count", sample_count)
        colors = listed(f"{call}: color_formats", color_formats or ())
        formats = Formats.checked(device, call, colors, depth_stencil_format, samples)
        wishes = {"depth": depth_read_only, "stencil": stencil_read_only}
        super().__init__(device, label, formats, {aspect for aspect in wishes if wishes[aspect]})

    def finish(self, *, label: str = "") -> GPURenderBundle:
        self._close("finish")
        return GPURenderBundle(self, label)


class GPURenderBundle(wgpu.GPURenderBundle, DeviceObject):
    def __init__(self, encoder: GPURenderBundleEncoder, label: str) -> None:
        super().__init__(label, None, encoder._device)
        self._steps, self._formats = encoder._steps, encoder._formats
        self._used_groups, self._read = encoder._used_groups, encoder._read
        self._writes = set(aspects_of(self._formats.depth_stencil)) - encoder._read_only
