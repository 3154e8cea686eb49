"""The built-in scene: a glass planet under two translucent textures, above a row of blend states.

Land, clouds, rings and air overlap and cut through one another, so it is also a picture of exact
transparency. Every texture is made here from seeded noise.
"""

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

import softrhi as rhi
from softrhi.scene import transforms
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.drawing.surface import Surface
from softrhi.scene.graph import Scene
from softrhi.scene.lights import Light
from softrhi.scene.material import Material, Texture
from softrhi.scene.mesh import Mesh
from softrhi.scene.transforms import quaternion, sin_cos, transform
from softrhi.shader import dot, fragment, length, mix, normalize, saturate, smoothstep, vec3, vec4

_SUN = (-0.68, 0.42, 0.6)
_CLAMP = rhi.SamplerState()
_BLENDS = {
    "alpha": "alpha",
    "additive": "Blend SrcAlpha One, Zero One",
    "screen": "Blend OneMinusDstColor One, Zero One",
    "multiply": "multiply",
    "subtract": "BlendOp RevSub Blend SrcAlpha One, Zero One",
    "max": "TStaticBlendState<CW_RGB, BO_Max, BF_One, BF_One>",
}


def showcase() -> Scene:
    scene = Scene(Camera.look_at((0, 0, 12), fov=20))
    scene.add(
        Light(direction=np.negative(_SUN), color=(1.0, 0.95, 0.88), intensity=3.4), name="sun"
    )
    _add_space(scene)
    _add_planet(scene)
    for index, (name, blend) in enumerate(_BLENDS.items()):
        _add_swatch(scene, name, blend, 0.86 * (index - (len(_BLENDS) - 1) / 2))
    return scene


@fragment
def _nebula(v: Surface) -> vec4:
    violet = saturate(1.0 - length(v.world - vec3(-2.6, 2.2, -4.0)) / 5.5)
    teal = saturate(1.0 - length(v.world - vec3(3.2, -0.6, -4.0)) / 4.5)
    glow = vec3(0.045, 0.014, 0.085) * violet * violet + vec3(0.0, 0.035, 0.06) * teal * teal
    return vec4(vec3(0.002, 0.003, 0.009) + glow, 1.0)


@fragment
def _air(v: Surface) -> vec4:
    """Thickest at the planet's limb, and brightest towards the sun."""
    normal = normalize(v.normal)
    facing = saturate(dot(normal, normalize(v.view)))
    rising, falling = saturate(facing / 0.46), saturate((1.0 - facing) / 0.54)
    thickness = rising * rising * rising * falling * falling * falling
    day = smoothstep(-0.7, 0.7, dot(normal, vec3(_SUN)))
    return vec4(mix(vec3(0.1, 0.04, 0.25), vec3(0.12, 0.42, 0.95), day) * thickness, 0.0)


def _add_space(scene: Scene) -> None:
    backdrop = transform((0, 0, -4), scale=40)
    scene.add(_card(Material(shader=_nebula)), backdrop, name="space")
    random = np.random.default_rng(2).random((1000, 4))
    places = (random[:, :3] - 0.5) * (16, 4.6, 0) + (0, 0.9, -3.9)
    brightness = np.square(np.square(random[:, 3:]))
    stars = transforms.compose(
        places, np.array([0.0, 0, 0, 1]), 0.004 + 0.009 * brightness * [1, 1, 1]
    )
    scene.add(_disc(Material((0.7, 0.75, 0.9), unlit=True), 8), name="stars", instances=stars)


def _add_planet(scene: Scene) -> None:
    tilt = transforms.multiply(
        transform((0, 0.52, 0), quaternion((0, 0, 1), 14), 1.2),
        transform(rotation=quaternion((1, 0, 0), 17)),
    )
    planet = scene.add(matrix=tilt, name="planet")
    latitude = abs(np.linspace(-1, 1, 512))[:, None]
    height = _noise(5, 7) + 0.55 * np.square(np.square(np.square(latitude)))
    land = _ramp(
        height,
        (-0.5, (8, 50, 150, 110)),
        (-0.06, (14, 110, 200, 140)),
        (0.035, (50, 205, 215, 200)),
        (0.045, (232, 214, 160, 255)),
        (0.075, (84, 160, 78, 255)),
        (0.2, (30, 104, 66, 255)),
        (0.33, (150, 130, 92, 255)),
        (0.46, (250, 250, 255, 255)),
    )
    gloss = _ramp(height, (0.035, (0, 85, 0, 255)), (0.045, (0, 230, 0, 255)))
    vapor = _noise(11, 12)
    swirl = (np.arange(1024) + 90 * _noise(3, 4, 3)).astype(int) % 1024
    clouds = _ramp(
        np.take_along_axis(vapor, swirl, axis=1),
        (0.04, (255, 255, 255, 0)),
        (0.36, (255, 255, 255, 235)),
    )
    layers = {
        "land and sea": (1.0, _glass(land, metallic_roughness_map=Texture(gloss))),
        "clouds": (1.025, _glass(clouds)),
        "air": (1.125, Material((0, 0, 0, 0), shader=_air, blend="additive", double_sided=False)),
    }
    for name, (radius, material) in layers.items():
        scene.add(_sphere(material), transform(scale=radius), name=name, parent=planet)

    bands = _noise(8, 24)[:1]
    fade = np.interp(
        np.linspace(0, 1, 1024), (0, 0.15, 0.58, 0.62, 0.66, 0.9, 1), (0, 1, 1, 0, 1, 0.6, 0)
    )
    dust = _ramp(
        bands, (-0.3, (215, 130, 150, 40)), (0, (255, 190, 140, 120)), (0.3, (255, 236, 205, 215))
    )
    dust[..., 3] = dust[..., 3] * fade
    rings = Material((1, 1, 1), color_map=Texture(dust, _CLAMP), unlit=True, alpha_mode="blend")
    u, ring = np.array([0.0, 1.0]), _circle(192)[:, None]
    flat = ring[..., [0, 2, 1]] * (1.32 + 0.7 * u)[:, None]
    uv = np.broadcast_to(np.stack([u, u], axis=-1), (193, 2, 2))
    scene.add(_grid(flat, uv, rings), name="rings", parent=planet)


def _add_swatch(scene: Scene, name: str, blend: str, x: float) -> None:
    """Three discs under one blend state, on a tile that runs from dark to light."""
    swatch = scene.add(matrix=transform((x, -1.38, 0), scale=0.36), name=name)
    tile = _ramp(
        np.linspace(0, 1, 256)[:, None].repeat(256, 1),
        (0, (36, 40, 66, 255)),
        (1, (226, 228, 240, 255)),
    )
    corner = (abs(np.linspace(-1, 1, 256)) - 0.75).clip(0) / 0.25
    tile[..., 3] = 255 * (24 * (1 - np.sqrt(corner * corner + np.square(corner)[:, None]))).clip(
        0, 1
    )
    label = PIL.Image.new("RGBA", (320, 80), (205, 212, 235, 0))
    font = PIL.ImageFont.load_default(54)
    PIL.ImageDraw.Draw(label).text((160, 40), name, (205, 212, 235), font, anchor="mm")
    for image, matrix in (
        (tile, transform()),
        (label, transform((0, -1.38, 0), scale=(1.1, 0.275, 1))),
    ):
        material = Material(
            (1, 1, 1), color_map=Texture(image, _CLAMP), unlit=True, alpha_mode="blend"
        )
        scene.add(_card(material), matrix, parent=swatch)
    inks = (0.95, 0.06, 0.12, 0.7), (0.06, 0.8, 0.16, 0.7), (0.06, 0.2, 0.98, 0.7)
    for index, ink in enumerate(inks):
        sine, cosine = sin_cos(120 * index)
        place = transform((0.34 * sine, 0.34 * cosine - 0.07, 0.002 * (index + 1)), scale=0.5)
        scene.add(_disc(Material(ink, unlit=True, blend=blend), 64), place, parent=swatch)


def _glass(image: Array, **maps: Texture) -> Material:
    return Material((1, 1, 1), roughness=1, color_map=Texture(image), alpha_mode="blend", **maps)  # type: ignore[arg-type]


def _noise(seed: int, cells: int, octaves: int = 6) -> Array:
    """Fractal noise of about -0.5 to 0.5, 512x1024, that wraps from right to left."""
    random, total = np.random.default_rng(seed), np.zeros((512, 1024), np.float32)
    for octave in range(octaves):
        columns = cells << octave
        values = random.random((columns * 3 // 4, columns), np.float32) - 0.5
        lattice = PIL.Image.fromarray(np.pad(values, ((0, 0), (2, 2)), "wrap"))
        box = (2, 0, columns + 2, len(values))
        total += np.asarray(lattice.resize((1024, 512), PIL.Image.Resampling.BICUBIC, box)) * (
            0.7 / (1 + 0.8 * ((1 << octave) - 1))
        )
    return total


def _ramp(values: Array, *stops: tuple[float, tuple[int, int, int, int]]) -> Array:
    places, colors = zip(*stops, strict=True)
    channels = [np.interp(values, places, channel) for channel in zip(*colors, strict=True)]
    return np.stack(channels, axis=-1).round().astype(np.uint8)


def _circle(steps: int) -> Array:
    return np.array([(*sin_cos(360 * step / steps), 0) for step in range(steps + 1)])


def _grid(positions: Array, uv: Array, material: Material, normals: Array | None = None) -> Mesh:
    index = np.arange(uv.size // 2).reshape(uv.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).ravel()
    return Mesh(positions.reshape(-1, 3), faces, material, uv=uv.reshape(-1, 2), normals=normals)


def _card(material: Material) -> Mesh:
    uv = np.stack(np.meshgrid([0.0, 1.0], [0.0, 1.0]), axis=-1)
    return _grid(np.dstack([uv * (2, -2) - (1, -1), np.zeros((2, 2))]), uv, material)


def _disc(material: Material, steps: int) -> Mesh:
    return Mesh(_circle(steps), [(0, i + 1, i) for i in range(1, steps - 1)], material)


def _sphere(material: Material) -> Mesh:
    sines, cosines, _ = _circle(96).T
    ring, height = sines[:49, None], cosines[:49, None]
    points = np.stack(np.broadcast_arrays(-ring * sines, height, -ring * cosines), axis=-1)
    uv = np.stack(np.meshgrid(np.linspace(0, 1, 97), np.linspace(0, 1, 49)), axis=-1)
    return _grid(points, uv, material, points.reshape(-1, 3))
