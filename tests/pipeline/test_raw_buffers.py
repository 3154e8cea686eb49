"""Raw buffers, and draws from views of them."""

import copy
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from softrhi.shader import Buffer, fragment, ivec4, uvec4, vec2, vec4, vertex
from tests.pipeline.test_vertex_inputs import MESH, SIZE, numbered, numbers, picture, unindexed
from tests.raster.rig import DEVICE, SCREEN, Painted, draw, paint, painter, place, to_clip

RANDOM = np.random.default_rng(0)
ROW = to_clip([(256 * x + 128, 128) for x in range(40)], (40, 1))  # a point for each pixel


def view(array, format="float32x4", **more):
    return DEVICE.create_raw_buffer(np.asarray(array)).view(format=format, **more)


def as_view(array):
    return view(array, "float32x4" if array.dtype.kind == "f" else array.dtype.name)


FORMS = pytest.mark.parametrize("form", [np.asarray, DEVICE.create_buffer, as_view])


def decoded(name, rows):
    """What WebGPU's table says that each row of bytes stands for."""
    if name == "unorm10-10-10-2":
        top = np.array([1023, 1023, 1023, 3])
        return (rows[:, :4].copy().view("<u4") >> [0, 10, 20, 30] & top) / top
    kind, bits, count = re.match(r"([a-z]+)(\d+)x?(\d?)", name).groups()
    dtype = np.dtype({"u": "u", "s": "i", "f": "f"}[kind[0]] + str(int(bits) // 8))
    values = rows[:, : dtype.itemsize * int(count or 1)].copy().view(dtype).astype(float)
    if kind.endswith("norm"):
        values = np.maximum(values / np.iinfo(dtype).max, -1)
    whole = np.tile([0.0, 0, 0, 1], (len(rows), 1))
    whole[:, : values.shape[1]] = values
    return whole[:, [2, 1, 0, 3]] if name.endswith("bgra") else whole


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", rhi.VERTEX_FORMATS)
def test_every_vertex_format_with_an_odd_offset_and_stride(name):
    data = np.random.default_rng(1).integers(0, 256, 3 + 40 * 19, np.uint8)
    data[3:7] = 0, 0x80, 0x80, 0x80
    color = view(data, name, offset=3, size=39 * 19 + rhi.VERTEX_FORMATS[name].size, stride=19)
    pipeline = painter(blend="opaque", topology="point-list")
    drawn = draw(pipeline, {"position": ROW, "color": color}, (40, 1), format="rgba32float")
    assert_array_equal(drawn[0, 0], np.float32(decoded(name, data[3:].reshape(40, 19))))


@vertex
def integers(position: vec4, signed: ivec4, unsigned: uvec4) -> Painted:
    return Painted(position, vec4(vec2(signed.xw), vec2(unsigned.xy >> 4)))


def test_integer_attributes():
    signed, unsigned = view(np.int8([-7]), "sint8", stride=0), np.uint32([[2**32 - 256, 32]] * 3)
    attributes = {"position": SCREEN, "signed": signed, "unsigned": view(unsigned, "uint32x2")}
    drawn = draw(DEVICE.create_pipeline(integers, paint), attributes, SIZE, format="rgba32float")
    assert (drawn == [-7, 1, 2**28 - 16, 2]).all()


@FORMS
@pytest.mark.parametrize("index_form", [np.asarray, DEVICE.create_buffer, as_view])
@pytest.mark.parametrize(("dtype", "base"), [("u2", 0), ("u2", 9000), ("u4", -50), ("u4", 700)])
def test_base_vertex_is_added_to_each_index(form, index_form, dtype, base):
    indices = np.r_[RANDOM.integers(50, 30000, 300), RANDOM.integers(50, 90, 300)].astype(dtype)
    attributes = {name: form(array) for name, array in MESH.items()}
    for first in (3, 300):
        more = {"first": first, "count": 297, "base_vertex": base}
        drawn = picture(attributes, lambda same: same, index_form(indices), **more)
        assert_array_equal(drawn, unindexed(indices[first:][:297].astype(int) + base))


@FORMS
def test_the_built_in_indices_include_base_vertex_and_first_instance(form):
    attributes = {"position": form(np.r_[SCREEN, SCREEN])}
    more = {"indices": form(np.uint16([1, 2, 0])), "base_vertex": 3, "first_instance": 7}
    pipeline = DEVICE.create_pipeline(numbered, numbers)
    assert (
        draw(pipeline, attributes, SIZE, format="rg32float", instances=2, **more) == [4, 8]
    ).all()


@FORMS
def test_first_instance_skips_rows(form):
    colors = {"color": form(np.float32([1, 2, 4, 8]).repeat(4).reshape(4, 4))}
    for more, total in [({}, 14), ({"instances": 2}, 6)]:
        more |= {"instance_attributes": colors, "first_instance": 1}
        assert (draw(painter(), {"position": form(SCREEN)}, SIZE, **more) == total).all()


@FORMS
@pytest.mark.parametrize("topology", ["triangle-strip", "line-strip"])
@pytest.mark.parametrize("dtype", ["u2", "u4"])
def test_restart_cuts_a_strip_and_instances_repeat_all_of_it(form, topology, dtype):
    strips = [RANDOM.integers(0, 40000, length) for length in (0, 5, 1, 0, 2, 8, 3)]
    joined = np.concatenate([np.r_[strip, -1] for strip in strips]).astype(dtype)
    lengths = [len(strip) for strip in strips]
    ranges = {"first": np.tile(np.cumsum(lengths) - lengths, 2), "count": lengths * 2}
    expected = picture(MESH, np.asarray, np.concatenate(strips), topology, **ranges)
    assert_array_equal(
        picture(MESH, form, joined, topology, instances=2, primitive_restart=True), expected
    )
    twice = {"first": [0, 1], "count": len(joined) - 1, "primitive_restart": True}
    assert_array_equal(picture(MESH, form, joined, topology, **twice), expected)


@pytest.mark.parametrize(("index", "base"), [(3, 0), (2**32 - 1, 0), (0, -1), (2**31, 2**31 - 1)])
def test_a_vertex_past_a_view_reads_zeros(index, base):
    corners = np.float32([[-1, 1], [1, 1], [9, 9], [7, 7]])
    attributes = {"color": view(np.ones(4, "f4"), stride=0)}
    expected = draw(
        painter(), attributes | {"position": [(0, 0, 0, 1), (-1, 1, 0, 1), (1, 1, 0, 1)]}, SIZE
    )
    attributes["position"] = view(corners, "float32x2", size=31)
    indices = as_view(np.int64([index, -base, 1 - base]).astype("u4"))
    assert expected.any()
    assert_array_equal(
        draw(painter(), attributes, SIZE, indices=indices, base_vertex=base), expected
    )


@fragment
def looked_up(v: Painted, *, table: Buffer[vec2]) -> float:
    return table[1].y + table[2].x + float(len(table)) * 1000.0


@pytest.mark.parametrize(("size", "total"), [(None, 3009), (23, 2004), (7, 0)])
def test_a_view_is_a_shader_buffer_of_whole_elements(size, total):
    table = DEVICE.create_raw_buffer(np.arange(7, dtype="f4")).view(4, size)
    attributes = {"position": SCREEN, "color": SCREEN}
    pipeline = DEVICE.create_pipeline(place, looked_up)
    assert (draw(pipeline, attributes, SIZE, uniforms={"table": table}) == total).all()


def test_draws_and_lists_see_a_raw_buffer_as_it_was_at_the_call():
    raw, target = DEVICE.create_raw_buffer(16), DEVICE.create_render_target(4, 4, "r32float")
    attributes = {"position": as_view(SCREEN), "color": raw.view(format="float32", stride=0)}
    pipeline, recorded = painter(), DEVICE.command_list([target])
    raw.write(np.float32([1, 100]))
    with recorded as commands:
        commands.draw(pipeline, attributes)
    with DEVICE.render_pass([target]) as commands:
        raw.write(np.float32([10]))
        commands.draw(pipeline, attributes)
        DEVICE.copy_buffer(raw, 4, raw, 0, 4)
        commands.draw(pipeline, attributes)
        with raw.map(0, 4) as mapped:
            mapped.view("f4")[0] = 1000
            with pytest.raises(rhi.ValidationError, match="is mapped"):
                commands.draw(pipeline, attributes)
        commands.draw(pipeline, attributes)
        raw.clear()
        commands.execute(recorded)
    assert (target.read() == 1111).all()


def test_threads_that_write_and_draw_lose_no_write():
    raw, turns = DEVICE.create_raw_buffer(1 << 20), 100
    attributes = {"position": view(SCREEN), "color": raw.view(format="float32x4", stride=0)}

    def work(thread):
        target = DEVICE.create_render_target(4, 4, "rgba32float")
        for turn in range(1, turns + 1):
            with DEVICE.render_pass([target], clear=0) as commands:
                commands.draw(painter(), attributes)
                raw.write(np.float32([turn]), 4 * thread)
            assert target.read()[0, 0, thread] == turn - 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert raw.read(0, 16).view("f4").tolist() == [turns] * 4


def test_a_write_from_elsewhere_in_the_middle_of_a_draw_call():
    """Another thread can come in wherever this stand-in for `first` does."""
    raw, target = DEVICE.create_raw_buffer(1 << 20), DEVICE.create_render_target(4, 4)
    attributes = {"position": view(SCREEN), "color": raw.view(format="unorm8x4", stride=0)}
    pipeline, other = painter(), DEVICE.command_list([target])

    class Zero(np.ndarray):
        def __index__(self):
            raw.write(bytes([1, 2, 3, 4]))
            return 0

    with other as commands:
        commands.draw(pipeline, attributes)
    with DEVICE.render_pass([target]) as commands:
        commands.draw(pipeline, attributes, first=np.array(0).view(Zero), count=3)
    assert target.read()[0, 0].tolist() == [1, 2, 3, 4]


def test_a_shaders_stores_are_neither_lost_nor_seen_by_earlier_passes():
    source = """
    @group(0) @binding(0) var<storage, read_write> total: u32;
    @vertex fn place(@location(0) at: vec4f) -> @builtin(position) vec4f { return at; }
    @fragment fn count() { total += 1; }"""
    raw, target = DEVICE.create_raw_buffer(4), DEVICE.create_render_target(1, 1)
    storing = DEVICE.create_pipeline(source), {"at": SCREEN}, None, {"total": raw}
    reading = {"position": SCREEN, "color": raw.view(format="unorm8x4", stride=0)}
    with DEVICE.capture() as passes:
        for _ in range(2):
            with DEVICE.render_pass([target], clear=0) as commands:
                commands.draw(*storing)
                commands.draw(*storing)
                with pytest.raises(rhi.ValidationError, match="pass that has not ended"):
                    raw.write(b"a", 3)
            with DEVICE.render_pass([target], clear=0) as commands:
                commands.draw(painter(), reading)
    assert [each.history(0, 0).result.colors[0][0] for each in passes[1::2]] == [2, 4]
    with (
        pytest.raises(rhi.ValidationError, match="stores to a buffer"),
        DEVICE.command_list([target]) as commands,
    ):
        commands.draw(*storing)
    raw.clear()
    assert not raw.read().any()


def test_a_write_between_passes_copies_nothing():
    raw = DEVICE.create_raw_buffer(1 << 24)
    attributes = {"position": raw.view(format="float32x4"), "color": raw.view(12, format="float32")}
    pipeline = painter()
    assert not draw(pipeline, attributes, SIZE, count=3).any()
    tracemalloc.start()
    raw.write(SCREEN)
    drawn = draw(pipeline, attributes, SIZE, count=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (drawn == 1).all()
    assert peak < 1 << 20


def test_bytes_go_in_and_out():
    raw = DEVICE.create_raw_buffer(b"abcdefgh")
    raw.write(np.frombuffer(b"1.2.", "u1")[::2], 1)
    raw.clear(6, 1)
    other = copy.deepcopy(raw)
    DEVICE.copy_buffer(raw, 0, raw, 1, 4)
    assert (raw.read().tobytes(), other.view(1, 3).read().tobytes()) == (b"aa12df\0h", b"12d")
    assert DEVICE.create_raw_buffer(0).read().size == 0


@pytest.mark.parametrize("is_indexed", [False, True])
def test_indirect_draws_skip_what_is_out_of_range(is_indexed):
    attributes = {name: as_view(array) for name, array in MESH.items()}
    rows = np.int32([[6, 1, 30, 0, 0], [6, 1, 39999, 0, 0], [3, 2, 9, 0, 5], [-1, 1, 0, 0, 0]])
    rows = np.insert(rows, 0, [3, -1, 0, 0, 0], axis=0)
    arguments = DEVICE.create_raw_buffer(rows if is_indexed else np.delete(rows, 3, axis=1))
    indices = as_view(np.arange(40000, dtype="u2")) if is_indexed else None
    target = DEVICE.create_render_target(*SIZE, "rgba32float")
    with DEVICE.render_pass([target]) as commands:
        pipeline = painter(blend="Blend One SrcAlpha")
        commands.draw_indirect(pipeline, arguments, attributes, indices, draws=5)
    assert_array_equal(target.read(), unindexed(np.r_[30:36, 9:12, 9:12])[0])


RAW = DEVICE.create_raw_buffer(48)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: DEVICE.create_raw_buffer(-1), "size must be from 0"),
        (lambda: DEVICE.create_raw_buffer([1, 2]), "bytes or a NumPy array"),
        (lambda: RAW.write(np.array([None])), "bytes or a NumPy array"),
        (lambda: RAW.write(b"ab", 47), "47 to 49 are past the end"),
        (lambda: RAW.view(49), "offset must be from 0 to 48"),
        (lambda: RAW.view(format="float32x5"), "did you mean"),
        (lambda: RAW.view(stride=4), "needs a format"),
        (lambda: DEVICE.copy_buffer(RAW, 0, RAW, 1), "destination: bytes 1 to 49"),
        (lambda: picture({"position": RAW, "color": SCREEN}, lambda x: x), "view with a format"),
        (lambda: picture(MESH, lambda x: x, RAW.view(1, format="uint16")), "packed and aligned"),
        (lambda: picture(MESH, as_view, first=39999, count=3), "past the 40000 vertices"),
        (lambda: picture(MESH, as_view, base_vertex=1), "needs indices"),
        (lambda: picture(MESH, DEVICE.create_buffer, [0, 1, 2], base_vertex=-1), "is negative"),
        (lambda: picture(MESH, DEVICE.create_buffer, [0, 1, 2], base_vertex=39998), "is past"),
        (lambda: picture(MESH, lambda x: x, as_view(np.uint32([0, 1, 40000]))), "is past"),
    ],
)
def test_mistakes(call, cause):
    with pytest.raises(rhi.Error, match=cause):
        call()
