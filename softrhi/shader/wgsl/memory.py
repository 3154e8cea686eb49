"""Loads and stores, in every address space.

While translating, a pointer is a tuple of a variable and the indices that lead into it. A local
variable is a plain value among the `Variables`. Buffers, and big local arrays that are indexed at
run time, are words in memory; if they can change, the `Variables` hold their version instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from softrhi.jit.emitter import DType
from softrhi.jit.lanes import I32, U32
from softrhi.jit.memory import ROW
from softrhi.limits import MAX_WGSL_INDEXED_BYTES
from softrhi.shader import access, builder, ir, operators, resources
from softrhi.shader.control import Variables
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import Constant, Result, Scalar, Uniform
from softrhi.shader.types import UINT, Numeric
from softrhi.shader.values import CASTS, Typed, cast, scalar, zeros
from softrhi.shader.wgsl.nodes import Expression, Variable, constant, spend_on
from softrhi.shader.wgsl.syntax import Source
from softrhi.shader.wgsl.types import (
    Record,
    Type,
    item_count,
    item_type,
    layout,
    stride,
    word_offsets,
)

OUTSIDE = "%outside"
_MAX_SELECTED_SCALARS = 32  # in an array that is still quicker in registers
_MAX_READ_WORDS = 16  # the slack that follows a buffer
_NOWHERE = 1 << 31  # a word beyond any memory, even with an offset added

Path = tuple[Any, ...]


@dataclass(eq=False)
class Outside:
    """What one translation knows of the module's scope. It rides along among the `Variables`."""

    source: Source
    values: dict[Variable, Any] = field(default_factory=dict)  # of overrides and bindings
    indexed: set[ir.Local] = field(default_factory=set)


def outside(variables: Variables) -> Outside:
    found = variables[OUTSIDE]
    assert isinstance(found, Outside)
    return found


def index(number: int) -> Typed:
    return scalar(Constant(U32, number))


def fixed_index(number: int) -> Expression:
    return constant(UINT, number)


def _known(step: Typed) -> int | None:
    part = step.parts[0]
    return part.bits if isinstance(part, Constant) else None


def _member(of: Type, at: int) -> tuple[Type, slice]:
    """Its type, and which of the whole's scalars are its own."""
    if isinstance(of, Record):
        member, first = of.members[at], sum(len(each.dtypes) for each in of.members[:at])
    else:
        member = item_type(of)
        first = at * len(member.dtypes)
    return member, slice(first, first + len(member.dtypes))


def item(value: Typed, step: Typed) -> Typed:
    """A member or an item of a value, or zeros if there is none."""
    of, at = value.type, _known(step)
    if at is not None:
        member, own = _member(of, at)
        return Typed(member, parts) if (parts := value.parts[own]) else zeros(member)
    spend_on(of)
    found = _item_of_uniform(value, step) or access.item(value, step)
    assert isinstance(found, Typed)
    return found


def _item_of_uniform(value: Typed, step: Typed) -> Typed | None:
    """An array that was copied out of a uniform still lies there, padding and all."""
    first, of = value.parts[0], value.type
    if not isinstance(first, Uniform) or isinstance(of, Numeric):
        return None
    words = (first.word + offset for offset in word_offsets(of))
    if value.parts != tuple(map(Uniform, of.dtypes, words)):
        return None
    return _read(first.word, layout(of).size, _locate(of, [step]))


def _with_item(value: Typed, steps: Sequence[Typed], new: Typed) -> Typed:
    if not steps:
        return new
    spend_on(value.type)
    if len(steps) > 1:
        new = _with_item(item(value, steps[0]), steps[1:], new)
    if (at := _known(steps[0])) is None:
        changed = access.with_item(value, steps[0], new)
        assert isinstance(changed, Typed)
        return changed
    parts, (_, own) = value.parts, _member(value.type, at)
    return (
        Typed(value.type, parts[: own.start] + new.parts + parts[own.stop :])
        if parts[own]
        else value
    )


class _Address(NamedTuple):
    type: Type
    word: Typed | None  # the part that is known only at run time
    offset: int

    def at(self, offset: int = 0) -> Scalar:
        fixed = index(self.offset + offset)
        if self.word is None:
            return fixed.parts[0]
        return (operators.add(self.word, fixed) if _known(fixed) else self.word).parts[0]


def _locate(of: Type, steps: Sequence[Typed]) -> _Address:
    word, offset, within = None, 0, ir.TRUE
    for step in steps:
        at = _known(step)
        if isinstance(of, Record):
            assert at is not None
            of, offset = of.members[at], offset + of.offsets[at]
            continue
        words = stride(of)
        count = item_count(of) or _NOWHERE // 2 // words
        if at is not None and at < count:
            offset += at * words
        else:
            unsigned = Typed(UINT, cast(step, U32))
            scaled = operators.multiply(unsigned, words) if words > 1 else unsigned
            word = operators.add(word, scaled) if word else scaled
            if item_count(of) or words > 1 or offset:  # else the buffer's own check is the same
                within = builder.select(within, operators.less(unsigned, count).parts[0], ir.FALSE)
        of = item_type(of)
    word = word and operators.select(scalar(within), word, index(_NOWHERE))
    return _Address(of, word, offset)


def _read(source: int | str, size: int | None, address: _Address) -> Typed:
    """From uniform words or a buffer, in runs. Those that nothing needs are pruned later."""
    of = address.type
    runs: dict[int, dict[int, DType]] = {}
    for offset, dtype in zip(word_offsets(of), of.dtypes, strict=True):
        runs.setdefault(offset - offset % _MAX_READ_WORDS, {})[offset % _MAX_READ_WORDS] = dtype
    parts: list[Scalar] = []
    for first, run in runs.items():
        dtypes = tuple(run.get(at, U32) for at in range(max(run) + 1))
        read = ir.Read(source, dtypes, size and size - len(dtypes) + 1, is_by_word=True)
        found = builder.apply(read, [address.at(first)], dtypes)
        parts += (found[at] for at in run)
    return Typed(of, tuple(parts))


def _uncast(word: Scalar) -> Scalar:
    """The i32 that a u32 was made from, which has the same bits."""
    match builder.origin(word):
        case operation, Result() as source if operation == CASTS[U32] and source.dtype == I32:
            return source
    return word


def _read_word(buffer: str, address: _Address) -> Typed:
    """`s[n]`, `s[n + 1]` and `s[n + 2]` are parts of one row, which the builder shares."""
    first, offset, dtype = _uncast(address.at()), 0, address.type.dtype
    match builder.origin(first):
        case (operation, base, Constant(bits=bits)) | (operation, Constant(bits=bits), base):
            if operation == operators.add.operation and bits < ROW:
                first, offset = _uncast(base), bits
    return scalar(builder.apply(ir.ReadRow(buffer, dtype), [first], [dtype] * ROW)[offset])


def _local_memory(variable: Variable) -> ir.Local | None:
    """Where a big local array lives, if it changes and is indexed at run time."""
    if variable.is_written and variable.is_indexed and variable.space != "storage":
        own = layout(variable.type)
        return ir.Local(variable.key, own.size) if own.scalars > _MAX_SELECTED_SCALARS else None
    return None


def _memory_of(variables: Variables, variable: Variable) -> str | ir.Local | None:
    if variable.space == "storage" and variable.key in variables:
        return str(outside(variables).values[variable].name)
    return _local_memory(variable)


def _held(variables: Variables, variable: Variable) -> Typed:
    value = variables[variable.key]
    assert isinstance(value, Typed)
    return value


def load(variables: Variables, path: Path) -> Typed:
    variable, *steps = path
    if memory := _memory_of(variables, variable):
        address, version = _locate(variable.type, steps), _held(variables, variable)
        of = address.type
        operation = ir.Load(memory, tuple(word_offsets(of)), of.dtypes)
        return Typed(of, tuple(builder.apply(operation, [*version.parts, address.at()], of.dtypes)))
    if variable.space in ("function", "private"):
        value = _held(variables, variable)
        for step in steps:
            value = item(value, step)
        return value
    address, bound = _locate(variable.type, steps), outside(variables).values[variable]
    if isinstance(bound, resources.Buffer):
        is_one_word = isinstance(address.type, Numeric) and not address.type.shape
        return _read_word(bound.name, address) if is_one_word else _read(bound.name, None, address)
    if address.word:
        return _read(bound, layout(variable.type).size, address)
    words = (bound + address.offset + offset for offset in word_offsets(address.type))
    return Typed(address.type, tuple(map(Uniform, address.type.dtypes, words)))


def store(variables: Variables, path: Path, value: Typed) -> None:
    variable, *steps = path
    old = _held(variables, variable)
    if memory := _memory_of(variables, variable):
        address = _locate(variable.type, steps)
        operation = ir.Store(memory, tuple(word_offsets(address.type)))
        (version,) = builder.apply(operation, [*old.parts, address.at(), *value.parts], [U32])
        variables[variable.key] = scalar(version)
    else:
        variables[variable.key] = _with_item(old, steps, value)


def update_atomically(operation: str, variables: Variables, path: Path, value: Typed) -> Typed:
    """Gives the old value."""
    variable, *steps = path
    buffer, dtype = _memory_of(variables, variable), value.parts[0].dtype
    assert buffer is not None
    operation = f"u{operation}" if dtype == U32 and operation in ("min", "max") else operation
    operands = [*_held(variables, variable).parts, _locate(variable.type, steps).at(), *value.parts]
    version, old = builder.apply(ir.Store(buffer, (0,), operation), operands, [U32, dtype])
    variables[variable.key] = scalar(version)
    return scalar(old)


def declare(variable: Variable, variables: Variables, value: Typed | None = None) -> None:
    spend_on(variable.type)
    if not (memory := _local_memory(variable)):
        variables[variable.key] = value or zeros(variable.type)
        return
    in_use = outside(variables).indexed
    in_use.add(memory)
    if 4 * sum(each.size for each in in_use) > MAX_WGSL_INDEXED_BYTES:
        raise Mistake(
            f"with `{variable.name}`, the arrays that change and are indexed at run time "
            f"pass the limit of {MAX_WGSL_INDEXED_BYTES:,} bytes"
        )
    variables[variable.key] = scalar(builder.new_version(memory))
    if value and value != zeros(variable.type):
        store(variables, (variable,), value)


def array_length(variables: Variables, path: Path) -> Typed:
    variable, *steps = path
    of, _, offset = _locate(variable.type, steps)
    words = outside(variables).values[variable].length()
    items = operators.floor_divide(operators.subtract(words, offset), stride(of))
    return Typed(UINT, cast(operators.select(operators.less(items, 0), 0, items), U32))
