"""Materials, after glTF's metallic-roughness model. All are immutable, so uploads can be kept."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import PIL.Image
from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.scene import checks, colors
from softrhi.scene.images import Image

MAPS = ("color_map", "metallic_roughness_map", "normal_map", "occlusion_map", "emissive_map")
REPEAT = rhi.SamplerState(address_mode="repeat")


class Texture:
    """An image as a material uses it. The 2x3 `transform` maps (u, v, 1) to the place sampled."""

    def __init__(
        self,
        image: "Image | ArrayLike | PIL.Image.Image",
        sampler: rhi.SamplerState = REPEAT,
        *,
        mipmaps: bool = True,
        uv_set: int = 0,
        transform: ArrayLike = ((1, 0, 0), (0, 1, 0)),
    ) -> None:
        self.image = Image.of(image)
        self.sampler = checks.instance("sampler", sampler, rhi.SamplerState)
        self.mipmaps = bool(mipmaps)
        self.uv_set = checks.choice("uv_set", uv_set, (0, 1))
        self.transform = checks.array("a texture's transform", transform, (2, 3))


@dataclass(frozen=True, eq=False)
class Material:
    """How a surface looks. Each map multiplies its factor, with glTF's channels.

    `alpha_mode` is "opaque", "mask" or "blend"; "auto" blends if `color` is translucent or `blend`
    is given. `shader` is a fragment shader that takes a `Surface` and replaces the shading.
    """

    color: Any = (0.6, 0.6, 0.6)
    _: KW_ONLY
    metallic: float = 0.0
    roughness: float = 0.5
    emissive: Any = (0.0, 0.0, 0.0)
    color_map: Texture | None = None
    metallic_roughness_map: Texture | None = None
    normal_map: Texture | None = None
    occlusion_map: Texture | None = None
    emissive_map: Texture | None = None
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    unlit: bool = False
    double_sided: bool = True
    alpha_mode: str = "auto"
    alpha_cutoff: float = 0.5
    blend: rhi.BlendState | str | None = None
    shader: Any = None
    uniforms: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""

    def __post_init__(self) -> None:
        checks.choice("alpha_mode", self.alpha_mode, ("auto", "opaque", "mask", "blend"))
        checked = vars(self)
        for name in ("color", "emissive"):
            checked[name] = colors.rgba(name, checked[name])
        for name in ("metallic", "roughness", "occlusion_strength"):
            checked[name] = checks.number(name, checked[name], 0, 1)
        for name in ("normal_scale", "alpha_cutoff"):
            checked[name] = checks.number(name, checked[name])
        for name in MAPS:
            if not isinstance(checked[name], Texture | None):
                checked[name] = Texture(checked[name])
        if self.blend is not None:
            checked["blend"] = rhi.blend_state(self.blend)

    @property
    def translucent(self) -> bool:
        """Whether the surface merges with what lies behind it."""
        faint = self.alpha_mode == "auto" and self.color[3] < 1
        return bool(faint or self.alpha_mode == "blend" or self.blend is not None)


PLAIN = Material()
WHITE = Material((1.0, 1.0, 1.0))
