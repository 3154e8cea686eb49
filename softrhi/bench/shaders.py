"""The scenes' shaders. Each target gets its own order of the channels, so no two share work."""

from typing import NamedTuple

from softrhi.shader import (
    Depth,
    PerSample,
    SecondSource,
    Texture2D,
    discard,
    fragment,
    ivec4,
    sin,
    sqrt,
    uvec4,
    vec2,
    vec4,
    vertex,
)


class Varyings(NamedTuple):
    position: vec4
    color: vec4
    uv: vec2


class SampleVaryings(NamedTuple):
    position: vec4
    color: PerSample[vec4]


@vertex
def forward(position: vec4, color: vec4, uv: vec2) -> Varyings:
    return Varyings(position, color, uv)


@vertex
def forward_per_sample(position: vec4, color: vec4) -> SampleVaryings:
    return SampleVaryings(position, color)


@fragment
def color(v: Varyings) -> vec4:
    return v.color


@fragment
def color_per_sample(v: SampleVaryings) -> vec4:
    return v.color


@fragment
def four_targets(v: Varyings) -> tuple[vec4, vec4, vec4, vec4]:
    return v.color, v.color.gbar, v.color.barg, v.color.argb


@fragment
def eight_targets(v: Varyings) -> tuple[vec4, vec4, vec4, vec4, vec4, vec4, vec4, vec4]:
    c = v.color
    return c, c.gbar, c.barg, c.argb, c.abgr, c.bgra, c.grab, c.rabg


@fragment
def integers(v: Varyings) -> tuple[vec4, uvec4, ivec4]:
    codes = v.color * 255.0 + 0.5
    return v.color, uvec4(codes), ivec4(codes) - 128


@fragment
def dual_source(v: Varyings) -> tuple[vec4, SecondSource]:
    return v.color, v.color.gbar


@fragment
def depth(v: Varyings) -> tuple[vec4, Depth]:
    return v.color, v.color.r


@fragment
def cutout(v: Varyings) -> vec4:
    if (int(v.position.x) + int(v.position.y)) % 3 == 0:
        discard()
    return v.color


@fragment
def texture(v: Varyings, *, image: Texture2D) -> vec4:
    return image.sample(v.uv)


@fragment
def tinted_texture(v: Varyings, *, image: Texture2D) -> vec4:
    return v.color * image.sample(v.uv)


@fragment
def shadow(v: Varyings, *, image: Texture2D) -> vec4:
    return v.color * image.sample_compare(v.uv, 0.5)


@fragment
def branching(v: Varyings) -> vec4:
    """Long and divergent, but continuous, so that renderers can agree on it."""
    p = v.color.rgb
    for _ in range(16):
        if p.x < p.y:
            p = p.yxz
        if p.z > 0.5:
            p.z = 1.0 - p.z
        if p.y > 0.4:
            p.x += 0.1 * sqrt(p.y + 0.6) - 0.1
        p = 0.9 * p + 0.1 * sin(3.0 * p.zxy)
    return vec4(p, v.color.a)


SHADERS = {
    "branching": (forward, branching),
    "color": (forward, color),
    "per-sample": (forward_per_sample, color_per_sample),
    "four-targets": (forward, four_targets),
    "eight-targets": (forward, eight_targets),
    "integers": (forward, integers),
    "dual-source": (forward, dual_source),
    "depth": (forward, depth),
    "cutout": (forward, cutout),
    "texture": (forward, texture),
    "tinted-texture": (forward, tinted_texture),
    "shadow": (forward, shadow),
}
