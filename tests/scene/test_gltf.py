"""glTF features, each against the arithmetic of the specification."""

import copy
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest

import softrhi as rhi
from softrhi.scene import Camera, Channel, bounds, load, quaternion, render
from tests.scene.models import TRIANGLE, Gltf, linear, triangles

FRONT = Camera.look_at((0, 0, 3), height=2)


@pytest.fixture
def reload(tmp_path):
    return lambda document, name="a.glb": load(document.save(tmp_path / name))


def test_interleaved_quantized_and_sparse_positions(reload):
    document = Gltf(extensionsRequired=["KHR_mesh_quantization"])
    stored = np.array([[7, -32768, 0, 0], [7, 32767, 0, 0], [7, 0, 0, 0]], "<i2")
    sparse = {
        "count": 1,
        "indices": {"bufferView": document.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": document.view(np.array([0, 32767, 0], "<i2").tobytes())},
    }
    view = document.view(stored.tobytes(), byteStride=8)
    layout = {"byteOffset": 2, "componentType": 5122, "count": 3, "type": "VEC3"}
    positions = document.add("accessors", bufferView=view, normalized=True, sparse=sparse, **layout)
    document.add("nodes", mesh=document.mesh(attributes={"POSITION": positions}))
    assert triangles(reload(document)).tolist() == [[[-1, 0, 0], [1, 0, 0], [0, 1, 0]]]


@pytest.mark.parametrize(
    ("mode", "faces"),
    [
        (0, [[0], [1], [2], [3]]),
        (1, [[0, 1], [2, 3]]),
        (2, [[0, 1], [1, 2], [2, 3], [3, 0]]),
        (3, [[0, 1], [1, 2], [2, 3]]),
        (5, [[0, 1, 2], [1, 3, 2]]),
        (6, [[1, 2, 0], [2, 3, 0]]),
    ],
)
def test_primitive_modes(reload, mode, faces):
    document = Gltf()
    document.add("nodes", mesh=document.mesh(np.eye(4, 3), mode=mode))
    assert reload(document, "a.gltf").nodes[0].parts[0][0].faces.tolist() == faces


def rigged():
    """A triangle whose tip is morphed up by 1, then follows a joint that turns about z."""
    document = Gltf()
    skinning = {
        "JOINTS_0": document.accessor([[0, 1, 0, 0]] * 3, "u1"),
        "WEIGHTS_0": document.accessor([[1, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]]),
    }
    target = {"POSITION": document.accessor([[0, 0, 0], [0, 0, 0], [0, 2, 0]])}
    mesh = document.mesh(TRIANGLE, skinning, targets=[target])
    unbind = np.eye(4)
    unbind[3, 1] = -1
    matrices = document.accessor([np.eye(4), unbind])
    skin = document.add("skins", joints=[1, 2], inverseBindMatrices=matrices)
    document.add("nodes", mesh=mesh, skin=skin, weights=[0.5], translation=[50, 0, 0])
    document.add("nodes", children=[2])
    document.add("nodes", translation=[0, 1, 0])
    turn = document.accessor([[0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]])
    document.add(
        "animations",
        name="bend",
        samplers=[{"input": document.accessor([0, 3]), "output": turn}],
        channels=[{"sampler": 0, "target": {"node": 2, "path": "rotation"}}],
    )
    return document


@pytest.mark.parametrize(("time", "degrees"), [(None, 0), (1, 30), (9, 90)])
def test_a_morphed_skin_follows_its_animated_joint(reload, time, degrees):
    angle = math.radians(degrees)
    expected = [[-math.sin(angle), 0, 0], [1, 1 + math.cos(angle), 0]]
    np.testing.assert_allclose(bounds(reload(rigged()), time, "bend"), expected, atol=1e-6)


def test_keyframe_interpolation():
    values = [[0, 0, 0], [4, 0, 0]]
    assert Channel(0, "translation", [1, 3], values, "step").at(2.9)[0] == 0
    assert Channel(0, "translation", [1, 3], values).at(1.5)[0] == 1
    cubic = [[slope_or_value] for t in (1, 3) for slope_or_value in (3 * t * t, t**3, 3 * t * t)]
    assert Channel(0, "weights", [1, 3], cubic, "cubicspline").at(1.5) == pytest.approx(1.5**3)
    far_way_round = [[0, 0, 0, 1], -quaternion((0, 1, 0), 170)]
    half = math.radians(0.3 * 170 / 2)
    turned = Channel(0, "rotation", [0, 1], far_way_round).at(0.3)
    np.testing.assert_allclose(turned, [0, math.sin(half), 0, math.cos(half)], atol=1e-8)


def test_instances_lie_inside_their_node(reload):
    document = Gltf()
    attributes = {"TRANSLATION": document.accessor([[0, 0, 0], [0, 0, 3]])}
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    document.add("nodes", mesh=document.mesh(), scale=[2, 2, 2], extensions=instancing)
    assert bounds(reload(document)).tolist() == [[0, 0, 0], [2, 2, 6]]


def test_second_uv_set_with_a_transform_and_emissive_strength(reload):
    document = Gltf()
    texels = np.array([[[200, 0, 0], [0, 200, 0]], [[0, 0, 200], [90, 90, 90]]])
    quarter_turn = {"rotation": math.pi / 2, "offset": [0, 1], "texCoord": 1}
    mesh = document.square(
        {"TEXCOORD_1": document.accessor([[1, 1], [0, 1], [0, 0], [1, 0]])},
        emissiveTexture=document.texture(texels)
        | {"extensions": {"KHR_texture_transform": quarter_turn}},
        emissiveFactor=[0.25] * 3,
        extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 4}},
    )
    document.add("nodes", mesh=mesh)
    frame = render(reload(document), (2, 2), FRONT, environment=None, tone_map="none")
    # The pixel in row r and column c has (u, v) = (1 - c, r), which turns to (r, c).
    np.testing.assert_array_equal(frame.color[..., :3], texels.swapaxes(0, 1))


def test_the_files_camera_and_light_are_used(reload):
    document = Gltf(
        extensions={"KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 4}]}}
    )
    document.add("nodes", mesh=document.square(pbrMetallicRoughness={"metallicFactor": 0}))
    lens = {"xmag": 1, "ymag": 1, "znear": 0, "zfar": 9}
    camera = document.add("cameras", type="orthographic", orthographic=lens)
    lamp = {"KHR_lights_punctual": {"light": 0}}
    document.add("nodes", camera=camera, translation=[0, 0, 2], extensions=lamp)
    frame = render(
        reload(document), (9, 9), outputs=["color", "depth"], environment=None, tone_map="none"
    )
    assert (frame.depth == 2).all()
    assert linear(frame.color[4, 4, 0]) == pytest.approx((0.96 + 0.04 / 4) / math.pi, abs=0.003)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "requires KHR_draco"),
        ({"asset": {"version": "1.0"}}, "glTF 1.0"),
        ({"nodes": [{"children": [0]}], "scenes": [{"nodes": [0]}]}, "its own ancestor"),
        ({"nodes": [{"mesh": -1}]}, "-1 does not exist"),
        ({"buffers": [{"byteLength": 36, "uri": "https://example.invalid/a.bin"}]}, "is a URL"),
        ({"buffers": [{"byteLength": 36, "uri": "%2e%2e/a.bin"}]}, "outside the model's folder"),
        ({"buffers": [{"byteLength": 36, "uri": "data:;base64,AAAA"}]}, "cut short"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 24}]}, "do not fit"),
        ({"accessors": [{"count": 2**40, "type": "VEC3", "componentType": 5126}]}, "accessor 0"),
    ],
)
def test_a_broken_document_names_the_cause(reload, change, cause):
    document = Gltf()
    document.add("nodes", mesh=document.mesh())
    document.json |= change
    with pytest.raises(rhi.Error, match=rf"a\.gltf: .*{re.escape(cause)}"):
        reload(document, "a.gltf")


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield *path, key
        if isinstance(child, dict | list):
            yield from places(child, (*path, key))


@pytest.mark.parametrize("wrong", [None, -1, 99, "x", [], {}])
def test_any_wrong_value_loads_or_raises_our_error(reload, wrong):
    whole, refused = rigged(), 0
    whole.add("nodes", mesh=whole.square(emissiveTexture=whole.texture([[1]])))
    for *parents, key in places(whole.json):
        document = copy.deepcopy(whole)
        owner = document.json
        for parent in parents:
            owner = owner[parent]
        owner[key] = wrong
        try:
            bounds(reload(document), 1)
        except rhi.Error:
            refused += 1
    assert refused > 50


@pytest.mark.skipif("SOFTRHI_SHARED" not in os.environ, reason="SOFTRHI_SHARED is not set")
def test_sample_models_have_their_published_triangle_counts():
    folder = Path(os.environ["SOFTRHI_SHARED"], "models")
    credits = (folder / "CREDITS.md").read_text()
    listed = re.findall(r"^## (\S+).*?Triangles: ([\d,]+)", credits, re.MULTILINE | re.DOTALL)
    assert listed
    for name, count in listed:
        found = sum(
            len(mesh.faces) * (1 if node.instances is None else len(node.instances))
            for node in load(folder / name).nodes
            for mesh, _ in node.parts
            if mesh.topology == "triangles"
        )
        assert found == int(count.replace(",", "")), name


def test_a_material_may_use_any_two_uv_sets(reload):
    document = Gltf()
    sets = {f"TEXCOORD_{n}": document.accessor(np.full((4, 2), n)) for n in range(4)}
    maps = {"emissiveTexture": 3, "occlusionTexture": 2}
    maps = {name: document.texture([[0]]) | {"texCoord": n} for name, n in maps.items()}
    document.add("nodes", mesh=document.square(sets, **maps))
    mesh, material = reload(document).nodes[0].parts[0]
    uvs = [mesh.uv, mesh.uv1]
    assert (uvs[material.emissive_map.uv_set] == 3).all()
    assert (uvs[material.occlusion_map.uv_set] == 2).all()
    document.json["materials"][0]["normalTexture"] = document.texture([[0]])
    with pytest.raises(rhi.ParseError, match="material 0: its maps use 3 UV sets"):
        reload(document)


@pytest.mark.parametrize("mode", [0, 2, 4])
def test_a_model_without_materials_shows_on_white(reload, mode):
    document = Gltf()
    document.add("nodes", mesh=document.mesh(mode=mode))
    assert render(reload(document), (32, 32), background="white").color.min() < 225


def test_nan_in_a_normal_is_zero(reload):
    document = Gltf()
    normals = document.accessor([[0, 0, 1], [np.nan] * 3, [0, 0, 1]])
    document.add("nodes", mesh=document.mesh(attributes={"NORMAL": normals}))
    assert reload(document).nodes[0].parts[0][0].normals[:, 2].tolist() == [1, 0, 1]
