"""Invalid uses of WebGPU: words that the error must hold, and a function of a rig."""

from tests.webgpu.rig import COVER, FETCH, POINT_BUFFERS, POINTS, TINT, color, depth, vertex_layout

DEPTH_WRITES = {"format": "depth32float", "depth_write_enabled": True}
ADD = {"color": {}, "alpha": {}}


def encoded(command):
    def run(rig):
        with rig.encoding() as encoder:
            command(rig, encoder)

    return run


def drawn(command, begin=lambda rig: ()):
    def run(rig):
        with rig.drawing(*begin(rig)) as commands:
            command(rig, commands)

    return run


def begun(attachments):
    return drawn(lambda rig, commands: None, attachments)


def with_pipeline(command, *arguments, **members):
    return drawn(command, lambda rig: (None, None, rig.pipeline(*arguments, **members)))


def with_vertices(command, **members):
    def bound(rig, commands):
        commands.set_vertex_buffer(0, rig.buffer("VERTEX", bytes(24)))
        commands.set_vertex_buffer(1, rig.buffer("VERTEX", bytes(4)))
        commands.set_index_buffer(rig.buffer("INDEX", bytes(8)), "uint16")
        command(rig, commands)

    return with_pipeline(bound, POINTS, buffers=POINT_BUFFERS, **members)


def dynamic(offsets):
    def bind(rig, commands):
        layout = rig.layout(buffer={"has_dynamic_offset": True})
        commands.set_bind_group(
            0, rig.group(layout, {"buffer": rig.buffer("UNIFORM"), "size": 16}), offsets
        )

    return drawn(bind)


def tinted(group):
    def draw(rig, commands):
        commands.set_pipeline(rig.pipeline(COVER + TINT, layout=rig.layouts(rig.layout(buffer={}))))
        commands.set_bind_group(0, group(rig))
        commands.draw(3)

    return drawn(draw)


def download(texture=lambda rig: rig.texture(), size=(16, 16, 1), **layout):
    def copy(rig, encoder):
        rows = {"buffer": rig.buffer("COPY_DST", bytes(4096)), "bytes_per_row": 256} | layout
        encoder.copy_texture_to_buffer({"texture": texture(rig)}, rows, size)

    return encoded(copy)


def feedback(rig):
    view, pipeline = rig.view(), rig.pipeline(COVER + FETCH)
    with rig.drawing([color(view)], None, pipeline) as commands:
        commands.set_bind_group(0, rig.group(pipeline, view))
        commands.draw(3)


def written_and_read(rig, commands):
    buffer = rig.buffer("STORAGE | VERTEX")
    commands.set_bind_group(0, rig.group(rig.layout(buffer={"type": "storage"}), buffer))
    commands.set_vertex_buffer(0, buffer)


def spoiled(spoil):
    def clear(rig, encoder):
        encoder.clear_buffer(buffer := rig.buffer("COPY_DST | MAP_READ"))
        spoil(buffer)

    return encoded(clear)


def after_bundles(rig, commands):
    commands.execute_bundles(
        [rig.device.create_render_bundle_encoder(color_formats=["rgba8unorm"]).finish()]
    )
    commands.draw(3)


def query_twice(rig):
    with rig.drawing(
        occlusion_query_set=rig.device.create_query_set(type="occlusion", count=2)
    ) as commands:
        for _ in range(2):
            commands.begin_occlusion_query(1)
            commands.end_occlusion_query()


MISTAKES = {
    "must not be empty": lambda r: r.device.create_buffer(size=4, usage=0),
    "mappable-primary-buffers": lambda r: r.buffer("MAP_READ | VERTEX"),
    "needs the usage COPY_DST": lambda r: r.queue.write_buffer(r.buffer("UNIFORM"), 0, b"1234"),
    "size must be a multiple of 4": lambda r: r.queue.write_buffer(r.buffer("COPY_DST"), 0, b"123"),
    "past the 1024": lambda r: r.queue.write_buffer(r.buffer("COPY_DST"), 1020, bytes(8)),
    "is mapped": spoiled(lambda buffer: buffer.map_sync("READ")),
    "is destroyed": spoiled(lambda buffer: buffer.destroy()),
    "the size of a 2d texture": lambda r: r.texture(size=(0, 4, 1)),
    "at most 5": lambda r: r.texture(mip_level_count=6),
    "sample_count must be": lambda r: r.texture(sample_count=3),
    "one layer and one level": lambda r: r.texture(sample_count=4, mip_level_count=2),
    "cannot have the usage": lambda r: r.texture("rgba8snorm"),
    "must be 2d": lambda r: r.texture("depth32float", dimension="3d"),
    "cannot be viewed as": lambda r: r.texture(view_formats=["r32float"]),
    "16bit-norm": lambda r: r.texture("r16unorm", usage="COPY_DST"),
    "view_formats": lambda r: r.texture().create_view(format="rgba8unorm-srgb"),
    "base_mip_level": lambda r: r.texture().create_view(base_mip_level=1, mip_level_count=1),
    "array_layer_count": lambda r: r.texture().create_view(dimension="cube"),
    "square": lambda r: r.texture(size=(4, 8, 6)).create_view(dimension="cube"),
    "the aspect": lambda r: r.texture().create_view(aspect="depth-only"),
    "all filters linear": lambda r: r.device.create_sampler(max_anisotropy=4),
    "lod_max_clamp": lambda r: r.device.create_sampler(lod_min_clamp=2, lod_max_clamp=1),
    "no member 'kind'": lambda r: r.layout(buffer={"kind": "uniform"}),
    "not filterable": lambda r: r.layout(texture={"multisampled": True}),
    "has the bindings": lambda r: r.group(r.layout(buffer={})),
    "needs the usage UNIFORM": lambda r: r.group(r.layout(buffer={}), r.buffer("STORAGE")),
    "offset must be a multiple": lambda r: r.group(
        r.layout(buffer={}), {"buffer": r.buffer("UNIFORM"), "offset": 4}
    ),
    "from 2048": lambda r: r.group(
        r.layout(buffer={"min_binding_size": 2048}), r.buffer("UNIFORM")
    ),
    "must be a GPUSampler": lambda r: r.group(r.layout(sampler={}), r.view()),
    "is comparison": lambda r: r.group(
        r.layout(sampler={}), r.device.create_sampler(compare="less")
    ),
    "sampled as unfilterable": lambda r: r.group(r.layout(texture={}), r.view("r32float")),
    "takes a 3d": lambda r: r.group(r.layout(texture={"view_dimension": "3d"}), r.view()),
    "line 1": lambda r: r.device.create_shader_module(code="fn f() { let x = y; }"),
    "entry points": lambda r: r.pipeline(COVER),
    "not in the pipeline's layout": lambda r: r.pipeline(COVER + TINT, layout=r.layouts()),
    "not visible": lambda r: r.pipeline(
        COVER + TINT, layout=r.layouts(r.layout("VERTEX", buffer={}))
    ),
    "but the layout has": lambda r: r.pipeline(
        COVER + TINT, layout=r.layouts(r.layout(sampler={}))
    ),
    "no vertex buffer has `color`": lambda r: r.pipeline(POINTS, buffers=POINT_BUFFERS[:1]),
    "past its stride": lambda r: r.pipeline(buffers=[vertex_layout(8, "float32x3", 0)]),
    "holds f32": lambda r: r.pipeline(
        POINTS, buffers=[POINT_BUFFERS[0], vertex_layout(4, "uint8x4", 1)]
    ),
    "gives it 4 f32": lambda r: r.pipeline(targets=["r32uint"]),
    "not blendable": lambda r: r.pipeline(targets=[{"format": "r32float", "blend": ADD}]),
    "both factors": lambda r: r.pipeline(
        targets=[{"format": "r8unorm", "blend": ADD | {"color": {"operation": "min"}}}]
    ),
    "not a renderable": lambda r: r.pipeline(targets=["depth32float"]),
    "takes no strip_index_format": lambda r: r.pipeline(primitive={"strip_index_format": "uint16"}),
    "takes no depth bias": lambda r: r.pipeline(
        primitive={"topology": "line-list"}, depth_stencil=DEPTH_WRITES | {"depth_bias": 2}
    ),
    "no stencil": lambda r: r.pipeline(
        depth_stencil=DEPTH_WRITES | {"stencil_front": {"pass_op": "zero"}}
    ),
    "needs a colour or depth-stencil attachment": begun(lambda r: ([],)),
    "one size": begun(lambda r: ([color(r.view())], depth(r.view("depth32float", (4, 4, 1))))),
    "attached twice": begun(lambda r: ([color(r.view())] * 2,)),
    "usage RENDER_ATTACHMENT": begun(lambda r: ([color(r.view(usage="COPY_SRC"))],)),
    "one level": begun(lambda r: ([color(r.view(mip_level_count=2))],)),
    "cannot resolve": begun(lambda r: ([color(r.view(), resolve_target=r.view())],)),
    "depth_clear_value": begun(lambda r: ([], depth(r.view("depth32float"), 2))),
    "no pipeline": drawn(lambda r, c: c.draw(3)),
    "draw: no pipeline": with_pipeline(after_bundles),
    "is for colour": drawn(lambda r, c: c.set_pipeline(r.pipeline(targets=["bgra8unorm"]))),
    "read-only": drawn(
        lambda r, c: c.set_pipeline(r.pipeline(depth_stencil=DEPTH_WRITES)),
        lambda r: (None, {"view": r.view("depth32float"), "depth_read_only": True}),
    ),
    "needs a bind group": with_pipeline(lambda r, c: c.draw(3), COVER + TINT),
    "lacks the layout": tinted(lambda r: r.group(r.layout(sampler={}), r.device.create_sampler())),
    "needs 16 bytes": tinted(lambda r: r.group(r.layout(buffer={}), r.buffer("UNIFORM", bytes(8)))),
    "takes 1 dynamic": dynamic([]),
    "dynamic offset must be a multiple": dynamic([4]),
    "dynamic offset must be from": dynamic([1024]),
    "needs a vertex buffer": with_pipeline(lambda r, c: c.draw(3), POINTS, buffers=POINT_BUFFERS),
    "vertex 3 is past": with_vertices(lambda r, c: c.draw(3, 1, 1)),
    "instance 1 is past": with_vertices(lambda r, c: c.draw(3, 2)),
    "index 5 is past": with_vertices(lambda r, c: c.draw_indexed(6)),
    "indices are uint16": with_vertices(
        lambda r, c: c.draw_indexed(3),
        primitive={"topology": "line-strip", "strip_index_format": "uint32"},
    ),
    "no index buffer": with_pipeline(lambda r, c: c.draw_indexed(3)),
    "usage INDIRECT": with_pipeline(lambda r, c: c.draw_indirect(r.buffer("VERTEX"), 0)),
    "outside the attachments": drawn(lambda r, c: c.set_scissor_rect(8, 0, 9, 1)),
    "the depths": drawn(lambda r, c: c.set_viewport(0, 0, 4, 4, 0, 2)),
    "which the pass draws into": feedback,
    "cannot also read": drawn(written_and_read),
    "no occlusion_query_set": drawn(lambda r, c: c.begin_occlusion_query(0)),
    "used query 1 already": query_twice,
    "debug group 'a' is open": drawn(lambda r, c: c.push_debug_group("a")),
    "no open debug group": encoded(lambda r, e: e.pop_debug_group()),
    "has not ended": encoded(lambda r, e: e.begin_render_pass(color_attachments=[color(r.view())])),
    "both the source": encoded(
        lambda r, e: e.copy_buffer_to_buffer(b := r.buffer("COPY_SRC | COPY_DST"), 0, b, 8, 4)
    ),
    "multiple of 256": download(bytes_per_row=64),
    "past the 4096": download(offset=256),
    "are outside": download(size=(17, 1, 1)),
    "is multisampled": download(lambda r: r.texture(sample_count=4)),
    "one aspect at a time": download(lambda r: r.texture("depth32float-stencil8")),
    "forbids": download(lambda r: r.texture("depth24plus")),
    "copied whole": download(lambda r: r.texture("depth32float"), (4, 4, 1)),
    "differ": encoded(
        lambda r, e: e.copy_texture_to_texture(
            {"texture": r.texture()}, {"texture": r.texture("r32uint")}, (1, 1, 1)
        )
    ),
    "the data has 8": lambda r: r.queue.write_texture(
        {"texture": r.texture()}, bytes(8), {"bytes_per_row": 12}, (3, 1, 1)
    ),
}

ABORT_NATIVE = {"is mapped", "is destroyed"}  # wgpu-native ends the process at a bad submit
