"""`softrhi.bench.shaders` for the peers, in the expressions that GLSL and WGSL have in common.

Each driver supplies `color`, `uv` and `pixel`, the functions `look_up` and `compare`, and the
type names `uvec4` and `ivec4`.
"""

from typing import NamedTuple

import numpy as np


class Shader(NamedTuple):
    outputs: tuple[str, ...] = ("color",)
    second_source: str | None = None
    depth: str | None = None
    discard_if: str | None = None
    per_sample: bool = False
    glsl: str = ""  # functions that the outputs call
    wgsl: str = ""

    @property
    def types(self):
        return [
            text[:5] if text.startswith(("uvec4", "ivec4")) else "vec4" for text in self.outputs
        ]

    @property
    def varyings(self):
        """The components of each varying that is read. No peer is made to carry the others."""
        return {name: n for name, n in (("color", 4), ("uv", 2)) if name in "".join(self.outputs)}


_SWIZZLES = tuple(
    f"color.{order}" for order in ("rgba", "gbar", "barg", "argb", "abgr", "bgra", "grab", "rabg")
)

_FOLD = """
    if (p.x < p.y) { p = p.yxz; }
    if (p.z > 0.5) { p.z = 1.0 - p.z; }
    if (p.y > 0.4) { p.x += 0.1 * sqrt(p.y + 0.6) - 0.1; }
    p = 0.9 * p + 0.1 * sin(3.0 * p.zxy);
"""

SHADERS = {
    "branching": Shader(
        ("folded(color)",),
        glsl=f"""vec4 folded(vec4 c) {{
            vec3 p = c.rgb; for (int i = 0; i < 16; i++) {{ {_FOLD} }} return vec4(p, c.a); }}""",
        wgsl=f"""fn folded(c: vec4f) -> vec4f {{
            var p = c.rgb; for (var i = 0; i < 16; i++) {{ {_FOLD} }} return vec4f(p, c.a); }}""",
    ),
    "color": Shader(),
    "per-sample": Shader(per_sample=True),
    "four-targets": Shader(_SWIZZLES[:4]),
    "eight-targets": Shader(_SWIZZLES),
    "integers": Shader(("color", "uvec4(color * 255.0 + 0.5)", "ivec4(color * 255.0 + 0.5) - 128")),
    "dual-source": Shader(second_source="color.gbar"),
    "depth": Shader(depth="color.r"),
    "cutout": Shader(discard_if="(pixel.x + pixel.y) % 3 == 0"),
    "texture": Shader(("look_up(uv)",)),
    "tinted-texture": Shader(("color * look_up(uv)",)),
    "shadow": Shader(("color * compare(uv, 0.5)",)),
}


def mip_levels(texture):
    """The texels of each level, box-filtered from a square whose side is a power of two."""
    levels = [texture.texels]
    while texture.mipmaps and (side := len(levels[-1]) // 2):
        mean = levels[-1].reshape(side, 2, side, 2, -1).mean(axis=(1, 3))
        levels.append(np.rint(mean).astype(texture.texels.dtype))
    return levels
