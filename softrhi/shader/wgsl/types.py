"""WGSL's types, which extend the shared ones, and their layout in memory.

Abstract numbers are the 64-bit dtypes. A matrix is held as its transpose, so that its items are
its columns. An array of count 0 is runtime-sized. Layout is in 32-bit words.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, TypeAlias

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, F32, F64, I32, I64, U32
from softrhi.shader.types import ArrayType, Numeric, SamplerType, Struct, TextureType

ABSTRACT_INT, ABSTRACT_FLOAT = I64, F64
SCALARS = {"bool": BOOL, "i32": I32, "u32": U32, "f32": F32}
_NAMES = {dtype: name for name, dtype in SCALARS.items()}
_NAMES |= {ABSTRACT_INT: "abstract-int", ABSTRACT_FLOAT: "abstract-float"}
_CONVERSIONS = {ABSTRACT_INT: (I32, U32, ABSTRACT_FLOAT, F32), ABSTRACT_FLOAT: (F32,)}  # best first

Type: TypeAlias = Any  # a shared type or one of those below; None for a call that gives nothing
Attributes: TypeAlias = Mapping[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Layout:
    size: int  # with one item in a runtime-sized array
    alignment: int
    scalars: int
    depth: int = 0
    is_sized: bool = True
    has_bools: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Record(Struct):
    """A struct. Two declarations are two types, however alike."""

    offsets: tuple[int, ...] = ()
    layout: Layout = Layout(0, 1, 0)
    attributes: tuple[Attributes, ...] = field(default=())

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass(frozen=True)
class Pointer:
    """A reference is what a variable's name gives: it is loaded wherever a value is wanted."""

    space: str
    target: Type
    is_writable: bool
    is_reference: bool = False


def is_data(of: Type) -> bool:
    return isinstance(of, Numeric | ArrayType | Record)


def round_up(size: int, alignment: int) -> int:
    return size + -size % alignment


def layout(of: Type) -> Layout:
    if isinstance(of, Record):
        return of.layout
    if isinstance(of, Numeric) and len(of.shape) < 2:
        size = len(of.dtypes)
        return Layout(size, 4 if size == 3 else size, size, has_bools=of.dtype == BOOL)
    item, count = layout(item_type(of)), item_count(of)
    size, scalars = round_up(item.size, item.alignment) * max(count, 1), item.scalars * count
    return Layout(size, item.alignment, scalars, item.depth + 1, count > 0, item.has_bools)


def record(name: str, members: Mapping[str, tuple[Type, Attributes]]) -> Record:
    types, attributes = zip(*members.values(), strict=True)
    layouts, offsets, end, alignment = list(map(layout, types)), [], 0, 1
    for own, given in zip(layouts, attributes, strict=True):
        wanted = max(given["align"][0] // 4, 1) if "align" in given else own.alignment
        offsets.append(round_up(end, wanted))
        end = offsets[-1] + (-(-given["size"][0] // 4) if "size" in given else own.size)
        alignment = max(alignment, wanted)
    whole = Layout(
        round_up(end, alignment),
        alignment,
        sum(each.scalars for each in layouts),
        max(each.depth for each in layouts) + 1,
        layouts[-1].is_sized,
        any(each.has_bools for each in layouts),
    )
    return Record(types, tuple(members), name, None, (), tuple(offsets), whole, attributes)


def item_type(of: Type) -> Type:
    return of.element if isinstance(of, ArrayType) else Numeric(of.dtype, of.shape[1:])


def item_count(of: Type) -> int:
    return of.count if isinstance(of, ArrayType) else of.shape[0]


def stride(of: Type) -> int:
    item = layout(item_type(of))
    return round_up(item.size, item.alignment)


def word_offsets(of: Type) -> list[int]:
    """Where each scalar lies."""
    if isinstance(of, Record):
        members = zip(of.members, of.offsets, strict=True)
        return [first + word for member, first in members for word in word_offsets(member)]
    if isinstance(of, Numeric) and len(of.shape) < 2:
        return list(range(len(of.dtypes)))
    step, words = stride(of), word_offsets(item_type(of))
    return [index * step + word for index in range(item_count(of)) for word in words]


def concrete(of: Type) -> Type:
    if isinstance(of, Numeric) and of.dtype in _CONVERSIONS:
        return Numeric(I32 if of.dtype == ABSTRACT_INT else F32, of.shape)
    return ArrayType(concrete(of.element), of.count) if isinstance(of, ArrayType) else of


def dtype_converts(source: DType, target: DType) -> bool:
    return source == target or target in _CONVERSIONS.get(source, ())


def converts(source: Type, target: Type) -> bool:
    """Whether a value takes the other type on its own. Only abstract ones change."""
    if isinstance(source, Numeric) and isinstance(target, Numeric):
        return source.shape == target.shape and dtype_converts(source.dtype, target.dtype)
    if isinstance(source, ArrayType) and isinstance(target, ArrayType):
        return source.count == target.count and converts(source.element, target.element)
    return bool(source == target)


def common(types: Iterable[Type]) -> Type:
    """The one that all convert to, if there is one. Otherwise converting to this will fail."""
    return reduce(lambda a, b: b if converts(a, b) else a, types)


def common_dtype(dtypes: Iterable[DType], kinds: str) -> DType | None:
    """The best type that all convert to, among NumPy's `kinds`."""
    given = set(dtypes)
    for dtype in (ABSTRACT_INT, ABSTRACT_FLOAT, I32, U32, F32, BOOL):
        if dtype.kind in kinds and all(dtype_converts(each, dtype) for each in given):
            return dtype
    return None


def spell(of: Type) -> str:
    match of:
        case Numeric(dtype, ()):
            return _NAMES[dtype]
        case Numeric(dtype, shape):
            name = "vec" if len(shape) == 1 else "mat"
            return f"{name}{'x'.join(map(str, shape))}<{_NAMES[dtype]}>"
        case ArrayType(element, count):
            return f"array<{spell(element)}{f', {count}' if count else ''}>"
        case Pointer(space, target):
            return f"ptr<{space}, {spell(target)}>"
        case SamplerType(comparison):
            return "sampler" + "_comparison" * comparison
        case TextureType(dtype, dimension, multisampled, depth):
            name = "multisampled_" * multisampled + dimension.replace("-", "_")
            return f"texture_depth_{name}" if depth else f"texture_{name}<{_NAMES[dtype]}>"
    return "no value" if of is None else str(of.name)
