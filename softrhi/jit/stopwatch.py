"""Times the stages of a kernel with the CPU's own counter."""

from typing import Any

from llvmlite import ir
from numba import types

from softrhi.jit.numba_support import builtin, elements, inlined


@builtin
def _ticks(typing: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counter = ir.FunctionType(ir.IntType(64), [])
        return builder.call(
            builder.module.declare_intrinsic("llvm.readcyclecounter", fnty=counter), []
        )

    return types.int64(), lower


@inlined
def lap(tally: Any, stage: int) -> None:
    """Charge the time since the last lap to a stage of a TALLY record, if it is timing."""
    if tally.is_timing:
        now = _ticks()
        elements(tally.ticks)[stage] += now - tally.last_tick
        tally.last_tick = now
