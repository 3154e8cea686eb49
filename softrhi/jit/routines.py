"""From Python to callable machine code: generated routines, and Numba's kernels.

Both kinds take and return 64-bit integers, go through one code generator and one cache, and call
each other by address. So a warm start never imports Numba.
"""

import ctypes
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, lru_cache, wraps
from typing import Any
from weakref import WeakValueDictionary

import llvmlite.binding as llvm

from softrhi.forks import compiler_lock
from softrhi.jit import headroom
from softrhi.jit.cache import load_code
from softrhi.jit.emitter import emitting
from softrhi.jit.float_mode import exchange_mode, ieee_mode, is_disturbed
from softrhi.jit.lanes import I64, Value, lift
from softrhi.jit.linker import ENTRY, Linked
from softrhi.jit.shelter import sheltered
from softrhi.jit.target import target, target_machine

_ROUTINES_IN_MEMORY = 256  # of each kind; those still in use outlive this cache
_UNCHANGED = nullcontext()
_living: WeakValueDictionary[str, "Routine"] = WeakValueDictionary()


class _CompileLog(threading.local):
    """What this thread has spent on getting machine code."""

    seconds = 0.0
    routines = 0
    compiled = 0  # the others came from the disk cache


compile_log = _CompileLog()


Module = AbstractContextManager[Any]  # gives an LLVM module, and then frees it


class Routine:
    """Machine code at `address`, which stays valid while this object lives."""

    def __init__(self, key: str, build: Callable[[], Module]) -> None:
        self._build = build
        started = time.perf_counter()
        with compiler_lock:
            self._library = load_code(key, self._compile, Linked)
        self.address = self._library.address
        compile_log.routines += 1
        compile_log.seconds += time.perf_counter() - started

    def _compile(self) -> bytes:
        compile_log.compiled += 1
        with self._build() as module:
            return bytes(target_machine().emit_object(module))

    def llvm_ir(self) -> str:
        with compiler_lock, self._build() as module:
            return str(module)

    def assembly(self) -> str:
        with compiler_lock, self._build() as module:
            return str(target_machine().emit_assembly(module))

    def __call__(self, *words: int) -> int:
        """Run it on this thread, without the GIL."""
        result: int = _prototype(len(words))(self.address)(*words)
        return result


@cache
def _prototype(parameters: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * parameters)


@contextmanager
def _parsed(text: str) -> Iterator[Any]:
    """A module in a context of its own, since a context keeps every constant that it has seen."""
    needed = headroom.COMPILE_BYTES + headroom.COMPILE_BYTES_EACH * len(text)
    headroom.require_memory("compile", needed)
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        yield module


def _tidy(module: Any, *passes: str) -> Any:
    manager = llvm.create_new_module_pass_manager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    options = llvm.create_pipeline_tuning_options()
    manager.run(module, llvm.create_pass_builder(target_machine(), options))
    return module


@contextmanager
def _build(parameters: int, emit: Callable[..., Value | None]) -> Iterator[Any]:
    with emitting(ENTRY, parameters) as function:
        result = emit(*[Value(word, I64, True) for word in function.function.args])
        function.body.ret(lift(0 if result is None else result, I64).to(I64).ir)
    function.module.triple = target().triple
    function.module.data_layout = str(target_machine().target_data)
    with _parsed(str(function.module)) as module:
        # Turning variables into registers is the only IR pass that repays its compile time.
        yield _tidy(module, "sroa")


@cache
def _mode_switch() -> Routine:
    return Routine(exchange_mode.__name__, lambda: _build(1, exchange_mode))


def in_ieee_mode() -> AbstractContextManager[None]:
    """In this block the thread rounds to nearest and keeps denormals, whatever was set."""
    return _switched_mode() if is_disturbed() else _UNCHANGED


@contextmanager
def _switched_mode() -> Iterator[None]:
    callers_mode = _mode_switch()(ieee_mode())
    try:
        yield
    finally:
        _mode_switch()(callers_mode)


def generate(key: str, parameters: int, emit: Callable[..., Value | None]) -> Routine:
    """The routine that `emit` writes when given its int64 parameters. `key` must determine it."""

    @contextmanager
    def build() -> Iterator[Any]:
        with in_ieee_mode(), _build(parameters, emit) as module:
            yield module

    with compiler_lock:  # threads that race must get one routine, or a cache would keep only one
        return _living.setdefault(key, _living.get(key) or Routine(key, build))


def generated_assembly(parameters: int, emit: Callable[..., Value | None]) -> str:
    """What `emit` compiles to, without loading it."""
    with compiler_lock, _build(parameters, emit) as module:
        return str(target_machine().emit_assembly(module))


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

    @contextmanager
    def build() -> Iterator[Any]:
        headroom.require_memory("compile with Numba", headroom.NUMBA_BYTES)
        with in_ieee_mode(), sheltered():
            from softrhi.jit.numba_support import compile_kernel

            compiled = compile_kernel(find())
        with _parsed(compiled.inspect_llvm()) as module:
            for symbol in (*module.functions, *module.global_variables):
                if symbol.name == compiled.native_name:
                    symbol.name = ENTRY
                elif not symbol.is_declaration:
                    symbol.linkage = llvm.Linkage.internal
            # Seeing that nothing raises removes the wrapper's calls into Numba's run-time library.
            yield _tidy(module, "ipsccp", "simplify_cfg", "global_dead_code_eliminate")

    return cache(lambda: Routine(f"{find.__module__}.{find.__qualname__}", build))
