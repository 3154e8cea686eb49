"""Wavefront OBJ. One pass sorts the lines by keyword, and NumPy converts each kind in bulk.

Each `o` is a node, or each `g` in a file without any. Faces keep the file's order in `face_id`,
though a node is split into one mesh for each material.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.scene import checks, colors
from softrhi.scene.checks import Array
from softrhi.scene.formats import mtl
from softrhi.scene.formats.polygons import runs, triangulate
from softrhi.scene.formats.source import Source, decode_text
from softrhi.scene.graph import Scene
from softrhi.scene.material import Material
from softrhi.scene.mesh import CORNERS, Mesh, smooth_normals

_TOPOLOGIES = {"f": "triangles", "l": "lines", "p": "points"}
_SLOTS = {"v": "vertices", "vt": "texture coordinates", "vn": "normals"}
_ABSENT = np.iinfo(np.int64).min


class Statements(NamedTuple):
    """The lines that begin with one keyword: their numbers, and what follows the keyword."""

    lines: list[int]
    texts: list[str]

    def convert(self, what: str, parse: Callable[[list[str]], Array]) -> Array:
        """Parse all at once; after a failure, halve the lines until the bad one is left."""
        try:
            return parse(self.texts)
        except (ValueError, OverflowError):
            if (half := len(self.lines) // 2) > 0:
                Statements(self.lines[:half], self.texts[:half]).convert(what, parse)
                Statements(self.lines[half:], self.texts[half:]).convert(what, parse)
            raise rhi.ParseError(
                f"line {self.lines[0]}: {self.texts[0].strip()[:60]!r} is not {what}"
            ) from None

    def in_force(self, lines: Array, default: str) -> tuple[list[str], Array]:
        """The names that these statements give, and which of them applies at each of `lines`."""
        numbers: dict[str, int] = {}
        names = [default, *(text.strip() or default for text in self.texts)]
        labels = np.array([numbers.setdefault(name, len(numbers)) for name in names])
        return list(numbers), labels[np.searchsorted(self.lines, lines)]


def read(source: Source) -> Scene:
    file = _File(decode_text(source.data))
    materials = {}
    if source.materials and file.statements["usemtl"].lines:
        materials = mtl.read(source, *(file.statements[key].texts for key in ("mtllib", "usemtl")))
    nodes: dict[str, list[Mesh]] = {}
    for keyword in _TOPOLOGIES:
        for name, mesh in file.meshes(keyword, source.name, materials):
            nodes.setdefault(name, []).append(mesh)
    if not nodes:
        nodes[source.name] = [Mesh(file.values["v"], topology="points", vertex_colors=file.colors)]
    scene = Scene()
    for name, meshes in nodes.items():
        scene.add(meshes, name=name)
    return scene


class _File:
    def __init__(self, text: str) -> None:
        keywords = [*_SLOTS, *_TOPOLOGIES, "o", "g", "s", "usemtl", "mtllib"]
        self.statements = found = {keyword: Statements([], []) for keyword in keywords}
        for number, keyword, rest in mtl.statements(text):
            if (kind := found.get(keyword)) is not None:
                kind.lines.append(number)
                kind.texts.append(rest)
            elif keyword == "surf":
                raise rhi.ParseError(f"line {number}: free-form surfaces are not supported")
        self.values = {
            "v": found["v"].convert("three numbers", lambda texts: _numbers(texts, 3)),
            "vt": found["vt"].convert("a texture coordinate", _texture_coordinates),
            "vn": found["vn"].convert("three numbers", _normals),
        }
        self.colors = None
        if any(len(text.split()) >= 6 for text in found["v"].texts[:1] + found["v"].texts[-1:]):
            stored = found["v"].convert("a position and a colour", _positions_and_colors)[:, 3:]
            self.colors = colors.decode_srgb(stored / (255 if stored.max() > 2 else 1))

    def meshes(
        self, keyword: str, default_name: str, materials: dict[str, Material]
    ) -> Iterator[tuple[str, Mesh]]:
        statements, topology = self.statements[keyword], _TOPOLOGIES[keyword]
        if not statements.lines:
            return
        lines = np.array(statements.lines)
        sides = np.array([len(text.split()) for text in statements.texts])
        if sides.min() < CORNERS[topology]:
            raise rhi.ParseError(f"line {lines[sides.argmin()]}: `{keyword}` has too few corners")
        corners = self._resolve(statements.convert("a list of indices", _corners), lines, sides)
        if keyword == "f":
            faces, element = triangulate(self.values["v"], corners[:, 0], sides)
        else:
            element, step = runs(sides - CORNERS[topology] + 1)
            faces = ((np.cumsum(sides) - sides)[element] + step)[:, None] + range(CORNERS[topology])

        naming = self.statements["o" if self.statements["o"].lines else "g"]
        names, node = naming.in_force(lines[element], default_name)
        material_names, material = self.statements["usemtl"].in_force(lines[element], "")
        groups, group = self.statements["s"].in_force(lines[element], "off")
        smoothing = np.where(np.isin(groups, ["off", "0"])[group], -1, group)
        for in_node in _partition(node):
            for face_ids in _partition(material[in_node]):
                chosen = in_node[face_ids]
                look = materials.get(material_names[material[chosen[0]]])
                mesh = self._mesh(corners[faces[chosen]], smoothing[chosen], face_ids, look)
                yield names[node[chosen[0]]], mesh

    def _resolve(self, corners: Array, lines: Array, sides: Array) -> Array:
        """Indices from 0, or -1 for none. A negative one counts back from its own line."""
        element, step = runs(sides)
        absent = corners == _ABSENT
        if (uneven := absent != absent[np.arange(len(step)) - step]).any():
            line = lines[element[uneven.any(axis=1).argmax()]]
            raise rhi.ParseError(f"line {line}: its corners are not alike; is the file cut short?")
        resolved = np.full(corners.shape, -1)
        for slot, (keyword, what) in enumerate(_SLOTS.items()):
            defined, written = self.statements[keyword].lines, corners[:, slot]
            if absent[:, slot].all() or (slot and not defined):
                continue
            before = np.searchsorted(defined, lines)[element]
            index = np.where(written < 0, before + written, written - 1)
            if (wrong := ((index < 0) | (index >= len(defined))) & ~absent[:, slot]).any():
                at = wrong.argmax()
                raise rhi.ParseError(
                    f"line {lines[element[at]]}: index {written[at]} is outside the "
                    f"{len(defined)} {what}"
                )
            resolved[:, slot] = np.where(absent[:, slot], -1, index)
        return resolved

    def _mesh(
        self, corners: Array, smoothing: Array, face_ids: Array, material: Material | None
    ) -> Mesh:
        """`corners` is (faces, corners of a face, slot). Corners that are alike share a vertex."""
        width, positions = corners.shape[1], self.values["v"]
        vertex, uv, normal = corners.reshape(-1, 3).T
        normals, lacking = self.values["vn"], normal < 0
        if width == 3 and lacking.any() and (not lacking.all() or smoothing.max() >= 0):
            # A face outside every smoothing group is a group of its own. So is one that is listed
            # once for each side, as in ShapeNet, since the two normals would cancel.
            _, twins = _distinct(*np.sort(corners[..., 0]).T)
            flat = (smoothing < 0) | (np.bincount(twins)[twins] > 1)
            alone = smoothing.max() + 1 + np.arange(len(smoothing))
            first, shared = _distinct(vertex, np.where(flat, alone, smoothing).repeat(3))
            made = smooth_normals(positions[vertex[first]], shared.reshape(-1, 3))
            given, renumbered = np.unique(normal[~lacking], return_inverse=True)
            normals, normal = np.concatenate([made, normals[given]]), shared
            normal[~lacking] = len(made) + renumbered
        first, faces = _distinct(vertex, uv, normal)
        return Mesh(
            positions[vertex[first]],
            faces,
            material,
            topology=list(CORNERS)[width - 1],
            normals=normals[normal[first]] if normal.min() >= 0 else None,
            uv=self.values["vt"][uv[first]] * (1, -1) + (0, 1) if uv.max() >= 0 else None,
            vertex_colors=None if self.colors is None else self.colors[vertex[first]],
            face_ids=face_ids,
        )


def _numbers(texts: list[str], columns: int) -> Array:
    if not all(texts):
        raise ValueError
    table = np.loadtxt(texts, usecols=range(columns), ndmin=2) if texts else np.empty((0, columns))
    return checks.array("numbers", table, (len(texts), columns))


def _texture_coordinates(texts: list[str]) -> Array:
    return _numbers([text and f"{text} 0" for text in texts], 2)


def _normals(texts: list[str]) -> Array:
    """Exporters write NaN for the normal of a face without area."""
    return _numbers([text.replace("nan", "0") for text in texts], 3)


def _positions_and_colors(texts: list[str]) -> Array:
    return _numbers([f"{text.replace('nan', '0')} 1 1 1" for text in texts], 6)


def _corners(texts: list[str]) -> Array:
    """The v, vt and vn of each `v`, `v/vt`, `v//vn` or `v/vt/vn`."""
    joined = " ".join(texts)
    if "/" not in joined:
        vertices = np.array(joined.split(), np.int64)
        return np.stack([vertices, *np.full((2, len(vertices)), _ABSENT)], axis=-1)
    if re.search(r"(?<!\S)/", joined):
        raise ValueError
    fields = [field for corner in joined.split() for field in f"{corner}//".split("/")[:3]]
    return np.array([int(field) if field else _ABSENT for field in fields], np.int64).reshape(-1, 3)


def _partition(labels: Array) -> list[Array]:
    """The places that hold each label, in order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _distinct(*columns: Array) -> tuple[Array, Array]:
    """One place for each distinct row of these columns, and each row's number among those."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if column.min() < column.max():
            keys = numbers * (column.max() + 2) + column + 1
            numbers = np.unique(keys, return_inverse=True)[1]
    places = np.empty(numbers.max() + 1, np.int64)
    places[numbers] = np.arange(len(numbers))
    return places, numbers
