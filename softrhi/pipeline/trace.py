"""Probes for pixel history. They watch one sample go through the real stages, and change nothing.

A traced routine is the usual one with these probes in it. Without tracing they emit no code.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from functools import reduce
from operator import or_

from softrhi.jit.flow import when
from softrhi.jit.lanes import F32, I32, I64, U32, Value, lift, minimum, select
from softrhi.jit.memory import Record, record_type
from softrhi.merger.factors import blend_inputs, factor_values
from softrhi.merger.merge import Coverage, Source
from softrhi.merger.rows import load_row
from softrhi.texel.codec import decode, encode
from softrhi.texel.tiles import Samples


class Gate(IntEnum):
    """What can stop a fragment."""

    SAMPLE_MASK = 1
    DISCARD = 2
    ALPHA_TO_COVERAGE = 3
    STENCIL = 4
    DEPTH = 5


TRACE = record_type(
    lane=I32,  # of the block. Only one is drawn
    sample=I32,
    events=I64,  # `capacity` of them, and a spare that takes whatever is of no interest
    event_bytes=I64,
    capacity=I32,
    count=I32,  # it goes on past the capacity, so that the caller knows what is needed
    current=I32,
    turns=I32,
)

# One fragment. A MERGE for each target follows it.
EVENT = record_type(
    entry=I64,  # the address of its primitive in a page
    call=I32,
    instance=U32,
    primitive=I32,
    front_facing=I32,
    depth=F32,
    stopped_by=I32,  # a Gate, or 0
    stored_depth=(F32, 2),  # before and after
    stored_stencil=(I32, 2),
    turn=I32,  # at the merger, from 1; or 0 if it never got there
)

# The bits of RGBA values, and of stored codes.
MERGE_PARTS = "source", "destination", "src_factor", "dst_factor", "encoded", "before", "after"
MERGE = record_type(is_used=I32, **dict.fromkeys(MERGE_PARTS, (I32, 4)))


class Probes:
    """Those of a routine that is not traced."""

    def __init__(self, job: Record) -> None: ...

    def begin(self, coverage: Coverage, **facts: Value) -> None: ...

    def note_depth(self, coverage: Coverage, depths: Iterable[Value]) -> None: ...

    def note_stored(self, moment: int, stored: Mapping[str, Samples]) -> None: ...

    def passed(self, gate: Gate, coverage: Coverage) -> None: ...

    def suspend(self, fragment: Record) -> None: ...

    def resume(self, fragment: Record) -> None: ...

    def take_turn(self, coverage: Coverage) -> None: ...

    @contextmanager
    def merging(
        self, target: int, row: Value, source: Source, samples: Samples, coverage: Coverage
    ) -> Iterator[None]:
        yield


class LiveProbes(Probes):
    def __init__(self, job: Record) -> None:
        self._trace = Record(job.trace, TRACE)

    def begin(self, coverage: Coverage, **facts: Value) -> None:
        """Start on a block. `facts` are fields of its EVENT."""
        trace, is_hit = self._trace, self._covers(coverage)
        spare = trace.capacity
        trace.at("current")[0] = select(is_hit, minimum(trace.count, spare), spare)
        trace.at("count")[0] += is_hit.to(I32)
        for name, value in facts.items():
            place = self._event().at(name)
            place[0] = value.to(place.dtype)

    def note_depth(self, coverage: Coverage, depths: Iterable[Value]) -> None:
        for (sample, _), depth in zip(coverage, depths, strict=True):
            with when(self._trace.sample == sample):
                self._event().at("depth")[0] = self._lane(depth)

    def note_stored(self, moment: int, stored: Mapping[str, Samples]) -> None:
        for field, samples in stored.items():
            [value] = decode(samples.layout.format, self._codes(samples))
            self._event().at(field)[moment] = self._lane(value)

    def passed(self, gate: Gate, coverage: Coverage) -> None:
        """`coverage` is what is left after the gate."""
        event = self._event()
        with when((event.stopped_by == 0) & ~self._covers(coverage)):
            event.at("stopped_by")[0] = gate

    def suspend(self, fragment: Record) -> None:
        """A deferred fragment takes its event along."""
        fragment.at("event")[0] = self._trace.current

    def resume(self, fragment: Record) -> None:
        self._trace.at("current")[0] = fragment.event

    def take_turn(self, coverage: Coverage) -> None:
        with when(self._covers(coverage)):
            self._trace.at("turns")[0] += 1
            self._event().at("turn")[0] = self._trace.turns

    @contextmanager
    def merging(
        self, target: int, row: Value, source: Source, samples: Samples, coverage: Coverage
    ) -> Iterator[None]:
        format, before = samples.layout.format, self._codes(samples)
        yield
        with when(self._covers(coverage)):
            parts = {"source": source.color, "destination": before, "before": before}
            parts |= {"encoded": encode(format, source.color), "after": self._codes(samples)}
            if not format.is_integer:
                colors = blend_inputs(format, source.operands(), before)
                parts |= {"source": colors.src, "destination": colors.dst}
                parts["src_factor"], parts["dst_factor"] = factor_values(load_row(row), colors)
            address = self._event().pointer.address + EVENT.itemsize + target * MERGE.itemsize
            merge = Record(address, MERGE)
            merge.at("is_used")[0] = True
            for name, values in parts.items():
                for channel, value in enumerate(values):
                    merge.at(name)[channel] = self._lane(value).view(I32)

    def _event(self) -> Record:
        trace = self._trace
        return Record(trace.events + trace.current.to(I64) * trace.event_bytes, EVENT)

    def _lane(self, value: Value) -> Value:
        return value.splat().lane(self._trace.lane)

    def _covers(self, coverage: Coverage) -> Value:
        sample, lane = self._trace.sample, self._trace.lane
        hits = ((lift(own, I32) == sample) & (lanes >> lane & 1 != 0) for own, lanes in coverage)
        return reduce(or_, hits)

    def _codes(self, samples: Samples) -> list[Value]:
        return samples[select(samples.are_separate(), self._trace.sample, 0)].codes()
