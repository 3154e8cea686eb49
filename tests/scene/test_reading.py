"""OBJ, PLY and STL files are read rightly and whole, or refused with the cause."""

import re
import struct
import unicodedata

import numpy as np
import pytest
import trimesh

import softrhi as rhi
from softrhi.scene import load
from tests.scene.models import TRIANGLE, linear, png, triangles

VERTICES = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
TEXTURED = "mtllib m.mtl\n" + VERTICES + "vt 0 0\nvt 1 0\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3\n"
EXPORTS = [
    ("obj", {}),
    ("ply", {"encoding": "binary"}),
    ("ply", {"encoding": "ascii"}),
    ("stl", {}),
    ("stl_ascii", {}),
    ("glb", {}),
]


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def part(path, **options):
    return load(path, **options).nodes[0].parts[0]


@pytest.mark.parametrize(("kind", "options"), EXPORTS)
def test_another_writers_triangles_come_back_in_order(tmp_path, kind, options):
    ball = trimesh.creation.icosphere(1)
    path = write(tmp_path / f"Béla ball.{kind[:3].upper()}", ball.export(file_type=kind, **options))
    np.testing.assert_allclose(triangles(load(path)), ball.triangles, atol=1e-7)


@pytest.mark.parametrize(("kind", "options"), EXPORTS[1:])
def test_a_file_cut_anywhere_is_refused(tmp_path, kind, options):
    path = tmp_path / f"cut.{kind[:3]}"
    whole = write(path, trimesh.creation.box().export(file_type=kind, **options)).read_bytes()
    for length in range(0, len(whole) - 4, 13):
        with pytest.raises(rhi.ParseError, match=re.escape(path.name)):
            load(write(path, whole[:length]))


def test_relative_indices_count_from_their_own_line(tmp_path):
    text = VERTICES + "f -3 -2 -1\nv 5 0 0\nv 6 0 0\nv 5 1 0\nf -3 -2 -1\n"
    found = triangles(load(write(tmp_path / "a.obj", text)))
    np.testing.assert_array_equal(found, [TRIANGLE, np.add(TRIANGLE, (5, 0, 0))])


@pytest.mark.parametrize("start", range(6))
def test_a_concave_polygon_keeps_its_area_and_winding(tmp_path, start):
    outline = np.roll([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]], start, axis=0)
    text = "".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 5 6"
    a, b, c = triangles(load(write(tmp_path / "a.obj", text))).swapaxes(0, 1)
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() >= 0
    assert areas.sum() == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("f 1 2 9", "line 4: index 9 is outside the 3 vertices"),
        ("f 0 1 2", "line 4: index 0"),
        ("f 1 2", "line 4: `f` has too few corners"),
        ("f 1 2 x", "line 4: '1 2 x'"),
        ("v 1 2", "line 4: '1 2' is not three numbers"),
        ("v 0,5 1 2", "line 4: '0,5 1 2'"),
        ("v nan 1 2", "line 4"),
        ("vn 0 0 1\nf 1//1 2//1 3", "line 5: its corners are not alike"),
    ],
)
def test_a_bad_obj_line_is_named(tmp_path, line, cause):
    with pytest.raises(rhi.ParseError, match=re.escape(f"a.obj: {cause}")):
        load(write(tmp_path / "a.obj", VERTICES + line))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, newline):
    write(tmp_path / "Maps" / unicodedata.normalize("NFD", "café 1.PNG"), png([[[9, 8, 7]]]))
    library = "newmtl a\n\tKd 1 1 1 # white\nmap_Kd -s 2 2 1 maps\\café 1.png \n"
    for name, text in ("m.mtl", library), ("a.obj", TEXTURED.replace("f 1/1 ", "f  1/1 \\\n")):
        write(tmp_path / name, text.replace("\n", newline).encode(encoding))
    mesh, material = part(tmp_path / "a.obj")
    assert material.color_map.image.pixels.tolist() == [[[9, 8, 7, 255]]]
    assert material.color_map.transform.tolist() == [[2, 0, 0], [0, 2, -1]]
    assert mesh.uv[mesh.faces[0]].tolist() == [[0, 1], [1, 1], [0, 0]]


def test_objects_materials_and_smoothing_groups(tmp_path):
    write(tmp_path / "m.mtl", "newmtl a\nKd 1 0 0\nd 0.25\nnewmtl b\nKd 0 1 0\n")
    faces = "o first\nusemtl a\nf 1 2 3\nusemtl b\nf 1 2 3\nusemtl a\nf 1 2 3\n"
    text = f"mtllib m.mtl\n{VERTICES}v 0 0 1\n{faces}o second\ns 1\nf 1 2 3\nf 1 4 2\n"
    scene = load(write(tmp_path / "a.obj", text))
    (red, glass), (green, _) = scene["first"].parts
    assert (red.face_ids.tolist(), green.face_ids.tolist(), red.normals) == ([0, 2], [1], None)
    assert glass.color.tolist() == [1, 0, 0, 0.25]
    assert glass.translucent
    smooth = scene["second"].parts[0][0]
    expected = [[0, 0.5**0.5, 0.5**0.5]] * 2 + [[0, 0, 1]]
    np.testing.assert_allclose(smooth.normals[smooth.faces[0]], expected)


def test_a_missing_or_broken_texture_is_named(tmp_path):
    write(tmp_path / "m.mtl", "newmtl a\nmap_Kd wood.png\nnewmtl unused\nmap_Kd no.png\n")
    model = write(tmp_path / "a.obj", TEXTURED)
    with pytest.raises(rhi.FileError, match=r"a\.obj: texture 'wood.png' is missing"):
        load(model)
    assert part(model, materials=False)[1].color_map is None
    write(tmp_path / "wood.png", png(np.random.default_rng(0).integers(256, size=(16, 16)))[:99])
    with pytest.raises(rhi.ParseError, match=r"'wood\.png' cannot be decoded"):
        load(model)


@pytest.mark.parametrize("reference", ["../private.png", "..\\private.png", "link.png", "{}"])
def test_a_model_reads_only_its_folder_or_a_named_one(tmp_path, reference):
    private = write(tmp_path / "private.png", png([[1]]))
    model = write(tmp_path / "model" / "a.obj", TEXTURED)
    (model.parent / "link.png").symlink_to(private)
    write(model.parent / "m.mtl", f"newmtl a\nmap_Kd {reference.format(private)}")
    with pytest.raises(rhi.FileError, match="outside the model's folder"):
        load(model)
    assert part(model, root=tmp_path)[1].color_map is not None


def test_a_path_on_the_authors_disk_finds_the_file_beside_the_model(tmp_path):
    write(tmp_path / "wood.png", png([[1]]))
    write(tmp_path / "m.mtl", "newmtl a\nmap_Kd C:\\Art\\wood.png")
    assert part(write(tmp_path / "a.obj", TEXTURED))[1].color_map is not None


def test_big_endian_ply_with_mixed_polygons_and_face_colours(tmp_path):
    header = (
        "ply\nformat binary_big_endian 1.0\nelement vertex 4\nproperty double x\n"
        "property double y\nproperty double z\nelement face 2\n"
        "property list uchar int vertex_index\nproperty uchar red\nproperty uchar green\n"
        "property uchar blue\nend_header\n"
    )
    body = struct.pack(">12d", 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0)
    body += struct.pack(">B3i3BB4i3B", 3, 0, 1, 3, 255, 0, 0, 4, 0, 1, 2, 3, 0, 128, 0)
    mesh, _ = part(write(tmp_path / "a.ply", header.encode() + body))
    assert mesh.positions[mesh.faces[0]].tolist() == TRIANGLE.tolist()
    expected = linear([[255, 0, 0], [0, 128, 0], [0, 128, 0]])
    np.testing.assert_allclose(mesh.vertex_colors[mesh.faces[:, 0], :3], expected, rtol=1e-6)


def test_a_ply_without_faces_is_a_point_cloud(tmp_path):
    cloud = trimesh.PointCloud(TRIANGLE, colors=[[10, 128, 250, 255]] * 3)
    mesh, _ = part(write(tmp_path / "a.ply", cloud.export(file_type="ply")))
    assert (mesh.topology, mesh.positions.tolist()) == ("points", TRIANGLE.tolist())
    np.testing.assert_allclose(mesh.vertex_colors[0], linear([10, 128, 250, 255]), rtol=1e-6)


def test_a_binary_stl_may_begin_with_solid(tmp_path):
    box = trimesh.creation.box()
    data = b"solid box".ljust(80) + box.export(file_type="stl")[80:]
    np.testing.assert_array_equal(triangles(load(write(tmp_path / "a.stl", data))), box.triangles)


@pytest.mark.parametrize(
    ("lines", "alpha"),
    [("Tr 0.25", 0.75), ("Tr 1.000000", 1), ("Tr 1\nd 0", 0), ("d -halo 0.5", 0.5)],
)
def test_opacity_as_exporters_write_it(tmp_path, lines, alpha):
    write(tmp_path / "m.mtl", f"newmtl a\n{lines}\n")
    assert part(write(tmp_path / "a.obj", TEXTURED))[1].color[3] == alpha


def test_a_missing_material_library_is_named_with_the_way_out(tmp_path):
    with pytest.raises(rhi.FileError, match=r"'m\.mtl' is missing; .*--no-materials"):
        load(write(tmp_path / "a.obj", TEXTURED))


def test_nan_in_a_colour_or_a_normal_is_zero(tmp_path):
    text = "v 0 0 0 1 1 1\nv 1 0 0 nan nan nan\nv 0 1 0 1 1 1\nf 1 2 3"
    assert part(write(tmp_path / "a.obj", text))[0].vertex_colors[1].tolist() == [0, 0, 0, 1]
    text = (
        "ply\nformat ascii 1.0\nCreated by an exporter that forgets `comment`\nelement vertex 3\n"
        + "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
        + "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
        "0 0 0 0 0 1\n1 0 0 nan nan nan\n0 1 0 0 0 1\n3 0 1 2\n"
    )
    assert part(write(tmp_path / "a.ply", text))[0].normals[:, 2].tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("header", "attributes", "expected"),
    [
        (b"", [0xFC00, 0x801F], [[255, 0, 0], [0, 0, 255]]),
        (b"COLOR=\n\x80\0\xff", [0x001F, 0x8000], [[255, 0, 0], [10, 128, 0]]),
        (b"", [0x2020, 0xFFFF], None),
    ],
)
def test_stl_colours(tmp_path, header, attributes, expected):
    facets = [struct.pack("<12fH", 0, 0, 1, *TRIANGLE.ravel(), value) for value in attributes]
    data = header.ljust(80) + struct.pack("<I", 2) + b"".join(facets)
    found = part(write(tmp_path / "a.stl", data))[0].vertex_colors
    if expected is None:
        assert found is None
    else:
        np.testing.assert_allclose(found[::3, :3], linear(expected), rtol=1e-6)


def test_a_git_lfs_pointer_is_called_one(tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 684\n"
    with pytest.raises(rhi.FileError, match=r"a\.stl: it is only a Git LFS pointer"):
        load(write(tmp_path / "a.stl", pointer))


def test_a_smooth_face_listed_for_each_side_keeps_both_normals(tmp_path):
    mesh, _ = part(write(tmp_path / "a.obj", VERTICES + "s 1\nf 1 2 3\nf 3 2 1"))
    assert mesh.normals[mesh.faces].tolist() == [[[0, 0, 1]] * 3, [[0, 0, -1]] * 3]


PLY_VERTICES = "ply\nformat ascii 1.0\nelement vertex 5\n" + "".join(
    f"property float {axis}\n" for axis in "xyz"
)
ZIGZAG = "end_header\n0 1 0\n0 0 0\n1 1 0\n1 0 0\n2 1 0\n"


def test_ply_strips_keep_their_winding_across_breaks_and_joins(tmp_path):
    strips = "element tristrips 2\nproperty list int int vertex_indices\n"
    rows = "9 0 1 2 3 4 -1 2 3 4\n5 0 0 0 1 2\n"
    mesh, _ = part(write(tmp_path / "a.ply", PLY_VERTICES + strips + ZIGZAG + rows))
    assert mesh.faces.tolist() == [[0, 1, 2], [2, 1, 3], [2, 3, 4], [2, 3, 4], [0, 1, 2]]


def test_a_text_ply_with_more_values_than_its_header_lists_is_refused(tmp_path):
    with pytest.raises(rhi.ParseError, match="values are left over"):
        load(write(tmp_path / "a.ply", PLY_VERTICES + ZIGZAG.replace(" 0\n", " 0 255\n")))


def test_a_sixteen_bit_grey_map_is_scaled_and_not_clipped(tmp_path):
    write(tmp_path / "t.pgm", b"P5 2 1 65535\n\x40\x40\xff\xff")
    write(tmp_path / "m.mtl", "newmtl a\nmap_Kd t.pgm")
    _, material = part(write(tmp_path / "a.obj", TEXTURED))
    assert material.color_map.image.pixels[0, :, 0].tolist() == [64, 255]
