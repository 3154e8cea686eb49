"""The adapter's features and limits, and what WebGPU allows of each texture format."""

import re
from collections.abc import Set

import softrhi as rhi
from softrhi import limits
from softrhi.webgpu.descriptors import MAX_UINT32

FEATURES = frozenset(
    {
        "depth-clip-control",
        "depth32float-stencil8",
        "dual-source-blending",
        "float32-blendable",
        "float32-filterable",
        "indirect-first-instance",
        "rg11b10ufloat-renderable",
        # wgpu-native's own
        "conservative-rasterization",
        "immediates",
        "mappable-primary-buffers",
        "multi-draw-indirect-count",
        "polygon-mode-line",
        "texture-adapter-specific-format-features",
        "texture-format16bit-norm",
    }
)

_MAX_BYTES = limits.MAX_BUFFER_BYTES
_MAX_BINDINGS = 1000  # WebGPU's default: the device itself has no limit

LIMITS = {
    "max-bind-groups": 8,
    "max-bind-groups-plus-vertex-buffers": 24,
    "max-binding-array-elements-per-shader-stage": 0,
    "max-binding-array-sampler-elements-per-shader-stage": 0,
    "max-bindings-per-bind-group": _MAX_BINDINGS,
    "max-buffer-size": _MAX_BYTES,
    "max-color-attachment-bytes-per-sample": 16 * limits.MAX_TARGETS,
    "max-color-attachments": limits.MAX_TARGETS,
    "max-compute-invocations-per-workgroup": 0,
    "max-compute-workgroup-size-x": 0,
    "max-compute-workgroup-size-y": 0,
    "max-compute-workgroup-size-z": 0,
    "max-compute-workgroup-storage-size": 0,
    "max-compute-workgroups-per-dimension": 0,
    "max-dynamic-storage-buffers-per-pipeline-layout": _MAX_BINDINGS,
    "max-dynamic-uniform-buffers-per-pipeline-layout": _MAX_BINDINGS,
    "max-immediate-size": 256,
    "max-inter-stage-shader-variables": limits.MAX_VARYING_COMPONENTS // 4,
    "max-multiview-view-count": 0,
    "max-non-sampler-bindings": MAX_UINT32,
    "max-sampled-textures-per-shader-stage": _MAX_BINDINGS,
    "max-samplers-per-shader-stage": _MAX_BINDINGS,
    "max-storage-buffer-binding-size": _MAX_BYTES,
    "max-storage-buffers-per-shader-stage": _MAX_BINDINGS,
    "max-storage-textures-per-shader-stage": 0,
    "max-texture-array-layers": limits.MAX_LAYERS,
    "max-texture-dimension-1d": limits.MAX_SIZE,
    "max-texture-dimension-2d": limits.MAX_SIZE,
    "max-texture-dimension-3d": limits.MAX_LAYERS,
    "max-uniform-buffer-binding-size": 1 << 16,
    "max-uniform-buffers-per-shader-stage": _MAX_BINDINGS,
    "max-vertex-attributes": 32,
    "max-vertex-buffer-array-stride": 2048,
    "max-vertex-buffers": 16,
    "min-storage-buffer-offset-alignment": 32,
    "min-uniform-buffer-offset-alignment": 32,
}

# With this feature, a format can do all that softrhi can do with it.
_UNRESTRICTED = "texture-adapter-specific-format-features"


def feature_for(format: str) -> str | None:
    if format == "depth32float-stencil8":
        return format
    is_norm16 = format.endswith(("16unorm", "16snorm")) and rhi.FORMATS[format].is_color
    return "texture-format16bit-norm" if is_norm16 else None


def is_filterable(format: str, features: Set[str]) -> bool:
    if format.endswith("32float") and features.isdisjoint(["float32-filterable", _UNRESTRICTED]):
        return False
    return rhi.FORMATS[format].is_color and not rhi.FORMATS[format].is_integer


def is_renderable(format: str, features: Set[str]) -> bool:
    if format == "rg11b10ufloat" and "rg11b10ufloat-renderable" in features:
        return True
    return _UNRESTRICTED in features or not format.endswith(("snorm", "ufloat"))


def is_blendable(format: str, features: Set[str]) -> bool:
    if format.endswith("32float") and features.isdisjoint(["float32-blendable", _UNRESTRICTED]):
        return False
    return not rhi.FORMATS[format].is_integer


def is_storable(format: str, features: Set[str]) -> bool:
    """No shader can store to a texture here, but programs ask for the usage all the same."""
    is_plain = re.fullmatch(r"(rgba(8|16)|r(g|gba)?32|rg?16(?=.norm))[a-z]+", format)
    return bool(is_plain) or (_UNRESTRICTED in features and rhi.FORMATS[format].is_color)


def sample_counts(format: str, features: Set[str]) -> tuple[int, ...]:
    if _UNRESTRICTED in features:
        return 1, 2, 4, 8
    is_wide = format.startswith("r") and "32" in format and format != "r32float"
    return (1,) if is_wide else (1, 4)


def aspects_of(format: str | None) -> list[str]:
    return [aspect for aspect in ("depth", "stencil") if aspect in (format or "")]


def scalar_type(format: str) -> str:
    """What a shader sees of a texture or vertex format."""
    return "u32" if "uint" in format else "i32" if "sint" in format else "f32"
