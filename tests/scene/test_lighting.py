"""Shading, lights, skies and shadows."""

import numpy as np
import pytest

from softrhi.scene import Camera, Environment, Light, Material, Mesh, Scene, render, transform
from tests.scene.models import SQUARE, SQUARE_FACES, SQUARE_UV, linear, square

FRONT = Camera.look_at((0, 0, 5), height=2)
BASE = np.array([0.8, 0.4, 0.1])


def shade(scene, size=5, camera=FRONT, **settings):
    settings = {"environment": None, "tone_map": "none"} | settings
    return linear(render(scene, (size, size), camera, **settings).color[..., :3])


def gltf_brdf(light, metallic, roughness):
    """Appendix B of the glTF specification, times the cosine, for n = v = +z."""
    half = np.add(light, (0, 0, 1)) / np.linalg.norm(np.add(light, (0, 0, 1)))
    a2, nl, nh = roughness**4, light[2], half[2]
    distribution = a2 / (np.pi * (nh * nh * (a2 - 1) + 1) ** 2)
    specular = distribution * 0.5 / (nl + np.sqrt(a2 + (1 - a2) * nl * nl))
    dielectric, conductor = (f0 + (1 - f0) * (1 - nh) ** 5 for f0 in (0.04, BASE))
    plastic = (1 - dielectric) * BASE / np.pi + dielectric * specular
    return nl * ((1 - metallic) * plastic + metallic * conductor * specular)


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 1), (0, 0.4), (1, 0.6), (0.5, 0.8)])
def test_a_directional_light_follows_the_gltf_brdf(metallic, roughness):
    light = np.array([0.36, 0.48, 0.8])
    scene = Scene(square(Material(BASE, metallic=metallic, roughness=roughness)))
    found = shade(scene, lights=[Light(direction=-light, intensity=2)])
    np.testing.assert_allclose(found[2, 2], 2 * gltf_brdf(light, metallic, roughness), rtol=0.02)


def test_a_spot_has_its_cone_range_and_inverse_square():
    spot = Light("spot", position=(0, 0, 2), intensity=8, cone=(5, 15), range=4)
    found = shade(Scene(square(Material(BASE, roughness=1)), spot))
    expected = 8 / 2**2 * (1 - 0.5**4) * gltf_brdf(np.array([0, 0, 1]), 0, 1)
    np.testing.assert_allclose(found[2, 2], expected, rtol=0.02)
    assert found[2, 2, 0] > found[2, 1, 0] > found[2, 0, 0] == 0


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("supplied", [False, True])
@pytest.mark.parametrize("side", [1, -1])
def test_a_normal_map_is_lit_like_the_normal_it_encodes(mirror, supplied, side):
    texel = np.array([[[190, 170, 230]]], np.uint8)
    bumpy = Mesh(
        SQUARE,
        SQUARE_FACES,
        Material(normal_map=texel),
        uv=SQUARE_UV * (mirror, 1),
        normals=[[0, 0, 1]] * 4,
        tangents=[[mirror, 0, 0, mirror]] * 4 if supplied else None,
    )
    plain = square(normals=[(texel[0, 0] / 127.5 - 1) * (mirror, 1, 1)] * 4)
    view = {"camera": Camera.look_at((0, 0, 5 * side), height=2), "environment": "studio"}
    np.testing.assert_allclose(shade(Scene(bumpy), **view), shade(Scene(plain), **view), atol=0.01)


@pytest.mark.parametrize("sky", ["uniform", np.ones((4, 8, 3))])
@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.2), (0, 1), (1, 0), (1, 0.7)])
def test_white_in_an_even_sky_neither_gains_nor_loses_light(sky, metallic, roughness):
    white = Material((1, 1, 1), metallic=metallic, roughness=roughness)
    found = shade(Scene(square(white)), environment=Environment(sky, 0.5))
    np.testing.assert_allclose(found, 0.5, atol=0.005)


def test_a_mirror_shows_the_panorama_behind_the_camera():
    panorama = np.zeros((16, 32, 3))
    panorama[:, 20:28, 0] = panorama[:4, :, 1] = 1
    mirror = Material((1, 1, 1), metallic=1, roughness=0)
    for normal, expected in ((1, 0, 1), (1, 0, 0)), ((0, 0.8, 1), (0, 1, 0)):
        found = shade(Scene(square(mirror, normals=[normal] * 4)), environment=panorama)
        np.testing.assert_allclose(found[2, 2], expected, atol=0.01)


@pytest.mark.parametrize(
    "light",
    [
        Light(direction=(1, 0, -1)),
        Light("point", position=(-1.5, 0, 2), intensity=20),
        Light("spot", position=(-1.5, 0, 2), direction=(1, 0, -1), intensity=20, cone=(50, 55)),
    ],
)
def test_a_shadow_falls_behind_its_caster_and_nowhere_else(light):
    scene = Scene(square(), light)
    scene.add(square(), transform((-0.5, 0, 1), scale=0.15))
    plain, shadowed = (shade(scene, 20, shadows=shadows) for shadows in (False, True))
    assert plain.min() > 0.05
    assert not shadowed[9:11, 14:16].any()
    shadowed[6:14, 11:19] = plain[6:14, 11:19]
    np.testing.assert_array_equal(shadowed, plain)


def test_the_neutral_tone_map_keeps_colours_and_rolls_off_highlights():
    def glow(color):
        black = Material((0, 0, 0), emissive=np.array(color, float))
        return shade(Scene(square(black)), tone_map="neutral")[2, 2]

    np.testing.assert_allclose(glow([0.54, 0.34, 0.14]), [0.5, 0.3, 0.1], atol=0.004)
    assert 0.76 < glow([1, 1, 1])[0] < glow([3, 3, 3])[0] < 1
