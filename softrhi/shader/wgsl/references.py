"""Checking what leads into a variable or a value: names, `&`, `*`, members, swizzles and items."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from softrhi.shader import access
from softrhi.shader.diagnostics import Mistake, suggestion
from softrhi.shader.types import ArrayType, Numeric, vector
from softrhi.shader.wgsl import memory
from softrhi.shader.wgsl.constructors import check_value_type
from softrhi.shader.wgsl.nodes import (
    Expression,
    Function,
    Phase,
    Variable,
    convert,
    is_integer,
    operation,
    refusal,
)
from softrhi.shader.wgsl.types import Pointer, Record, Type, concrete, item_count, item_type, spell

ATOMICS: dict[str, Function] = {
    "atomicLoad": memory.load,
    "atomicStore": memory.store,
    "atomicExchange": partial(memory.update_atomically, "xchg"),
    **{
        f"atomic{name}": partial(memory.update_atomically, name.lower())
        for name in ("Add", "Sub", "Min", "Max", "And", "Or", "Xor")
    },
}


def named(variable: Variable) -> Expression:
    if variable.space not in ("", "handle", "override"):
        of = Pointer(variable.space, variable.type, variable.is_writable, is_reference=True)
        return Expression(of, lambda: (variable,), root=variable)

    def read(variables: Any) -> Any:
        return (
            memory.outside(variables).values[variable]
            if variable.space
            else variables[variable.key]
        )

    phase = Phase.OVERRIDE if variable.space == "override" else Phase.RUN
    root = variable.points_into or variable
    return Expression(variable.type, read, (), phase, takes_variables=True, root=root)


def is_reference(expression: Expression) -> bool:
    return isinstance(expression.type, Pointer) and expression.type.is_reference


def loaded(expression: Expression) -> Expression:
    if not is_reference(expression):
        return expression
    check_value_type(of := expression.type.target)
    return Expression(of, memory.load, [expression], takes_variables=True)


def address_of(operand: Expression) -> Expression:
    if not is_reference(operand):
        raise Mistake("`&` needs a `var`, or a part of one")
    if operand.emit is _component:
        raise Mistake("cannot take the address of a vector's component")
    return replace(operand, type=replace(operand.type, is_reference=False))


def target_of(operand: Expression) -> Expression:
    if not isinstance(operand.type, Pointer):
        raise Mistake(f"`*` needs a pointer, not {spell(operand.type)}")
    return replace(operand, type=replace(operand.type, is_reference=True))


def _component(path: memory.Path, step: Any) -> memory.Path:
    return (*path, step)


def _part(owner: Expression, of: Type, index: Expression) -> Expression:
    if isinstance(owner.type, Pointer):
        is_vector = len(getattr(owner.type.target, "shape", ())) == 1
        extend = _component if is_vector else lambda path, step: (*path, step)
        reference = replace(owner.type, target=of, is_reference=True)
        return Expression(reference, extend, [owner, index], root=owner.root)
    return operation(of, [owner, index], memory.item, lambda whole, at: whole[at])


def atomic(name: str, arguments: Sequence[Expression]) -> Expression:
    count = 1 if name == "atomicLoad" else 2
    match [each.type for each in arguments]:
        case [Pointer("storage", of, True), *_] if is_integer(of) and len(arguments) == count:
            operands = [arguments[0], *(convert(each, of) for each in arguments[1:])]
            result = None if name == "atomicStore" else of
            return Expression(result, ATOMICS[name], operands, takes_variables=True)
    raise refusal(f"apply `{name}` to", arguments)


def _whole(owner: Expression) -> Type:
    return owner.type.target if isinstance(owner.type, Pointer) else owner.type


def field(owner: Expression, name: str) -> Expression:
    of = _whole(owner)
    if isinstance(of, Record) and name in of.names:
        at = of.names.index(name)
        return _part(owner, of.members[at], memory.fixed_index(at))
    if not isinstance(of, Numeric) or len(of.shape) != 1:
        advice = suggestion(name, getattr(of, "names", ()))
        raise Mistake(f"{spell(of)} has no member `{name}`{advice}")
    picks = access.swizzle(of, name, spell(of))
    if len(picks) == 1:
        return _part(owner, item_type(of), memory.fixed_index(picks[0]))
    return operation(
        vector(len(picks), of.dtype),
        [loaded(target_of(owner)) if isinstance(owner.type, Pointer) else owner],
        lambda whole: access.gather(whole, picks),
        lambda whole: tuple(whole[at] for at in picks),
    )


def item(owner: Expression, index: Expression) -> Expression:
    of = _whole(owner)
    if not isinstance(of, ArrayType) and not getattr(of, "shape", ()):
        raise Mistake(f"{spell(of)} has no items")
    if not is_integer(index.type):
        raise Mistake(f"an index must be an integer, not {spell(index.type)}")
    if index.value is None:
        if owner.root and isinstance(of, ArrayType):
            owner.root.is_indexed = True
    elif not 0 <= index.value < (item_count(of) or 1 << 32):
        raise Mistake(f"index {index.value} is outside {spell(of)}")
    return _part(owner, item_type(of), convert(index, concrete(index.type)))
