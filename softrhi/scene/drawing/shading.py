"""The fragment shader of the colour passes: glTF's metallic-roughness model."""

import math
from functools import cache
from typing import NamedTuple

from softrhi.scene.drawing.lamps import Lamp, arriving, unshadowed
from softrhi.scene.drawing.sky import radiance_function
from softrhi.scene.drawing.surface import Layout, Lookup, Placements, Surface, cutoff, locate, unit
from softrhi.scene.drawing.tone import CURVES
from softrhi.scene.material import MAPS, Material
from softrhi.shader import (
    Buffer,
    Shader,
    Texture2D,
    cross,
    discard,
    dot,
    dpdx,
    dpdy,
    fragment,
    front_facing,
    mat3,
    mat4,
    mix,
    saturate,
    sqrt,
    vec2,
    vec3,
    vec4,
)


class Look(NamedTuple):
    """What a material on a mesh needs of its shader."""

    layout: Layout
    maps: tuple[Lookup, ...]  # In the order of `MAPS`.
    packed_occlusion: bool  # Occlusion is the red of the metallic-roughness map.
    unlit: bool
    masked: bool
    translucent: bool

    @staticmethod
    def of(material: Material, layout: Layout, topology: str) -> "Look":
        # Points and lines without normals have no side to light.
        unlit = material.unlit or not (layout.normals or topology == "triangles")
        textures = [getattr(material, name) for name in MAPS]
        lookups = tuple(Lookup.of(None if unlit and i else t) for i, t in enumerate(textures))
        rough, occlusion = material.metallic_roughness_map, material.occlusion_map
        packed = (
            rough is not None
            and occlusion is not None
            and (rough.image, rough.sampler, lookups[1], rough.transform.tolist())
            == (occlusion.image, occlusion.sampler, lookups[3], occlusion.transform.tolist())
        )
        masked = cutoff(material) is not None
        return Look(layout, lookups, packed, unlit, masked, material.translucent)


class Lighting(NamedTuple):
    """What a frame's settings need of every shader."""

    sky: str | None
    lamps: bool
    shadows: bool
    tone_map: str


def bend(normal: vec3, tangent: vec3, sign: float, texel: vec3, scale: float) -> vec3:
    """Apply a normal map's texel. Without a tangent, the normal stays."""
    across = unit(tangent - normal * dot(normal, tangent))
    x, y = (texel.x * 2.0 - 1.0) * scale, (texel.y * 2.0 - 1.0) * scale * sign
    return unit(across * x + cross(normal, across) * y + normal * (texel.z * 2.0 - 1.0))


def derived_tangent(normal: vec3, offset: vec3, uv: vec2) -> vec4:
    """The direction of growing u, and the sign that makes the bitangent point up the image."""
    along_x, along_y, uv_x, uv_y = dpdx(offset), dpdy(offset), dpdx(uv), dpdy(uv)
    winding = 1.0 if uv_x.x * uv_y.y > uv_x.y * uv_y.x else -1.0
    side = 1.0 if dot(cross(along_y, along_x), normal) > 0.0 else -1.0
    return vec4(unit(along_x * uv_y.y - along_y * uv_x.y) * winding, winding * side)


def fifth_power(x: float) -> float:
    square = x * x
    return square * square * x


def reflectance(
    normal: vec3, view: vec3, light: vec3, matte: vec3, mirror: vec3, roughness: float
) -> vec3:
    """Lambert plus GGX with height-correlated Smith masking, times the cosine of the light."""
    half = unit(view + light)
    to_light, to_view = saturate(dot(normal, light)), max(dot(normal, view), 1e-4)
    to_half = saturate(dot(normal, half))
    alpha = max(roughness * roughness, 0.002)
    alpha2 = alpha * alpha
    spread = (1.0 - to_half * to_half) + to_half * to_half * alpha2
    masking = to_light * sqrt(to_view * to_view * (1.0 - alpha2) + alpha2)
    masking += to_view * sqrt(to_light * to_light * (1.0 - alpha2) + alpha2)
    specular = 0.5 * alpha2 / (spread * spread * masking)
    grazing = fifth_power(1.0 - saturate(dot(view, half)))
    fresnel = mirror + (1.0 - mirror) * grazing
    return (matte * (0.96 * (1.0 - grazing)) + fresnel * specular) * (to_light / math.pi)


@cache
def material_shader(look: Look, lighting: Lighting) -> Shader:
    layout, (color, rough, bump, occlusion, glow), packed, unlit, masked, translucent = look
    has_sky, has_lamps, has_shadows = lighting.sky is not None, lighting.lamps, lighting.shadows
    radiance, tone_map = radiance_function(lighting.sky or "uniform"), CURVES[lighting.tone_map]

    @fragment
    def shade(
        v: Surface,
        *,
        base_color: vec4,
        metallic: float,
        roughness: float,
        emissive: vec3,
        normal_scale: float,
        occlusion_strength: float,
        alpha_cutoff: float,
        placements: Placements,
        color_map: Texture2D,
        metallic_roughness_map: Texture2D,
        normal_map: Texture2D,
        occlusion_map: Texture2D,
        emissive_map: Texture2D,
        sky_color: vec3,
        sky_axes: mat3,
        sky_up: vec3,
        sky_image: Texture2D,
        lamps: Buffer[Lamp],
        lamp_count: int,
        shadow_lookups: Buffer[mat4],
        shadow_atlas: Texture2D,
        exposure: float,
    ) -> vec4:
        base = base_color * v.color if layout.vertex_colors else base_color
        if color.present:
            base *= color_map.sample(locate(v.uv, v.uv1, color, placements[0]))
        if masked and base.a < alpha_cutoff:
            discard()
        alpha = saturate(base.a) if translucent else 1.0
        if unlit:
            return vec4(base.rgb, alpha)

        open_sky = 1.0
        if rough.present:
            uv = locate(v.uv, v.uv1, rough, placements[1])
            texel = metallic_roughness_map.sample(uv)
            open_sky, roughness, metallic = texel.r, roughness * texel.g, metallic * texel.b
        if occlusion.present and not packed:
            open_sky = occlusion_map.sample(locate(v.uv, v.uv1, occlusion, placements[3])).r

        side = 1.0 if front_facing() else -1.0
        if layout.normals:
            smooth = unit(v.normal)
        else:
            smooth = unit(cross(dpdy(v.offset), dpdx(v.offset))) * side
        normal = smooth
        if bump.present:
            uv = locate(v.uv, v.uv1, bump, placements[2])
            tangent = v.tangent if layout.tangents else derived_tangent(smooth, v.offset, uv)
            normal = bend(smooth, tangent.xyz, tangent.w, normal_map.sample(uv).rgb, normal_scale)
        normal *= side

        view = unit(v.view)
        matte, mirror = base.rgb * (1.0 - metallic), mix(vec3(0.04), base.rgb, metallic)
        light = emissive
        if glow.present:
            light *= emissive_map.sample(locate(v.uv, v.uv1, glow, placements[4])).rgb
        if has_sky:
            facing = dot(normal, view)
            grazing = fifth_power(1.0 - saturate(facing))
            fresnel = mirror + (max(vec3(1.0 - roughness), mirror) - mirror) * grazing
            # A rough surface's lobe leans from the mirror direction towards the normal.
            lobe = unit(mix(normal * (2.0 * facing) - view, normal, roughness * roughness))
            ambient = fresnel * radiance(lobe, roughness, sky_axes, sky_up, sky_image)
            ambient += matte * (1.0 - fresnel) * radiance(normal, 1.0, sky_axes, sky_up, sky_image)
            if occlusion.present:
                ambient *= mix(1.0, open_sky, occlusion_strength)
            light += ambient * sky_color
        if has_lamps:
            for index in range(lamp_count):
                lamp = lamps[index]
                toward, lux = arriving(lamp, v.offset)
                if has_shadows:
                    lux *= unshadowed(lamp, v.offset, smooth * side, shadow_lookups, shadow_atlas)
                light += lux * reflectance(normal, view, toward, matte, mirror, roughness)
        return vec4(tone_map(light * exposure), alpha)

    return shade
