"""From an array to a texture's levels: formats, copies, mipmaps and bad input."""

import copy
import itertools

import numpy as np
import pytest

import softrhi as rhi
from tests.oracle import Format
from tests.texel import sampling_oracle as oracle
from tests.texel import sampling_rig as rig
from tests.texel.sampling_rig import DEVICE

RGBA = np.zeros((4, 4, 4), np.uint8)


@pytest.mark.parametrize(
    ("dtype", "channels", "format"),
    [
        ("u1", (), "r8unorm"),
        ("u1", (2,), "rg8unorm"),
        ("u1", (3,), "rgba8unorm"),
        (">u2", (4,), "rgba16unorm"),
        ("i1", (1,), "r8snorm"),
        ("f2", (3,), "rgba16float"),
        ("f8", (), "r32float"),
        ("i4", (2,), "rg32sint"),
        ("u4", (4,), "rgba32uint"),
    ],
)
def test_the_format_follows_the_dtype_and_channels(dtype, channels, format):
    texture = DEVICE.create_texture(np.zeros((2, 5, *channels), dtype))
    assert (texture.format, texture.width, texture.height, texture.levels) == (format, 5, 2, 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_rgb_is_opaque(dtype):
    texture = DEVICE.create_texture(np.zeros((2, 2, 3), dtype))
    assert (rig.read_level(texture, 0) == (0, 0, 0, 1)).all()


@pytest.mark.parametrize("format", ["rg11b10ufloat", "rgb9e5ufloat"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_small_floats_are_rounded_to_their_format(format, dtype):
    random = np.random.default_rng(2)
    levels = [random.uniform(-1, 9, (*shape, 3)).astype(dtype) for shape in ((15, 7), (7, 3))]
    texture = DEVICE.create_texture(levels[0], format, mipmaps=levels[1:])
    for number, level in enumerate(levels):
        expected = Format(format).encode(level)
        np.testing.assert_array_equal(rig.read_level(texture, number)[..., :3], expected)


def test_a_texture_is_a_copy_of_an_array_of_any_strides():
    array = np.arange(240.0).reshape(4, 6, 10).astype(">f8").T[::-2]
    expected = array.copy()
    texture = DEVICE.create_texture(array)
    array[...] = 0
    np.testing.assert_array_equal(rig.read_level(texture, 0), expected)


@pytest.mark.parametrize("derive", [copy.deepcopy, lambda t: t.with_sampler(rhi.SamplerState())])
def test_a_derived_texture_outlives_the_original(derive):
    texture = derive(DEVICE.create_texture(np.full((1024, 1024, 4), 3.0)))
    assert (rig.draw(rig.stretch, 4, 4, tex=texture) == 3).all()


@pytest.mark.parametrize(("width", "height"), [(64, 32), (37, 21), (1, 7), (35, 1), (3, 3)])
@pytest.mark.parametrize(
    ("format", "tolerance"),
    [
        ("r8unorm", 0.501 / 255),
        ("rgba8unorm-srgb", 0.55 * 2.28 / 255),  # the curve's slope is 2.28 at white
        ("rg11b10ufloat", 0.501 / 64),
        ("rgba32float", 3e-7),
    ],
)
def test_each_mipmap_is_the_mean_in_linear_light(format, tolerance, width, height):
    codes = rig.random_codes(np.random.default_rng(1), rhi.FORMATS[format], width, height)
    texture = DEVICE.create_texture(codes, format, mipmaps=True)
    levels = [rig.read_level(texture, level) for level in range(texture.levels)]
    assert levels[-1].shape == (1, 1, 4)
    np.testing.assert_allclose(levels[0], oracle.decode(codes, rhi.FORMATS[format]), atol=3e-6)
    for large, small in itertools.pairwise(levels):
        expected = oracle.downsample(large.astype(np.float64))
        np.testing.assert_allclose(small, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("width", "height"), [(16384, 1), (2, 16383), (255, 257)])
def test_levels_never_overlap(width, height):
    count = max(width, height).bit_length()
    arrays = [np.full((max(height >> n, 1), max(width >> n, 1)), n + 1.0) for n in range(count)]
    state = rhi.SamplerState(address_mode="repeat")
    texture = DEVICE.create_texture(arrays[0], mipmaps=arrays[1:], sampler=state)
    corners = [[(corner, corner, level) for level in range(count)] for corner in (0, 1 - 1e-7)]
    assert (rig.call(rig.sample_level, texture, corners)[..., 0] == np.arange(count) + 1).all()


@pytest.mark.parametrize(
    ("array", "options", "error", "message"),
    [
        ("wood.png", {}, TypeError, "numbers, not str"),
        (RGBA > 0, {}, TypeError, "bool implies no format"),
        ([[1, 2]], {}, TypeError, "int64 implies no format"),
        ([[1.0], [1.0, 2.0]], {}, ValueError, "not rectangular"),
        (np.zeros(4), {}, ValueError, r"shape .* not \(4,\)"),
        (np.zeros((3, 8, 8)), {}, ValueError, r"shape .* not \(3, 8, 8\)"),
        (np.zeros((0, 4)), {}, ValueError, "is 4x0"),
        (np.broadcast_to(0.0, (10**6, 10**6)), {}, ValueError, "1 to 16384"),
        (RGBA, {"format": "rgba8unorm_srgb"}, ValueError, 'did you mean "rgba8unorm-srgb"'),
        (RGBA, {"format": "r8unorm"}, ValueError, "4 channel.* r8unorm has 1"),
        (RGBA, {"format": "rgba16float"}, TypeError, "uint8, but rgba16float takes float16"),
        (RGBA / 1, {"format": "rgba8unorm"}, TypeError, "float64, but rgba8unorm takes uint8"),
        (RGBA, {"format": "rgba16unorm"}, TypeError, "uint8, but rgba16unorm takes uint16"),
        (RGBA + 4, {"format": "rgb10a2uint"}, ValueError, "4 in channel 3.* 0 to 3"),
        ([[-1]], {"format": "r32uint"}, ValueError, "-1 in channel 0"),
        (RGBA, {"format": "rgba8uint", "mipmaps": True}, ValueError, "list of arrays"),
        (RGBA, {"mipmaps": 3}, TypeError, "mipmaps"),
        (RGBA, {"mipmaps": [RGBA]}, ValueError, "level 1 must be 2x2"),
        (RGBA, {"mipmaps": [RGBA] * 3}, ValueError, "only 2 can follow"),
        (RGBA, {"sampler": 3}, TypeError, "SamplerState"),
    ],
)
def test_bad_input_is_refused_with_its_cause(array, options, error, message):
    with pytest.raises(error, match=message) as caught:
        DEVICE.create_texture(array, **options)
    assert isinstance(caught.value, rhi.Error)
