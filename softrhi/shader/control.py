"""From variables and jumps, which front ends have, to the IR's SSA regions, which have neither.

Translating a statement gives its `Exits`: for each way of leaving it, the condition under which a
lane leaves that way, and the variables that it leaves with. A jump only starts such a path, and
what follows runs under the condition of the path that falls through. Since a path's variables mean
nothing in the other lanes, code after a `break` or `return` needs no masking.

A variable that is unassigned on some path is zero there.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, TypeAlias

from softrhi.shader import builder, ir
from softrhi.shader.builder import inside, is_visible, new_result
from softrhi.shader.diagnostics import Place
from softrhi.shader.ir import FALSE, TRUE, Region, Result, Scalar
from softrhi.shader.types import Static, Type
from softrhi.shader.values import Typed, convert, is_literal, join, type_of, unpack, zeros


class Exit(Enum):
    NEXT = auto()
    CONTINUE = auto()
    BREAK = auto()
    RETURN = auto()
    ASIDE = auto()  # a front end's own jump


Variables: TypeAlias = dict[str, object]


class Path(NamedTuple):
    taken: Scalar
    variables: Variables


Exits: TypeAlias = dict[Exit, Path]  # empty once every lane has been discarded
Step: TypeAlias = Callable[[Variables], Exits]


@dataclass(frozen=True, eq=False)
class Conflict:
    """The value of a variable whose type depends on the path. Only reading it is a mistake."""

    first: Type
    second: Type


def leave(by: Exit, variables: Variables) -> Exits:
    return {by: Path(TRUE, variables)}


def _settle(exits: Exits) -> Exits:
    """Every lane takes the only way out."""
    if len(exits) == 1:
        return {by: Path(TRUE, path.variables) for by, path in exits.items()}
    return exits


def _join(a: Type, b: Type) -> Type:
    conflicts = [of for of in (a, b) if isinstance(getattr(of, "thing", None), Conflict)]
    return conflicts[0] if conflicts else join(a, b) or Static(Conflict(a, b))


def _parts(variables: Variables, name: str, of: Type) -> tuple[Scalar, ...]:
    given = name in variables and of.dtypes
    return (convert(variables[name], of) if given else zeros(of)).parts


def _map_parts(variables: Variables, change: Callable[[Scalar], Scalar]) -> Variables:
    def mapped(value: object) -> object:
        if isinstance(value, Typed):
            parts = tuple(map(change, value.parts))
            return value if parts == value.parts else Typed(value.type, parts)
        return tuple(map(mapped, value)) if type(value) is tuple else value

    return {name: mapped(value) for name, value in variables.items()}


class _Merge:
    """Brings values out of the two arms of an `If`."""

    def __init__(self, instruction: ir.If) -> None:
        self.instruction = instruction
        self.merged: dict[tuple[Scalar | None, Scalar | None], Result] = {}

    def scalar(self, a: Scalar | None, b: Scalar | None) -> Scalar:
        either = a or b
        assert either is not None
        if is_visible(a) and is_visible(b):
            return builder.select(self.instruction.condition, a or either, b or either)
        if (a, b) not in self.merged:
            self.merged[a, b] = new_result(either.dtype, self.instruction.condition, a, b)
            self.instruction.results.append(self.merged[a, b])
        return self.merged[a, b]

    def variable(self, name: str, first: Variables, second: Variables) -> object:
        a, b = first.get(name, second.get(name)), second.get(name, first.get(name))
        same = a is b or (is_literal(a) and is_literal(b) and repr(a) == repr(b))
        if same and name in first and name in second:
            return a
        of, sides = _join(type_of(a), type_of(b)), []
        for arm, variables in zip(self.instruction.arms, (first, second), strict=True):
            with inside(arm):
                sides.append(_parts(variables, name, of))
        return unpack(Typed(of, tuple(map(self.scalar, *sides))))

    def path(self, by: Exit, first: Exits, second: Exits) -> Path:
        a, b = first.get(by), second.get(by)
        if a and b:
            names = a.variables | b.variables
            variables = {name: self.variable(name, a.variables, b.variables) for name in names}
        elif a:
            variables = _map_parts(a.variables, lambda part: self.scalar(part, None))
        else:
            variables = _map_parts(second[by].variables, partial(self.scalar, None))
        # An arm with no exits has discarded its lanes. They follow the others, for derivatives.
        taken = [
            (side[by].taken if by in side else FALSE) if side else None for side in (first, second)
        ]
        return Path(self.scalar(*taken), variables)


def branch(condition: Scalar, if_true: Callable[[], Exits], if_false: Callable[[], Exits]) -> Exits:
    """With a constant condition, only one arm is translated at all."""
    if isinstance(condition, ir.Constant):
        return _settle(if_true() if condition.value else if_false())
    instruction = ir.If(condition, (Region(), Region()), [])
    sides = []
    for region, arm in zip(instruction.arms, (if_true, if_false), strict=True):
        with inside(region):
            sides.append(_settle(arm()))
    builder.append(instruction)
    merge = _Merge(instruction)
    return _settle({by: merge.path(by, *sides) for by in sides[0] | sides[1]})


def divert(exits: Exits, by: Exit, then: Step) -> Exits:
    """Run a step in the lanes that left one way."""
    if by not in exits:
        return exits
    others = {each: path for each, path in exits.items() if each != by}
    return branch(exits[by].taken, lambda: then(exits[by].variables), lambda: others)


def land(exits: Exits, by: Exit) -> Exits:
    """The target of a jump: its lanes rejoin those that fell through."""
    return divert(exits, by, partial(leave, Exit.NEXT))


def sequence(steps: Iterable[Step], variables: Variables) -> Exits:
    pending = deque(steps)

    def until_a_jump(start: Variables) -> Exits:
        exits = leave(Exit.NEXT, start)
        while pending and exits.keys() == {Exit.NEXT}:
            exits = pending.popleft()(exits[Exit.NEXT].variables)
        return exits

    exits = until_a_jump(variables)
    while pending and Exit.NEXT in exits:
        exits = divert(exits, Exit.NEXT, until_a_jump)
    return exits


def loop(body: Step, variables: Variables, changing: Collection[str], place: Place) -> Exits:
    """Repeat the body until it leaves other than by NEXT. `changing` names what it may assign.

    The body is translated again whenever it widens a variable, so `x = 0` followed by `x += 0.5`
    makes `x` a float from the start.
    """
    types: dict[str, Type] = {}
    wider = {name: type_of(variables[name]) for name in changing if name in variables}
    region = None
    while region is None or wider != types:
        region, types = Region(), wider
        with inside(region):
            carried = {name: tuple(map(new_result, of.dtypes)) for name, of in types.items()}
            head = {name: unpack(Typed(of, carried[name])) for name, of in types.items()}
            exits = body(variables | head)
        again, ends = exits.pop(Exit.NEXT, Path(FALSE, {}))
        found = {name: type_of(ends[name]) for name in changing if name in ends}
        wider = types | {name: _join(types.get(name, of), of) for name, of in found.items()}

    for name, of in types.items():
        with inside(region):
            following = _parts(ends, name, of)
        for result, *operands in zip(
            carried[name], _parts(variables, name, of), following, strict=True
        ):
            result.operands = tuple(operands)

    kept: dict[Scalar, Result] = {}

    def keep(part: Scalar) -> Scalar:
        if not is_visible(part) and part not in kept:
            kept[part] = new_result(part.dtype, again, part)
        return kept.get(part, part)

    after = {
        by: Path(keep(taken), _map_parts(left_with, keep))
        for by, (taken, left_with) in exits.items()
    }
    every_carried = [result for results in carried.values() for result in results]
    builder.append(ir.Loop(region, again, every_carried, list(kept.values()), place))
    return _settle(after)
