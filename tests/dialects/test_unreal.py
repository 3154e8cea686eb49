import pytest

import softrhi as rhi
from softrhi import unreal
from softrhi.unreal import (
    CW_RGB,
    BF_One,
    BF_SourceAlpha,
    BO_Add,
    TStaticBlendState,
    TStaticDepthStencilState,
)


def test_the_example_on_epics_page():
    arguments = "BO_Add,BF_SourceAlpha,BF_InverseSourceAlpha,BO_Add,BF_Zero,BF_One"
    target = rhi.TargetBlend("src-alpha", "one-minus-src-alpha", "add", "zero", "one")
    for text in ("TStaticBlendState<{}>", "TStaticBlendStateRHI<{}>::GetStaticState()"):
        assert rhi.blend_state(text.format(arguments)) == rhi.BlendState([target])


def test_omitted_alpha_and_unlisted_targets_stay_opaque():
    state = rhi.blend_state("TStaticBlendState<CW_RGBA, BO_Add, BF_One, BF_One>")
    assert state == rhi.BlendState([rhi.TargetBlend("one", "one", "add", "one", "zero")])


def test_all_57_arguments():
    plain = "CW_RGBA, BO_Add, BF_One, BF_Zero, BO_Add, BF_One, BF_Zero,\n"
    last = "CW_BA, BO_ReverseSubtract, BF_Source1Color, BF_DestColor, BO_Max, BF_One, BF_One"
    state = rhi.blend_state(f"TStaticBlendState<{plain * 7}{last}, true>")
    target = rhi.TargetBlend("src1", "dst", "reverse-subtract", alpha_op="max", write_mask="ba")
    assert state == rhi.BlendState([*[rhi.TargetBlend()] * 7, target], alpha_to_coverage=True)
    with pytest.raises(rhi.ParseError, match=r"line 8.*argument 58 .* one too many"):
        rhi.blend_state(f"TStaticBlendState<{plain * 7}{last}, true, true>")


def test_get_rhi_is_interned_and_create_rhi_is_equal():
    template = TStaticBlendState[CW_RGB, BO_Add, BF_One, BF_One]
    state = template.GetRHI()
    assert state is TStaticBlendState(CW_RGB, BO_Add, BF_One, BF_One, BO_Add).GetRHI()
    assert state is rhi.blend_state(template) is rhi.blend_state(unreal.to_text(state))
    assert template.CreateRHI() == state
    assert template.CreateRHI() is not state


def test_python_arguments_are_checked_by_type_not_number():
    assert BF_SourceAlpha == unreal.BO_ReverseSubtract == 4
    TStaticBlendState[CW_RGB, unreal.BO_ReverseSubtract].GetRHI()
    for wrong in (BF_SourceAlpha, 4, [4]):
        with pytest.raises(rhi.ValidationError, match=r"argument 2 .* RT0ColorBlendOp"):
            TStaticBlendState[CW_RGB, wrong]


def test_depth_aliases_have_unreals_numbers_and_their_own_meaning():
    assert unreal.CF_DepthNearOrEqual == unreal.CF_GreaterEqual == 3
    tests = (unreal.CF_DepthNearOrEqual, unreal.CF_GreaterEqual)
    meanings = [TStaticDepthStencilState[True, test].GetRHI().depth_compare for test in tests]
    assert meanings == ["nearer-equal", "greater-equal"]


@pytest.mark.parametrize(
    ("argument", "mask"),
    [
        ("(EColorWriteMask)1", "r"),
        ("EColorWriteMask(0x8)", "a"),
        ("static_cast<EColorWriteMask>(7)", "rgb"),
        ("(EColorWriteMask)(CW_RED | CW_GREEN)", "rg"),
        ("EColorWriteMask::CW_RGBA & ~CW_GREEN", "rba"),
        ("bWrite ? CW_BA : CW_NONE", "ba"),
        ("!bWrite ? CW_BA : CW_NONE", ""),
        ("FPass::Mask", "rgb"),
    ],
)
def test_mask_expressions_with_red_as_the_lowest_bit(argument, mask):
    text = f"TStaticBlendStateWriteMask<CW_RGBA, {argument}>"
    state = rhi.blend_state(text, {"bWrite": True, "Mask": CW_RGB})
    assert [target.write_mask for target in state.targets[:3]] == ["rgba", mask, "rgba"]


def test_statements_as_pasted():
    state = rhi.render_state(
        """\ufeff// Blend One One\r
        GraphicsPSOInit.BlendState = TStaticBlendState<>::GetRHI ();\r
        GetState().SetDepthStencilState(RHICmdList, TStaticDepthStencilState<
        \t/*bEnableDepthWrite=*/false,\u00a0ECompareFunction::CF_DepthFarther, // behind
        \ttrue, CF_Equal, SO_Zero, SO_Increment, SO_SaturatedDecrement,
        \tfalse, CF_Never, SO_Keep, SO_Keep, SO_Keep,
        \tSTENCIL_BIT(DECAL, 1) | 1 << 2, (uint8)~0x0Fu>::GetRHI());
        Init->RasterizerState = TStaticRasterizerState<FM_Wireframe, CM_CW>::CreateRHI();
        RHICmdList.SetStencilRef(010);""",
        {"STENCIL_BIT": 0x80},
    )
    face = rhi.StencilFace("equal", "zero", "increment-wrap", "decrement-clamp")
    assert state == rhi.RenderState(
        rhi.BlendState(),
        rhi.DepthStencilState("farther", False, face, face, 0x84, 0xF0, 8),
        rhi.RasterizerState("back", "ccw", "wireframe"),
    )


def test_the_rest_of_a_pipelines_set_up_is_passed_over():
    state = rhi.render_state("""
        FGraphicsPipelineStateInitializer Init;
        RHICmdList.ApplyCachedRenderTargets(Init);  // the formats
        Init.BlendState = TStaticBlendState<CW_RGB>::GetRHI();
        Init.BoundShaderState.VertexShaderRHI = VertexShader.GetVertexShader();
        Init.RasterizerState = TStaticRasterizerState<FM_Solid, CM_CW>::GetRHI();
        Init.PrimitiveType = PT_TriangleList;
        SetGraphicsPipelineState(RHICmdList, Init, 3);""")
    assert state == rhi.RenderState(
        rhi.BlendState([rhi.TargetBlend(write_mask="rgb")]),
        rhi.DepthStencilState("nearer-equal", stencil_reference=3),
        rhi.RasterizerState(cull="back"),
    )


@pytest.mark.parametrize(
    ("third", "clamps"), [("true", False), ("ERasterizerDepthClipMode::DepthClamp", True)]
)
def test_the_rasterizers_third_argument_in_both_engine_versions(third, clamps):
    state = rhi.rasterizer_state(f"TStaticRasterizerState<FM_Solid, CM_CCW, {third}, false>")
    assert state == rhi.RasterizerState(cull="front", depth_clamp=clamps)


def test_samplers():
    assert rhi.sampler_state(unreal.TStaticSamplerState) == rhi.SamplerState("nearest")
    assert rhi.sampler_state("TStaticSamplerState<SF_Bilinear>").mipmap_filter == "nearest"
    text = (
        "TStaticSamplerState<SF_AnisotropicLinear, AM_Wrap, AM_Mirror, AM_Border, "
        "-1, 4, 0x33FF0000, SCF_Less>"
    )
    assert rhi.sampler_state(text) == rhi.SamplerState(
        address_mode_u="repeat",
        address_mode_v="mirror-repeat",
        address_mode_w="clamp-to-border",
        lod_bias=-1,
        max_anisotropy=4,
        border_color=(1, 0, 0, 0.2),
        compare="less",
    )


@pytest.mark.parametrize(
    ("name", "number", "arguments"),
    [
        (
            "BLEND_Translucent",
            2,
            "CW_RGBA, BO_Add, BF_SourceAlpha, BF_InverseSourceAlpha, "
            "BO_Add, BF_Zero, BF_InverseSourceAlpha",
        ),
        ("BLEND_ColoredTransmittanceOnly", 4, "CW_RGB, BO_Add, BF_DestColor, BF_Zero"),
        ("SE_BLEND_Additive", 3, "CW_RGB, BO_Add, BF_One, BF_One"),
    ],
)
def test_material_presets(name, number, arguments):
    preset = getattr(unreal, name)
    expected = rhi.blend_state(f"TStaticBlendState<{arguments}>")
    assert (preset, rhi.blend_state(preset), rhi.blend_state(name)) == (number, expected, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TStaticBlendState<CW_RGB,\n BF_One>", "line 2, column 2: argument 2 .* BO_Add, "),
        ("TStaticBlendState<BO_Add, BO_Add>", "argument 2 .* RT0ColorSrcBlend"),
        ("TStaticBlendState<BO_Add,BF_One,BF_One,BO_Add,BF_One,BF_One,CW_RGB>", "argument 1 "),
        ("TStaticBlendState<15>", "RT0ColorWriteMask"),
        ("TStaticBlendState<CW_RGB, BO_Add, BF_SrcAlpha>", "did you mean BF_SourceAlpha"),
        ("TStaticBlendState<MyMask>", "properties="),
        ("TStaticBlendState<(EColorWriteMask)16>", "has no value 16"),
        ("TStaticBlendState<CW_RGB BO_Add>", "column 26: expected ',' or '>'"),
        ("TStaticBlendState<CW_RGB", "the text ends"),
        ("TStaticBlendstate<>", "did you mean TStaticBlendState"),
        ("TStaticBlendState<>::Get()", "expected GetRHI"),
        ("TStaticBlendState<> TStaticBlendState<>", "a second BlendState"),
        ("TStaticBlendState<> ZWrite Off", "column 21"),
        ("TStaticBlendState<>; RHICmdList.SetBlendFactor(Tint);", "not 'Tint"),
        ("TStaticBlendState<>; Init.RasterizerState = Mine;", "not 'Mine"),
        ("TStaticBlendState<>; Init.PrimitiveType = PT_LineList;", "not 'PT_LineList"),
        ("TStaticDepthStencilState<CF_Always>", "bEnableDepthWrite, which takes true or false"),
        ("TStaticDepthStencilState<1 << 99>", "0 to 31 bits"),
        ("TStaticSamplerState<>", "belongs to a texture"),
        pytest.param(f"TStaticBlendState<{'~' * 5000}CW_RGB>", "nest at most 64", id="deep"),
    ],
)
def test_errors_say_where_and_what(text, message):
    with pytest.raises(rhi.Error, match=message):
        rhi.render_state(text)
