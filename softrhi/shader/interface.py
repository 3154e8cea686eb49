"""What goes into and out of a shader. A front end declares it here, and gets the `Program`."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from softrhi.jit.lanes import BOOL, F32, I32
from softrhi.shader import ir, resources
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.program import Code, Field, Program, Stage, TextureUse
from softrhi.shader.types import (
    FLOAT,
    INT,
    UINT,
    BufferType,
    Interpolation,
    Mark,
    Numeric,
    ResourceType,
    Role,
    SamplerType,
    Struct,
    TextureType,
    Type,
    vector,
)
from softrhi.shader.uniforms import Packer
from softrhi.shader.values import Typed, cast

_TYPES_OF_ROLES = {
    Role.POSITION: (vector(4),),
    Role.POINT_SIZE: (FLOAT,),
    Role.DEPTH: (FLOAT,),
    Role.SAMPLE_MASK: (UINT, INT),
}
_ROLES_OF_VARYINGS = {"position": Role.POSITION, "point_size": Role.POINT_SIZE}


def _leaves(name: str, of: Type, mark: Mark | None) -> Iterator[tuple[str, Numeric, Mark | None]]:
    """The scalars, vectors and matrices in a type, in order, named by their paths."""
    if isinstance(of, Numeric):
        yield name, of, mark
        return
    if not of.members:
        raise Mistake(f"{of} cannot pass between stages")
    count = len(of.members)
    names = getattr(of, "names", ()) or range(count)
    marks = getattr(of, "marks", ()) or (None,) * count
    for label, member, own in zip(names, of.members, marks, strict=True):
        yield from _leaves(f"{name}.{label}" if name else str(label), member, own or mark)


def _field(name: str, of: Numeric, mark: Mark | None) -> Field:
    """Bools cross the interface as ints, and integers are never interpolated."""
    role = mark if isinstance(mark, Role) else Role.PLAIN
    if of not in (allowed := _TYPES_OF_ROLES.get(role, (of,))):
        raise Mistake(f"the {role.name.lower().replace('_', ' ')} must be {allowed[0]}, not {of}")
    if of.dtype != F32:
        return Field(
            name, replace(of, dtype=I32) if of.dtype == BOOL else of, role, Interpolation.FLAT
        )
    return Field(
        name, of, role, mark if isinstance(mark, Interpolation) else Interpolation.PERSPECTIVE
    )


def _varying(name: str, of: Numeric, mark: Mark | None) -> Field:
    if isinstance(mark, Role):
        raise Mistake(f"`{name}` is a varying, but its type marks a fragment shader's output")
    return _field(name, of, _ROLES_OF_VARYINGS.get(name, mark))


class Interface:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self._inputs: dict[str, Field] = {}
        self._uniforms: list[Field] = []
        self._textures: dict[str, TextureType] = {}
        self._resources: list[Field] = []
        self._outputs: dict[Field, tuple[ir.Scalar, ...]] = {}

    def input(self, name: str, of: Type, mark: Mark | None) -> Typed:
        """An attribute or a varying. The fields of a struct are each one, under their own names."""
        parts: list[ir.Scalar] = []
        for path, leaf, own in _leaves("" if getattr(of, "names", ()) else name, of, mark):
            if path in self._inputs:
                raise Mistake(f"two inputs are named `{path}`")
            field = (
                _varying(path, leaf, own) if self.stage == "fragment" else _field(path, leaf, None)
            )
            self._inputs[path] = field
            given = (ir.Input(field.dtype, path, at) for at in range(field.components))
            parts += cast(Typed(field.type, tuple(given)), leaf.dtype)
        return Typed(of, tuple(parts))

    def binding(self, name: str, of: Type | ResourceType) -> object:
        """A uniform, a texture, a sampler or a buffer."""
        if isinstance(of, TextureType):
            self._textures[name] = of
            return resources.Texture(name, of)
        if isinstance(of, SamplerType):
            return resources.Sampler(name, of)
        if isinstance(of, BufferType):
            return self.buffer(name, of.element)
        first = self.uniform(Field(name, of))
        return Typed(of, tuple(ir.Uniform(dtype, at) for at, dtype in enumerate(of.dtypes, first)))

    def buffer(self, name: str, element: Type, packer: Packer | None = None) -> resources.Buffer:
        self._resources.append(Field(name, element, Role.BUFFER, packer=packer))
        return resources.Buffer(name, element)

    def uniform(self, field: Field) -> int:
        """Its first word."""
        self._uniforms.append(field)
        return sum(each.components for each in self._uniforms[:-1])

    def output(self, value: Typed | None, mark: Mark | None, locations: Sequence[int] = ()) -> None:
        """All that the shader returns. `mark` applies where that is not a struct.

        `locations` are the targets of the first outputs, where those do not go by position.
        """
        if value is None:
            fields = []
        elif self.stage == "fragment":
            fields = self._targets(value.type, mark)
        else:
            name = "position" if isinstance(value.type, Numeric) else ""
            fields = [_varying(*leaf) for leaf in _leaves(name, value.type, None)]
        if self.stage == "vertex" and Role.POSITION not in [field.role for field in fields]:
            raise Mistake("a vertex shader returns a vec4, or a NamedTuple with a `position: vec4`")
        for position, location in enumerate(locations):
            fields[position] = replace(fields[position], location=location)
        parts = iter(value.parts if value else ())
        for field in fields:
            own = tuple(next(parts) for _ in range(field.components))
            self._outputs[field] = cast(Typed(field.type, own), field.dtype)

    @staticmethod
    def _targets(of: Type, mark: Mark | None) -> list[Field]:
        items = of.members if isinstance(of, Struct) else (of,)
        if wrong := [item for item in items if not isinstance(item, Numeric) or item.shape[1:]]:
            raise Mistake(f"a fragment shader's output is a scalar or a vector, not {wrong[0]}")
        name = "" if isinstance(of, Struct) else "0"
        fields = [_field(*leaf) for leaf in _leaves(name, of, mark)] if items else []
        roles = [field.role for field in fields if field.role is not Role.PLAIN]
        if len(set(roles)) < len(roles):
            raise Mistake("Depth, SampleMask and SecondSource may each be returned only once")
        return fields

    def _texture_fields(self, calls: list[ir.TextureCall]) -> Iterator[Field]:
        """One for each sampler that a texture is used with, or just one if it is not used."""
        for name, of in self._textures.items():
            samplers = {call.resource: call.sampler for call in calls if call.texture == name}
            for resource, sampler in (samplers or {name: None}).items():
                compares = any(call.compares for call in calls if call.resource == resource)
                use = TextureUse(name, sampler, of, compares)
                yield Field(resource, vector(4, of.dtype), Role.TEXTURE, use=use)

    def program(self, name: str, body: ir.Region) -> Program:
        results = [part for parts in self._outputs.values() for part in parts]
        needed = ir.prune(body, results)
        read = _inputs_among(needed)
        inputs = [f for f in self._inputs.values() if self.stage == "vertex" or f.name in read]
        operations = [each.operation for each in body.find(ir.Apply)]
        calls = [each for each in operations if isinstance(each, ir.TextureCall)]
        written = dict(body.buffer_stores())
        buffers = [replace(field, is_written=field.name in written) for field in self._resources]
        bound = [*self._texture_fields(calls), *buffers]
        code = Code(body, tuple(self._outputs.values()))
        groups = tuple(inputs), tuple(self._outputs), tuple(self._uniforms), tuple(bound)
        signature = [[_signature(field) for field in group] for group in groups]
        text = f"{self.stage} {signature}\n{ir.listing(body, results)}"
        return Program(
            name,
            hashlib.sha256(text.encode()).hexdigest()[:32],
            *groups,
            needs=tuple(
                _inputs_among(ir.needed_by(roots)) for roots in (*code.results, ir.effects(body))
            ),
            builtins=frozenset(each.name for each in needed if isinstance(each, ir.SystemValue)),
            discards=bool(body.find(ir.Discard)),
            loops=tuple(loop.place for loop in body.find(ir.Loop)),
            code=lambda: code,
        )


def _inputs_among(scalars: set[ir.Scalar]) -> frozenset[str]:
    return frozenset(each.name for each in scalars if isinstance(each, ir.Input))


def _signature(field: Field) -> str:
    def layout(of: Type) -> object:
        if isinstance(of, Struct):
            return of.names, [layout(member) for member in of.members]
        return of if isinstance(of, Numeric) else (len(of.members), layout(of.members[0]))

    marks = f"{field.role.name} {field.interpolation.name} {field.location}"
    return f"{field.name} {layout(field.type)} {marks} {field.use}"
