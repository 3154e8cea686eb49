"""Textures as resources: writes, bytes, views, targets and copies."""

import copy
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import Texture2D, Texture2DMultisampled, fragment, ivec2, uint, vec4
from tests.texel import sampling_rig as rig
from tests.texel.sampling_rig import DEVICE, Varyings

COVER = {"uv": np.float32([[0, 0], [2, 0], [0, 2]])}
STRETCH = DEVICE.create_pipeline(rig.cover, rig.stretch)
RED, BLUE = (255, 0, 0, 255), (0, 0, 255, 255)


@pytest.fixture
def random():
    return np.random.default_rng(7)


def blit(source, target, **options):
    with DEVICE.render_pass([target], **options) as commands:
        commands.draw(STRETCH, COVER, uniforms={"tex": source})


def clear(target, color):
    with DEVICE.render_pass([target], clear=color):
        pass


def sampled(texture):
    target = DEVICE.create_render_target(texture.width, texture.height)
    blit(texture, target)
    return target.read()


def test_any_sequence_of_changes_is_seen_by_every_reader(random):
    """The model is a plain array for each level."""
    texture = DEVICE.create_empty_texture((150, 70, 3), levels=2)
    model = [np.zeros((3, 70 >> n, 150 >> n, 4), np.uint8) for n in range(2)]
    views = {
        (n, z): texture.view("2d", first_level=n, levels=1, first_layer=z)
        for n, z in np.ndindex(2, 3)
    }

    def box(level):
        ends = [sorted(random.choice(side + 1, 2, False)) for side in model[level].shape[:3]]
        firsts, lasts = np.transpose(ends)
        return firsts[::-1], (lasts - firsts)[::-1], tuple(slice(*each) for each in ends)

    for action in random.integers(9, size=1500):
        level, layer = random.integers(2), random.integers(3)
        (origin, size, part), target = box(level), texture.target(level, layer)
        image, noise = model[level][layer], random.integers(0, 256, model[level].shape, np.uint8)
        if action == 0:
            texture.write(noise[part], level, origin)
            model[level][part] = noise[part]
        elif action == 1:
            target.write(noise[0])
            image[...] = noise[0]
        elif action == 2:
            image[...] = color = random.choice([RED, RED, BLUE])
            clear(target, color / 255)
        elif action == 3:  # from another layer, onto part of this one
            with DEVICE.render_pass([target]) as commands:
                commands.set_scissor(*origin[:2], *size[:2])
                commands.draw(STRETCH, COVER, uniforms={"tex": views[level, (layer + 1) % 3]})
            image[part[1:]] = model[level][(layer + 1) % 3][part[1:]]
        elif action == 4:
            DEVICE.copy_texture(texture, texture, size, source_level=level, source_origin=origin)
            model[0][: size[2], : size[1], : size[0]] = model[level][part].copy()
        elif action == 5:
            np.testing.assert_array_equal(target.read(), image)
        elif action == 6:
            np.testing.assert_array_equal(sampled(views[level, layer]), image)
        else:
            np.testing.assert_array_equal(texture.read(level, origin, size), model[level][part])


@pytest.mark.parametrize("side", [4, 300])
@pytest.mark.parametrize("way", ["write", "draw"])
def test_a_draw_sees_a_texture_as_it_was_at_the_call(side, way):
    texture = DEVICE.create_texture(np.full((side, side, 4), RED, np.uint8))
    target = DEVICE.create_render_target(2, 1)
    with (recorded := DEVICE.command_list([target])) as commands:
        commands.draw(STRETCH, COVER, uniforms={"tex": texture})
        if way == "write":
            texture.write(np.full((side, side, 4), BLUE, np.uint8))
        else:
            clear(texture.target(), (0, 0, 1, 1))
        commands.set_scissor(1, 0, 1, 1)
        commands.draw(STRETCH, COVER, uniforms={"tex": texture})
    texture.write(np.zeros((side, side, 4), np.uint8))
    del texture
    with DEVICE.render_pass([target]) as commands:
        commands.execute(recorded)
    np.testing.assert_array_equal(target.read()[0], [RED, BLUE])


def test_a_repeated_clear_replaces_whatever_came_between():
    texture, blue = DEVICE.create_empty_texture((70, 70)), np.full((70, 70, 4), BLUE, np.uint8)
    for change in (
        lambda: texture.write(blue[:3, :3], origin=(66, 66)),
        lambda: texture.target().write(blue),
        lambda: blit(DEVICE.create_texture(blue), texture.target()),
    ):
        for look in (sampled, id):
            change()
            look(texture)
            clear(texture.target(), (1, 0, 0, 1))
            assert (sampled(texture) == RED).all()


def test_a_write_reaches_the_edge_that_repeats_it():
    texture = DEVICE.create_texture([[0.0, 0.0]], sampler=rhi.SamplerState(address_mode="repeat"))
    for value in (4.0, 8.0):
        texture.write([[value]], origin=(1, 0))
        assert rig.call(rig.sample_level, texture, [[[0, 0.5]]])[0, 0, 0] == value / 2


def test_a_frame_that_draws_samples_and_reads_allocates_nothing():
    large, small = (DEVICE.create_empty_texture((side, side)) for side in (1024, 512))
    out = np.zeros((1, 512, 2304), np.uint8)[..., :2048]

    def frame():
        clear(large.target(), (1, 0, 0, 1))
        blit(large, small.target())
        small.read_bytes(out=out)

    frame()
    tracemalloc.start()
    frame()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.size / 4
    assert (out.reshape(-1, 4) == RED).all()
    assert not out.base[..., 2048:].any()


def test_threads_may_sample_one_target(random):
    source = DEVICE.create_render_target(300, 300)
    with ThreadPoolExecutor(4) as pool:
        for pixels in random.integers(0, 256, (5, 300, 300, 4), np.uint8):
            source.write(pixels)
            assert all((each == pixels).all() for each in pool.map(sampled, [source] * 4))


def test_a_write_is_not_lost_to_a_copy_that_another_thread_makes():
    texture, target = DEVICE.create_empty_texture((700, 700, 2)), DEVICE.create_render_target(1, 1)
    second, done = texture.view("2d", first_layer=1), threading.Event()

    def change_what_a_draw_holds():
        while not done.is_set():
            with DEVICE.render_pass([target]) as commands:
                commands.draw(STRETCH, COVER, uniforms={"tex": second})
                second.write(np.ones((1, 1, 4), np.uint8))

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(change_what_a_draw_holds)
        try:
            for value in range(1, 40):
                texture.write(np.full((700, 700, 3), value, np.uint8))
                assert (texture.read(size=(700, 700))[..., :3] == value).all()
        finally:
            done.set()
        other.result()


def test_a_deep_copy_is_on_its_own():
    texture = DEVICE.create_empty_texture((4, 4))
    clear(texture.target(), (1, 0, 0, 1))
    sampled(texture)
    twin = copy.deepcopy(texture)
    clear(twin.target(), (0, 0, 1, 1))
    assert (sampled(texture) == RED).all()
    assert (sampled(twin) == BLUE).all()


@pytest.mark.parametrize("name", [name for name in rhi.FORMATS if name != "rgb9e5ufloat"])
def test_texel_bytes_come_back_as_they_went_in(random, name):
    format = rhi.FORMATS[name]
    aspect = "depth-only" if format.depth else "all"
    texture = DEVICE.create_empty_texture((7, 5, 2), name)
    data = random.integers(0, 256, (2, 3, 8 * format.texel_bytes), np.uint8)[:, ::-1, ::2]
    if format.bits == (24,):
        data[..., 3::4] = 0
    texture.write_bytes(data, 0, (2, 1, 0), aspect)
    np.testing.assert_array_equal(texture.read_bytes(0, (2, 1, 0), (4, 3, 2), aspect), data)
    assert texture.read_bytes(aspect=aspect).sum() == data.sum()


@pytest.mark.parametrize(
    ("format", "word", "texel"),
    [
        ("bgra8unorm", 0x04010203, [1, 2, 3, 4]),
        ("rgb10a2uint", 2 << 30 | 1000 << 20 | 5 << 10 | 513, [513, 5, 1000, 2]),
        ("rg11b10ufloat", (17 << 5 | 8) << 22 | 1 << 11 | 15 << 6 | 32, [1.5, 2.0**-20, 5]),
        ("rgb9e5ufloat", 16 << 27 | 1 << 18 | 64 << 9 | 384, [1.5, 0.25, 2.0**-8]),
        ("rgb9e5ufloat", 3, [3 * 2.0**-24, 0, 0]),
        ("rgb9e5ufloat", 31 << 27 | 511, [65408, 0, 0]),
        ("depth24plus", 0xFFFFFF, 1.0),
    ],
)
def test_packed_bytes_are_laid_out_as_webgpu_says(format, word, texel):
    data = np.uint32([[[word]]]).view(np.uint8)
    texture = DEVICE.create_empty_texture((1, 1), format)
    texture.write_bytes(data)
    assert texture.read().tolist() == [[texel]]
    texture.target().write(texture.read())
    np.testing.assert_array_equal(texture.read_bytes(), data)


@pytest.mark.parametrize(
    ("dimension", "shape"),
    [("1d", (5,)), ("1d", (5, 2)), ("2d", (3, 5)), ("3d", (2, 3, 4)), ("cube", (6, 2, 2, 4))],
)
def test_arrays_keep_their_shape(random, dimension, shape):
    first, second = random.random((2, *shape), np.float32)
    texture = DEVICE.create_texture(first, dimension=dimension)
    np.testing.assert_array_equal(texture.read(), first, strict=True)
    texture.write(second)
    np.testing.assert_array_equal(texture.read(), second, strict=True)


def test_an_srgb_view_shares_the_bytes():
    texture = DEVICE.create_empty_texture((1, 1))
    twin = texture.view(format="rgba8unorm-srgb")
    assert twin.target() is texture.target(format="rgba8unorm-srgb")
    for each, code in [(texture, 51), (twin, 124)]:
        clear(each.target(), 0.2)
        assert texture.read().tolist() == [[[code] * 3 + [51]]]
    assert (sampled(twin) == 51).all()
    with pytest.raises(rhi.ValidationError, match="listed twice"):
        DEVICE.render_pass([texture.target(), twin.target()])


@fragment
def show_stencil(v: Varyings, *, tex: Texture2D[uint]) -> vec4:
    return vec4(tex.load(ivec2(v.position.xy)))


@pytest.mark.parametrize("format", ["stencil8", "depth24plus-stencil8"])
def test_a_stencil_is_written_tested_copied_and_sampled(format):
    texture, other = (DEVICE.create_empty_texture((2, 1), format) for _ in range(2))
    texture.write_bytes(np.uint8([[[5, 9]]]), aspect="stencil-only")
    face = rhi.StencilFace("equal", pass_op="increment-clamp")
    state = rhi.DepthStencilState("always", stencil_front=face, stencil_reference=9)
    with DEVICE.render_pass([], texture.target()) as commands:
        commands.draw(DEVICE.create_pipeline(rig.cover, depth_stencil=state), COVER)
    DEVICE.copy_texture(texture, other)
    stencil = other.view(aspect="stencil-only")
    assert rig.draw(show_stencil, 2, 1, tex=stencil)[0, :, 0].tolist() == [5, 10]


def test_a_read_only_depth_can_be_sampled_in_its_own_pass():
    depth, color = DEVICE.create_texture([[0.2]], "depth16unorm"), DEVICE.create_render_target(1, 1)
    blit(depth, color, depth=depth.target(), read_only="depth")
    assert color.read().tolist() == [[[51, 0, 0, 255]]]
    with pytest.raises(rhi.ValidationError, match="has not ended"):
        blit(depth, color, depth=depth.target())


def test_a_multisampled_read_only_depth_can_be_sampled_too():
    depth = DEVICE.create_render_target(1, 1, "depth24plus-stencil8", samples=4)
    color = DEVICE.create_render_target(1, 1, samples=4)
    depth.write([[0.2]])
    blit(depth, color, depth=depth, read_only="depth")
    assert color.read().tolist() == [[[51, 0, 0, 255]]]
    with pytest.raises(rhi.ValidationError, match="has not ended"):
        blit(depth, color, depth=depth)


@fragment
def show_sample(v: Varyings, *, tex: Texture2DMultisampled) -> vec4:
    return vec4(tex.load(ivec2(0), sample=int(v.position.x) - 1).rgb, tex.sample_count())


def test_samples_are_loaded_copied_and_resolved():
    drawn, texture = (DEVICE.create_empty_texture((1, 1), samples=4) for _ in range(2))
    pipeline = DEVICE.create_pipeline(rig.cover, rig.stretch, sample_mask=0b0100)
    with DEVICE.render_pass([drawn.target()]) as commands:
        commands.draw(pipeline, COVER, uniforms={"tex": DEVICE.create_texture([[0.8]])})
    DEVICE.copy_texture(drawn, texture)
    for each in (texture, texture.target()):
        image = rig.draw(show_sample, 6, 1, tex=each)[0]
        np.testing.assert_allclose(image[:, ::3].T, [[0, 0, 0, 0.8, 0, 0], [4] * 6])
    texture.target().resolve((resolved := DEVICE.create_empty_texture((1, 1))).target())
    assert resolved.read()[0, 0, 0] == resolved.target().read()[0, 0, 0] == 51


def test_an_image_in_a_pass_cannot_be_touched_but_its_neighbours_can():
    texture = DEVICE.create_empty_texture((4, 4), levels=2)
    with DEVICE.render_pass([texture.target(1)]):
        texture.write(np.ones((4, 4, 4), np.uint8))
        for touch in (
            lambda: texture.read(1),
            lambda: texture.write_bytes(np.zeros((1, 1, 4), np.uint8), 1),
            lambda: DEVICE.copy_texture(texture, texture, (1, 1), destination_level=1),
            lambda: sampled(texture),
        ):
            with pytest.raises(rhi.ValidationError, match="has not ended"):
                touch()
        assert (sampled(texture.view(levels=1)) == 1).all()


empty = DEVICE.create_empty_texture
ARRAY, BYTES = empty((8, 4, 6), levels=2), np.zeros((1, 1, 4), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: empty(8), "one to three integers"),
        (lambda: empty((0, 4)), "from 1 to 16384"),
        (lambda: empty((4, 4, 4096)), "layers must be from 1 to 2048"),
        (lambda: empty((2048, 2048, 512), dimension="3d"), "limit is 1,073,741,824"),
        (lambda: empty((4, 4), levels=4), "levels must be from 1 to 3"),
        (lambda: empty((4, 8), dimension="cube"), "six square layers"),
        (lambda: empty((4, 2), dimension="1d"), "one row"),
        (lambda: empty((4, 4, 2), samples=4), "one layer and level"),
        (lambda: empty((4, 4), samples=4).read(), r"use its target\(\)"),
        (lambda: empty((4, 4), "depth32float-stencil8").read_bytes(), "needs aspect="),
        (lambda: ARRAY.view("3d"), "cannot be seen as 3d"),
        (lambda: ARRAY.view("cube"), "six square layers"),
        (lambda: ARRAY.view(format="r32uint"), "cannot be seen as r32uint"),
        (lambda: ARRAY.view(aspect="depth-only"), "no depth-only aspect"),
        (lambda: ARRAY.view(first_layer=4, layers=3), "layers must be from 1 to 2"),
        (lambda: ARRAY.view(first_level=1).target(1), "level must be from 0 to 0"),
        (lambda: ARRAY.target(0, -1), "layer must be from 0 to 5"),
        (lambda: ARRAY.read(1, (3, 0, 0), (2, 1, 1)), "does not fit"),
        (lambda: ARRAY.read(0, (0, 0, 7)), "does not fit"),
        (lambda: ARRAY.write(np.zeros((5, 8, 4), np.uint8)), "does not fit"),
        (lambda: ARRAY.write(np.zeros((4, 8, 4))), "takes uint8"),
        (lambda: empty((4, 4)).read(size=(3, 3, 0)), "has no array for the size"),
        (lambda: ARRAY.write(7), "does not suit"),
        (lambda: ARRAY.write_bytes(BYTES[..., :3]), "not whole texels"),
        (lambda: ARRAY.write_bytes(b"1234"), "must be a ndarray"),
        (lambda: ARRAY.read_bytes(out=BYTES), r"of shape \(6, 4, 32\)"),
        (lambda: DEVICE.copy_texture(ARRAY, empty((8, 4, 6), "r32uint")), "differ in format"),
        (lambda: DEVICE.copy_texture(ARRAY, empty((8, 4))), "in the destination"),
        (lambda: ARRAY.target().resolve(ARRAY.target(1)), "of its size and format"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(rhi.Error, match=message):
        call()
