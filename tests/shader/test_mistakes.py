"""Every mistake is a ShaderError with carets under the user's own text, which «» marks here."""

import re

import pytest

import softrhi as rhi
from tests.shader.rig import DEVICE, cover, load_module

HEAD = """\
import math
from typing import NamedTuple
import numpy as np
from softrhi.shader import *
class V(NamedTuple):
    position: vec4
    normal: vec3
    uv: vec2
from tests.shader.rig import DEVICE
TABLE = [1, 2]
WOOD = DEVICE.create_texture(np.zeros((1, 1)))
def forever(x): return forever(x)
def scale(x: vec3): return x * 2
def clear(items): items[0] = 0
"""
SIGNATURE = "def shader(v: V, *, n: int, x: float, tex: Texture2D, data: Buffer[vec4]) -> vec4:"
BODIES = {
    "y = «v.normal + v.uv»": "cannot add vec3 and vec2",
    "é = 'ü'; y = «v.uv.z»": "vec2 has no `z`",
    "y = «v.nromal»": "did you mean `normal`",
    "y = «lenght»(v.uv)": "did you mean `length`",
    "y = «vec4(v.uv, 1)»": "vec4 takes 4 components, not 3",
    "y = «mat3(1) @ v.uv»": "cannot multiply mat3 and vec2",
    "y = «x << 1»": "cannot apply `<<` to float and int",
    "y = «n % 2**32»": "does not fit",
    "y = «v.uv[2]»": "outside the 2 items",
    "y = «v.uv[-3]»": "outside the 2 items",
    "y = «data[x]»": "an index must be an integer",
    "y = «x[0]»": "float has no items",
    "y = «v.uv[n:]»": "constant integer bounds",
    "y = «tex.sample(v.normal)»": "expected vec2, not vec3",
    "y = «tex.sample()»": "missing a required argument",
    "y = «tex.smaple»(v.uv)": "did you mean `sample`",
    "y = «tex + 1»": "cannot add Texture2D and int",
    "y = «clamp(x)»": "missing a required argument",
    "y = «dot(v.uv, v.normal)»": "dot product of vec2 and vec3",
    "y = «np.sin(x)»": "use `sin` from softrhi.shader",
    "y = «np.clip(x, 0, 1)»": "cannot call `clip`",
    "y = «math.gamma(x)»": "cannot call `gamma`",
    "y = «x(1)»": "cannot call",
    "y = «scale(v.uv)»": "argument `x` of `scale`: expected vec3, not vec2",
    "y = «V(v.position, v.uv, v.uv)»": "field `normal` of V",
    "y = «vertex_index()»": "only in a vertex shader",
    "y = «1.0 if x > 0 else v.uv»": "float on one path and vec2 on another",
    "y = «{1: 2}»": "cannot use a dict",
    "y = «y» + 1": "read before it is assigned",
    "y = «min(())»": "empty",
    "y = «[0] * 10**9»": "at most",
    "«print(x)»": "cannot call `print`",
    "«clear([1, 2])»": "only its own copy of `items`",
    "«discard»": "add ()",
    "if not «front_facing»: discard()": "add ()",
    "y = «lerp»(0, 1, x)": "use `mix` from softrhi.shader",
    "y = «float3»(x)": "use `vec3` from softrhi.shader",
    "y = «mat4(1) * v.position»": "the matrix product is `@`",
    "y = «WOOD.sample»(v.uv)": "a texture cannot be captured",
    "«a, b» = v.normal": "cannot unpack vec3 into 2",
    "«v.uv.xx» = v.uv": "one component twice",
    "«data[0]» = v.position": "read-only",
    "«TABLE[0]» = 1": "captured",
    "i = ivec2(0); «i.x» = x": "expected int, not float; write int(...)",
    "if «v.uv > 0»: pass": "use any(...) or all(...)",
    "for i in «range(x)»: pass": "range takes integers, not float",
    "for i in «x»: pass": "float has no items",
    "t = 0\n    for i in range(n): t = vec2(«t» + v.uv)": "int on one path and vec2 on another",
    "«raise ValueError»": "cannot use `raise`",
    "«yield»": "cannot use `yield`",
    "return «v.normal»": "expected vec4, not vec3",
}
CASES = {
    f"@fragment\n{SIGNATURE}\n    {body}\n    return v.position": m for body, m in BODIES.items()
}
CASES |= {
    "@fragment\ndef shader(«v»): pass": "`v` needs a type",
    "@fragment\ndef shader(*, «s: str»): pass": "`str` is not a shader type",
    "@fragment\ndef shader(*, «s: 'vec5'»): pass": "cannot evaluate the annotation",
    "@fragment\ndef shader(*, «a: Array[float]»): pass": "written like",
    "@fragment\ndef shader(*, «a: float» = 1): pass": "cannot have a default",
    "@fragment\ndef shader(«t: Texture2D»): pass": "keyword-only",
    "@fragment\ndef shader() -> «mat2»: return mat2(1)": "a scalar or a vector",
    "@fragment\ndef shader() -> «tuple[Depth, Depth]»: return 0, 0": "only once",
    "@fragment\n«def shader(v: V) -> vec4:»\n    if v.uv.x: return v.position": "without returning",
    "def f(x): return «g(x)»\ndef g(x): return f(x)\n@fragment\ndef shader(): g(1)": "recurse",
    "@vertex\ndef shader(p: vec3) -> «vec3»: return p": "position must be vec4",
    "@vertex\ndef shader(p: vec4) -> vec4: return «dpdx(p)»": "only in a fragment shader",
    "@vertex\ndef shader(p: vec2, *, t: Texture2D): return «t.sample(p)»": "use sample_level",
}


@pytest.mark.parametrize(("text", "message"), CASES.items(), ids=CASES.values())
def test_a_mistake_is_shown_where_it_is(text, message, tmp_path):
    lines = (HEAD + text).splitlines()
    number, marked = next((at, line.strip()) for at, line in enumerate(lines, 1) if "«" in line)
    module = load_module(tmp_path, re.sub("[«»]", "", HEAD + text))
    stages = [module.shader] if "@vertex" in text else [cover, module.shader]
    with pytest.raises(rhi.ShaderError) as caught:
        DEVICE.create_pipeline(*stages)
    heading, source, carets = str(caught.value).splitlines()
    before, culprit, after = re.split("[«»]", marked)
    assert heading.startswith(f"{module.__name__}.py, line {number}, in `")
    assert message in heading
    assert source == f"    {before}{culprit}{after}"
    assert carets == f"    {' ' * len(before)}{'^' * len(culprit)}"


def test_a_shader_that_inlines_without_end_is_refused(tmp_path):
    helpers = [f"def f{n}(x): return f{n + 1}(x) + f{n + 1}(x + 1)" for n in range(40)]
    shader = "def f40(x): return x\n@fragment\ndef shader(*, x: float): return f0(x)"
    module = load_module(tmp_path, HEAD + "\n".join([*helpers, shader]))
    with pytest.raises(rhi.ShaderError, match="too large"):
        DEVICE.create_pipeline(cover, module.shader)
