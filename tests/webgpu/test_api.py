"""What cannot be compared with wgpu-native, which lacks it or does it another way."""

import asyncio
import gc
import re
import weakref

import numpy as np
import pytest
import wgpu

import softrhi as rhi
import softrhi.webgpu
from softrhi.webgpu import extras
from tests.webgpu.mistakes import MISTAKES
from tests.webgpu.programs import PALETTE, QUADS, noise
from tests.webgpu.rig import (
    COVER,
    FETCH,
    POINT_BUFFERS,
    POINTS,
    SIZE,
    TINT,
    Rig,
    color,
    vertex_layout,
)


@pytest.mark.parametrize("cause", MISTAKES)
def test_invalid_use_names_its_cause(rig, cause):
    with pytest.raises(wgpu.GPUValidationError, match=re.escape(cause)) as raised:
        MISTAKES[cause](rig)
    assert isinstance(raised.value, rhi.Error)


@pytest.mark.parametrize(
    ("lack", "call"),
    [
        ("compute shaders", lambda r: r.device.create_compute_pipeline(layout="auto", compute={})),
        (
            "compute shaders",
            lambda r: r.device.create_command_encoder().begin_compute_pass().dispatch_workgroups(1),
        ),
        ("SPIR-V", lambda r: r.device.create_shader_module(code=b"\x03\x02\x23\x07")),
        ("GLSL", lambda r: r.device.create_shader_module(code="#version 450\nvoid main() {}")),
        ("storage textures", lambda r: r.layout(storage_texture={"format": "r32float"})),
        ("the format bc1", lambda r: r.texture("bc1-rgba-unorm")),
        ("timestamp queries", lambda r: r.device.create_query_set(type="timestamp", count=1)),
        (
            "the feature 'shader-f16'",
            lambda r: r.adapter.request_device_sync(required_features=["shader-f16"]),
        ),
    ],
)
def test_what_softrhi_lacks_is_said(rig, lack, call):
    with pytest.raises(wgpu.GPUValidationError, match=f"softrhi does not support {lack}"):
        call(rig)


@pytest.mark.parametrize(
    "call",
    [
        lambda rig: rig.queue.submit(rig.device.create_command_encoder().finish()),
        lambda rig: rig.device.create_pipeline_layout(bind_group_layouts=rig.layout(buffer={})),
        lambda rig: rig.device.create_bind_group_layout(entries={"binding": 0}),
        lambda rig: rig.pipeline(POINTS, buffers=POINT_BUFFERS[0]),
        lambda rig: rig.texture(view_formats="rgba8unorm-srgb"),
        lambda rig: rig.adapter.request_device_sync(required_features="immediates"),
    ],
)
def test_one_item_in_place_of_a_list_is_refused(rig, call):
    with pytest.raises(wgpu.GPUValidationError, match="must be a list"):
        call(rig)


def test_a_command_buffer_runs_once(rig):
    encoder = rig.device.create_command_encoder(label="frame")
    encoder.begin_compute_pass().end()
    rig.queue.submit([commands := encoder.finish()])
    with pytest.raises(wgpu.GPUValidationError, match="submitted already"):
        rig.queue.submit([commands])
    with pytest.raises(wgpu.GPUValidationError, match='"frame" has ended'):
        encoder.finish()


def test_objects_keep_to_their_device(rig):
    with pytest.raises(wgpu.GPUValidationError, match="another device"):
        rig.queue.write_buffer(Rig(rig.adapter).buffer("COPY_DST"), 0, bytes(4))


def test_limits_can_be_lowered_but_not_raised(rig):
    device = rig.adapter.request_device_sync(required_limits={"maxTextureDimension2D": 8})
    with pytest.raises(wgpu.GPUValidationError, match=r"to \(8, 8, "):
        device.create_texture(size=(9, 1), format="r8unorm", usage="COPY_DST")
    with pytest.raises(wgpu.GPUValidationError, match="max-bind-groups"):
        rig.adapter.request_device_sync(required_limits={"max_bind_groups": 99})


def test_mapping_can_be_awaited_and_lends_memory_until_unmap(rig):
    buffer = rig.buffer("MAP_READ | COPY_DST", b"abcdefghijklmnop")

    async def read():
        promise = buffer.map_async("READ", 8)
        assert buffer.map_state == "pending"
        await promise
        await rig.queue.on_submitted_work_done_async()
        return buffer.read_mapped(copy=False)

    lent = asyncio.run(read())
    assert lent == b"ijklmnop"
    assert lent.readonly
    buffer.unmap()
    with pytest.raises(ValueError, match="released"):
        lent[0]


def test_the_stencil_is_copied_and_a_slice_is_drawn_into(rig):
    both, stencil = rig.texture("depth32float-stencil8"), noise(1, SIZE, SIZE, 1)
    rig.write(both, stencil, aspect="stencil-only")
    assert (rig.read(both, 1, aspect="stencil-only") == stencil).all()
    volume = rig.texture(size=(SIZE, SIZE, 3), dimension="3d")
    with rig.drawing([None, color(volume.create_view(), depth_slice=1)]) as commands:
        code = COVER + "@fragment fn f() -> @location(1) vec4f { return vec4f(1.0); }"
        commands.set_pipeline(rig.pipeline(code, [None, "rgba8unorm"]))
        commands.draw(3)
    assert rig.read(volume).mean(axis=(1, 2, 3)).tolist() == [0, 255, 0]


def test_an_index_past_the_vertices_is_safe_and_a_count_buffer_counts(rig):
    pipeline, target = rig.pipeline(POINTS, buffers=POINT_BUFFERS), rig.texture()
    indices = np.uint32([0, 1, 2, 2, 1, 3, 1 << 31, 99, 1 << 20, 4, 5, 6])
    arguments = rig.buffer("INDIRECT", np.uint32([9, 1, 0, 0, 3, 3, 1, 9, 0, 0, 1]))
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_vertex_buffer(0, rig.buffer("VERTEX", QUADS))
        commands.set_vertex_buffer(1, rig.buffer("VERTEX", PALETTE))
        commands.set_index_buffer(rig.buffer("INDEX", indices), "uint32")
        extras.multi_draw_indexed_indirect_count(
            commands, arguments, count_buffer=arguments, count_buffer_offset=40, max_count=2
        )
    expected = np.zeros((1, SIZE, SIZE, 4))
    expected[0, SIZE // 2 :, : SIZE // 2] = PALETTE[3]
    assert (rig.read(target) == expected).all()


def test_it_draws_on_the_device_that_it_is_given():
    device = rhi.Device(stats=True)
    rig = Rig(softrhi.webgpu.adapter(device))
    with device.capture() as passes, rig.drawing(pipeline=rig.pipeline()) as commands:
        commands.draw(3)
    assert len(passes[0].history(3, 4).fragments) == 1
    assert softrhi.webgpu.device_of(rig.device) is device
    assert device.stats.last.shaded == SIZE * SIZE


def test_what_a_frame_used_is_freed_without_a_collection(rig, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    fetch, tint, used = rig.pipeline(COVER + FETCH), rig.pipeline(COVER + TINT), weakref.WeakSet()
    with rig.drawing() as commands:
        for pipeline, resource in [(fetch, rig.view()), (tint, rig.buffer("UNIFORM"))]:
            commands.set_pipeline(pipeline)
            commands.set_bind_group(0, rig.group(pipeline, resource))
            commands.draw(3)
            used.add(resource)
    assert len(used) == 2
    del commands, resource
    assert not used


def test_varyings_come_from_the_corners_before_snapping(rig):
    """Snapping moves a corner by up to 1/512 of a pixel. Some corners here are clipped."""
    code = """
    struct Out { @builtin(position) position: vec4f, @location(0) pixel: vec2f }
    @vertex fn place(@location(0) p: vec3f) -> Out {
        return Out(vec4f(p, 1.0), p.xy * vec2f(128, -128) + 128);
    }
    @fragment fn error(v: Out) -> @location(0) vec2f { return v.pixel - v.position.xy; }
    """
    corners = np.random.default_rng(0).uniform((-1.5, -1.5, -0.3), 1.3, (60, 3)).astype(np.float32)
    pipeline = rig.pipeline(code, ["rg32float"], [vertex_layout(12, "float32x3", 0)])
    target = rig.texture("rg32float", (256, 256, 1))
    with rig.drawing([color(target.create_view(), (9, 9, 9, 9))], None, pipeline) as commands:
        commands.set_vertex_buffer(0, rig.buffer("VERTEX", corners))
        commands.draw(len(corners))
    errors = rig.read(target, 8).view(np.float32)
    assert np.mean(errors != 9) > 0.5
    assert abs(errors[errors != 9]).mean() < 1 / 16384


def test_bytes_are_filtered_in_eight_bits(rig):
    code = """
    @group(0) @binding(0) var image: texture_3d<f32>;
    @group(0) @binding(1) var linear: sampler;
    @fragment fn magnify(@builtin(position) p: vec4f) -> @location(0) vec4f {
        return textureSample(image, linear, vec3f(p.xy / 16, 0.4375));
    }"""
    pipeline, target = rig.pipeline(COVER + code), rig.texture()
    volume = rig.texture(size=(2, 2, 2), usage="TEXTURE_BINDING | COPY_DST", dimension="3d")
    rig.write(volume, texels := noise(2, 2, 2, 4))
    sampler = rig.device.create_sampler(mag_filter="linear", min_filter="linear")
    with rig.drawing([color(target.create_view())], None, pipeline) as commands:
        commands.set_bind_group(0, rig.group(pipeline, volume, sampler))
        commands.draw(3)

    def mix(ends, weight):
        return np.floor(ends[0] * (1 - weight) + ends[1] * weight + 0.5)

    across = np.clip((np.arange(SIZE) + 0.5) / 8 - 0.5, 0, 1)[:, None]
    slices = [mix([mix(row, across) for row in image], across[:, None]) for image in texels]
    assert (rig.read(target) == slices[0] + np.rint((slices[1] - slices[0]) * 0.375)).all()
