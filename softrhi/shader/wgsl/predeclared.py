"""The names that every module starts with, and the types that templates make."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from softrhi.jit.lanes import BOOL, F32
from softrhi.limits import MAX_BUFFER_BYTES, MAX_WGSL_NESTING
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.types import ArrayType, Numeric, SamplerType
from softrhi.shader.wgsl.constructors import NO_F16, Inferred
from softrhi.shader.wgsl.functions import FUNCTIONS
from softrhi.shader.wgsl.known import known_integer
from softrhi.shader.wgsl.nodes import Expression, Phase
from softrhi.shader.wgsl.references import ATOMICS
from softrhi.shader.wgsl.syntax import Unsupported, too_deep
from softrhi.shader.wgsl.textures import TEXTURE_FUNCTIONS, TEXTURE_TYPES
from softrhi.shader.wgsl.types import SCALARS, Pointer, Type, is_data, layout, spell

SPACES = ("function", "private", "workgroup", "uniform", "storage", "immediate", "push_constant")
ACCESS_MODES = ("read", "read_write")
NO_COMPUTE = "softrhi has no compute shaders"


@dataclass(frozen=True)
class Word:
    """A built-in function, an address space, an access mode, or a type that needs a template."""

    name: str


_SHAPES: list[tuple[int, ...]] = [(2,), (3,), (4,), *product((2, 3, 4), repeat=2)]
_GENERIC = {f"{'mat' if s[1:] else 'vec'}{'x'.join(map(str, s))}": s for s in _SHAPES}
_WORDS = [*FUNCTIONS, *ATOMICS, *TEXTURE_FUNCTIONS, *SPACES, *ACCESS_MODES]
_WORDS += ["arrayLength", "bitcast", "ptr", "atomic"]

PREDECLARED: dict[str, Any] = {
    **{name: Word(name) for name in _WORDS},
    **{name: Numeric(dtype) for name, dtype in SCALARS.items()},
    **{name: Inferred(name, shape) for name, shape in {**_GENERIC, "array": ()}.items()},
    **{
        name + suffix: Numeric(SCALARS[f"{suffix}32"], shape)
        for name, shape in _GENERIC.items()
        for suffix in ("f" if shape[1:] else "fiu")
    },
    **{name: of if of.depth else Word(name) for name, of in TEXTURE_TYPES.items()},
    "sampler": SamplerType(),
    "sampler_comparison": SamplerType(comparison=True),
}

_LACKING = {
    r"f16|(vec.|mat.x.)h": NO_F16,
    r"[fiu]64": "softrhi has no 64-bit numbers",
    r"atomicCompareExchangeWeak": "softrhi has the other atomic operations, but not this one",
    r"subgroup[A-Z]\w+|quad(Broadcast|Swap\w+)": "softrhi has no subgroup operations",
    r"(workgroup|storage|texture)Barrier|workgroupUniformLoad": NO_COMPUTE,
    r"texture_storage_\w+|textureStore": "softrhi has no storage textures; draw into a target",
    r"texture_external": "softrhi has no external textures; use texture_2d<f32>",
    r"binding_array": "softrhi has no binding arrays",
}


def lacking(name: str) -> Unsupported | None:
    """Why a name that WGSL has is missing here."""
    found = (why for pattern, why in _LACKING.items() if re.fullmatch(pattern, name))
    return next((Unsupported(f"`{name:.60}`: {why}") for why in found), None)


def check_size(of: Type) -> Type:
    if layout(of).depth > MAX_WGSL_NESTING:
        raise too_deep()
    if layout(of).size * 4 > MAX_BUFFER_BYTES:
        raise Mistake(f"{spell(of)} is too large; the limit is {MAX_BUFFER_BYTES:,} bytes")
    return of


def pointer(words: Sequence[Any], target: Type) -> Pointer:
    """From an address space and perhaps an access mode."""
    space, *access = (getattr(each, "name", None) for each in words)
    if space not in SPACES or access not in ([], ["read"], ["read_write"]):
        raise Mistake("expected an address space, and for `storage` perhaps `read` or `read_write`")
    if access and space != "storage":
        raise Mistake("only `storage` takes an access mode")
    is_writable = access == ["read_write"] or space in ("function", "private", "workgroup")
    return Pointer("immediate" if space == "push_constant" else space, target, is_writable)


def instantiate(name: str, generic: object, arguments: Sequence[Any]) -> Type:
    """`name<arguments>`."""
    match generic, arguments:
        case Inferred(shape=()), [element, *counts] if is_data(element) and len(counts) < 2:
            return _array(element, counts)
        case Inferred(shape=(_, *rows) as shape), [Numeric(dtype, ())] if dtype == F32 or not rows:
            return Numeric(dtype, shape)
        case Word("ptr"), [space, target, *access] if is_data(target):
            return pointer([space, *access], target)
        case Word("atomic"), [Numeric(dtype, ()) as plain] if dtype.kind in "iu":
            return plain  # so plain loads and stores reach it too
        case Word(), [Numeric(dtype, ())] if name in TEXTURE_TYPES and dtype != BOOL:
            return replace(TEXTURE_TYPES[name], dtype=dtype)
    raise Mistake(f"`{name}` does not take these template arguments")


def _array(element: Type, counts: Sequence[Any]) -> Type:
    if not layout(element).is_sized:
        raise Mistake("an array's items must have a fixed size")
    if counts and not isinstance(counts[0], Expression):
        raise Mistake("an array's count must be a number")
    if counts and counts[0].phase == Phase.OVERRIDE:
        raise Unsupported(f"an override can size only a workgroup's array, and {NO_COMPUTE}")
    count = known_integer(counts[0], "an array's count", least=1) if counts else 0
    return check_size(ArrayType(element, count))
