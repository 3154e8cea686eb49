"""Samples in the merger: masks, alpha-to-coverage, blending each sample, and the resolve."""

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import Buffer, SampleMask, fragment, vec4
from tests import oracle
from tests.merger import rig
from tests.merger.rig import WIDTH, Varyings, pixel
from tests.oracle import Blend, Format


@fragment
def masked_by_position(v: Varyings) -> tuple[vec4, SampleMask]:
    return vec4(1.0), pixel(v)


@fragment
def with_alphas(v: Varyings, *, alphas: Buffer[float]) -> vec4:
    return vec4(1.0, 1.0, 1.0, alphas[pixel(v)])


def each_sample(target):
    return np.array([np.atleast_3d(target.read(sample)) for sample in range(target.samples)])


def coverage(target):
    """A bit for each sample whose red is set."""
    return sum((image[..., 0] > 0) << bit for bit, image in enumerate(each_sample(target)))


def fill_samples(device, target, shader, sources):
    with device.render_pass([target]) as commands:
        for sample, source in enumerate(sources):
            pipeline = device.create_pipeline(rig.place, shader, sample_mask=1 << sample)
            buffer = device.create_buffer(source.reshape(-1, 4))
            commands.draw(pipeline, rig.WHOLE_TARGET, uniforms={"first": buffer, "second": buffer})


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        *(("rgba8unorm", 2), ("rgba8unorm-srgb", 4), ("rgba8unorm-srgb", 8), ("rg8snorm", 4)),
        *(("rgb10a2unorm", 4), ("rgba16float", 4), ("rg11b10ufloat", 2), ("r32float", 8)),
    ],
)
def test_the_resolve_is_the_mean_in_linear_light(name, samples):
    device, format, rng = rhi.Device(), Format(name), np.random.default_rng(samples)
    target = device.create_render_target(WIDTH, 70, name, samples)
    sources = rig.random_source(rng, format, (samples, 70, WIDTH))
    fill_samples(device, target, rig.floats, sources)
    stored = each_sample(target)
    assert format.error(stored, sources).max() <= 1
    values = format.decode(stored)
    assert format.error(rig.read(target), values.mean(axis=0), abs(values).max(axis=0)).max() <= 1


def test_integer_targets_read_as_sample_0():
    device = rhi.Device()
    target = device.create_render_target(WIDTH, 4, "r32uint", 4)
    sources = np.random.default_rng(0).integers(0, 2**32, (4, 4, WIDTH, 4), np.uint32)
    fill_samples(device, target, rig.unsigned, sources)
    assert np.array_equal(each_sample(target), sources[..., :1])
    assert np.array_equal(target.read(), sources[0, ..., 0])


@pytest.mark.parametrize("tier", rig.TIERS)
def test_each_sample_blends_with_its_own_destination(tier):
    device, format, rng = (
        rhi.Device(specialize=tier),
        Format("rgba8unorm"),
        np.random.default_rng(1),
    )
    target = device.create_render_target(WIDTH, 8, format.name, 4)
    target.write(rig.random_stored(rng, format, (8, WIDTH)))
    blend = Blend.of("src-alpha", "one-minus-src-alpha", write_mask="rga")
    for mask in (0b1111, 0b0110, 0b1111, 0b1100):
        before, color = each_sample(target), rng.random(4, np.float32)
        state = rig.state_of(blend)
        pipeline = device.create_pipeline(rig.place, rig.paint, blend=state, sample_mask=mask)
        with device.render_pass([target]) as commands:
            commands.draw(pipeline, rig.WHOLE_TARGET, uniforms={"color": color})
        for sample, (new, old) in enumerate(zip(each_sample(target), before, strict=True)):
            applied = blend if mask >> sample & 1 else blend._replace(write_mask="")
            assert oracle.merge_error(format, applied, new, color, old) <= 1


@pytest.mark.parametrize("samples", [1, 2, 4, 8])
@pytest.mark.parametrize("mask", [0xFFFFFFFF, 0b10110101, 0b01001010])
def test_the_masks_of_the_pipeline_and_the_shader_both_apply(samples, mask):
    device = rhi.Device()
    color, depth = (
        device.create_render_target(WIDTH, 16, name, samples)
        for name in ("r8unorm", "depth32float")
    )
    pipeline = device.create_pipeline(rig.place, masked_by_position, sample_mask=mask)
    with device.render_pass([color], depth) as commands, commands.occlusion_query() as query:
        commands.draw(pipeline, rig.WHOLE_TARGET)
    expected = np.arange(256).reshape(16, WIDTH) & mask & (1 << samples) - 1
    assert np.array_equal(coverage(color), expected)
    assert np.array_equal(each_sample(depth) == 0.5, each_sample(color) == 255)
    assert query.samples == np.bitwise_count(expected).sum()


@pytest.mark.parametrize("samples", [1, 2, 4, 8])
def test_alpha_to_coverage_sets_the_lowest_samples(samples):
    device = rhi.Device()
    alphas = np.array(
        [*np.arange(-8, 41) / 32, *np.linspace(0, 1, 12), np.nan, np.inf, -np.inf], "f4"
    )
    target = device.create_render_target(WIDTH, 4, "rgba32float", samples)
    pipeline = device.create_pipeline(rig.place, with_alphas, blend="AlphaToMask On")
    with device.render_pass([target]) as commands:
        commands.draw(pipeline, rig.WHOLE_TARGET, uniforms={"alphas": device.create_buffer(alphas)})
    counts = np.floor(np.nan_to_num(alphas).clip(0, 1) * samples + 0.5).astype(int)
    assert np.array_equal(coverage(target).ravel(), (1 << counts) - 1)
    assert np.array_equal(target.read(0)[..., 3].ravel(), np.where(counts > 0, alphas, 0))
