"""Uniforms, structs, arrays, buffers and the other things that cross a shader's interface."""

from typing import NamedTuple

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import (
    Array,
    Buffer,
    Depth,
    Flat,
    Texture2D,
    fragment,
    front_facing,
    instance_index,
    ivec2,
    mat2,
    mat4,
    primitive_index,
    uint,
    uvec4,
    vec2,
    vec3,
    vec4,
    vertex,
    vertex_index,
)
from tests.shader.rig import DEVICE, TRIANGLE, Pixel, apply, cover, draw, pixel_number

INDICES = np.array([*range(-9, 9), 2**31 - 1, -(2**31), 2**30], np.int32)
ROWS = np.stack([INDICES] * 4, axis=1)


class Light(NamedTuple):
    color: vec3
    on: bool
    gain: int = 2

    @property
    def power(self):
        return self.color * self.gain if self.on else vec3(0)

    def tinted(self, by):
        return self._replace(color=self.color * by)


def checked(items, index):
    """Python's indexing, with zeros outside."""
    return items[index] if -len(items) <= index < len(items) else np.zeros_like(items[0])


@pytest.mark.parametrize(
    ("element", "shape"), [(float, ()), (vec3, (3,)), (mat2, (2, 2)), (Array[float, 6], (6,))]
)
@pytest.mark.parametrize("kind", ["uniform", "short uniform", "buffer", "constant"])
def test_a_divergent_index_is_bounds_checked(element, shape, kind):
    count = 3 if kind == "short uniform" else 7
    values = np.random.default_rng(3).uniform(1, 2, (count, *shape)).astype(np.float32)
    container = Buffer[element] if kind == "buffer" else Array[element, count]

    @fragment
    def shader(v: Pixel, *, indices: Buffer[int], items: container) -> vec4:
        source = values if kind == "constant" else items
        first = last = source[indices[pixel_number(v)]]
        for _ in shape:
            first, last = first[0], last[-1]
        return vec4(first, last, len(source), 0)

    given = DEVICE.create_buffer(values) if kind == "buffer" else values
    actual = draw(shader, indices=DEVICE.create_buffer(INDICES), items=given)[: len(INDICES)]
    found = [np.ravel(checked(values, index)) for index in INDICES.tolist()]
    np.testing.assert_array_equal(actual, [(each[0], each[-1], count, 0) for each in found])


def test_a_store_outside_a_local_array_is_dropped():
    def function(a, b, c, d):
        counts = [0] * 3
        counts[a] += 5
        for i in range(3):
            counts[i] += i
        return (*counts, counts[a])

    def expected(index):
        counts = [0, 1, 2]
        if -3 <= index < 3:
            counts[index] += 5
        return (*counts, checked(counts, index))

    np.testing.assert_array_equal(apply(function, ROWS), [expected(i) for i in INDICES.tolist()])


def test_structs_as_uniforms_in_every_spelling():
    @fragment
    def shader(v: Pixel, *, lights: Array[Light, 5], scale: float) -> vec4:
        return vec4(lights[pixel_number(v)].tinted(scale).power, Light(vec3(1), True).gain)

    lights = [
        Light(vec3(1, 2, 3), True),
        Light((4, 5, 6), False),
        {"color": [1, 1, 0], "on": True, "gain": -1},
        ((0, 0, 1), np.True_, np.int64(3)),
        np.array(((1, 0, 0), True, 5), [("color", "f8", 3), ("on", "?"), ("gain", "i2")])[()],
    ]
    expected = [[1, 2, 3], [0, 0, 0], [-0.5, -0.5, 0], [0, 0, 1.5], [2.5, 0, 0], [0, 0, 0]]
    actual = draw(shader, lights=lights, scale=0.5)[:6]
    np.testing.assert_array_equal(actual, [[*row, 2] for row in expected])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"m": np.eye(3)}, ValueError, r'"m" is mat4.*\(4, 4\), not \(3, 3\)'),
        ({"m": [[1, 2], [3]]}, ValueError, '"m" must be mat4'),
        ({"m": None}, TypeError, '"m" must be mat4, not None'),
        ({"n": 1.5}, TypeError, '"n" must be uint, not 1.5'),
        ({"n": -1}, ValueError, "cannot hold -1"),
        ({"light": {"color": (1, 1, 1)}}, ValueError, 'lacks the field "on"'),
        ({"light": Light("red", True)}, TypeError, '"light.color" must be vec3'),
        ({"light": 3}, TypeError, '"light" must be Light'),
        ({"n": ...}, ValueError, '"n" of `shader` is missing'),
    ],
)
def test_a_bad_uniform_is_named(change, error, message):
    @fragment
    def shader(*, m: mat4, n: uint, light: Light) -> vec4:
        return m[n] * light.gain

    uniforms = {"m": np.eye(4), "n": 1, "light": Light(vec3(1), True)} | change
    with pytest.raises(error, match=message) as caught:
        draw(shader, **{name: value for name, value in uniforms.items() if value is not ...})
    assert isinstance(caught.value, rhi.Error)


def test_textures_pass_through_helpers_and_keep_their_integers():
    def fetch(image: Texture2D, at, level=0):
        return image.load(at, level=level)

    @fragment
    def shader(v: Pixel, *, ids: Texture2D[uint]) -> uvec4:
        return uvec4(fetch(ids, ivec2(v.position.xy)).x, ids.size(), 0)

    ids = np.arange(64, dtype=np.uint32).reshape(4, 16) + 0xFFFFFF00
    actual = draw(shader, ["rgba32uint"], ids=DEVICE.create_texture(ids, "r32uint"))
    np.testing.assert_array_equal(actual, [(n, 16, 4, 0) for n in ids.flat])
    with pytest.raises(rhi.ValidationError, match="declared to give uvec4"):
        draw(shader, ["rgba32uint"], ids=DEVICE.create_texture(np.zeros((2, 2), np.float32)))


def test_built_in_values_and_varyings_of_every_kind():
    class Tags(NamedTuple):
        vertex: Flat[float]
        instance: int
        odd: bool

    class Varyings(NamedTuple):
        position: vec4
        tags: Tags
        turn: Flat[mat2]

    @vertex
    def place(xy: vec2) -> Varyings:
        tags = Tags(vertex_index() + 10, instance_index(), instance_index() % 2 == 1)
        return Varyings(vec4(xy, 0, 1), tags, mat2(1, 2, 3, 4))

    @fragment
    def show(v: Varyings) -> tuple[vec4, vec4]:
        return vec4(*v.tags, primitive_index()), vec4(v.turn[1], front_facing(), 0)

    targets = [DEVICE.create_render_target(4, 4, "rgba32float") for _ in range(2)]
    with DEVICE.render_pass(targets) as commands:
        commands.draw(DEVICE.create_pipeline(place, show), {"xy": TRIANGLE}, instances=4)
    assert (targets[0].read() == (10, 3, 1, 0)).all()
    assert (targets[1].read() == (3, 4, 1, 0)).all()


def test_a_varying_that_is_not_used_need_not_exist():
    class Wider(NamedTuple):
        position: vec4
        absent: vec3

    @fragment
    def shader(v: Wider) -> vec4:
        _ = v.absent * 2
        return v.position.zzzz

    assert (draw(shader) == 0.5).all()


def test_depth_is_not_a_target():
    @fragment
    def shader(v: Pixel) -> tuple[Depth, vec4]:
        return v.position.x / 8, vec4(1)

    color = DEVICE.create_render_target(4, 1, "rgba32float")
    depth = DEVICE.create_render_target(4, 1, "depth32float")
    with DEVICE.render_pass([color], depth=depth) as commands:
        commands.draw(DEVICE.create_pipeline(cover, shader), {"xy": TRIANGLE})
    assert (color.read() == 1).all()
    np.testing.assert_array_equal(depth.read(), [[1 / 16, 3 / 16, 5 / 16, 7 / 16]])
