"""`rhi.blend` and `rhi.composite` on NumPy images."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from PIL import Image

import softrhi as rhi
from tests import oracle
from tests.merger import rig
from tests.oracle import Blend, Format

OVER = Blend("src-alpha", "one-minus-src-alpha", "add", "one", "one-minus-src-alpha")
BYTES = Format("rgba8unorm")
FORMAT_OF = {
    "uint8": BYTES,
    "uint16": Format("rgba16unorm"),
    "float16": Format("rgba16float"),
    "float32": Format("rgba32float"),
    "float64": Format("rgba32float"),
}


def noise(seed, shape=(19, 37, 4), dtype="uint8"):
    values = np.random.default_rng(seed).uniform(-0.05, 1.05, shape).clip(0, 1)
    return (values * np.iinfo(dtype).max if "int" in dtype else values).astype(dtype)


def values_of(image):
    """RGBA as the merger sees it."""
    values = image / np.iinfo(image.dtype).max if image.dtype.kind == "u" else image.astype("f4")
    return np.dstack([values, np.ones(image.shape[:2])])[..., :4]


def over(source, destination):
    return BYTES.encode(oracle.blend(BYTES, OVER, values_of(source), destination)[0])


# ------------------------------------------------------------------------------------------ blend


def test_every_factor_blend_of_bytes_is_correctly_rounded():
    device = rhi.Device(specialize="never")
    source, second, destination = (noise(seed, (16, 64, 4)) for seed in range(3))
    constant = np.array([3, 77, 200, 141]) / 255
    for equation in product(oracle.FACTORS, oracle.FACTORS, oracle.BASIC_OPS[:3]):
        blend, extras = Blend.of(*equation), {"constant": constant, "second_source": second}
        result = rhi.blend(source, destination, rig.state_of(blend), device=device, **extras)
        exact, _ = oracle.blend(BYTES, blend, source / 255, destination, constant, second / 255)
        assert np.array_equal(result, BYTES.encode(exact)), blend


def test_specialised_blends_of_bytes_give_the_table_tiers():
    devices, random = [rhi.Device(specialize=tier) for tier in rig.TIERS], np.random.default_rng(4)
    source, second, destination = (noise(seed, (16, 67, 4)) for seed in range(3))
    factors = [f for f in oracle.FACTORS if "constant" not in f] + ["one", "zero"] * 2
    ops = [*oracle.BASIC_OPS, *oracle.BASIC_OPS[:3]]
    for _ in range(120):
        equations = [str(random.choice(names)) for names in (factors, factors, ops) * 2]
        mask = random.choice(["rgba", "rgba", "ga", "rb"])
        state = rhi.BlendState(
            [rhi.TargetBlend(*equations[: random.choice([3, 6])], write_mask=mask)]
        )
        results = (
            rhi.blend(source, destination, state, device=d, second_source=second) for d in devices
        )
        assert np.array_equal(*results), state


@pytest.mark.parametrize("tier", rig.TIERS)
@pytest.mark.parametrize("preset", ["alpha", "premultiplied"])
def test_over_is_correctly_rounded_for_every_triple_of_bytes(preset, tier):
    device = rhi.Device(specialize=tier)
    s, d = np.indices((256, 256), np.int32)
    for alpha in range(256):
        source = np.dstack([s, s, s, np.full_like(s, alpha)]).astype(np.uint8)
        result = rhi.blend(source, np.dstack([d] * 4).astype(np.uint8), preset, device=device)
        total = s * (alpha if preset == "alpha" else 255) + d * (255 - alpha)
        assert np.array_equal(result[..., 0], np.minimum((total + 127) // 255, 255))


@pytest.mark.parametrize(
    "name",
    ["rgba8unorm-srgb", "rg8snorm", "rgb10a2unorm", "r16float", "rg11b10ufloat", "rgba16sint"],
)
def test_it_gives_the_bytes_of_a_draw(name):
    device, format, rng = rhi.Device(), Format(name), np.random.default_rng(0)
    source, stored = (make(rng, format, (9, 16)) for make in (rig.random_source, rig.random_stored))
    blend = Blend.of(op="logical-nand", write_mask="rb") if format.is_integer else OVER
    image = format.encode(source) if format.is_integer else source
    drawn = rig.merge(device, format, [blend], source, stored)
    assert rhi.blend(image, stored, rig.state_of(blend), format=name).tobytes() == drawn.tobytes()


@pytest.mark.parametrize(
    ("source_dtype", "dtype"),
    [
        *((dtype, dtype) for dtype in FORMAT_OF),
        *(("float32", "uint8"), ("uint16", "uint8"), ("uint8", "uint16"), ("uint8", "float32")),
    ],
)
def test_each_image_has_its_own_dtype(source_dtype, dtype):
    source, destination = noise(0, dtype=source_dtype), noise(1, dtype=dtype)
    result, format = rhi.blend(source, destination, "alpha"), FORMAT_OF[dtype]
    assert result.dtype == dtype
    stored, seen = destination.astype(format.dtype), values_of(source).astype(np.float32)
    assert oracle.merge_error(format, OVER, result, seen, stored) <= 1


@pytest.mark.parametrize(
    ("source_channels", "shape"), [(3, (4,)), (4, (3,)), (3, (3,)), (4, (2,)), (4, (1,)), (4, ())]
)
def test_missing_alphas_are_1(source_channels, shape):
    source, destination = noise(0)[..., :source_channels], noise(1, (19, 37, *shape))
    padded, kept = np.full((19, 37, 4), 255, np.uint8), np.atleast_3d(destination)
    padded[..., : kept.shape[2]] = kept
    expected = over(source, padded)[..., : kept.shape[2]].reshape(destination.shape)
    assert np.array_equal(rhi.blend(source, destination, "alpha"), expected)


def test_bytes_are_decoded_only_for_an_srgb_format():
    white, black = np.full((1, 1, 4), (255, 255, 255, 128), np.uint8), np.zeros((1, 1, 3), np.uint8)
    assert (rhi.blend(white, black, "alpha") == 128).all()
    assert (rhi.blend(white, black, "alpha", format="rgba8unorm-srgb") == 188).all()


def unaligned(image):
    return np.frombuffer(bytearray(b"\0" + image.tobytes()), image.dtype, offset=1).reshape(
        image.shape
    )


LAYOUTS = {
    "cropped": lambda image: np.pad(image, ((2, 3), (5, 1), (0, 0)))[2:-3, 5:-1],
    "upside down": lambda image: image[::-1].copy()[::-1],
    "mirrored": lambda image: image[:, ::-1].copy()[:, ::-1],
    "channels reversed": lambda image: image[..., ::-1].copy()[..., ::-1],
    "every other pixel": lambda image: image.repeat(2, axis=1)[:, ::2],
    "planar": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "Fortran": np.asfortranarray,
    "unaligned": unaligned,
    "big-endian": lambda image: image.astype(image.dtype.newbyteorder(">")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(("call", "how"), [(rhi.blend, "alpha"), (rhi.composite, "normal")])
def test_any_layout_gives_the_same_pixels(call, how, dtype, layout):
    images = [noise(seed, dtype=dtype) for seed in range(3)]
    expected = call(images[0], images[1], how)
    for chosen in product([False, True], repeat=3):
        source, destination, out = (
            LAYOUTS[layout](image) if is_chosen else image.copy()
            for image, is_chosen in zip(images, chosen, strict=True)
        )
        assert call(source, destination, how, out=out) is out
        assert np.array_equal(out, expected)
        assert np.array_equal(source, images[0])
        assert np.array_equal(destination, images[1])
        assert np.array_equal(call(source, destination, how, out=destination), expected)


def test_broadcast_and_read_only_inputs():
    destination = noise(1)
    destination.flags.writeable = False
    for repeated in (noise(0)[0, 0], noise(0)[0], noise(0)[:, :1]):
        source = np.broadcast_to(repeated, destination.shape)
        assert np.array_equal(rhi.blend(source, destination, "alpha"), over(source, destination))


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize(
    "size", [(0, 0), (0, 5), (5, 0), (1, 1), (3, 15), (3, 16), (3, 17), (20000, 1), (3, 40001)]
)
def test_any_size_in_place_touches_nothing_around_it(size, channels):
    frame, source = noise(1, (size[0] + 2, size[1] + 2, channels)), noise(0, (*size, 4))
    expected, inside = frame.copy(), frame[1:-1, 1:-1]
    padded = np.dstack([inside, np.full(size, 255, np.uint8)])[..., :4]
    expected[1:-1, 1:-1] = over(source, padded)[..., :channels]
    rhi.blend(source, inside, "alpha", out=inside)
    assert np.array_equal(frame, expected)


def test_overlapping_views_are_read_before_they_are_written():
    views = [np.s_[:-1, :-1], np.s_[1:, :-1], np.s_[:-1, 1:], np.s_[:0:-1, 1:]]
    for source, destination, out in product(views, repeat=3):
        frame = noise(0, (41, 41, 4))
        expected = over(frame[source], frame[destination])
        rhi.blend(frame[source], frame[destination], "alpha", out=frame[out])
        assert np.array_equal(frame[out], expected)


def test_lists_are_several_targets():
    source, color, total = noise(0), noise(1), noise(2, dtype="float32")
    ids, new_ids = (noise(seed, (19, 37), "uint32") for seed in (3, 4))
    state = rig.state_of(OVER, Blend.of("one", "one"), OVER)
    sources, formats = [source, source, new_ids], [None, None, "r32uint"]
    results = rhi.blend(sources, [color, total, ids], state, format=formats)
    expected = over(source, color), total + (source / 255).astype(np.float32), new_ids
    assert all(np.array_equal(*pair) for pair in zip(results, expected, strict=True))


def test_targets_in_place_may_be_each_others_sources():
    first, second = noise(0), noise(1)
    expected = [over(second, first), over(first, second)]
    rhi.blend([second, first], [first, second], "alpha", out=[first, second])
    assert np.array_equal([first, second], expected)


def test_threads_launchers_and_promotion_keep_the_bytes():
    source, destination = noise(0, (1000, 1001, 4)), noise(1, (1000, 1001, 4))
    expected = rhi.blend(source, destination, "alpha", device=rhi.Device(1, specialize="never"))
    for device in (rhi.Device(3), rhi.Device(2, scheduler="prange")):
        with ThreadPoolExecutor(3) as pool:
            arguments = source, destination, "alpha"
            calls = [pool.submit(rhi.blend, *arguments, device=device) for _ in range(12)]
        assert all(np.array_equal(call.result(), expected) for call in calls)


# -------------------------------------------------------------------------------------- composite


@pytest.mark.parametrize("mode", ["normal", *oracle.ADVANCED_OPS])
def test_every_mode_is_accurate(mode):
    top, bottom = noise(0, (128, 128, 4)), noise(1, (128, 128, 4))
    exact = oracle.composite(mode, top / 255, bottom / 255)
    exact = np.where(np.isnan(exact), bottom / 255, exact)
    assert BYTES.error(rhi.composite(top, bottom, mode), exact).max() <= 1


def test_it_agrees_with_pillow():
    top, bottom = noise(0, (256, 256, 4)), noise(1, (256, 256, 4))
    top[..., 3], bottom[..., 3] = np.indices((256, 256))
    images = Image.fromarray(top), Image.fromarray(bottom)
    pillows = np.asarray(Image.alpha_composite(*images[::-1]))
    ours = rhi.composite(*images)
    assert np.array_equal(ours[..., 3], pillows[..., 3])
    assert np.abs(ours.astype(int) - pillows).max() <= 1  # Pillow's weights are fixed-point


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_clear_and_opaque_pixels_are_copied_exactly(dtype):
    top, bottom = noise(0, dtype=dtype), noise(1, dtype=dtype)
    assert np.array_equal(rhi.composite(top[..., :3], bottom)[..., :3], top[..., :3])
    top[..., 3] = 0
    assert np.array_equal(rhi.composite(top, bottom), bottom)


def test_an_rgb_bottom_is_opaque():
    top, bottom = noise(0), noise(1)
    bottom[..., 3] = 255
    assert np.array_equal(rhi.composite(top, bottom[..., :3]), over(top, bottom)[..., :3])


def test_a_normalized_bottom_clamps_the_top_as_blend_does():
    top = np.array([[[2, -1, np.nan, 0.4], [1, 1, 1, np.nan], [0.2, 0.2, 0.2, 3], [1, 1, 1, -1]]])
    bottom = np.full((1, 4, 4), (51, 51, 51, 255), np.uint8)
    assert np.array_equal(rhi.composite(top, bottom), rhi.blend(top, bottom, "alpha"))


@pytest.mark.parametrize(
    ("typed", "mode"),
    [("Color Dodge", "color-dodge"), ("soft_light", "soft-light"), ("hue", "hsl-hue")],
)
def test_modes_may_be_spelled_as_editors_do(typed, mode):
    top, bottom = noise(0), noise(1)
    assert np.array_equal(rhi.composite(top, bottom, typed), rhi.composite(top, bottom, mode))


# -------------------------------------------------------------------------------------- bad input

IMAGE = noise(0, (2, 3, 4))
INTEGERS = IMAGE.astype(np.int32)


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"source": IMAGE[:1]}, ValueError, r"source has shape \(1, 3, 4\)"),
        ({"source": IMAGE[..., 0]}, ValueError, "source has shape"),
        ({"source": IMAGE[0, 0]}, ValueError, "source must have shape"),
        ({"source": None}, TypeError, "source must be an array"),
        ({"source": "top.png"}, TypeError, "source must be an array"),
        ({"source": IMAGE.astype(complex)}, TypeError, "complex"),
        ({"source": IMAGE > 0}, TypeError, "source is bool"),
        ({"source": [IMAGE, IMAGE]}, ValueError, "source lists 2 for 1"),
        ({"destination": np.zeros((2, 3, 5), np.uint8)}, ValueError, "1 to 4"),
        ({"destination": INTEGERS}, TypeError, "with format="),
        ({"destination": []}, ValueError, "1 to 8 destinations"),
        ({"destination": [IMAGE] * 9}, ValueError, "1 to 8 destinations"),
        ({"destination": [IMAGE] * 2, "out": IMAGE.copy()}, ValueError, "an `out` for each"),
        ({"out": IMAGE.astype(np.float32)}, TypeError, "out is float32"),
        ({"out": IMAGE[:1].copy()}, ValueError, "out has shape"),
        ({"out": np.broadcast_to(IMAGE, IMAGE.shape)}, ValueError, "read-only"),
        ({"format": "rgba8"}, ValueError, "rgba8"),
        ({"format": "r8unorm"}, ValueError, "4 channel"),
        ({"format": "rgba16unorm"}, TypeError, "takes uint16"),
        ({"format": "depth32float"}, ValueError, "not a colour format"),
        ({"format": "rgba8uint"}, ValueError, "only write masks and logic ops"),
        (
            {"source": INTEGERS + 256, "format": "rgba8uint", "blend": "opaque"},
            ValueError,
            "holds 0 to 255",
        ),
        ({"blend": "alhpa"}, ValueError, "alhpa"),
        ({"blend": "AlphaToMask On"}, ValueError, "alpha-to-coverage"),
        ({"blend": rhi.BlendState(src="src1")}, ValueError, "second source"),
        ({"blend": rhi.BlendState(op="logical-or"), "format": "rgba8unorm-srgb"}, ValueError, "or"),
        ({"constant": (1, 1)}, ValueError, "four numbers"),
        ({"device": "cpu"}, TypeError, "device"),
    ],
)
def test_blend_names_what_is_wrong(changes, kind, message):
    with pytest.raises(kind, match=message) as raised:
        rhi.blend(**{"source": IMAGE, "destination": IMAGE, "blend": "alpha"} | changes)
    assert isinstance(raised.value, rhi.Error)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IMAGE, IMAGE, "mutliply"), "multiply"),
        ((IMAGE, IMAGE, 3), "mode"),
        ((IMAGE, IMAGE[..., 0]), "RGB or RGBA"),
        ((IMAGE[:1], IMAGE), "top has shape"),
        ((IMAGE, INTEGERS), r"bottom is int32.*blend\(\) with format="),
    ],
)
def test_composite_names_what_is_wrong(arguments, message):
    with pytest.raises(rhi.Error, match=message):
        rhi.composite(*arguments)


def test_a_bad_later_target_changes_no_earlier_one():
    first = noise(1, IMAGE.shape)
    with pytest.raises(rhi.ValidationError):
        rhi.blend(IMAGE, [first, IMAGE[:1]], "alpha", out=[first, None])
    assert np.array_equal(first, noise(1, IMAGE.shape))
