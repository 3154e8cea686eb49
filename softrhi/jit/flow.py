"""Branches, loops, variables and calls in generated code."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from softrhi.jit.emitter import emitter, llvm_type, word_function
from softrhi.jit.lanes import I64, Operand, Value, lift, trailing_zeros, unify

Arm = Callable[[], Sequence[Value]]


class Variable:
    """A value that changes across branches and loops. Its first value fixes type and width."""

    def __init__(self, initial: Value) -> None:
        self.dtype, self.lanes = initial.dtype, initial.lanes
        self._slot = emitter().prologue.alloca(initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(emitter().body.load(self._slot), self.dtype)

    @value.setter
    def value(self, new: Operand) -> None:
        emitter().body.store(lift(new, self.dtype).splat(self.lanes).ir, self._slot)


class Latch:
    """Carries values from one turn of a loop to the next."""

    def __init__(self, first: Iterable[Value]) -> None:
        self._slots = [Variable(value) for value in first]

    def held(self) -> list[Value]:
        return [slot.value for slot in self._slots]

    def swap(self, new: Iterable[Value]) -> list[Value]:
        old = self.held()
        for slot, value in zip(self._slots, new, strict=True):
            slot.value = value
        return old


@contextmanager
def when(condition: Value, is_rare: bool = False) -> Iterator[None]:
    """Run the block if a scalar condition holds. A rare one bears the cost of its own spills."""
    with emitter().body.if_then(condition.ir, False if is_rare else None):
        yield


def _join(arms: Mapping[Any, Arm]) -> list[Value]:
    """Emit each arm in its block, and merge their results."""
    body = emitter().body
    after = body.append_basic_block()
    results, ends = [], []
    for block, arm in arms.items():
        body.position_at_end(block)
        results.append(arm())
        ends.append(body.block)
        body.branch(after)
    merged = []
    for incoming in zip(*results, strict=True):
        lanes = max(value.lanes for value in incoming)
        body.position_at_end(after)
        phi = body.phi(llvm_type(incoming[0].dtype, lanes))
        for value, end in zip(incoming, ends, strict=True):
            body.position_before(end.terminator)
            phi.add_incoming(value.splat(lanes).ir, end)
        merged.append(Value(phi, incoming[0].dtype))
    body.position_at_end(after)
    return merged


def branch(condition: Value | bool, if_true: Arm, if_false: Arm) -> list[Value]:
    """The results of one of two arms. A Python condition picks the arm while generating."""
    if not isinstance(condition, Value):
        return list(if_true() if condition else if_false())
    body = emitter().body
    arms = {body.append_basic_block(): arm for arm in (if_true, if_false)}
    body.cbranch(condition.ir, *arms)
    return _join(arms)


def switch(selector: Value | int, cases: Mapping[int, Arm]) -> list[Value]:
    """The results of the selected case. A Python selector picks it while generating.

    This is how one emitter serves a table read at run time and a state known in advance.
    """
    if not isinstance(selector, Value):
        return list(cases[selector]())
    body = emitter().body
    arms = {body.append_basic_block(): arm for arm in cases.values()}
    jump = body.switch(selector.ir, next(iter(arms)))
    for key, block in zip(cases, arms, strict=True):
        jump.add_case(selector.ir.type(key), block)
    return _join(arms)


@contextmanager
def loop() -> Iterator[Callable[[Value], None]]:
    """Repeat the block. It gets a function that leaves the loop if a scalar condition holds."""
    body = emitter().body
    start, after = body.append_basic_block(), body.append_basic_block()

    def leave_if(condition: Value) -> None:
        rest = body.append_basic_block()
        body.cbranch(condition.ir, after, rest)
        body.position_at_end(rest)

    body.branch(start)
    body.position_at_end(start)
    yield leave_if
    body.branch(start)
    body.position_at_end(after)


@contextmanager
def count_up(start: Value | int, stop: Value | int, step: int = 1) -> Iterator[Value]:
    """Run the block for each integer of `range(start, stop, step)`."""
    first, end = unify(start, stop)
    counter = Variable(first)
    with when(first < end), loop() as leave_if:
        index = counter.value
        yield index
        counter.value = following = index + step
        leave_if(following >= end)


@contextmanager
def each_set_bit(bits: Value) -> Iterator[Value]:
    """Run the block for the position of each bit that is set, lowest first."""
    remaining = Variable(bits)
    with when(bits != 0), loop() as leave_if:
        current = remaining.value
        yield trailing_zeros(current)
        remaining.value = rest = current & (current - 1)
        leave_if(rest == 0)


def call(address: Value, *arguments: Value | int) -> Value:
    """Call another routine or a kernel."""
    body = emitter().body
    words = [lift(argument, I64).to(I64).ir for argument in arguments]
    function = body.inttoptr(address.ir, ir.PointerType(word_function(len(words))))
    return Value(body.call(function, words), I64)


def leave_routine() -> None:
    """Return 0 from the routine at once."""
    body = emitter().body
    body.ret(llvm_type(I64)(0))
    body.position_at_end(body.append_basic_block())
