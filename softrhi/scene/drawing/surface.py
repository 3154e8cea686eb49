"""The vertex stage of the colour passes, and the parts of a material that every pass reads."""

from functools import cache
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

from softrhi.scene.material import Material, Texture
from softrhi.scene.mesh import Mesh
from softrhi.shader import Array, Shader, dot, mat3, mat4, sqrt, vec2, vec3, vec4, vertex

# The transform of each of a material's maps.
Placements: TypeAlias = Array[mat3, 5]


class Surface(NamedTuple):
    """What a material's fragment shader takes. Directions are in world space and not normalised.

    An attribute that the mesh lacks is zero, except for `color`, which is white.
    """

    position: vec4
    world: vec3
    offset: vec3  # The position in eye space, where float32 is precise enough for derivatives.
    view: vec3  # Towards the camera.
    normal: vec3
    tangent: vec4
    uv: vec2
    uv1: vec2
    color: vec4
    point_size: float


class Layout(NamedTuple):
    """Which attributes a mesh has."""

    normals: bool
    tangents: bool
    uv: bool
    uv1: bool
    vertex_colors: bool

    @staticmethod
    def of(mesh: Mesh) -> "Layout":
        return Layout(*(getattr(mesh, name) is not None for name in Layout._fields))


def attributes_of(layout: Layout, **extras: type) -> Any:
    """A struct of just the attributes that a mesh has, for a vertex shader to take."""
    types = zip(layout._fields, (vec3, vec4, vec2, vec2, vec4), strict=True)
    fields = {"positions": vec3} | dict(compress(types, layout)) | extras
    return NamedTuple("Corner", list(fields.items()))


class Lookup(NamedTuple):
    """Where a shader samples one of a material's maps."""

    present: bool = False
    second_set: bool = False
    transformed: bool = False

    @staticmethod
    def of(texture: Texture | None) -> "Lookup":
        if texture is None:
            return Lookup()
        return Lookup(
            True, texture.uv_set == 1, texture.transform.tolist() != [[1, 0, 0], [0, 1, 0]]
        )


def cutoff(material: Material) -> float | None:
    """The alpha below which a cut-out has a hole."""
    return material.alpha_cutoff if material.alpha_mode == "mask" else None


def locate(uv: vec2, uv1: vec2, lookup: Lookup, placement: mat3) -> vec2:
    chosen = uv1 if lookup.second_set else uv
    return (placement @ vec3(chosen, 1.0)).xy if lookup.transformed else chosen


def unit(direction: vec3) -> vec3:
    """`normalize`, but zero stays zero."""
    return direction * (1.0 / sqrt(max(dot(direction, direction), 1e-36)))


def to_eye_space(model: mat4, position: vec3) -> vec3:
    return (model @ vec4(position, 1.0)).xyz


@cache
def surface_shader(layout: Layout) -> Shader:
    Corner = attributes_of(layout)

    @vertex
    def place(
        attributes: Corner,  # type: ignore[valid-type]
        model: mat4,
        normal_matrix: mat3,
        *,
        to_clip: mat4,
        viewer: vec4,
        to_world: vec4,
        handedness: float,
        point_size: float,
    ) -> Surface:
        v: Any = attributes
        offset = to_eye_space(model, v.positions)
        tangent = vec4(0.0)
        if layout.tangents:
            tangent = vec4(unit((model @ vec4(v.tangents.xyz, 0.0)).xyz), v.tangents.w * handedness)
        return Surface(
            to_clip @ vec4(offset, 1.0),
            to_world.xyz + offset * to_world.w,
            offset,
            viewer.xyz - offset * viewer.w,
            unit(normal_matrix @ v.normals) if layout.normals else vec3(0.0),
            tangent,
            v.uv if layout.uv else vec2(0.0),
            v.uv1 if layout.uv1 else vec2(0.0),
            v.vertex_colors if layout.vertex_colors else vec4(1.0),
            point_size,
        )

    return place
