"""Render pipelines. All that can be checked without a pass is checked here, once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import wgpu

import softrhi as rhi
from softrhi.webgpu import states
from softrhi.webgpu.bind_group import Demand
from softrhi.webgpu.capabilities import aspects_of, scalar_type
from softrhi.webgpu.descriptors import REQUIRED, Members, choice, listed, whole
from softrhi.webgpu.errors import GPUValidationError, translating
from softrhi.webgpu.layouts import GPUBindGroupLayout, GPUPipelineLayout
from softrhi.webgpu.objects import DeviceObject
from softrhi.webgpu.shader import GPUShaderModule
from softrhi.webgpu.states import CALL, Formats
from softrhi.webgpu.vertex_layout import VertexLayout

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

_STAGE = {"module": REQUIRED, "entry_point": None, "constants": None}
_VERTEX = Members("VertexState", **_STAGE, buffers=())
_FRAGMENT = Members("FragmentState", **_STAGE, targets=REQUIRED)


class _Stage:
    def __init__(self, pipeline: GPURenderPipeline, stage: str, given: Any) -> None:
        self.module = pipeline._sibling(f"{CALL}: module", given.module, GPUShaderModule)
        self.entry_point = self.module._entry_point(stage, given.entry_point)
        self.prefix = ""  # of its variables' names in a draw
        self._constants = given.constants

    def shader(self, **options: Any) -> Any:
        stage, name = self.entry_point.stage, self.entry_point.name
        return self.module._internal.shader(
            stage, name, self._constants, prefix=self.prefix, **options
        )


class GPURenderPipeline(wgpu.GPURenderPipeline, DeviceObject):
    _internal: rhi.Pipeline

    @translating(CALL)
    def __init__(
        self,
        device: GPUDevice,
        *,
        label: str = "",
        layout: object,
        vertex: Any,
        primitive: Any = None,
        depth_stencil: Any = None,
        multisample: Any = None,
        fragment: Any = None,
    ) -> None:
        super().__init__(label, None, device)
        vertex, primitive = _VERTEX(vertex), states.PRIMITIVE(primitive)
        depth_stencil = states.DEPTH_STENCIL(depth_stencil) if depth_stencil else None
        multisample = states.MULTISAMPLE(multisample)
        stages, targets = [_Stage(self, "vertex", vertex)], []
        if fragment is not None:
            stages.append(_Stage(self, "fragment", fragment := _FRAGMENT(fragment)))
            given = listed(f"{CALL}: targets", fragment.targets)
            targets = [
                None if each is None else states.color_target(device, each) for each in given
            ]
            if stages[0].module is not stages[1].module:
                stages[1].prefix = "fragment."
        self._set_layout(layout, stages)
        colors, samples = [each and each[0] for each in targets], multisample.count
        depth = depth_stencil and depth_stencil.format
        self._formats = Formats.checked(device, CALL, colors, depth, samples)
        self._vertex_layout = VertexLayout(device, vertex.buffers, stages[0].entry_point)
        self._strip_index_format = _strip_index_format(primitive)

        covers = bool(multisample.alpha_to_coverage_enabled)
        blends = {location: each[1] for location, each in enumerate(targets) if each}
        self._internal = device._internal.create_pipeline(
            stages[0].shader(),
            fragment and stages[1].shader(targets=self._outputs(stages[1], blends, covers)),
            blend=rhi.BlendState(blends.values(), alpha_to_coverage=covers),
            depth_stencil=depth_stencil and states.depth_stencil_state(depth_stencil),
            rasterizer=states.rasterizer_state(device, primitive, depth_stencil),
            topology=primitive.topology,
            sample_mask=whole(f"{CALL}: mask", multisample.mask),
        )
        self._writes = states.written_aspects(self._internal) if depth_stencil else set()

    def _set_layout(self, layout: object, stages: list[_Stage]) -> None:
        if isinstance(layout, str) and layout == "auto":
            layout = GPUPipelineLayout.automatic(self._device, [s.entry_point for s in stages])
        self._layout = self._sibling(f'{CALL}: layout, unless "auto",', layout, GPUPipelineLayout)
        demands = [Demand(index, group) for index, group in enumerate(self._layout._groups)]
        self._immediates: list[str] = []
        for stage in stages:
            self._layout._check_fit(stage.entry_point)
            for binding in stage.entry_point.bindings:
                if binding.kind == "immediate":
                    self._immediates.append(stage.prefix + binding.name)
                else:
                    demands[binding.group].variables[stage.prefix + binding.name] = binding
        self._demands = [demand for demand in demands if demand.layout._slots]

    def _outputs(
        self, stage: _Stage, blends: dict[int, rhi.TargetBlend], covers: bool
    ) -> list[int | None]:
        """The location that each target takes. An output that nothing uses is never computed."""
        entry_point, depth = stage.entry_point, self._formats.depth_stencil
        if "frag_depth" in entry_point.builtins and "depth" not in aspects_of(depth):
            raise GPUValidationError(
                f"{CALL}: `{entry_point.name}` writes a depth, but has no target for it"
            )
        used = set()
        for output in entry_point.outputs:
            if output.location not in blends:
                continue
            format = rhi.FORMATS[self._formats.colors[output.location] or ""]
            if output.type != scalar_type(format.name) or output.components < format.channels:
                raise GPUValidationError(
                    f"{CALL}: target {output.location} is {format.name}, but `{entry_point.name}` "
                    f"gives it {output.components} {output.type}"
                )
            if blends[output.location].write_mask or (covers and output.location == 0):
                used.add(output.location)
        return [location if location in used else None for location in blends]

    def get_bind_group_layout(self, index: int) -> GPUBindGroupLayout:
        groups = self._layout._groups
        if whole("get_bind_group_layout: index", index) >= len(groups):
            raise GPUValidationError(f"get_bind_group_layout: {self} has {len(groups)} group(s)")
        return groups[index]


def _strip_index_format(primitive: Any) -> str | None:
    topology = choice(f"{CALL}: topology", primitive.topology, [*wgpu.PrimitiveTopology])
    if not primitive.strip_index_format:
        return None
    if not topology.endswith("strip"):
        raise GPUValidationError(f"{CALL}: a {topology} takes no strip_index_format")
    return choice(f"{CALL}: strip_index_format", primitive.strip_index_format, [*wgpu.IndexFormat])
