"""Uniforms, storage buffers and textures: their layout, their bounds and their reflection."""

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import ir
from tests.shader.wgsl.rig import COVER, DEVICE, WIDTH, draw, module_of, run

# The spec's own example of layout, with its offsets.
LAYOUT = """
struct A { u: f32, v: f32, w: vec2f, @size(16) x: f32 }
struct B {
    a: vec2f, b: vec3f, c: f32, d: f32, @align(16) e: A, f: vec3f, g: array<A, 3>, h: i32,
}"""
WORDS = np.arange(128, dtype=np.float32)


@pytest.mark.parametrize("space", ["uniform", "storage", "immediate"])
def test_members_lie_where_the_spec_puts_them(space):
    slot = "" if space == "immediate" else "@group(0) @binding(0)"
    body = "return vec4(b.c, b.e.x, b.f.z, b.g[i % 3].w.y) * 4;"
    declarations = f"{LAYOUT} {slot} var<{space}> b: B;"
    expected = [[28, 64, 88, 108 + 32 * item] for item in range(3)]
    for given in (WORDS.tobytes(), DEVICE.create_raw_buffer(WORDS).view(0, 208)):
        assert run(body, declarations, b=given)[:3] == expected
    (binding,) = rhi.wgsl(module_of(body, declarations)).entry_points["main"].bindings
    assert (binding.kind, binding.min_size) == (space, 208)


def test_a_uniform_takes_values_with_matrices_as_numpy_prints_them():
    declarations = """
    struct Part { m: mat2x3f, k: i32 } struct U { gain: f32, parts: array<Part, 2> }
    @group(0) @binding(0) var<uniform> u: U;"""
    body = "let part = u.parts[i & 1]; return vec4(part.m * vec2(1, 10) * u.gain, f32(part.k));"
    matrices = np.arange(12).reshape(2, 3, 2)
    value = {"gain": 2, "parts": [{"m": m, "k": -k} for k, m in enumerate(matrices)]}
    expected = [[*(2 * m @ (1, 10)), -k] for k, m in enumerate(matrices)]
    assert run(body, declarations, u=value)[:2] == expected
    with pytest.raises(rhi.ValidationError, match='"u" needs 112 bytes, but got 108'):
        run(body, declarations, u=bytes(108))
    with pytest.raises(rhi.ValidationError, match='lacks the field "parts"'):
        run(body, declarations, u={"gain": 1})


@pytest.mark.parametrize("upload", [np.asarray, DEVICE.create_buffer])
def test_storage_arrays_take_rows_and_are_padded(upload):
    declarations = """
    struct Tag { id: u32, weight: f32 }
    @group(0) @binding(0) var<storage> points: array<vec3f>;
    @group(0) @binding(1) var<storage> turns: array<mat3x3f>;
    @group(0) @binding(2) var<storage> tags: array<Tag>;"""
    body = "return vec4(turns[i] * points[i], f32(tags[i].id) * tags[i].weight);"
    points, turns = np.arange(6.0).reshape(2, 3), np.arange(18).reshape(2, 3, 3)
    tags = np.array([(3, 0.5), (4, 2)], [("id", "u4"), ("weight", "f4")])
    rows = run(body, declarations, points=upload(points), turns=upload(turns), tags=tags)
    assert rows[:2] == [[*turns[0] @ points[0], 1.5], [*turns[1] @ points[1], 8]]
    with pytest.raises(rhi.ValidationError, match=r"shape must be \(6, 3\)"):
        run(body, declarations, points=upload(points.ravel()), turns=turns, tags=tags)


def test_reads_outside_a_buffer_or_an_array_give_zeros():
    declarations = """
    struct S { head: array<f32, 4>, tail: array<vec3f> }
    @group(0) @binding(0) var<storage> s: S;
    @group(0) @binding(1) var<uniform> u: array<vec4f, 8>;
    fn count(p: ptr<storage, S>) -> u32 { return arrayLength(&p.tail); }"""
    body = """
    let k = array(0, 1, 2, 8, -1, 0x40000000, 0x7FFFFFFF, -0x80000000)[i];
    return vec4(s.head[k], s.tail[k].z, u[k].y, f32(count(&s)));"""
    view = DEVICE.create_raw_buffer(WORDS + 1).view(0, 56)
    rows = run(body, declarations, s=view, u=WORDS.tobytes())
    assert rows == [[1, 7, 1, 2], [2, 11, 5, 2], [3, 0, 9, 2]] + [[0, 0, 0, 2]] * 5
    assert run(body, declarations, s=b"", u=bytes(128)) == [[0] * 4] * WIDTH


@pytest.mark.parametrize("kind", ["i32", "u32"])
@pytest.mark.parametrize(
    ("first", "starts"),
    [
        ("i - 3", range(-3, 5)),
        ("i + 0x7FFFFFFB", range(2**31 - 5, 2**31 + 3)),
        ("u", [-1] * WIDTH),
        ("u", [3] * WIDTH),
    ],
)
def test_neighbouring_words_are_one_load_but_each_is_bounded(kind, first, starts):
    declarations = """
    @group(0) @binding(0) var<storage> s: array<i32>; @group(0) @binding(1) var<uniform> u: i32;"""
    body = f"let k = {kind}(({first}) * 1); return vec4f(vec4(s[k], s[k+1], s[2+k], s[k+3]));"
    code = rhi.wgsl(module_of(body, declarations)).shader("fragment").program.code()
    assert sum(each.operation.cost > 4 for each in code.body.find(ir.Apply)) == 1
    view = DEVICE.create_raw_buffer(np.arange(10, 22, dtype=np.int32)).view(16, 20)
    expected = [[14 + k if 0 <= k < 5 else 0 for k in range(at, at + 4)] for at in starts]
    assert run(body, declarations, s=view, u=starts[0]) == expected


def test_only_surviving_fragments_store_and_only_inside_the_view():
    source = """
    @group(0) @binding(0) var<storage, read_write> out: array<vec2u>;
    @fragment fn main(@builtin(position) at: vec4f) {
        let i = u32(at.x) + 3 * u32(at.y);
        if i == 1 { discard; }
        out[i].x += 1;
        out[i].y = out[i].x + u32(dpdy(at.y));
        out[i + 4] = vec2(7);
        out[~i].x = 9;
    }"""
    buffer = DEVICE.create_raw_buffer(np.full(16, 10, np.uint32))
    draw(source, size=(3, 1), out=buffer.view(8, 40))
    assert buffer.read().view(np.uint32).tolist() == [
        *(10, 10, 11, 12, 10, 10, 11, 12, 10, 10, 7, 7, 10, 10, 10, 10)
    ]
    with pytest.raises(rhi.ArgumentTypeError, match="must be a raw buffer"):
        draw(source, out=bytes(64))


@pytest.mark.parametrize("threads", [1, 4])
def test_atomics_count_every_fragment_once_in_a_fixed_order(threads):
    source = """
    struct Totals { count: atomic<u32>, most: atomic<u32>, least: atomic<i32>, bits: atomic<u32> }
    @group(0) @binding(0) var<storage, read_write> totals: Totals;
    @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {
        atomicMax(&totals.most, u32(at.x) << 24);
        atomicMin(&totals.least, -i32(at.y));
        if at.x < 3 { atomicOr(&totals.bits, 1u << u32(at.x)); }
        return atomicAdd(&totals.count, 1);
    }"""
    device = rhi.Device(threads=threads)
    target, totals = device.create_render_target(201, 151, "r32uint"), device.create_raw_buffer(16)
    with device.render_pass([target]) as commands:
        pipeline = device.create_pipeline(COVER, source)
        commands.draw(pipeline, {}, count=3, uniforms={"totals": totals})
    assert totals.read().view(np.uint32).tolist() == [201 * 151, 200 << 24, 2**32 - 150, 7]
    assert sorted(target.read().flat) == list(range(201 * 151))
    (alone,) = draw(source, ["r32uint"], (201, 151), totals=DEVICE.create_raw_buffer(16))
    assert target.read().tobytes() == alone.tobytes()


def test_each_pixel_sorts_its_own_big_array():
    body = """
    var a: array<f32, 40>;
    for (var k = 0; k < 40; k++) {
        var j = k; let next = f32((k * (2 * i + 3)) % 41);
        for (; j > 0 && a[j - 1] > next; j--) { a[j] = a[j - 1]; }
        a[j] = next;
    }
    a[i + 40] = 99;
    return vec4(a[1], a[20 + i], a[39], a[i - 8]);"""
    lists = [sorted(k * (2 * i + 3) % 41 for k in range(40)) for i in range(WIDTH)]
    assert run(body) == [[a[1], a[20 + i], a[39], 0] for i, a in enumerate(lists)]


@pytest.mark.parametrize(
    ("declaration", "body"),
    [
        ("var<uniform> u: array<Big, 99>", "return u[i].b[i & 7];"),
        ("var<storage> u: array<Big>", "let item = u[i]; return item.a;"),
        ("var<uniform> u: array<vec3f, 99>", "let copy = u; return vec4(copy[i], 1);"),
        ("var<uniform> u: f32", f"const c = array{tuple(range(999))}; return vec4(f32(c[i]));"),
        ("var<uniform> u: vec4f", "var a: array<vec4f, 99>; a[i] = u; return a[i / 2];"),
        (
            "var<uniform> u: vec4f",
            "var v = u; for (var k = 0; k < 4; k++) { v[k] += at.x; } return v;",
        ),
    ],
)
def test_indexing_costs_a_few_instructions_whatever_the_size(declaration, body):
    declarations = (
        f"struct Big {{ a: vec4f, b: array<vec4f, 8> }} @group(0) @binding(0) {declaration};"
    )
    code = rhi.wgsl(module_of(body, declarations)).shader("fragment").program.code()
    assert len(list(code.body.walk())) < 20
    assert not code.body.find(ir.Loop)


TEXTURES = """
@group(0) @binding(0) var flat: texture_2d<f32>;
@group(0) @binding(1) var layers: texture_2d_array<u32>;
@group(1) @binding(2) var shadow: texture_depth_2d;
@group(1) @binding(3) var near: sampler;
@group(1) @binding(4) var compare: sampler_comparison;
@group(2) @binding(0) var unused: texture_cube<f32>;
fn fetch(t: texture_2d<f32>, s: sampler, uv: vec2f) -> f32 {
    return textureSample(t, s, uv, vec2(1, 0)).r;
}"""
TEXTURED = """
switch i {
    case 0 { return vec4(fetch(flat, near, vec2(0.1)),
        textureSampleLevel(flat, near, vec2(0.1), 1).r,
        textureSampleGrad(flat, near, vec2(0.9), vec2(), vec2()).r,
        textureSampleBaseClampToEdge(flat, near, vec2(1.2, 0)).r); }
    case 1 { return vec4f(textureGather(0, layers, near, vec2(0.5), 2u)); }
    case 2 { return vec4f(vec4(textureDimensions(flat, 1), textureNumLevels(flat),
        textureNumLayers(layers))); }
    default { return vec4(textureSampleCompareLevel(shadow, compare, vec2(0.5), f32(i) / 8),
        textureLoad(shadow, vec2u(0), 0), f32(textureLoad(layers, vec2(1, 0), 1, 0).r), 0); }
}"""


def test_texture_functions_reach_the_right_texels():
    shadow = DEVICE.create_render_target(2, 2, "depth32float")
    shadow.write(np.full((2, 2), 0.5, np.float32))
    levels = np.array([[1, 2], [3, 4]], np.float32), [np.array([[9]], np.float32)]
    layers = np.arange(12, dtype=np.uint32).reshape(3, 2, 2)
    rows = run(
        TEXTURED,
        TEXTURES,
        flat=DEVICE.create_texture(levels[0], mipmaps=levels[1]),
        layers=DEVICE.create_texture(layers, dimension="2d-array"),
        shadow=shadow,
        near=rhi.sampler_state("TStaticSamplerState<SF_Point, AM_Wrap, AM_Wrap>"),
        compare=rhi.SamplerState(compare="less"),
    )
    assert rows[:5] == [[2, 9, 4, 2], [10, 11, 9, 8], [1, 1, 2, 3], [1, 0.5, 5, 0], [0, 0.5, 5, 0]]


def test_reflection_lists_what_each_entry_point_uses():
    source = f"""{module_of(TEXTURED, TEXTURES)}
    struct In {{ @location(2) uv: vec2f, @builtin(instance_index) n: u32 }}
    struct Out {{ @builtin(position) at: vec4f, @location(1) id: vec3i }}
    @vertex fn corner(a: In, @location(0) uv: u32) -> Out {{ return Out(); }}
    var<workgroup> total: atomic<u32>;
    @compute @workgroup_size(8, 8) fn count() {{ atomicAdd(&total, 1); workgroupBarrier(); }}"""
    main, corner, count = rhi.wgsl(source).entry_points.values()
    assert [
        (b.name, b.group, b.binding, b.dimension, b.sample_type, b.comparison)
        for b in main.bindings
    ] == [
        ("flat", 0, 0, "2d", "float", False),
        ("layers", 0, 1, "2d-array", "uint", False),
        ("shadow", 1, 2, "2d", "depth", False),
        ("near", 1, 3, None, None, False),
        ("compare", 1, 4, None, None, True),
    ]
    assert main.sampled == {("flat", "near"), ("layers", "near"), ("shadow", "compare")}
    assert [each[:4] for each in corner.inputs] == [("a.uv", 2, "f32", 2), ("uv", 0, "u32", 1)]
    assert [each[:5] for each in corner.outputs] == [("id", 1, "i32", 3, ("flat", "first"))]
    assert (corner.bindings, corner.builtins) == ((), {"instance_index", "position"})
    assert count.stage == "compute"
