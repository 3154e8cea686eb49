"""The parts of WGSL that the random programs of tests/peers do not reach."""

import numpy as np
import pytest

import softrhi as rhi
from tests.shader.wgsl.rig import COVER, DEVICE, WIDTH, draw, module_of, run

TRUTHS = [
    "7 / 2 == 3 && -7 / 2 == -3 && -7 % 3 == -1 && 7 / 2. == 3.5 && -7.5 % 2 == -1.5",
    "0x1F == 31 && 0x1.8p1 == 3 && 0X.8P0f == .5 && 1e2 == 100 && 1.e-1f == 0.1f && 0x1ef == 495",
    "(1 << 40) >> 38 == 4 && 0xFFFFFFFFu + 2u == 1 && 2147483647i + 1i == -2147483648",
    "16777217.0 != 16777216.0 && 16777217f == 16777216f",
    "i32(-2.9) == -2 && u32(-1.5) == 0 && i32(3e9f) == 2147483520 && i32(0xFFFFFFFFu) == -1",
    "f32(true) == 1 && bool(2) && !bool(0.0) && bitcast<u32>(1.0) == 0x3F800000",
    "all(vec4(vec2(1, 2), 3, 4.5).wzy == vec3(4.5, 3, 2)) && all(vec3u() == vec3(0))",
    "all(mat2x3(1, 2, 3, 4, 5, 6) * vec2(1, 10) == vec3(41, 52, 63))",
    "all(vec3(1, 10, 100) * mat2x3f(1, 2, 3, 4, 5, 6) == vec2(321, 654))",
    "all((transpose(mat2x2(1, 2, 3, 4)) * 2 - mat2x2f())[1] == vec2(4, 8))",
    "array(1, 2.5)[0] / 2 == 0.5 && array<vec2i, 2,>()[1].y == 0",
    "sqrt(16) == 4 && u32(ceil(log2(9.0))) == 4 && length(vec2(3, 4)) == 5 && round(2.5) == 2",
    "max(1, 2u) == 2 && select(1, 2.5, true) == 2.5 && frexp(8.0).exp == 4",
    "countOneBits(-1) == 32 && firstLeadingBit(-2) == 0 && firstTrailingBit(0u) == 0xFFFFFFFF",
    "reverseBits(1u) == 0x80000000 && array<i32, pack4xU8(vec4(3, 0, 0, 0))>(1, 2, 3)[2] == 3",
    "determinant(mat2x2(1, 2, 3, 4)) == -2 && bitcast<f32>(0x40000000) == 2",
    "1<2 || 4>3",
    "array<array<i32, (8 >> 2)>,1>()[0][1]>=0",
]


@pytest.mark.parametrize("truth", TRUTHS)
def test_constant_expressions_fold(truth):
    rhi.wgsl(f"const_assert {truth};")
    with pytest.raises(rhi.ShaderError, match="assertion is false"):
        rhi.wgsl(f"const_assert !({truth});")


def test_declarations_come_in_any_order_and_hide_outer_names():
    declarations = """
    requires pointer_composite_access; diagnostic(off, derivative_uniformity);
    fn first(p: ptr<private, Grid>) -> f32 { return p[1][0] /* a /* nested */ comment */ + max; }
    var<private> grid: Grid= Grid(array(1, 2), array(3, TWO * 2));;
    alias Grid = array<array<f32, TWO>, TWO>;
    const TWO = 2; const max = 0.5; // hides the built-in
    """
    body = """
    let max = max + 1; var größe = 1;
    { let max = max * 2; grid[1][0] += max; @diagnostic(off, x.y) if i>0 { größe <<= 2; } }
    return vec4(first(&grid), max, grid[1][1], f32(größe));"""
    assert run(body, declarations)[:2] == [[6.5, 1.5, 4, 1], [6.5, 1.5, 4, 4]]


def test_names_may_have_combining_marks():
    assert run("let गुलाबी = 1.0; let 朝焼け = 2.0; return vec4(गुलाबी + 朝焼け);")[0] == [3] * 4


def test_abstract_numbers_may_pass_the_range_of_f32_on_the_way():
    body = "return vec4(pow(2.0, 200) / pow(2.0, 197), sqrt(0x1p200) * 0x1p-99, log2(0x1p-300), 0);"
    assert run(body)[0] == [8, 2, -300, 0]


def test_a_pointer_keeps_the_index_that_it_was_made_with():
    body = """
    var list = array(1.0, 2, 3); var at_item = i % 3;
    let p = &list[at_item];
    at_item = 0;
    if i == 7 { return vec4f(); }
    for (var k = 0; k < i; k++) { twice(p); }
    return vec4(list[0], list[1], list[2], *p);"""
    rows = run(body, "fn twice(p: ptr<function, f32>) { *p *= 2; }")
    assert rows[:5] == [[1, 2, 3, 1], [1, 4, 3, 4], [1, 2, 12, 12], [8, 2, 3, 8], [1, 32, 3, 32]]


def test_continuing_sees_what_the_body_declared_before_it_continued():
    body = """
    var n = 0; var total = 0;
    loop {
        let twice = 2 * n;
        if n < i { continue; }
        let late = 100; total += late;
        continuing { total += twice; n++; break if n == 3; }
    }
    return vec4(f32(total));"""
    assert [row[0] for row in run(body)[:4]] == [306, 206, 106, 6]


def test_min_and_max_pass_over_nan():
    body = """
    let nan = bitcast<f32>(0x7FC00000 + i);
    return vec4(min(nan, 1), max(-1, nan), min(at.x, nan), max(nan, at.x));"""
    assert run(body)[1] == [1, -1, 1.5, 1.5]


def test_an_unrolled_loop_whose_body_moves_its_counter_runs_to_its_end():
    body = """
    var turns = 0.0;
    for (var k = 0; k < 3; k++) { turns += 1; if turns < at.x { k--; } }
    return vec4(turns);"""
    assert [row[0] for row in run(body)] == [3 + i for i in range(WIDTH)]


def test_long_sums_ladders_and_switches_need_no_deep_stack():
    ladder = " else ".join(f"if i == {n - 295} {{ b = {n}; }}" for n in range(300))
    cases = " ".join(f"case {n} {{ c = {n}; }}" for n in range(300))
    body = f"""var b = 0.0; var c = 0.0; {ladder} switch i * 40 {{ {cases} default {{}} }}
    return vec4({" + ".join(["at.y"] * 2000)}, b, c, 0);"""
    assert run(body)[4:6] == [[1000, 299, 160, 0], [1000, 0, 200, 0]]


def test_overrides_take_their_defaults_or_the_pipelines_constants():
    declarations = """
    override scale: f32; @id(7) override steps = 2u; override on = false;
    override both = scale * f32(steps); var<private> start = both + 1;"""
    module = rhi.wgsl(module_of("return vec4(scale, both, start, f32(on));", declarations))
    for constants, expected in [
        ({"scale": 1.5}, [1.5, 3, 4, 0]),
        ({"scale": 2, 7: 5, "on": True}, [2, 10, 11, 1]),
    ]:
        assert draw(module.shader("fragment", constants=constants))[0][0, 0].tolist() == expected
    for constants, message in [
        ({}, "`scale` has no default"),
        ({"scal": 1}, "did you mean `scale`"),
        ({"scale": 1, "7": -1}, "u32 cannot hold -1"),
        ({"scale": 1, "steps": 1}, "by its @id"),
        ({"scale": np.nan}, "finite"),
        ({"scale": "1"}, "must be a number"),
    ]:
        with pytest.raises(rhi.Error, match=message):
            module.shader("fragment", constants=constants)


def test_colours_go_to_targets_by_location():
    module = rhi.wgsl("""
    struct Out { @location(2) id: u32, @location(0) color: vec4f, @location(5) spare: f32 }
    @fragment fn main() -> Out { return Out(9, vec4(1), 0.5); }""")
    images = draw(module, ["rgba8unorm", "r32sint", "r32uint"])
    assert [image.max() for image in images] == [255, 0, 9]
    images = draw(module.shader("fragment", targets=[5, None, 2]), ["r32float"] * 2 + ["r32uint"])
    assert [image.max() for image in images] == [0.5, 0, 9]


def test_the_second_source_reaches_the_blend():
    source = """enable dual_source_blending;
    struct Out { @location(0) @blend_src(1) by: vec4f, @location(0) @blend_src(0) color: vec4f }
    @fragment fn main() -> Out { return Out(vec4(0.5), vec4(1, 2, 3, 4)); }"""
    blend = "TStaticBlendState<CW_RGBA, BO_Add, BF_Source1Color, BF_Zero>"
    assert draw(source, state={"blend": blend})[0][0, 0].tolist() == [0.5, 1, 1.5, 4]


def test_sample_masks_go_in_and_out():
    source = """
    struct Out { @location(0) seen: f32, @builtin(sample_mask) mask: u32 }
    @fragment fn main(@builtin(sample_mask) covered: u32) -> Out { return Out(f32(covered), 3); }"""
    (image,) = draw(source, ["r16float"], samples=4, state={"sample_mask": 0b1110})
    assert image[0, 0] == 0b1110 / 4


@pytest.mark.parametrize("sampling", ["center", "centroid", "sample"])
def test_linear_varyings_ignore_w_wherever_they_are_sampled(sampling):
    source = f"""
    struct V {{
        @builtin(position) @invariant at: vec4f,
        @location(3) @interpolate(linear, {sampling}) x: f32,
    }}
    @vertex fn corner(@location(0) p: vec3f) -> V {{
        return V(vec4(p.xy, 0, 1) * p.z, p.x * 4 + 4);
    }}
    @fragment fn main(@location(3) @interpolate(linear, {sampling}) x: f32) -> @location(0) f32 {{
        return x;
    }}"""
    target = DEVICE.create_render_target(WIDTH, 2, "r32float", samples=4)
    with DEVICE.render_pass([target]) as commands:
        corners = np.array([[-0.875, -1, 1], [4, -1, 5], [-0.875, 4, 2]])
        commands.draw(DEVICE.create_pipeline(source), {"p": corners})
    edge, inside = target.read(sample=1)[0, :2]  # sample 1 lies at x = 0.875
    expected = {"center": (0.5, 1.5), "centroid": (0.875, 1.5), "sample": (0.875, 1.875)}
    assert (edge, inside) == pytest.approx(expected[sampling], abs=1e-5)


@pytest.mark.parametrize("body", ["while at.x > 0 { }\nreturn at;", "loop { }"])
def test_an_endless_loop_is_stopped_and_named(body):
    with pytest.raises(rhi.ShaderError, match=r"line 4, column 5: this loop ran past"):
        run(body)


def test_one_text_without_a_fragment_shader_draws_only_depth():
    depth = DEVICE.create_render_target(2, 2, "depth32float")
    with DEVICE.render_pass(depth=depth, clear_depth=1) as commands:
        commands.draw(DEVICE.create_pipeline(COVER), {}, count=3)
    assert (depth.read() == 0.5).all()
