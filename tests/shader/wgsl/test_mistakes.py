"""Invalid WGSL is refused when the module is made, at the place of the mistake."""

import pickle
import sys

import pytest

import softrhi as rhi
from softrhi import limits
from tests.shader.wgsl.rig import COVER, DEVICE, draw, module_of


def test_an_error_shows_the_line_and_the_column():
    source = "/* é\r\n */ fn f(a: vec3f, b: vec2f) {\n\tlet c = a + b;\n}"
    with pytest.raises(rhi.ShaderError) as caught:
        rhi.wgsl(source, "water.wgsl")
    assert str(caught.value) == (
        "water.wgsl, line 3, column 12: cannot apply `+` to vec3<f32> and vec2<f32>\n"
        "    let c = a + b;\n"
        "              ^"
    )


def test_a_byte_order_mark_takes_no_column():
    with pytest.raises(rhi.ShaderError, match="line 1, column 11: `x` is not defined"):
        rhi.wgsl("\N{BYTE ORDER MARK}const a = x;")


STATEMENTS = {
    "let a = 1 let b = 2;": "expected `;`, not `let`",
    "let a = ;": "expected an expression",
    "let a = 1 $ 2;": "unexpected character '\\$'",
    "let a = i\N{MINUS SIGN}2;": "unexpected character '\N{MINUS SIGN}'",
    "/* /* */": "never closed",
    "let a = 012;": "not a number",
    "let a = 2147483648;": "i32 cannot hold 2147483648",
    "let a = 1e39f;": "f32 cannot hold",
    "let a: u32 = -1;": "u32 cannot hold -1",
    "let a: i32 = 1.0;": "expected i32, not abstract-float",
    "let a = i + 1u;": "cannot apply `\\+` to i32 and u32",
    "let a = at & at;": "cannot apply",
    "let a = i / 0;": "by zero",
    "let a = 1.0 / 0;": "no finite value",
    "let a = i << 32;": "cannot shift 32 bits by 32",
    "let a = lenght(at);": "did you mean `length`",
    "let a = sin(i);": "cannot apply `sin` to i32",
    "let a = cross(at, at);": "cannot apply `cross`",
    "let a = vec3(at);": "cannot make vec3<f32> from vec4<f32>",
    "let a = vec2f(i, i);": "expected f32, not i32",
    "let a = at.xg;": "has no `xg`",
    "let a = at[4];": "outside vec4<f32>",
    "let a = at[1.0];": "must be an integer",
    "let a = f32;": "not a value",
    "let a = 1; let a = 2;": "declared twice",
    "const a = i;": "constant expression",
    "var a;": "needs a type",
    "var a: array<f32, i>;": "constant integer",
    "var a: array<f32>;": "cannot be held",
    "var a: array<f32, 70000>;": "too large",
    "i = 2;": "only a `var`",
    "var v = at; v.xy = vec2(0);": "one component at a time",
    "var v = at; let p = &v.x;": "vector's component",
    "var x = 1.0; x++;": "needs an integer",
    "if i { }": "expected bool, not i32",
    "break;": "nowhere to go",
    "loop { continuing { return at; } }": "nowhere to go",
    "loop { continue; let a = 1; continuing { break if a > 0; } }": "skips the declaration of `a`",
    "switch i { case 1 { } }": "exactly one `default`",
    "switch i { case 1, 1 { } default { } }": "appears twice",
    "return;": "returns vec4<f32>",
    "main(at);": "depends on itself",
    "var n = 0; atomicAdd(&n, 1);": "cannot apply `atomicAdd` to ptr<function, i32>",
    "let a = 1h;": "no f16",
    "let a = subgroupAdd(i);": "no subgroup operations",
}
MODULES = {
    "enable f16;": "no f16",
    "requires magic;": "lacks the extension magic",
    "fn f() {": "but the text ends",
    "const a = b; const b = a;": "depends on itself",
    "struct S { a: S }": "depends on itself",
    "fn f() { } const f = 1;": "declared twice",
    "fn f(a: i32) -> i32 { if a > 0 { return 1; } }": "can end without returning",
    "fn f(a: i32) { } fn g() { f(); }": "takes 1 argument",
    "fn f() { } fn g() { let a = f(); }": "gives no value",
    "@must_use fn f() -> i32 { return 1; } fn g() { f(); }": "must be used",
    "struct A { x: f32 } struct B { x: f32 } const a: A = B();": "expected A, not B",
    "struct S { a: array<f32>, b: f32 }": "cannot be this member",
    "struct S { @size(4) a: vec2f }": "at least 8",
    "struct S { @align(3) a: f32 }": "power of two",
    "var<uniform> u: f32;": "needs @group and @binding",
    "var u: f32;": "address space",
    "@group(0) @binding(0) var<uniform> u: bool;": "cannot have bool",
    "@group(0) @binding(0) var<storage> s: f32; fn f() { s = 1; }": "read-only",
    "@group(0) @binding(0) var t: texture_2d<f32>; fn f() { textureLoad(t, vec2(0)); }": "cannot",
    "@group(0) @binding(0) var<storage, read_write> n: atomic<u32>;"
    "@fragment fn f() { atomicCompareExchangeWeak(&n, 0, 1); }": "but not this one",
    "@group(0) @binding(0) var<storage, read_write> n: u32;"
    "@vertex fn f() -> @builtin(position) vec4f { n = 1; return vec4f(); }": "cannot write",
    "@group(0) @binding(0) var<uniform> a: f32; @group(0) @binding(0) var<uniform> b: f32;"
    "@fragment fn f() { _ = a + b; }": "are one binding",
    "fn g() { discard; } @vertex fn f() -> @builtin(position) vec4f { g(); return vec4f(); }": (
        "`discard` works only in a fragment shader"
    ),
    "@vertex fn f() { }": "must return a @builtin\\(position\\)",
    "@fragment fn f(a: f32) { }": "needs either @location or @builtin",
    "@fragment fn f(@location(0) a: f32, @location(0) b: f32) { }": "the same fragment input",
    "@fragment fn f(@builtin(vertex_index) a: u32) { }": "as a fragment input",
    "@fragment fn f(@builtin(position) a: vec3f) { }": "is vec4<f32>",
    "@fragment fn f(@location(0) @interpolate(linear) a: i32) { }": "cannot have @interpolate",
    "@fragment @vertex fn f() { }": "only one stage",
    "@fragmnt fn f() { }": "cannot go here",
}


@pytest.mark.parametrize(
    ("source", "message"),
    [(module_of(f"{text} return at;"), why) for text, why in STATEMENTS.items()]
    + [*MODULES.items()],
    ids=[*STATEMENTS, *MODULES],
)
def test_invalid_source_is_refused(source, message):
    with pytest.raises(rhi.ShaderError, match=rf"line \d+, column \d+: .*{message}"):
        rhi.wgsl(source)


def chain(link, count):
    return "\n".join(link.format(this=n, next=n + 1) for n in range(count))


EXCESSES = {
    "length": " " * (limits.MAX_WGSL_CHARACTERS + 1),
    "brackets": module_of("return " + "(" * 5000),
    "blocks": module_of("{" * 5000),
    "prefixes": module_of(f"return {'- ' * 2000}at;"),
    "swizzles": module_of(f"return at{'.xyzw' * 2000};"),
    "templates": f"alias A = {'array<' * 999}f32{', 1>' * 999};",
    "structs": "struct S0 { a: f32 }" + chain("struct S{next} {{ a: S{this} }}", 199),
    "aliases": chain("alias A{this} = A{next};", 9999) + "alias A9999 = f32;",
    "calls": "fn f0() { }" + chain("fn f{next}() {{ f{this}(); }}", 199),
    "bytes": "alias A = array<array<vec4f, 0x7FFFFFF>, 0x7FFFFFF>;",
    "padding": "struct S { @size(2000000000) a: f32 } @group(0) @binding(0) var<uniform> u: S;",
    "copies": "const big = array<f32, 65536>();" + chain("const c{this} = big;", 9999),
    "variables": module_of(chain("var a{this}: array<f32, 65536>;", 999) + "return at;"),
    "indexed": module_of("var a: array<vec4f, 4000>; a[i] = at; return a[0];"),
    "inlining": module_of("f40(); return at;", "fn f0() { }")
    + chain("fn f{next}() {{ f{this}(); f{this}(); }}", 40),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_excess_is_refused(name):
    with pytest.raises(rhi.ShaderError, match=r"the limit|too large"):
        rhi.wgsl(EXCESSES[name]).shader("fragment")


def test_the_127_braces_of_the_spec_draw():
    opening = chain("if i > 1 {{ if i == {this} + 4 {{ return at; }}", 126)
    source = module_of(f"var t = 0.0; {opening} t += 1; {'}' * 126} return vec4(t);")
    limit = sys.getrecursionlimit()
    shader = pickle.loads(pickle.dumps(rhi.wgsl(source).shader("fragment")))
    assert draw(shader)[0][0, :5, 0].tolist() == [0, 0, 1, 1, 4.5]
    assert sys.getrecursionlimit() == limit


def test_stages_that_do_not_fit_are_refused():
    two = (
        module_of("return at;")
        + "@fragment fn other(@location(1) a: f32) -> @location(0) f32 { return a; }"
    )
    module = rhi.wgsl(two + "@compute @workgroup_size(1) fn work() { }")
    for make, message in [
        (lambda: DEVICE.create_pipeline(COVER, module), "has `main`, `other`"),
        (lambda: DEVICE.create_pipeline(module), "expected one @vertex function"),
        (
            lambda: DEVICE.create_pipeline(COVER, module.shader("fragment", "other")),
            r"location\(1\)",
        ),
        (lambda: module.shader("compute"), "no compute shaders"),
        (lambda: rhi.wgsl(b""), "must be a str"),
    ]:
        with pytest.raises(rhi.Error, match=message):
            make()
