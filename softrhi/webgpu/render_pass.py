"""Render passes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import wgpu

import softrhi as rhi
from softrhi.webgpu import descriptors
from softrhi.webgpu.attachments import CALL, Attachments
from softrhi.webgpu.bind_group import GPUBindGroup
from softrhi.webgpu.bundle import GPURenderBundle
from softrhi.webgpu.descriptors import listed, real, whole
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError, WrongStateError
from softrhi.webgpu.objects import Resource
from softrhi.webgpu.queries import GPUQuerySet
from softrhi.webgpu.render_commands import RenderCommands

if TYPE_CHECKING:
    from softrhi.webgpu.command_encoder import GPUCommandEncoder


class GPURenderPassEncoder(RenderCommands, wgpu.GPURenderPassEncoder):
    def __init__(
        self,
        encoder: GPUCommandEncoder,
        *,
        label: str = "",
        color_attachments: Sequence[object],
        depth_stencil_attachment: object = None,
        occlusion_query_set: object = None,
        timestamp_writes: object = None,
        max_draw_count: int = 0,
    ) -> None:
        if timestamp_writes is not None:
            raise UnsupportedError(CALL, "timestamp queries")
        self._attachments = targets = Attachments(
            encoder._device, color_attachments, depth_stencil_attachment
        )
        super().__init__(encoder._device, label, targets.formats, targets.read_only)
        self._encoder = encoder
        self._attached = {view._texture for view in targets.views.values()}
        self._query_set: GPUQuerySet | None = None
        self._query_indices: set[int] = set()
        self._open_query: ExitStack | None = None
        if occlusion_query_set is not None:
            self._query_set = self._sibling(
                f"{CALL}: occlusion_query_set", occlusion_query_set, GPUQuerySet
            )
            self._read.add(self._query_set)

    def _use(self, group: GPUBindGroup) -> None:
        for view in () if self._attached.isdisjoint(group._read) else group._views:
            is_written = view._aspect.removesuffix("-only") not in self._read_only
            if is_written and any(map(view._overlaps, self._attachments.views.values())):
                raise GPUValidationError(
                    f"set_bind_group: {group} samples {view._texture}, which the pass draws into"
                )
        self._used_groups.add(group)

    def _record(self, call: str, *arguments: object) -> None:
        self._check_open(call)
        self._steps.append(methodcaller(call, *arguments))

    def set_viewport(
        self, x: float, y: float, width: float, height: float, min_depth: float, max_depth: float
    ) -> None:
        given = [
            real("set_viewport: each argument", each)
            for each in (x, y, width, height, min_depth, max_depth)
        ]
        x, y, width, height, min_depth, max_depth = given
        side = self._device._limits["max-texture-dimension-2d"]
        if not (
            0 <= width <= side
            and 0 <= height <= side
            and -2 * side <= x <= 2 * side - 1 - width
            and -2 * side <= y <= 2 * side - 1 - height
        ):
            raise GPUValidationError(
                f"set_viewport: {given[:4]} needs sides up to {side}, and corners within double"
            )
        if not 0 <= min_depth <= max_depth <= 1:
            raise GPUValidationError(
                f"set_viewport: the depths {given[4:]} must rise within 0 to 1"
            )
        self._record("set_viewport", *given)

    def set_scissor_rect(self, x: int, y: int, width: int, height: int) -> None:
        given = [whole("set_scissor_rect: each argument", each) for each in (x, y, width, height)]
        size = self._attachments.size
        if given[0] + given[2] > size[0] or given[1] + given[3] > size[1]:
            raise GPUValidationError(
                f"set_scissor_rect: {given} is outside the attachments' {size}"
            )
        self._record("set_scissor", *given)

    def set_blend_constant(self, color: Any) -> None:
        self._record("set_blend_constant", descriptors.color(color))

    def set_stencil_reference(self, reference: int) -> None:
        self._record("set_stencil_reference", whole("set_stencil_reference: it", reference) & 0xFF)

    def execute_bundles(self, bundles: Iterable[object]) -> None:
        self._check_open("execute_bundles")
        for given in listed("execute_bundles: bundles", bundles):
            bundle = self._sibling("execute_bundles: each bundle", given, GPURenderBundle)
            self._check_fits("execute_bundles", bundle, bundle._formats, bundle._writes)
            for group in bundle._used_groups:
                self._use(group)
            self._read |= bundle._read
            self._steps += bundle._steps
        self._unbind()

    def begin_occlusion_query(self, query_index: int) -> None:
        call, query_set = "begin_occlusion_query", self._query_set
        self._check_open(call)
        if query_set is None:
            raise GPUValidationError(f"{call}: the pass has no occlusion_query_set")
        if self._open_query:
            raise WrongStateError(f"{call}: another query is still open")
        index = whole(f"{call}: query_index", query_index, query_set.count - 1)
        if index in self._query_indices:
            raise GPUValidationError(f"{call}: this pass has used query {index} already")
        self._query_indices.add(index)
        self._open_query = block = ExitStack()

        def begin(commands: rhi.Commands) -> None:
            query_set._results[index] = block.enter_context(commands.occlusion_query())

        self._steps.append(begin)

    def end_occlusion_query(self) -> None:
        self._check_open("end_occlusion_query")
        block, self._open_query = self._open_query, None
        if block is None:
            raise WrongStateError("end_occlusion_query: no query is open")
        self._steps.append(lambda commands: block.close())

    def end(self) -> None:
        if self._open_query:
            raise WrongStateError("end: an occlusion query is still open")
        self._close("end")
        written: set[Resource] = set()
        for group in self._used_groups:
            self._read |= group._read
            written |= group._written
        for buffer in written & self._read:
            raise GPUValidationError(
                f"end: {buffer} is writable storage, so the pass cannot also read it"
            )
        # Not `self`: a cycle through the encoder would keep a frame's textures until a collection.
        attachments, steps = self._attachments, self._steps

        def run() -> None:
            with attachments.drawing() as commands:
                for step in steps:
                    step(commands)

        self._encoder._closed = ""
        self._encoder._record(run, *self._read, *written, *self._attached)
