import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import softrhi as rhi
from softrhi import unreal


@pytest.mark.parametrize(
    "text",
    [
        "Blend One One ZWrite On",
        'Tags { "Queue" = "Overlay" } Blend One One',
        "TStaticBlendState<>; TStaticRasterizerState<>",
        "TStaticDepthStencilState<>",
    ],
)
def test_blend_text_may_not_set_other_state(text):
    with pytest.raises(rhi.ParseError, match=r"create_pipeline\(state="):
        rhi.blend_state(text)


@pytest.mark.parametrize("spec", [None, 3, b"alpha", unreal.BF_One, unreal.TStaticSamplerState])
def test_other_objects_are_refused(spec):
    with pytest.raises(rhi.ArgumentTypeError, match="expected a BlendState"):
        rhi.blend_state(spec)


def test_a_misspelt_preset_gets_a_suggestion():
    with pytest.raises(rhi.ValidationError, match='did you mean "additive"'):
        rhi.blend_state("aditive")


def test_a_comment_does_not_choose_the_dialect():
    assert rhi.blend_state("Blend One One // TStaticBlendState<>") == rhi.blend_state("additive")


def test_remembered_text_follows_its_properties():
    text = "TStaticBlendState<CW_RGB, BO_Add, Factor>"
    assert rhi.blend_state(text, {"Factor": unreal.BF_Zero}).targets[0].src == "zero"
    assert rhi.blend_state(text, {"Factor": unreal.BF_One}).targets[0].src == "one"
    with pytest.raises(rhi.ParseError):
        rhi.blend_state(text, {"Factor": unreal.BO_Subtract})


def test_presets_need_no_parser_and_text_needs_no_compiler():
    program = """
import sys, softrhi as rhi
rhi.blend_state("alpha"), rhi.blend_state(rhi.unreal.TStaticBlendState)
assert "lark" not in sys.modules
rhi.blend_state("Blend One One"), rhi.blend_state("TStaticBlendState<>")
assert not {"numba", "llvmlite"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.filterwarnings("ignore:BlendOp", "ignore:the property")
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
@pytest.mark.parametrize(
    "text",
    [
        'Shader "S" { Properties { _A ( "" , Float ) = 1 } Pass { Name "N" Blend 1 [_A] One , '
        "Zero One BlendOp Max ColorMask RG 2 Offset -1 , 1 Stencil { Ref 1 Pass Zero } } }",
        "X = TStaticDepthStencilState < ! 0 , CF_Less , ( 1 ? 1 : 0 ) , (ECompareFunction) 2 , "
        "EStencilOp ( 1 << 1 | 1 ) > :: GetRHI ( ) ; SetStencilRef( - ~ 3 ) ;",
    ],
    ids=["shaderlab", "unreal"],
)
def test_a_slip_of_the_hand_gives_a_state_or_our_error(text, data):
    words = text.split()
    at = data.draw(st.integers(0, len(words) - 1))
    words[at : at + data.draw(st.integers(0, 2))] = data.draw(
        st.lists(st.sampled_from(words), max_size=2)
    )
    try:
        outcome = rhi.render_state(" ".join(words))
    except rhi.Error as error:
        outcome = error
    assert isinstance(outcome, rhi.RenderState | rhi.ParseError | rhi.ValidationError)
