"""Building, changing, sharing and saving scenes and frames."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import OpenEXR
import PIL.Image
import pytest
import trimesh

import softrhi as rhi
from softrhi.scene import (
    Camera,
    Material,
    Mesh,
    Orbit,
    Renderer,
    Scene,
    Settings,
    Surface,
    from_trimesh,
    render,
    transform,
)
from softrhi.shader import fragment, vec4
from tests.scene.models import TRIANGLE, linear, square, unlit

FRONT = Camera.look_at((0, 0, 5), height=2)
EVERYTHING = ["color", "depth", "normal", "object_id", "face_id", "barycentric"]


def ball():
    return Scene(from_trimesh(trimesh.creation.icosphere(1)))


def test_nodes_change_between_frames_without_uploads(monkeypatch):
    scene, renderer, settings = Scene(), Renderer(), Settings((2, 1), Camera(height=1))
    group = scene.add(matrix=transform((0, 0, -1)))
    node = scene.add(square(unlit("red")), transform((-0.5, 0, 0), scale=0.5), parent=group)

    def row():
        return renderer.render(scene, settings).color[0].tolist()

    assert row() == [[255, 0, 0, 255], [0] * 4]
    monkeypatch.setattr(rhi.Device, "create_buffer", None)
    node.move_to((0.5, 0, 0))
    node.recolor("#336699")
    assert row() == [[0] * 4, [0x33, 0x66, 0x99, 255]]
    group.visible = False
    assert row() == [[0] * 4] * 2


def test_a_material_carries_a_blend_state_and_a_shader():
    @fragment
    def stripes(v: Surface, *, gain: float) -> vec4:
        return vec4(gain * v.uv.x, v.world.z, 0.0, 0.0)

    scene = Scene()
    glow = Material(shader=stripes, uniforms={"gain": 0.4}, blend="Blend One One")
    scene.add(square(glow), transform((0, 0, 0.5)))
    color = render(scene, (2, 2), FRONT, background=(0.1, 0.1, 0.1)).color
    np.testing.assert_allclose(
        linear(color[0]), [[0.2, 0.6, 0.1, 1], [0.4, 0.6, 0.1, 1]], atol=0.004
    )


def test_faces_are_numbered_through_a_nodes_meshes():
    scene = Scene()
    scene.add([square(), Mesh(np.add(TRIANGLE, (0, 0, 1)))])
    assert set(render(scene, (8, 8), FRONT, outputs=["face_id"]).face_id.ravel()) == {0, 1, 2}


def test_points_and_lines_have_colour_and_depth():
    point = Mesh([[0.5, 0.5, 1]], topology="points", vertex_colors=[[0.0, 1.0, 0.0]])
    line = Mesh([[-2, -0.625, 0], [2, -0.625, 0]], topology="lines", material=unlit("red"))
    frame = render(Scene(point, line), (8, 8), FRONT, 1, EVERYTHING, point_size=2)
    expected = np.zeros((8, 8))
    expected[1:3, 5:7], expected[6] = 4, 5
    np.testing.assert_array_equal(frame.depth, expected)
    assert frame.color[[1, 6], 5].tolist() == [[0, 255, 0, 255], [255, 0, 0, 255]]


@pytest.mark.parametrize("size", [(64, 24), (24, 64)])
@pytest.mark.parametrize("camera", [None, Orbit(70, 90), Orbit(200, -10, orthographic=True)])
def test_framing_shows_the_whole_model(size, camera):
    covered = render(Scene(from_trimesh(trimesh.creation.box())), size, camera).color[..., 3] > 0
    assert covered[1:-1, 1:-1].sum() == covered.sum() > 0.25 * min(size) ** 2


def test_a_trimesh_scene_keeps_its_names_places_and_colours():
    box, source = trimesh.creation.box(), trimesh.Scene()
    box.visual.face_colors = [200, 100, 50, 255]
    source.add_geometry(box, node_name="crate", transform=transform((0, 0, 1)))
    settings = {"outputs": EVERYTHING, "environment": "uniform"}
    frame = render(from_trimesh(source), (5, 5), FRONT, **settings)
    assert (frame.objects[frame.object_id[2, 2]], frame.depth[2, 2]) == ("crate", 3.5)
    np.testing.assert_allclose(frame.color[2, 2], [200, 100, 50, 255], atol=4)


def test_trimesh_paths_are_lines():
    mesh = from_trimesh(trimesh.load_path(TRIANGLE))
    assert mesh.positions[mesh.faces].tolist() == TRIANGLE[[[0, 1], [1, 2]]].tolist()


def test_a_textured_trimesh_keeps_its_vertex_colours():
    source = trimesh.Trimesh(TRIANGLE, [[0, 1, 2]], visual=trimesh.visual.TextureVisuals())
    source.visual.vertex_attributes["color"] = np.array([[255, 51, 0, 255]] * 3, np.uint8)
    np.testing.assert_allclose(from_trimesh(source).vertex_colors, [[1, 0.2, 0, 1]] * 3)


def test_pickled_scenes_and_threads_give_the_same_bytes():
    scene = ball()
    expected = render(scene, (40, 30)).color
    with ThreadPoolExecutor(4) as pool:
        copies = [scene, pickle.loads(pickle.dumps(scene))] * 4
        for frame in pool.map(lambda copy: render(copy, (40, 30)), copies):
            np.testing.assert_array_equal(frame.color, expected)


def test_files_hold_the_frame(tmp_path):
    frame = render(ball(), (40, 30), outputs=EVERYTHING)
    for suffix in ("PNG", "jpg", "npz", "exr"):
        frame.save(tmp_path / f"a.{suffix}")
    assert len(list(tmp_path.iterdir())) == 4
    assert frame._repr_png_() == (tmp_path / "a.PNG").read_bytes()
    assert np.asarray(PIL.Image.open(tmp_path / "a.jpg"))[0, 0].tolist() == [255] * 3
    with np.load(tmp_path / "a.npz") as saved:
        for name in [*EVERYTHING, "K", "R", "t", "objects"]:
            np.testing.assert_array_equal(saved[name], getattr(frame, name))
    exr = OpenEXR.File(str(tmp_path / "a.exr"), separate_channels=True).channels()
    np.testing.assert_array_equal(exr["Z"].pixels, frame.depth)
    np.testing.assert_array_equal(exr["normal.Y"].pixels, frame.normal[..., 1])
    np.testing.assert_array_equal(exr["face_id"].pixels.view(np.int32), frame.face_id)
    premultiplied = linear(frame.color[..., 0]) * frame.color[..., 3] / 255
    np.testing.assert_allclose(exr["R"].pixels, premultiplied, atol=1e-3)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.png").write_text("old")
    with pytest.raises(rhi.ValidationError, match="has no color"):
        render(ball(), (4, 4), outputs=["depth"]).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Mesh(TRIANGLE, [[0, 1, 3]]), "index 3 is outside the 3 vertices"),
        (lambda: Mesh(TRIANGLE, [[0.0, 1, 2]]), "faces takes integers"),
        (lambda: Mesh(TRIANGLE * np.nan), "positions must be finite"),
        (lambda: Mesh(TRIANGLE, uv=[[0, 0]]), r"uv must have shape \(3, 2\)"),
        (lambda: Material((255, 0, 0)), "integers above 1"),
        (lambda: Camera.look_at((0, 0, 0)), "eye and target must differ"),
        (lambda: Camera(np.diag([2, 2, 2, 1])), "rotation and a translation"),
        (lambda: Scene().add(square(), transform((1, 2, 3)).T), "must end in the row"),
        (lambda: render(Scene(), (0, 4)), "size must be from 1"),
        (lambda: render(Scene(), outputs=["normals"]), "not 'normals'"),
        (lambda: render(Scene(), shadow=True), "not 'shadow'"),
        (lambda: render(Scene(), camera=np.int64(2)), "no camera"),
        (lambda: render(Scene(), camera=2), "no camera 2"),
        (lambda: render(Scene(), outputs=None), "an output must be one of"),
        (lambda: render(Scene(), (1, 1)).save(None), "the output must be a path"),
        (lambda: Mesh(TRIANGLE, 5), "faces must have shape"),
        (lambda: Scene(up=(0, 0, 0)), "up must not be zero"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(rhi.Error, match=cause):
        call()
