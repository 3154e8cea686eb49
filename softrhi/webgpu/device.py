"""The device. Each object reads its own descriptor."""

from typing import Any, NoReturn

import wgpu

import softrhi as rhi
from softrhi.webgpu.bind_group import GPUBindGroup
from softrhi.webgpu.buffer import GPUBuffer
from softrhi.webgpu.bundle import GPURenderBundleEncoder
from softrhi.webgpu.capabilities import feature_for
from softrhi.webgpu.command_encoder import GPUCommandEncoder
from softrhi.webgpu.descriptors import choice
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError
from softrhi.webgpu.layouts import GPUBindGroupLayout, GPUPipelineLayout
from softrhi.webgpu.objects import Resource, resolved
from softrhi.webgpu.pipeline import GPURenderPipeline
from softrhi.webgpu.queries import GPUQuerySet
from softrhi.webgpu.queue import GPUQueue
from softrhi.webgpu.sampler import GPUSampler
from softrhi.webgpu.shader import GPUShaderModule
from softrhi.webgpu.texture import GPUTexture

_TEXTURE_FORMATS = list(wgpu.TextureFormat)


class GPUDevice(wgpu.GPUDevice, Resource):
    _internal: rhi.Device

    def __init__(
        self,
        adapter: wgpu.GPUAdapter,
        label: str,
        features: set[str],
        limits: dict[str, int],
        queue_label: str,
    ) -> None:
        device, queue = adapter._internal or rhi.Device(), GPUQueue(queue_label)
        super().__init__(label, device, adapter, features, limits, queue)
        self._warnings: set[str] = set()

    def _require(self, what: str, feature: str) -> None:
        if feature not in self._features:
            raise GPUValidationError(f"{what} needs {feature!r} in the device's required_features")

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            wgpu.logger.warning(message)

    def _format(self, what: str, given: object) -> str:
        format = choice(what, given, _TEXTURE_FORMATS)
        if format not in rhi.FORMATS:
            raise UnsupportedError(what, f"the format {format}")
        if feature := feature_for(format):
            self._require(f"{what} {format}", feature)
        return format

    def create_buffer(self, **descriptor: Any) -> GPUBuffer:
        return GPUBuffer(self, **descriptor)

    def create_texture(self, **descriptor: Any) -> GPUTexture:
        return GPUTexture(self, **descriptor)

    def create_sampler(self, **descriptor: Any) -> GPUSampler:
        return GPUSampler(self, **descriptor)

    def create_bind_group_layout(self, **descriptor: Any) -> GPUBindGroupLayout:
        return GPUBindGroupLayout.described(self, **descriptor)

    def create_bind_group(self, **descriptor: Any) -> GPUBindGroup:
        return GPUBindGroup(self, **descriptor)

    def create_pipeline_layout(self, **descriptor: Any) -> GPUPipelineLayout:
        return GPUPipelineLayout(self, **descriptor)

    def create_shader_module(self, **descriptor: Any) -> GPUShaderModule:
        return GPUShaderModule(self, **descriptor)

    def create_render_pipeline(self, **descriptor: Any) -> GPURenderPipeline:
        return GPURenderPipeline(self, **descriptor)

    def create_render_pipeline_async(
        self, **descriptor: Any
    ) -> wgpu.GPUPromise[wgpu.GPURenderPipeline]:
        return resolved("create_render_pipeline", GPURenderPipeline(self, **descriptor))

    def create_compute_pipeline(self, **descriptor: Any) -> NoReturn:
        raise UnsupportedError("create_compute_pipeline", "compute shaders")

    create_compute_pipeline_async = create_compute_pipeline

    def create_command_encoder(self, *, label: str = "") -> GPUCommandEncoder:
        return GPUCommandEncoder(self, label)

    def create_render_bundle_encoder(self, **descriptor: Any) -> GPURenderBundleEncoder:
        return GPURenderBundleEncoder(self, **descriptor)

    def create_query_set(self, **descriptor: Any) -> GPUQuerySet:
        return GPUQuerySet(self, **descriptor)

    def destroy(self) -> None:
        self._unusable = "destroyed"

    def _poll(self, block: bool = False) -> None:
        """Programs call these two of wgpu-native's to wait for work. Ours is always done."""

    _poll_wait = _poll
