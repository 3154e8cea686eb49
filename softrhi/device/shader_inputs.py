"""A draw's uniforms, textures and buffers, as the bytes that its shaders read."""

from collections.abc import Mapping
from typing import Any

from softrhi.device.buffer_inputs import bind_buffer
from softrhi.device.pipeline import Pipeline
from softrhi.device.target import RenderTarget, SampledTarget
from softrhi.device.texture import Texture
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.pipeline.arguments import pack_binding
from softrhi.shader.program import Field, Role
from softrhi.texel.sampling import TextureKey


def _texture(what: str, field: Field, value: object) -> Texture:
    if isinstance(value, RenderTarget):
        value = value._as_texture(what)
    elif isinstance(value, SampledTarget):
        value = value.target._as_texture(what).with_sampler(value.sampler)
    elif not isinstance(value, Texture):
        raise ArgumentTypeError(
            f"{what} must be a texture from create_texture, or a render target, "
            f"not {type(value).__name__}"
        )
    if (field.dtype.kind != "f") != value._key.format.is_integer:
        raise ValidationError(f"{what} is declared to give {field.type}, but is {value.format}")
    if field.use and field.use.compares and value.sampler.compare is None:
        raise ValidationError(f"{what} is used with sample_compare, so its sampler needs `compare`")
    return value


def bind_uniforms(
    pipeline: Pipeline, uniforms: Any, held: list[object]
) -> tuple[bytes, tuple[tuple[TextureKey, ...], ...]]:
    """Both stages' arguments, and each stage's textures."""
    if uniforms is None:
        uniforms = {}
    elif type(uniforms) is not dict and not isinstance(uniforms, Mapping):
        raise ArgumentTypeError(
            f"draw: uniforms must map names to values, not be a {type(uniforms).__name__}"
        )
    arguments, textures = b"", []
    for program, pack in pipeline._stages:
        keys = []
        for field in program.resources:
            what = f'draw: uniform "{field.name}" of `{program.name}`'
            name = field.use.texture if field.use else field.name
            if name not in uniforms:
                raise ValidationError(f"{what} is missing")
            value = uniforms[name]
            if field.role is Role.TEXTURE:
                if field.use and field.use.sampler:
                    value = value.with_sampler(uniforms[field.use.sampler])
                value = _texture(what, field, value)
                keys.append(value._key)
                held.append(value)
                arguments += pack_binding(value._descriptor_address, 0)
            else:
                arguments += bind_buffer(what, field, value, held)
        if program.uniforms:
            arguments += pack(uniforms)
        textures.append(tuple(keys))
    return arguments, tuple(textures)
