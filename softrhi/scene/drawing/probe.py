"""The shaders that find the nearest solid surface: for depth, normals and ids, and for shadows.

No standard sample position is a pixel's centre, so this cannot ride along with multisampled
colour. The full probe draws meshes with three vertices for each face, which gives it exact face
normals, face ids and barycentrics; depth and object ids are drawn from the indexed mesh.
"""

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from softrhi.scene import transforms
from softrhi.scene.checks import Array
from softrhi.scene.drawing.surface import (
    Layout,
    Lookup,
    Placements,
    attributes_of,
    locate,
    to_eye_space,
    unit,
)
from softrhi.scene.mesh import Mesh, area_normals
from softrhi.shader import (
    Shader,
    Texture2D,
    discard,
    dot,
    fragment,
    front_facing,
    mat3,
    mat4,
    vec2,
    vec3,
    vec4,
    vertex,
)

# The format of each output, and its value on the background.
TARGETS = {
    "depth": ("r32float", 0),
    "object_id": ("r32sint", -1),
    "normal": ("rgba32float", 0),
    "face_id": ("r32sint", -1),
    "barycentric": ("rgba32float", 0),
}
INDEXED = 2  # How many of those need no vertices for each face.


def targets_for(wanted: Collection[str]) -> list[str]:
    """The outputs of the cheapest probe that gives these."""
    names = list(TARGETS)
    count = 1 + max(map(names.index, wanted))
    return names[:count] if count <= INDEXED else names


class Probe(NamedTuple):
    position: vec4
    depth: float
    uv: vec2
    alpha: float
    normal: vec3
    weights: vec3
    object_id: int
    face_id: int
    point_size: float


def face_corners(mesh: Mesh) -> dict[str, Array]:
    """The attributes that only the full probe has, for each corner of each face."""
    faces, corners = mesh.faces.shape
    if mesh.normals is not None:
        normals = mesh.normals[mesh.faces.ravel()]
    elif corners == 3:
        normals = transforms.normalize(area_normals(mesh.positions, mesh.faces)).repeat(3, axis=0)
    else:
        normals = np.zeros((faces * corners, 3))
    ids = np.arange(faces, dtype=np.int32) if mesh.face_ids is None else mesh.face_ids
    return {
        "normals": normals.astype(np.float32, copy=False),
        "weights": np.tile(np.eye(corners, 3, dtype=np.float32), (faces, 1)),
        "face_id": ids.repeat(corners),
    }


@cache
def probe_shaders(
    outputs: int, holed: bool, layout: Layout, color: Lookup
) -> tuple[Shader, Shader]:
    """Shaders that write the first `outputs` of `TARGETS`: none, depth, object ids too, or all."""
    full = outputs > INDEXED
    extras = {"normals": vec3, "weights": vec3, "face_id": int} if full else {}
    Corner = attributes_of(layout, **extras)

    @vertex
    def place(
        attributes: Corner,  # type: ignore[valid-type]
        model: mat4,
        normal_matrix: mat3,
        object_id: int,
        *,
        to_clip: mat4,
        forward: vec3,
        first_face: int,
        placements: Placements,
        point_size: float,
    ) -> Probe:
        v: Any = attributes
        offset = to_eye_space(model, v.positions)
        first, second = v.uv if layout.uv else vec2(0.0), v.uv1 if layout.uv1 else vec2(0.0)
        return Probe(
            to_clip @ vec4(offset, 1.0),
            dot(offset, forward),
            locate(first, second, color, placements[0]),
            v.vertex_colors.a if layout.vertex_colors else 1.0,
            unit(normal_matrix @ v.normals) if full else vec3(0.0),
            v.weights if full else vec3(0.0),
            object_id if outputs > 1 else 0,
            first_face + v.face_id if full else 0,
            point_size,
        )

    def cut(v: Probe, opacity: float, color_map: Texture2D, alpha_cutoff: float) -> None:
        if holed:
            alpha = opacity * v.alpha * (color_map.sample(v.uv).a if color.present else 1.0)
            if alpha < alpha_cutoff:
                discard()

    @fragment
    def shadow(v: Probe, *, base_color: vec4, color_map: Texture2D, alpha_cutoff: float) -> None:
        cut(v, base_color.a, color_map, alpha_cutoff)

    @fragment
    def depth(v: Probe, *, base_color: vec4, color_map: Texture2D, alpha_cutoff: float) -> float:
        cut(v, base_color.a, color_map, alpha_cutoff)
        return v.depth

    @fragment
    def objects(
        v: Probe, *, base_color: vec4, color_map: Texture2D, alpha_cutoff: float
    ) -> tuple[float, int]:
        cut(v, base_color.a, color_map, alpha_cutoff)
        return v.depth, v.object_id

    @fragment
    def everything(
        v: Probe, *, base_color: vec4, color_map: Texture2D, alpha_cutoff: float, forward: vec3
    ) -> tuple[float, int, vec4, int, vec4]:
        cut(v, base_color.a, color_map, alpha_cutoff)
        outward = v.normal if front_facing() else -v.normal
        normal = unit(outward if dot(outward, outward) > 0.0 else -forward)
        return v.depth, v.object_id, vec4(normal, 0.0), v.face_id, vec4(v.weights, 0.0)

    return place, everything if full else (shadow, depth, objects)[outputs]
