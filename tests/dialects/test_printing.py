import random

import pytest

import softrhi as rhi
from softrhi import shaderlab, unreal
from softrhi.state.depth_stencil import Compare, StencilOp

FACTORS, OPS = list(rhi.BlendFactor), list(rhi.BlendOp)
SHARED_FACTORS, BASIC_OPS = FACTORS[:10], OPS[:5]
LITERAL = list(Compare)[:8]
RELATIVE = [*list(Compare)[8:], "never", "equal", "not-equal", "always"]

# What each dialect has words for: factors, ops, depth tests, the front face, rasterizer options.
VOCABULARIES = {
    "unreal": (
        [f for f in FACTORS if "constant-alpha" not in f and "saturated" not in f],
        BASIC_OPS,
        list(Compare),
        "ccw",
        {"fill": ["solid", "wireframe"]},
    ),
    "shaderlab": (
        FACTORS[:11],
        BASIC_OPS * 6 + OPS,
        RELATIVE,
        "cw",
        {"conservative": [0, 1], "depth_bias": [0, -1, 1e-7], "depth_bias_slope_scale": [0, 0.1]},
    ),
}


def random_state(seed, factors, ops, depth_tests, front_face, options):
    pick = random.Random(seed).choice

    def target():
        op = pick(ops)
        alpha = (pick(factors), pick(factors), pick(BASIC_OPS)) if op.is_basic else ()
        mask = pick(["rgba", "".join(letter for letter in "rgba" if pick([0, 1]))])
        return rhi.TargetBlend(
            pick(factors), pick(factors), op, *pick([alpha, ()]), write_mask=mask
        )

    def face():
        some = rhi.StencilFace(pick(LITERAL), *(pick(list(StencilOp)) for _ in range(3)))
        return pick([some, rhi.StencilFace()])

    palette = [target(), target(), rhi.TargetBlend(), rhi.TargetBlend(write_mask="g")]
    palette = pick([palette, palette[:1], palette[2:]])
    return rhi.RenderState(
        rhi.BlendState([pick(palette) for _ in range(8)], alpha_to_coverage=pick([0, 1])),
        rhi.DepthStencilState(
            pick(depth_tests),
            pick([0, 1]),
            face(),
            pick([face(), None]),
            *(pick([0, 7, 128, 255]) for _ in range(3)),
        ),
        rhi.RasterizerState(
            pick(["none", "front", "back"]),
            front_face,
            depth_clamp=pick([0, 1]),
            **{name: pick(values) for name, values in options.items()},
        ),
    )


@pytest.mark.parametrize("front_face", ["cw", "ccw"])
@pytest.mark.parametrize("dialect", VOCABULARIES)
def test_states_read_back_equal(dialect, front_face):
    to_text = getattr(rhi, dialect).to_text
    for seed in range(200):
        state = random_state(seed, *VOCABULARIES[dialect]).with_front_face(front_face)
        assert rhi.render_state(to_text(state)) == state
        assert rhi.blend_state(to_text(state.blend)) == state.blend
        assert rhi.depth_stencil_state(to_text(state.depth_stencil)) == state.depth_stencil
        assert rhi.rasterizer_state(to_text(state.rasterizer)) == state.rasterizer


def test_a_state_survives_a_trip_through_the_other_engine():
    for seed in range(100):
        state = random_state(seed, SHARED_FACTORS, BASIC_OPS, RELATIVE, "cw", {})
        assert rhi.render_state(shaderlab.to_text(rhi.render_state(unreal.to_text(state)))) == state


def test_winding_swaps_culling_and_stencil_faces():
    text = unreal.to_text(rhi.render_state("Cull Back Stencil { CompBack Never }"))
    assert "<FM_Solid, CM_CCW>" in text
    assert "cannot express clockwise front faces" in text
    _comment, code = text.split("\n", 1)
    assert rhi.render_state(code).depth_stencil.stencil_front.compare == "never"


def test_omitted_alpha_is_written_out_for_the_other_engine():
    state = rhi.blend_state("TStaticBlendState<CW_RGBA, BO_Add, BF_One, BF_One>")
    assert shaderlab.to_text(state) == "Blend 0 One One, One Zero"
    assert unreal.to_text(rhi.blend_state("Blend 0 One One")) == (
        "TStaticBlendState<CW_RGBA, BO_Add, BF_One, BF_One, BO_Add, BF_One, BF_One>::GetRHI()"
    )


def test_name_and_queue_read_back():
    state = rhi.render_state(shaderlab.to_text(rhi.RenderState(name="Glow", queue=2990)))
    assert (state.name, state.queue) == ("Glow", 2990)


@pytest.mark.parametrize(
    "state",
    [
        rhi.SamplerState(),
        rhi.SamplerState("nearest", "repeat", lod_bias=-2, compare="less"),
        rhi.SamplerState(max_anisotropy=16, border_color=(1, 0.2, 0, 0.4)),
    ],
)
def test_samplers_read_back_equal(state):
    assert rhi.sampler_state(unreal.to_text(state)) == state


@pytest.mark.parametrize(
    ("dialect", "state", "part"),
    [
        (unreal, rhi.BlendState(src="src-alpha-saturated"), "src-alpha-saturated"),
        (unreal, rhi.BlendState(src="constant-alpha"), "constant-alpha"),
        (unreal, rhi.BlendState(op="logical-xor"), "logical-xor"),
        (unreal, rhi.RasterizerState(depth_bias=1), "depth bias"),
        (unreal, rhi.RasterizerState(conservative=True), "conservative"),
        (unreal, rhi.SamplerState(mag_filter="nearest"), "min and mag"),
        (unreal, rhi.SamplerState(lod_bias=0.5), "mip bias"),
        (unreal, rhi.SamplerState(lod_max_clamp=3), "mip level"),
        (unreal, rhi.SamplerState(border_color=(0.5, 0, 0, 2)), "border"),
        (unreal, rhi.SamplerState(compare="greater"), "greater"),
        (shaderlab, rhi.BlendState(dst="src1"), "src1"),
        (shaderlab, rhi.BlendState(alpha_src="constant"), "constant"),
        (shaderlab, rhi.DepthStencilState("less"), "literal depth"),
        (shaderlab, rhi.RasterizerState(fill="wireframe"), "wireframe"),
        (shaderlab, rhi.RasterizerState(depth_bias_clamp=1), "clamp"),
        (shaderlab, rhi.SamplerState(), "sampler"),
    ],
)
def test_what_a_dialect_lacks_is_named(dialect, state, part):
    with pytest.raises(rhi.ValidationError, match=f"cannot express .*{part}"):
        dialect.to_text(state)
