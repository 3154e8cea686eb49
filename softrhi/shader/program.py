"""A compiled shader as the pipeline sees it: its interface, and IR for `lowering`."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from softrhi.errors import ShaderError
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import U32
from softrhi.jit.routines import in_ieee_mode
from softrhi.limits import LOOP_BUDGET
from softrhi.shader import ir
from softrhi.shader.diagnostics import Place
from softrhi.shader.stack import deep_stack
from softrhi.shader.types import Interpolation, Role, TextureType, Type, numpy_shape
from softrhi.state.lazy import cached_property

__all__ = ["Field", "Interpolation", "Program", "Role", "Shader", "Stage"]

Stage: TypeAlias = Literal["vertex", "fragment"]


class TextureUse(NamedTuple):
    """The uniforms that a texture field is bound from, and what the shader needs of them."""

    texture: str
    sampler: str | None
    type: TextureType
    compares: bool


@dataclass(frozen=True)
class Field:
    """An input, output, uniform or resource. A resource's `type` is that of one element."""

    name: str
    type: Type
    role: Role = Role.PLAIN
    interpolation: Interpolation = Interpolation.PERSPECTIVE
    use: TextureUse | None = None  # of a texture
    location: int | None = None  # the target of a colour output, unless they go in turn
    is_written: bool = False  # of a buffer
    packer: Callable[[Any], bytes] | None = field(default=None, compare=False)  # for WGSL

    @cached_property
    def dtype(self) -> DType:
        """That of every component, or uint32 for the words of a mixed struct."""
        first, *others = set(self.type.dtypes)
        return U32 if others else first

    @cached_property
    def components(self) -> int:
        return len(self.type.dtypes)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return numpy_shape(self.type)


class Code(NamedTuple):
    body: ir.Region
    results: tuple[tuple[ir.Scalar, ...], ...]  # the components of each output


@dataclass(frozen=True, eq=False)
class Program:
    """Programs that compute the same are equal, whatever their names and places in a file.

    Ask for `code` only while generating a routine: a program from the cache must translate it anew.
    """

    name: str
    digest: str
    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]
    uniforms: tuple[Field, ...]
    resources: tuple[Field, ...]
    needs: tuple[frozenset[str], ...]  # the inputs that each output reads, then those of effects
    builtins: frozenset[str]
    discards: bool
    loops: tuple[Place, ...]
    code: Callable[[], Code]

    @cached_property
    def writes_buffers(self) -> bool:
        return any(each.is_written for each in self.resources)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"Program({self.digest})"

    def loop_error(self, number: int) -> ShaderError:
        return self.loops[number].error(
            f"this loop ran past the shader's budget of {LOOP_BUDGET:,} iterations"
        )


class Shader:
    """One stage of a pipeline. It is translated when it is first used."""

    def __init__(self, stage: Stage, name: str, translate: Callable[[], Program]) -> None:
        self.stage = stage
        self.name = name
        self._translate = translate

    @cached_property
    def program(self) -> Program:
        with in_ieee_mode():
            return self._translate()

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels translated, since another process may not have the function's source."""
        return _unpickled, (self.stage, self.name, _pickled(self.program))

    def __repr__(self) -> str:
        return f"<{self.stage} shader {self.name}>"


@deep_stack()
def _pickled(program: Program) -> bytes:
    """Results go first and their operands after, or a long loop would overflow pickle's stack."""
    import cloudpickle  # The IR's operations are closures, which pickle alone refuses.

    links: list[tuple[ir.Result, object]] = []

    class Unlinking(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, item: object) -> Any:
            if not isinstance(item, ir.Result):
                return super().reducer_override(item)
            links.append((item, item.operands))
            return ir.Result, (item.dtype, item.region)

    Unlinking(file := io.BytesIO()).dump((program, links))  # `links` fills as `program` is written.
    return file.getvalue()


def _unpickled(stage: Stage, name: str, data: bytes) -> Shader:
    program, links = pickle.loads(data)
    for result, operands in links:
        result.operands = operands
    return Shader(stage, name, lambda: program)
