"""The scene graph: a flat list of nodes, each after its parent.

A node's place in the list is its object id, so hiding or moving nodes never renumbers the others.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.colors import Color
from softrhi.scene.lights import Light
from softrhi.scene.material import Material
from softrhi.scene.mesh import Mesh
from softrhi.scene.transforms import IDENTITY

if TYPE_CHECKING:
    from softrhi.scene.animation import Animation


class Skin(NamedTuple):
    """The object ids of a skeleton's joints, and the matrix from the mesh to each of them."""

    joints: Array
    inverse_bind_matrices: Array


class Node:
    """A place in a scene, and what stands there. `Scene.add` makes one."""

    __slots__ = (
        "_index",
        "_matrix",
        "_parent",
        "camera",
        "instances",
        "light",
        "name",
        "parts",
        "skin",
        "visible",
        "weights",
    )

    def __init__(self, index: int, name: str, parent: "Node | None") -> None:
        self._index, self._parent, self._matrix = index, parent, IDENTITY
        self.name = name
        self.visible = True
        self.parts: list[tuple[Mesh, Material]] = []
        self.camera: Camera | None = None
        self.light: Light | None = None
        self.instances: Array | None = None
        self.skin: Skin | None = None
        self.weights: ArrayLike | None = None

    @property
    def index(self) -> int:
        """The node's value in the `object_id` output."""
        return self._index

    @property
    def parent(self) -> "Node | None":
        return self._parent

    @property
    def matrix(self) -> Array:
        """From the node's space to its parent's."""
        return self._matrix

    @matrix.setter
    def matrix(self, matrix: ArrayLike) -> None:
        checked = checks.array("matrix", matrix, (4, 4))
        if abs(checked[3] - IDENTITY[3]).max() > 1e-4:
            raise rhi.ValidationError(
                f"a node's matrix must end in the row [0, 0, 0, 1], not {checked[3].tolist()}"
            )
        self._matrix = checked

    def move_to(self, position: ArrayLike) -> None:
        matrix = self._matrix.copy()
        matrix[:3, 3] = checks.array("position", position, (3,))
        self.matrix = matrix

    def set_material(self, material: Material) -> None:
        checks.instance("material", material, Material)
        self.parts = [(mesh, material) for mesh, _ in self.parts]

    def recolor(self, color: Color) -> None:
        """Change the base colour of this node alone, keeping the rest of its materials."""
        self.parts = [(mesh, replace(material, color=color)) for mesh, material in self.parts]

    def __repr__(self) -> str:
        return f"<Node {self._index} {self.name!r}>"


class Scene:
    """Nodes and animations. `up` is the direction that framing and orbits keep upright."""

    def __init__(self, *contents: Mesh | Camera | Light, up: ArrayLike = (0, 1, 0)) -> None:
        self.up = checks.array("up", up, (3,))
        if not self.up.any():
            raise rhi.ValidationError("up must not be zero")
        self.animations: list[Animation] = []
        self.nodes: list[Node] = []
        for content in contents:
            self.add(content)

    def add(
        self,
        content: Mesh | Sequence[Mesh] | Camera | Light = (),
        matrix: ArrayLike = IDENTITY,
        *,
        name: str | None = None,
        parent: Node | None = None,
        material: Material | None = None,
        instances: ArrayLike | None = None,
    ) -> Node:
        """Add a node. `instances` are matrices inside it, each of which draws its meshes."""
        if parent is not None and parent not in self:
            raise rhi.ValidationError(f"the parent {parent!r} is not a node of this scene")
        index = len(self.nodes)
        node = Node(index, f"node {index}" if name is None else name, parent)
        node.matrix = matrix
        if isinstance(content, Camera):
            node.camera = content
        elif isinstance(content, Light):
            node.light = content
        else:
            meshes = checks.listed(content)
            node.parts = [(checks.instance("content", m, Mesh), m.material) for m in meshes]
        if material is not None:
            node.set_material(material)
        if instances is not None:
            node.instances = checks.array("instances", instances, (None, 4, 4))
        self.nodes.append(node)
        return node

    def __contains__(self, node: object) -> bool:
        return isinstance(node, Node) and self.nodes[node.index : node.index + 1] == [node]

    def __getitem__(self, name: str) -> Node:
        """The first node with this name."""
        for node in self.nodes:
            if node.name == name:
                return node
        raise rhi.ValidationError(f"the scene has no node named {name!r}")

    def __repr__(self) -> str:
        return f"<Scene of {len(self.nodes)} nodes and {len(self.animations)} animations>"
