"""STL, binary or text. Its stored normals are often wrong, so the winding decides. Z is up."""

import re

import numpy as np

import softrhi as rhi
from softrhi.scene.checks import Array
from softrhi.scene.formats.source import Source, decode_text
from softrhi.scene.graph import Scene
from softrhi.scene.mesh import Mesh

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(source: Source) -> Scene:
    data = source.data
    # Binary files may begin with "solid" too, but text has no control characters.
    opening = decode_text(data[:1024])
    is_text = opening.lstrip().lower().startswith("solid") and not re.search("[\0-\b]", opening)
    scene = Scene(up=(0, 0, 1))
    if is_text:
        mesh = Mesh(_text(decode_text(data)))
    else:
        facets = _facets(data)
        tints = _colors(data[:_HEADER_BYTES], facets["attribute"]) if source.materials else None
        mesh = Mesh(facets["corners"].reshape(-1, 3), vertex_colors=tints)
    scene.add(mesh, name=source.name)
    return scene


def _facets(data: bytes) -> Array:
    if len(data) < _HEADER_BYTES:
        raise rhi.ParseError("it is cut short inside its header, or is no STL file")
    promised = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    present = (len(data) - _HEADER_BYTES) // _FACET.itemsize
    if present < promised:
        raise rhi.ParseError(f"it is cut short: {present} of its {promised} triangles are there")
    return np.frombuffer(data, _FACET, promised, _HEADER_BYTES)


def _colors(header: bytes, attributes: Array) -> Array | None:
    """Each corner's sRGB bytes. There are two customs, both with five bits a channel."""
    flagged = attributes >= 0x8000
    rgb: Array = ((attributes[:, None] >> [0, 5, 10] & 31) * 255 + 15) // 31
    if part := re.search(rb"(?s)COLOR=(...)", header):
        # Materialise: the flag chooses the part's colour. So does a field that was left at zero.
        rgb[flagged | (attributes == 0)] = list(part[1])
    elif flagged.all():
        rgb = rgb[:, ::-1]  # VisCAM: the flag marks a colour, and blue comes first.
    else:
        return None
    return rgb.astype(np.uint8).repeat(3, axis=0)


def _text(text: str) -> Array:
    text = text.lower()
    if text.rfind("endsolid") < max(text.rfind("endfacet"), 0):
        raise rhi.ParseError("it is cut short: there is no `endsolid` after the last facet")
    facets = re.sub(r"solid[^\r\n]*", "", text)
    corners = re.findall(r"vertex\s+(\S+)\s+(\S+)\s+(\S+)", facets)
    if len(corners) != 3 * facets.count("endfacet"):
        raise rhi.ParseError("a facet does not have three vertices")
    try:
        return np.array(corners, np.float64).reshape(-1, 3)
    except ValueError as error:
        raise rhi.ParseError(f"a vertex is malformed: {error}") from None
