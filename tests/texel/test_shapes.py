"""Lines, arrays, cubes and volumes, with offsets and gathers, against the oracle."""

import itertools
from functools import cache

import numpy as np
import pytest

import softrhi as rhi
from softrhi import shader
from softrhi.shader import Sampler, Texture2D, fragment, ivec2, ivec4, vec2, vec4
from tests.texel import sampling_oracle as oracle
from tests.texel import sampling_rig as rig
from tests.texel.sampling_rig import DEVICE, Varyings
from tests.texel.test_sampling import (
    HOSTILE,
    MODES,
    WEIGHT_ERROR,
    assert_matches,
    quad_differences,
    uniform,
)

# The annotation, the number of coordinates, and a size.
SHAPES = {
    "1d": (shader.Texture1D, 1, (13,)),
    "2d": (shader.Texture2D, 2, (13, 10)),
    "2d-array": (shader.Texture2DArray, 2, (13, 10, 3)),
    "cube": (shader.TextureCube, 3, (5, 5, 6)),
    "cube-array": (shader.TextureCubeArray, 3, (4, 4, 12)),
    "3d": (shader.Texture3D, 3, (7, 5, 9)),
}
TOLERANCE = 1.5 * WEIGHT_ERROR  # a third axis, or a cube's corner, rounds once more


@pytest.fixture
def random():
    return np.random.default_rng(6)


@cache
def calling(dimension, method):
    """`first` has the coordinates and then one number, and `second` the offset and the layer."""
    kind, count, _ = SHAPES[dimension]
    is_array, is_cube = "array" in dimension, "cube" in dimension

    def leading(vector):
        return vector.x if count == 1 else vector[:count]

    @fragment
    def call(v: Varyings, *, tex: kind, first: Texture2D, second: Texture2D) -> vec4:
        numbers, whole = first.load(ivec2(v.position.xy)), ivec4(second.load(ivec2(v.position.xy)))
        at, layer = leading(numbers), whole.w if is_array else None
        offset = None if is_cube else leading(whole)
        if method == "sample":
            return tex.sample(at, numbers.w, layer=layer, offset=offset)
        if method == "level":
            return tex.sample_level(at, numbers.w, layer=layer, offset=offset)
        if method == "compare":
            return vec4(tex.sample_compare_level(at, numbers.w, 0.5, layer=layer, offset=offset))
        if method == "gather":
            return tex.gather(at, 1, layer=layer, offset=offset)
        if method == "gather_compare":
            return tex.gather_compare(at, numbers.w, layer=layer, offset=offset)
        if method == "load":
            return tex.load(offset, int(numbers.w), layer=layer)
        size = tex.size(int(numbers.w))
        layers = tex.layer_count() if is_array else size.z if dimension == "3d" else 0
        return vec4(size if count == 1 else size.x, 0, layers, tex.level_count())

    return call


def noise(random, dimension, sampler, format="rgba8unorm", levels=3):
    size, halved = SHAPES[dimension][2], 3 if dimension == "3d" else 2
    sizes = [
        [max(side >> n, 1) for side in size[:halved]] + [*size[halved:]] for n in range(levels)
    ]
    codes = [rig.random_codes(random, rhi.FORMATS[format], *each) for each in sizes]
    texture = DEVICE.create_texture(codes[0], format, codes[1:], sampler, dimension)
    return texture, [oracle.decode(level, rhi.FORMATS[format]) for level in codes]


def arguments(random, low, high):
    """Places that reach past every edge, and offsets and layers that do too."""
    first = uniform(random, [-1.2, -1.2, -1.2, low], [2.2, 2.2, 2.2, high])
    return first, np.round(uniform(random, [-8, -8, -8, -1], [7, 7, 7, 3]))


def chosen(dimension, levels, first, second):
    """The levels of the layer, the coordinates, and the oracle's options."""
    count, is_cube = SHAPES[dimension][1], "cube" in dimension
    if "array" in dimension:
        levels = [each.reshape(-1, *[6] * is_cube, *each.shape[1:]) for each in levels]
        levels = [each[int(np.clip(second[3], 0, len(each) - 1))] for each in levels]
    return levels, first[:count], {"cube": True} if is_cube else {"offset": second[:count]}


def assert_levels_match(random, texture, values):
    def expect(first, second):
        levels, at, options = chosen(texture.dimension, values, first, second)
        return oracle.sample_level(levels, texture.sampler, at, first[3], **options)

    given = arguments(random, -1, 3)
    actual = rig.call(calling(texture.dimension, "level"), texture, *given)
    assert_matches(actual, expect, *given, tolerance=TOLERANCE)


@pytest.mark.parametrize("filter", ["nearest", "linear"])
@pytest.mark.parametrize("dimension", SHAPES)
def test_every_shape_is_filtered_at_a_level(random, dimension, filter):
    assert_levels_match(random, *noise(random, dimension, rhi.SamplerState(filter, "repeat")))


@pytest.mark.parametrize(("filter", "format"), [("nearest", "r8unorm"), ("linear", "r32float")])
@pytest.mark.parametrize("turn", range(4))
def test_a_volume_has_an_address_mode_and_an_offset_for_each_axis(random, filter, format, turn):
    u, v, w, _ = np.roll(MODES, turn)
    modes = {"address_mode_u": u, "address_mode_v": v, "address_mode_w": w}
    state = rhi.SamplerState(filter, border_color=(0.2, 0, 0, 1), **modes)
    assert_levels_match(random, *noise(random, "3d", state, format, levels=1))


def test_a_cube_mixes_its_corners_in_linear_light(random):
    assert_levels_match(random, *noise(random, "cube", None, "rgba8unorm-srgb"))


def test_an_srgb_view_of_a_cube_has_corners_of_its_own(random):
    codes = random.integers(0, 256, (6, 2, 2, 4), np.uint8)
    texture = DEVICE.create_texture(codes, dimension="cube")
    for name in ("rgba8unorm-srgb", "rgba8unorm"):
        values = [oracle.decode(codes, rhi.FORMATS[name])]
        assert_levels_match(random, texture.view(format=name), values)


@pytest.mark.parametrize(
    ("dimension", "anisotropy"), [("1d", 1), ("cube", 1), ("cube-array", 4), ("3d", 1)]
)
def test_derivatives_choose_the_level(random, dimension, anisotropy):
    texture, values = noise(random, dimension, rhi.SamplerState(max_anisotropy=anisotropy))
    first, second = arguments(random, -3, 0)

    def expect(first, second, dx, dy):
        levels, at, options = chosen(dimension, values, first, second)
        steps = dx[: len(at)], dy[: len(at)]
        return oracle.sample_grad(levels, texture.sampler, at, *steps, first[3], **options)

    actual = rig.call(calling(dimension, "sample"), texture, first, second)
    assert_matches(actual, expect, first, second, *quad_differences(first), tolerance=TOLERANCE)


@pytest.mark.parametrize("dimension", ["2d-array", "cube-array"])
def test_shadows_are_compared_at_a_level(random, dimension):
    state = rhi.SamplerState(compare="less-equal")
    texture, values = noise(random, dimension, state, "depth32float")
    given = arguments(random, 0, 1)

    def expect(first, second):
        levels, at, options = chosen(dimension, values, first, second)
        return oracle.sample_level(levels, state, at, 0.5, reference=first[3], **options)

    assert_matches(rig.call(calling(dimension, "compare"), texture, *given), expect, *given)


@pytest.mark.parametrize(
    ("dimension", "mode", "method"),
    [("2d", mode, "gather") for mode in MODES]
    + [("cube", "repeat", "gather"), ("2d-array", MODES[0], "gather_compare")],
)
def test_gather_gives_the_footprint(random, dimension, mode, method):
    state = rhi.SamplerState("nearest", mode, compare="greater", border_color=(0, 0.5, 0, 1))
    texture, values = noise(random, dimension, state, "rg32float")
    first, second = arguments(random, 0, 1)
    first[..., :3] = (np.round(first[..., :3] * 8) + np.array([0.25, 0.21, 0.13])) / 8

    def expect(first, second):
        levels, at, options = chosen(dimension, values, first, second)
        reference = first[3] if method == "gather_compare" else None
        return oracle.gather(levels[0], state, at, 1, reference=reference, **options)

    actual = rig.call(calling(dimension, method), texture, first, second)
    assert_matches(actual, expect, first, second, tolerance=1e-6)


@pytest.mark.parametrize("dimension", ["1d", "2d-array", "3d"])
def test_a_load_gives_the_texel_or_zeros(random, dimension):
    texture, values = noise(random, dimension, None)
    first, second = np.round(uniform(random, [-1] * 8, [2, 2, 2, 3, 7, 5, 4, 3])).reshape(
        2, 16, 16, 4
    )
    second[0, :, :] = random.choice([2e9, -2e9, 0], (16, 4))

    def expect(first, second):
        level, (x, y, z, layer) = int(first[3]), second.astype(int)
        index = {"1d": (x,), "2d-array": (layer, y, x), "3d": (z, y, x)}[dimension]
        exists = level in range(3) and index in np.ndindex(values[level].shape[:-1])
        return values[level][index] if exists else np.zeros(4)

    actual = rig.call(calling(dimension, "load"), texture, first, second)
    assert_matches(actual, expect, first, second, tolerance=1e-7)


@pytest.mark.parametrize(
    ("dimension", "expected"),
    [("1d", [6, 0, 0, 3]), ("cube-array", [2, 0, 2, 3]), ("3d", [3, 0, 4, 3])],
)
def test_sizes_and_counts(random, dimension, expected):
    texture, _ = noise(random, dimension, None)
    assert rig.call(calling(dimension, "size"), texture, [[[0, 0, 0, 1]]]).tolist() == [[expected]]


@pytest.mark.parametrize("filter", ["nearest", "linear"])
@pytest.mark.parametrize("dimension", SHAPES)
def test_no_argument_leads_outside_any_shape(random, dimension, filter):
    levels = noise(random, dimension, None)[1]
    grey = [np.full(level.shape, 51, np.uint8) for level in levels]
    state = rhi.SamplerState(filter, "repeat")
    texture = DEVICE.create_texture(grey[0], None, grey[1:], state, dimension)
    image = rig.call(calling(dimension, "level"), texture, *random.choice(HOSTILE, (2, 64, 64, 4)))
    assert (image == np.float32(0.2)).all()


@pytest.mark.parametrize("dimension", ["2d-array", "3d"])
def test_mipmaps_halve_a_volume_but_not_an_array(random, dimension):
    array = random.random((11, 5, 6, 4))
    texture = DEVICE.create_texture(array, mipmaps=True, dimension=dimension)
    levels = [texture.read(level).astype(np.float64) for level in range(texture.levels)]
    assert levels[-1].shape == ((1, 1, 1, 4) if dimension == "3d" else (11, 1, 1, 4))
    for large, small in itertools.pairwise(levels):
        means = oracle.downsample(large) if dimension == "3d" else [*map(oracle.downsample, large)]
        np.testing.assert_allclose(small, means, rtol=0, atol=3e-7)


def test_views_of_one_texture_each_see_their_own_part(random):
    """A cube and a repeating array want different aprons round the same texels."""
    whole, values = noise(random, "cube-array", rhi.SamplerState(address_mode="repeat"))
    for view, levels, layers in [
        (whole.view("cube", first_layer=2, first_level=1), slice(1, 3), slice(2, 8)),
        (whole.view("2d-array", first_layer=3, layers=3, levels=2), slice(2), slice(3, 6)),
        (whole.view("2d", first_layer=7, first_level=1, levels=1), slice(1, 2), 7),
        (whole, slice(3), slice(12)),
    ]:
        assert_levels_match(random, view, [level[layers] for level in values[levels]])


def test_one_texture_takes_several_samplers():
    @fragment
    def both(*, tex: Texture2D, sharp: Sampler, soft: Sampler) -> vec4:
        at = vec2(1.125, 0.5)
        others = [tex.with_sampler(each).sample(at).r for each in (sharp, soft)]
        return vec4(tex.sample(at).r, *others, 0)

    uniforms = {
        "tex": DEVICE.create_texture([[2.0, 6.0]]),
        "sharp": rhi.SamplerState("nearest", "repeat"),
        "soft": rhi.SamplerState("linear", "repeat"),
    }
    assert rig.draw(both, 1, 1, **uniforms).tolist() == [[[6, 2, 3, 0]]]
    with pytest.raises(rhi.ArgumentTypeError, match=r'"soft" of `both`.*SamplerState'):
        rig.draw(both, 1, 1, **uniforms | {"soft": None})
    del uniforms["sharp"]
    with pytest.raises(rhi.ValidationError, match='"sharp" of `both` is missing'):
        rig.draw(both, 1, 1, **uniforms)


def test_a_texture_must_have_the_declared_shape(random):
    with pytest.raises(
        rhi.ValidationError, match="declared as Texture2D, but its dimension is '3d'"
    ):
        rig.draw(rig.stretch, 1, 1, tex=noise(random, "3d", None)[0])


@pytest.mark.parametrize(
    ("dimension", "method", "message"),
    [("3d", "gather", "cannot be gathered from"), ("cube", "load", "no texel coordinates")],
)
def test_a_call_that_the_shape_lacks_is_refused(dimension, method, message):
    with pytest.raises(rhi.ShaderError, match=message):
        DEVICE.create_pipeline(rig.cover, calling(dimension, method))


@pytest.mark.parametrize(
    ("kind", "use", "message"),
    [
        (shader.Texture2DArray, lambda tex: tex.sample(vec2(0)), "needs `layer=`"),
        (Texture2D, lambda tex: tex.load(ivec2(0), layer=1), "takes no `layer=`"),
        (Texture2D, lambda tex: tex.gather(vec2(0), 4), "constant from 0 to 3"),
        (Texture2D, lambda tex: tex.with_sampler(1), "expected a Sampler"),
        (Texture2D[int], lambda tex: tex.gather_compare(vec2(0), 0), "cannot be compared"),
        (shader.Texture2DMultisampled, lambda tex: tex.load(ivec2(0)), "needs `sample=`"),
        (shader.Texture2DMultisampled, lambda tex: tex.sample(vec2(0)), "cannot be sampled"),
    ],
)
def test_a_wrong_argument_is_refused(kind, use, message):
    @fragment
    def wrong(*, tex: kind) -> vec4:
        return use(tex)

    with pytest.raises(rhi.ShaderError, match=message):
        DEVICE.create_pipeline(rig.cover, wrong)
