"""Reading and replacing the parts of a value: swizzles, fields and items.

Values never change in place, so a store gives a new value. With an index known only at run time,
a read outside the bounds gives zeros and a store there does nothing.
"""

from collections.abc import Sequence

from softrhi.jit.lanes import F32, I32
from softrhi.shader import builder, operators
from softrhi.shader.diagnostics import Mistake, suggestion
from softrhi.shader.ir import Constant, Read, Scalar, Uniform
from softrhi.shader.types import ArrayType, Numeric, Struct, Type, vector
from softrhi.shader.values import (
    Typed,
    cast,
    common_type,
    construct,
    convert,
    known,
    members,
    promote,
    type_of,
    unpack,
    zeros,
)

_SWIZZLES = ("xyzw", "rgba")
_MAX_SELECTED_ITEMS = 4  # among so few, selecting beats a load for each lane


def swizzle(of: Type, name: str, spelt: str = "") -> list[int]:
    if not isinstance(of, Numeric) or len(of.shape) != 1:
        raise Mistake(f"{of} has no field `{name}`{suggestion(name, getattr(of, 'names', ()))}")
    alphabets = [letters[: of.shape[0]] for letters in _SWIZZLES]
    for letters in alphabets:
        if len(name) <= 4 and set(name) <= set(letters):
            return [letters.index(letter) for letter in name]
    raise Mistake(f"{spelt or of} has no `{name}`; take up to four of {' or of '.join(alphabets)}")


def gather(value: Typed, positions: Sequence[int]) -> Typed:
    """Components of a vector, by number."""
    parts = tuple(value.parts[position] for position in positions)
    return Typed(vector(len(parts), parts[0].dtype), parts)


def scatter(value: Typed, positions: Sequence[int], new: object) -> Typed:
    if len(set(positions)) < len(positions):
        raise Mistake("cannot assign to one component twice")
    dtype = value.parts[0].dtype
    if not type_of(new).members:
        new = construct(vector(len(positions), dtype), convert(new, Numeric(dtype)))
    given = dict(zip(positions, convert(new, vector(len(positions), dtype)).parts, strict=True))
    return Typed(value.type, tuple(given.get(at, part) for at, part in enumerate(value.parts)))


def field(value: Typed, name: str) -> object:
    if isinstance(value.type, Struct) and name in value.type.names:
        return members(value)[value.type.names.index(name)]
    return gather(value, swizzle(value.type, name))


def with_field(value: Typed, name: str, new: object) -> object:
    if isinstance(value.type, Struct) and name in value.type.names:
        return with_item(value, value.type.names.index(name), new)
    return scatter(value, swizzle(value.type, name), new)


def index_scalar(index: object) -> Scalar:
    of = type_of(index)
    if not isinstance(of, Numeric) or of.shape or of.dtype == F32:
        raise Mistake(f"an index must be an integer, not {of}")
    return cast(index, promote(of.dtype, I32))[0]


def _position(value: object, index: object) -> int | None:
    """The index, if it is known while compiling."""
    index_scalar(index)
    position, of = known(index), type_of(value)
    if not of.members:
        raise Mistake(f"{of} has no items")
    if position is not None and not 0 <= position < len(of.members):
        raise Mistake(f"the index is outside the {len(of.members)} items of {of}")
    return None if position is None else int(position)


def _stored_at(parts: Sequence[Scalar]) -> int | tuple[int, ...] | None:
    """Where scalars already lie side by side, as `Read` names it."""
    constants = [part.bits for part in parts if isinstance(part, Constant)]
    if len(constants) == len(parts):
        return tuple(constants)
    words = [part.word for part in parts if isinstance(part, Uniform)]
    return words[0] if words and words == list(range(words[0], words[0] + len(parts))) else None


def item(value: object, index: object) -> object:
    if (position := _position(value, index)) is not None:
        return members(value)[position]
    types = type_of(value).members
    element, count = common_type(types), len(types)
    stored, size = convert(value, ArrayType(element, count)).parts, len(element.dtypes)
    if size and count > _MAX_SELECTED_ITEMS and (source := _stored_at(stored)) is not None:
        read = Read(source, element.dtypes, count)
        found = builder.apply(read, [index_scalar(index)], element.dtypes)
        return unpack(Typed(element, tuple(found)))
    parts = zeros(element).parts
    for number in range(count):
        parts = _where(index, number, stored[number * size : (number + 1) * size], parts)
    return unpack(Typed(element, parts))


def with_item(value: object, index: object, new: object) -> object:
    """A tuple's items may widen to take the new one; those of any other type are fixed."""
    position, items, types = _position(value, index), list(members(value)), type_of(value).members
    if position is not None:
        items[position] = new
    else:
        for number, of in enumerate(types):
            of = common_type([of, type_of(new)]) if isinstance(value, tuple) else of
            parts = _where(index, number, convert(new, of).parts, convert(items[number], of).parts)
            items[number] = unpack(Typed(of, parts))
    return tuple(items) if type(value) is tuple else convert(tuple(items), type_of(value))


def _where(
    index: object, number: int, if_so: Sequence[Scalar], if_not: Sequence[Scalar]
) -> tuple[Scalar, ...]:
    (hit,) = operators.equal(index, number).parts
    return tuple(builder.select(hit, a, b) for a, b in zip(if_so, if_not, strict=True))
