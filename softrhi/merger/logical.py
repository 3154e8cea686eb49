"""The 16 logic ops, on the stored integers."""

from collections.abc import Callable, Sequence
from functools import partial

from softrhi.jit.flow import switch
from softrhi.jit.lanes import Value
from softrhi.merger.rows import OP_NUMBERS
from softrhi.state.blend import BlendOp
from softrhi.state.formats import Format

_FORMULAS: dict[BlendOp, Callable[[Value, Value], Value]] = {
    BlendOp.LOGICAL_CLEAR: lambda s, d: d & 0,
    BlendOp.LOGICAL_SET: lambda s, d: d | -1,
    BlendOp.LOGICAL_COPY: lambda s, d: s,
    BlendOp.LOGICAL_COPY_INVERTED: lambda s, d: ~s,
    BlendOp.LOGICAL_NOOP: lambda s, d: d,
    BlendOp.LOGICAL_INVERT: lambda s, d: ~d,
    BlendOp.LOGICAL_AND: lambda s, d: s & d,
    BlendOp.LOGICAL_NAND: lambda s, d: ~(s & d),
    BlendOp.LOGICAL_OR: lambda s, d: s | d,
    BlendOp.LOGICAL_NOR: lambda s, d: ~(s | d),
    BlendOp.LOGICAL_XOR: lambda s, d: s ^ d,
    BlendOp.LOGICAL_EQUIV: lambda s, d: ~(s ^ d),
    BlendOp.LOGICAL_AND_REVERSE: lambda s, d: s & ~d,
    BlendOp.LOGICAL_AND_INVERTED: lambda s, d: ~s & d,
    BlendOp.LOGICAL_OR_REVERSE: lambda s, d: s | ~d,
    BlendOp.LOGICAL_OR_INVERTED: lambda s, d: ~s | d,
}


def blend_logical(
    format: Format, op_number: Value | int, source: Sequence[Value], stored: Sequence[Value]
) -> list[Value]:
    def case(op: BlendOp) -> list[Value]:
        return list(map(_FORMULAS[op], source, stored))

    codes = switch(op_number, {OP_NUMBERS[op]: partial(case, op) for op in _FORMULAS})
    if format.is_signed:  # operands that are sign-extended give a result that is
        return codes
    return [code & format.max_code(channel) for channel, code in enumerate(codes)]
