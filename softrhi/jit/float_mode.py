"""The thread's floating-point mode, which softrhi sets while it draws and while it compiles.

Another library may have left a thread flushing denormals or rounding upwards, and that would
change pixels.
"""

import sys
from typing import Any

from llvmlite import ir

from softrhi.jit.emitter import emitter
from softrhi.jit.lanes import I32, I64, Value
from softrhi.jit.memory import stack_array
from softrhi.jit.target import target

_DEFAULT_MXCSR = 0x1F80  # round to nearest, keep denormals, trap nothing
_TINY = sys.float_info.min


def is_disturbed() -> bool:
    """Whether this thread rounds other than to nearest, or flushes denormals. It is quick."""
    return 1.0 + _TINY != 1.0 - _TINY or _TINY * 0.5 == 0.0


def _control(name: str, returns: Any, *arguments: Any) -> Any:
    function = emitter().intrinsic(name, [], returns, [argument.type for argument in arguments])
    return emitter().body.call(function, arguments)


def ieee_mode() -> int:
    return _DEFAULT_MXCSR if target().is_x86 else 0


def exchange_mode(new: Value) -> Value:
    """Set the control register, and give what it held."""
    if target().is_x86:
        slot = stack_array(I32, 1)
        pointer = emitter().body.inttoptr(slot.address.ir, ir.PointerType())
        _control("x86.sse.stmxcsr", ir.VoidType(), pointer)
        old = slot[0]
        slot[0] = new.to(I32)
        _control("x86.sse.ldmxcsr", ir.VoidType(), pointer)
        return old
    old = Value(_control("aarch64.get.fpcr", ir.IntType(64)), I64)
    _control("aarch64.set.fpcr", ir.VoidType(), new.ir)
    return old
