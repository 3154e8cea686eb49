"""Small valid programs. Each takes a rig, and gives bytes that hang on no rounding."""

import numpy as np
import wgpu

from tests.webgpu.rig import (
    COVER,
    FETCH,
    POINT_BUFFERS,
    POINTS,
    SIZE,
    TINT,
    WHITE,
    color,
    depth,
    vertex_layout,
)

PROGRAMS = {}
PALETTE = np.uint8([(255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (9, 99, 199, 255)])
QUADS = np.float32(
    [(x + i, y + j) for x, y in [(-1, -1), (0, 0), (-1, 0)] for j in (0, 1) for i in (0, 1)]
)


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def noise(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@program
def draws_see_buffers_as_they_are_at_submit(rig):
    pipeline, targets = rig.pipeline(COVER + TINT), [rig.texture(), rig.texture()]
    tint = rig.buffer("UNIFORM | COPY_DST", np.float32([1, 1, 1, 1]))
    encoder = rig.device.create_command_encoder()
    for target in targets:
        commands = encoder.begin_render_pass(color_attachments=[color(target.create_view())])
        commands.set_pipeline(pipeline)
        commands.set_bind_group(0, rig.group(pipeline, {"buffer": tint}))
        commands.draw(3)
        commands.end()
        encoder.copy_buffer_to_buffer(rig.buffer("COPY_SRC", np.float32([0, 1])), 0, tint, 4, 8)
    finished = encoder.finish()
    rig.queue.write_buffer(tint, 0, np.float32([0, 1, 0]))
    rig.queue.submit([finished])
    rig.queue.write_buffer(tint, 0, bytes(16))
    return [rig.read(target) for target in targets]


@program
def dynamic_offsets_and_scissors(rig):
    layout, target = rig.layout(buffer={"has_dynamic_offset": True}), rig.texture()
    tints = np.zeros((4, 64), np.float32)
    tints[:, :4] = PALETTE / 255
    group = rig.group(layout, {"buffer": rig.buffer("UNIFORM", tints), "offset": 256, "size": 16})
    pipeline = rig.pipeline(COVER + TINT, layout=rig.layouts(layout))
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        for index in range(3):
            commands.set_bind_group(0, group, [0, 256, 512], index, 1)
            commands.set_scissor_rect(3 * index, index, 5, 9)
            commands.draw(3)
    return [rig.read(target)]


def _quads(rig, draw, **primitive):
    pipeline = rig.pipeline(
        POINTS, buffers=POINT_BUFFERS, primitive={"topology": "triangle-strip"} | primitive
    )
    target, indices = rig.texture(), np.uint16([9, 9, 0, 1, 2, 3, 0xFFFF, 4, 5, 6, 7, 0])
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_vertex_buffer(0, rig.buffer("VERTEX", QUADS))
        commands.set_vertex_buffer(1, rig.buffer("VERTEX", PALETTE), 4)
        commands.set_index_buffer(rig.buffer("INDEX", indices), "uint16", 4)
        draw(commands)
    return rig.read(target)


@program
def direct_and_indirect_draws(rig):
    arguments = rig.buffer("INDIRECT", np.int32([4, 1, 8, 2, 4, 2, 5, -4, 1]))
    draws = [
        lambda commands: commands.draw(4, 2, 4, 1),
        lambda commands: commands.draw(0),
        lambda commands: commands.draw_indexed(9, 1, 0, 4, 2),
        lambda commands: commands.draw_indirect(arguments, 0),
        lambda commands: commands.draw_indexed_indirect(arguments, 16),
    ]
    return [_quads(rig, draw, strip_index_format="uint16") for draw in draws]


@program
def interleaved_and_constant_attributes(rig):
    layouts = [vertex_layout(16, "float32x2", 0, offset=8), vertex_layout(0, "unorm8x2", 1, 2)]
    pipeline = rig.pipeline(POINTS, buffers=layouts, primitive={"topology": "triangle-strip"})
    target = rig.texture()
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_vertex_buffer(0, rig.buffer("VERTEX", np.hstack([QUADS * 0, QUADS])))
        commands.set_vertex_buffer(1, rig.buffer("VERTEX", PALETTE[3]))
        commands.draw(4, 1, 8)
    return [rig.read(target)]


@program
def bundles_follow_the_pass_and_later_writes(rig):
    pipeline, target = rig.pipeline(COVER + TINT), rig.texture()
    tint = rig.buffer("UNIFORM | COPY_DST")
    encoder = rig.device.create_render_bundle_encoder(color_formats=["rgba8unorm"])
    encoder.set_pipeline(pipeline)
    encoder.set_bind_group(0, rig.group(pipeline, tint))
    encoder.draw(3)
    bundle = encoder.finish()
    for index, rgba in enumerate(PALETTE):
        rig.queue.write_buffer(tint, 0, np.float32(rgba / 255))
        with rig.drawing([color(target.create_view(), None)]) as commands:
            commands.set_viewport(4 * index, 2, 4, 8, 0, 1)
            commands.execute_bundles([bundle])
    return [rig.read(target)]


@program
def overrides_immediates_and_the_blend_constant(rig):
    code = """
    override red: f32 = 0.0; @id(7) override is_green = false;
    var<immediate> rest: vec2f;
    @fragment fn mixed() -> @location(0) vec4f { return vec4f(red, f32(is_green), rest); }
    """
    blend = {"color": {"src_factor": "constant"}, "alpha": {}}
    pipeline = rig.pipeline(
        COVER + code,
        [{"format": "rgba8unorm", "blend": blend, "write_mask": 0b0111}],
        constants={"red": 0.2, "7": True},
        layout=rig.layouts(immediate_size=8),
    )
    target = rig.texture()
    with rig.drawing([color(target.create_view(), (0, 0, 0, 0.4))], None, pipeline) as commands:
        commands.set_blend_constant({"r": 1, "g": 0.6, "b": 1, "a": 1})
        commands.set_immediates(0, np.float32([7, 0.8, 1]), 4, 8)
        commands.draw(3)
        commands.set_immediates(0, np.float32([0.4]), 0, 4)
        commands.set_scissor_rect(0, 0, 4, 4)
        commands.draw(3)
    return [rig.read(target)]


@program
def two_modules_use_one_name(rig):
    vertex = (
        COVER.replace("0.5, 1.0)", "0.5, tint.w)")
        + "@group(0) @binding(1) var<uniform> tint: vec4f;"
    )
    pipeline = rig.pipeline(TINT, vertex={"module": rig.device.create_shader_module(code=vertex)})
    buffers = [rig.buffer("UNIFORM", np.float32(v)) for v in [(0, 1, 0, 1), (1, 0, 0, 4)]]
    target = rig.texture()
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_bind_group(0, rig.group(pipeline, *buffers))
        commands.set_scissor_rect(0, 8, 7, 8)
        commands.draw(3)
    return [rig.read(target)]


@program
def multisampling_resolves(rig):
    many, one = rig.view(sample_count=4, usage="RENDER_ATTACHMENT"), rig.texture()
    pipeline = rig.pipeline(multisample={"count": 4, "mask": 0b0101})
    attachment = color(many, (0.2, 0.6, 1, 1), resolve_target=one.create_view(), store_op="discard")
    with rig.drawing([attachment], None, pipeline) as commands:
        commands.draw(3)
    return [rig.read(one)]


@program
def discarded_targets_read_as_zeros(rig):
    colors, depths = rig.texture(), rig.texture("depth32float")
    ends = color(colors.create_view(), (1, 1, 1, 1), store_op="discard")
    with rig.drawing([ends], depth(depths.create_view(), depth_store_op="discard")):
        pass
    return [rig.read(colors), rig.read(depths)]


@program
def depth_and_stencil_load_separately(rig):
    both, target = rig.texture("depth32float-stencil8"), rig.texture()
    face = {"compare": "equal", "pass_op": "increment-wrap"}
    state = {"format": both.format, "depth_compare": "less", "stencil_front": face}
    pipeline, results = rig.pipeline(depth_stencil=state), []
    for far, stencil_op, reference, width in [
        (1, "clear", 0x102, 12),
        (0.6, "load", 3, 16),
        (None, "clear", 2, 4),
        (0.4, "load", 3, 16),
    ]:
        ops = {"stencil_load_op": stencil_op, "stencil_store_op": "store", "stencil_clear_value": 2}
        with rig.drawing(
            [color(target.create_view())], depth(both.create_view(), far, **ops), pipeline
        ) as commands:
            commands.set_stencil_reference(reference)
            commands.set_scissor_rect(0, 0, width, SIZE)
            commands.draw(3)
        results.append(rig.read(target))
    return results


@program
def read_only_depth_is_tested_and_sampled(rig):
    depths, target = rig.view("depth32float"), rig.texture()
    with rig.drawing([], depth(depths, 0.6)):
        pass
    layout = rig.layout(texture={"sample_type": "unfilterable-float"})
    state = {"format": "depth32float", "depth_compare": "less"}
    pipeline = rig.pipeline(COVER + FETCH, layout=rig.layouts(layout), depth_stencil=state)
    attachment = {"view": depths, "depth_read_only": True}
    with rig.drawing([color(target.create_view())], attachment, pipeline) as commands:
        commands.set_bind_group(0, rig.group(layout, depths))
        commands.draw(3)
    return [rig.read(target)[..., 0]]


@program
def levels_layers_and_slices_are_targets(rig):
    layers = rig.texture(size=(SIZE, SIZE, 3), mip_level_count=2, view_formats=["rgba8unorm-srgb"])
    rig.write(layers, noise(3, SIZE, SIZE, 4))
    pipeline = rig.pipeline(COVER + FETCH)
    source = layers.create_view(base_array_layer=2, mip_level_count=1)
    with rig.drawing(
        [color(layers.create_view(base_mip_level=1, base_array_layer=1))], None, pipeline
    ) as commands:
        commands.set_bind_group(0, rig.group(pipeline, source))
        commands.draw(3)
    with rig.drawing(
        [color(layers.create_view(format="rgba8unorm-srgb", base_mip_level=1), (0.5, 0, 1, 0.2))]
    ):
        pass
    return [rig.read(layers, level=level) for level in (0, 1)]


@program
def integer_targets_clear(rig):
    signed, unsigned = rig.texture("rg16sint"), rig.texture("r32uint")
    with rig.drawing(
        [color(signed.create_view(), (-5, 7, 0, 0)), color(unsigned.create_view(), (4e9, 0, 0, 0))]
    ):
        pass
    return [rig.read(signed), rig.read(unsigned)]


@program
def copies_keep_to_their_boxes(rig):
    results = []
    for format, texel, dimension in [
        ("r8uint", 1, "2d"),
        ("bgra8unorm", 4, "3d"),
        ("rgb10a2unorm", 4, "2d"),
        ("rgba32uint", 16, "3d"),
    ]:
        first, second = (
            rig.texture(format, (13, 9, 5), "COPY_SRC | COPY_DST", dimension=dimension)
            for _ in "12"
        )
        source, result = (
            rig.buffer("COPY_SRC", noise(8192)),
            rig.buffer("COPY_SRC | COPY_DST", noise(8196)),
        )
        for texture in first, second:  # wgpu-native leaves the rest of a 3D texture uninitialised
            rig.write(texture, np.zeros((5, 9, 13, texel), np.uint8))
        rows = {"offset": 48, "bytes_per_row": 256, "rows_per_image": 8}
        with rig.encoding() as encoder:
            encoder.copy_buffer_to_texture(
                rows | {"buffer": source}, {"texture": first, "origin": (1, 2, 1)}, (11, 6, 3)
            )
            encoder.copy_texture_to_texture(
                {"texture": first, "origin": {"x": 2, "z": 2}},
                {"texture": second, "origin": (0, 1)},
                (9, 7, 2),
            )
            encoder.copy_texture_to_buffer(
                {"texture": second, "origin": (3, 1, 0)}, rows | {"buffer": result}, (8, 5, 3)
            )
            encoder.clear_buffer(result, 52, 8)
        results += [rig.read(second, texel), np.asarray(rig.queue.read_buffer(result))]
    return results


@program
def occlusion_queries_count_bundles_too(rig):
    queries = rig.device.create_query_set(type="occlusion", count=3)
    encoder = rig.device.create_render_bundle_encoder(color_formats=["rgba8unorm"])
    encoder.set_pipeline(rig.pipeline())
    encoder.draw(3)
    bundle, results = encoder.finish(), rig.buffer("QUERY_RESOLVE | COPY_SRC")
    with rig.drawing(occlusion_query_set=queries) as commands:
        for index, width in [(2, 5), (1, 0), (0, 1)]:
            commands.set_scissor_rect(0, 0, width, 3)
            commands.begin_occlusion_query(index)
            commands.execute_bundles([bundle])
            commands.end_occlusion_query()
    with rig.encoding() as encoder:
        encoder.resolve_query_set(queries, 1, 2, results, 256)
    return [np.frombuffer(rig.queue.read_buffer(results, 256, 16), np.uint64) > 0]


@program
def structs_stand_for_dicts(rig):
    target, module = rig.texture(), rig.device.create_shader_module(code=WHITE)
    pipeline = rig.device.create_render_pipeline(
        **wgpu.RenderPipelineDescriptor(
            layout="auto",
            vertex=wgpu.VertexState(module=module),
            fragment=wgpu.FragmentState(
                module=module, targets=[wgpu.ColorTargetState(format=target.format)]
            ),
        )
    )
    attachment = wgpu.RenderPassColorAttachment(
        view=target.create_view(), load_op="clear", store_op="store"
    )
    with rig.drawing([attachment], None, pipeline) as commands:
        commands.draw(3)
    return [rig.read(target)]


@program
def lines_are_rectangles(rig):
    target, ends = rig.texture(), np.float32([(-0.93, -0.81), (0.77, 0.9), (0.84, -0.52)])
    pipeline = rig.pipeline(POINTS, buffers=POINT_BUFFERS, primitive={"topology": "line-strip"})
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_vertex_buffer(0, rig.buffer("VERTEX", ends))
        commands.set_vertex_buffer(1, rig.buffer("VERTEX", PALETTE))
        commands.draw(3)
    return [rig.read(target)]


@program
def bytes_are_halved_in_eight_bits(rig):
    code = """
    @group(0) @binding(0) var image: texture_3d<f32>;
    @group(0) @binding(1) var linear: sampler;
    @fragment fn halve(@builtin(position) p: vec4f) -> @location(0) vec4f {
        return textureSample(image, linear, vec3f(p.xy / 16, 0.5));
    }"""
    pipeline, target = rig.pipeline(COVER + code), rig.texture()
    volume = rig.texture(size=(32, 32, 2), usage="TEXTURE_BINDING | COPY_DST", dimension="3d")
    rig.write(volume, noise(2, 32, 32, 4))
    sampler = rig.device.create_sampler(mag_filter="linear", min_filter="linear")
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_bind_group(0, rig.group(pipeline, volume.create_view(), sampler))
        commands.draw(3)
    return [rig.read(target)]


@program
def a_second_source_blends(rig):
    code = """
    struct Both { @location(0) @blend_src(0) color: vec4f, @location(0) @blend_src(1) keep: vec4f }
    @fragment fn both() -> Both { return Both(vec4f(0.2), vec4f(0, 1, 0.5, 1)); }
    """
    blend = {"color": {"dst_factor": "src1"}, "alpha": {}}
    code = "enable dual_source_blending;" + COVER + code
    pipeline, target = rig.pipeline(code, [{"format": "rgba8unorm", "blend": blend}]), rig.texture()
    with rig.drawing([color(target.create_view(), (0.4,) * 4)], None, pipeline) as commands:
        commands.draw(3)
    return [rig.read(target)]


@program
def outputs_and_targets_need_not_pair_up(rig):
    code = """
    struct Out { @location(1) second: vec4f, @location(4) spare: vec4f }
    @fragment fn some() -> Out { return Out(vec4f(0.2, 0.4, 0.6, 0.8), vec4f(1)); }
    """
    pipeline = rig.pipeline(COVER + code, [{"format": "rgba8unorm", "write_mask": 0}, "rg8unorm"])
    first, second = rig.texture(), rig.texture("rg8unorm")
    colors = [color(each.create_view(), (1, 0, 1, 0)) for each in (first, second)]
    with rig.drawing(colors, None, pipeline) as commands:
        commands.draw(3)
    return [rig.read(first), rig.read(second, 2)]


@program
def a_fragment_shader_may_only_cut_out_depth(rig):
    code = "@fragment fn cut(@builtin(position) p: vec4f) { if p.x > p.y + 0.5 { discard; } }"
    state = {"format": "depth32float", "depth_write_enabled": True}
    pipeline, depths = (
        rig.pipeline(COVER + code, [], depth_stencil=state),
        rig.texture("depth32float"),
    )
    with rig.drawing([], depth(depths.create_view()), pipeline) as commands:
        commands.draw(3)
    return [rig.read(depths)]
