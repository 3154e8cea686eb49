"""A scene at one instant, flattened into world space.

Every placement of a mesh becomes a row of a few arrays, so the work for each node is NumPy's. Rows
that can be drawn together, as instances, are next to each other.
"""

from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.graph import Node, Scene
from softrhi.scene.lights import Light
from softrhi.scene.material import Material
from softrhi.scene.mesh import Mesh
from softrhi.scene.transforms import IDENTITY, move_points, multiply, normal_matrix

_FEW_ROWS = 8  # Past this, a box for each row outlines the scene well enough.


class Batch(NamedTuple):
    mesh: Mesh
    material: Material
    first_face: int  # The faces of a node's meshes are numbered through.
    mirrored: bool
    rows: slice


class Pose:
    def __init__(self, scene: Scene, time: float | None, animation: int | str) -> None:
        moved, weights = _animate(scene, time, animation)
        world, visible = _flatten(scene.nodes, moved)
        self.cameras: list[tuple[str, Camera, Array]] = []
        self.lights: list[Light] = []
        placements: dict[tuple[Mesh, Material, int], list[tuple[int, Array]]] = {}
        for index, node in enumerate(scene.nodes):
            if node.camera:
                self.cameras.append((node.name, node.camera, world[index]))
            if not visible[index]:
                continue
            if node.light:
                self.lights.append(node.light.placed(world[index]))
            first_face = 0
            for mesh, material in node.parts:
                if len(mesh.faces):
                    mesh, matrices = _place(mesh, node, world, weights.get(index, node.weights))
                    key = (mesh, material, first_face)
                    placements.setdefault(key, []).append((index, matrices))
                    first_face += len(mesh.faces)
        self._tabulate(placements)

    def _tabulate(
        self, placements: dict[tuple[Mesh, Material, int], list[tuple[int, Array]]]
    ) -> None:
        keys, stacks, labels = list(placements), [np.empty((0, 4, 4))], [(0, 0)]
        for group, placed in enumerate(placements.values()):
            stacks += [matrices for _, matrices in placed]
            labels += [(group, index) for index, _ in placed]
        groups, objects = np.repeat(labels, [len(stack) for stack in stacks], axis=0).T
        matrices = np.concatenate(stacks)
        normal_matrices, mirrored = normal_matrix(matrices)
        if 0 < len(matrices) <= _FEW_ROWS:
            hulls = (keys[group][0].hull for group in groups)
            corners = np.concatenate(list(map(move_points, matrices, hulls)))
        else:
            boxes = np.array([mesh.box for mesh, _, _ in keys]).reshape(-1, 8, 3)
            corners = move_points(matrices[:, None], boxes[groups]).reshape(-1, 3)

        sort_key = 2 * groups + mirrored
        order = np.argsort(sort_key, kind="stable")
        kinds, counts = np.unique(sort_key, return_counts=True)
        rows: list[list[int]] = np.array([kinds, counts, counts.cumsum()]).T.tolist()
        self.batches = [
            Batch(*keys[kind // 2], bool(kind % 2), slice(end - count, end))
            for kind, count, end in rows
        ]
        self.matrices: Array = matrices[order]
        self.normal_matrices: Array = normal_matrices[order].astype(np.float32)
        self.object_ids: Array = objects[order].astype(np.int32)
        self.hull: Array = corners if len(corners) else np.zeros((1, 3))
        """Points whose convex hull holds all that is drawn."""

    def camera(self, which: int | str) -> Camera:
        names = [name for name, _, _ in self.cameras]
        _, camera, matrix = self.cameras[find("camera", which, names)]
        return camera.placed(matrix)


@checks.calculating("pose the scene")
def bounds(scene: Scene, time: float | None = None, animation: int | str = 0) -> Array:
    """The lowest and the highest corner of a box that holds all that is visible."""
    hull = Pose(scene, time, animation).hull
    return np.array([hull.min(axis=0), hull.max(axis=0)])


def find(what: str, which: int | str, names: list[str]) -> int:
    if isinstance(which, str) and which in names:
        return names.index(which)
    if isinstance(which, int | np.integer) and 0 <= which < len(names):
        return int(which)
    listed = ", ".join(f"{index} {name!r}" for index, name in enumerate(names)) or "none"
    raise rhi.ValidationError(f"the scene has no {what} {which!r}; it has {listed}")


def _animate(
    scene: Scene, time: float | None, which: int | str
) -> tuple[dict[int, Array], dict[int, Array]]:
    if which == 0 and (time is None or not scene.animations):
        return {}, {}
    names = [animation.name for animation in scene.animations]
    moved, weights = scene.animations[find("animation", which, names)].at(time or 0.0)
    checks.indices("animated nodes", [*moved, *weights], (None,), len(scene.nodes), "nodes")
    return moved, weights


def _flatten(nodes: list[Node], moved: dict[int, Array]) -> tuple[Array, list[bool]]:
    """Each node's world matrix, and whether it and all above it are visible."""
    world = np.array([moved.get(index, node.matrix) for index, node in enumerate(nodes)])
    visible, depths = [node.visible for node in nodes], [0] * len(nodes)
    levels: dict[int, list[tuple[int, int]]] = {}
    for index, node in enumerate(nodes):
        if node.parent is not None:
            parent = node.parent.index
            visible[index] = visible[index] and visible[parent]
            depths[index] = depths[parent] + 1
            levels.setdefault(depths[index], []).append((index, parent))
    for level in levels.values():
        children, parents = np.array(level).T
        world[children] = multiply(world[parents], world[children])
    return world, visible


def _place(mesh: Mesh, node: Node, world: Array, weights: object) -> tuple[Mesh, Array]:
    """The mesh as the node deforms it, and the stack of world matrices to draw it with."""
    if mesh.morph_targets and weights is not None:
        mesh = mesh.morphed(checks.array("morph weights", weights, (None,)))
    matrices = world[node.index, None]
    if node.skin is not None and mesh.joints is not None:
        # The joints place a skinned mesh; its own node's matrix does not count.
        mesh = mesh.skinned(multiply(world[node.skin.joints], node.skin.inverse_bind_matrices))
        matrices = IDENTITY[None]
    return mesh, matrices if node.instances is None else multiply(matrices, node.instances)
