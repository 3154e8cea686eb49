"""A draw's textures and samplers."""

from collections.abc import Mapping
from typing import Any

from softrhi.device.textures.target import RenderTarget, SampledTarget
from softrhi.device.textures.texture import Texture
from softrhi.device.textures.view import DEFAULT_SAMPLER, Binding, View
from softrhi.dialects import sampler_state
from softrhi.errors import ArgumentTypeError, Error, ValidationError
from softrhi.shader.program import Program, TextureUse
from softrhi.shader.types import vector


def bind_texture(
    program: Program, use: TextureUse, uniforms: Mapping[str, Any], held: list[object]
) -> Binding:
    """This runs for every draw, so a message is put together only when it may be needed."""
    try:
        value = uniforms[use.texture]
        sampler = uniforms[use.sampler] if use.sampler else None
    except KeyError as missing:
        raise ValidationError(f"{_naming(program, missing.args[0])} is missing") from None
    own: object
    if isinstance(value, Texture):
        view, own = value._view, value._sampler
    else:
        view, own = _target_view(_naming(program, use.texture), use, value)
    if use.sampler is None:
        sampler = own
    binding = view.current(sampler)
    if binding is None:
        try:
            state = sampler_state(sampler)
        except Error as error:
            raise type(error)(f"{_naming(program, use.sampler)}: {error}") from None
        binding = view.bind(_naming(program, use.texture), state)
    if complaint := _mismatch(use, view, binding):
        raise ValidationError(f"{_naming(program, use.texture)} {complaint}")
    held.append(binding.hold())
    return binding


def _naming(program: Program, name: str | None) -> str:
    return f'draw: uniform "{name}" of `{program.name}`'


def _target_view(what: str, use: TextureUse, value: object) -> tuple[View, object]:
    target, sampler = value if isinstance(value, SampledTarget) else (value, DEFAULT_SAMPLER)
    if not isinstance(target, RenderTarget):
        raise ArgumentTypeError(
            f"{what} must be a texture from create_texture, or a render target, "
            f"not {type(value).__name__}"
        )
    return target._as_view(what, use.type.multisampled), sampler


def _mismatch(use: TextureUse, view: View, binding: Binding) -> str | None:
    declared, format, samples = use.type, view.part.format, view.plane.samples
    if (declared.dtype.kind != "f") != format.is_integer:
        return f"is declared to give {vector(4, declared.dtype)}, but is {format.name}"
    if declared.dimension is not view.part.dimension:
        return f"is declared as {declared}, but its dimension is {view.part.dimension!r}"
    if declared.multisampled != (samples > 1):
        return f"is declared as {declared}, but has {samples} sample(s)"
    if use.compares and binding.key.compare is None:
        return "is used with a comparison, so its sampler needs `compare`"
    return None
