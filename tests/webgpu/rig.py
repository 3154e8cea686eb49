"""Short ways to say the usual things to any wgpu-py device."""

from contextlib import contextmanager

import numpy as np

SIZE = 16
FEATURES = [
    "immediates",
    "indirect-first-instance",
    "depth32float-stencil8",
    "dual-source-blending",
]
ATTACHMENT = "RENDER_ATTACHMENT | TEXTURE_BINDING | COPY_SRC | COPY_DST"
# One triangle over the whole target, at depth 0.5.
COVER = """
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1u) * 4.0 - 1.0, f32(i & 2u) * 2.0 - 1.0, 0.5, 1.0);
}
"""
WHITE = COVER + "@fragment fn white() -> @location(0) vec4f { return vec4f(1.0); }"
TINT = """
@group(0) @binding(0) var<uniform> tint: vec4f;
@fragment fn tinted() -> @location(0) vec4f { return tint; }
"""
FETCH = """
@group(0) @binding(0) var image: texture_2d<f32>;
@fragment fn fetch(@builtin(position) p: vec4f) -> @location(0) vec4f {
    return textureLoad(image, vec2i(p.xy), 0);
}
"""
POINTS = """
struct Out { @builtin(position) position: vec4f, @location(0) @interpolate(flat) color: vec4f }
@vertex fn place(@location(0) xy: vec2f, @location(1) color: vec4f) -> Out {
    return Out(vec4f(xy, 0.5, 1.0), color);
}
@fragment fn paint(v: Out) -> @location(0) vec4f { return v.color; }
"""


def vertex_layout(stride, format, location, offset=0, step_mode="vertex"):
    attribute = {"format": format, "offset": offset, "shader_location": location}
    return {"array_stride": stride, "step_mode": step_mode, "attributes": [attribute]}


POINT_BUFFERS = [vertex_layout(8, "float32x2", 0), vertex_layout(4, "unorm8x4", 1, 0, "instance")]


def color(view, clear=(0, 0, 0, 0), **members):
    load_op = "load" if clear is None else "clear"
    ops = {"load_op": load_op, "store_op": "store", "clear_value": clear or (0, 0, 0, 0)}
    return {"view": view} | ops | members


def depth(view, clear=1.0, **members):
    ops = {"depth_load_op": "load" if clear is None else "clear", "depth_store_op": "store"}
    return {"view": view, "depth_clear_value": clear} | ops | members


class Rig:
    def __init__(self, adapter):
        self.adapter = adapter
        self.device = adapter.request_device_sync(
            required_features=FEATURES, required_limits={"max-immediate-size": 64}
        )
        self.queue = self.device.queue

    def buffer(self, usage, data=bytes(1024)):
        return self.device.create_buffer_with_data(data=data, usage=usage)

    def texture(self, format="rgba8unorm", size=(SIZE, SIZE, 1), usage=ATTACHMENT, **members):
        return self.device.create_texture(size=size, format=format, usage=usage, **members)

    def view(self, *arguments, **members):
        return self.texture(*arguments, **members).create_view()

    def pipeline(self, code=WHITE, targets=("rgba8unorm",), buffers=(), constants=None, **members):
        module = self.device.create_shader_module(code=code)
        targets = [{"format": each} if isinstance(each, str) else each for each in targets]
        stages = {
            "vertex": {"module": module, "buffers": buffers},
            "fragment": {"module": module, "targets": targets, "constants": constants},
        }
        return self.device.create_render_pipeline(**{"layout": "auto"} | stages | members)

    def layout(self, visibility="FRAGMENT", **kind):
        entry = {"binding": 0, "visibility": visibility} | kind
        return self.device.create_bind_group_layout(entries=[entry])

    def layouts(self, *groups, **members):
        return self.device.create_pipeline_layout(bind_group_layouts=groups, **members)

    def group(self, layout, *resources):
        if hasattr(layout, "get_bind_group_layout"):
            layout = layout.get_bind_group_layout(0)
        entries = [{"binding": index, "resource": each} for index, each in enumerate(resources)]
        return self.device.create_bind_group(layout=layout, entries=entries)

    @contextmanager
    def encoding(self):
        yield (encoder := self.device.create_command_encoder())
        self.queue.submit([encoder.finish()])

    @contextmanager
    def drawing(self, colors=None, depth_stencil=None, pipeline=None, **members):
        with self.encoding() as encoder:
            commands = encoder.begin_render_pass(
                color_attachments=[color(self.view())] if colors is None else colors,
                depth_stencil_attachment=depth_stencil,
                **members,
            )
            if pipeline:
                commands.set_pipeline(pipeline)
            yield commands
            commands.end()

    def read(self, texture, texel_bytes=4, level=0, **members):
        width, height, layers = texture.size
        size = max(width >> level, 1), max(height >> level, 1), layers
        source = {"texture": texture, "mip_level": level} | members
        data = self.queue.read_texture(source, {"bytes_per_row": size[0] * texel_bytes}, size)
        return np.frombuffer(data, np.uint8).reshape(*size[::-1], texel_bytes)

    def write(self, texture, texels, **members):
        layers, height, width, texel_bytes = texels.shape
        layout = {"bytes_per_row": width * texel_bytes}
        self.queue.write_texture(
            {"texture": texture} | members, texels, layout, (width, height, layers)
        )
