"""Faults that other renderers have shipped, each as a small scene with its right answer."""

import numpy as np
import PIL.Image
import pytest

import softrhi as rhi
from softrhi.scene import Camera, Material, Mesh, Scene, Texture, quaternion, render, transform
from tests.scene.models import SQUARE, SQUARE_FACES, TRIANGLE, linear, square, unlit

FLAT = Camera(height=2)
RED, GREEN = (1, 0, 0, 0.4), (0, 1, 0, 0.4)


def pane(color, distance, tilt=0):
    corners = 2 * SQUARE
    corners[:, 2] = tilt * corners[:, 0] - distance
    return Mesh(corners, SQUARE_FACES, unlit(color))


@pytest.mark.parametrize("order", [1, -1])
def test_transparency_ignores_scene_order(order):
    scene = Scene(*[pane(RED, 1), pane(GREEN, 2)][::order])
    color = render(scene, (8, 8), FLAT, background="black").color
    assert abs(linear(color) - (0.4, 0.24, 0, 1)).max() < 0.003


@pytest.mark.parametrize("samples", [1, 4])
def test_crossing_panes_show_each_sides_order(samples):
    scene = Scene(pane(RED, 2, -0.5), pane(GREEN, 2, 0.5))
    color = linear(render(scene, (8, 8), FLAT, samples, background="black").color)
    assert abs(color[:, :4] - (0.4, 0.24, 0, 1)).max() < 0.003
    assert abs(color[:, 4:] - (0.24, 0.4, 0, 1)).max() < 0.003


@pytest.mark.parametrize("mode", ["mask", "blend"])
def test_holes_show_the_walls_depth_and_id(mode):
    texels = np.array([[[255, 0, 0, 100], [255, 0, 0, 200]]], np.uint8)
    cutout = unlit(color_map=Texture(texels, rhi.SamplerState("nearest")), alpha_mode=mode)
    scene = Scene()
    scene.add(square(cutout), transform((0, 0, -1)), name="quad")
    scene.add(pane((0, 0, 1), 3), name="wall")
    frame = render(scene, (8, 8), FLAT, outputs=["color", "depth", "object_id"])
    assert (np.array(frame.objects)[frame.object_id] == ["wall"] * 4 + ["quad"] * 4).all()
    assert (frame.depth == [3] * 4 + [1] * 4).all()
    if mode == "mask":
        assert (frame.color == [[0, 0, 255, 255]] * 4 + [[255, 0, 0, 255]] * 4).all()


@pytest.mark.parametrize("mode", ["opaque", "blend"])
def test_an_unlit_ramp_keeps_every_step(mode):
    ramp = np.arange(256, dtype=np.uint8)[None]
    scene = Scene()
    scene.add(
        square(unlit(color_map=ramp, alpha_mode=mode)), transform((0, 0, -1), scale=(256, 1, 1))
    )
    np.testing.assert_array_equal(render(scene, (256, 1), FLAT).color[..., 1], ramp)


def test_saved_files_have_no_dark_halo(tmp_path):
    render(Scene(pane((1, 1, 1, 0.4), 1)), (8, 8), FLAT).save(tmp_path / "a.png")
    assert (np.asarray(PIL.Image.open(tmp_path / "a.png")) == (255, 255, 255, 102)).all()


def test_smoothed_edges_keep_their_colour():
    color = render(Scene(Mesh(TRIANGLE, material=unlit())), (32, 32)).color
    assert len(np.unique(color[..., 3])) > 2
    assert (color[color[..., 3] > 0][:, :3] == 255).all()


def test_depth_and_ids_are_never_averaged():
    scene = Scene()
    scene.add(square(unlit()), transform((0, 0, -2), quaternion((0, 0, 1), 25), 0.4))
    scene.add(pane((0, 0, 0), 5))
    frame = render(scene, (32, 32), Camera(), outputs=["color", "depth", "object_id"])
    assert len(np.unique(frame.color[..., 0])) > 2
    assert set(np.unique(frame.object_id)) == {0, 1}
    np.testing.assert_array_equal(frame.depth, np.where(frame.object_id == 0, 2, 5))


@pytest.mark.parametrize("mirrors", [0, 1, 2])
@pytest.mark.parametrize("normals", [None, [[0, 0, 1]] * 3])
def test_mirrored_nodes_keep_their_front(mirrors, normals):
    scene, parent = Scene(), None
    for _ in range(mirrors):
        parent = scene.add(matrix=transform(scale=(-1, 1, 1)), parent=parent)
    scene.add(Mesh(TRIANGLE, None, Material(double_sided=False), normals=normals), parent=parent)
    front, back = (
        render(scene, (16, 16), Camera.look_at((0, 0, z), height=2), outputs=["color", "normal"])
        for z in (3, -3)
    )
    solid = front.color[..., 3] == 255
    assert solid.sum() == 28
    assert (front.normal[solid] == (0, 0, 1)).all()
    assert front.color[solid].min() > 150
    assert not back.color.any()
    assert not back.normal.any()


def test_opencv_pixel_centres_are_whole_numbers():
    scene = Scene()
    scene.add(square(), transform((0.025, -0.015, 1), scale=0.002))
    camera = Camera.opencv([[100, 0, 7.5], [0, 100, 7.5], [0, 0, 1]])
    assert np.argwhere(render(scene, (16, 16), camera, outputs=["depth"]).depth).tolist() == [
        [6, 10]
    ]
