import pickle

import numpy as np
import PIL.Image
import pytest

import softrhi as rhi
from softrhi.scene import Camera, Frame
from softrhi.testing import ImageMismatch, assert_images_match


def flat(value, dtype, shape=(4, 6)):
    return np.full((*shape, *np.shape(value)), value, dtype)


def complaint(actual, expected, **tolerance):
    with pytest.raises(ImageMismatch) as caught:
        assert_images_match(actual, expected, **tolerance)
    return str(caught.value)


def assert_steps_apart(first, second, steps):
    for pair in ((first, second), (second, first)):
        assert_images_match(*pair, steps=steps)
        assert f"off by {steps:,} step" in complaint(*pair, steps=steps - 1)


def target_of(pixels, format):
    target = rhi.Device().create_render_target(*pixels.shape[1::-1], format)
    target.write(pixels)
    return target


@pytest.mark.parametrize(("steps", "pixels"), [(0, 0), (2, 0), (16, 5), (100, "10%")])
def test_comparisons_that_miss(steps, pixels):
    """The row of that name in the table of faults that other renderers shipped."""
    grey = flat(0.5, np.float32)
    spoiled = grey.copy()
    spoiled[1, 2] = np.nan
    opaque, clear = flat((255, 255, 255, 255), np.uint8), flat((255, 255, 255, 0), np.uint8)
    for pair, said in [((spoiled, grey), "NaN on one side"), ((opaque, clear), "24 of 24")]:
        assert said in complaint(*pair, steps=steps, pixels=pixels)
        assert said in complaint(*pair[::-1], steps=steps, pixels=pixels)


def test_a_failure_counts_the_pixels_and_shows_the_worst():
    expected = flat((10, 20, 30, 255), np.uint8)
    actual = expected.copy()
    actual[0, 1, :3] += 1
    actual[3, 5, 1] = 13
    assert complaint(actual, expected).splitlines() == [
        "2 of 24 pixels differ (8.33%)",
        "the worst is at x=5, y=3, off by 7 steps",
        "  actual   (10, 13, 30, 255)",
        "  expected (10, 20, 30, 255)",
    ]
    assert_images_match(actual, expected, pixels=2)
    assert_images_match(actual, expected, steps=1, pixels="4.2%")
    assert "1 of 24" in complaint(actual, expected, steps=1, pixels="4.1%")
    assert "x=5, y=3 of layer 1" in complaint([expected, actual], [expected, expected])


@pytest.mark.parametrize(
    ("first", "second", "dtype", "steps"),
    [
        (0, 255, np.uint8, 255),
        (-128, 127, np.int8, 255),
        (-(2**31), 2**31 - 1, np.int32, 2**32 - 1),
        (2**63, 2**63 + 1, np.uint64, 1),
        (False, True, np.bool_, 1),
        (1.0, 1 + 3 * 2.0**-10, np.float16, 3),
        (1.0, 2.0, np.float32, 2**23),
        (-1.0, -1 - 2.0**-52, np.float64, 1),
        (-(2.0**-149), 2.0**-149, np.float32, 2),
        (0.0, -0.0, np.float32, 1),
    ],
)
def test_steps_are_those_of_the_dtype(first, second, dtype, steps):
    assert_steps_apart(flat(first, dtype), flat(second, dtype), steps)


@pytest.mark.parametrize(
    ("format", "first", "second", "dtype", "steps"),
    [
        ("depth16unorm", 1000 / 65535, 1003 / 65535, np.float32, 3),
        ("depth24plus", 1000 / 0xFFFFFF, 1003 / 0xFFFFFF, np.float32, 3),
        ("rg11b10ufloat", (1, 1, 1), (1 + 3 / 64, 1, 1), np.float16, 3),
        ("rg11b10ufloat", (1, 1, 1), (1, 1, 1 + 2 / 32), np.float16, 2),
        ("rgb9e5ufloat", (1, 0, 0), (1, 3 / 256, 0), np.float16, 3),
        ("rgb10a2unorm", (0, 0, 0, 1), (0, 0, 0, 3), np.uint16, 2),
    ],
)
def test_steps_are_those_of_a_targets_format(format, first, second, dtype, steps):
    other = target_of(flat(second, dtype), format).read()
    assert_steps_apart(target_of(flat(first, dtype), format), other, steps)


def test_nans_match_each_other_and_infinity_only_itself():
    assert_images_match(flat((np.nan, np.inf), np.float16), flat((-np.nan, np.inf), np.float16))
    assert "24 of 24" in complaint(flat(np.inf, np.float16), flat(65504, np.float16), steps=9999)


def test_shape_and_dtype_count_at_any_tolerance():
    image, loose = flat(0, np.uint8), {"steps": 255, "pixels": "100%"}
    assert "shape is (4, 6), expected (4, 6, 1)" in complaint(image, image[..., None], **loose)
    assert "shape is (4, 6), expected (1, 6)" in complaint(image, image[:1], **loose)
    assert "dtype is uint8, expected int8" in complaint(image, image.view(np.int8), **loose)
    assert_images_match(flat(258, ">u2").T, flat(258, "<u2", (6, 4)))


def test_stencil_counts_between_targets():
    first, second = (target_of(flat(0.5, np.float32), "depth32float-stencil8") for _ in range(2))
    second.write_stencil(flat(1, np.uint8))
    assert complaint(first, second).startswith("stencil: 24 of 24")
    assert_images_match(second, flat(0.5, np.float32))


def test_frames_compare_by_output_and_with_their_files(tmp_path):
    def frame(**arrays):
        return Frame(arrays, ("ball",), Camera(), (6, 4))

    color, depth = flat((1, 2, 3, 4), np.uint8), flat(2.5, np.float32)
    whole = frame(depth=depth, color=color)
    for name in ("frame.png", "frame.npz"):
        whole.save(tmp_path / name)
        assert_images_match(whole, tmp_path / name)
    assert_images_match(PIL.Image.fromarray(color), str(tmp_path / "frame.png"))
    assert complaint(frame(color=color, depth=depth * 2), whole).startswith("depth: 24 of 24")
    assert complaint(frame(color=color), whole) == "depth: only the expected image has it"


def test_a_palette_is_compared_by_its_colours(tmp_path):
    picture = PIL.Image.new("P", (6, 4))
    picture.putpalette([9, 8, 7])
    picture.save(tmp_path / "palette.png", transparency=0)
    assert_images_match(tmp_path / "palette.png", flat((9, 8, 7, 0), np.uint8))


@pytest.mark.parametrize(
    ("image", "tolerance", "said"),
    [
        (None, {}, "not NoneType"),
        (np.zeros((0, 4)), {}, "must have pixels"),
        (5, {}, "must have pixels"),
        ([[1, 2], [3]], {}, "not an image"),
        (np.zeros((2, 2), complex), {}, "not complex128"),
        ("no-such.png", {}, "cannot read"),
        ([[0]], {"steps": 0.5}, "steps must be an integer"),
        ([[0]], {"steps": -1}, "steps must be from 0"),
        ([[0]], {"pixels": 0.01}, "pixels must be an integer"),
        ([[0]], {"pixels": "101%"}, "a percentage"),
    ],
)
def test_bad_input_is_an_error_and_not_a_mismatch(image, tolerance, said):
    with pytest.raises(rhi.Error, match=said):
        assert_images_match(image, image, **tolerance)


def test_a_mismatch_crosses_processes():
    with pytest.raises(ImageMismatch) as caught:
        assert_images_match([[0]], [[1]])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,), (5,)])
def test_a_report_keeps_both_images_exactly(dtype, channels, tmp_path):
    noise = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 256, 4096, np.uint8)
    images = np.resize(noise.view(dtype), (2, 8, 6, *channels))
    assert "softrhi-report.html" in complaint(*images, report=tmp_path)
    (folder,) = tmp_path.glob("*/")
    for side, image in zip(("actual", "expected"), images, strict=True):
        exact = folder / f"{side}.npy"
        kept = np.load(exact) if exact.exists() else PIL.Image.open(exact.with_suffix(".png"))
        np.testing.assert_array_equal(kept, image, strict=True)


def test_the_failures_of_a_process_add_up_in_its_report(tmp_path):
    complaint([[0]], [[1]], report=tmp_path)
    assert_images_match([[0]], [[0]], report=tmp_path)
    complaint([[0]], [[2]], report=tmp_path)
    assert "2 images do not match" in (tmp_path / "softrhi-report.html").read_text("utf-8")


def test_the_difference_image_marks_each_pixel_by_how_far_it_is_off(tmp_path):
    actual = np.array([[0, 1, 2, 90]], np.uint8)
    complaint(actual, np.zeros_like(actual), steps=1, report=tmp_path)
    same, tolerated, near, far = np.asarray(PIL.Image.open(*tmp_path.glob("*/difference.png")))[0]
    assert same[0] == same[1] < 64
    assert tolerated[1] > 128
    assert near[1] < 64 < 128 < near[0] < far[0]


@pytest.mark.parametrize("channels", [(), (4,)])
def test_a_texture_is_compared_layer_by_layer(channels):
    layers = np.zeros((3, 4, 6, *channels), np.uint8)
    texture = rhi.Device().create_texture(layers, dimension="2d-array")
    assert_images_match(texture, layers)
    layers[2, 1, 5] = 9
    assert "x=5, y=1 of layer 2" in complaint(texture, layers)
    row = rhi.Device().create_texture(layers[0, 0], dimension="1d")
    assert "x=5, y=0," in complaint(row, layers[2, 1])


def test_a_row_of_a_layer_does_not_count_as_one_pixel():
    layers, changed = np.zeros((2, 3, 4, 6), np.uint8)
    changed[2, 1] = 9
    said = complaint(changed, layers, pixels=1)
    assert "6 of 72 pixels" in said
    assert "x=0, y=1 of layer 2" in said


def test_no_part_of_a_file_is_left_out(tmp_path):
    for name, value in (("a", 1), ("b", 2)):
        np.savez(tmp_path / name, color=flat(0, "u1"), objects=flat(value, "i4"))
    assert "objects: 24 of 24" in complaint(tmp_path / "a.npz", tmp_path / "b.npz")
    first, second = (PIL.Image.fromarray(flat(value, "u1")) for value in (0, 9))
    first.save(tmp_path / "clip.png", save_all=True, append_images=[second])
    with pytest.raises(rhi.ParseError, match="animation"):
        assert_images_match(first, tmp_path / "clip.png")
