"""Each example runs as a script, and the picture that it saves is checked."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests import oracle

EXAMPLES = Path(__file__).parents[1] / "examples"
RED, GREEN, BLUE = np.eye(3)


@pytest.fixture
def picture(request, tmp_path, monkeypatch):
    """The picture of the example that the test is named after."""
    name = request.node.name.removeprefix("test_")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    with Image.open(f"{name}.png") as image:
        return np.asarray(image).astype(int)


def over_white(*colors, alpha=0.6):
    """The bytes after each colour in turn is laid on white."""
    result = np.full(3, 255)
    for color in colors:
        result = np.rint(255 * color * alpha + result * (1 - alpha))
    return result.tolist()


def test_every_example_has_a_test():
    assert all(f"test_{path.stem}" in globals() for path in EXAMPLES.glob("*.py"))


def test_unreal_blend_state(picture):
    layers = {10: [], 60: [RED], 130: [RED, GREEN], 200: [RED, GREEN, BLUE], 330: [BLUE]}
    for along, colors in layers.items():
        assert picture[along, along, :3].tolist() == over_white(*colors)
    assert (picture[..., 3] == 255).all()


def test_shaderlab_factors(picture):
    inputs = ["src", "src-alpha", "dst", "dst-alpha"]
    factors = ["zero", "one", *inputs, "one-minus-src", "one-minus-src-alpha"]
    factors += ["one-minus-dst", "one-minus-dst-alpha"]
    format, below = oracle.Format("rgba8unorm"), np.array([51, 102, 204, 204])
    for (row, src), (column, dst) in product(enumerate(factors), repeat=2):
        exact, _ = oracle.blend(format, oracle.Blend.of(src, dst), (1, 0.6, 0.2, 0.4), below)
        cell = picture[64 * row :, 64 * column :]
        assert np.array_equal(cell[32, 32], format.encode(exact)[:3]), (src, dst)
        assert np.array_equal(cell[56, 8], below[:3])


def test_two_textures(picture):
    """Rays through the sphere give both sides. Only pixels on a texture's edges may differ."""
    x, y = np.meshgrid(*[(np.arange(400) + 0.5 - 200) / 180] * 2)
    y, inside = -y, np.hypot(x, y) < 0.97
    expected = np.full((400, 400, 3), 0.02)
    for side in (-1, 1):
        z = side * np.sqrt(np.maximum(1 - x * x - y * y, 0))
        up, out = y * np.cos(0.5) + z * np.sin(0.5), z * np.cos(0.5) - y * np.sin(0.5)
        u = (np.arctan2(x, out) / (2 * np.pi) % 1 * 512)[..., None]
        v = (np.arccos(up.clip(-1, 1)) / np.pi * 256)[..., None]
        checks = np.where((u // 32 + v // 32) % 2, 0.5, 0.1) * (0, 0.3, 1, 1)
        dots = (np.hypot(u % 64 - 32, v % 64 - 32) < 16) * np.array([0.7, 0.25, 0, 0.7])
        for layer in (checks, dots):
            lit = layer[..., :3] * (0.65 + 0.35 * z[..., None])
            expected = lit + expected * (1 - layer[..., 3:])
    error = abs(picture[..., :3] - 255 * oracle.linear_to_srgb(expected)).max(axis=-1)
    assert (error[inside] <= 1.5).mean() > 0.7
    assert (picture[np.hypot(x, y) > 1.01] == (39, 39, 39, 255)).all()


def test_order_independent(picture):
    rng = np.random.default_rng(1)
    centres, colors = rng.uniform(-0.65, 0.65, (24, 1, 1, 2)), rng.uniform(0, 0.5, (24, 1, 1, 3))
    points = (np.dstack(np.indices((256, 256))[::-1]) - 127.5) / (128, -128)
    fade = ((1 - np.linalg.norm(points - centres, axis=-1, keepdims=True) / 0.3) / 0.05).clip(0, 1)
    discs = colors * fade**2 * (3 - 2 * fade)
    expected = 255 * np.hstack([discs.sum(axis=0).clip(0, 1), (1 - discs).prod(axis=0)])
    for row in np.vsplit(picture, 2):
        assert abs(row - expected).max() <= 1


def test_weighted_blended(picture):
    weighted, exact = np.hsplit(picture[..., :3], 2)
    for y, x, color in [(160, 40, RED), (80, 100, BLUE), (30, 160, 0.8 * GREEN)]:
        assert exact[y, x].tolist() == over_white(color)
        assert abs(weighted[y, x] - exact[y, x]).max() <= 1
    assert exact[160, 100].tolist() == over_white(BLUE, RED)
    assert exact[160, 220].tolist() == over_white(RED, BLUE)
    for x in (100, 220):
        depths = 0.5 + np.array([0.4 / 0.8, -0.3 / 0.6]) * ((x + 0.5) / 160 - 1)
        mean = np.average([RED, BLUE], axis=0, weights=(1 - depths) ** 3)
        assert abs(weighted[160, x] - over_white(mean, alpha=1 - 0.4**2)).max() <= 1


def test_gbuffer_decals(picture):
    albedo, normal, material = np.hsplit(picture, 3)
    y, x = np.indices((256, 256))
    odd = ((x // 32 + y // 32) % 2 == 0)[..., None]
    paint, dent, puddle = (np.hypot(x - cx, y - cy) for cx, cy in [(64, 64), (192, 64), (128, 192)])
    assert (albedo[paint < 44] == (255, 204, 0, 255)).all()
    assert (albedo[..., :3] == np.where(odd, 153, 102))[paint > 53].all()
    assert normal[64, 160, 0] > 180 > 75 > normal[64, 224, 0]
    assert (normal[dent > 53] == (128, 128, 255, 255)).all()
    assert (material[puddle < 44, 0] == 51).all()
    assert (material[puddle > 53, 0] == 204).all()
    assert (material[..., 1:] == np.where(odd, (153, 0, 255), (0, 0, 255))).all()
