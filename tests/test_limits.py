"""Past a limit, a call is refused before it takes the memory."""

import io
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import PIL.Image
import pytest

import softrhi as rhi
from softrhi import limits
from softrhi.scene import load
from tests.scene.models import Gltf, data_uri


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
