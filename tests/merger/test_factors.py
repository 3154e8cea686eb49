"""Factor blends and logic ops against the oracle, under the accuracy rule, in both tiers."""

from itertools import product

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import Buffer, fragment, ivec4, uvec4, vec4
from tests import oracle
from tests.merger import rig
from tests.merger.rig import WIDTH, Varyings, pixel
from tests.oracle import Blend, Format


def checked_merge(name, blends, seed, tiers=("never",), rows=4):
    format, rng = Format(name), np.random.default_rng(seed)
    shape = (rows * len(blends), WIDTH)
    source, second = (rig.random_source(rng, format, shape) for _ in range(2))
    constant = np.array([0.3, -0.4, 1.5, 0.7], np.float32)
    inputs = source, rig.random_stored(rng, format, shape), constant, second
    results = [rig.merge(rhi.Device(specialize=tier), format, blends, *inputs) for tier in tiers]
    rig.assert_accurate(format, blends, results[0], *inputs)
    assert all(result.tobytes() == results[0].tobytes() for result in results)


def test_the_oracle_knows_every_factor_and_op():
    assert set(oracle.FACTORS) == set(rhi.BlendFactor)
    assert {*oracle.BASIC_OPS, *oracle.LOGIC_OPS, *oracle.ADVANCED_OPS} == set(rhi.BlendOp)


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba8unorm-srgb", "rgba32float"])
def test_every_op_with_every_pair_of_factors(name):
    equations = product(oracle.FACTORS, oracle.FACTORS, oracle.BASIC_OPS)
    checked_merge(name, [Blend.of(*equation) for equation in equations], seed=1)


@pytest.mark.parametrize("name", rig.COLOR_FORMATS)
def test_random_states_and_masks_on_every_format(name):
    rng = np.random.default_rng(list(name.encode()))
    checked_merge(name, [rig.random_blend(rng, Format(name)) for _ in range(48)], seed=2)


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba8snorm", "rgb10a2uint", "rg32sint"])
def test_every_logic_op(name):
    checked_merge(name, [Blend.of(op=op) for op in oracle.LOGIC_OPS], seed=3)


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba16float"])
def test_every_write_mask(name):
    masks = map("".join, product(*(("", letter) for letter in "rgba")))
    checked_merge(name, [Blend.of("dst-alpha", "src", write_mask=mask) for mask in masks], seed=4)


def test_both_tiers_give_the_same_bits_for_every_factor():
    """Float32 hides no difference behind rounding. Each factor stands once in each slot."""
    names, ops = oracle.FACTORS, oracle.BASIC_OPS
    blends = [
        Blend(names[i], names[i - 4], ops[i % 3], names[i - 9], names[i - 13], ops[i % 5])
        for i in range(len(names))
    ]
    checked_merge("rgba32float", blends, seed=5, tiers=rig.TIERS)


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba8unorm-srgb", "rgba16float"])
def test_both_tiers_give_the_same_bytes_for_the_presets(name):
    over = Blend("src-alpha", "one-minus-src-alpha", "add", "one", "one-minus-src-alpha")
    blends = [Blend(), over, Blend.of("one", "one-minus-src-alpha"), Blend.of("one", "one")]
    checked_merge(name, blends, seed=6, tiers=rig.TIERS, rows=512)


@fragment
def eight(
    v: Varyings, *, f: Buffer[vec4], u: Buffer[uvec4], i: Buffer[ivec4], size: int
) -> tuple[vec4, vec4, uvec4, vec4, vec4, ivec4, vec4, vec4]:
    p = pixel(v)
    return (
        f[p], f[p + size], u[p], f[p + 2 * size],
        f[p + 3 * size], i[p], f[p + 4 * size], f[p + 5 * size],
    )  # fmt: skip


@pytest.mark.parametrize("seed", range(6))
def test_eight_mixed_targets_in_both_tiers(seed):
    """The seeds take the formats in turn, so that between them they specialise every one."""
    rng, shape, constant = np.random.default_rng(seed), (37, WIDTH), (0.25, 0.5, 0.75, 0.125)
    every = [Format(name) for name in rig.COLOR_FORMATS]
    fractional = [format for format in every if not format.is_integer]
    formats = [fractional[(6 * seed + index) % len(fractional)] for index in range(6)]
    for slot, kind in ((2, "uint"), (5, "sint")):
        formats.insert(slot, [format for format in every if format.kind == kind][-1 - seed])
    factors = [name for name in oracle.FACTORS if "src1" not in name]
    blends = [rig.random_blend(rng, format, factors) for format in formats]
    sources = [rig.random_source(rng, format, shape) for format in formats]
    stored = [rig.random_stored(rng, format, shape) for format in formats]
    floats = np.array([source for source in sources if source.dtype.kind == "f"])

    results = []
    for tier in rig.TIERS:
        device = rhi.Device(specialize=tier)
        targets = [rig.target_holding(device, *pair) for pair in zip(formats, stored, strict=True)]
        buffers = {"f": floats, "u": sources[2], "i": sources[5]}
        uniforms = {key: device.create_buffer(data.reshape(-1, 4)) for key, data in buffers.items()}
        pipeline = device.create_pipeline(rig.place, eight, blend=rig.state_of(*blends))
        with device.render_pass(targets) as commands:
            commands.set_blend_constant(constant)
            commands.draw(pipeline, rig.WHOLE_TARGET, uniforms=uniforms | {"size": 37 * WIDTH})
        results.append([rig.read(target) for target in targets])

    for format, blend, *inputs in zip(formats, blends, results[0], sources, stored, strict=True):
        rig.assert_accurate(format, [blend], *inputs, constant)
    assert [image.tobytes() for image in results[0]] == [image.tobytes() for image in results[1]]


def draw_once(device, format, blend, shader=rig.paint, color=(1, 1, 1, 1)):
    target = device.create_render_target(4, 4, format)
    pipeline = device.create_pipeline(rig.place, shader, blend=blend)
    with device.render_pass([target]) as commands:
        commands.draw(pipeline, rig.WHOLE_TARGET, uniforms={"color": color})
    return target.read()


def test_each_pass_starts_with_a_zero_constant():
    device = rhi.Device()
    with device.render_pass([device.create_render_target(4, 4)]) as commands:
        commands.set_blend_constant((1, 1, 1, 1))
    assert (draw_once(device, "rgba8unorm", rhi.BlendState(src="one-minus-constant")) == 255).all()


@pytest.mark.parametrize("format", ["rgba8unorm-srgb", "rgba16float", "rg11b10ufloat"])
def test_logic_ops_are_refused_on_float_and_srgb_targets(format):
    with pytest.raises(rhi.ValidationError, match=f"{format}.*logical-xor"):
        draw_once(rhi.Device(), format, rhi.BlendState(op="logical-xor"))


def test_a_src1_factor_needs_a_second_source():
    with pytest.raises(rhi.ValidationError, match="second source"):
        draw_once(rhi.Device(), "rgba8unorm", rhi.BlendState(dst="src1"))


def test_each_blend_is_rounded_before_the_next():
    """Ten layers of 0.4 of a step add nothing, though their sum is four steps."""
    device = rhi.Device()
    target = device.create_render_target(4, 4)
    pipeline = device.create_pipeline(rig.place, rig.paint, blend="additive")
    color = np.array([0.4, 0.6, 1.4, 0]) / 255
    with device.render_pass([target]) as commands:
        commands.draw(pipeline, rig.WHOLE_TARGET, uniforms={"color": color}, instances=10)
    assert (target.read() == (0, 10, 10, 0)).all()
