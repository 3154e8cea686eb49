"""Constants that checking itself needs: counts, attributes' numbers and assertions."""

from types import SimpleNamespace
from typing import Any

from softrhi.jit.lanes import BOOL, I64, constant
from softrhi.jit.routines import generate
from softrhi.shader.builder import building
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.interface import Interface
from softrhi.shader.lowering import lower
from softrhi.shader.wgsl.nodes import Expression, Phase, evaluate, is_integer


def known(expression: Expression) -> int:
    """A constant integer or bool. One that has no fold is compiled and run."""
    if expression.value is not None:
        return int(expression.value)
    with building("fragment") as body:
        interface = Interface("fragment")
        interface.output(evaluate(expression, {}), None)
        program = interface.program("constant", body)

    def emit() -> Any:
        no_pipeline: Any = SimpleNamespace(active=constant(True, BOOL).splat())
        return lower(program, no_pipeline).outputs[0][0].to(I64)

    return generate(f"constant {program.digest}", 0, emit)()


def known_integer(expression: Expression, what: str, least: int = 0) -> int:
    is_constant = is_integer(expression.type) and expression.phase == Phase.CONST
    if not is_constant or (number := known(expression)) < least:
        raise Mistake(f"{what} must be a constant integer, {least} or more")
    return number
