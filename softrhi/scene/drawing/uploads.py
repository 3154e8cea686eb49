"""The device's copies of scene data. Each is made on first use and dropped with its original."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

import softrhi as rhi
from softrhi.scene.checks import Array
from softrhi.scene.drawing.probe import face_corners
from softrhi.scene.drawing.sky import upload_panorama
from softrhi.scene.drawing.surface import Layout, cutoff
from softrhi.scene.lights import Environment
from softrhi.scene.material import MAPS, Material, Texture
from softrhi.scene.mesh import Mesh

T = TypeVar("T")
_SOLID_ALPHA = 0.5


class Geometry(NamedTuple):
    attributes: dict[str, rhi.Buffer]
    indices: rhi.Buffer | None
    layout: Layout
    origin: Array  # Positions are stored relative to this.


class Uploads:
    def __init__(self, device: rhi.Device) -> None:
        self._device = device
        self.no_texture = device.create_texture(np.zeros((1, 1, 4), np.uint8))
        self._kept: WeakKeyDictionary[object, dict[object, Any]] = WeakKeyDictionary()

    def keep(self, owner: object, key: object, make: Callable[[], T]) -> T:
        """`make()`, once for each `key` in the life of `owner`. It must not refer to `owner`."""
        if (kept := self._kept.get(owner)) is None:
            kept = self._kept[owner] = {}
        if key not in kept:
            kept[key] = make()
        made: T = kept[key]
        return made

    def geometry(self, mesh: Mesh, unshared: bool = False) -> Geometry:
        """With `unshared`, every face has vertices of its own, as the full probe needs."""
        return self.keep(mesh, unshared, lambda: self._geometry(mesh, unshared))

    def material(self, material: Material) -> dict[str, Any]:
        """The uniforms of a material."""
        return self.keep(material, "uniforms", lambda: self._material(material))

    def panorama(self, environment: Environment) -> rhi.Texture:
        return self.keep(environment, "sky", lambda: upload_panorama(self._device, environment.sky))

    def _geometry(self, mesh: Mesh, unshared: bool) -> Geometry:
        # Survey coordinates would lose their detail to float32. Other meshes are left in place, so
        # that neighbours round their shared vertices alike.
        low, high = mesh.box[0], mesh.box[-1]
        origin = low if abs(low).max() > 100 * (high - low).max() else np.zeros(3)
        arrays = {name: a for name in Layout._fields if (a := getattr(mesh, name)) is not None}
        arrays["positions"] = (mesh.positions - origin).astype(np.float32)
        if unshared:
            arrays = {name: a[mesh.faces.ravel()] for name, a in arrays.items()}
            arrays |= face_corners(mesh)
        buffers = {name: self._device.create_buffer(a) for name, a in arrays.items()}
        indices = None if unshared else self._device.create_buffer(mesh.faces.ravel())
        return Geometry(buffers, indices, Layout.of(mesh), origin)

    def _material(self, material: Material) -> dict[str, Any]:
        threshold = cutoff(material)
        uniforms: dict[str, Any] = {
            "base_color": material.color,
            "metallic": material.metallic,
            "roughness": material.roughness,
            "emissive": material.emissive[:3],
            "normal_scale": material.normal_scale,
            "occlusion_strength": material.occlusion_strength,
            "alpha_cutoff": _SOLID_ALPHA if threshold is None else threshold,
        }
        placements = uniforms["placements"] = np.tile(np.eye(3, dtype=np.float32), (5, 1, 1))
        for name, placement in zip(MAPS, placements, strict=True):
            uniforms[name] = self.no_texture
            if (texture := getattr(material, name)) is not None:
                uniforms[name] = self._texture(texture, name in ("color_map", "emissive_map"))
                placement[:2] = texture.transform
        for name, value in material.uniforms.items():
            uniforms[name] = self._texture(value, True) if isinstance(value, Texture) else value
        return uniforms

    def _texture(self, texture: Texture, srgb: bool) -> rhi.Texture:
        format, image = "rgba8unorm-srgb" if srgb else "rgba8unorm", texture.image
        texels = self.keep(
            image,
            (format, texture.mipmaps),
            lambda: self._device.create_texture(image.pixels, format, texture.mipmaps),
        )
        return texels.with_sampler(texture.sampler)
