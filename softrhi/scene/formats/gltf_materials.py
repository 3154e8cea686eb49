"""glTF materials, textures and samplers. Only the images of materials in use are decoded."""

import math
from collections.abc import Iterable

import numpy as np

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.formats.gltf_document import Document, Json, extension, reading
from softrhi.scene.images import Image, decode_images
from softrhi.scene.material import MAPS, Material, Texture
from softrhi.scene.transforms import sin_cos

_WRAPS = {10497: "repeat", 33071: "clamp-to-edge", 33648: "mirror-repeat"}
# The filter within a level and between levels.
_FILTERS = {
    9728: ("nearest", None),
    9729: ("linear", None),
    9984: ("nearest", "nearest"),
    9985: ("linear", "nearest"),
    9986: ("nearest", "linear"),
    9987: ("linear", "linear"),
}


def read_materials(document: Document, used: Iterable[int | None]) -> dict[int | None, Material]:
    """The materials with these indices."""
    specs = {index: document.get("materials", index) for index in used if index is not None}
    files: dict[int, tuple[str, bytes]] = {}
    for index, spec in specs.items():
        with reading(f"material {index}"):
            for use in _maps(spec).values():
                if (source := _image_index(document, use)) is not None and source not in files:
                    files[source] = _image_file(document, source)
    images = decode_images(files)
    materials: dict[int | None, Material] = {}
    for index, spec in specs.items():
        with reading(f"material {index}"):
            materials[index] = _material(document, spec, images)
    return materials


def uv_sets(material: Json) -> tuple[int, int]:
    """The numbers of the TEXCOORD sets that become `uv` and `uv1` under this material."""
    match sorted({_uv_set(use) for use in _maps(material).values()}):
        case [first, second]:
            return first, second
        case [only] if only > 1:
            return 0, only
        case [] | [_]:
            return 0, 1
        case many:
            raise rhi.ParseError(f"its maps use {len(many)} UV sets; at most 2 are supported")


def _uv_set(use: Json) -> int:
    return int(extension(use, "KHR_texture_transform").get("texCoord", use.get("texCoord", 0)))


def _maps(spec: Json) -> dict[str, Json]:
    pbr = spec.get("pbrMetallicRoughness", {})
    uses = [pbr.get("baseColorTexture"), pbr.get("metallicRoughnessTexture")]
    uses += [spec.get(f"{name}Texture") for name in ("normal", "occlusion", "emissive")]
    return {name: use for name, use in zip(MAPS, uses, strict=True) if use}


def _image_index(document: Document, use: Json) -> int | None:
    texture = document.get("textures", use["index"])
    index: int | None = texture.get("source", extension(texture, "EXT_texture_webp").get("source"))
    return index


def _image_file(document: Document, index: int) -> tuple[str, bytes]:
    image = document.get("images", index)
    name = image.get("name", f"image {index}")
    if "uri" not in image:
        return name, bytes(document.view(image["bufferView"]))
    uri = image["uri"]
    return name if uri.startswith("data:") else uri, document.fetch("texture", uri)


def _material(document: Document, spec: Json, images: dict[int, Image]) -> Material:
    pbr = spec.get("pbrMetallicRoughness", {})
    strength = extension(spec, "KHR_materials_emissive_strength").get("emissiveStrength", 1)
    maps: Json = {
        name: _texture(document, use, images[index], uv_sets(spec).index(_uv_set(use)))
        for name, use in _maps(spec).items()
        if (index := _image_index(document, use)) is not None
    }
    return Material(
        np.array(pbr.get("baseColorFactor", (1, 1, 1)), float),
        metallic=np.clip(pbr.get("metallicFactor", 1), 0, 1),
        roughness=np.clip(pbr.get("roughnessFactor", 1), 0, 1),
        emissive=np.array(spec.get("emissiveFactor", (0, 0, 0)), float) * strength,
        normal_scale=spec.get("normalTexture", {}).get("scale", 1),
        occlusion_strength=np.clip(spec.get("occlusionTexture", {}).get("strength", 1), 0, 1),
        unlit="KHR_materials_unlit" in spec.get("extensions", {}),
        double_sided=bool(spec.get("doubleSided")),
        alpha_mode=spec.get("alphaMode", "OPAQUE").lower(),
        alpha_cutoff=spec.get("alphaCutoff", 0.5),
        name=spec.get("name", ""),
        **maps,
    )


def _texture(document: Document, use: Json, image: Image, uv_set: int) -> Texture:
    texture = document.get("textures", use["index"])
    spec = document.get("samplers", texture["sampler"]) if "sampler" in texture else {}
    magnify, _ = _FILTERS[checks.choice("magFilter", spec.get("magFilter", 9729), _FILTERS)]
    minify, between = _FILTERS[checks.choice("minFilter", spec.get("minFilter", 9987), _FILTERS)]
    u, v = (_WRAPS[checks.choice(key, spec.get(key, 10497), _WRAPS)] for key in ("wrapS", "wrapT"))
    sampler = rhi.SamplerState(
        mag_filter=magnify,
        min_filter=minify,
        mipmap_filter=between,
        address_mode_u=u,
        address_mode_v=v,
    )
    placement = extension(use, "KHR_texture_transform")
    sine, cosine = sin_cos(math.degrees(placement.get("rotation", 0)))
    linear = np.array([[cosine, sine], [-sine, cosine]]) * placement.get("scale", (1, 1))
    return Texture(
        image,
        sampler,
        mipmaps=between is not None,
        uv_set=uv_set,
        transform=np.column_stack([linear, placement.get("offset", (0, 0))]),
    )
