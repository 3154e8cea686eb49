"""The lower half of glTF: the GLB container, the JSON, and accessors as arrays."""

import base64
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias
from urllib.parse import unquote, unquote_to_bytes

import numpy as np

import softrhi as rhi
from softrhi.limits import MAX_IMPLIED_ELEMENTS
from softrhi.scene import checks
from softrhi.scene.checks import Array
from softrhi.scene.formats.source import Source, decode_text

Json: TypeAlias = dict[str, Any]

EXTENSIONS = {
    "EXT_mesh_gpu_instancing",
    "EXT_texture_webp",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Say where in the document a fault lies. JSON of the wrong shape is such a fault."""
    try:
        yield
    except KeyError as error:
        raise rhi.ParseError(f"{what} lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        verdict = ":" if isinstance(error, rhi.Error) else " is malformed:"
        raise rhi.ParseError(f"{what}{verdict} {error}") from None


def extension(owner: Json, name: str) -> Any:
    return owner.get("extensions", {}).get(name, {})


def item(items: list[Any], index: object, what: str) -> Any:
    if not isinstance(index, int | float) or index not in range(len(items)):
        raise rhi.ParseError(f"{what} {index!r} does not exist")
    return items[int(index)]


class Document:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._buffers: dict[int, memoryview] = {}
        self._accessors: dict[int, Array] = {}
        binary = source.data.startswith(b"glTF")
        text, self._binary_chunk = _chunks(source.data) if binary else (source.data, None)
        try:
            self.json: Json = json.loads(decode_text(text).rstrip("\0"))
        except (ValueError, RecursionError) as error:
            raise rhi.ParseError(f"it is neither GLB nor whole JSON: {error}") from None
        with reading("the document"):
            version = str(self.json["asset"]["version"])
            lacking = ", ".join(sorted(set(self.json.get("extensionsRequired", [])) - EXTENSIONS))
        if not version.startswith("2"):
            raise rhi.ParseError(f"it is glTF {version}; only glTF 2 is supported")
        if lacking:
            raise rhi.ParseError(f"it requires {lacking}, which is not supported")

    def get(self, kind: str, index: object) -> Any:
        return item(self.json.get(kind, []), index, f"{kind} entry")

    def fetch(self, what: str, uri: str) -> bytes:
        if not uri.startswith("data:"):
            return self.source.read(what, unquote(uri))
        kind, _, payload = uri.partition(",")
        return base64.b64decode(payload) if kind.endswith(";base64") else unquote_to_bytes(payload)

    def view(self, index: int) -> memoryview:
        view = self.get("bufferViews", index)
        start, length = int(view.get("byteOffset", 0)), int(view["byteLength"])
        buffer = self._buffer(view["buffer"])
        if not 0 <= start <= start + length <= len(buffer):
            raise rhi.ParseError(f"buffer view {index} reaches outside its buffer")
        return buffer[start : start + length]

    def accessor(self, index: int) -> Array:
        """(count, components), as floats if it is normalized."""
        if index not in self._accessors:
            accessor = self.get("accessors", index)
            with reading(f"accessor {index}"):
                self._accessors[index] = self._decode(accessor)
        return self._accessors[index]

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self.get("buffers", index)
            if "uri" in buffer or self._binary_chunk is None:
                data = memoryview(self.fetch("buffer", buffer["uri"]))
            else:
                data = self._binary_chunk
            if len(data) < buffer["byteLength"]:
                uri = buffer.get("uri", "data:")
                raise rhi.ParseError(
                    f"buffer {index if uri.startswith('data:') else uri!r} is cut short: "
                    f"{len(data)} of its {buffer['byteLength']} bytes are there"
                )
            self._buffers[index] = data
        return self._buffers[index]

    def _decode(self, accessor: Json) -> Array:
        count = int(accessor["count"])
        width = _WIDTHS[checks.choice("type", accessor["type"], _WIDTHS)]
        dtype = _component(accessor)
        if "bufferView" in accessor:
            values = self._elements(accessor, count, width, dtype)
        else:
            checks.number("a count without a buffer view", count, 0, MAX_IMPLIED_ELEMENTS)
            values = np.zeros((count, width), dtype)
        if sparse := accessor.get("sparse"):
            changes = int(sparse["count"])
            places = self._elements(sparse["indices"], changes, 1, _component(sparse["indices"]))
            rows = checks.indices("sparse", places[:, 0], (None,), count, "elements")
            values = values.copy()
            values[rows] = self._elements(sparse["values"], changes, width, dtype)
        if accessor.get("normalized") and dtype.kind != "f":
            values = np.maximum(values / np.iinfo(dtype).max, -1)
        return values

    def _elements(self, place: Json, count: int, width: int, dtype: np.dtype[Any]) -> Array:
        data, size = self.view(place["bufferView"]), width * dtype.itemsize
        stride = int(self.get("bufferViews", place["bufferView"]).get("byteStride") or size)
        start = int(place.get("byteOffset", 0))
        if min(count, start, stride - size) < 0 or start + (count - 1) * stride + size > len(data):
            raise rhi.ParseError(f"its {count} elements do not fit their buffer view")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))


def _component(owner: Json) -> np.dtype[Any]:
    return np.dtype(
        _COMPONENTS[checks.choice("componentType", owner["componentType"], _COMPONENTS)]
    )


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    """A GLB file's JSON and its binary chunk."""
    if len(data) < 20:
        raise rhi.ParseError("it is cut short inside its header")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise rhi.ParseError(f"it is GLB version {version}; only version 2 is supported")
    if len(data) < length:
        raise rhi.ParseError(f"it is cut short: {len(data)} of its {length} bytes are there")
    chunks: dict[bytes, memoryview] = {}
    offset = 12
    while offset + 8 <= length:
        size, kind = struct.unpack_from("<I4s", data, offset)
        offset += 8 + size
        if offset > length:
            raise rhi.ParseError("a chunk reaches past the end of the file")
        chunks.setdefault(kind, memoryview(data)[offset - size : offset])
    if b"JSON" not in chunks:
        raise rhi.ParseError("it has no JSON chunk")
    return bytes(chunks[b"JSON"]), chunks.get(b"BIN\0")
