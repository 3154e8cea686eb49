"""Model files. Each reader turns a `Source` into a `Scene`, or raises an error with the cause.

The readers are our own because the libraries misread files quietly; docs/scenes.md lists how.
Images are Pillow's job, and concave polygons are earcut's.
"""

import os

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.formats import gltf, obj, ply, stl
from softrhi.scene.formats.source import Source
from softrhi.scene.graph import Scene

READERS = {
    ".gltf": gltf.read,
    ".glb": gltf.read,
    ".obj": obj.read,
    ".ply": ply.read,
    ".stl": stl.read,
}


def load(
    path: str | os.PathLike[str],
    *,
    root: str | os.PathLike[str] | None = None,
    materials: bool = True,
) -> Scene:
    """Read a glTF, GLB, OBJ, PLY or STL file.

    The model may refer only to files under its own folder or under `root`. With `materials=False`
    it is plain grey, and its material files and textures are not opened.
    """
    model = checks.path("the model", path)
    folder = None if root is None else checks.path("root", root)
    try:
        if (reader := READERS.get(model.suffix.lower())) is None:
            raise rhi.ParseError(f"a model's name must end in one of {', '.join(READERS)}")
        with checks.calculating("load it"):
            scene = reader(Source(model, folder, materials))
        if not any(len(mesh.faces) for node in scene.nodes for mesh, _ in node.parts):
            raise rhi.ParseError("it holds nothing to draw")
    except MemoryError as error:
        raise rhi.OutOfMemoryError(f"{model}: {error}") from None
    except OSError as error:
        raise rhi.FileError(f"{model}: {error.strerror or error}") from None
    except rhi.Error as error:
        raise rhi.ParseError(f"{model}: {error}") from None
    return scene
