"""The types of shader values. Each is a fixed sequence of 32-bit scalars, with no padding."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeAlias

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, I32, U32
from softrhi.state.dimension import Dimension
from softrhi.state.lazy import cached_property

# In the order of promotion: a mix of two becomes the later one.
SCALAR_NAMES = {BOOL: "bool", I32: "int", U32: "uint", F32: "float"}


class Interpolation(Enum):
    PERSPECTIVE = auto()
    NO_PERSPECTIVE = auto()
    FLAT = auto()
    CENTROID = auto()
    PER_SAMPLE = auto()
    NO_PERSPECTIVE_CENTROID = auto()
    NO_PERSPECTIVE_PER_SAMPLE = auto()

    @property
    def is_in_screen_space(self) -> bool:
        return self.name.startswith("NO_PERSPECTIVE")

    @property
    def is_per_sample(self) -> bool:
        return self.name.endswith("PER_SAMPLE")


class Role(Enum):
    PLAIN = auto()
    POSITION = auto()
    POINT_SIZE = auto()
    DEPTH = auto()
    SAMPLE_MASK = auto()
    SECOND_SOURCE = auto()
    TEXTURE = auto()
    BUFFER = auto()


Mark: TypeAlias = Interpolation | Role


@dataclass(frozen=True)
class Numeric:
    """A scalar, a vector, or a matrix stored row by row."""

    dtype: DType
    shape: tuple[int, ...] = ()

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return (self.dtype,) * math.prod(self.shape)

    @property
    def members(self) -> tuple[Type, ...]:
        return (Numeric(self.dtype, self.shape[1:]),) * self.shape[0] if self.shape else ()

    def __repr__(self) -> str:
        if not self.shape:
            return SCALAR_NAMES[self.dtype]
        prefix = "" if self.dtype == F32 else self.dtype.kind
        sizes = "x".join(map(str, dict.fromkeys(self.shape)))
        return f"{prefix}{'vec' if len(self.shape) == 1 else 'mat'}{sizes}"


@dataclass(frozen=True)
class ArrayType:
    element: Type
    count: int

    @cached_property
    def dtypes(self) -> tuple[DType, ...]:
        return self.element.dtypes * self.count

    @property
    def members(self) -> tuple[Type, ...]:
        return (self.element,) * self.count

    def __repr__(self) -> str:
        return f"Array[{self.element}, {self.count}]"


@dataclass(frozen=True)
class Struct:
    """Without `names`, a tuple. `declaration` is whatever the front end declared it with."""

    members: tuple[Type, ...]
    names: tuple[str, ...] = ()
    name: str = field(default="", compare=False)
    declaration: Any = field(default=None, compare=False)
    marks: tuple[Mark | None, ...] = field(default=(), compare=False)  # one for each member

    @cached_property
    def dtypes(self) -> tuple[DType, ...]:
        return tuple(dtype for member in self.members for dtype in member.dtypes)

    def __repr__(self) -> str:
        return self.name or f"tuple[{', '.join(map(repr, self.members))}]"


@dataclass(frozen=True, eq=False)
class Static:
    """The type of one thing that exists only while compiling, such as a texture or a function."""

    thing: object
    dtypes = members = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Static):
            return False
        return self.thing is other.thing or (type(self.thing) is str and self.thing == other.thing)

    def __hash__(self) -> int:
        return hash(type(self.thing))

    def __repr__(self) -> str:
        if self.thing is None:
            return "None"
        return str(getattr(self.thing, "__name__", type(self.thing).__name__))


Type: TypeAlias = Numeric | ArrayType | Struct | Static


@dataclass(frozen=True)
class TextureType:
    dtype: DType = F32
    dimension: Dimension = Dimension.D2
    multisampled: bool = False
    depth: bool = False  # it gives one float, not four

    def __repr__(self) -> str:
        shape = self.dimension.title().replace("-", "")
        name = f"{'Depth' * self.depth}Texture{shape}{'Multisampled' * self.multisampled}"
        return name if self.dtype == F32 else f"{name}[{Numeric(self.dtype)}]"


@dataclass(frozen=True)
class SamplerType:
    comparison: bool = False

    def __repr__(self) -> str:
        return "Sampler"


@dataclass(frozen=True)
class BufferType:
    element: Type

    def __repr__(self) -> str:
        return f"Buffer[{self.element}]"


ResourceType: TypeAlias = TextureType | SamplerType | BufferType

BOOLEAN, INT, UINT, FLOAT = map(Numeric, SCALAR_NAMES)


def vector(size: int, dtype: DType = F32) -> Numeric:
    return Numeric(dtype, (size,) if size > 1 else ())


def numpy_shape(of: Type) -> tuple[int, ...]:
    """The shape of an array that holds one value. A struct is a row of its scalars."""
    if isinstance(of, ArrayType):
        return (of.count, *numpy_shape(of.element))
    return of.shape if isinstance(of, Numeric) else (len(of.dtypes),)
