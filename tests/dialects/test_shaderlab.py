from pathlib import Path

import numpy as np
import pytest

import softrhi as rhi
from softrhi import shaderlab

GLASS = Path(__file__).parent / "data" / "Glass.shader"
OPAQUE = rhi.TargetBlend()
ADD = rhi.TargetBlend("one", "one")


@pytest.mark.parametrize(
    ("preset", "text"),
    [
        ("opaque", "Blend Off"),
        ("alpha", "Blend SrcAlpha OneMinusSrcAlpha, One OneMinusSrcAlpha"),
        ("premultiplied", "blend one oneminussrcalpha"),
        ("additive", "Blend /* two lines */\r\n One\u00a0One // and a comment"),
        ("multiply", "\ufeffBlend DstColor Zero, Zero One"),
    ],
)
def test_presets_are_their_shaderlab_text(preset, text):
    assert rhi.blend_state(text) == rhi.blend_state(preset)


def test_omitted_alpha_follows_colour():
    target = rhi.blend_state("Blend SrcAlpha OneMinusSrcColor BlendOp RevSub").targets[7]
    assert target.alpha == ("reverse-subtract", "src-alpha", "one-minus-src-alpha")


def test_indexed_commands_set_one_target_in_source_order():
    state = rhi.blend_state("Blend One One Blend 1 Off BlendOp 2 Max, Add ColorMask 0 3")
    maximum = rhi.TargetBlend("one", "one", "max", alpha_op="add")
    assert state.targets[:5] == (ADD, OPAQUE, maximum, rhi.TargetBlend(write_mask=""), ADD)
    assert rhi.blend_state("Blend 1 Zero One Blend One One") == rhi.blend_state("additive")


@pytest.mark.parametrize(
    ("number", "factor"),
    list(
        enumerate(
            [
                *("zero", "one", "dst", "src", "one-minus-dst", "src-alpha", "one-minus-src"),
                *("dst-alpha", "one-minus-dst-alpha", "src-alpha-saturated", "one-minus-src-alpha"),
            ]
        )
    ),
)
def test_properties_hold_unitys_factor_numbers(number, factor):
    assert rhi.blend_state("Blend [_S] One", {"_S": float(number)}).targets[0].src == factor


@pytest.mark.parametrize(
    ("number", "word", "op"),
    [
        (2, "RevSub", "reverse-subtract"),
        (4, "Max", "max"),
        (5, "LogicalClear", "logical-clear"),
        (15, "LogicalXor", "logical-xor"),
        (16, "LogicalEquivalence", "logical-equiv"),
        (20, "LogicalOrInverted", "logical-or-inverted"),
        (21, "Multiply", "multiply"),
        (26, "ColorDodge", "color-dodge"),
        (35, "HSLLuminosity", "hsl-luminosity"),
    ],
)
def test_ops_by_word_and_by_number(number, word, op):
    assert rhi.blend_state(f"Blend One One BlendOp {word}").targets[0].op == op
    for value in (number, np.float32(number), word):
        assert rhi.blend_state("Blend One One BlendOp [_Op]", {"_Op": value}).targets[0].op == op


@pytest.mark.parametrize(("bits", "mask"), [(8, "r"), (1, "a"), (14, "rgb"), (7, "gba"), (0, "")])
def test_red_is_the_highest_mask_bit(bits, mask):
    properties = {"_Mask": bits, "_Color": np.ones(4), "_Tiling": [1, 1]}
    assert rhi.blend_state("ColorMask [_Mask]", properties).targets[0].write_mask == mask


@pytest.mark.parametrize("op", ["Max", "Multiply", "LogicalXor", "Min, Max"])
def test_a_bare_op_that_ignores_factors_needs_no_blend(op):
    assert rhi.blend_state(f"BlendOp {op}") == rhi.blend_state(f"Blend One One BlendOp {op}")


def test_a_bare_op_leaves_the_rest_opaque():
    maximum = rhi.TargetBlend(op="max", alpha_op="add")
    assert rhi.blend_state("BlendOp 1 Max, Add") == rhi.BlendState([rhi.TargetBlend(), maximum])


@pytest.mark.parametrize("text", ["Pass { BlendOp Max }", "Blend Off BlendOp Max"])
def test_otherwise_an_op_without_blend_does_nothing_and_says_so(text):
    with pytest.warns(UserWarning, match="no effect without Blend"):
        assert rhi.blend_state(text) == rhi.BlendState()


def test_a_one_pass_shader_is_a_state(tmp_path):
    path = tmp_path / "Glow.shader"
    path.write_text('Shader "Glow" { SubShader { Pass { Blend One One } } }')
    shader = rhi.shaderlab.load(path)
    assert rhi.render_state(path) == rhi.render_state(shader) == rhi.render_state("Blend One One")
    with pytest.raises(rhi.ValidationError, match="give the file as Path"):
        rhi.render_state(str(path))
    with pytest.raises(rhi.ValidationError, match="index of a pass"):
        shader[1]


def test_a_pass_has_unitys_defaults_and_winding():
    assert rhi.render_state("Pass {}") == rhi.RenderState(
        rhi.BlendState(),
        rhi.DepthStencilState("nearer-equal", True),
        rhi.RasterizerState(cull="back", front_face="cw"),
    )


def test_toggles():
    state = rhi.render_state("AlphaToMask True ZWrite false ZClip Off Conservative On ZTest Off")
    assert state.blend.alpha_to_coverage
    assert state.depth_stencil == rhi.DepthStencilState("always", False)
    assert state.rasterizer.depth_clamp
    assert state.rasterizer.conservative


def test_stencil_keys_without_a_suffix_win():
    state = rhi.depth_stencil_state(
        "Stencil { Fail Zero FailBack Invert CompFront LEqual ZFailBack DecrWrap ReadMask 15 }"
    )
    assert state.stencil_front == rhi.StencilFace("less-equal", "zero")
    assert state.stencil_back == rhi.StencilFace("always", "zero", "decrement-wrap")
    assert (state.stencil_read_mask, state.stencil_write_mask) == (15, 255)
    assert not rhi.depth_stencil_state("Stencil { Comp Disabled Pass Replace }").uses_stencil


def test_a_file_gives_each_pass_with_what_it_inherits():
    shader = shaderlab.load(GLASS)
    forward, outline = shader
    assert (shader.name, shader["outline"], shader.notes) == ("Examples/Glass", outline, ())
    assert [(state.name, state.queue) for state in shader] == [("Forward", 3010), ("Outline", 3010)]
    assert forward == rhi.RenderState(
        rhi.BlendState(src="src-alpha", dst="one-minus-src-alpha", write_mask="rgb"),
        rhi.DepthStencilState("nearer-equal", False),
        rhi.RasterizerState(front_face="cw"),
    )
    face = rhi.StencilFace("not-equal", pass_op="replace")
    assert outline == rhi.RenderState(
        rhi.BlendState(),
        rhi.DepthStencilState("farther-equal", False, face, stencil_reference=2),
        rhi.RasterizerState("front", "cw", depth_bias=-2.5, depth_bias_slope_scale=-1),
    )


def test_given_properties_override_the_files():
    forward = shaderlab.load(GLASS, {"_SrcBlend": 1, "_ZWrite": True})[0]
    assert forward.blend.targets[0].src == "one"
    assert forward.depth_stencil.depth_write


def test_a_surface_shader_is_one_pass():
    text = 'Shader "S" { SubShader { Cull Off CGPROGRAM\n#pragma surface f Lambert\nENDCG } }'
    assert rhi.render_state(text).rasterizer.cull == "none"


def test_a_whole_shader_passes_over_what_unity_does():
    shader = shaderlab.parse(
        'Shader "S" { SubShader { Tags { "Queue" = "Opaque" } '
        "Pass { ZTest [unity_GUIZTestMode] Stencil { Ref 901 } } } }"
    )
    assert shader[0].depth_stencil == rhi.DepthStencilState("always", stencil_reference=255)
    assert shader[0].queue == 2000
    assert len(shader.notes) == 3


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"// 半透明\n{text}".encode("gbk"),
        lambda text: text.replace("Tint", "Färbung").encode("cp1252"),
        lambda text: text.replace(" ", "\u00a0").encode(),
        lambda text: text.replace('"Transparent+10"', "\u201cTransparent + 10\u201d").encode(),
    ],
)
def test_files_as_people_save_them(save, tmp_path):
    path = tmp_path / "saved.shader"
    path.write_bytes(save(GLASS.read_text()))
    assert repr(shaderlab.load(path).passes) == repr(shaderlab.load(GLASS).passes)


def test_files_that_cannot_be_read(tmp_path):
    path = tmp_path / "wide.shader"
    with pytest.raises(rhi.FileError, match=r"wide\.shader"):
        shaderlab.load(path)
    path.write_text(GLASS.read_text(), "utf-16")
    with pytest.raises(rhi.ParseError, match=r"wide\.shader, line 1.*save the file as UTF-8"):
        shaderlab.load(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cull Off\r\nBlend SrcAlpa One", "line 2, column 7: .* did you mean SrcAlpha"),
        ("Blend One", "column 10: expected .*keyword, but the text ends"),
        ("Blend 8 One One", "column 7: expected a target index from 0 to 7"),
        ("Blend 0.5 One One", "a target index"),
        ("Blend [_Src] One", "'_Src' has no value"),
        ("ColorMask RGBX", "0 or letters of RGBA"),
        ("BlendOp RevSub", "needs factors"),
        ("Blend One One BlendOp Add, Screen", "colour and alpha together"),
        ("ZWrit Off", "expected a ShaderLab command, not 'ZWrit'"),
        ("Stencil { Reff 1 }", "did you mean Ref"),
        ("Stencil { Ref 256 }", "from 0 to 255"),
        ("Offset \u20131, 1", "en dash"),
        ("Offset 1e999, 1", "expected a number"),
        ('Tags { "Queue" = "Late" }', "expected a queue"),
        ("Pass { CGPROGRAM }", "column 8: this program block is never closed"),
        ("Pass { /* Cull Off }", "comment is never closed"),
        ("Pass { Cull Off", "the text ends"),
        ("// nothing", "expected a ShaderLab command"),
        ("Pass {} Pass {}", "2 passes"),
        pytest.param("Pass {" * 5000 + "}" * 5000, "nest at most 16", id="deep"),
    ],
)
def test_errors_say_where_and_what(text, message):
    with pytest.raises(rhi.Error, match=message):
        rhi.render_state(text)
