"""Texture types and functions. `resources.Texture` does the work."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from softrhi.jit.lanes import F32, I32, U32
from softrhi.shader import library, operators, resources
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.types import FLOAT, INT, UINT, Numeric, SamplerType, TextureType, vector
from softrhi.shader.values import Typed, cast
from softrhi.shader.wgsl.nodes import Expression, Phase, convert, leaves, refusal
from softrhi.shader.wgsl.types import Type, concrete, converts
from softrhi.state.dimension import Dimension

_SHAPES = {shape.replace("-", "_"): {"dimension": shape} for shape in Dimension}
_SHAPES["multisampled_2d"] = {"multisampled": True}  # type: ignore[dict-item]
# Those that are not of depth take their dtype from a template.
TEXTURE_TYPES = {
    f"texture_{'depth_' * depth}{name}": TextureType(depth=depth, **shape)  # type: ignore[arg-type]
    for name, shape in _SHAPES.items()
    for depth in (False, True)
    if not (depth and name in ("1d", "3d"))
}

# Each function's method, and its parameters after the texture. Those from `|` on are optional.
TEXTURE_FUNCTIONS = {
    "textureSample": ("sample", "sampler uv layer | offset"),
    "textureSampleBias": ("sample", "sampler uv layer bias | offset"),
    "textureSampleLevel": ("sample_level", "sampler uv layer lod | offset"),
    "textureSampleGrad": ("sample_grad", "sampler uv layer dx dy | offset"),
    "textureSampleCompare": ("sample_compare", "sampler uv layer depth | offset"),
    "textureSampleCompareLevel": ("sample_compare_level", "sampler uv layer depth | offset"),
    "textureSampleBaseClampToEdge": ("", "sampler uv"),
    "textureGather": ("gather", "sampler uv layer channel | offset"),
    "textureGatherCompare": ("gather_compare", "sampler uv layer depth | offset"),
    "textureLoad": ("load", "xy layer level sample"),
    "textureDimensions": ("size", "| level"),
    "textureNumLevels": ("level_count", ""),
    "textureNumLayers": ("layer_count", ""),
    "textureNumSamples": ("sample_count", ""),
}
NEED_DERIVATIVES = ("textureSample", "textureSampleBias", "textureSampleCompare")


def _applies(method: str, parameters: Sequence[str], of: TextureType) -> bool:
    needs = {
        "": of == TextureType(),
        "load": not of.dimension.is_cube,
        "level_count": not of.multisampled,
        "layer_count": of.dimension.is_array,
        "sample_count": of.multisampled,
    }
    if method in needs or method == "size":
        return needs.get(method, True)
    if of.multisampled or ("depth" in parameters and not of.depth):
        return False
    return of.dimension.axes == 2 if "gather" in method else of.dtype == F32


def _parameter_types(name: str, method: str, of: TextureType) -> list[Type]:
    """What a parameter may be. Nothing, if this kind of texture lacks it."""
    axes, coordinates = of.dimension.axes, vector(of.dimension.coordinates)
    match name:
        case "sampler":
            return [SamplerType("compare" in method)]
        case "uv" | "dx" | "dy":
            return [coordinates]
        case "xy":
            return [vector(axes, I32), vector(axes, U32)]
        case "offset":
            return [] if of.dimension.is_cube else [vector(axes, I32)]
        case "bias" | "depth" | "lod":
            return [INT, UINT, FLOAT] if name == "lod" and of.depth else [FLOAT]
    present = {
        "layer": of.dimension.is_array,
        "level": not of.multisampled,
        "sample": of.multisampled,
        "channel": not of.depth,
    }
    return [INT, UINT] if present[name] else []


def call_texture_function(name: str, arguments: Sequence[Expression]) -> Expression:
    method, signature = TEXTURE_FUNCTIONS[name]
    wrong, given = refusal(f"apply `{name}` to", arguments), list(arguments)
    channel = [given.pop(0)] if method == "gather" and given and _is_number(given[0]) else []
    of = given[0].type if given else None
    required, _, optional = (part.split() for part in signature.partition("|"))
    if not isinstance(of, TextureType) or not _applies(method, required, of):
        raise wrong
    allowed = {each: _parameter_types(each, method, of) for each in (*required, *optional)}
    names = [each for each, types in allowed.items() if types]
    if bool(channel) != ("channel" in names):
        raise wrong
    if channel:
        given.insert(names.index("channel") + 1, channel[0])
    if not len(set(names) - set(optional)) <= len(given) - 1 <= len(names):
        raise wrong
    operands = [given[0]]
    for parameter, argument in zip(names, given[1:], strict=False):
        if not (fitting := [to for to in allowed[parameter] if converts(argument.type, to)]):
            raise wrong
        operands.append(convert(argument, fitting[0]))
        _check_constant(parameter, operands[-1])
    result = _result_type(method, of)
    return Expression(result, partial(_emit, method, names, result), operands)


def _is_number(expression: Expression) -> bool:
    return isinstance(concrete(expression.type), Numeric)


def _check_constant(parameter: str, argument: Expression) -> None:
    if allowed := {"offset": range(-8, 8), "channel": range(4)}.get(parameter):
        known = [each for each in leaves(argument.value) if each is not None]
        if argument.phase != Phase.CONST or not all(each in allowed for each in known):
            raise Mistake(f"the {parameter} must be a constant from {allowed[0]} to {allowed[-1]}")


def _result_type(method: str, of: TextureType) -> Numeric:
    if method == "size" or method.endswith("_count"):
        return vector(of.dimension.axes if method == "size" else 1, U32)
    return FLOAT if of.depth and "gather" not in method else vector(4, of.dtype)


def _emit(
    method: str, names: Sequence[str], result: Numeric, texture: resources.Texture, *values: Any
) -> Typed:
    keywords = dict(zip(names, values, strict=False))
    if "sampler" in keywords:
        texture = texture.with_sampler(keywords.pop("sampler"))
    if method:
        return Typed(result, cast(getattr(texture, method)(**keywords), result.dtype))
    half_texel = operators.divide(0.5, texture.size())
    uv = library.clamp(keywords["uv"], half_texel, operators.subtract(1, half_texel))
    return texture.sample_level(uv, 0)
