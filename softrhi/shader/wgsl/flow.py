"""WGSL's statements and calls, as steps of `control`. Each function here makes one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from softrhi.limits import MAX_OPERATIONS
from softrhi.shader import builder, control, ir
from softrhi.shader.control import Exit, Exits, Path, Step, Variables, leave
from softrhi.shader.values import Typed, scalar, zeros
from softrhi.shader.wgsl.memory import OUTSIDE, outside
from softrhi.shader.wgsl.nodes import Expression, Variable, evaluate
from softrhi.shader.wgsl.syntax import Node, at
from softrhi.shader.wgsl.types import Pointer, Type

_RESULT, _SHARED = "%result", "%shared"
_MAX_NESTED_ARMS = 4  # a longer `else if` or `switch` goes on beside them, to bound the depth
_MAX_UNROLLED_TURNS, _MAX_UNROLLED_WEIGHT = 32, 1500

Arm = tuple[Expression, Step]
go_on: Step = partial(leave, Exit.NEXT)


def action(act: Callable[[Variables], object]) -> Step:
    """A step that changes variables in place, and falls through."""

    def step(variables: Variables) -> Exits:
        act(variables := dict(variables))
        return go_on(variables)

    return step


def placed(node: Node, step: Step) -> Step:
    def run(variables: Variables) -> Exits:
        with at(node):
            builder.spend(1 + len(variables) // 1024)  # each step copies them
            return step(variables)

    return run


def scoped(step: Step, declared: Collection[str]) -> Step:
    """Forget a block's own variables as it ends, so that no later merge looks at them."""

    def run(variables: Variables) -> Exits:
        return {
            by: Path(taken, {key: value for key, value in left.items() if key not in declared})
            for by, (taken, left) in step(variables).items()
        }

    return run if declared else step


def _then(step: Step, following: Step) -> Step:
    return lambda variables: control.divert(step(variables), Exit.NEXT, following)


def landing(step: Step, by: Exit) -> Step:
    return lambda variables: control.land(step(variables), by)


def either(condition: Expression, if_true: Step, if_false: Step, variables: Variables) -> Exits:
    (holds,) = evaluate(condition, variables := dict(variables)).parts
    return control.branch(holds, partial(if_true, variables), partial(if_false, variables))


def first_of(arms: Sequence[Arm], otherwise: Step) -> Step:
    """Run the first arm whose condition holds."""
    if len(arms) <= _MAX_NESTED_ARMS:
        for condition, step in reversed(arms):
            otherwise = partial(either, condition, step, otherwise)
        return otherwise
    ending = [(condition, _then(step, partial(leave, Exit.ASIDE))) for condition, step in arms]
    starts = range(0, len(arms), _MAX_NESTED_ARMS)
    groups = [first_of(ending[start : start + _MAX_NESTED_ARMS], go_on) for start in starts]
    return landing(partial(control.sequence, [*groups, otherwise]), Exit.ASIDE)


def short_circuit(decisive: bool, right: Expression, variables: Variables, left: Typed) -> Any:
    """`right` runs only where `left` is not the decisive value."""

    def decide(variables: Variables) -> None:
        variables[_RESULT] = evaluate(right, variables)

    known = variables | {_RESULT: scalar(ir.TRUE if decisive else ir.FALSE)}
    arms = partial(go_on, known), partial(action(decide), variables)
    exits = control.branch(left.parts[0], *arms[:: 1 if decisive else -1])
    variables.update(exits[Exit.NEXT].variables)
    return variables.pop(_RESULT)


def _key_of(variable: Variable, variables: Variables) -> str:
    """What a store to this variable, or through this pointer parameter, changes."""
    held = variables.get(variable.key)
    is_parameter = isinstance(variable.type, Pointer) and isinstance(held, tuple)
    return str(held[0].key) if is_parameter else variable.key  # type: ignore[index]


@dataclass(frozen=True)
class Loop:
    """Each turn tests `condition`, runs `body`, and goes on to `continuing`."""

    keyword: Node
    condition: Expression | None
    body: Step
    continuing: Step
    declared: Collection[str]  # by the body, for `continuing` to see
    writes: Sequence[Variable]
    weight: int  # of one turn, in expressions

    def __call__(self, variables: Variables) -> Exits:
        turns = self._few_turns(variables)
        if turns is None:
            return control.land(self._repeat(variables), Exit.BREAK)
        return control.land(
            control.sequence([self._turn] * turns + [self._rest], variables), Exit.BREAK
        )

    def _turn(self, variables: Variables) -> Exits:
        run = scoped(_then(landing(self.body, Exit.CONTINUE), self.continuing), self.declared)
        if self.condition is None:
            return run(variables)
        return either(self.condition, run, partial(leave, Exit.BREAK), variables)

    def _repeat(self, variables: Variables) -> Exits:
        changing = dict.fromkeys(_key_of(each, variables) for each in self.writes)
        changing = {key: None for key in changing if key in variables}
        place = outside(variables).source.place(self.keyword)
        return control.loop(self._turn, variables, changing, place)

    def _rest(self, variables: Variables) -> Exits:
        """Nothing is left, unless the body changed the counter too."""
        with builder.inside(ir.Region()):
            is_over = self._test(variables) == ir.FALSE
        return self._turn(variables) if is_over else self._repeat(variables)

    def _test(self, variables: Variables) -> ir.Scalar | None:
        return evaluate(self.condition, dict(variables)).parts[0] if self.condition else None

    def _few_turns(self, variables: Variables) -> int | None:
        """How often a small counted loop runs. Unrolled, it indexes its arrays by constants."""
        if builder.builder().work > MAX_OPERATIONS // 8:
            return None
        with builder.inside(ir.Region()):  # a dry run, whose instructions are dropped
            for turns in range(min(_MAX_UNROLLED_TURNS, _MAX_UNROLLED_WEIGHT // self.weight) + 1):
                if (holds := self._test(variables)) != ir.TRUE:
                    return turns if holds == ir.FALSE else None
                if not (after := self.continuing(variables).get(Exit.NEXT)):
                    return None
                variables = after.variables
        return None


def returning(result: Expression | None, variables: Variables) -> Exits:
    """Leave with just the result, and what the caller shares."""
    variables = dict(variables)
    given = {_RESULT: evaluate(result, variables)} if result else {}
    shared: Any = variables[_SHARED]
    return leave(Exit.RETURN, {key: variables[key] for key in shared} | given)


def inline(
    body: Step,
    parameters: Sequence[Variable],
    used: Collection[Variable],
    returns: Type,
    variables: Variables,
    *arguments: Any,
) -> Any:
    """A callee sees the module's variables that it uses, and those that it has pointers to."""
    roots = [*used, *(each[0] for each in arguments if isinstance(each, tuple))]
    shared = {each.key: variables[each.key] for each in roots if each.key in variables}
    own = {each.key: value for each, value in zip(parameters, arguments, strict=True)}
    own |= {OUTSIDE: variables[OUTSIDE], _SHARED: list(shared)}
    exits = control.divert(body(shared | own), Exit.NEXT, partial(returning, None))
    after = dict(exits[Exit.RETURN].variables) if exits else {}  # else it never ends
    result = after.pop(_RESULT, None)
    variables.update(after)
    return result or (returns and zeros(returns))
