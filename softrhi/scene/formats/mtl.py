"""Wavefront MTL, mapped to metallic-roughness as Blender maps it: colours are linear."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

import softrhi as rhi
from softrhi.scene.checks import Array
from softrhi.scene.formats.source import Source, decode_text
from softrhi.scene.images import Image, decode_images
from softrhi.scene.material import REPEAT, Material, Texture

_MAPS = ("map_kd", "map_d", "map_ke", "norm")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OPTION = re.compile(
    rf"-(o|s|t|mm|bm|boost|texres)((?:\s+{_NUMBER}){{1,3}})\s+"
    r"|-(blendu|blendv|cc|clamp|imfchan|type|colorspace)\s+(\S+)\s+"
)


class _Definition(NamedTuple):
    folder: Path
    values: dict[str, str]


def statements(text: str) -> Iterator[tuple[int, str, str]]:
    """The line number, keyword and remainder of each line of an OBJ or MTL file."""
    pending = ""
    for number, line in enumerate(text.splitlines(), 1):
        if "#" in line:  # A name may hold a "#", as in "Material #25".
            named = line.lstrip().lower().startswith(("usemtl", "newmtl", "mtllib", "map_", "o "))
            line = line if named else line.partition("#")[0]
        if line.endswith("\\"):
            pending += f"{line[:-1]} "
        elif words := (pending + line).split(None, 1):
            pending = ""
            yield number, words[0].lower(), words[1] if len(words) > 1 else ""


def read(source: Source, libraries: list[str], used: list[str]) -> dict[str, Material]:
    """The materials among `used` that the `mtllib` lines define."""
    definitions: dict[str, _Definition] = {}
    for line in dict.fromkeys(libraries):
        # One line may list several files, and a file's name may hold spaces.
        for library in re.split(r"(?i)(?<=\.mtl)\s+(?=[^#\s])", line.split(" # ")[0].strip()):
            try:
                path = source.find("material library", library.strip('"'))
            except rhi.FileError as error:
                hint = "materials=False or --no-materials draws the model without it"
                raise rhi.FileError(f"{error}; {hint}") from None
            if not (data := path.read_bytes()):
                raise rhi.ParseError(f"material library {library!r} is empty")
            values: dict[str, str] = {}
            for _, keyword, rest in statements(decode_text(data)):
                if keyword == "newmtl":
                    definitions[rest.strip()] = _Definition(path.parent, values := {})
                else:
                    values[keyword] = rest.strip()
    wanted = {name: definitions[name] for name in map(str.strip, used) if name in definitions}
    files = {
        (folder, name): (name, source.read("texture", name, folder))
        for folder, name in dict.fromkeys(
            (folder, _map(values[key])[0])
            for folder, values in wanted.values()
            for key in _MAPS
            if values.get(key)
        )
    }
    images = decode_images(files)
    return {name: _material(name, definition, images) for name, definition in wanted.items()}


def _map(text: str) -> tuple[str, dict[str, list[str]]]:
    """The file name and the options of a texture statement."""
    options = {}
    while option := _OPTION.match(text):
        options[option[1] or option[3]] = (option[2] or option[4]).split()
        text = text[option.end() :]
    return text.split(" # ")[0].strip(' "'), options


def _material(
    name: str, definition: _Definition, images: dict[tuple[Path, str], Image]
) -> Material:
    folder, values = definition

    def numbers(key: str, *default: float) -> Array:
        try:
            words = values.get(key, "").removeprefix("-halo").split()
            given = [float(word) for word in words[:3]] or default
            return np.broadcast_to(given if len(default) > 1 else given[0], len(default))
        except ValueError:
            raise rhi.ParseError(f"material {name!r}: `{key} {values[key]}` is malformed") from None

    def fraction(key: str, default: float) -> float:
        return float(np.clip(numbers(key, default)[0], 0, 1))

    def texture(key: str) -> Texture | None:
        if not values.get(key):
            return None
        file, options = _map(values[key])
        scale_u, scale_v, *_ = map(float, [*options.get("s", []), "1", "1"])
        u, v, *_ = map(float, [*options.get("o", []), "0", "0"])
        sampler = rhi.SamplerState() if options.get("clamp") == ["on"] else REPEAT
        flipped = [[scale_u, 0, u], [0, scale_v, 1 - scale_v - v]]  # OBJ's v points up.
        return Texture(images[folder, file], sampler, transform=flipped)

    color_map, emissive_map = _with_opacity(texture("map_kd"), texture("map_d")), texture("map_ke")
    color, emissive = numbers("kd", 0.6, 0.6, 0.6), numbers("ke", 0, 0, 0)
    # A map multiplies its colour, but exporters leave the colour black or out when there is a map.
    if values.get("map_kd") and not ("kd" in values and color.any()):
        color = np.ones(3)
    if emissive_map and not emissive.any():
        emissive = np.ones(3)
    shininess = min(max(numbers("ns", 250)[0] / 1000, 0), 1)
    see_through = color_map is not None and color_map.image.pixels[..., 3].min() < 255
    # Tr is 1 - d, but MeshLab and others write `Tr 1` for an opaque surface.
    opacity = fraction("d", 1 - fraction("tr", 0) or 1)
    return Material(
        (*color, opacity),
        metallic=fraction("pm", 0),
        roughness=fraction("pr", 1 - math.sqrt(shininess)),
        emissive=emissive.astype(float),
        color_map=color_map,
        emissive_map=emissive_map,
        normal_map=texture("norm"),
        alpha_mode="blend" if see_through else "auto",
        name=name,
    )


def _with_opacity(color: Texture | None, opacity: Texture | None) -> Texture | None:
    """One texture with the colour of the first, and the second's alpha or else its grey."""
    if opacity is None:
        return color
    mask = opacity.image.pixels
    alpha = PIL.Image.fromarray(mask[..., 3 if mask[..., 3].min() < 255 else 0])
    if color is None:
        picture = PIL.Image.new("RGBA", alpha.size, "white")
    else:
        picture = PIL.Image.fromarray(color.image.pixels.copy())
    picture.putalpha(alpha.resize(picture.size))
    placed = color or opacity
    return Texture(picture, placed.sampler, transform=placed.transform)
