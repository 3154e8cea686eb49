"""From a draw's arrays, indices, ranges and instances to its primitives."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import softrhi as rhi
from softrhi.shader import (
    fragment,
    front_facing,
    instance_index,
    primitive_index,
    vec2,
    vec4,
    vertex,
    vertex_index,
)
from tests.raster import reference
from tests.raster.reference import PIXEL
from tests.raster.rig import CHAINED, DEVICE, SCREEN, Painted, draw, links, paint, painter, to_clip

SIZE = (32, 16)
RANDOM = np.random.default_rng(0)
POINTS = RANDOM.integers(0, np.array(SIZE) * PIXEL, (40000, 2))
MESH = {"position": to_clip(POINTS, SIZE), "color": links(RANDOM, len(POINTS))}
FORMS = pytest.mark.parametrize("form", [np.asarray, DEVICE.create_buffer], ids=["array", "buffer"])


def picture(attributes, form=np.asarray, indices=None, topology="triangle-list", **more):
    attributes = {name: form(array) for name, array in attributes.items()}
    indices = None if indices is None else form(indices)
    pipeline = painter(blend=CHAINED, topology=topology)
    return draw(pipeline, attributes, SIZE, format="rgba32float", indices=indices, **more)


def unindexed(indices, **more):
    return picture({name: array[np.ravel(indices)] for name, array in MESH.items()}, **more)


@FORMS
@pytest.mark.parametrize("topology", ["triangle-list", "line-list", "line-strip", "point-list"])
@pytest.mark.parametrize(
    "indices",
    [
        RANDOM.integers(100, 130, 600),
        RANDOM.integers(0, 40000, 60000),
        RANDOM.integers(0, 3, 600) * 16384 + RANDOM.integers(0, 5, 600),
        np.array([39999, 0, 20000]),
    ],
    ids=["dense", "shuffled", "colliding", "sparse"],
)
def test_indices_pick_vertices(indices, topology, form):
    expected = unindexed(indices, topology=topology)
    assert_array_equal(picture(MESH, form, indices, topology), expected)


@FORMS
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", ">u4", "i4", "i8", "u8"])
def test_indices_may_have_any_integer_type_and_three_columns(dtype, form):
    indices = np.random.default_rng(1).integers(0, 128, (3, 20)).astype(dtype).T
    assert_array_equal(picture(MESH, form, indices), unindexed(indices))
    part = picture(MESH, form, indices, first=4, count=10)
    assert_array_equal(part, unindexed(indices.ravel()[4:13]))


@FORMS
@pytest.mark.parametrize("is_indexed", [False, True])
def test_first_and_count_take_arrays(is_indexed, form):
    firsts, counts = [900, 7, 7, 300, 0, 50], [9, 32, 3, 0, 2, 6]
    used = np.concatenate([f + np.arange(c - c % 3) for f, c in zip(firsts, counts, strict=True)])
    indices = np.full(1000, -1)  # no range reads these
    for first, count in zip(firsts, counts, strict=True):
        indices[first : first + count] = 5000 - np.arange(first, first + count)
    drawn = picture(MESH, form, indices if is_indexed else None, first=firsts, count=counts)
    assert_array_equal(drawn, unindexed(indices[used] if is_indexed else used))


def test_first_and_count_take_buffers_too():
    first, count = DEVICE.create_buffer([9, 0]), DEVICE.create_buffer([6, 3])
    drawn = picture(MESH, np.asarray, None, first=first, count=count)
    assert_array_equal(drawn, unindexed(np.r_[9:15, 0:3]))


@FORMS
def test_first_alone_draws_the_rest_and_nothing_is_a_valid_draw(form):
    assert_array_equal(picture(MESH, form, first=39990), unindexed(np.arange(39990, 39999)))
    empty = {name: array[:0] for name, array in MESH.items()}
    assert not picture(empty, form).any()
    assert not picture(MESH, form, []).any()
    for nothing in ({"count": 0}, {"count": 2}, {"instances": 0}, {"first": [], "count": []}):
        assert not picture(MESH, form, **nothing).any()


@pytest.mark.parametrize("count", [3, 4, 41, 3001])
@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_strip_keeps_its_winding_and_its_first_corners(count, is_indexed):
    order = np.random.default_rng(2).permutation(9000) if is_indexed else np.arange(9000)
    listed = [(i, i + 1 + i % 2, i + 2 - i % 2) for i in range(count - 2)]

    def culled(topology, **more):
        state = {"topology": topology, "rasterizer": rhi.RasterizerState(cull="back")}
        return draw(painter(blend=CHAINED, **state), MESH, SIZE, format="rgba32float", **more)

    strip = culled("triangle-strip", indices=order if is_indexed else None, first=5, count=count)
    assert_array_equal(strip, culled("triangle-list", indices=order[5:][listed]))


@FORMS
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.float64,
        np.float16,
        np.int16,
        np.ndarray.tolist,
        lambda array: array.astype(">f4"),
        lambda array: array[::-1, ::-1].copy()[::-1, ::-1],
        lambda array: np.repeat(array, 3, axis=1)[:, ::3],
        lambda array: np.frombuffer(b"." + array.tobytes(), "f4", offset=1).reshape(-1, 4),
    ],
)
def test_attributes_may_have_any_strides_and_type(convert, form):
    mesh = {name: array[:30] for name, array in MESH.items()}
    assert_array_equal(picture(mesh | {"color": convert(mesh["color"])}, form), picture(mesh))


@FORMS
def test_bytes_are_normalised(form):
    drawn = picture({"position": SCREEN, "color": np.uint8([[0, 51, 128, 255]] * 3)}, form)
    assert (drawn == np.float32([0, 51, 128, 255]) / np.float32(255)).all()


@vertex
def shifted(position: vec4, offset: vec2, color: vec4, *, gain: vec4) -> Painted:
    return Painted(position + vec4(offset, 0.0, 0.0), color * gain)


@FORMS
@pytest.mark.parametrize(("vertices", "instances"), [(3, 1), (6, 4000), (2100, 5)])
def test_instances_repeat_a_draw_with_their_own_attributes(vertices, instances, form):
    offsets = np.random.default_rng(3).integers(-8, 8, (instances, 2)) / 16
    positions, colors = MESH["position"][:vertices], MESH["color"][:instances]
    drawn = draw(
        DEVICE.create_pipeline(shifted, paint, blend=CHAINED),
        {"position": form(positions)},
        SIZE,
        format="rgba32float",
        indices=form(np.arange(vertices)),
        uniforms={"gain": np.ones(4)},
        instance_attributes={"offset": form(offsets), "color": form(colors)},
    )
    moved = (positions + np.pad(offsets, [(0, 0), (0, 2)])[:, None]).reshape(-1, 4)
    assert_array_equal(drawn, picture({"position": moved, "color": colors.repeat(vertices, 0)}))


def test_a_draw_sees_its_arguments_as_they_were_at_the_call():
    position, color, gain, indices = SCREEN.copy(), np.ones((3, 4), "f4"), np.ones(4), np.arange(3)
    attributes = {"position": position, "offset": np.zeros((3, 2)), "color": color}
    buffers = {name: DEVICE.create_buffer(array) for name, array in attributes.items()}
    pipeline = DEVICE.create_pipeline(shifted, paint, blend="additive")
    target = DEVICE.create_render_target(4, 4, "r32float")
    with DEVICE.render_pass([target]) as commands:
        commands.draw(pipeline, attributes, indices, {"gain": gain})
        color *= 10
        commands.draw(pipeline, buffers, None, {"gain": gain})
        buffers["color"] = DEVICE.create_buffer(color)
        commands.draw(pipeline, buffers, None, {"gain": gain})
        commands.draw(pipeline, buffers, indices, {"gain": gain * 10})
        position[:], color[:], gain[:], indices[:] = 0, 0, 0, 99
        buffers.clear()
    assert (target.read() == 1 + 1 + 10 + 100).all()


class Numbered(NamedTuple):
    position: vec4
    vertex: int
    instance: int


@vertex
def numbered(position: vec4) -> Numbered:
    return Numbered(position, vertex_index(), instance_index())


@fragment
def numbers(v: Numbered) -> vec4:
    facing = 1.0 if front_facing() else -1.0
    return vec4(float(v.vertex), float(v.instance), float(primitive_index()), facing)


@pytest.mark.parametrize("is_indexed", [False, True])
def test_built_in_values(is_indexed):
    order = np.random.default_rng(4).permutation(9000) if is_indexed else np.arange(9000)
    expected = np.zeros((1, *SIZE[::-1], 4))
    for primitive, corners in enumerate(order[6:3006].reshape(-1, 3)):
        facing = -np.sign(reference.area(POINTS[corners]))
        expected[reference.covers(POINTS[corners], SIZE)] = corners[0], 2, primitive, facing
    ranges = {"indices": order if is_indexed else None, "first": 6, "count": 3000, "instances": 3}
    pipeline = DEVICE.create_pipeline(numbered, numbers)
    assert_array_equal(draw(pipeline, MESH, SIZE, format="rgba32float", **ranges), expected)


@vertex
def from_nothing() -> Painted:
    corner = vec2(float(vertex_index() & 1), float(vertex_index() >> 1))
    return Painted(vec4(corner * 4.0 - 1.0, 0.0, 1.0), vec4(1.0))


def test_a_draw_needs_no_attributes():
    assert (draw(DEVICE.create_pipeline(from_nothing, paint), None, SIZE, count=3) == 1).all()
