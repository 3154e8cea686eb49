"""Small models for the scene tests."""

import base64
import io
import json
import struct

import numpy as np
import PIL.Image

from softrhi.scene import Material, Mesh

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], np.float32)
SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], np.float32)
SQUARE_FACES = [[0, 1, 2], [0, 2, 3]]
SQUARE_UV = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32)
_COMPONENTS = {"b": 5120, "B": 5121, "h": 5122, "H": 5123, "I": 5125, "f": 5126}
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def square(material=None, **attributes):
    return Mesh(SQUARE, SQUARE_FACES, material, uv=SQUARE_UV, **attributes)


def unlit(color=(1.0, 1.0, 1.0), **fields):
    return Material(color, unlit=True, **fields)


def linear(codes):
    values = np.asarray(codes) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def png(pixels):
    PIL.Image.fromarray(np.array(pixels, np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def triangles(scene):
    """The corners of every face in a scene, in its own node's space."""
    meshes = [mesh for node in scene.nodes for mesh, _ in node.parts]
    return np.concatenate([mesh.positions[mesh.faces] for mesh in meshes])


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


class Gltf:
    """A glTF document in the making."""

    def __init__(self, **top):
        self.json, self.data = {"asset": {"version": "2.0"}, **top}, b""

    def add(self, kind, **entry):
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def view(self, data, **fields):
        offset, self.data = len(self.data), self.data + data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=offset, byteLength=len(data), **fields)

    def accessor(self, values, dtype="f4", **fields):
        values = np.array(values, dtype).reshape(len(values), -1)
        return self.add(
            "accessors",
            bufferView=self.view(values.tobytes()),
            componentType=_COMPONENTS[values.dtype.char],
            count=len(values),
            type=_TYPES[values.shape[1]],
            **fields,
        )

    def mesh(self, positions=TRIANGLE, attributes=(), **primitive):
        attributes = {"POSITION": self.accessor(positions), **dict(attributes)}
        return self.add("meshes", primitives=[{"attributes": attributes, **primitive}])

    def square(self, attributes=(), **material):
        return self.mesh(
            SQUARE,
            {"TEXCOORD_0": self.accessor(SQUARE_UV), **dict(attributes)},
            indices=self.accessor(np.ravel(SQUARE_FACES), "u2"),
            material=self.add("materials", **material),
        )

    def texture(self, pixels):
        image = self.add("images", uri=data_uri(png(pixels)))
        sampler = self.add("samplers", magFilter=9728, minFilter=9728)
        return {"index": self.add("textures", source=image, sampler=sampler)}

    def save(self, path):
        buffer = {"byteLength": len(self.data)}
        if path.suffix == ".gltf":
            buffer["uri"] = data_uri(self.data)
        text = json.dumps({"buffers": [buffer], **self.json}).encode()
        if path.suffix == ".glb":
            text += b" " * (-len(text) % 4)
            body = struct.pack("<I4s", len(text), b"JSON") + text
            body += struct.pack("<I4s", len(self.data), b"BIN\0") + self.data
            text = struct.pack("<4sII", b"glTF", 2, len(body) + 12) + body
        path.write_bytes(text)
        return path
