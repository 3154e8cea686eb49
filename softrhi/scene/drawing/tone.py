"""From scene light to file bytes: the tone maps.

Each fragment is tone mapped before it is blended. That lets unlit materials skip the map, keeps
bright edges smooth under multisampling, and needs no high-range target.
"""

from softrhi.shader import mix, saturate, vec3


def neutral(color: vec3) -> vec3:
    """Khronos PBR Neutral: base colours come through as they are, and only highlights roll off."""
    darkest = min(color.r, min(color.g, color.b))
    lowered = color - (darkest - 6.25 * darkest * darkest if darkest < 0.08 else 0.04)
    peak = max(lowered.r, max(lowered.g, lowered.b))
    if peak < 0.76:
        return lowered
    compressed = 1.0 - 0.24 * 0.24 / (peak - 0.52)
    hue_kept = 1.0 / (0.15 * (peak - compressed) + 1.0)
    return mix(vec3(compressed), lowered * (compressed / peak), hue_kept)


def aces(color: vec3) -> vec3:
    """Narkowicz's fit of the ACES film curve."""
    x = color * 0.6
    return saturate(x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14))


def reinhard(color: vec3) -> vec3:
    return color / (1.0 + color)


def clip(color: vec3) -> vec3:
    return saturate(color)


CURVES = {"neutral": neutral, "aces": aces, "reinhard": reinhard, "none": clip}
