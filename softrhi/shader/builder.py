"""Writing IR: the region that is being filled, and the sharing of repeated work."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from softrhi.jit import lanes
from softrhi.jit.emitter import DType
from softrhi.jit.lanes import BOOL, U32
from softrhi.limits import MAX_OPERATIONS
from softrhi.shader import ir
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.ir import FALSE, TRUE, Compute, Constant, Region, Result, Scalar
from softrhi.shader.program import Stage


class Builder:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.body = Region()
        self.open = [self.body]
        self.work = 0
        self.known: dict[object, list[Result]] = {}
        self.operations: dict[Scalar, ir.Operation] = {}  # by their first results


_current: ContextVar[Builder] = ContextVar("builder")


def builder() -> Builder:
    if current := _current.get(None):
        return current
    raise Mistake("shader functions work only inside a shader; outside one, use NumPy")


@contextmanager
def building(stage: Stage) -> Iterator[Region]:
    token = _current.set(Builder(stage))
    try:
        yield builder().body
    finally:
        _current.reset(token)


@contextmanager
def inside(region: Region) -> Iterator[None]:
    builder().open.append(region)
    try:
        yield
    finally:
        builder().open.pop()


def require_stage(stage: Stage, what: str, advice: str = "") -> None:
    if builder().stage != stage:
        raise Mistake(f"`{what}` works only in a {stage} shader{advice}")


def spend(operations: int = 1) -> None:
    current = builder()
    current.work += operations
    if current.work > MAX_OPERATIONS:
        raise Mistake(f"the shader is too large: over {MAX_OPERATIONS:,} operations once inlined")


def is_visible(scalar: Scalar | None) -> bool:
    return not isinstance(scalar, Result) or scalar.region in builder().open


def new_result(dtype: DType, *operands: Scalar | None) -> Result:
    spend()
    return Result(dtype, builder().open[-1], operands)


def append(instruction: ir.Instruction) -> None:
    builder().open[-1].instructions.append(instruction)


def apply(
    operation: ir.Operation, operands: Sequence[Scalar], dtypes: Sequence[DType]
) -> list[Result]:
    known, key = builder().known, (operation, *operands)
    if key not in known or not is_visible(known[key][0]):
        known[key] = [new_result(dtype, *operands) for dtype in dtypes]
        builder().operations[known[key][0]] = operation
        append(ir.Apply(operation, dict(enumerate(known[key]))))
    return known[key]


def origin(scalar: Scalar) -> tuple[Any, ...]:
    """The operation that gave a scalar, and then its operands."""
    operation = builder().operations.get(scalar)
    return (operation, *scalar.operands) if isinstance(scalar, Result) and operation else ()


def new_version(memory: ir.Local) -> Result:
    """Never shared, since each run of a declaration starts afresh."""
    version = new_result(U32)
    append(ir.Apply(ir.Clear(memory), {0: version}))
    return version


def compute(operation: Compute, dtype: DType, *operands: Scalar) -> Scalar:
    return apply(operation, operands, [dtype])[0]


_NOT, _SELECT = Compute("not", operator.invert), Compute("select", lanes.select)
_AND, _OR = Compute("and", operator.and_), Compute("or", operator.or_)


def negate(condition: Scalar) -> Scalar:
    if isinstance(condition, Constant):
        return Constant.of(not condition.value, BOOL)
    return compute(_NOT, BOOL, condition)


def select(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
    if condition == TRUE or if_true == if_false:
        return if_true
    if condition == FALSE:
        return if_false
    if if_true == FALSE or if_false == TRUE:
        if (if_true, if_false) == (FALSE, TRUE):
            return negate(condition)
        return select(negate(condition), if_false, if_true)
    if if_true == TRUE:
        return condition if if_false == FALSE else compute(_OR, BOOL, condition, if_false)
    if if_false == FALSE:
        return compute(_AND, BOOL, condition, if_true)
    return compute(_SELECT, if_true.dtype, condition, if_true, if_false)
