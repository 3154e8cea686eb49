import pickle

import pytest

import softrhi as rhi


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"op": "min", "src": "zero"}, {"op": "min", "dst": "dst"}),
        ({"op": "subtract"}, {}),
        ({"alpha_src": "src"}, {"alpha_src": "src-alpha"}),
        ({"alpha_src": "src-alpha-saturated"}, {}),
        ({"alpha_dst": "one", "write_mask": "BGR"}, {"write_mask": "rgb"}),
        ({"op": "screen", "write_mask": ""}, {"write_mask": ""}),
    ],
)
def test_states_that_blend_alike_are_equal(one, other):
    assert len({rhi.BlendState(**one), rhi.BlendState(**other)}) == 1


def test_the_last_target_counts():
    assert (
        rhi.BlendState([*[rhi.TargetBlend()] * 7, rhi.TargetBlend(dst="one")]) != rhi.BlendState()
    )


@pytest.mark.parametrize(
    "state",
    [
        rhi.BlendState(src="dst", alpha_to_coverage=True),
        rhi.BlendState([rhi.TargetBlend(), rhi.TargetBlend(op="max")]),
        rhi.RenderState(rasterizer=rhi.RasterizerState(cull="back")),
        rhi.SamplerState(compare="less"),
    ],
)
def test_states_survive_repr_and_pickle(state):
    names = {name: getattr(rhi, name) for name in rhi.__all__ if name.endswith(("State", "Face"))}
    assert eval(repr(state), {**names, "TargetBlend": rhi.TargetBlend}) == state
    assert pickle.loads(pickle.dumps(state)) == state


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rhi.BlendState(src="src_alpha"), 'did you mean "src-alpha"'),
        (lambda: rhi.BlendState(source="one"), "no argument 'source'"),
        (lambda: rhi.BlendState([rhi.TargetBlend()] * 9), "8 targets"),
        (lambda: rhi.BlendState(op="screen", alpha_op="add"), "together"),
        (lambda: rhi.DepthStencilState(stencil_reference=256), "0 to 255"),
        (lambda: rhi.RasterizerState(depth_bias=float("nan")), "finite"),
        (lambda: rhi.SamplerState(max_anisotropy=0), "1 to 16"),
        (lambda: rhi.RenderState(blend="alpha"), "must be a BlendState"),
    ],
)
def test_bad_fields_are_named(make, message):
    with pytest.raises(rhi.Error, match=message):
        make()
