"""Does a scene's work with softrhi, as a user's program would."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

import softrhi as rhi
from softrhi.bench.shaders import SHADERS
from softrhi.bench.work import Blend, Composite, Draw, Frame, Job, Picture, Work


def prepare(device: rhi.Device, work: Work) -> Job:
    match work:
        case Frame():
            frame = _UploadedFrame(device, work)
            return Job(frame.run, frame.pictures, frame.samples)
        case Blend():
            out = work.destination.copy()
            return Job(
                lambda: rhi.blend(work.source, out, work.blend, out=out, device=device),
                lambda: {"color0": Picture("rgba8unorm", out)},
            )
        case Composite():

            def composite() -> Any:
                return rhi.composite(work.top, work.bottom, work.mode)

            return Job(composite, lambda: {"color0": Picture("rgba8unorm", composite())})


class _UploadedFrame:
    def __init__(self, device: rhi.Device, frame: Frame) -> None:
        self._device = device
        self._frame = frame
        self._colors = [self._target(target.format) for target in frame.targets]
        self._clear = [target.clear for target in frame.targets]
        self._depth = self._target(frame.depth_format) if frame.depth_format else None
        self._pipelines = [self._pipeline(draw) for draw in frame.draws]
        self._calls = [self._upload(draw) for draw in frame.draws]
        self._unseen = frame.unseen_draws()
        self._passed = 0
        if frame.replayed:
            self._recorded = device.command_list(self._colors, self._depth)
            with self._recorded as commands:
                self._draw(commands)

    def _target(self, format: str) -> rhi.RenderTarget:
        return self._device.create_render_target(*self._frame.size, format, self._frame.samples)

    def _pipeline(self, draw: Draw) -> rhi.Pipeline:
        return self._device.create_pipeline(
            *SHADERS[draw.shader],
            blend=draw.blend,
            depth_stencil=draw.depth_stencil if self._depth else None,
            rasterizer=draw.rasterizer,
            topology=draw.mesh.topology,
            sample_mask=draw.sample_mask,
        )

    def _upload(self, draw: Draw) -> list[tuple[Any, ...]]:
        """The arguments after the pipeline, for each call of `draw`."""
        device = self._device
        attributes = {name: device.create_buffer(a) for name, a in draw.mesh.attributes.items()}
        indices = device.create_buffer(draw.mesh.indices)
        uniforms = {}
        if texture := draw.texture:
            uniforms["image"] = device.create_texture(
                texture.texels, texture.format, texture.mipmaps, texture.sampler
            )
        ranges: Any = [np.transpose(draw.ranges)] if draw.multi_draw else draw.ranges
        return [(attributes, indices, uniforms, first, count) for first, count in ranges]

    def _draw(self, commands: rhi.Commands) -> None:
        for pipeline, calls in zip(self._pipelines, self._calls, strict=True):
            for attributes, indices, uniforms, first, count in calls:
                commands.draw(pipeline, attributes, indices, uniforms, first=first, count=count)

    def run(self) -> None:
        frame = self._frame
        if frame.unseen_blend:
            self._pipelines = [self._pipeline(draw) for draw in next(self._unseen)]
        with self._device.render_pass(
            self._colors,
            depth=self._depth,
            clear=self._clear,
            clear_depth=frame.clear_depth if self._depth else None,
            order=frame.order,
        ) as commands:
            if frame.viewport:
                commands.set_viewport(*frame.viewport)
            if frame.scissor:
                commands.set_scissor(*frame.scissor)
            if frame.blend_constant:
                commands.set_blend_constant(frame.blend_constant)
            with commands.occlusion_query() if frame.occlusion_query else nullcontext() as query:
                if frame.replayed:
                    commands.execute(self._recorded)
                else:
                    self._draw(commands)
        if query:
            self._passed = query.samples
        if frame.read_back or frame.samples > 1:  # reading is what resolves
            for target in self._colors:
                target.read()

    def pictures(self) -> dict[str, Picture]:
        pictures = {
            f"color{index}": Picture(target.format, np.atleast_3d(target.read()))
            for index, target in enumerate(self._colors)
        }
        if self._frame.occlusion_query:
            pictures["occlusion"] = Picture("r32uint", np.full((1, 1, 1), self._passed))
        return pictures

    def samples(self) -> dict[str, Picture]:
        def each(format: str, read: Callable[[int], Any]) -> Picture:
            planes = [np.atleast_3d(read(sample)) for sample in range(self._frame.samples)]
            return Picture(format, np.stack(planes))

        pictures = {f"color{n}": each(t.format, t.read) for n, t in enumerate(self._colors)}
        if depth := self._depth:
            format = rhi.FORMATS[depth.format]
            steps = np.float64(format.max_code(0) if format.is_normalized else 1)
            pictures["depth"] = each(depth.format, lambda sample: depth.read(sample) * steps)
            if format.stencil:
                pictures["stencil"] = each("r8uint", depth.read_stencil)
        return pictures
