"""Letting Ctrl-C stop a launch.

Python runs signal handlers only on its main thread, and not while that is in native code. So in a
launch that lasts, worker 0 steps into the interpreter now and then to let them run. If one raises,
every worker stops at its next look at the watch, and the launch raises the same exception.
"""

import ctypes
import threading
from functools import cache
from typing import Any

from softrhi.forks import on_fork
from softrhi.jit.emitter import emitter, llvm_type
from softrhi.jit.flow import call, when
from softrhi.jit.lanes import I32, I64, Value
from softrhi.jit.memory import Record, record_type, structure
from softrhi.jit.routines import routine
from softrhi.jit.target import target

_PYTHON_CALLS = (
    "PyThread_get_thread_ident",
    "PyGILState_Ensure",
    "PyErr_CheckSignals",
    "PyErr_Fetch",
    "PyGILState_Release",
)

WATCH = record_type(
    inside=I64,  # the launch's gate
    look=I64,  # the address of `_look`
    is_stopped=I64,
    due=I64,  # by the CPU's counter, or 0 before the first look
    error=(I64, 3),
    main_thread=I64,
    **dict.fromkeys(_PYTHON_CALLS, I64),
)

# A worker whose items can be long counts its steps of work, and looks when its credit is spent.
PACE = record_type(watch=I64, worker=I64, credit=I64)
STEPS_BETWEEN_LOOKS = 2048

_Watch = structure(WATCH)
_raise = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 3)(("PyErr_Restore", ctypes.pythonapi))


def _is_on_main_thread(watch: Record) -> Value:
    return call(watch.PyThread_get_thread_ident).to(I32) == watch.main_thread.to(I32)  # a C long


@routine
def _look(watch_address: Value, worker: Value) -> Value:
    """Whether to stop. Taking the GIL can mean a wait, so it is done some 20 times a second."""
    watch = Record(watch_address, WATCH)
    with when((worker == 0) & (watch.is_stopped == 0)):
        counter = emitter().intrinsic("readcyclecounter", [], llvm_type(I64), [])
        now, due = Value(emitter().body.call(counter, []), I64), watch.due
        with when(now > due):
            watch.at("due")[0] = now + (1 << 27 if target().is_x86 else 1 << 22)  # ARM's is slow
        with when((now > due) & (due != 0)), when(_is_on_main_thread(watch)):
            state = call(watch.PyGILState_Ensure)
            with when(call(watch.PyErr_CheckSignals).to(I32) != 0):
                call(watch.PyErr_Fetch, *((watch.at("error") + part).address for part in range(3)))
                watch.at("is_stopped")[0] = True
            call(watch.PyGILState_Release, state)
    return watch.is_stopped


def must_stop(watch_address: Value, worker: Value) -> Value:
    return call(Record(watch_address, WATCH).look, watch_address, worker) != 0


@cache
def _template() -> tuple[Any, object]:
    watch, look = _Watch(), _look()
    watch.look, watch.main_thread = look.address, threading.main_thread().ident
    for name in _PYTHON_CALLS:
        setattr(watch, name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    return watch, look


on_fork(after_in_child=_template.cache_clear)  # in a child, whoever forked is the main thread


def new_watch() -> Any:
    return _Watch.from_buffer_copy(_template()[0])


def raise_interruption(watch: Any) -> None:
    """Raise what a signal handler raised. Call it once, when every worker has left."""
    _raise(*watch.error)
