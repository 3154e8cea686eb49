"""Geometry. A mesh is immutable, so a renderer uploads it once however often it is drawn."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.scene import checks, colors
from softrhi.scene.checks import Array
from softrhi.scene.material import PLAIN, WHITE, Material
from softrhi.scene.transforms import cross, move_directions, move_points, normal_matrix, normalize

CORNERS = {"points": 1, "lines": 2, "triangles": 3}
_GRID = 5
_BOX = np.indices((2, 2, 2)).reshape(3, 8).T.astype(bool)


class MorphTarget(NamedTuple):
    """What to add, at weight 1, to the mesh's attribute called `attribute`."""

    index: int  # type: ignore[assignment]
    attribute: str
    offsets: Array


class Mesh:
    """Triangles, lines or points with one material. Without normals, triangles are shaded flat.

    `faces` indexes the vertices, which are otherwise taken in order. `face_ids` renumbers the faces
    for the `face_id` output. Texture coordinates have (0, 0) at the top left of an image.
    """

    def __init__(
        self,
        positions: ArrayLike,
        faces: ArrayLike | None = None,
        material: Material | None = None,
        *,
        topology: str = "triangles",
        normals: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        uv: ArrayLike | None = None,
        uv1: ArrayLike | None = None,
        vertex_colors: ArrayLike | None = None,
        joints: ArrayLike | None = None,
        joint_weights: ArrayLike | None = None,
        morph_targets: Sequence[MorphTarget] = (),
        face_ids: ArrayLike | None = None,
    ) -> None:
        self.topology = checks.choice("topology", topology, CORNERS)
        self.positions = checks.array("positions", positions, (None, 3))
        count, corners = len(self.positions), CORNERS[topology]
        listed = np.arange(count) if faces is None else faces
        if isinstance(listed, np.ndarray | Sequence) and np.ndim(listed[:1]) == 1:
            if np.size(listed) % corners:
                raise rhi.ValidationError(f"{np.size(listed)} corners do not make whole {topology}")
            listed = np.reshape(listed, (-1, corners))
        self.faces = checks.indices("faces", listed, (None, corners), count, "vertices")

        def attribute(what: str, value: ArrayLike | None, width: int | None) -> Array | None:
            return None if value is None else checks.array(what, value, (count, width), np.float32)

        self.normals = attribute("normals", normals, 3)
        self.tangents = attribute("tangents", tangents, 4)
        self.uv = attribute("uv", uv, 2)
        self.uv1 = attribute("uv1", uv1, 2)
        self.joint_weights = attribute("joint_weights", joint_weights, None)
        self.vertex_colors = self.joints = self.face_ids = None
        if vertex_colors is not None:
            self.vertex_colors = colors.rgba("vertex_colors", vertex_colors, count)
        if self.joint_weights is not None:
            self.joints = checks.array("joints", joints, self.joint_weights.shape, np.uint32)
        if face_ids is not None:
            self.face_ids = checks.array("face_ids", face_ids, (len(self.faces),), np.int32)
        self.morph_targets = tuple(
            MorphTarget(index, name, checks.array(f"morphed {name}", offsets, (count, None)))
            for index, name, offsets in morph_targets
            if getattr(self, name) is not None
        )
        default = PLAIN if vertex_colors is None else WHITE
        self.material = checks.instance("material", material or default, Material)

    @cached_property
    def box(self) -> Array:
        """The eight corners of the bounding box; the first is the lowest, the last the highest."""
        return np.array(np.where(_BOX, self.hull.max(axis=0), self.hull.min(axis=0)))

    @cached_property
    def hull(self) -> Array:
        """A few points whose convex hull holds the mesh: the boxes round its parts in a grid."""
        used = np.zeros(len(self.positions), bool)
        used[self.faces] = True
        points: Array = self.positions[used]
        if len(points) <= 2 * _GRID**3:
            return points
        axes = np.ascontiguousarray(points.T)
        x, y, z = (((a - a.min()) / (np.ptp(a) or 1) * (_GRID - 0.01)).astype(int) for a in axes)
        cells = (x * _GRID + y) * _GRID + z
        lows, highs = np.full((3, _GRID**3), np.inf), np.full((3, _GRID**3), -np.inf)
        for axis, low, high in zip(axes, lows, highs, strict=True):
            np.minimum.at(low, cells, axis)
            np.maximum.at(high, cells, axis)
        filled = np.isfinite(lows[0])
        return np.where(_BOX, highs.T[filled, None], lows.T[filled, None]).reshape(-1, 3)

    def morphed(self, weights: Array) -> Self:
        changed: dict[str, Array] = {}
        for index, name, offsets in self.morph_targets:
            if index >= len(weights):
                raise rhi.ValidationError(f"morph target {index} has no weight")
            if weights[index]:
                values = changed.setdefault(name, getattr(self, name).copy())
                values[:, : offsets.shape[1]] += weights[index] * offsets
        return self._with(changed) if changed else self

    def skinned(self, joint_matrices: Array) -> Self:
        if self.joints is None or self.joint_weights is None:
            return self
        joints = np.where(self.joint_weights != 0, self.joints, 0)
        checks.indices("joints", joints, joints.shape, len(joint_matrices), "joints of the skin")
        blended = np.zeros((len(joints), 4, 4))
        for joint, weight in zip(joints.T, self.joint_weights.T, strict=True):
            blended += joint_matrices[joint] * weight[:, None, None]
        total = blended[:, 3:, 3:]  # Quantized weights seldom add up to exactly 1.
        blended = np.where(total > 0, blended / np.where(total > 0, total, 1), np.eye(4))
        changed = {"positions": move_points(blended, self.positions)}
        if self.normals is not None:
            turned = move_directions(normal_matrix(blended)[0], self.normals)
            changed["normals"] = normalize(turned).astype(np.float32)
        if self.tangents is not None:
            changed["tangents"] = self.tangents.copy()
            changed["tangents"][:, :3] = normalize(move_directions(blended, self.tangents[:, :3]))
        return self._with(changed)

    def _with(self, attributes: dict[str, Array]) -> Self:
        mesh = copy.copy(self)
        vars(mesh).update(attributes)
        for cached in ("box", "hull"):
            vars(mesh).pop(cached, None)
        return mesh


def area_normals(positions: Array, faces: Array) -> Array:
    """Each triangle's normal, as long as twice its area."""
    first, second, third = positions[faces.T]
    return cross(second - first, third - first)


def smooth_normals(positions: Array, faces: Array) -> Array:
    """Each vertex's normal: the mean of its triangles', weighted by area."""
    weighted = np.repeat(area_normals(positions, faces), 3, axis=0)
    sums = [np.bincount(faces.ravel(), axis, len(positions)) for axis in weighted.T]
    return normalize(np.stack(sums, axis=-1))
