"""Past a limit, a call is refused before it takes the memory."""

import io
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import PIL.Image
import pytest

import softrhi as rhi
from softrhi import limits
from softrhi.scene import Camera, Mesh, Scene, load, render
from tests.scene.models import TRIANGLE, Gltf, data_uri
from tests.shader.rig import WIDTH, draw, load_module


@contextmanager
def refused(cause):
    tracemalloc.start()
    try:
        with pytest.raises(rhi.Error, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < 100 << 20
    finally:
        tracemalloc.stop()


def implied(model, count):
    return model.add("accessors", componentType=5126, type="VEC3", count=count)


@pytest.mark.parametrize("start", ["Blend One One", "TStaticBlendState<>"])
def test_state_text(start):
    with refused("longer than"):
        rhi.blend_state(start.ljust(limits.MAX_STATE_TEXT + 1))


def test_a_shader_file_that_is_huge(tmp_path):
    with (path := tmp_path / "a.shader").open("wb") as file:
        file.truncate(1 << 30)
    with refused("longer than"):
        rhi.shaderlab.load(path)


@pytest.mark.parametrize(
    ("path", "kind"), [(None, TypeError), (3, TypeError), ("a\0b", OSError), (Path(), OSError)]
)
def test_what_is_no_shader_file(path, kind):
    with pytest.raises(kind) as raised:
        rhi.shaderlab.load(path)
    assert isinstance(raised.value, rhi.Error)


@pytest.mark.parametrize(
    ("count", "uses", "cause"),
    [(1 << 28, 1, "without a buffer view"), (limits.MAX_IMPLIED_ELEMENTS, 100, "past the limit")],
)
def test_the_vertices_that_a_small_gltf_declares(tmp_path, count, uses, cause):
    model = Gltf()
    primitive = {"attributes": {"POSITION": implied(model, count)}}
    model.add("nodes", mesh=model.add("meshes", primitives=[primitive] * uses))
    with refused(cause):
        load(model.save(tmp_path / "a.glb"))


def test_the_instances_that_a_small_gltf_declares(tmp_path):
    model = Gltf()
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": implied(model, 1 << 20)}}}
    model.json["nodes"] = [{"mesh": model.mesh(), "extensions": instancing}] * 100
    with refused("placed meshes"):
        load(model.save(tmp_path / "a.glb"))


def test_the_pixels_that_a_small_gltf_declares(tmp_path):
    PIL.Image.new("1", (8192, 8192)).save(file := io.BytesIO(), "PNG")
    model = Gltf()
    for _ in range(40):
        texture = model.add("textures", source=model.add("images", uri=data_uri(file.getvalue())))
        model.add("nodes", mesh=model.square(emissiveTexture={"index": texture}))
    with refused("pixels of textures"):
        load(model.save(tmp_path / "a.glb"))


@pytest.mark.parametrize("size", [1e39, 1e308])
def test_a_scene_that_float32_cannot_hold(size):
    with pytest.raises(rhi.ValidationError, match="beyond float32"):
        render(Scene(Mesh(TRIANGLE.astype(float) * size)), (8, 8), Camera())


def long_sum(folder, terms):
    text = "from softrhi.shader import *\n@fragment\ndef deep(*, x: float) -> float: return x"
    return load_module(folder, text + " + x" * (terms - 1)).deep


def test_a_python_sum_of_2000_terms(tmp_path):
    assert draw(long_sum(tmp_path, 2000), x=1.0)[0, 0] == 2000


def test_a_python_expression_too_deep_for_the_stack(tmp_path, monkeypatch):
    monkeypatch.setattr("softrhi.shader.stack._FRAMES_PER_LEVEL", 0)  # Python refuses much deeper
    with pytest.raises(rhi.ShaderError, match="nests too deeply"):
        draw(long_sum(tmp_path, 2000), x=1.0)


def test_many_discards_in_a_row_are_not_nesting():
    holes = "".join(f"if number == {3 * hole} {{ discard; }}" for hole in range(300))
    code = f"""@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
        let number = i32(at.y) * {WIDTH} + i32(at.x); {holes} return vec4f(1); }}"""
    assert draw(rhi.wgsl(code))[:, 0].tolist() == [number % 3 > 0 for number in range(4 * WIDTH)]
