"""A draw's uniforms, textures and buffers, as the bytes that its shaders read."""

from collections.abc import Mapping
from typing import Any

from softrhi.device.draws.buffer_inputs import bind_buffer
from softrhi.device.draws.texture_inputs import bind_texture
from softrhi.device.pipelines.pipeline import Pipeline
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.texel.descriptor import TextureKey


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
    if not pipeline._takes_uniforms:
        return b"", ((),) * len(pipeline._stages)
    arguments, textures = b"", []
    for program, pack in pipeline._stages:
        keys = []
        for field in program.resources:
            if field.use:
                binding = bind_texture(program, field.use, uniforms, held)
                keys.append(binding.key)
                arguments += binding.packed
                continue
            what = f'draw: uniform "{field.name}" of `{program.name}`'
            if field.name not in uniforms:
                raise ValidationError(f"{what} is missing")
            arguments += bind_buffer(what, field, uniforms[field.name], held)
        if program.uniforms:
            arguments += pack(uniforms)
        textures.append(tuple(keys))
    return arguments, tuple(textures)
