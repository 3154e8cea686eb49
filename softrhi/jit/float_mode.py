"""The way into native code, which guards it from the thread's floating-point mode.

Another library may have left a thread flushing denormals or rounding upwards, and that would
change pixels.
"""

from typing import Any

from llvmlite import ir

from softrhi.jit.emitter import emitter
from softrhi.jit.flow import call
from softrhi.jit.lanes import I32, I64, Value, constant
from softrhi.jit.memory import stack_array
from softrhi.jit.routines import routine
from softrhi.jit.target import target

_DEFAULT_MXCSR = 0x1F80  # round to nearest, keep denormals, trap nothing


def _control(name: str, returns: Any, *arguments: Any) -> Any:
    function = emitter().intrinsic(name, [], returns, [argument.type for argument in arguments])
    return emitter().body.call(function, arguments)


def _exchange_mode(new: Value | None) -> Value:
    """Set the control register, by default to IEEE's behaviour, and give what it held."""
    if target().is_x86:
        slot = stack_array(I32, 1)
        pointer = emitter().body.inttoptr(slot.address.ir, ir.PointerType())
        _control("x86.sse.stmxcsr", ir.VoidType(), pointer)
        old = slot[0]
        slot[0] = _DEFAULT_MXCSR if new is None else new
        _control("x86.sse.ldmxcsr", ir.VoidType(), pointer)
        return old
    old = Value(_control("aarch64.get.fpcr", ir.IntType(64)), I64)
    _control("aarch64.set.fpcr", ir.VoidType(), (constant(0, I64) if new is None else new).ir)
    return old


@routine
def enter_worker(worker_address: Value, job: Value, worker: Value) -> None:
    callers_mode = _exchange_mode(None)
    call(worker_address, job, worker)
    _exchange_mode(callers_mode)
