"""Draws frames through wgpu-py on Vulkan, for lavapipe and SwiftShader."""

import logging
from functools import cache

import numpy as np
import wgpu
from wgpu.backends.wgpu_native import extras

import softrhi as rhi
from benchmarks.peers import Lacks
from benchmarks.peers.shading import SHADERS, mip_levels
from softrhi.bench.work import Job, Picture

_FEATURES = {
    *("depth32float-stencil8", "dual-source-blending", "float32-blendable", "polygon-mode-line"),
    *("rg11b10ufloat-renderable", "shader-early-depth-test", "texture-format16bit-norm"),
    "texture-adapter-specific-format-features",
}

logging.getLogger("wgpu").setLevel(logging.ERROR)
adapter = wgpu.gpu.request_adapter_sync()
device = adapter.request_device_sync(
    required_features=sorted(_FEATURES & adapter.features),
    required_limits={"max-color-attachment-bytes-per-sample": 128},
)
version = f"{adapter.info['device']} {adapter.info['description']}, wgpu-py {wgpu.__version__}"


def _require(frame, draw):
    targets = draw.blend.targets[: len(frame.targets)]
    factors = {part for target in targets for part in (target.src, target.dst)}
    absent = {
        "sorting fragments by depth": frame.order == "depth",
        "logic and advanced ops (WebGPU)": not all(target.op.is_basic for target in targets),
        "constant alpha (WebGPU)": any(factor.endswith("constant-alpha") for factor in factors),
        "dual-source blending": targets[0].dual_source
        and "dual-source-blending" not in device.features,
        "conservative rasterization": draw.rasterizer.conservative,
        "blending snorm formats (wgpu)": any("snorm" in target.format for target in frame.targets),
        "depth clamp (wgpu-py)": draw.rasterizer.depth_clamp,
    }
    for feature, needed in absent.items():
        if needed:
            raise Lacks(feature)


@cache
def _module(name, has_depth):
    shader = SHADERS[name]
    varyings = list(shader.varyings.items())
    outputs = [
        (f"@location({n})", "vec4f" if kind == "vec4" else kind, value)
        for n, (kind, value) in enumerate(zip(shader.types, shader.outputs, strict=True))
    ]
    if shader.second_source:
        sources = enumerate((*shader.outputs, shader.second_source))
        outputs = [(f"@location(0) @blend_src({n})", "vec4f", value) for n, value in sources]
    if shader.depth:
        outputs.append(("@builtin(frag_depth)", "f32", shader.depth))
    rate = "@interpolate(perspective, sample)" * shader.per_sample
    inputs = [f"@location({at}) {name}: vec{n}f" for at, (name, n) in enumerate(varyings, 1)]
    # SwiftShader tests depth before shading only when it is told to.
    early = has_depth and not (shader.depth or shader.discard_if)
    code = f"""
        {"enable dual_source_blending;" if shader.second_source else ""}
        alias uvec4 = vec4u;
        alias ivec4 = vec4i;
        @group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var filtering: sampler;
        @group(0) @binding(2) var depths: texture_depth_2d;
        @group(0) @binding(3) var comparing: sampler_comparison;
        fn look_up(uv: vec2f) -> vec4f {{ return textureSample(image, filtering, uv); }}
        fn compare(uv: vec2f, depth: f32) -> f32 {{
            return textureSampleCompare(depths, comparing, uv, depth);
        }}
        {shader.wgsl}
        struct Varyings {{
            @builtin(position) position: vec4f, {"".join(f"{rate} {field}," for field in inputs)}
        }}
        struct Outputs {{
            {"".join(f"{at} out{n}: {kind}," for n, (at, kind, _) in enumerate(outputs))}
        }}
        @vertex fn forward(@location(0) position: vec4f, {", ".join(inputs)}) -> Varyings {{
            return Varyings(position, {", ".join(shader.varyings)});
        }}
        @fragment {"@early_depth_test(force)" * early} fn shade(
            {"@builtin(position) position: vec4f," * bool(shader.discard_if)}
            {"".join(f"{rate} {field}," for field in inputs)}
        ) -> Outputs {{
            {"let pixel = vec2i(position.xy);" * bool(shader.discard_if)}
            {f"if {shader.discard_if} {{ discard; }}" if shader.discard_if else ""}
            return Outputs({", ".join(value for *_, value in outputs)});
        }}"""
    return device.create_shader_module(code=code)


def _component(op, src, dst):
    src, dst = (factor.replace("constant-alpha", "constant") for factor in (src, dst))
    return {"operation": str(op), "src_factor": src, "dst_factor": dst}


def _color_target(format, blend):
    blends = blend.enabled and not rhi.FORMATS[format].is_integer
    equations = {"color": _component(*blend.color), "alpha": _component(*blend.alpha)}
    return {
        "format": format,
        "blend": equations if blends else None,
        "write_mask": sum(1 << "rgba".index(channel) for channel in blend.write_mask),
    }


def _depth_stencil(format, tests, rasterizer):
    return {
        "format": format,
        "depth_write_enabled": tests.depth_write,
        "depth_compare": str(tests.depth_compare.literal(reversed_z=False)),
        "stencil_front": {name: str(value) for name, value in vars(tests.stencil_front).items()},
        "stencil_back": {name: str(value) for name, value in vars(tests.stencil_back).items()},
        "stencil_read_mask": tests.stencil_read_mask,
        "stencil_write_mask": tests.stencil_write_mask,
        "depth_bias": int(rasterizer.depth_bias),
        "depth_bias_slope_scale": rasterizer.depth_bias_slope_scale,
        "depth_bias_clamp": rasterizer.depth_bias_clamp,
    }


def _streams(draw):
    return [draw.mesh.attributes[name] for name in ("position", *SHADERS[draw.shader].varyings)]


def _pipeline(frame, draw):
    _require(frame, draw)
    module = _module(draw.shader, bool(frame.depth_format))
    buffers = [
        {
            "array_stride": array.strides[0],
            "attributes": [
                {"format": f"float32x{array.shape[1]}", "offset": 0, "shader_location": location}
            ],
        }
        for location, array in enumerate(_streams(draw))
    ]
    blends = zip(frame.targets, draw.blend.targets, strict=False)
    return device.create_render_pipeline(
        layout="auto",
        vertex={"module": module, "buffers": buffers},
        primitive={
            "topology": draw.mesh.topology,
            "strip_index_format": "uint32" if draw.mesh.topology.endswith("strip") else 0,
            "front_face": str(draw.rasterizer.front_face),
            "cull_mode": str(draw.rasterizer.cull),
            "polygon_mode": "Line" if draw.rasterizer.fill == "wireframe" else "Fill",
        },
        depth_stencil=frame.depth_format
        and _depth_stencil(frame.depth_format, draw.depth_stencil, draw.rasterizer),
        multisample={
            "count": frame.samples,
            "mask": draw.sample_mask,
            "alpha_to_coverage_enabled": draw.blend.alpha_to_coverage,
        },
        fragment={
            "module": module,
            "targets": [_color_target(target.format, blend) for target, blend in blends],
        },
    )


def _bind_group(pipeline, texture):
    levels, state = mip_levels(texture), texture.sampler
    image = device.create_texture(
        size=(*levels[0].shape[1::-1], 1),
        mip_level_count=len(levels),
        format=texture.format,
        usage="TEXTURE_BINDING|COPY_DST",
    )
    for level, texels in enumerate(levels):
        device.queue.write_texture(
            {"texture": image, "mip_level": level},
            texels,
            {"bytes_per_row": texels.strides[0]},
            (*texels.shape[1::-1], 1),
        )
    modes = "mag_filter", "min_filter", "mipmap_filter", "address_mode_u", "address_mode_v"
    sampler = device.create_sampler(
        **{mode: str(getattr(state, mode)) for mode in modes},
        max_anisotropy=state.max_anisotropy,
        compare=state.compare and str(state.compare),
    )
    resources = enumerate((image.create_view(), sampler), 2 if state.compare else 0)
    return device.create_bind_group(
        layout=pipeline.get_bind_group_layout(0),
        entries=[{"binding": binding, "resource": resource} for binding, resource in resources],
    )


def _upload(draw, pipeline):
    """A function that records the draw's calls."""
    upload = device.create_buffer_with_data
    streams = [upload(data=array, usage="VERTEX") for array in _streams(draw)]
    indices = upload(data=draw.mesh.indices, usage="INDEX")
    group = draw.texture and _bind_group(pipeline, draw.texture)
    ranges = draw.ranges
    records = np.array([(count, 1, first, 0, 0) for first, count in ranges], np.uint32)
    indirect = upload(data=records, usage="INDIRECT")

    def record(commands):
        for slot, stream in enumerate(streams):
            commands.set_vertex_buffer(slot, stream)
        commands.set_index_buffer(indices, "uint32")
        if group:
            commands.set_bind_group(0, group)
        if draw.depth_stencil.uses_stencil:
            commands.set_stencil_reference(draw.depth_stencil.stencil_reference)
        if draw.multi_draw:
            extras.multi_draw_indexed_indirect(commands, indirect, count=len(ranges))
        else:
            for first, count in ranges:
                commands.draw_indexed(count, 1, first)

    return record


def _unpack(format, rows, width):
    """From rows of bytes in the GPU's layout to the codes that `read()` gives."""
    if len(set(format.bits)) == 1:
        codes = rows.view(format.dtype)[:, : width * format.channels].reshape(len(rows), width, -1)
        return codes[..., [2, 1, 0, 3]] if format.name.startswith("bgra") else codes
    bits = np.array(format.bits)
    fields = rows.view(np.uint32)[:, :width, None] >> (bits.cumsum() - bits) & (1 << bits) - 1
    if format.dtype == np.float16:  # a small float is the top of a float16 without its sign
        return (fields << 15 - bits).astype(np.uint16).view(np.float16)
    return fields.astype(format.dtype)


class _UploadedFrame:
    def __init__(self, frame):
        self._frame = frame
        self._resolved = [self._image(target.format, 1) for target in frame.targets]
        self._pass = {"color_attachments": list(self._color_attachments())}
        if frame.depth_format:
            stencil = {"stencil_load_op": "clear", "stencil_store_op": "discard"}
            self._pass["depth_stencil_attachment"] = {
                "view": self._image(frame.depth_format, frame.samples).create_view(),
                "depth_clear_value": frame.clear_depth,
                "depth_load_op": "clear",
                "depth_store_op": "discard",
            } | (stencil if rhi.FORMATS[frame.depth_format].stencil else {})
        if frame.occlusion_query:
            self._pass["occlusion_query_set"] = device.create_query_set(type="occlusion", count=1)
            self._count = device.create_buffer(size=8, usage="QUERY_RESOLVE|COPY_SRC")
        self._pipelines = [_pipeline(frame, draw) for draw in frame.draws]
        self._draws = list(map(_upload, frame.draws, self._pipelines))
        self._unseen = frame.unseen_draws()
        self._staging = [
            device.create_buffer(size=_pitch(image) * image.height, usage="COPY_DST|MAP_READ")
            for image in self._resolved
        ]

    def _image(self, format, samples):
        try:
            return device.create_texture(
                size=(*self._frame.size, 1),
                format=format,
                sample_count=samples,
                usage="RENDER_ATTACHMENT|COPY_SRC",
            )
        except wgpu.GPUValidationError:
            raise Lacks(f"rendering to {format} at {samples}x") from None

    def _color_attachments(self):
        samples = self._frame.samples
        for target, image in zip(self._frame.targets, self._resolved, strict=True):
            attachment = {"clear_value": target.clear, "load_op": "clear"}
            if samples == 1:
                yield attachment | {"view": image.create_view(), "store_op": "store"}
            else:
                view = self._image(target.format, samples).create_view()
                resolve = {"resolve_target": image.create_view(), "store_op": "discard"}
                yield attachment | {"view": view} | resolve

    def run(self):
        frame = self._frame
        if frame.unseen_blend:
            self._pipelines = [_pipeline(frame, draw) for draw in next(self._unseen)]
        encoder = device.create_command_encoder()
        commands = encoder.begin_render_pass(**self._pass)
        if frame.viewport:
            commands.set_viewport(*frame.viewport)
        if frame.scissor:
            commands.set_scissor_rect(*frame.scissor)
        if frame.blend_constant or frame.unseen_blend:
            commands.set_blend_constant(frame.blend_constant or (0, 0, 0, 0))
        if frame.occlusion_query:
            commands.begin_occlusion_query(0)
        for pipeline, record in zip(self._pipelines, self._draws, strict=True):
            commands.set_pipeline(pipeline)
            record(commands)
        if frame.occlusion_query:
            commands.end_occlusion_query()
        commands.end()
        if frame.occlusion_query:
            encoder.resolve_query_set(self._pass["occlusion_query_set"], 0, 1, self._count, 0)
        if frame.read_back:
            self._read(encoder)
        else:
            device.queue.submit([encoder.finish()])
            device._poll_wait()  # the public wait adds a round trip through a polling thread
        if frame.occlusion_query:
            self._passed = np.frombuffer(device.queue.read_buffer(self._count), np.uint64)

    def _read(self, encoder):
        pairs = list(zip(self._resolved, self._staging, strict=True))
        for image, buffer in pairs:
            layout = {"buffer": buffer, "bytes_per_row": _pitch(image)}
            encoder.copy_texture_to_buffer({"texture": image}, layout, image.size)
        device.queue.submit([encoder.finish()])
        pictures = {}
        for n, (image, buffer) in enumerate(pairs):
            buffer.map_sync("READ")
            rows = np.frombuffer(buffer.read_mapped(), np.uint8).reshape(image.height, -1)
            buffer.unmap()
            codes = _unpack(rhi.FORMATS[image.format], rows, image.width)
            pictures[f"color{n}"] = Picture(image.format, codes)
        return pictures

    def pictures(self):
        pictures = self._read(device.create_command_encoder())
        if self._frame.occlusion_query:
            pictures["occlusion"] = Picture("r32uint", self._passed.reshape(1, 1, 1))
        return pictures


def _pitch(image):
    """Bytes in a row of a copy, which WebGPU rounds up to 256."""
    return -(-image.width * sum(rhi.FORMATS[image.format].bits) // (8 * 256)) * 256


def prepare(frame):
    uploaded = _UploadedFrame(frame)
    return Job(uploaded.run, uploaded.pictures)
