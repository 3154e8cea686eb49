"""The printed equations, run over every order of three fragments, check the order rule."""

import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest

import softrhi as rhi
from softrhi.state.algebra import Order, equations, order_dependence

FACTORS, OPS = list(rhi.BlendFactor), list(rhi.BlendOp)


def run_equations(target, clamp, d, **operands):
    """Pixels are (4, n) arrays."""
    groups = {"a", "rgb", target.write_mask.rstrip("a")}
    names = {
        name: SimpleNamespace(**{g: pixel[["rgba".index(c) for c in g]] for g in groups})
        for name, pixel in {"d": d, **operands}.items()
    }
    result = d.copy()
    for line in equations(target):
        if "not written" not in line:
            channels, formula = line.split(" = ")
            value = eval(formula, {"min": np.minimum, "max": np.maximum, **names})
            result[["rgba".index(channel) for channel in channels]] = value
    return result.clip(0, 1) if clamp else result


def brute_force(target):
    k, start, *outputs = np.random.default_rng(1).random((8, 4, 400))
    fragments = list(zip(outputs[:3], outputs[3:], strict=True))
    for clamp, verdict in ((False, Order.DEPENDENT), (True, Order.UNLESS_CLAMPED)):
        results = []
        for order in itertools.permutations(fragments):
            d = start
            for s, s1 in order:
                d = run_equations(target, clamp, d, s=s, s1=s1, k=k)
            results.append(d)
            if not np.allclose(d, results[0], rtol=0, atol=1e-9):
                return verdict
    return Order.INDEPENDENT


@pytest.mark.parametrize("op", OPS[:5])
def test_the_rule_agrees_with_brute_force_for_every_pair_of_factors(op):
    targets = {rhi.TargetBlend(src, dst, op) for src in FACTORS for dst in FACTORS}
    assert [t for t in targets if order_dependence(t) is not brute_force(t)] == []


def test_the_rule_agrees_with_brute_force_for_separate_alpha_and_masks():
    pick = random.Random(2).choice
    alphas = [("one", "one"), ("zero", "one"), ("one", "one-minus-src"), ("zero", "src")]
    verdicts = set()
    for _ in range(400):
        dst, op = pick(["one", "one", pick(FACTORS)]), pick(OPS[:3])
        mask = pick(["rgba", "rgb", "ga", "a"])
        target = rhi.TargetBlend(pick(FACTORS), dst, op, *pick(alphas), pick(OPS[:5]), mask)
        verdicts.add(verdict := brute_force(target))
        assert order_dependence(target) is verdict, target
    assert verdicts == set(Order)


@pytest.mark.parametrize("op", [op for op in OPS if op.is_logical])
def test_the_rule_agrees_with_brute_force_for_logic_ops(op):
    target = rhi.TargetBlend(op=op)
    formula = equations(target)[0].removeprefix("rgba = ").partition(",")[0]
    apply = eval(f"lambda s, d: ({formula}) & 1")
    commutes = all(apply(0, apply(1, d)) == apply(1, apply(0, d)) for d in (0, 1))
    assert (order_dependence(target) is Order.INDEPENDENT) == commutes


@pytest.mark.parametrize("mask", ["rgba", "rgb", "a"])
@pytest.mark.parametrize("op", [op for op in OPS if op.is_advanced])
def test_the_rule_agrees_with_the_merger_for_advanced_ops(op, mask):
    start, one, other = layers = np.random.default_rng(3).random((3, 16, 16, 4), np.float32)
    layers[..., :3] *= layers[..., 3:]
    state = rhi.BlendState(op=op, write_mask=mask)
    forwards, backwards = (
        rhi.blend(second, rhi.blend(first, start, state), state)
        for first, second in ((one, other), (other, one))
    )
    commutes = np.allclose(forwards, backwards, rtol=0, atol=1e-4)
    assert (order_dependence(state.targets[0]) is Order.INDEPENDENT) == commutes


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Blend SrcAlpha One", Order.INDEPENDENT),
        ("Blend Zero OneMinusSrcAlpha", Order.INDEPENDENT),
        ("Blend OneMinusDstColor One", Order.INDEPENDENT),
        ("Blend DstColor SrcColor", Order.UNLESS_CLAMPED),
        ("Blend One OneMinusSrcAlpha", Order.DEPENDENT),
        ("Blend Off", Order.DEPENDENT),
    ],
)
def test_the_classic_recipes(text, verdict):
    assert order_dependence(rhi.blend_state(text).targets[0]) is verdict
