"""One target's blend state as numbers: a row of the table, or constants to generate from."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

from softrhi.jit.lanes import I32, Value
from softrhi.jit.memory import Record, record_type
from softrhi.state.blend import BlendFactor, BlendOp, TargetBlend

OP_NUMBERS = {op: number for number, op in enumerate(BlendOp)}
FACTOR_NUMBERS = {factor: number for number, factor in enumerate(BlendFactor)}

_ALPHA_OVER = (BlendOp.ADD, BlendFactor.ONE, BlendFactor.ONE_MINUS_SRC_ALPHA)  # a + (1 - a) * d


class Family(IntEnum):
    REPLACE = 0
    FACTORS = 1
    LOGICAL = 2
    ADVANCED = 3


class Overflow(IntEnum):
    """Where inputs from 0 to 1 can give a result that a normalized target must clamp."""

    NEVER = 0
    ABOVE = 1
    BELOW = 2


class BlendRow(NamedTuple):
    """Fields are Python ints if the state is known while generating, or else loaded from a row."""

    family: Value | int
    op: Value | int
    src: Value | int
    dst: Value | int
    overflow: Value | int
    alpha_op: Value | int
    alpha_src: Value | int
    alpha_dst: Value | int
    alpha_overflow: Value | int
    write_mask: Value | int


BLEND_ROW = record_type(**dict.fromkeys(BlendRow._fields, I32))


@cache
def _overflow(op: BlendOp, src: BlendFactor, dst: BlendFactor) -> Overflow:
    if op is not BlendOp.ADD:
        return Overflow.BELOW if op.uses_factors else Overflow.NEVER
    is_mix = src == f"one-minus-{dst}" or dst == f"one-minus-{src}"
    return Overflow.NEVER if is_mix or BlendFactor.ZERO in (src, dst) else Overflow.ABOVE


def blend_row(blend: TargetBlend) -> BlendRow:
    if blend.op.is_basic:
        family = Family.FACTORS if blend.enabled else Family.REPLACE
    else:
        family = Family.LOGICAL if blend.op.is_logical else Family.ADVANCED
    color, alpha = (
        (OP_NUMBERS[op], FACTOR_NUMBERS[src], FACTOR_NUMBERS[dst])
        for op, src, dst in (blend.color, blend.alpha)
    )
    alpha_overflow = Overflow.NEVER if blend.alpha == _ALPHA_OVER else _overflow(*blend.alpha)
    return BlendRow(
        family, *color, _overflow(*blend.color), *alpha, alpha_overflow, blend.write_bits
    )


def load_row(address: Value) -> BlendRow:
    row = Record(address, BLEND_ROW)
    return BlendRow(*(row.at(field)[0] for field in BlendRow._fields))
