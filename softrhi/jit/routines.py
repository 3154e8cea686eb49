"""From Python to callable machine code: generated routines, and Numba's kernels.

Both kinds take and return 64-bit integers, go through one code generator and one cache, and call
each other by address. So a warm start never imports Numba.
"""

import ctypes
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache, wraps
from typing import Any
from weakref import WeakValueDictionary

import llvmlite.binding as llvm

from softrhi.jit.cache import load_code
from softrhi.jit.emitter import emitting
from softrhi.jit.float_mode import exchange_mode, ieee_mode
from softrhi.jit.lanes import I64, Value, lift
from softrhi.jit.target import linker, target, target_machine

_ENTRY = "entry"
_ROUTINES_IN_MEMORY = 1024  # of each kind; those still in use outlive this cache
_library_numbers = itertools.count()
_llvm_lock = threading.RLock()
_living: WeakValueDictionary[str, "Routine"] = WeakValueDictionary()
_held_across_fork = ExitStack()


def _pause_compilers() -> None:
    """A child that is forked in the middle of any compile would hang in its first one."""
    _held_across_fork.enter_context(_llvm_lock)
    if numba_locks := sys.modules.get("numba.core.compiler_lock"):
        _held_across_fork.enter_context(numba_locks.global_compiler_lock)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_pause_compilers,
        after_in_parent=_held_across_fork.close,
        after_in_child=_held_across_fork.close,
    )


def _link(code: bytes) -> Any:
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    return library.export_symbol(_ENTRY).link(linker(), f"routine{next(_library_numbers)}")


class _CompileLog(threading.local):
    """What this thread has spent on getting machine code."""

    seconds = 0.0
    routines = 0
    compiled = 0  # the others came from the disk cache


compile_log = _CompileLog()


class Routine:
    """Machine code at `address`, which stays valid while this object lives."""

    def __init__(self, key: str, build: Callable[[], Any]) -> None:
        self._build = build
        started = time.perf_counter()
        with _llvm_lock:
            self._library = load_code(key, self._compile, _link)
        self.address: int = self._library[_ENTRY]
        compile_log.routines += 1
        compile_log.seconds += time.perf_counter() - started

    def _compile(self) -> bytes:
        compile_log.compiled += 1
        return bytes(target_machine().emit_object(self._build()))

    def llvm_ir(self) -> str:
        with _llvm_lock:
            return str(self._build())

    def assembly(self) -> str:
        with _llvm_lock:
            return str(target_machine().emit_assembly(self._build()))

    def __call__(self, *words: int) -> int:
        """Run it on this thread, without the GIL."""
        result: int = _prototype(len(words))(self.address)(*words)
        return result


@cache
def _prototype(parameters: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * parameters)


def _tidy(module: Any, *passes: str) -> Any:
    manager = llvm.create_new_module_pass_manager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    options = llvm.create_pipeline_tuning_options()
    manager.run(module, llvm.create_pass_builder(target_machine(), options))
    return module


def _build(parameters: int, emit: Callable[..., Value | None]) -> Any:
    with emitting(_ENTRY, parameters) as function:
        result = emit(*[Value(word, I64, True) for word in function.function.args])
        function.body.ret(lift(0 if result is None else result, I64).to(I64).ir)
    function.module.triple = target().triple
    function.module.data_layout = str(target_machine().target_data)
    # Turning variables into registers is the only IR pass that repays its compile time.
    return _tidy(llvm.parse_assembly(str(function.module)), "sroa")


@cache
def _mode_switch() -> Routine:
    return Routine(exchange_mode.__name__, lambda: _build(1, exchange_mode))


@contextmanager
def in_ieee_mode() -> Iterator[None]:
    """For Python that works out constants: the caller's mode must not get into cached code."""
    callers_mode = _mode_switch()(ieee_mode())
    try:
        yield
    finally:
        _mode_switch()(callers_mode)


def generate(key: str, parameters: int, emit: Callable[..., Value | None]) -> Routine:
    """The routine that `emit` writes when given its int64 parameters. `key` must determine it."""
    with _llvm_lock:  # threads that race must get one routine, or a cache would keep only one alive
        found = _living.get(key) or Routine(key, in_ieee_mode()(lambda: _build(parameters, emit)))
        return _living.setdefault(key, found)


def generated_assembly(parameters: int, emit: Callable[..., Value | None]) -> str:
    """What `emit` compiles to, without loading it."""
    with _llvm_lock:
        return str(target_machine().emit_assembly(_build(parameters, emit)))


def routine(emit: Callable[..., Value | None]) -> Callable[..., Routine]:
    """Declare a family of routines.

    Positional parameters are run-time int64 values. Keyword-only ones are given while generating,
    and choose the member: they must be hashable, with a `repr` that says all that matters.
    """

    @lru_cache(_ROUTINES_IN_MEMORY)
    @wraps(emit)
    def member(**static: object) -> Routine:
        key = f"{emit.__module__}.{emit.__qualname__} {static!r}"
        return generate(key, emit.__code__.co_argcount, lambda *words: emit(*words, **static))

    return member


def kernel(find: Callable[[], Any]) -> Callable[[], Routine]:
    """Declare a Numba kernel, by a function that imports it. That runs only on a cache miss."""

    def build() -> Any:
        from softrhi.jit.numba_support import compile_kernel

        compiled = compile_kernel(find())
        module = llvm.parse_assembly(compiled.inspect_llvm())
        for symbol in (*module.functions, *module.global_variables):
            if symbol.name == compiled.native_name:
                symbol.name = _ENTRY
            elif not symbol.is_declaration:
                symbol.linkage = llvm.Linkage.internal
        # Seeing that nothing raises removes the wrapper's calls into Numba's run-time library.
        return _tidy(module, "ipsccp", "simplify_cfg", "global_dead_code_eliminate")

    return cache(lambda: Routine(f"{find.__module__}.{find.__qualname__}", build))
