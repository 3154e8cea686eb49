import re
import struct
import zlib

import numpy as np
import PIL.Image
import pytest

import softrhi as rhi
from softrhi.testing import GoldenImage, ImageMismatch, assert_images_match

IMAGE = np.arange(96, dtype=np.uint8).reshape(4, 6, 4)


@pytest.fixture
def goldens(tmp_path):
    """Makes what the fixture would give a test, and lists in `.written` what that writes."""

    def of(*test, update=False):
        return GoldenImage(tmp_path, test or ["test_it"], update, of.written.append)

    of.written = []
    return of


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,)])
def test_every_bit_is_kept_in_a_standard_file(dtype, channels, goldens):
    noise = np.random.default_rng(1).integers(0, 2 if dtype == "?" else 256, 4096, np.uint8)
    image = np.resize(noise.view(dtype), (5, 7, *channels))
    if dtype.startswith("f"):
        image.flat[:4] = np.nan, -np.nan, -0.0, np.inf
    goldens(update=True)(image)
    goldens()(image)
    (path,) = goldens.written
    kept = np.load(path) if path.suffix == ".npy" else np.asarray(PIL.Image.open(path))
    assert (kept.dtype, kept.shape) == (image.dtype, image.shape)
    assert (kept != 0 if dtype == "?" else kept).tobytes() == image.tobytes()
    assert path.suffix == ".png" or dtype != "u1" or channels == (1,)


def test_names_are_portable_and_distinct(goldens, tmp_path):
    odd = ["a", "A", "a b", "a/b", "a\\b", "a:b", "../a", "a.", "é", "e\u0301", "\ud800", "*?", ""]
    tests = [
        *([f"test_it[{text}]"] for text in [*odd, "x" * 300 + "1", "x" * 300 + "2", "1", "2"]),
        *(["test_it"], ["test_It"], ["TestA", "test_it"], ["TestB", "test_it"], ["nul"], ["com1"]),
        *(["test_it", "a"], ["test_it", "2"], ["test_it-a"]),
    ]
    names = [None, None, "a", "A", "2", "../a", ""]
    for test in tests:
        golden = goldens(*test, update=True)
        for name in names:
            golden([[True]], name)
    kept = [path.name for path in tmp_path.iterdir()]
    assert len(kept) == len(tests) * len(names)
    assert all(re.fullmatch(r"(?!nul\.|com1\.)[a-z0-9_][a-z0-9_-]{0,75}\.png", n) for n in kept)
    assert "test_it.png" in kept


def test_one_name_cannot_stand_for_two_images(goldens):
    golden = goldens(update=True)
    golden(IMAGE, "before")
    with pytest.raises(rhi.ValidationError, match="'before' already"):
        golden(IMAGE + 1, "before")


def test_a_missing_golden_fails_and_is_not_written(goldens, tmp_path):
    with pytest.raises(ImageMismatch, match=r"(?s)no golden image .*test_it.png.*--softrhi-update"):
        goldens()(IMAGE)
    assert not list(tmp_path.iterdir())


def test_an_update_writes_only_what_does_not_match(goldens, tmp_path):
    PIL.Image.fromarray(IMAGE).save(path := tmp_path / "test_it.png", compress_level=0)
    before = path.read_bytes(), path.stat().st_mtime_ns
    goldens(update=True)(IMAGE)
    goldens(update=True)(IMAGE + 1, steps=1)
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    with pytest.raises(ImageMismatch, match="dtype is float32, expected uint8"):
        goldens()(IMAGE.astype(np.float32))
    goldens(update=True)(IMAGE.astype(np.float32))
    assert list(tmp_path.iterdir()) == goldens.written == [tmp_path / "test_it.npy"]


def test_each_plane_has_a_file(goldens):
    goldens(update=True)({"color": IMAGE, "depth": np.zeros((4, 6), np.float32)})
    assert [path.name for path in goldens.written] == ["test_it.color.png", "test_it.depth.npy"]
    with pytest.raises(ImageMismatch, match=r"^depth: 24 of 24"):
        goldens()({"color": IMAGE, "depth": np.ones((4, 6), np.float32)})


def test_an_output_that_is_lost_fails_until_an_update(goldens, tmp_path):
    goldens(update=True)({"color": IMAGE, "depth": IMAGE / 2})
    with pytest.raises(ImageMismatch, match=r"no output for .*test_it\.depth\.npy"):
        goldens()({"color": IMAGE})
    goldens(update=True)({"color": IMAGE})
    assert [path.name for path in tmp_path.iterdir()] == ["test_it.color.png"]


@pytest.mark.parametrize("image", [IMAGE, IMAGE / 2], ids=["png", "npy"])
@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data[:-30], "is corrupt"),
        (lambda data: data[:20] + b"\xff" + data[21:], "is corrupt"),
        (lambda data: b"<<<<<<< HEAD", "it is not PNG"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "git lfs pull"),
    ],
)
def test_an_unreadable_golden_names_the_cause_and_can_be_replaced(image, spoil, said, goldens):
    goldens(update=True)(image)
    (path,) = goldens.written
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(rhi.ParseError, match=f"{path.name}.*{said}"):
        goldens()(image)
    goldens(update=True)(image)
    goldens()(image)


def test_a_png_of_16_bit_colour_is_not_cut_to_8(tmp_path):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(b"\0" + b"\0\1" * 3), b"IEND"
    (path := tmp_path / "deep.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    with pytest.raises(rhi.ParseError, match="16-bit colour"):
        assert_images_match(np.zeros((1, 1, 3), np.uint8), path)
