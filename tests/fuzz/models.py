"""The model readers. Most of what they accept is then drawn."""

import io
import re
import struct

import numpy as np
import PIL.Image

from softrhi import scene
from tests.fuzz.mutations import mutate_bytes, mutate_json, mutate_text, seed
from tests.scene.models import SQUARE, Gltf

PIXELS = np.arange(64, dtype=np.uint8).reshape(4, 4, 4) * 4
PLY_WORDS = ["char", "ushort", "uint", "int64", "double", "list", "face", "s", "t", "alpha"]


def picture(format):
    PIL.Image.fromarray(PIXELS[..., : 3 if format == "JPEG" else 4]).save(
        file := io.BytesIO(), format
    )
    return file.getvalue()


PICTURES = [*map(picture, ["PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "DDS", "TGA"])]


def load(random, path, data=None):
    if data is not None:
        path.write_bytes(data)
    image = mutate_bytes(random, random.choice(PICTURES)) if random.random() < 0.2 else PICTURES[0]
    path.with_name("image.png").write_bytes(image)
    model = scene.load(path, materials=random.random() < 0.9)
    if random.random() < 0.5:
        scene.render(model, size=(9, 7), **({"time": 0.5} if model.animations else {}))


def damaged(random, name, words=()):
    data = mutate_text(random, seed(name), words).encode(random.choice(["utf-8"] * 9 + ["utf-16"]))
    return mutate_bytes(random, data) if random.random() < 0.1 else data


def obj(random, folder):
    files = {name: seed(name).encode() for name in ("model.obj", "model.mtl")}
    files[name] = damaged(random, name := random.choice(list(files)))
    (folder / "model.mtl").write_bytes(files["model.mtl"])
    load(random, folder / "model.obj", files["model.obj"])


def ply(random, folder):
    if random.random() < 0.5:
        return load(random, folder / "model.ply", damaged(random, "model.ply", PLY_WORDS))
    header, end, body = seed("model.ply").partition("end_header\n")
    order, name = random.choice([("<", "binary_little_endian"), (">", "binary_big_endian")])
    values = [float(word) if "." in word else int(word) for word in body.split()]
    data = struct.pack(order + "6f3B" * 5 + "B3iB6f B5iB10f 2i 9i", *values)
    header = header.replace("ascii", name)
    header = re.sub(r"(?s)element face.*", "", header) if random.random() < 0.2 else header
    if random.random() < 0.5:
        header = mutate_text(random, header, PLY_WORDS)
    else:
        data = mutate_bytes(random, data)
    return load(random, folder / "model.ply", (header + end).encode() + data)


def stl(random, folder):
    facets = b"".join(bytes(12) + SQUARE[n : n + 3].tobytes() + b"\x1f\x80" for n in range(2))
    binary = random.choice([b"solid", b"COLOR=abcd"]).ljust(80) + struct.pack("<I", 2) + facets
    choices = [damaged(random, "model.stl"), mutate_bytes(random, binary)]
    load(random, folder / "model.stl", random.choice(choices))


def everything():
    """A glTF document with one of each thing that is read."""
    model = Gltf(scene=0, scenes=[{"nodes": [0, 3, 4]}])
    accessor, add = model.accessor, model.add
    image = {"index": add("textures", source=add("images", uri="image.png"))}
    placement = {"offset": [0.5, 0], "rotation": 1, "scale": [2, 2], "texCoord": 0}
    placed = model.texture(PIXELS) | {"extensions": {"KHR_texture_transform": placement}}
    sparse = {
        "count": 1,
        "indices": {"bufferView": model.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": model.view(SQUARE[0].tobytes(), byteStride=12), "byteOffset": 0},
    }
    offsets = add("accessors", componentType=5126, count=4, type="VEC3", sparse=sparse)
    square = model.square(
        {
            "NORMAL": accessor([(0, 0, 1)] * 4),
            "TANGENT": accessor([(1, 0, 0, 1)] * 4),
            "COLOR_0": accessor(PIXELS[0], "u1", normalized=True),
            "JOINTS_0": accessor([(0, 1, 0, 0)] * 4, "u1"),
            "WEIGHTS_0": accessor([(0.5, 0.5, 0, 0)] * 4),
        },
        pbrMetallicRoughness={"baseColorTexture": placed, "baseColorFactor": [1, 1, 1, 0.5]},
        normalTexture=image | {"scale": 1},
        emissiveFactor=[0.5, 0, 0],
        extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 2}},
        alphaMode="BLEND",
        alphaCutoff=0.5,
        name="square",
    )
    model.json["meshes"][square]["primitives"][0]["targets"] = [{"POSITION": offsets}]
    skin = add("skins", joints=[1, 2], inverseBindMatrices=accessor([np.eye(4)] * 2))
    lamp = {"type": "spot", "color": [1, 1, 1], "intensity": 9, "range": 20}
    lamp["spot"] = {"innerConeAngle": 0.1, "outerConeAngle": 0.5}
    model.json["extensions"] = {"KHR_lights_punctual": {"lights": [lamp]}}
    camera = add("cameras", type="perspective", perspective={"yfov": 1, "znear": 0.1, "zfar": 99})
    instances = {"attributes": {"TRANSLATION": accessor(SQUARE), "SCALE": accessor(SQUARE + 2)}}
    add("nodes", mesh=square, skin=skin, weights=[0.5], children=[1], name="root")
    add("nodes", rotation=[0, 0, 0, 1], scale=[1, 2, 1], children=[2])
    add("nodes", matrix=np.eye(4).ravel().tolist())
    add("nodes", mesh=model.mesh(mode=5), extensions={"EXT_mesh_gpu_instancing": instances})
    lit = {"KHR_lights_punctual": {"light": 0}}
    add("nodes", camera=camera, translation=[0, 0, 5], extensions=lit)
    keys = [("rotation", np.eye(4)[:2], "LINEAR"), ("weights", range(6), "CUBICSPLINE")]
    add(
        "animations",
        channels=[{"sampler": n, "target": {"node": 1 - n, "path": keys[n][0]}} for n in range(2)],
        samplers=[
            {"input": accessor([0, 1]), "output": accessor(values), "interpolation": how}
            for _, values, how in keys
        ],
    )
    return model


EVERYTHING = everything()


def gltf(random, folder):
    model, path = Gltf(), folder / random.choice(["model.gltf", "model.glb"])
    model.json, model.data = EVERYTHING.json, EVERYTHING.data
    match random.choice(["json"] * 6 + ["buffer", "buffer", "file"]):
        case "json":
            model.json = mutate_json(random, model.json)
        case "buffer":
            model.data = mutate_bytes(random, model.data)
        case "file":
            return load(random, path, mutate_bytes(random, model.save(path).read_bytes()))
    return load(random, model.save(path))
