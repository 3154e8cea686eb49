"""Scenes from trimesh's objects. They are read by their attributes, so trimesh is no dependency."""

from typing import Any

import numpy as np

import softrhi as rhi
from softrhi.scene.graph import Scene
from softrhi.scene.material import Material
from softrhi.scene.mesh import Mesh

_MAPS = {
    "color_map": "baseColorTexture",
    "metallic_roughness_map": "metallicRoughnessTexture",
    "normal_map": "normalTexture",
    "occlusion_map": "occlusionTexture",
    "emissive_map": "emissiveTexture",
}


def from_trimesh(source: Any, smooth: bool = False) -> Any:
    """A `Mesh` from a Trimesh, a PointCloud or a Path3D, or a `Scene` from a trimesh Scene."""
    if not hasattr(source, "graph"):
        return _mesh(source, smooth)
    meshes = {name: _mesh(geometry, smooth) for name, geometry in source.geometry.items()}
    scene = Scene()
    for name in source.graph.nodes_geometry:
        matrix, geometry = source.graph[name]
        scene.add(meshes[geometry], matrix, name=str(name))
    return scene


def _mesh(source: Any, smooth: bool) -> Mesh:
    if type(source).__name__ == "PointCloud":
        colors = source.colors if len(source.colors) else None
        return Mesh(source.vertices, topology="points", vertex_colors=colors)
    if type(source).__name__ == "Path3D":
        strips = [entity.discrete(source.vertices) for entity in source.entities]
        ends = [np.empty((0, 3)), *(strip.repeat(2, axis=0)[1:-1] for strip in strips)]
        return Mesh(np.concatenate(ends), topology="lines")
    if not hasattr(source, "faces"):
        raise rhi.ArgumentTypeError(
            f"from_trimesh takes a trimesh geometry or Scene, not {type(source).__name__}"
        )
    visual, faces = source.visual, source.faces
    normals = source.vertex_normals if smooth else None
    if visual.kind == "face":
        return Mesh(
            source.vertices[faces.ravel()],
            normals=None if normals is None else normals[faces.ravel()],
            vertex_colors=np.repeat(visual.face_colors, 3, axis=0),
        )
    if visual.kind == "texture":
        uv = None if visual.uv is None else visual.uv * (1, -1) + (0, 1)
        material, tints = _material(visual.material), visual.vertex_attributes.get("color")
        if tints is not None and tints.dtype.kind == "u":  # glTF's colours are linear.
            tints = tints / np.iinfo(tints.dtype).max
        return Mesh(source.vertices, faces, material, normals=normals, uv=uv, vertex_colors=tints)
    colors = visual.vertex_colors if visual.kind == "vertex" else None
    return Mesh(source.vertices, faces, normals=normals, vertex_colors=colors)


def _material(source: Any) -> Material:
    if not hasattr(source, "baseColorFactor"):
        # trimesh fills in a grey where a textured material has no colour of its own.
        color = source.main_color / 255 if source.image is None else (1.0, 1.0, 1.0)
        return Material(color, color_map=source.image)

    def factor(name: str, default: Any) -> Any:
        return default if getattr(source, name) is None else getattr(source, name)

    return Material(
        np.divide(factor("baseColorFactor", [255] * 4), 255),
        metallic=factor("metallicFactor", 1.0),
        roughness=factor("roughnessFactor", 1.0),
        emissive=factor("emissiveFactor", (0, 0, 0)),
        alpha_mode=factor("alphaMode", "opaque").lower(),
        alpha_cutoff=factor("alphaCutoff", 0.5),
        double_sided=bool(source.doubleSided),
        **{ours: getattr(source, theirs) for ours, theirs in _MAPS.items()},
    )
