"""PLY meshes and point clouds, binary or text.

A text body is read as one array of doubles, which makes it a binary body whose every type is
`double`, so one reader serves both.
"""

import re
import struct
from typing import Any, NamedTuple

import numpy as np

import softrhi as rhi
from softrhi.scene import checks, colors
from softrhi.scene.checks import Array
from softrhi.scene.formats.polygons import runs, strip_triangles, triangulate
from softrhi.scene.formats.source import Source, decode_text
from softrhi.scene.graph import Scene
from softrhi.scene.images import decode_image
from softrhi.scene.material import Material, Texture
from softrhi.scene.mesh import Mesh

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    name: code
    for code, names in {
        "b": "char int8",
        "B": "uchar uint8",
        "h": "short int16",
        "H": "ushort uint16",
        "i": "int int32",
        "I": "uint uint32",
        "q": "int64",
        "Q": "uint64",
        "f": "float float32",
        "d": "double float64",
    }.items()
    for name in names.split()
}


class Property(NamedTuple):
    name: str
    type: str
    length_type: str | None  # Set for a list.


class Element(NamedTuple):
    name: str
    rows: int
    properties: list[Property]


class Table(NamedTuple):
    """An element's values by property. A list's are laid end to end, and have `lengths`."""

    columns: dict[str, Array]
    lengths: dict[str, Array]

    def stack(self, *spellings: str) -> Array | None:
        """The first of these sets of properties that is all there, as columns of one array."""
        for names in map(str.split, spellings):
            if all(name in self.columns and name not in self.lengths for name in names):
                return np.stack([self.columns[name] for name in names], axis=-1)
        return None

    def vertex_lists(self, what: str) -> tuple[Array, Array]:
        """The vertices of each row, end to end, and how many each row has."""
        if not (names := self.lengths.keys() & {"vertex_indices", "vertex_index"}):
            raise rhi.ParseError(f"its {what} have no `vertex_indices`")
        return self.columns[min(names)], self.lengths[min(names)]

    def colors(self) -> Array | None:
        stored = self.stack(
            "red green blue alpha",
            "red green blue",
            "r g b",
            "diffuse_red diffuse_green diffuse_blue",
        )
        if stored is None or stored.dtype == np.uint8:
            return stored
        bytelike = stored.max(initial=0) > 1 or stored.dtype.kind != "f"
        return colors.decode_srgb(stored / (65535 if stored.dtype.char == "H" else 255**bytelike))


def read(source: Source) -> Scene:
    data = source.data
    if not (end := re.search(rb"end_header[ \t]*(\r\n|\n|\r|$)", data)):
        data = decode_text(data).encode()
        if not (end := re.search(rb"end_header\s", data)):
            raise rhi.ParseError("it has no `end_header`: it is cut short, or is no PLY file")
    header = decode_text(data[: end.start()])
    encoding, elements = _header(header)
    body = _Body(data[end.end() :], encoding)
    tables = {element.name: body.table(element) for element in elements}
    if body.text and body.offset < len(body.data):
        raise rhi.ParseError("its rows do not match its header: values are left over")
    material = None
    if source.materials and (named := re.search(r"(?i)comment +TextureFile +(.*\S)", header)):
        image = decode_image(named[1], source.read("texture", named[1]))
        material = Material((1, 1, 1), color_map=Texture(image))
    scene = Scene()
    scene.add(_mesh(tables, material), name=source.name)
    return scene


def _header(text: str) -> tuple[str, list[Element]]:
    encoding, elements = None, []
    for number, line in enumerate(text.splitlines(), 1):
        match line.lower().split():
            case ["format", name, _] if name in _ORDERS:
                encoding = name
            case ["element", name, rows] if rows.isdecimal() and len(rows) < 19:
                elements.append(Element(name, int(rows), []))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(Property(name, _TYPES[kind], None))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= {
                *_TYPES
            }:
                elements[-1].properties.append(Property(name, _TYPES[kind], _TYPES[length]))
            case [
                "format" | "element" | "property",
                *_,
            ]:  # Other lines are comments, marked or not.
                raise rhi.ParseError(f"line {number} is not PLY: {line[:60]!r}")
    if encoding is None:
        raise rhi.ParseError("its header has no `format` line")
    return encoding, elements


class _Body:
    def __init__(self, data: bytes, encoding: str) -> None:
        self.text, self.order, self.offset = encoding == "ascii", _ORDERS[encoding], 0
        try:
            self.data = np.array(data.split(), np.float64).tobytes() if self.text else data
        except ValueError as error:
            raise rhi.ParseError(f"a value is malformed: {str(error)[:80]}") from None

    def table(self, element: Element) -> Table:
        if not element.rows or not element.properties:
            return Table({}, {})
        try:
            table = self._alike_rows(element) or self._each_row(element)
        except struct.error:
            raise rhi.ParseError(
                f"it is cut short inside its {element.rows} `{element.name}` elements"
            ) from None
        for name, kind, _ in element.properties:
            if self.text and kind not in "fd":
                with np.errstate(invalid="ignore"):
                    whole = table.columns[name].astype(kind)
                if (wrong := table.columns[name][whole != table.columns[name]]).size:
                    raise rhi.ParseError(
                        f"its rows do not match its header: {wrong[0]:g} does not fit `{name}`"
                    )
                table.columns[name] = whole
        return table

    def _code(self, kind: str) -> str:
        return "d" if self.text else kind

    def _take(self, kind: str, count: float = 1) -> tuple[Any, ...]:
        if not 0 <= count <= len(self.data):
            raise struct.error
        layout = f"{self.order}{int(count)}{self._code(kind)}"
        values = struct.unpack_from(layout, self.data, self.offset)
        self.offset += struct.calcsize(layout)
        return values

    def _row(self, element: Element) -> list[tuple[Any, ...]]:
        return [
            self._take(kind, self._take(length)[0] if length else 1)
            for _, kind, length in element.properties
        ]

    def _alike_rows(self, element: Element) -> Table | None:
        """All rows at once, if every list is as long as it is in the first row."""
        start = self.offset
        first, self.offset = self._row(element), start
        fields: list[tuple[Any, ...]] = []
        for index, (_, kind, length) in enumerate(element.properties):
            fields += [(f"length{index}", self.order + self._code(length))] if length else []
            fields += [(f"values{index}", self.order + self._code(kind), (len(first[index]),))]
        layout = np.dtype(fields)
        if start + element.rows * layout.itemsize > len(self.data):
            if len(fields) == len(element.properties):
                raise struct.error
            return None
        rows, table = np.frombuffer(self.data, layout, element.rows, start), Table({}, {})
        for index, (name, _, length) in enumerate(element.properties):
            table.columns[name] = rows[f"values{index}"].ravel()
            if length:
                if (rows[f"length{index}"] != len(first[index])).any():
                    return None
                table.lengths[name] = np.full(element.rows, len(first[index]))
        self.offset += rows.nbytes
        return table

    def _each_row(self, element: Element) -> Table:
        rows, table = [self._row(element) for _ in range(element.rows)], Table({}, {})
        for index, (name, kind, length) in enumerate(element.properties):
            values = [value for row in rows for value in row[index]]
            table.columns[name] = np.array(values, self._code(kind))
            if length:
                table.lengths[name] = np.array([len(row[index]) for row in rows])
        return table


def _mesh(tables: dict[str, Table], material: Material | None) -> Mesh:
    vertex, face, strips, edge = (
        tables.get(name, Table({}, {})) for name in ("vertex", "face", "tristrips", "edge")
    )
    if (positions := vertex.stack("x y z")) is None:
        raise rhi.ParseError("it has no vertices with x, y and z")
    if (normals := vertex.stack("nx ny nz")) is not None:
        normals = np.nan_to_num(normals)  # Tools write NaN where they found no normal.
    attributes: dict[str, Any] = {
        "positions": positions,
        "normals": normals if normals is not None and normals.any() else None,
        "uv": vertex.stack("s t", "u v", "texture_u texture_v"),
        "vertex_colors": vertex.colors(),
    }

    def select(chosen: Any) -> dict[str, Any]:
        return {name: None if a is None else a[chosen] for name, a in attributes.items()}

    topology, faces = "triangles", None
    if face.columns:
        listed, sides = face.vertex_lists("faces")
        corners = checks.indices("faces", listed, (None,), len(positions), "vertices")
        if sides.min() < 3:
            raise rhi.ParseError(f"face {sides.argmin()} has only {sides.min()} corners")
        faces, _ = triangulate(positions, corners, sides)
        tints = face.colors() if attributes["vertex_colors"] is None else None
        mapped = np.array_equal(face.lengths.get("texcoord", 0), 2 * sides)
        if tints is None and not mapped:
            faces = corners[faces]
        else:  # Values that belong to a face need vertices of its own.
            attributes = select(corners)
            attributes |= {"uv": face.columns["texcoord"].reshape(-1, 2)} if mapped else {}
            attributes |= {} if tints is None else {"vertex_colors": tints[runs(sides)[0]]}
    elif strips.columns:
        listed, lengths = strips.vertex_lists("strips")
        indices = checks.array("strips", listed, (None,), np.int64)
        faces = strip_triangles(np.insert(indices, np.cumsum(lengths), -1))
    elif (faces := edge.stack("vertex1 vertex2")) is not None:
        topology = "lines"
    else:  # Scanners write NaN where they saw nothing.
        topology, attributes = "points", select(np.isfinite(positions).all(axis=1))
        if attributes["normals"] is not None and not attributes["normals"].any(axis=1).all():
            attributes["normals"] = None
    if attributes["uv"] is not None:
        attributes["uv"] = attributes["uv"] * (1, -1) + (0, 1)
    return Mesh(faces=faces, material=material, topology=topology, **attributes)
