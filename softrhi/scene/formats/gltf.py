"""glTF 2.0: the nodes of the default scene, with their meshes, skins, cameras and animations."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

import softrhi as rhi
from softrhi.limits import MAX_MODEL_ELEMENTS, MAX_PLACEMENTS
from softrhi.scene import checks
from softrhi.scene.animation import WIDTHS, Animation, Channel
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.formats.gltf_document import Document, Json, extension, item, reading
from softrhi.scene.formats.gltf_materials import read_materials, uv_sets
from softrhi.scene.formats.source import Source
from softrhi.scene.graph import Node, Scene, Skin
from softrhi.scene.lights import Light
from softrhi.scene.material import PLAIN, Material
from softrhi.scene.mesh import Mesh, MorphTarget
from softrhi.scene.transforms import IDENTITY, compose, transform

_ATTRIBUTES = {
    "POSITION": "positions",
    "NORMAL": "normals",
    "TANGENT": "tangents",
    "COLOR_0": "vertex_colors",
}
# glTF's default material, and the same in grey: white would vanish on a page.
_DEFAULT = Material((1.0, 1.0, 1.0), metallic=1, roughness=1, double_sided=False)
_GREY_DEFAULT = replace(_DEFAULT, color=PLAIN.color)
_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def read(source: Source) -> Scene:
    document = Document(source)
    with reading("glTF"):
        return _Reader(document).scene


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document, self.scene = document, Scene()
        self.nodes: dict[int, Node] = {}
        """By their index in the file."""
        self._build_hierarchy()
        specs = {index: document.get("nodes", index) for index in sorted(self.nodes)}
        _check_size(document, list(specs.values()))
        meshes = self._meshes({spec["mesh"] for spec in specs.values() if "mesh" in spec})
        for index, spec in specs.items():
            with reading(f"node {index}"):
                self._furnish(self.nodes[index], spec, meshes.get(spec.get("mesh"), []))
        for index, spec in enumerate(document.json.get("animations", [])):
            with reading(f"animation {index}"):
                self.scene.animations.append(self._animation(spec))

    def _build_hierarchy(self) -> None:
        json = self.document.json
        if json.get("scenes"):
            roots = self.document.get("scenes", json.get("scene", 0)).get("nodes", [])
        else:
            nodes = json.get("nodes", [])
            children = {child for node in nodes for child in node.get("children", [])}
            roots = [index for index in range(len(nodes)) if index not in children]
        pending: list[tuple[int, Node | None]] = [(index, None) for index in reversed(roots)]
        while pending:
            index, parent = pending.pop()
            spec = self.document.get("nodes", index)
            with reading(f"node {index}"):
                if index in self.nodes:
                    raise rhi.ParseError("it has two parents, or is its own ancestor")
                if "matrix" in spec:
                    matrix = np.reshape(spec["matrix"], (4, 4)).T
                else:
                    matrix = transform(**parts) if (parts := _placement(spec)) else IDENTITY
                name = str(spec.get("name") or f"node {index}")
                node = self.nodes[index] = self.scene.add((), matrix, name=name, parent=parent)
                pending += [(child, node) for child in reversed(spec.get("children", []))]

    def _meshes(self, used: set[int]) -> dict[int, list[Mesh]]:
        primitives = {i: self.document.get("meshes", i)["primitives"] for i in sorted(used)}
        materials = {}
        if self.document.source.materials:
            wanted = (spec.get("material") for specs in primitives.values() for spec in specs)
            materials = read_materials(self.document, wanted)
        meshes = {}
        for index, specs in primitives.items():
            with reading(f"mesh {index}"):
                meshes[index] = [
                    self._primitive(spec, materials.get(spec.get("material")))
                    for spec in specs
                    if "POSITION" in spec["attributes"]
                ]
        return meshes

    def _primitive(self, spec: Json, material: Material | None) -> Mesh:
        accessor, given = self.document.accessor, spec["attributes"]
        first, second = uv_sets(
            self.document.get("materials", spec["material"]) if material else {}
        )
        names = _ATTRIBUTES | {f"TEXCOORD_{first}": "uv", f"TEXCOORD_{second}": "uv1"}
        arrays: Json = {ours: accessor(given[key]) for key, ours in names.items() if key in given}
        for name in arrays.keys() & {"normals", "tangents", "uv", "uv1"}:
            arrays[name] = np.nan_to_num(
                arrays[name]
            )  # Exporters write NaN for faces without area.
        if material is None and self.document.source.materials:
            material = _DEFAULT if "vertex_colors" in arrays else _GREY_DEFAULT
        if "normals" not in arrays:
            arrays.pop("tangents", None)
        if (tints := arrays.get("vertex_colors")) is not None and tints.dtype.kind != "f":
            arrays["vertex_colors"] = tints / np.iinfo(tints.dtype).max
        if sets := range(sum(key.startswith("JOINTS_") for key in given)):
            arrays["joints"] = np.hstack([accessor(given[f"JOINTS_{n}"]) for n in sets])
            arrays["joint_weights"] = np.hstack([accessor(given[f"WEIGHTS_{n}"]) for n in sets])
        targets = [
            MorphTarget(index, names[key], accessor(offsets))
            for index, target in enumerate(spec.get("targets", []))
            for key, offsets in target.items()
            if key in names
        ]
        count = len(arrays["positions"])
        order = accessor(spec["indices"]).ravel() if "indices" in spec else np.arange(count)
        topology, faces = _assemble(checks.choice("mode", spec.get("mode", 4), range(7)), order)
        return Mesh(
            faces=faces, material=material, topology=topology, morph_targets=targets, **arrays
        )

    def _furnish(self, node: Node, spec: Json, meshes: list[Mesh]) -> None:
        document = self.document
        node.parts = [(mesh, mesh.material) for mesh in meshes]
        if meshes:
            node.weights = spec.get("weights", document.get("meshes", spec["mesh"]).get("weights"))
        if "camera" in spec:
            node.camera = _camera(document.get("cameras", spec["camera"]))
        if lamp := extension(spec, "KHR_lights_punctual"):
            lights = extension(document.json, "KHR_lights_punctual").get("lights", [])
            node.light = _light(item(lights, lamp["light"], "light"))
        if instanced := extension(spec, "EXT_mesh_gpu_instancing").get("attributes"):
            parts = [
                document.accessor(instanced[key.upper()]) if key.upper() in instanced else [default]
                for key, default in _AT_REST.items()
            ]
            matrices = compose(*(np.array(part, float) for part in parts))
            node.instances = checks.array("instances", matrices, (None, 4, 4))
        if "skin" in spec:
            node.skin = self._skin(document.get("skins", spec["skin"]))

    def _skin(self, spec: Json) -> Skin:
        if strays := set(spec["joints"]) - self.nodes.keys():
            raise rhi.ParseError(f"its skin's joint, node {min(strays)}, is not in the scene")
        joints = np.array([self.nodes[joint].index for joint in spec["joints"]], int)
        if "inverseBindMatrices" not in spec:
            return Skin(joints, IDENTITY)
        stored = self.document.accessor(spec["inverseBindMatrices"])[: len(joints)]
        matrices = stored.reshape(-1, 4, 4).swapaxes(1, 2)
        return Skin(joints, checks.array("inverseBindMatrices", matrices, (len(joints), 4, 4)))

    def _animation(self, spec: Json) -> Animation:
        channels, rest = [], {}
        for channel in spec["channels"]:
            index, path = channel["target"].get("node"), channel["target"]["path"]
            if index not in self.nodes or path not in WIDTHS:
                continue
            sampler = item(spec["samplers"], channel["sampler"], "sampler")
            times = self.document.accessor(sampler["input"]).ravel()
            values = self.document.accessor(sampler["output"])
            interpolation = sampler.get("interpolation", "LINEAR").lower()
            if path == "weights":
                values = values.reshape(
                    len(times) * (3 if interpolation == "cubicspline" else 1), -1
                )
            node = self.nodes[index].index
            channels.append(Channel(node, path, times, values, interpolation))
            rest[node] = _placement(self.document.get("nodes", index))
        return Animation(channels, str(spec.get("name", "")), rest)


def _check_size(document: Document, nodes: list[Json]) -> None:
    """A small file can use one accessor or mesh many times, so add them up before reading any."""

    def lengths(accessors: Iterable[int]) -> Iterator[int]:
        for index in accessors:
            accessor = document.get("accessors", index)
            with reading(f"accessor {index}"):
                yield int(checks.number("count", accessor["count"], 0, MAX_MODEL_ELEMENTS))

    meshes, placements, elements = {}, 0, 0
    for node in nodes:
        if "mesh" in node:
            parts = meshes[node["mesh"]] = document.get("meshes", node["mesh"])["primitives"]
        else:
            parts = []
        instanced = extension(node, "EXT_mesh_gpu_instancing").get("attributes", {})
        placements += max(len(parts), 1) * max(lengths(instanced.values()), default=1)
    for part in chain.from_iterable(meshes.values()):
        elements += sum(lengths([part["indices"]] if "indices" in part else []))
        for attributes in (part["attributes"], *part.get("targets", [])):
            elements += sum(lengths(attributes.values()))
    checks.at_most("placed meshes", placements, MAX_PLACEMENTS)
    checks.at_most("vertex attributes and indices", elements, MAX_MODEL_ELEMENTS)


def _placement(node: Json) -> dict[str, Any]:
    return {key: node[key] for key in _AT_REST if key in node}


def _assemble(mode: int, order: Array) -> tuple[str, Array]:
    """The points, lines or triangles that a primitive mode makes of vertices in this order."""
    match mode:
        case 0:
            return "points", order
        case 1:
            return "lines", order[: len(order) // 2 * 2]
        case 2:
            return "lines", np.column_stack([order, np.roll(order, -1)])
        case 3:
            return "lines", np.column_stack([order[:-1], order[1:]])
        case 4:
            return "triangles", order[: len(order) // 3 * 3]
    i = np.arange(len(order) - 2)
    corners = (i, i + 1 + i % 2, i + 2 - i % 2) if mode == 5 else (i + 1, i + 2, 0 * i)
    return "triangles", order[np.column_stack(corners)]


def _camera(spec: Json) -> Camera:
    lens = spec[spec["type"]]
    planes = {"near": lens.get("znear"), "far": lens.get("zfar")}
    if spec["type"] == "orthographic":
        return Camera(height=2 * abs(lens["ymag"]), **planes)
    return Camera(fov=math.degrees(lens["yfov"]), **planes)


def _light(spec: Json) -> Light:
    spot = spec.get("spot", {})
    inner, outer = spot.get("innerConeAngle", 0), spot.get("outerConeAngle", math.pi / 4)
    return Light(
        spec["type"],
        color=np.array(spec.get("color", (1, 1, 1)), float),
        intensity=spec.get("intensity", 1),
        range=spec.get("range") or None,
        cone=(math.degrees(min(inner, outer)), math.degrees(outer)),
    )
