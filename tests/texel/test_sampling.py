"""Filters, address modes and levels of detail, against the oracle."""

import itertools

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import Texture2D, fragment, ivec4, uint, uvec4, vec2, vec4
from tests.texel import sampling_oracle as oracle
from tests.texel import sampling_rig as rig
from tests.texel.sampling_rig import DEVICE, SIDE, Varyings

MODES = ["clamp-to-edge", "repeat", "mirror-repeat", "clamp-to-border"]
FILTERS = ["nearest", "linear"]
FILTERABLE = [name for name, format in rhi.FORMATS.items() if not format.is_integer]
INTEGER = [name for name, format in rhi.FORMATS.items() if format.is_integer]
WEIGHT_ERROR = 2 / 512 + 1e-4  # of the values' range: each axis rounds its weight to 8 bits
HOSTILE = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31, -(2.0**31), 1e-45, -1e-9, 0.0, 0.3, 1.0]


@pytest.fixture
def random():
    return np.random.default_rng(5)


def noise(random, sampler, format="rgba8unorm", width=13, height=10, levels=4):
    """A texture whose levels are unrelated, so that a wrong one shows, and its values."""
    sizes = [(max(width >> level, 1), max(height >> level, 1)) for level in range(levels)]
    codes = [rig.random_codes(random, rhi.FORMATS[format], *size) for size in sizes]
    texture = DEVICE.create_texture(codes[0], format, codes[1:], sampler)
    return texture, [oracle.decode(level, rhi.FORMATS[format]) for level in codes]


def uniform(random, low, high):
    return random.uniform(low, high, (SIDE, SIDE, len(low))).astype(np.float32).astype(np.float64)


def assert_matches(actual, expect, *arguments, tolerance=WEIGHT_ERROR):
    rows = zip(*(each.reshape(SIDE * SIDE, -1) for each in arguments), strict=True)
    expected = [expect(*row) for row in rows]
    np.testing.assert_allclose(actual.reshape(-1, 4), expected, rtol=0, atol=tolerance)


def assert_levels_match(random, texture, levels, tolerance=WEIGHT_ERROR):
    at = uniform(random, [-2.2, -2.2, -1], [2.2, 2.2, 5])
    at[::2, :, :2] = at[::2, :, :2] / 3.5 + 0.5

    def expect(at):
        return oracle.sample_level(levels, texture.sampler, at[:2], at[2])

    assert_matches(rig.call(rig.sample_level, texture, at), expect, at, tolerance=tolerance)


def quad_differences(uv):
    return (uv[:, 1::2] - uv[:, ::2]).repeat(2, axis=1), (uv[1::2] - uv[::2]).repeat(2, axis=0)


@pytest.mark.parametrize("format", FILTERABLE)
def test_every_format_filters_after_decoding(random, format):
    texture, levels = noise(random, rhi.SamplerState("linear", "repeat"), format)
    assert_levels_match(random, texture, levels, WEIGHT_ERROR * (2 if "snorm" in format else 1))


@pytest.mark.parametrize("format", INTEGER)
def test_integer_formats_give_their_codes_unfiltered(random, format):
    kind, result = (int, ivec4) if "sint" in format else (uint, uvec4)

    @fragment
    def stretch(v: Varyings, *, tex: Texture2D[kind]) -> result:
        return tex.sample(v.uv)

    texture, (values,) = noise(random, None, format, levels=1)
    image = rig.draw(stretch, 39, 30, f"rgba32{rhi.FORMATS[format].encoding.value}", tex=texture)
    np.testing.assert_array_equal(image, values.repeat(3, 0).repeat(3, 1))


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize(("u", "v"), list(zip(MODES * 2, MODES + MODES[::-1], strict=True)))
def test_address_modes_act_on_each_axis(random, filter, u, v):
    state = rhi.SamplerState(
        filter, address_mode_u=u, address_mode_v=v, border_color=(0.2, 1, 0, 0.6)
    )
    for width, height in [(13, 10), (1, 9), (8, 2)]:
        assert_levels_match(random, *noise(random, state, width=width, height=height))


@pytest.mark.parametrize("mode", MODES)
def test_nearest_takes_the_later_texel_on_a_boundary(random, mode):
    texture, levels = noise(random, rhi.SamplerState("nearest", mode), width=4, height=4, levels=3)
    at = (np.indices((SIDE, SIDE)).T - 8) / 4

    def expect(uv):
        return oracle.sample_level(levels, texture.sampler, uv, 0)

    assert_matches(rig.call(rig.sample_level, texture, at), expect, at, tolerance=1e-7)


@pytest.mark.parametrize("levels", [1, 3])
@pytest.mark.parametrize(("mag", "min", "mip"), list(itertools.product(FILTERS, repeat=3)))
def test_the_three_filters_are_separate(random, mag, min, mip, levels):
    state = rhi.SamplerState(
        address_mode="repeat", mag_filter=mag, min_filter=min, mipmap_filter=mip
    )
    assert_levels_match(random, *noise(random, state, levels=levels))


def test_bias_comes_before_the_clamps(random):
    state = rhi.SamplerState(
        address_mode="repeat", lod_bias=-0.8, lod_min_clamp=0.4, lod_max_clamp=2.3
    )
    assert_levels_match(random, *noise(random, state))


def test_derivatives_within_a_quad_choose_the_level(random):
    texture, levels = noise(random, rhi.SamplerState(), width=64, height=16, levels=7)
    at = uniform(random, [0, 0, -6], [1, 1, 1])

    def expect(at, dx, dy):
        return oracle.sample_grad(levels, texture.sampler, at[:2], dx, dy, bias=at[2])

    assert_matches(rig.call(rig.sample, texture, at), expect, at, *quad_differences(at[..., :2]))


@pytest.mark.parametrize(("anisotropy", "levels"), [(1, 6), (2, 6), (5, 6), (16, 6), (16, 1)])
def test_anisotropy_takes_taps_along_the_longer_gradient(random, anisotropy, levels):
    state = rhi.SamplerState(address_mode="repeat", max_anisotropy=anisotropy)
    texture, values = noise(random, state, width=48, height=32, levels=levels)
    uv = uniform(random, [0, 0], [1, 1])
    steps = uniform(random, [-1] * 4, [1] * 4) * 2 ** uniform(random, [-7, -7], [0, 0]).repeat(2, 2)

    def expect(uv, steps):
        return oracle.sample_grad(values, state, uv, steps[:2], steps[2:])

    assert_matches(rig.call(rig.sample_grad, texture, uv, steps), expect, uv, steps)


@pytest.mark.parametrize(
    ("compare", "filter", "format", "levels"),
    [(compare, "linear", "depth32float", 1) for compare in oracle.COMPARISONS]
    + [("less", "nearest", "depth16unorm", 1), ("greater-equal", "linear", "depth24plus", 4)],
)
def test_comparison_comes_before_filtering(random, compare, filter, format, levels):
    state = rhi.SamplerState(filter, MODES[3], compare=compare, border_color=(0.5, 0, 0, 0))
    texture, values = noise(random, state, format, levels=levels)
    at = uniform(random, [-0.2, -0.2, 0], [1.2, 1.2, 1])
    at[..., 2] = np.round(at[..., 2] * 64) / 64

    def expect(at, dx, dy):
        return oracle.sample_grad(values, state, at[:2], dx, dy, reference=at[2])

    actual = rig.call(rig.sample_compare, texture, at)
    assert_matches(actual, expect, at, *quad_differences(at[..., :2]))


@pytest.mark.parametrize(("reversed_z", "expected"), [(False, [1, 0]), (True, [0, 1])])
def test_nearer_follows_the_device(reversed_z, expected):
    device = rhi.Device(reversed_z=reversed_z)
    texture = device.create_texture([[0.5]]).with_sampler(rhi.SamplerState(compare="nearer"))
    passed = rig.call(rig.sample_compare, texture, [[[0, 0, 0.25], [0, 0, 0.75]]], device=device)
    assert passed[0, :, 0].tolist() == expected


def test_comparing_needs_a_comparison_sampler():
    with pytest.raises(rhi.ValidationError, match="needs `compare`"):
        rig.call(rig.sample_compare, DEVICE.create_texture([[0.5]]), [[[0, 0, 0]]])


@pytest.mark.parametrize(("width", "height"), [(61, 37), (300, 301), (4099, 2)])
@pytest.mark.parametrize("mipmaps", [False, True])
def test_drawing_one_to_one_gives_the_texels(random, width, height, mipmaps):
    state = rhi.SamplerState(max_anisotropy=16 if mipmaps else 1)
    codes = random.integers(0, 256, (height, width, 4), np.uint8)
    floats = random.choice(np.float32(HOSTILE), codes.shape)
    for array, values in [(codes, codes / np.float32(255)), (floats, floats)]:
        texture = DEVICE.create_texture(array, mipmaps=mipmaps, sampler=state)
        np.testing.assert_array_equal(rig.draw(rig.stretch, width, height, tex=texture), values)


@pytest.mark.parametrize(
    ("format", "texel"),
    [
        ("rgba8unorm", np.uint8([1, 77, 254, 255])),
        ("rgba8unorm-srgb", np.uint8([1, 77, 254, 255])),
        ("rgba32float", np.float32([0.1, -3e38, np.inf, 1e-42])),
    ],
)
def test_a_constant_texture_samples_to_exactly_its_value(random, format, texel):
    state = rhi.SamplerState(address_mode="repeat", max_anisotropy=16)
    texture = DEVICE.create_texture(np.tile(texel, (27, 45, 1)), format, True, state)
    steps = uniform(random, [-1] * 4, [1] * 4) ** 3
    image = rig.call(rig.sample_grad, texture, uniform(random, [-2, -2], [2, 2]), steps)
    assert (image == rig.read_level(texture, 0)[0, 0]).all()


def test_a_small_texture_filters_to_the_same_bytes_as_a_large_one(random):
    tile = random.integers(0, 256, (64, 64, 4), np.uint8)
    state = rhi.SamplerState(address_mode="repeat")
    small, large = (DEVICE.create_texture(np.tile(tile, (n, n, 1)), sampler=state) for n in (1, 8))
    uv = uniform(random, [0, 0], [1, 1])
    np.testing.assert_array_equal(
        rig.call(rig.sample, small, uv), rig.call(rig.sample, large, uv / 8)
    )


@pytest.mark.parametrize("filter", FILTERS)
@pytest.mark.parametrize("mode", MODES)
def test_no_argument_leads_outside_the_texture(random, mode, filter):
    state = rhi.SamplerState(filter, mode, max_anisotropy=16, border_color=(0.25,) * 4)
    texture = DEVICE.create_texture(np.full((7, 11, 4), 0.25), mipmaps=True, sampler=state)
    at, steps = random.choice(HOSTILE, (2, 64, 64, 4))
    assert (rig.call(rig.sample_grad, texture, at, steps) == 0.25).all()
    assert (rig.call(rig.sample_level, texture, at) == 0.25).all()


def test_other_quads_do_not_change_a_result(random):
    texture, _ = noise(random, rhi.SamplerState(max_anisotropy=8), "rgba16float")
    at = uniform(random, [0.4, 0.4, -1], [0.6, 0.6, 1])
    kept = (np.indices((SIDE, SIDE)) % 4 < 2).all(axis=0)
    crowded = np.where(kept[..., None], at, random.choice(HOSTILE, at.shape))
    np.testing.assert_array_equal(
        rig.call(rig.sample, texture, crowded)[kept], rig.call(rig.sample, texture, at)[kept]
    )


@pytest.mark.parametrize("format", ["rgba8unorm", "rgba8unorm-srgb", "rgba16float", "rgba32float"])
def test_pixels_that_walk_in_step_get_what_scattered_ones_do(random, format):
    codes = rig.random_codes(random, rhi.FORMATS[format], 320, 256)
    codes[:128] = codes[:8, :20].repeat(16, 0).repeat(16, 1)  # areas of one colour
    texture = DEVICE.create_texture(codes, format)
    for step, start in itertools.product([1, 2], [-0.3, 0.5]):
        uv = (np.indices((320 // step, 256 // step)).T * step + start) / (320, 256)
        order = random.permutation(uv.size // 2)
        shuffled = rig.call(rig.sample, texture, uv.reshape(-1, 2)[order].reshape(uv.shape))
        in_step = rig.call(rig.sample, texture, uv)
        np.testing.assert_array_equal(in_step.reshape(-1, 4)[order], shuffled.reshape(-1, 4))


@pytest.mark.parametrize("levels", [1, 4])
def test_coordinates_may_be_the_same_in_all_pixels(random, levels):
    @fragment
    def constant(*, tex: Texture2D, u: float) -> vec4:
        return tex.sample(vec2(u, 0.5))

    texture, values = noise(random, rhi.SamplerState(lod_min_clamp=0.5), levels=levels)
    expected = oracle.sample_level(values, texture.sampler, (0.3, 0.5), 0)
    assert abs(rig.draw(constant, 4, 4, tex=texture, u=0.3) - expected).max() <= WEIGHT_ERROR


def test_a_load_from_outside_gives_zeros():
    texture = DEVICE.create_texture(np.full((4, 6, 4), 2.0), mipmaps=True)
    outside = [(-1, 0, 0), (6, 0, 0), (0, 4, 0), (3, 0, 1), (0, 0, 3), (0, 0, -1), (2e9, -2e9, 0)]
    assert (rig.call(rig.load, texture, [outside]) == 0).all()
    assert (rig.call(rig.load, texture, [[(5, 3, 0), (2, 1, 1), (0, 0, 2)]]) == 2).all()


def test_size_gives_the_nearest_level_that_exists():
    texture = DEVICE.create_texture(np.zeros((3, 9)), mipmaps=True)
    sizes = rig.call(rig.size, texture, [[[-1], [0], [1], [2], [3], [40]]])[0, :, :2]
    assert sizes.tolist() == [[9, 3], [9, 3], [4, 1], [2, 1], [1, 1], [1, 1]]
