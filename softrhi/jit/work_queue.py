"""Handing out a job's items.

Each worker starts on a share of its own, and then helps with the others'. So from one launch to the
next, most memory stays in the cache of the core that used it last. Where cores do not share a
cache, that matters more than the work on a light item.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from softrhi.jit.flow import Variable, loop, when
from softrhi.jit.lanes import I64, Value, constant
from softrhi.jit.memory import ALIGNMENT, Record, record_type
from softrhi.jit.routines import routine
from softrhi.jit.watch import must_stop

_MAX_SHARES = 16
_LINE = ALIGNMENT // I64.itemsize  # each share's count has a cache line to itself

QUEUE = record_type(taken=(I64, _MAX_SHARES * _LINE), shares=I64, watch=I64)


def new_queue(workers: int, watch_address: int) -> tuple[tuple[()], int, int]:
    """The value of a QUEUE field with nothing taken."""
    return (), min(workers, _MAX_SHARES), watch_address


def _claim(queue_address: Value, worker: Value, total: Value) -> Value:
    """An item that no other worker has, or -1 if all are taken or the launch must stop."""
    queue = Record(queue_address, QUEUE)
    shares, item, tried = queue.shares, Variable(constant(-1, I64)), Variable(constant(0, I64))
    with when(~must_stop(queue.watch, worker)), loop() as leave_if:
        share = (worker + tried.value) % shares
        start, end = (total * edge // shares for edge in (share, share + 1))
        candidate = start + (queue.at("taken") + share * _LINE).fetch_add(1)
        with when(candidate < end):
            item.value = candidate
        tried.value += 1
        leave_if((item.value >= 0) | (tried.value == shares))
    return item.value


claim = routine(_claim)  # for kernels


@contextmanager
def claim_items(queue_address: Value, worker: Value, total: Value) -> Iterator[Value]:
    """Run the block for each item that this worker gets."""
    with loop() as leave_if:
        item = _claim(queue_address, worker, total)
        leave_if(item < 0)
        yield item
